"""Reads a CSV file as spreadsheets save it, in any country."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from .data import Column, Table, refuse_a_large_table
from .limits import MOST_CLASSES, Refusal

_DELIMITERS = "\t;|,"  # The comma is last, since it may also stand inside a number.
_MOST_TITLES = 10  # rows
_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null"}
_ENOUGH = 200  # cells, to tell what a column holds and which decimal mark a file has
_UNITS = re.compile(r"^([-+]?)[$€£]\s?|\s?[$€£%]$")
_PLAIN = {mark: re.compile(rf"-?\d{{1,20}}([{mark}]\d+)?") for mark in ".,"}
_THOUSANDS = {".": r"[,'’\s]", ",": r"[.'’\s]"}  # by decimal mark
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?([1-9]\d{{0,2}}({thousands}\d{{3}})+|\d+|(?=[{mark}]\d))([{mark}]\d*)?(e[-+]?\d+)?"
    )
    for mark, thousands in _THOUSANDS.items()
}


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(text: str) -> Table:
    """The last column is the target, and the other columns of numbers are the inputs."""
    delimiter, rows = _split(text)
    names, rows = _header_and_body(rows)
    refuse_a_large_table(len(rows), len(names))
    numeric = [at for at in range(len(names)) if _holds_numbers([x.cells[at] for x in rows])]
    mark = _decimal_mark(rows, numeric, delimiter)
    columns = [
        _column(name or f"#{at + 1}", rows, at, mark if at in numeric else None)
        for at, name in enumerate(names)
    ]
    target = _target(columns, rows)
    inputs = [at for at in numeric if at != target]
    if not inputs:
        raise Refusal("no numbers")
    if len(inputs) > 1 and names[0] == "" and all(names[1:]):  # pandas numbers its rows there
        inputs = [at for at in inputs if at]
    classify = bool(columns[target]["labels"]) or _looks_like_classes(columns[target]["values"])
    return Table(
        columns=columns,
        inputs=inputs,
        target=target,
        classify=classify,
        standardize=True,
        bounds=[],
    )


def _target(columns: list[Column], rows: list[Row]) -> int:
    """The last column that can be one. A column of names or remarks cannot."""
    for at, column in reversed(list(enumerate(columns))):
        labels = [label for label in column["labels"] if label]
        if column["labels"] and not 2 <= len(labels) <= MOST_CLASSES:
            continue
        for line, cells in rows:
            if not cells[at]:
                raise Refusal("empty cell", line=line, name=column["name"])
        return at
    raise Refusal("no numbers")


def _split(text: str) -> tuple[str, list[Row]]:
    """The delimiter is the first that splits most of the rows."""
    if "\0" in text:
        raise Refusal("not text")
    text = re.sub(r"\Asep=.", "", text)  # Excel's hint
    for delimiter in _DELIMITERS:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        rows = []
        try:
            for cells in reader:
                if any(stripped := [cell.strip() for cell in cells]):
                    rows.append(Row(reader.line_num, stripped))
                refuse_a_large_table(len(rows) - _MOST_TITLES - 1, 0)
        except csv.Error:
            raise Refusal("bad quotes", line=reader.line_num) from None
        if sum(len(row.cells) > 1 for row in rows) > len(rows) / 2:
            return delimiter, rows
    raise Refusal("no numbers")


def _header_and_body(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Leaves out titles above the table, and columns that are empty."""
    rows = _without_titles(rows)
    refuse_a_large_table(len(rows) - 1, 0)
    width = _commonest([len(row.cells) for row in rows])
    filled = _commonest([sum(map(bool, row.cells)) for row in rows])
    for line, cells in rows:
        if len(cells) < filled or any(cells[width:]):
            raise Refusal("uneven row", line=line, count=len(cells), usual=width)
    used = sorted({at for row in rows for at, cell in enumerate(row.cells) if cell})
    refuse_a_large_table(0, len(used))
    rows = [Row(x.line, [x.cells[at] if at < len(x.cells) else "" for at in used]) for x in rows]
    if len(rows) < 2:
        raise Refusal("no numbers")
    if _is_header(rows[0], rows[1:]):
        return rows[0].cells, rows[1:]
    return [""] * len(used), rows


