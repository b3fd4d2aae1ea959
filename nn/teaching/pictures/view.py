"""What the view of units and the view of blocks share. We place the parts; Graphviz renders."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from autograd_lite.core.floats import Array
from autograd_lite.engine import Node
from autograd_lite.viz import palette
from autograd_lite.viz.drawing import summary
from autograd_lite.viz.figure import Cell, Figure
from autograd_lite.viz.folding import ends
from nn.teaching.pictures.net import Block, Net


@dataclass
class Readings:
    """The numbers of a worked example. A picture that has none is of the model alone."""

    values: Mapping[str, Array] = field(default_factory=dict)  # by the codes of their names
    gradients: Mapping[Node, Array] = field(default_factory=dict)  # of the weights
    weights: Mapping[Node, Array] = field(default_factory=dict)  # where not the model's own
    decimals: int | None = None
    target: int | None = None  # the output unit of the example's class
    language: str = "en"


class View:
    """For each block and phase, the parts of the figure that are `lit` or `uncovered`."""

    def __init__(self, net: Net, readings: Readings, most: int, kept_of_more: int) -> None:
        """Of more than `most` blocks some at each end are kept, and one stands for the middle."""
        self.net, self.readings = net, readings
        self.figure = Figure(
            readings.language, 13, layout="nop2", splines="line", outputorder="edgesfirst"
        )
        self.lit: dict[tuple[Block, str], list[str]] = defaultdict(list)
        self.uncovered: dict[tuple[Block, str], list[str]] = defaultdict(list)
        kept = set(ends(net.blocks, kept_of_more if len(net.blocks) > most else most))
        self.left_out = [x for x in net.blocks if x not in kept]
        self.places = {x: x if x in kept else self.left_out[-1] for x in net.blocks}
        self.blocks = list(dict.fromkeys(self.places.values()))
        self.places[net.loss] = net.loss

    def sources(self, block: Block) -> list[Block]:
        if not self.stands_for_more(block):
            return list(dict.fromkeys(self.places[x] for x in block.sources))
        found = (self.places[x] for hidden in self.left_out for x in hidden.sources)
        return [x for x in dict.fromkeys(found) if x is not block]

    def stands_for_more(self, block: Block) -> bool:
        return block in self.left_out[-1:]

    def more_layers(self) -> list[str]:
        words = self.figure.words
        return ["⋯", words("more layers", f"{len(self.left_out):,}"), words("layers")]

    def text(self, name: Any) -> str:
        return self.figure.text.name(self.net.spelled[name.code])

    def value_of(self, name: Any) -> Any:
        return name and self.readings.values.get(name.code)

    def number(self, value: Any) -> str:
        return summary(value, 1, self.readings.decimals)

    def reading(self, block: Block, phase: str, text: str, colour: str = palette.WHITE) -> Cell:
        """A cell that is hidden until this phase reaches the block."""
        self.uncovered[block, phase].append(name := self.figure.new_id())
        return Cell(text, colour, name)

    def light(self, part: str, block: Block, *phases: str) -> str:
        for phase in phases or ("forward", "backward", "update"):
            self.lit[block, phase].append(part)
        return part

    def scale(self, values: Any) -> palette.Scale:
        values = [x for x in values if x is not None]
        if values:
            self.figure.notes.append(self.figure.words("one scale"))
        return palette.Scale(values)
