"""Read a student's answers: which blank each key means, and which numbers were typed."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from autograd_lite.core.floats import Array, as_floats
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.text import Text

_MINUS_SIGNS = str.maketrans("−–‒‐‑—", "------")
_NUMBER = r"[-+]?(?:\d+(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
_BETWEEN_NUMBERS = r"[\s,;()\[\]]*"


def codes_by_spelling(symbols: Mapping[str, Name]) -> dict[str, str]:
    """Each way to type a symbol of the sheet, unless two symbols could be typed so."""
    found: dict[str, set[str]] = defaultdict(set)
    for code, name in symbols.items():
        for spelling in map(Text().name, [name, _without_indices(name)]):
            found[unicodedata.normalize("NFC", spelling)].add(code)
            found[unicodedata.normalize("NFKC", spelling)].add(code)  # It has no small letters.
    return {spelling: min(codes) for spelling, codes in found.items() if len(codes) == 1}


def _without_indices(name: Name) -> Name:
    of = tuple(map(_without_indices, name.of))
    return replace(name, of=of, below=(), example=None, after="")


def is_blank(answer: object) -> bool:
    """An empty box of a form is "", and an empty cell of a table is NaN."""
    if isinstance(answer, str):
        return not answer.strip()
    if isinstance(answer, list | tuple):
        return all(map(is_blank, answer))
    return answer is None or (isinstance(answer, float) and math.isnan(answer))


def as_numbers(answer: object, size: int, what: str) -> Array:
    """The numbers in an answer, which should have `size` of them."""
    return as_floats(_without_text(answer, size, what), float, what)


def _without_text(answer: object, size: int, what: str) -> object:
    if isinstance(answer, np.ndarray) and answer.dtype.kind in "UO":
        answer = answer.tolist()
    if is_blank(answer):
        raise ValueError(f"{what} has an empty entry. Fill in all of its entries, or none.")
    if isinstance(answer, list | tuple):
        return [_without_text(part, size // len(answer), what) for part in answer]
    if not isinstance(answer, str):
        return answer
    text = re.sub(r"-\s+", "-", answer.translate(_MINUS_SIGNS))
    rows = re.findall(r"\[([^\[\]]*)\]", text) or [text]
    # A comma is a decimal point if that gives as many numbers as are wanted.
    for point in r"[.,](?=\d)", r"\.":
        number = _NUMBER.format(point=point)
        table = [[float(x.replace(",", ".")) for x in re.findall(number, row)] for row in rows]
        has_only_numbers = re.fullmatch(_BETWEEN_NUMBERS, re.sub(number, "", text))
        if has_only_numbers and sum(map(len, table)) == size:
            break
    if not has_only_numbers or not any(table):
        raise ValueError(f"{what}, {answer!r}, is not a number. Write it as in 0.25 or −0,25.")
    return np.squeeze(as_floats(table, float, what))
