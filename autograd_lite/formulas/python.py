"""Expressions as NumPy code that a person could have written."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Apply, Line, Term
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.notation import Binding, Piece, Text
from autograd_lite.formulas.rules import definitions, function_key
from autograd_lite.identifiers import Identifiers
from autograd_lite.ops.reductions import max_op, min_op, sum_op

_SCATTER = '''def {name}(values, shape, key):
    """Add each value into zeros, at the place that indexing took it from."""
    result = np.zeros(shape)
    np.add.at(result, key, values)
    return result
'''


class Python(Text):
    """Prints `lines`. `preamble` then holds the functions that they call."""

    minus, elementwise, beside, matrix_product, dot = "-", " * ", " * ", " @ ", " * "
    half, infinity = "0.5", "np.inf"
    spellings: Mapping[str, str] = {"≤": "<=", "≥": ">=", "≠": "!=", "=": "=="}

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
            header = f"def {self(e.term(definition.call))}:\n"
            self.preamble.append(header + "".join(f"    {line}\n" for line in body))

    def constants(self, constants: Mapping[Name, Any]) -> list[str]:
        texts = (repr(np.asarray(value).tolist()) for value in constants.values())
        return [
            f"{name.code} = np.array({text.replace('inf', 'np.inf').replace('nan', 'np.nan')})"
            for name, text in zip(constants, texts)
        ]

    def line(self, line: Line) -> str:
        return f"{self(line.left)} = {self(line.right)}"

    def function(self, call: Apply, texts: list[str]) -> Piece:
        op, settings = call.op, dict(call.settings)
        if op.definition is not None:
            return Piece(f"{self.functions[function_key(call)]}({', '.join(texts)})")
        if op.python:
            if op.python.startswith("{0}."):
                texts[0] = (
                    f"np.asarray({texts[0]})"
                    if not call.arguments[0].shape
                    else self(call.arguments[0], Binding.ATOM)
                )
            return Piece(op.python.format(*texts, **settings))
        if op is e.ones:
            return Piece(f"np.ones([{', '.join(texts)}])")
        if op.variadic:
            return Piece(f"np.{op.name}([{', '.join(texts)}], axis={settings['axis']})")
        if op in (sum_op, max_op, min_op):
            axis = settings["axis"]
            texts += [f"axis={axis[0] if len(axis) == 1 else axis}"] * bool(call.shape)
            texts += ["keepdims=True"] * settings["keepdims"]
        elif not isinstance(op.array, np.ufunc):
            raise NotImplementedError(
                f"The op {op.name!r} has no NumPy source, since its forward function is opaque. "
                "Write that with ag functions."
            )
        return Piece(f"np.{op.name}({', '.join(texts)})")

    def name(self, name: Name) -> str:
        return name.code

    def number(self, number: float) -> str:
        if not math.isfinite(number):
            return f"np.{number}"
        return f"{number:.15g}" if float(f"{number:.15g}") == number else repr(float(number))

    def raised(self, base: str, exponent: Term) -> Piece:
        return Piece(f"{base} ** {self(exponent, Binding.ATOM)}", Binding.POSTFIX)

    def transposed(self, base: str) -> Piece:
        return Piece(f"{base}.T")

    def sigma(self, under: Any, x: Term) -> Piece | None:
        return None

    def truth(self, comparison: str) -> Piece:
        return Piece(f"np.where({comparison}, 1.0, 0.0)")

    def scattered(self, text: str, lengths: str, key: str) -> Piece:
        if "scatter" not in self.functions:
            self.functions["scatter"] = self.identifiers.like("scatter")
            self.preamble.append(_SCATTER.format(name=self.functions["scatter"]))
        return Piece(f"{self.functions['scatter']}({text}, [{lengths}], np.s_[{key}])")
