"""`draw`: circles for units, and a line for each weight. We place them; Graphviz only renders."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from autograd_lite.interface import (
    FAINT,
    Array,
    Drawing,
    Node,
    Text,
    ends,
    label,
    largest,
    lowered,
    new_graph,
    shade,
    shortened,
    summary,
    topological_order,
)
from nn.layers.module import Module
from nn.teaching.columns import Column, columns_of

_MOST_UNITS, _MOST_COLUMNS = 8, 10
_MOST_WRITTEN = 9  # weights of one layer, above which they are lines without numbers

Point = tuple[float, float]


def draw(model: Module) -> Drawing:
    """The lecture's diagram of units, bias nodes and weights. Wide and deep nets are elided."""
    return Diagram(columns_of(model), {}, {}).drawing


class Diagram:
    """A unit also shows its entry of each of its column's `readings`, and a weight its update."""

    def __init__(
        self,
        columns: list[Column],
        readings: Mapping[Column, Sequence[tuple[str, Array]]],
        updated: Mapping[Node, Array],
    ) -> None:
        self.columns, self.readings, self.updated = ends(columns, _MOST_COLUMNS), readings, updated
        self.graph = new_graph(layout="nop2", splines="line", outputorder="edgesfirst")
        self.drawing = Drawing(self.graph)
        self.unit_ids: dict[Column, list[str]] = defaultdict(list)
        self.kernel_ids: dict[Column, list[str]] = defaultdict(list)
        self.bias_ids: dict[Column, list[str]] = defaultdict(list)
        self.number_ids: dict[Column, list[str]] = defaultdict(list)

        self.diameter, self.pitch, self.gap = (70, 82.0, 330.0) if readings else (38, 56.0, 200.0)
        self.x = {column: at * self.gap for at, column in enumerate(self.columns)}
        self.top = max(len(_slots(x.width)) for x in self.columns) * self.pitch / 2
        self.units = {column: self._add_units(column) for column in self.columns}
        for column in self.columns:
            for source in column.sources:
                if source not in self.x:
                    continue
                is_next = self.x[column] - self.x[source] < 1.5 * self.gap
                if (
                    column.layer is not None
                    and is_next
                    and source.width == len(column.layer.kernels[0])
                ):
                    self._add_weights(source, column)
                else:
                    self._add_link(source, column, is_next)
        if hidden := len(columns) - len(self.columns):
            middle = (_MOST_COLUMNS - 1) * self.gap / 2
            self._text((middle, 0), ["⋯", f"{hidden:,} more", "layers"])
        self.graph.attr(
            label=label(" ", "Orange is positive and blue negative; thicker is larger.")
        )

    def _add_units(self, column: Column) -> dict[int, tuple[str, Point]]:
        units, slots, readings = {}, _slots(column.width), self.readings.get(column, [])
        for at, unit in enumerate(slots):
            point = self.x[column], ((len(slots) - 1) / 2 - at) * self.pitch
            if unit is None:
                self._text(point, ["⋮"])
                continue
            lines = [Text().name(column.name) + lowered(str(unit + 1)) * (column.width > 1)]
            lines += [f"{name} {summary(values.flat[unit])}".strip() for name, values in readings]
            fill = "#ffffff" if column.node.op else "#fbf6c3"
            if len(readings) > 1:
                fill = shade(readings[1][1].flat[unit], largest([readings[1][1]]))
            units[unit] = self._circle(point, lines, fill, self.diameter), point
            self.unit_ids[column].append(units[unit][0])
        self._text((self.x[column], -self.top - 22), _caption(column))
        return units

    def _add_weights(self, source: Column, column: Column) -> None:
        kernel, bias = column.layer.kernels[0], column.layer.bias
        starts: list[Any] = [(x, kernel, (row,)) for row, x in self.units[source].items()]
        if bias is not None:
            above = max(y for x in (source, column) for _, (_, y) in self.units[x].values())
            point = self.x[source] + self.gap / 6, above + self.diameter
            starts.append(((self._circle(point, ["1"], "#e9e9e9", 24), point), bias, ()))
        scale = largest(weight.raw for _, weight, _ in starts)
        segments, numbers = [], []
        for (start, p), weight, row in starts:
            for unit, (end, q) in self.units[column].items():
                value, name = float(weight.raw[(*row, unit)]), self._new_id()
                size = abs(value) / scale if math.isfinite(value) and scale else 0.0
                colour = shade(value, abs(value)) if value else "#bbbbbb"
                style = {"color": colour, "penwidth": f"{0.5 + 2 * size:.2f}", "dir": "none"}
                self.graph.edge(start, end, id=name, **style)
                (self.kernel_ids if row else self.bias_ids)[column].append(name)
                segments.append((p, q))
                numbers.append([summary(value)])
                if weight in self.updated:
                    numbers[-1].append(f"→ {summary(self.updated[weight][(*row, unit)])}")
        if len(segments) <= _MOST_WRITTEN:
            box = np.array([58, 24] if self.updated else [38, 12])
            for point, lines in zip(_clear_spots(np.array(segments), box), numbers):
                look = {"fontsize": "9", "style": "filled", "fillcolor": "white"}
                self.number_ids[column].append(self._text(point, lines, **look))

    def _add_link(self, source: Column, column: Column, is_next: bool) -> None:
        """Whatever is not a dense layer beside its input: a sum, a product, a skip."""
        if is_next and source.width == column.width and column.is_entrywise:
            for unit, (start, _) in self.units[source].items():
                self.graph.edge(start, self.units[column][unit][0], style="dashed")
            return
        x0, x1, y = self.x[source], self.x[column], -self.top - 44
        dip = y - 26 - 8 * (x1 - x0) / self.gap
        start, end = (self._text((x, y), [" "]) for x in (x0, x1))
        curve = f"e,{x1},{y} {x0},{y} {x0},{dip} {x1},{dip} {x1},{y - 6}"
        self.graph.edge(start, end, pos=curve, style="dashed")

    def _circle(self, point: Point, lines: list[str], fill: str, diameter: float) -> str:
        look = {"shape": "ellipse", "style": "filled", "fixedsize": "shape", "color": FAINT}
        width = diameter * (1.4 if len(lines) > 1 else 1)  # room for numbers
        size = {"width": f"{width / 72:.3f}", "height": f"{diameter / 72:.3f}"}
        return self._text(point, lines, fillcolor=fill, **size, **look)

    def _text(self, point: Point, lines: Sequence[str], **style: Any) -> str:
        name = self._new_id()
        self.graph.node(name, label(*lines), id=name, pos="{:.1f},{:.1f}".format(*point), **style)
        return name

    def _new_id(self) -> str:
        return f"u{len(self.graph.body)}"


