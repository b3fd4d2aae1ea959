"""Cuts a derivation's LaTeX into sections and rows, so that the page can fit them to a phone."""

from __future__ import annotations

import re
from typing import NamedTuple, TypedDict

_ROW = re.compile(r"(?P<left>.*?)(?<!\\)&(?P<right>.*?)(?: \\\\(?:\[[\d.]+em\])?)?")
_TEXT = re.compile(r"\\text\{[^{}\\]*\}")
_OPENING, _CLOSING = r"(?<!\\)\{|\\left\b|\\begin\b", r"(?<!\\)\}|\\right\b|\\end\b"


class Row(NamedTuple):
    left: str  # what stands before the sign
    right: str
    remark: str


class Section(TypedDict):
    heading: str
    rows: list[Row]


def sections_of(latex: str) -> list[Section]:
    """`latex` is one `aligned` environment. Each heading but the first has a rule before it."""
    sections: list[Section] = []
    for line in latex.splitlines():
        if not (row := _ROW.fullmatch(line)):
            continue
        left, right = row["left"].strip(), _breakable(row["right"].strip())
        if not sections or left.startswith(r"\rule"):
            sections.append(Section(heading=right, rows=[]))
        else:
            sections[-1]["rows"].append(Row(left, *_formula_and_remark(right)))
    return sections


def _breakable(latex: str) -> str:
    """LaTeX breaks a formula only after its signs, so a sentence in it needs places to break."""
    return _TEXT.sub(lambda text: text[0].replace(" ", r" }\allowbreak\text{"), latex)


def _formula_and_remark(latex: str) -> tuple[str, str]:
    """A remark follows a wide space that is outside all brackets."""
    formula, _, remark = latex.partition(r"\qquad")
    if len(re.findall(_OPENING, formula)) != len(re.findall(_CLOSING, formula)):
        return latex, ""
    return formula.strip(), remark.strip()
