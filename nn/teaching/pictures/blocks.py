"""The view of blocks: a box for each layer and each labelled result, and a loop for recurrence."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence

import numpy as np

from autograd_lite.engine import Node
from autograd_lite.viz import palette
from autograd_lite.viz.drawing import shortened
from autograd_lite.viz.figure import Box, Cell
from nn.teaching.pictures.net import Block, Net
from nn.teaching.pictures.view import Readings, View

_LAYOUT = {"rankdir": "LR", "nodesep": "0.1", "ranksep": "0.26", "nslimit": "3"}
_LETTERS = 22  # A line of a box has at most this many.


class Blocks(View):
    """On a page, the arrow that brings the error back waits for (its source, its block)."""

    most = 24  # A drawing has at most this many blocks.
    most_on_a_page, window = 10, 7  # Beyond the first number of columns, a page shows the second.
    rows_of_lines = 14  # This many fit under the picture.

    def __init__(self, net: Net, readings: Readings, left_out: Sequence[list[Block]]) -> None:
        super().__init__(net, readings, left_out, _LAYOUT)
        words = self.figure.words
        self.figure.notes += [words("shapes", net.notation.count), words("signals back")]
        self.target = Block(net.named.run.y, name=net.named.y)
        self.blocks += [net.loss, self.target]
        self.sizes = {block: self._gradient_size(block) for block in self.blocks}
        self.colours = self.scale(list(self.sizes.values()))
        self.boxes = {
            x: self.light(self.figure.node(Box(self._rows(x), padding=3)), x) for x in self.blocks
        }
        for block in self.blocks:
            for source in self.sources(block):
                self._add_arrows(source, block)
        # The target stands after the loss, where it takes no height.
        given = self.figure.edge(self.boxes[net.loss], self.boxes[self.target], dir="back")
        self.light(given, net.loss, "forward")

    def names(self) -> dict[str, str]:
        """What each box is called where another row of the picture goes on from it."""
        return {box: self._name(x) or self._title(x) for x, box in self.boxes.items()}

    def _gradient_codes(self, block: Block) -> list[str]:
        known = self.readings.gradients
        return [known[w].code for w in self.net.weights_of(block) if w in known]

    def _gradient_size(self, block: Block) -> float | None:
        sizes = [np.linalg.norm(self.readings.values[x]) for x in self._gradient_codes(block)]
        return math.hypot(*sizes) if sizes and block not in self.stands_for else None

    def _name(self, block: Block) -> str:
        return shortened(self.text(block.name), _LETTERS // 2) if block.name else ""

    def _title(self, block: Block) -> str:
        role = {self.net.loss: "loss", self.target: "target"}.get(block, "input")
        return shortened(block.title or self.figure.words(role), _LETTERS)

    def _rows(self, block: Block) -> list[list[Cell]]:
        if block in self.stands_for:
            return [[Cell(text)] for text in self.more_layers(len(self.stands_for[block]))]
        net, name = self.net, self._name(block)
        weights = ", ".join(self.text(net.named.names[w][0]) for w in net.weights_of(block))
        if weights:
            colour = palette.HEADINGS["parameter"]
        else:
            colour = palette.HEADINGS["result" if block.node.op else "input"]

        shape = "" if block is self.target else self._shape(block.node)
        if block.is_a_part:
            rows = [[Cell(name, colour, is_bold=True), Cell(shape, colour)]]
        else:
            rows = [[Cell(self._title(block), colour, is_bold=True)]]
        if facts := ", ".join(filter(None, [block.window, block.activation])):
            rows.append([Cell(shortened(facts, _LETTERS))])
        if weights:
            rows.append([Cell(textwrap.shorten(weights, _LETTERS, placeholder=" …"))])
        if not block.is_a_part:
            rows.append([Cell(text) for text in (name, shape) if text])
        value = self.value_of(block.name)
        if block.name and value is not None and np.size(value) == 1:
            rows.append([self.reading(block.name, f"= {self.number(value)}")])
        if (size := self.sizes[block]) is not None:
            waits = self.figure.after(*self._gradient_codes(block))
            rows.append([Cell(f"‖grad‖ {size:.3g}", self.colours.colour(size), waits)])
        return [row for row in rows if row]

    def _add_arrows(self, source: Block, block: Block) -> None:
        figure, ends = self.figure, (self.boxes[source], self.boxes[block])
        if source.node.serial >= block.node.serial:
            loop = figure.edge(*ends, [f"t = 1, …, {block.steps}"], constraint="false")
            self.light(loop, block)
            return
        self.light(figure.edge(*ends, penwidth="1.3"), block, "forward")
        if source.node in self.net.reached and block.node.requires_grad:
            back = figure.edge(*ends, dir="back", color=palette.BACKWARD)
            self.light(back, source, "backward")
            groups = self.stands_for.get(source, [source]), self.stands_for.get(block, [block])
            links = [(x, user) for user in groups[1] for x in user.sources if x in groups[0]]
            figure.after(*links[-1:], part=back)

    def _shape(self, node: Node) -> str:
        lengths = [str(length) for length in node.shape]
        if node.shape[:1] == self.net.named.run.x.shape[:1]:
            lengths[0] = self.net.notation.count
        return "×".join(lengths)