def _slots(width: int) -> list[int | None]:
    """The units that are drawn, with None for the gap in a wide layer."""
    return [*range(width)] if width <= _MOST_UNITS else [0, 1, 2, None, width - 2, width - 1]


def _clear_spots(segments: Array, box: Array) -> Iterator[Point]:
    """A point on each line for its number, away from the other numbers and, less so, lines."""
    along = np.linspace(0.26, 0.7, 28)[:, None]
    spots = (segments[:, :1] + along * (segments[:, 1:] - segments[:, :1])) / box
    taken = np.full((1, 2), np.inf)
    for at, own in enumerate(spots):
        others = np.vstack([taken, *spots[:at], *spots[at + 1 :]])
        to_numbers, to_lines = (np.abs(own[:, None] - x).max(2).min(1) for x in (taken, others))
        middling = -np.abs(along[:, 0] - 0.5)
        best = own[np.argmax(9 * to_numbers.clip(0, 1.1) + to_lines.clip(0, 1) + middling / 9)]
        taken = np.vstack([taken, best])
        yield best[0] * box[0], best[1] * box[1]


def _caption(column: Column) -> list[str]:
    op = column.node.op
    if column.layer is None:
        what = "input" if op is None else op.name if op.elementwise or op.variadic else "computed"
        what = f"{Text().name(column.name)} again" if column.is_repeat else shortened(what, 24)
        return [what, f"{column.width:,} value{'s' * (column.width != 1)}"]
    since = column.layer.a.serial + 1
    made = [x for x in topological_order([column.node], since) if x.serial >= since]
    steps = [x.op.name for x in made if x.op] or ["linear"]
    activation = steps[0] if len(steps) == 1 else "g"
    return [
        shortened(column.layer.module.name, 24),
        f"{column.width:,} × {shortened(activation, 18)}",
    ]
