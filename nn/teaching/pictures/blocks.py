"""The view of blocks: a box for each layer, with shapes on the arrows and recurrence as a loop."""

from __future__ import annotations

import math
import textwrap
from typing import Any

import numpy as np

from autograd_lite.viz import palette
from autograd_lite.viz.drawing import shortened
from autograd_lite.viz.figure import Box, Cell, Point
from nn.teaching.pictures.net import Block, Net
from nn.teaching.pictures.view import Readings, View

_MOST_BLOCKS, _IN_A_ROW = 16, 6
_WIDTH, _PITCH, _LINE = 132, 226, 19.5  # of a box, from one to the next, and of a line of text
_LETTERS = 17  # that fit into a line


class Blocks(View):
    """The boxes wind from left to right and back, so that a deep net fits on a slide."""

    def __init__(self, net: Net, readings: Readings) -> None:
        super().__init__(net, readings, _MOST_BLOCKS, _MOST_BLOCKS - 1)
        self.figure.notes += [self.figure.words("shapes"), self.figure.words("signals back")]
        self.target = Block(net.named.run.y, name=net.named.y)
        self.blocks += [net.loss, self.target]
        self.sizes = {x: self._gradient_size(x) for x in self.blocks}
        self.colours = self.scale(self.sizes.values())
        contents = {block: self._cells(block) for block in self.blocks}
        self.half = {block: len(cells) * _LINE / 2 for block, cells in contents.items()}

        rows = math.ceil(len(self.blocks) / _IN_A_ROW)
        in_a_row, height = math.ceil(len(self.blocks) / rows), 2 * max(self.half.values()) + 56
        longest = max(len(self._shape(block.node)) for block in self.blocks)
        self.pitch = np.clip(_WIDTH + 10 * longest + 10, _PITCH, _PITCH * _IN_A_ROW // in_a_row)
        self.centres: dict[Block, Point] = {}
        self.boxes: dict[Block, str] = {}
        for at, block in enumerate(self.blocks):
            row, column = divmod(at, in_a_row)
            self.centres[block] = (
                (in_a_row - 1 - column if row % 2 else column) * self.pitch,
                -row * height,
            )
            box = Box([[cell] for cell in contents[block]], width=_WIDTH)
            self.boxes[block] = self.light(self.figure.node(box, self.centres[block]), block)
        for block in self.blocks:
            for source in self.sources(block):
                self._add_arrows(source, block)
        self._add_arrows(self.target, net.loss)

    def _gradient_size(self, block: Block) -> float | None:
        known = self.readings.gradients
        sizes = [np.linalg.norm(known[w]) for w in self.net.weights_of(block) if w in known]
        return math.hypot(*sizes) if sizes and not self.stands_for_more(block) else None

    def _cells(self, block: Block) -> list[Cell]:
        net, words = self.net, self.figure.words
        if self.stands_for_more(block):
            return [Cell(text) for text in self.more_layers()]
        weights = [self.text(net.named.names[w][0]) for w in net.weights_of(block)]
        role = {net.loss: "loss", self.target: "target"}.get(block, "input")
        kind = "parameter" if weights else "result" if block.node.op else "input"
        title = _wrapped(block.title or words(role))
        cells = [Cell(text, palette.HEADINGS[kind], is_bold=True) for text in title]
        if weights:
            cells.append(Cell(textwrap.shorten(", ".join(weights), _LETTERS + 3, placeholder=" …")))
        name = block.name and shortened(self.text(block.name), _LETTERS)
        if (value := self.value_of(block.name)) is not None and np.size(value) == 1:
            cells.append(self.reading(block, "forward", f"{name} = {self.number(value)}"))
        elif name:
            cells.append(Cell(f"→ {name}" if block.title else name))
        if (size := self.sizes[block]) is not None:
            text, colour = f"‖grad‖ {size:.3g}", self.colours.colour(size)
            cells.append(self.reading(block, "backward", text, colour))
        return cells

    def _add_arrows(self, source: Block, block: Block) -> None:
        figure, ids = self.figure, (self.boxes[source], self.boxes[block])
        path = self._path(source, block, 0)
        self.light(figure.curve(*ids, path, penwidth="1.3"), block, "forward")
        x, y = np.dot([1, 3, 3, 1], path) / 8  # the middle of the curve
        is_level, is_arch = path[0][1] == path[3][1], path[1][1] > max(path[0][1], path[3][1])
        if block.steps and source.node.serial >= block.node.serial:
            figure.node([f"t = 1, …, {block.steps}"], (x, y + 10) if is_arch else (x + 48, y))
        elif source is not self.target:
            text = self._shape(source.node)
            figure.node([text], (x, y + 11) if is_level or is_arch else (x + 8 + 4 * len(text), y))
        if source.node in self.net.reached and block.node.requires_grad:
            back = figure.curve(
                *ids[::-1], self._path(source, block, 11)[::-1], color=palette.BACKWARD
            )
            self.uncovered[source, "backward"].append(self.light(back, source, "backward"))

    def _path(self, source: Block, block: Block, aside: float) -> list[Any]:
        """Straight to a neighbour, down to another row, or over the top; moved in by `aside`."""
        (x0, y0), (x1, y1) = self.centres[source], self.centres[block]
        sign = np.sign(x1 - x0)
        is_loop = source is block or (block.steps and source.node.serial > block.node.serial)
        if y0 != y1:
            down = np.sign(y0 - y1)
            y0, y1 = y0 - down * self.half[source], y1 + down * self.half[block]
            shift = 58 - aside if is_loop else -aside  # a loop returns beside the way that it came
            inset = 0 if is_loop else 30 * sign
            x0, x1, middle = x0 + inset + shift, x1 - inset + shift, (y0 + y1) / 2
            return [(x0, y0), (x0, middle - aside * sign), (x1, middle - aside * sign), (x1, y1)]
        if abs(x1 - x0) == self.pitch and not is_loop:
            start, end = x0 + sign * _WIDTH / 2, x1 - sign * _WIDTH / 2
            return [(x, y0 - aside) for x in np.linspace(start, end, 4)]
        inset = (20 + aside) * sign if sign else 44 - aside
        top = y0 + (max(self.half.values()) if sign else self.half[block]) + 36 - aside
        x0, x1 = x0 + inset, x1 - inset
        return [(x0, y0 + self.half[source]), (x0, top), (x1, top), (x1, y1 + self.half[block])]

    def _shape(self, node: Any) -> str:
        lengths = [str(length) for length in node.shape]
        if node.shape[:1] == self.net.named.run.x.shape[:1]:
            lengths[0] = self.net.notation.count
        return "×".join(lengths)


def _wrapped(title: str) -> list[str]:
    """Two lines at most, broken after an underscore if there is one."""
    title = shortened(title, 2 * _LETTERS - 4)
    if len(title) <= _LETTERS - 1:
        return [title]
    at = title.find("_", len(title) - _LETTERS + 1, _LETTERS - 1) + 1 or len(title) // 2
    return [title[:at], title[at:]]
