"""For a line whose arrays are too large to write into it: grids, and one entry worked out."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from autograd_lite.core.floats import Array, Shape, rounded
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.indices import first_index
from autograd_lite.formulas.lines import Line, Side, factors_in, with_factors
from autograd_lite.formulas.mathml import MOST_ROWS
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.words import Words
from autograd_lite.graph.axes import axis_name
from autograd_lite.viz.entries import Entry
from autograd_lite.viz.grids import DIGITS, Grid, Mask
from autograd_lite.viz.words import phrase
from nn.teaching.pictures.story import Story, Told

_ALONG_A_WINDOW = ("position", "offset")  # These are names of axes.


def has_working(told: Told) -> bool:
    """Whether the line shows its formula with the numbers put in, or needs no such step."""
    assert told.printed
    return len(told.printed.after) > 1 or told.is_a_copy or not told.uses


def is_legible(line: Line) -> bool:
    """Whether each array in the line is a matrix that is shown whole."""
    shapes = [np.shape(x.value) for x in factors_in(line) if isinstance(x, e.Numbers)]
    return all(len(shape) <= 2 and max(shape, default=1) <= MOST_ROWS for shape in shapes)


class Boards:
    def __init__(self, story: Story) -> None:
        self.spelled, self.decimals = story.net.spelled, story.example.decimals
        self.has_loop = bool(story.net.loops)
        forward = [x.plain.right for x in story.phases["forward"]]
        self.calls = [x for x in factors_in(forward) if isinstance(x, e.Apply)]
        self.is_turned = story.is_turned

    def given(self, told: Told) -> Grid:
        symbol = e.Symbol(told.plain.name, _input_axes(told, self.calls))
        return self._grid(symbol, told.values[symbol.name.code])

    def worked_out(self, told: Told) -> tuple[list[Line | Words], list[Grid]]:
        """The entry that is largest, or changes most, and a grid for each array of the line."""
        line, values = told.plain, told.values
        left = e.Symbol(line.name, line.left.shape)
        result = np.asarray(e.evaluate(line.right, values))
        is_a_change = line.name in told.uses
        sizes = np.abs(result - values[line.name.code] if is_a_change else result)
        index, entry = self._chosen_entry(told, sizes)
        symbols = {x.name.code: x for x in e.walk(line.right) if isinstance(x, e.Symbol)}

        grids = []
        for code, symbol in symbols.items():
            if symbol.shape:
                lit, winners = entry.lit.get(code), entry.winners.get(code)
                grids.append(self._grid(symbol, values[code], lit, winners))
        if left.shape:
            lit = np.zeros(result.shape, bool)
            lit[index] = True
            grids.append(replace(self._grid(left, result, lit), mark="←" if is_a_change else "="))

        right = entry.written
        read = [code for code, lit in entry.lit.items() if lit.any() and code not in entry.winners]
        if isinstance(right.alone, e.Numbers) and len(read) == 1:
            mask = entry.lit[read[0]]
            # If the entry is a copy of one other, that one's name says more than its number.
            if np.array_equal(np.asarray(values[read[0]])[mask], [result[index]]):
                right = self._entry_symbol(
                    symbols[read[0]], tuple(np.argwhere(mask)[0]), mask.shape
                )
        sides = entry.halfway, e.term(e.Numbers(float(result[index])))
        remarks = tuple(dict.fromkeys(entry.remarks))
        written = Line(self._entry_symbol(left, index, result.shape), right, line.relation, remarks)
        lines: list[Line | Words] = [
            with_factors(replace(written, after=tuple(map(Side, sides))), self._rounded)
        ]
        if entry.winners:
            lines.append(phrase("winners" if told.kind == "forward" else "to the winners"))
        return lines, grids

    def _chosen_entry(self, told: Told, sizes: Array) -> tuple[Shape, Entry]:
        """The largest entry that shows something. A lone 1 in a softmax depends on nothing."""
        _, firsts = np.unique(-sizes, return_index=True)
        for at in firsts[:3]:
            index = tuple(map(int, np.unravel_index(at, sizes.shape)))
            entry = Entry(told.plain.right, index, told.values, self.calls)
            if any(lit.any() for lit in entry.lit.values()):
                break
        return index, entry

    def _rounded(self, part: e.Factor) -> e.Factor:
        """A number in the working looks the same as in its grid."""
        if not isinstance(part, e.Numbers) or part.is_given:
            return part
        shown = float(rounded(float(part.value), DIGITS, self.decimals))
        return replace(part, value=shown, decimals=self.decimals)

    def _starts(self, axes: e.Lengths, count: int) -> tuple[int, ...]:
        """Each of so many axes is counted from the same number as in the formulas."""
        return (1,) * (count - len(axes)) + tuple(first_index(x, self.has_loop) for x in axes)

    def _entry_symbol(self, symbol: e.Symbol, index: Shape, shape: Shape) -> e.Term:
        """Such as W[2, 3], with the place counted as the headings of its grid count it."""
        starts = self._starts(symbol.shape, len(shape))
        place = [at + start for at, start, length in zip(index, starts, shape) if length > 1]
        if self.is_turned:
            place.reverse()
        return e.symbol(_with_place(self.spelled[symbol.name.code], place))

    def _grid(
        self,
        symbol: e.Symbol,
        value: e.Numeric,
        lit: Mask | None = None,
        winners: Mask | None = None,
    ) -> Grid:
        value = np.atleast_2d(value)
        marks = [np.broadcast_to(False if x is None else x, value.shape) for x in (lit, winners)]
        axes = _down_and_across(symbol.shape, value.shape)
        if self.is_turned:
            axes = axes[1], axes[0]
        name = self.spelled[symbol.name.code]
        starts = self._starts(symbol.shape, value.ndim)
        return Grid(name, value, marks[0], marks[1], axes, starts, self.decimals)


def _with_place(name: Name, place: list[int]) -> Name:
    if name.of:
        return replace(name, of=(name.of[0], _with_place(name.of[1], place)))
    return replace(name, after=f"[{', '.join(map(str, place))}]") if place else name


def _down_and_across(axes: e.Lengths, shape: Shape) -> tuple[int, int]:
    """An image keeps its two directions. Otherwise the last two axes that matter make the grid."""
    names = [""] * (len(shape) - len(axes)) + [axis_name(axis) for axis in axes]
    long = [at for at, length in enumerate(shape) if length > 1]
    places = [at for at in long if names[at] in _ALONG_A_WINDOW]
    within_a_head = [at for at in long if names[at] not in ("head", "example")]
    for chosen in places, within_a_head, long:
        if len(chosen) >= 2:
            return chosen[-2], chosen[-1]
    last = len(shape) - 1
    return (long[0] if long and long[0] < last else last - 1), last


def _input_axes(told: Told, calls: list[e.Apply]) -> e.Lengths:
    """A given line has no named axes, but the formulas that use its name do."""
    symbols = (x for call in calls for x in e.walk(e.term(call)) if isinstance(x, e.Symbol))
    return next((x.shape for x in symbols if x.name == told.plain.name), ())
