"""The view of one loop, unrolled: a column for each time step, under the weights that all share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from autograd_lite.formulas.names import Name
from autograd_lite.viz import palette
from autograd_lite.viz.drawing import shortened, summary
from autograd_lite.viz.figure import Box, Cell, Figure
from nn.teaching.pictures.story import Told
from nn.teaching.pictures.view import PLACED_BY_US, Readings

_LINE, _LETTER, _GAP = 19.5, 6.9, 30  # These are in points.
_MOST_STATES, _MOST_SIGNALS = 2, 2  # A column shows this many.


class Columns:
    """What a loop reads, carries and sends back at each time, as its lines show.

    A state is what another time step uses. A signal is what it, or a weight's gradient, uses.
    """

    def __init__(self, lines: Sequence[Told], weights: Iterable[Name]) -> None:
        self.times = sorted({x.time for x in lines if x.time})
        used = {name for x in lines if x.kind == "forward" for name in x.uses}
        self.weights = [name for name in weights if name in used]
        passed_on = {
            (name.stem, name.number)
            for x in lines
            for name in x.uses
            if name.time is not None and (name.time != x.time or x.kind == "gradients")
        }
        self.states: dict[int, list[Name]] = defaultdict(list)
        self.signals: dict[int, list[Name]] = defaultdict(list)
        self.inputs: dict[int, list[Name]] = defaultdict(list)
        self.terms: dict[int, list[Told]] = defaultdict(list)
        made = {x.plain.name for x in lines}
        for x in lines:
            name, time = x.plain.name, x.time or 0
            if x.kind == "gradients":
                self.terms[time].append(x)
            elif (name.stem, name.number) in passed_on:
                (self.states if x.kind == "forward" else self.signals)[time].append(name)
            if x.kind == "forward" and not self.inputs[time]:
                self.inputs[time] = [y for y in x.uses if y.time is not None and y not in made]


class Unrolled:
    """The picture has the columns that are `shown`. `lit` has the parts for a time and a phase."""

    def __init__(
        self,
        columns: Columns,
        shown: Sequence[int],
        title: str,
        spelled: Mapping[str, Name],
        readings: Readings,
    ) -> None:
        self.columns, self.spelled, self.readings = columns, spelled, readings
        self.figure = figure = Figure(readings.language, 13, **PLACED_BY_US)
        figure.notes += [figure.words("unrolled"), figure.words("signals back")]
        self.lit: dict[tuple[int, str], list[str]] = defaultdict(list)

        contents = {time: self._cells(time) for time in shown}
        inputs = {time: self._readings(columns.inputs[time][:1], "input") for time in shown}
        texts = [x.text for cells in (*contents.values(), *inputs.values()) for x in cells]
        self.width = max(90, _LETTER * max(map(len, texts)) + 8)
        self.half = max(map(len, contents.values())) * _LINE / 2
        self.x = {time: at * (self.width + _GAP) for at, time in enumerate(shown)}

        weights = self._add_weights(title)
        before = self._add_start(shown[0])
        for time in shown:
            box = figure.node(self._box(contents[time]), (self.x[time], 0))
            for phase in "forward", "backward":
                self.lit[time, phase].append(box)
            self._connect(before, box, time)
            self._connect_weights(weights, box, time)
            self._add_input(inputs[time], box, time)
            before = box
        if shown[-1] != columns.times[-1]:
            figure.node(
                [f"⋯  t = {columns.times[-1]}"], (self.x[shown[-1]] + self.width / 2 + 42, 0)
            )

    def _text(self, name: Name) -> str:
        return self.figure.text.name(self.spelled[name.code])

    def _readings(self, names: Sequence[Name], kind: str = "") -> list[Cell]:
        """An input is known before the loop starts. Other values wait for their step."""
        cells = []
        for name in names:
            value = self.readings.values[name.code]
            numbers = summary(value, 3, self.readings.decimals, self.readings.language)
            text = f"{self._text(name)}: {numbers}"
            if kind == "input":
                cells.append(Cell(text, palette.HEADINGS[kind]))
            else:
                colour = palette.SIGNAL if kind else palette.WHITE
                cells.append(Cell(text, colour, self.figure.after(name.code)))
        return cells

    def _cells(self, time: int) -> list[Cell]:
        return [
            Cell(f"t = {time}", palette.HEADINGS["result"], is_bold=True),
            *self._readings(self.columns.states[time][-_MOST_STATES:]),
            *self._readings(self.columns.signals[time][-_MOST_SIGNALS:], "signal"),
        ]

    def _box(self, cells: list[Cell]) -> Box:
        blanks = [Cell("")] * (round(2 * self.half / _LINE) - len(cells))
        return Box([[cell] for cell in cells + blanks], width=self.width)

    def _add_weights(self, title: str) -> str:
        names = ", ".join(map(self._text, self.columns.weights))
        cell = Cell(
            shortened(f"{title}:  {names}", 70), palette.HEADINGS["parameter"], is_bold=True
        )
        span = max(self.x.values())
        point = span / 2, self.half + _GAP + _LINE / 2
        return self.figure.node(Box([[cell]], width=span + self.width), point)

    def _add_start(self, first: int) -> str:
        """The first states, or dots for the time steps that are left out."""
        names = self.columns.states[0] if first == self.columns.times[0] else None
        if names is None:
            text = f"t = {self.columns.times[0]}  ⋯"
        else:
            text = ", ".join(map(self._text, names))
        point = -self.width / 2 - _GAP - _LETTER * len(text) / 2 - 6, 0.0
        start = self.figure.node(Box([[Cell(text)]], border=int(bool(names))), point)
        self.lit[0, "forward"].append(start)
        return start

    def _connect(self, before: str, box: str, time: int) -> None:
        end = self.x[time] - self.width / 2
        if time == self.columns.times[0] and not self.columns.states[0]:
            return
        arrow = self.figure.curve(before, box, [(end - _GAP, 6), (end, 6)], penwidth="1.3")
        self.lit[time, "forward"].append(arrow)
        if earlier := self.columns.signals[time - 1]:
            back = self._way_back(box, before, [(end, -6), (end - _GAP, -6)], time - 1)
            self.figure.after(earlier[0].code, part=back)

    def _connect_weights(self, weights: str, box: str, time: int) -> None:
        x, low, high = self.x[time], self.half, self.half + _GAP
        self.lit[time, "forward"] += [
            self.figure.curve(weights, box, [(x - 8, high), (x - 8, low)], penwidth="1.3")
        ]
        if terms := self.columns.terms[time]:
            back = self._way_back(box, weights, [(x + 8, low), (x + 8, high)], time)
            text = self.figure.words("adds a term")
            point = x + 16 + _LETTER * len(text) / 2, low + _GAP / 2
            for part in back, self.figure.node([text], point, fontcolor=palette.BACKWARD):
                self.figure.after(terms[0], part=part)

    def _way_back(self, tail: str, head: str, points: list[tuple[float, float]], time: int) -> str:
        arrow = self.figure.curve(tail, head, points, color=palette.BACKWARD, penwidth="1.5")
        self.lit[time, "backward"].append(arrow)
        return arrow

    def _add_input(self, cells: list[Cell], box: str, time: int) -> None:
        if cells:
            x, top = self.x[time], -self.half - 18
            given = self.figure.node(Box([cells]), (x, top - _LINE / 2))
            arrow = self.figure.curve(given, box, [(x, top), (x, -self.half)], penwidth="1.3")
            self.lit[time, "forward"] += [given, arrow]
