"""What things are called, in text, in LaTeX and in code."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from autograd_lite.identifiers import Identifiers

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "{}$&#%_"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


@dataclass(frozen=True)
class Name:
    text: str
    latex: str
    code: str = ""
    stem: str = ""  # the letter, and
    number: int | None = None  # the layer or call, of a name such as W2


class Names:
    """Hands out names that differ from each other in all three spellings."""

    def __init__(self, identifiers: Identifiers | None = None) -> None:
        self.identifiers = identifiers or Identifiers()
        self._taken: set[str] = set()
        self._counts: dict[str, int] = {}

    def new(self, label: object, number: int | None = None) -> Name:
        stem = "".join(c if c.isprintable() else " " for c in str(label))
        text = wanted = f"{stem}{'' if number is None else number}"
        while text in self._taken:
            text = f"{wanted}_{self._count(wanted) + 1}"
        self._taken.add(text)
        return Name(quoted(text), latex_name(text), self.identifiers.like(text), stem, number)

    def numbered(self, stem: str) -> Name:
        while f"{stem}{(number := self._count(stem))}" in self._taken:
            pass
        return self.new(stem, number)

    def derivative(self, of: Name, by: Name) -> Name:
        return derivative_name(of, by, self.identifiers.like(f"d{by.code}"))

    def _count(self, key: str) -> int:
        self._counts[key] = self._counts.get(key, 0) + 1
        return self._counts[key]


def derivative_name(of: Name, by: Name, code: str = "") -> Name:
    latex = rf"\frac{{\partial {of.latex}}}{{\partial {by.latex}}}"
    return Name(f"∂{of.text}/∂{by.text}", latex, code, "∂")


def quoted(label: str) -> str:
    """A label such as `a*b` gets quotes, so that it is not read as a formula."""
    label = "".join(c if c.isprintable() else " " for c in label)
    return label if re.fullmatch(r"(?!\d)[\w.′]+", label) else f"“{label}”"


def latex_name(label: str) -> str:
    match = re.fullmatch(rf"([A-Za-zŷ{_GREEK}])([0-9]*)", label)
    if match is None:
        return latex_text(label)
    letter, number = match.groups()
    if letter in _GREEK:
        word = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
        letter = "\\" + (word.lower() if letter.islower() else word.title())
    return (r"\hat{y}" if letter == "ŷ" else letter) + (f"_{{{number}}}" if number else "")


def latex_text(words: str) -> str:
    """Any text, shown as typed."""
    safe = "".join(c if c.isprintable() else " " for c in words).translate(_LATEX_ESCAPES)
    return rf"\text{{{safe}}}"
