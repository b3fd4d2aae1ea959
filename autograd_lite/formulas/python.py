"""Expressions as NumPy code that a person could have written."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Factor, Line, Term
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.rules import definitions, function_key
from autograd_lite.formulas.text import Binding, Piece, Text
from autograd_lite.graph.identifiers import Identifiers
from autograd_lite.ops.indexing import key_text

_HELPERS = {
    "scatter": '''(values, shape, key):
    """Add each value into zeros, at the place that indexing took it from."""
    result = np.zeros(shape)
    np.add.at(result, key, values)
    return result
''',
}


class Python(Text):
    """Prints `lines`. `preamble` then holds the functions that they call."""

    minus, elementwise, beside, times, dot = "-", " * ", " * ", " @ ", " * "
    half, infinity = "0.5", "np.inf"
    spellings: Mapping[str, str] = {"≤": "<=", "≥": ">=", "≠": "!=", "=": "==", "−": "-"}

    def __init__(self, lines: Sequence[Line], identifiers: Identifiers) -> None:
        super().__init__()
        self.identifiers = identifiers
        self.functions: dict[Any, str] = {}
        self.preamble: list[str] = []
        for local in ("a", "c"):  # the functions' own parameters
            identifiers.like(local)
        wanted = definitions((line.right for line in lines), for_code=True)
        for definition in wanted:
            self.functions[function_key(definition.call)] = identifiers.like(
                definition.call.op.name
            )
        for definition in wanted:
            body = [*self.constants(definition.constants), *map(self.line, definition.steps)]
            body.append(f"return {self(definition.result)}")
            self.preamble.append(_function(self(e.term(definition.call)), body))

    def module(self, signature: str, body: Sequence[str]) -> str:
        header = '"""Backpropagation, as derived by autograd-lite."""\n\nimport numpy as np\n'
        return "\n\n".join([header, *self.preamble, _function(signature, body)])

    def constants(self, constants: Mapping[Name, Any]) -> list[str]:
        texts = (repr(np.asarray(value).tolist()) for value in constants.values())
        return [
            f"{name.code} = np.array({text.replace('inf', 'np.inf').replace('nan', 'np.nan')})"
            for name, text in zip(constants, texts)
        ]

    def line(self, line: Line) -> str:
        return f"{self(line.left)} = {self(line.right)}"

    def factor(self, factor: Factor) -> Piece:
        if isinstance(factor, Apply) and factor.op.definition:
            name = self.functions[function_key(factor)]
            return Piece(f"{name}({', '.join(map(self, factor.arguments))})")
        return super().factor(factor)

    def call(self, call: Apply, *arguments: Term) -> Piece:
        op, texts = call.op, self.operands(call)
        if op.moves:  # its source is a method or an index
            x = call.arguments[0]
            texts[0] = self(x, Binding.ATOM) if x.shape else f"np.asarray({texts[0]})"
        if op.python:
            lengths = self.lengths(call.shape)
            shape = f"({', '.join(lengths)}{',' * (len(lengths) == 1)})"
            return Piece(op.source(texts, dict(call.settings), shape))
        if not isinstance(op.array, np.ufunc):
            raise NotImplementedError(
                f"The op {op.name!r} has no NumPy source, since its forward function is opaque. "
                "Write that with ag functions."
            )
        return Piece(f"np.{op.array.__name__}({', '.join(texts)})")

    bars = transposed = regroup = sum = pick = call  # type: ignore[assignment]

    def put_back(self, call: Apply, x: Term, like: Term, *arrays: Term) -> Piece:
        lengths = ", ".join(self.lengths(call.shape))
        key = key_text(call.setting("key"), map(self, arrays))
        return Piece(f"{self._helper('scatter')}({self(x)}, [{lengths}], np.s_[{key}])")

    def _helper(self, name: str) -> str:
        if name not in self.functions:
            self.functions[name] = self.identifiers.like(name)
            self.preamble.append(f"def {self.functions[name]}{_HELPERS[name]}")
        return self.functions[name]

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
