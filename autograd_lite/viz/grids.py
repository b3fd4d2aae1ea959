"""An array as grids of numbers, coloured like a heat map, with some of its entries lit."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograd_lite.core.floats import Array, rounded
from autograd_lite.formulas.mathml import MathML
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.text import Text
from autograd_lite.formulas.typography import with_minus_signs
from autograd_lite.viz import palette
from autograd_lite.viz.drawing import shortened
from autograd_lite.viz.figure import Box, Cell

Mask = NDArray[np.bool_]

DIGITS = 4  # A number in a grid has this many significant digits, unless decimals are asked for.
_MOST_ROWS, _MOST_COLUMNS, _MOST_PLANES = 8, 12, 4  # A larger array is shown in part.
_PART = 5  # That part has this many rows and columns.
_MOST_CELLS = 80  # Planes after the first are shown only while they stay within this.
_LETTERS_ACROSS = 46  # This many fit across a phone. A wider grid is cut into pieces that wrap.
_MAP_SIDE = 32  # A map of a whole plane has at most this many dots on a side.


class Plane(NamedTuple):
    """Two axes of an array, at one place along the others."""

    key: str  # This says which place, as in "[:, :, 2]". It is empty if there is only one.
    values: Array
    lit: Mask
    winners: Mask
    rows: list[int | None]  # These are shown. None marks those that are left out.
    columns: list[int | None]


@dataclass
class Grid:
    """`value` has two axes or more. The two `axes` run down and across, and the rest are planes."""

    name: Name
    value: Array
    lit: Mask
    winners: Mask  # These are the entries that an op such as a maximum has chosen.
    axes: tuple[int, int]
    starts: tuple[int, ...]  # Each axis is counted from this number.
    decimals: int | None = None
    mark: str = ""  # The result of a line has "=" or "←" after its name.

    def html(self, mathml: MathML) -> str:
        """The grids as tables for the page."""
        planes, name = [], mathml.name(self.name)
        if self.name.of:  # A fraction would take two rows.
            name = "<mtext>∂</mtext>{}<mtext>/∂</mtext>{}".format(*map(mathml.name, self.name.of))
        for plane in self._planes():
            pieces = [self._html_table(plane, columns) for columns in self._pieces(plane)]
            if self.value.ndim > 2 and None in plane.rows and None in plane.columns:
                pieces.insert(0, self._map(plane))
            body = "".join(pieces)
            caption = f"<math>{name}</math> <small>{self._note(plane)}</small> {self.mark}"
            planes.append(f'<div class="grid"><div>{caption}</div><div>{body}</div></div>')
        return "".join(planes)

    def boxes(self, text: Text) -> Iterator[Box]:
        """The grids for a slide. They colour only what is lit."""
        for plane in self._planes():
            heading = f"{shortened(text.name(self.name), 30)} {self._note(plane)} {self.mark}"
            numbers = [Cell(self._index(x, 1), palette.HEADINGS["result"]) for x in plane.columns]
            rows = [[Cell(heading, is_bold=True)], [Cell(""), *numbers]]
            for i in plane.rows:
                rows.append([Cell(self._index(i, 0), palette.HEADINGS["result"])])
                rows[-1] += [self._cell(plane, i, j) for j in plane.columns]
            yield Box(rows)

    def _cell(self, plane: Plane, i: int | None, j: int | None) -> Cell:
        if i is None or j is None:
            return Cell("")
        is_lit, has_won = bool(plane.lit[i, j]), bool(plane.winners[i, j])
        colour = palette.LIT if is_lit else palette.WHITE
        return Cell(f" {self._number(plane.values[i, j])} ", colour, "", is_lit, has_won)

    def _planes(self) -> Iterator[Plane]:
        """All the planes if they are few and small. Otherwise, only some that are lit."""
        values, lit, winners = (
            np.moveaxis(x, self.axes, (-2, -1)) for x in (self.value, self.lit, self.winners)
        )
        counts = lit.sum(axis=(-2, -1))
        ranked = np.argsort(-counts, axis=None, kind="stable")
        places = [
            tuple(map(int, np.unravel_index(at, counts.shape))) for at in ranked[:_MOST_PLANES]
        ]
        rows = _shown(lit[places[0]].any(axis=1), _MOST_ROWS)
        columns = _shown(lit[places[0]].any(axis=0), _MOST_COLUMNS)
        room = max(1, _MOST_CELLS // (len(rows) * len(columns)))
        if counts.size > min(room, _MOST_PLANES):
            room = min(room, max(1, int(np.count_nonzero(counts))))
        for place in sorted(places[:room]):
            yield Plane(self._key(place), values[place], lit[place], winners[place], rows, columns)

    def _key(self, place: tuple[int, ...]) -> str:
        others = [at for at in range(self.value.ndim) if at not in self.axes]
        if all(self.value.shape[at] == 1 for at in others):
            return ""
        parts = [":"] * self.value.ndim
        for axis, at in zip(others, place):
            parts[axis] = str(at + self.starts[axis])
        return f"[{', '.join(x for x, length in zip(parts, self.value.shape) if length > 1)}]"

    def _note(self, plane: Plane) -> str:
        """Which plane this is, and the whole array's shape if the grid does not show it."""
        if not plane.key and None not in plane.rows + plane.columns:
            return ""
        shape = "×".join(str(length) for length in self.value.shape if length > 1)
        return f"{plane.key} ({shape})".strip()

    def _pieces(self, plane: Plane) -> list[list[int | None]]:
        shown = np.ix_(*([x for x in xs if x is not None] for xs in (plane.rows, plane.columns)))
        longest = max(len(self._number(x)) for x in plane.values[shown].flat)
        count = math.ceil(len(shown[1].flat) / max(1, _LETTERS_ACROSS // (longest + 1)))
        size = math.ceil(len(plane.columns) / count)
        return [plane.columns[at : at + size] for at in range(0, len(plane.columns), size)]

    def _html_table(self, plane: Plane, columns: list[int | None]) -> str:
        largest = _largest(plane.values)
        rows = ["<th>" + "".join(f"<th>{self._index(j, 1)}" for j in columns)]
        for i in plane.rows:
            rows.append(f"<th>{self._index(i, 0)}")
            for j in columns:
                if i is None or j is None:
                    rows[-1] += '<td class="gap">'
                    continue
                marks = ["lit"] * bool(plane.lit[i, j]) + ["winner"] * bool(plane.winners[i, j])
                look = f'class="{" ".join(marks)}" ' * bool(marks)
                look += f'bgcolor="{palette.heat(plane.values[i, j], largest)}"'
                rows[-1] += f"<td {look}>{self._number(plane.values[i, j])}"
        return f"<table><tr>{'<tr>'.join(rows)}</table>"

    def _map(self, plane: Plane) -> str:
        """The whole plane as coloured dots, with a frame around the part that has numbers."""
        height, width = plane.values.shape
        side, largest = math.ceil(max(height, width) / _MAP_SIDE), _largest(plane.values)
        padded = np.pad(plane.values, [(0, -height % side), (0, -width % side)])
        squares = padded.reshape(len(padded) // side, side, -1, side).swapaxes(1, 2)
        entries = squares.reshape(*squares.shape[:2], -1)
        peaks = np.take_along_axis(entries, np.abs(entries).argmax(-1, keepdims=True), -1)
        dots: dict[str, str] = defaultdict(str)
        for i, row in enumerate(peaks[..., 0].tolist()):
            for j, value in enumerate(row):
                if value:
                    dots[palette.heat(value, largest)] += f"M{j * side} {i * side}h{side}"
        paths = "".join(f'<path stroke="{colour}" d="{path}"/>' for colour, path in dots.items())
        rows, columns = ([x for x in xs if x is not None] for xs in (plane.rows, plane.columns))
        return (
            f'<svg class="map" viewBox="0 0 {width} {height}" shape-rendering="crispEdges">'
            f'<g stroke-width="{side}" transform="translate(0 {side / 2})">{paths}</g>'
            f'<rect x="{columns[0]}" y="{rows[0]}" width="{len(columns)}" height="{len(rows)}"/>'
            "</svg>"
        )

    def _index(self, at: int | None, direction: int) -> str:
        """The heading of a row (direction 0) or a column (1). A lone one needs none."""
        axis = self.axes[direction]
        if at is None:
            return "⋮⋯"[direction]
        return str(at + self.starts[axis]) if self.value.shape[axis] > 1 else ""

    def _number(self, value: float) -> str:
        return with_minus_signs(rounded(float(value), DIGITS, self.decimals))


def _shown(lit: Mask, most: int) -> list[int | None]:
    """All the places along an axis or, if they are too many, a run from the first that is lit."""
    count = len(lit)
    if count <= most:
        return list(range(count))
    spare = max(0, _PART - int(lit.sum())) // 2
    start = int(np.clip(lit.argmax() - spare, 0, count - _PART))
    before: list[int | None] = [None] * (start > 0)
    after: list[int | None] = [None] * (start + _PART < count)
    return [*before, *range(start, start + _PART), *after]


def _largest(values: Array) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))
