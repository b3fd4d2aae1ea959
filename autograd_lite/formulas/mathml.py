"""Expressions as MathML, which a browser sets with no library and no network."""

from __future__ import annotations

import html
import re
import unicodedata
from collections.abc import Mapping

import numpy as np

from autograd_lite.core.floats import rounded
from autograd_lite.formulas.expressions import Numeric, Term
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.text import Binding, Piece, Text
from autograd_lite.formulas.typography import printable, scripts, with_gaps, with_minus_signs

MOST_ROWS = 5  # or columns, of a matrix that is shown whole


def _tag(name: str, *children: str) -> str:
    return f"<{name}>{''.join(children)}</{name}>"


def _row(*children: str) -> str:
    return _tag("mrow", *children)


def _between(sign: str) -> str:
    """The page may start a new row at such a sign."""
    return f'<mo form="infix">{html.escape(sign)}</mo>'


class MathML(Text):
    minus, comma, half = '<mo form="prefix">−</mo>', "<mo>,</mo>", "<mn>½</mn>"
    elementwise, dot, infinity = _between("⊙"), _between("·"), "<mi>∞</mi>"
    beside = times = '<mspace width="0.17em"></mspace>'
    space, lowers_numbers = " ", True
    gap = '<mspace width="0.8em"></mspace>'

    def __init__(self, language: str, digits: int, wanted: Mapping[int, int]) -> None:
        """A matrix shows so many `digits` and, by its width, the column that is `wanted`."""
        super().__init__(language)
        self.digits, self.wanted = digits, wanted

    def quotient(self, top: Piece, bottom: Piece) -> Piece:
        return Piece(_tag("mfrac", _row(top.text), _row(bottom.text)), Binding.SIDE_BY_SIDE)

    def derivative(self, of: str, by: str) -> str:
        return _tag("mfrac", *(_row('<mi mathvariant="normal">∂</mi>', x) for x in (of, by)))

    def verbatim(self, text: str) -> str:
        words = re.findall(r"\S+ *| +", printable(text))  # apart, so that a sentence can wrap
        return "".join(_tag("mtext", html.escape(x).replace(" ", "\xa0")) for x in words)

    def index(self, text: str) -> str:
        tokens = re.findall(r"Σ_\w|[a-z]{3,}(?:_\w)?|[₀-₉]+|\d+|\w[\u0300-\u036f]*|.", text)
        return "".join(map(self._token, tokens))

    def _token(self, token: str) -> str:
        word, _, below = token.partition("_") if len(token) > 1 else (token, "", "")
        if below:
            return _tag("msub", _row(self.verbatim(word)), self._token(below))
        if token.isdecimal():
            return _tag("mn", token)
        return _tag("mi", token) if _is_letter(token) else self.verbatim(token)

    def indices(self, text: str) -> str:
        return self.index(text)

    def scripted(self, name: Name, digits: str, below: str) -> str:
        stem = name.stem.rstrip("′")
        base, above, own = scripts(stem)
        text = _tag("mi", base) if _is_letter(base) else self.verbatim(base)
        text += self.verbatim(name.stem[len(stem) :])
        under = _row(self.index(",".join(filter(None, (own, digits, below)))))
        over = _row(self.index(above + name.above))
        given = {kind: x for kind, x in (("sub", under), ("sup", over)) if x != _row()}
        if given:
            text = _tag("m" + "".join(given), _row(text), *given.values())
        return text

    def number(self, number: float) -> str:
        return self.infinity if np.isinf(number) else _numeral(super().number(number))

    def value(self, value: Numeric, decimals: int | None = None) -> str:
        if np.size(value) == 1:
            return _numeral(rounded(np.ravel(value)[0], decimals=decimals))
        table = np.reshape(value, (-1, np.shape(value)[-1] or 1))
        rows, columns = (with_gaps(n, MOST_ROWS, self.wanted.get(n)) for n in table.shape)

        def entry(i: int | None, j: int | None) -> str:
            if i is None or j is None:
                return _tag("mtext", "⋯" if i is not None else "⋮" if j is not None else "")
            return _numeral(rounded(table[i, j], self.digits, decimals))

        cells = [_tag("mtr", *(_tag("mtd", entry(i, j)) for j in columns)) for i in rows]
        if np.ndim(value) <= 2 and None not in rows + columns:
            return _tag("mtable", *cells)
        shape = _tag("mtext", "×".join(map(str, np.shape(value))))
        return _row(_tag("msub", _tag("mtable", *cells), shape))

    whole_value = value  # The page draws a large array as a grid.

    def bracketed(self, text: str, pair: str = "()") -> str:
        stretchy = str("<mtable" in text or "<mfrac" in text).lower()
        left, right = (f'<mo stretchy="{stretchy}" lspace="0" rspace="0">{x}</mo>' for x in pair)
        return _row(left, text, right)

    def raised(self, base: str, exponent: Term) -> str:
        return _tag("msup", _row(base), _row(self(exponent)))

    def radical(self, x: Piece) -> str:
        return _tag("msqrt", x.text)

    def sign(self, sign: str) -> str:
        base, _, below = scripts(sign)
        return _tag("msub", _between(base), _row(self.index(below))) if below else _between(base)

    def flipped(self, base: str) -> str:
        return _tag("msup", _row(base), _tag("mtext", "T"))

    def sigma(self, over: str, under: str) -> str:
        limits = [_row(self.index(x)) for x in (under, over)]
        return _tag("msubsup", '<mo largeop="false">∑</mo>', *limits)


def _is_letter(text: str) -> bool:
    return len([x for x in text if not unicodedata.combining(x)]) == 1 and text[0].isalpha()


def _numeral(number: str) -> str:
    """With e-07 as it is, since a power of ten in each entry makes a matrix too wide."""
    return _tag("mn", with_minus_signs(number))