def _without_titles(rows: list[Row]) -> list[Row]:
    """A title has one cell, or else it stands above a full row that has no number."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    usual = _commonest(filled)
    start = next(at for at, count in enumerate(filled) if count > 1 or count == usual)
    for at in range(start, min(len(rows), start + _MOST_TITLES)):
        has_a_number = any(map(_is_number, rows[at].cells))
        if has_a_number and filled[at] >= usual:
            break
        if not has_a_number and filled[at] >= max(2, usual - 1):
            start = at
    return rows[start:]


def _is_header(first: Row, others: list[Row]) -> bool:
    """A header has words above the numbers. It may also count the columns, as in 2020, 2021."""
    columns = zip(*(row.cells for row in others))
    above = [cell for cell, below in zip(first.cells, columns) if _holds_numbers(list(below))]
    numbers = [cell for cell in above if _is_number(cell)]
    words = [cell for cell in above if not _is_number(cell) and cell.lower() not in _MISSING]
    if len(numbers) > 1 and len(numbers) < len(above) and all(map(str.isdecimal, numbers)):
        return all(int(b) == int(a) + 1 for a, b in itertools.pairwise(numbers))
    return len(words) > len(numbers)


def _commonest(counts: list[int]) -> int:
    """In a tie the later rows win, since titles come first."""
    return Counter(reversed(counts)).most_common(1)[0][0]


def _number(cell: str, mark: str) -> float | None:
    """The cell's value if `mark` is the decimal mark. A unit of money or a % may stand by it."""
    if _PLAIN[mark].fullmatch(cell):  # Nearly all are, and this way is much quicker.
        return float(cell.replace(mark, "."))
    text = _UNITS.sub(r"\1", cell.replace("−", "-").lower())
    if not _NUMBERS[mark].fullmatch(text):
        return None
    value = float(re.sub(_THOUSANDS[mark], "", text).replace(mark, "."))
    if cell.endswith("%"):
        value /= 100
    return value if math.isfinite(value) else None


def _is_number(cell: str) -> bool:
    return any(_number(cell, mark) is not None for mark in _NUMBERS)


def _holds_numbers(cells: list[str]) -> bool:
    given = [cell for cell in cells if cell.lower() not in _MISSING][:_ENOUGH]
    return bool(given) and sum(map(_is_number, given)) >= len(given) / 2


def _decimal_mark(rows: list[Row], numeric: list[int], delimiter: str) -> str:
    """One mark holds for the whole file. A cell such as 1,5 shows which, but 1,500 does not."""
    votes = Counter[str]()
    doubtful = None
    for line, cells in rows:
        for at in numeric:
            with_point, with_comma = (_number(cells[at], mark) for mark in ".,")
            if with_point is None and with_comma is not None:
                votes[","] += 1
            elif with_comma is None and with_point is not None:
                votes["."] += 1
            elif with_point != with_comma:
                doubtful = doubtful or (line, cells[at])
        if votes.total() >= _ENOUGH:
            break
    if votes:
        return votes.most_common(1)[0][0]
    usual = "," if delimiter == ";" else "."
    if doubtful and usual not in doubtful[1]:
        raise Refusal("doubtful number", line=doubtful[0], cell=doubtful[1])
    return usual


def _column(name: str, rows: list[Row], at: int, mark: str | None) -> Column:
    """With no decimal `mark`, the column is text."""
    if mark is None:
        return _text_column(name, [row.cells[at] for row in rows])
    values = []
    for line, cells in rows:
        if not cells[at]:
            raise Refusal("empty cell", line=line, name=name)
        if (value := _number(cells[at], mark)) is None:
            raise Refusal("not a number", line=line, name=name, cell=cells[at][:40])
        values.append(value)
    return Column(name=name, values=values, labels=[])


def _text_column(name: str, cells: list[str]) -> Column:
    """Cat, cat and "cat." are one class. Codes as short as A and a, or Aa and AA, are not."""
    keys = [unicodedata.normalize("NFKC", cell).rstrip(".") for cell in cells]
    keys = [key.casefold() if len(key) > 2 or key.lower() in ("no", "sí") else key for key in keys]
    spellings = dict(sorted(dict(zip(keys[::-1], cells[::-1])).items()))  # the first of each
    places = {key: place for place, key in enumerate(spellings)}
    return Column(name=name, values=[places[key] for key in keys], labels=[*spellings.values()])


def _looks_like_classes(values: list[float]) -> bool:
    """Classes are a few whole numbers, which come again and again."""
    count = len(set(values))
    are_whole = all(value == round(value) for value in values)
    return are_whole and 2 <= count <= min(MOST_CLASSES, len(values) / 2)
