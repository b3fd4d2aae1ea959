"""Cuts a derivation's LaTeX into sections and rows, so that the page can fit them to a phone."""

from __future__ import annotations

import re
from typing import TypedDict

_ROW = re.compile(r"(?P<left>.*?)(?<!\\)&(?P<right>.*?)(?: \\\\(?:\[[\d.]+em\])?)?")


class Section(TypedDict):
    heading: str
    rows: list[tuple[str, str]]  # what stands before the sign, and the rest


def sections_of(latex: str) -> list[Section]:
    """`latex` is one `aligned` environment. Each heading but the first has a rule before it."""
    sections: list[Section] = []
    for line in latex.splitlines():
        if not (row := _ROW.fullmatch(line)):
            continue
        left, right = row["left"].strip(), row["right"].strip()
        if not sections or left.startswith(r"\rule"):
            sections.append(Section(heading=right, rows=[]))
        else:
            sections[-1]["rows"].append((left, right))
    return sections
