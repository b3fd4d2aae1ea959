"""Expressions as NumPy code that a person could have written."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from autograd_lite.core.floats import Array, Shape
from autograd_lite.engine import Function, Operand
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.definitions import Definition, definitions, function_key
from autograd_lite.formulas.equations import Equations
from autograd_lite.formulas.expressions import Apply, Factor, Numeric, Ones, Sum, Symbol, Term
from autograd_lite.formulas.lines import Line, factors_in
from autograd_lite.formulas.names import ROWS, Name
from autograd_lite.formulas.text import Binding, Piece, Text
from autograd_lite.graph.axes import Axis, rows_in
from autograd_lite.ops.facts import Coding, Curve, Meaning, Printing, Rewriting, is_numpys
from autograd_lite.ops.indexing import key_text
from autograd_lite.ops.record import is_built_in


def _scatter(values: Array, shape: Shape, key: Operand) -> Array:
    """Add each value into zeros, at the place that indexing took it from."""
    result = np.zeros(shape)
    np.add.at(result, key, values)
    return result


def _times(*factors: Operand) -> Array:
    """The chain rule's product, which is 0 if any factor is, even beside an infinity or a NaN."""
    factors = np.broadcast_arrays(*factors)
    return np.where(np.all(factors, axis=0), np.prod(factors, axis=0), 0.0)


