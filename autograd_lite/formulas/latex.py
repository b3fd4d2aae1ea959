"""Expressions as LaTeX."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from autograd_lite.core.op import Op
from autograd_lite.formulas.expressions import Term
from autograd_lite.formulas.names import Name, latex_name, latex_text
from autograd_lite.formulas.notation import Binding, Piece, Text

_SHOWN = 6  # rows or columns of a matrix


class Latex(Text):
    minus, elementwise, beside, matrix_product, dot = "-", r" \odot ", r"\, ", r"\, ", r" \cdot "
    half, infinity, gap = r"\tfrac{1}{2}", r"\infty", r" \qquad "
    spellings: Mapping[str, str] = {"←": r"\leftarrow", "≤": r"\le", "≥": r"\ge", "≠": r"\ne"}

    def quotient(self, top: Piece, bottom: Piece) -> Piece:
        return Piece(rf"\frac{{{top.text}}}{{{bottom.text}}}", Binding.SIDE_BY_SIDE)

    def verbatim(self, text: str) -> str:
        return latex_text(text)

    def name(self, name: Name) -> str:
        return name.latex

    def function_name(self, op: Op) -> str:
        name = op.symbol or op.name
        return latex_name(name.rstrip("′")) + "'" * name.endswith("′")

    def number(self, number: float) -> str:
        return _with_power_of_ten(super().number(number))

    def value(self, value: Any) -> str:
        if np.size(value) == 1:
            return _with_power_of_ten(f"{np.ravel(value)[0] + 0.0:.6g}")
        table = np.reshape(value, (-1, np.shape(value)[-1]))
        rows, columns = (range(n) if n <= _SHOWN else [0, 1, None, n - 1] for n in table.shape)

        def entry(row: int | None, column: int | None) -> str:
            if row is None or column is None:
                return r"\vdots" if row is None else r"\cdots"
            return self.value(table[row, column])

        body = r" \\ ".join(" & ".join(entry(row, column) for column in columns) for row in rows)
        return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}"

    def bracketed(self, text: str) -> str:
        is_tall = any(tall in text for tall in (r"\frac", r"\sum", r"\begin"))
        return rf"\left({text}\right)" if is_tall else f"({text})"

    def raised(self, base: str, exponent: Term) -> Piece:
        return Piece(f"{{{base}}}^{{{self(exponent)}}}", Binding.POSTFIX)

    def transposed(self, base: str) -> Piece:
        return Piece(rf"{base if '^' not in base else f'{{{base}}}'}^\top", Binding.POSTFIX)

    def sigma(self, under: Any, x: Term) -> Piece | None:
        sign = rf"\sum_{{{under}}}" if under else r"\sum"
        return Piece(f"{sign} {self(x, Binding.SIGMA)}", Binding.SIGMA)

    def absolute(self, text: str) -> Piece:
        return Piece(rf"\lvert {text} \rvert")


def _with_power_of_ten(number: str) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)$", r" \\times 10^{\1\2}", number)
