"""Expressions as LaTeX."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping

import numpy as np

from autograd_lite.core.floats import rounded
from autograd_lite.formulas.expressions import Numeric, Term
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.text import Binding, Piece, Text
from autograd_lite.formulas.typography import printable, scripts, with_gaps

_SHOWN = 6  # rows or columns of a matrix
_WIDEST = 10  # amsmath sets no more columns than these
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_IN_MATHEMATICS = {
    **{
        letter: "\\" + (word.lower() if letter.islower() else word.title()) + " "
        for letter in _GREEK
        for word in [unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")]
    },
    "−": "-", "′": "'", "∂": r"\partial ", "←": r"\leftarrow ", "≤": r"\le ", "≥": r"\ge ",
    "≠": r"\ne ", "×": r"\times ", "⋆": r"\star ", "∗": r"\ast ", "…": r"\dots ", "·": r"\cdot ",
    "∇": r"\nabla ", "ℓ": r"\ell ", "∞": r"\infty ", "→": r"\to ", "√": r"\surd ", "²": "^2",
    **dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ", "oABEZHIKMNOPTX")), "ς": r"\varsigma ", "Υ": r"\Upsilon ",
    "?": "{?}", "⋄": r"\diamond ", "⊙": r"\odot ",
}  # fmt: skip
_IN_TEXT = str.maketrans(
    {
        **{character: f"\\{character}" for character in "{}$&#%_"},
        **{character: f"${macro}$" for character, macro in _IN_MATHEMATICS.items()},
        "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}",
        "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    }
)  # fmt: skip
_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0307": "dot"}


class Latex(Text):
    minus, elementwise, beside, times, dot = "-", r" \odot ", r"\, ", r"\, ", r" \cdot "
    half, infinity, gap = r"\tfrac{1}{2}", r"\infty", r" \qquad "
    space, lowers_numbers = " ", True
    spellings: Mapping[str, str] = {sign: x.strip() for sign, x in _IN_MATHEMATICS.items()}

    def quotient(self, top: Piece, bottom: Piece) -> Piece:
        return Piece(rf"\frac{{{top.text}}}{{{bottom.text}}}", Binding.SIDE_BY_SIDE)

    def derivative(self, of: str, by: str) -> str:
        return rf"\frac{{\partial {of}}}{{\partial {by}}}"

    def verbatim(self, text: str) -> str:
        """Any text, shown as typed. TeX lacks most of Unicode's small letters, so they grow."""
        plain = unicodedata.normalize("NFKC", printable(text).replace("…", "..."))
        return rf"\text{{{plain.translate(_IN_TEXT)}}}"

    def index(self, text: str) -> str:
        letter, *marks = list(unicodedata.normalize("NFD", text) or " ")
        if len(marks) == 1 and marks[0] in _ACCENTS:
            return rf"\{_ACCENTS[marks[0]]}{{{self.index(letter)}}}"
        tokens = re.findall(r"Σ_\w|[a-z]{3,}(?:_\w)?|[₀-₉]+|.", text)
        return "".join(map(self._token, tokens)).strip()

    def _token(self, token: str) -> str:
        word, _, below = token.partition("_") if len(token) > 1 else (token, "", "")
        if below:
            return (r"\sum" if word == "Σ" else self.verbatim(word)) + f"_{{{self._token(below)}}} "
        if token[0] in "₀₁₂₃₄₅₆₇₈₉ᵀ":
            return r"^\top " if token == "ᵀ" else f"_{{{unicodedata.normalize('NFKC', token)}}}"
        is_plain = re.fullmatch(r"[A-Za-z0-9+=,()\[\] /<>]", token)
        return token if is_plain else _IN_MATHEMATICS.get(token) or self.verbatim(token)

    def indices(self, text: str) -> str:
        return self.index(text)

    def scripted(self, name: Name, digits: str, below: str) -> str:
        base, above, own = scripts(name.stem.rstrip("′"))
        text = self.index(base) if len(base.rstrip("".join(_ACCENTS))) == 1 else self.verbatim(base)
        text += "'" * (len(name.stem) - len(name.stem.rstrip("′")))
        under = [self.index(x) for x in (own, digits, below) if x]
        if above + name.above:
            text += f"^{{{self.index(above + name.above)}}}"
        return text + (f"_{{{','.join(under)}}}" if under else "")

    def number(self, number: float) -> str:
        return _with_power_of_ten(super().number(number))

    def value(self, value: Numeric, decimals: int | None = None, most: int = _SHOWN) -> str:
        if np.size(value) == 1:
            return _with_power_of_ten(rounded(np.ravel(value)[0], decimals=decimals))
        array = np.squeeze(value) if np.ndim(value) > 2 else np.asarray(value)
        if array.ndim > 2:  # a list of matrices
            shown = with_gaps(len(array), most if most > _SHOWN else 3)
            parts = [
                r"\cdots" if at is None else self.value(array[at], decimals, most) for at in shown
            ]
            return self.bracketed(self.comma.join(parts), "[]")
        table = np.atleast_2d(array)
        down, across = (with_gaps(n, most) for n in table.shape)
        rows = [
            " & ".join(
                r"\cdots" if None in (i, j) else self.value(table[i, j], decimals) for j in across
            )
            for i in down
        ]
        return r"\begin{bmatrix} " + r" \\ ".join(rows) + r" \end{bmatrix}"

    def whole_value(self, value: Numeric, decimals: int | None = None) -> str:
        return self.value(value, decimals, _WIDEST)

    def bracketed(self, text: str, pair: str = "()") -> str:
        is_tall = pair == "||" or any(tall in text for tall in (r"\frac", r"\sum", r"\begin"))
        return rf"\left{pair[0]}{text}\right{pair[1]}" if is_tall else pair[0] + text + pair[1]

    def raised(self, base: str, exponent: Term) -> str:
        return f"{{{base}}}^{{{self(exponent)}}}"

    def radical(self, x: Piece) -> str:
        return rf"\sqrt{{{x.text}}}"

    def sign(self, sign: str) -> str:
        base, _, below = scripts(sign)
        return super().sign(base).rstrip() + (f"_{{{below}}}" if below else "") + " "

    def flipped(self, base: str) -> str:
        return rf"{{{base}}}^\top" if "^" in base or "'" in base else rf"{base}^\top"

    def sigma(self, over: str, under: str) -> str:
        limits = [f"{mark}{{{self.index(x)}}}" for mark, x in zip("_^", (under, over)) if x]
        return rf"\sum{''.join(limits)} "


def _with_power_of_ten(number: str) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)$", r" \\times 10^{\1\2}", number)