class Python(Text):
    """Prints equations, and any `more` lines, as a module with the functions that they call."""

    minus, elementwise, beside, times, dot = "-", " * ", " * ", " @ ", " * "
    half, infinity = "0.5", "np.inf"
    spellings: Mapping[str, str] = {"≤": "<=", "≥": ">=", "≠": "!=", "=": "==", "−": "-"}

    def __init__(self, equations: Equations, more: Sequence[Line] = ()) -> None:
        super().__init__()
        self.equations, self.identifiers = equations, equations.names.identifiers
        self.functions: dict[Hashable, str] = {}
        self.preamble: list[str] = []
        self.is_careful = False
        for local in ("a", "c"):  # the functions' own parameters
            self.identifiers.like(local)
        lines = [*equations.forward, *equations.backward, *more]
        whole = [Sum((line.right,)) for line in lines]
        self.may_be_infinite = any(map(_may_be_infinite, [*whole, *factors_in(lines)]))

    def _name_of(self, call: Apply) -> str:
        """The function that computes this call, which is defined when it is first needed."""
        # Four rows and n − 1 rows need different code, though the trace had four of both.
        growth = [rows_in(axis) for x in call.arguments for axis in x.shape]
        key = function_key(call), () if call.op.elementwise else tuple(growth)
        if key not in self.functions:
            self.functions[key] = name = self.identifiers.like(call.op.name)
            alone = replace(call, arguments=tuple(e.ones(x.shape) for x in call.arguments))
            was_careful, self.is_careful = self.is_careful, False
            self.preamble.append(self._defined(name, definitions([e.term(alone)], True)[0]))
            self.is_careful = was_careful
        return self.functions[key]

    def _defined(self, name: str, definition: Definition) -> str:
        parameters, result = definition.call.arguments, self(definition.result)
        body = [*self._constants(definition.constants), *map(self.line, definition.steps)]
        read = factors_in([definition.steps, definition.result])
        if definition.call.op.elementwise and any(x.alone not in read for x in parameters):
            result = f"np.broadcast_arrays({', '.join([result, *map(self, parameters)])})[0]"
        rows = [
            f"n = {self(x)}.shape[{at}]"
            + (f" // {axis.per_row}" if axis.per_row > 1 else "")
            + (f" - {axis.fixed // axis.per_row}" if axis.fixed else "")
            for x in parameters
            for at, axis in enumerate(x.shape)
            if isinstance(axis, Axis) and axis.per_row
        ]
        body.append(f"return {result}")
        needs_rows = any(re.search(r"\bn\b", line) for line in body)
        return _function(f"{name}({', '.join(map(self, parameters))})", rows[:needs_rows] + body)

    def passes(self, title: str, start: Sequence[str] = ()) -> list[str]:
        """The constants, the forward lines, and under this title the backward ones."""
        equations = self.equations
        forward = [
            *self._constants(equations.constants),
            "",
            "# Forward",
            *map(self.line, equations.forward),
        ]
        self.is_careful = self.may_be_infinite
        return [*forward, "", f"# {title}", *start, *map(self.line, equations.backward)]

    def module(self, signature: str, body: Sequence[str]) -> str:
        header = '"""Backpropagation, as derived by autograd-lite."""\n\nimport numpy as np\n'
        main = '@np.errstate(all="ignore")\n' + _function(signature, body)
        return "\n\n".join([header, *self.preamble, main])

    def _constants(self, constants: Mapping[Name, Numeric]) -> list[str]:
        return [
            f"{name.code} = "
            + (f"np.array({literal(x)})" if np.size(x) else f"np.zeros({np.shape(x)}, int)")
            for name, x in constants.items()
        ]

    def term(self, term: Term) -> Piece:
        parts = [x for x in term.parts if x != Symbol(ROWS) and not isinstance(x, Ones)]
        if not self.is_careful or len(parts) < 2:
            return super().term(term)
        factors = [self(Term(1.0, (x,))) for x in term.factors]
        factors += [self(Term(1.0, (), (x,))) for x in term.divisors]
        if term.coefficient != 1:
            factors.insert(0, self(Term(term.coefficient)))
        return Piece(f"{self._helper('times', _times)}({', '.join(factors)})")

    def zeros(self, term: Term) -> Piece:
        return Piece(f"np.zeros([{', '.join(self.lengths(term.shape))}])" if term.shape else "0")

    def with_roots(self, term: Term) -> Term:
        return term

    def matrix_product(self, call: Apply, a: Term, b: Term) -> Piece:
        return Piece(
            f"{self(a, Binding.POSTFIX)} @ {self(b, Binding.POSTFIX)}", Binding.SIDE_BY_SIDE
        )

    def line(self, line: Line) -> str:
        return f"{self(line.left)} = {self(line.right)}"

    def factor(self, factor: Factor) -> Piece:
        if not isinstance(factor, Apply):
            return super().factor(factor)
        # What a function is given must be computed as the forward pass did, to the last digit.
        was_careful = self.is_careful
        self.is_careful &= not factor.op.elementwise
        if Rewriting.of(factor.op).definition:
            piece = Piece(f"{self._name_of(factor)}({', '.join(map(self, factor.arguments))})")
        else:
            piece = super().factor(factor)
        self.is_careful = was_careful
        return piece

    def call(self, call: Apply, *arguments: Term) -> Piece:
        op, texts = call.op, self.operands(call)
        if Meaning.of(op).moves:  # its source is a method or an index
            x = call.arguments[0]
            texts[0] = self(x, Binding.ATOM) if x.shape else f"np.asarray({texts[0]})"
        if Meaning.of(op).picks:
            texts[1:] = map(self._indices, arguments[1:])
        if Coding.of(op).python:
            lengths = self.lengths(call.shape)
            shape = f"({', '.join(lengths)}{',' if len(lengths) == 1 else ''})"
            return Piece(Coding.of(op).source(texts, dict(call.settings), shape))
        if Coding.of(op).standalone:
            return Piece(f"{self._helper(op.name, op.array)}({', '.join(texts)})")
        if not is_numpys(op):
            fix = "Write that with ag functions."
            if is_built_in(op):
                fix = "Give its record a `python` spelling or a `definition`."
            raise NotImplementedError(
                f"The op {op.name!r} has no NumPy source, since its forward function is opaque. "
                + fix
            )
        return Piece(f"np.{op.array.__name__}({', '.join(texts)})")

    bars = root = transposed = regroup = sum = pick = call  # type: ignore[assignment]

    def put_back(self, call: Apply, x: Term, like: Term, *arrays: Term) -> Piece:
        lengths = ", ".join(self.lengths(call.shape))
        key = key_text(call.setting("key"), map(self._indices, arrays))
        return Piece(f"{self._helper('scatter', _scatter)}({self(x)}, [{lengths}], np.s_[{key}])")

    def _indices(self, x: Term) -> str:
        """Those that are computed are floats, like all that is."""
        is_constant = isinstance(x.alone, Symbol) and x.name in self.equations.constants
        return self(x) if is_constant else f"np.int_({self(x)})"

    def _helper(self, name: str, function: Function) -> str:
        """Copy one of our functions into the module, without its type annotations."""
        if function not in self.functions:
            self.functions[function] = name = self.identifiers.like(name)
            heading, _, body = inspect.getsource(function).partition(":\n")
            parameters = ", ".join(re.findall(r"(\*?\w+):", heading))
            self.preamble.append(f"def {name}({parameters}):\n{body}")
        return str(self.functions[function])

    def name(self, name: Name) -> str:
        return name.code

    def number(self, number: float) -> str:
        if not math.isfinite(number):
            return f"np.{number}"
        return f"{number:.15g}" if float(f"{number:.15g}") == number else repr(float(number))

    def raised(self, base: str, exponent: Term) -> str:
        return f"{base} ** {self(exponent, Binding.ATOM)}"

    def truth(self, comparison: str) -> Piece:
        return Piece(f"np.where({comparison}, 1.0, 0.0)")

    def ones(self, lengths: list[str]) -> Piece:
        return Piece(f"np.ones([{', '.join(lengths)}])")


def _function(signature: str, body: Sequence[str]) -> str:
    return f"def {signature}:\n" + "".join(f"    {line}".rstrip() + "\n" for line in body)


def refusal(condition: str, message: str) -> list[str]:
    """The lines that raise a `ValueError` if this condition holds."""
    return [f"if {condition}:", f"    raise ValueError({message!r})"]


def literal(value: Numeric) -> str:
    return repr(np.asarray(value).tolist()).replace("inf", "np.inf").replace("nan", "np.nan")


def _may_be_infinite(part: Factor) -> bool:
    """Whether this is a kind of thing that can be infinite or NaN where its gradient is zero."""
    if any(x != Symbol(ROWS) for term in e.children(part) for x in term.divisors):
        return True
    if not isinstance(part, Apply) or _is_whole_power(part):
        return False
    return (
        Curve.of(part.op).is_singular
        or Meaning.of(part.op).chooses
        or (Meaning.of(part.op).hides_nan and not Meaning.of(part.op).boolean)
    )


def _is_whole_power(part: Apply) -> bool:
    exponent = part.arguments[-1]
    return (
        Printing.of(part.op).layout == "power"
        and not exponent.parts
        and exponent.coefficient in range(99)
    )
