"""The view of units, as the lecture draws a net: a circle a unit, and a line for each weight."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autograd_lite.engine import Node
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.notation import Notation
from autograd_lite.formulas.typography import lowered, with_gaps
from autograd_lite.viz import palette
from autograd_lite.viz.drawing import shortened
from autograd_lite.viz.figure import Box, Cell, Point
from nn.layers.module import has_default_name
from nn.teaching.pictures.net import Block, Net
from nn.teaching.pictures.placing import clear_spots
from nn.teaching.pictures.view import PLACED_BY_US, Readings, View
from nn.teaching.roles import Layer

_MOST_ON_LINES = 9  # At most this many of a layer's weights are written on their lines.


class Sizes(NamedTuple):
    """The sizes of a picture, in points."""

    units: int  # A column has at most this many.
    half_width: float  # This is of a unit that is a box. Lines run to the centre of a circle.
    height: float  # All the units of a column fit into this.
    width: float
    pitch: float  # Two units are at most this far apart.
    gap: float  # So are two columns.


_ALONE = Sizes(units=10, half_width=0, height=560, width=2400, pitch=104, gap=250)
_WITH_BARE_LINES = _ALONE._replace(pitch=54, gap=150)
_ON_A_PAGE = Sizes(units=6, half_width=58, height=258, width=960, pitch=104, gap=360)


class Unit(NamedTuple):
    id: str
    x: float
    y: float
    reach: float = 0  # Lines end this far from its centre.


class Units(View):
    """`weights` says what is written by each: "numbers", "symbols" or None."""

    most = 10  # A drawing has at most this many columns.
    most_on_a_page, window = 7, 3  # Beyond the first number of columns, a page shows the second.
    rows_of_lines = 7  # This many fit under the picture.

    def __init__(
        self,
        net: Net,
        readings: Readings,
        left_out: Sequence[list[Block]],
        weights: str | None = "numbers",
    ) -> None:
        sizes = _ALONE if weights else _WITH_BARE_LINES
        self.sizes = sizes = _ON_A_PAGE if readings.values else sizes
        super().__init__(net, readings, left_out, PLACED_BY_US)
        self.weights, self.notes = weights, {"signs": weights != "symbols", "signals back": True}
        self.colours = self.scale([self.value_of(block.signal) for block in net.blocks])
        columns = self._columns()
        self.slots = {block: self._slots(block) for block in columns}
        tallest = max(map(len, self.slots.values()))
        self.pitch = min(sizes.pitch, sizes.height / tallest)
        self.bottom = -(tallest - 1) / 2 * self.pitch - 42
        room = sizes.width - 100 * len(self.stands_for)  # Each has a box, which needs a wider gap.
        self.gap = min(max(room / max(len(columns) - 1, 1), 150), sizes.gap)

        self.x: dict[Block, float] = {}
        self.units: dict[Block, dict[int, Unit]] = {}
        for before, block in zip([None, *columns], columns):
            if before is None:
                self._add_units(block, 0)
            else:
                self._add_units(block, self.x[before] + self._gap_between(before, block))
                self._connect(before, block)
        self._add_loss(columns[-1])
        self.figure.notes[:0] = [
            self.figure.words(key) for key, is_due in self.notes.items() if is_due
        ]

    @functools.cached_property
    def symbols(self) -> dict[str, Name]:
        return self.net.in_notation(_for_symbols(self.net.notation))

    def _is_dense(self, block: Block) -> bool:
        return bool(block.layer) and len(block.sources) == 1 and block not in self.stands_for

    def _columns(self) -> list[Block]:
        """A dense layer stands beside its input, which is drawn again if it has to be."""
        columns = self.blocks[:1]
        for block in self.blocks[1:]:
            if self._is_dense(block) and (source := self.sources(block)[0]) is not columns[-1]:
                again = self.figure.words("again", self._name(source))
                columns.append(Block(source.node, again, name=source.name))
            columns.append(block)
        return columns

    def _slots(self, block: Block) -> list[int | None]:
        wanted = self.readings.target if block is self.blocks[-1] else None
        slots = with_gaps(block.width, self.sizes.units, wanted)
        self.notes["more units"] = self.notes.get("more units") or None in slots
        return slots

    def _name(self, block: Block) -> str:
        return self.text(block.name) if block.name else "·"

    def _gap_between(self, before: Block, block: Block) -> float:
        """A gap is wide enough for a table of the weights, or for the box of what is not dense."""
        if not self._is_dense(block):
            return max(self.gap, 220)
        is_whole = None not in self.slots[before] + self.slots[block]
        has_table = is_whole and self.weights and not self.readings.values
        return max(self.gap, 70 + 66 * block.width) if has_table else self.gap

    def _add_units(self, block: Block, x: float) -> None:
        slots, self.x[block], self.units[block] = self.slots[block], x, {}
        for at, unit in enumerate(slots):
            point = self.x[block], ((len(slots) - 1) / 2 - at) * self.pitch
            if unit is None:
                self.figure.node(["⋮"], point)
            else:
                name = self._name(block) + (lowered(str(unit + 1)) if block.width > 1 else "")
                self.units[block][unit] = self._add_unit(block, name, point, unit)
        self.figure.node(self._caption(block), (self.x[block], self.bottom))

    def _add_unit(self, block: Block, name: str, point: Point, unit: int = 0) -> Unit:
        colour = palette.WHITE if block.node.op else palette.HEADINGS["input"]
        if block.name is None or (values := self.value_of(block.name)) is None:
            return self._add_circle(name, point, colour, 44)
        value = self.reading(block.name, self.number(np.ravel(values)[unit]), colour)
        rows = [[Cell(name, colour, is_bold=True), value]]
        if block.signal and (signals := self.value_of(block.signal)) is not None:
            signal = np.ravel(signals)[unit]
            text = f"{self.text(block.signal)} = {self.number(signal)}"
            rows.append([self.reading(block.signal, text, self.colours.colour(signal))])
        box = self.figure.node(Box(rows, width=2 * self.sizes.half_width), point)
        return Unit(self.light(box, block), *point, self.sizes.half_width)

    def _add_circle(self, name: str, point: Point, colour: str, diameter: float) -> Unit:
        look = {"shape": "circle", "style": "filled", "fixedsize": "shape", "color": palette.FAINT}
        circle = self.figure.node(
            [name], point, fillcolor=colour, width=f"{diameter / 72:.2f}", **look
        )
        return Unit(circle, *point)

    def _caption(self, block: Block) -> list[str]:
        words, width = self.figure.words, f"{block.width:,}"
        if not block.layer:
            title = shortened(block.title or words("input"), 24)
            return [title, words("values", width) if block.width > 1 else f"1 {words('value')}"]
        title = block.title
        if has_default_name(block.layer.module):
            title = self.net.number_of(block.layer)
        activation = shortened(block.activation or words("linear"), 18)
        return [shortened(title, 24), f"{width} × {activation}"]

    def _connect(self, before: Block, block: Block) -> None:
        if (before.layer.a if before.layer else before.node) in self.net.reached:
            self._add_way_back(self.x[block], before)
        if block.layer and self._is_dense(block):
            self._add_weights(before, block, block.layer)
            return
        sources, left, right = self.sources(block), self.units[before], self.units[block]
        if before in sources and block.is_entrywise and left.keys() == right.keys():
            for unit in left:
                self._add_line(left[unit], right[unit], style="dashed")
        elif before in sources:  # Each unit may depend on any, so all wires meet in a box.
            title = [shortened(block.title, 12)]
            if block in self.stands_for:  # The last layer of the group has a column of its own.
                title = self.more_layers(len(self.stands_for[block]) - 1)
            point = (self.x[before] + self.x[block]) / 2, 0.0
            hub = Unit(self.figure.node(Box([[Cell(text)] for text in title]), point), *point)
            for start, end in [
                *itertools.product(left.values(), [hub]),
                *itertools.product([hub], right.values()),
            ]:
                self._add_line(start, end, style="dashed")
        for source in (x for x in sources if x is not before and x in self.x and x is not block):
            x0, x1, y = self.x[source], self.x[block], self.bottom - 20
            path = [(x0, y), (x0, y - 50), (x1, y - 50), (x1, y)]
            self.figure.curve(self.units[source][0].id, right[0].id, path, style="dashed")

    def _add_line(self, start: Unit, end: Unit, **style: str) -> str:
        return self.figure.curve(start.id, end.id, _ends(start, end), dir="none", **style)

    def _add_weights(self, before: Block, block: Block, layer: Layer) -> None:
        kernel, bias = layer.kernels[0], layer.bias
        starts: list[tuple[Unit, Node, tuple[int, ...]]] = [
            (start, kernel, (row,)) for row, start in self.units[before].items()
        ]
        if bias is not None and bias.shape[-1:] == (block.width,):
            top = max(x.y for column in (before, block) for x in self.units[column].values())
            point = self.x[before] + self.sizes.half_width + 24, top + min(0.8 * self.pitch, 70)
            starts.append((self._add_circle("1", point, palette.HEADINGS["result"], 24), bias, ()))
        values = {w: self.readings.weights.get(w, w.raw) for _, w, _ in starts}
        if layer.is_transposed:
            values[kernel] = values[kernel].T
        values = {w: np.reshape(x, (-1, block.width)) for w, x in values.items()}
        scale, segments, texts = palette.Scale(values.values()), [], []
        for start, weight, row in starts:
            for unit, end in self.units[block].items():
                value = values[weight][row[0] if row else 0, unit]
                line = self._add_line(start, end, **self._look(value, scale))
                self.light(line, block, "forward", "update")
                if row:
                    self.lit[before, "backward"].append(line)
                segments.append(_ends(start, end))
                if self.weights == "symbols":
                    texts.append(self._symbol(layer, weight, row, unit))
                elif self.weights:
                    texts.append(self.number(value))
        if self.weights:
            self._write_weights(before, block, segments, texts)

    def _look(self, weight: float, scale: palette.Scale) -> dict[str, str]:
        """A line's colour shows the sign of its weight, and its thickness the size."""
        if not self.notes["signs"]:
            return {}
        colour = palette.Scale([weight]).colour(weight) if weight else "#bbbbbb"
        return {"color": colour, "penwidth": scale.thickness(weight)}

    def _write_weights(
        self, before: Block, block: Block, segments: list[list[Point]], texts: list[str]
    ) -> None:
        """Write each weight on its line if all have a clear spot, and otherwise in a table."""
        size = 7.0 * max(map(len, texts)), 14.0
        spots = clear_spots(segments, size) if len(texts) <= _MOST_ON_LINES else None
        if spots is not None:
            for spot, text in zip(spots, texts):
                self.figure.node(
                    [text], spot, style="filled", fillcolor=palette.WHITE, fontsize="12"
                )
        elif self.readings.values or None in self.slots[before] + self.slots[block]:
            self.notes["too many weights"] = True
        else:
            rows = np.reshape(texts, (-1, block.width)).tolist()
            sources = [self._name(before) + lowered(str(at + 1)) for at in range(before.width)]
            table = [
                [Cell(f"{x} →", palette.HEADINGS["result"]), *(Cell(f" {text} ") for text in row)]
                for x, row in zip([*sources, "1"], rows)
            ]
            top = self.bottom - (34 if self.net.is_a_dense_chain else 70)  # This is below any arcs.
            point = (self.x[before] + self.x[block]) / 2, top - 10 * len(rows)
            self.figure.node(Box(table), point, fontsize="12")

    def _symbol(self, layer: Layer, weight: Node, row: tuple[int, ...], unit: int) -> str:
        """One weight's name, as the index form writes it."""
        notation, names = self.net.notation, self.net.named.names
        is_in_kernel = bool(row) or (notation.bias_in_weights and layer.has_bias_row)
        name = self.symbols[names[layer.kernels[0] if is_in_kernel else weight][0].code]
        indices = [str(row[0] + 1 if row else 0)] if is_in_kernel else []
        if layer.a.shape[-1] > 1:
            indices.append(str(unit + 1))
        stem = name.stem.lower() if name.stem == Notation.weight else name.stem
        is_turned = notation.unit_first != layer.is_transposed
        below = tuple(indices[::-1] if is_turned else indices)
        return self.figure.text.name(dataclasses.replace(name, stem=stem, below=below))

    def _add_way_back(self, start: float, block: Block) -> None:
        """An arrow beside the captions, to the layer whose signal it brings."""
        x0, x1, y = start - 52, self.x[block] + 52, self.bottom - 8
        signal = self.value_of(block.signal)
        width = "1.5" if signal is None else self.colours.thickness(signal)
        name = self.text(block.signal) if block.signal else " "
        text = self.figure.node([name], ((x0 + x1) / 2, y + 13), fontcolor=palette.BACKWARD)
        arrow = self.figure.curve(
            text, text, [(x0, y), (x1, y)], color=palette.BACKWARD, penwidth=width
        )
        self.light(arrow, block, "backward")
        if block.signal:
            self.figure.after(block.signal.code, part=text)
            self.figure.after(block.signal.code, part=arrow)

    def _add_loss(self, last: Block) -> None:
        net, x, figure = self.net, self.x[last] + 160, self.figure
        loss = self._add_unit(net.loss, self._name(net.loss), (x, 0.0))
        y, target = self.value_of(net.named.y), self.readings.target
        name, point = self.text(net.named.y), (x, 80.0)
        if y is None:
            given = self._add_circle(name, point, palette.HEADINGS["input"], 44).id
        else:
            name += "" if target is None else lowered(str(target + 1))
            value = self.number(y if target is None else np.ravel(y)[target])
            cells = [
                Cell(name, palette.HEADINGS["input"], is_bold=True),
                Cell(value, palette.HEADINGS["input"]),
            ]
            given = self.light(figure.node(Box([cells], width=70), point), net.loss, "forward")
        radius = 10 if loss.reach else 22
        arrow = figure.curve(given, loss.id, [(x, 80 - radius), (x, radius)])
        lines = [self._add_line(unit, loss) for unit in self.units[last].values()]
        self.lit[net.loss, "forward"] += [arrow, *lines]
        self.lit[last, "backward"] += lines
        figure.node([figure.words("loss"), " "], (x, self.bottom))
        self._add_way_back(x + 26, last)


def _ends(start: Unit, end: Unit) -> list[Point]:
    return [(start.x + start.reach, start.y), (end.x - end.reach, end.y)]


def _for_symbols(notation: Notation) -> Notation:
    """Numbers in the place of index letters cannot tell two layers apart."""
    layers = "after" if notation.layers == "by letter" else notation.layers
    return Notation(notation, form="index", layers=layers)
