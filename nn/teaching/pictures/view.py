"""What the pictures of a net share: the numbers to show, and the parts that a step lights."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from autograd_lite.core.floats import Array
from autograd_lite.engine import Node
from autograd_lite.formulas.expressions import Numeric
from autograd_lite.formulas.names import Name
from autograd_lite.viz import palette
from autograd_lite.viz.drawing import summary
from autograd_lite.viz.figure import Cell, Figure
from nn.teaching.pictures.net import Block, Net

PLACED_BY_US = {"layout": "nop2", "splines": "line", "outputorder": "edgesfirst"}


@dataclass
class Readings:
    """The numbers of a worked example. A picture that has none is of the model alone."""

    values: Mapping[str, Numeric] = field(default_factory=dict)  # The keys are the names' codes.
    gradients: Mapping[Node, Name] = field(default_factory=dict)  # Each weight's is called so.
    weights: Mapping[Node, Array] = field(default_factory=dict)  # These replace the model's own.
    decimals: int | None = None
    target: int | None = None  # This is the output unit of the example's class.
    language: str = "en"


class View:
    """A picture of the blocks. The last block of each group that is `left_out` stands for it.

    On a page, a number waits for the code of its name. `lit` has the parts for a block and a phase.
    """

    def __init__(
        self, net: Net, readings: Readings, left_out: Sequence[list[Block]], layout: dict[str, str]
    ) -> None:
        self.net, self.readings = net, readings
        self.figure = Figure(readings.language, 13, **layout)
        self.lit: dict[tuple[Block, str], list[str]] = defaultdict(list)
        self.stands_for = {group[-1]: group for group in left_out if len(group) > 1}
        self.places = {block: block for block in [*net.blocks, net.loss]}
        self.places |= {block: last for last, group in self.stands_for.items() for block in group}
        self.blocks = [block for block in net.blocks if self.places[block] is block]

    def sources(self, block: Block) -> list[Block]:
        group = self.stands_for.get(block, [block])
        found = dict.fromkeys(self.places[x] for member in group for x in member.sources)
        return [x for x in found if x is not block or len(group) == 1]

    def more_layers(self, count: int) -> list[str]:
        words = self.figure.words
        return [
            "⋯",
            words("more layers", f"{count:,}"),
            words("layers" if count > 1 else "a layer"),
        ]

    def text(self, name: Name) -> str:
        return self.figure.text.name(self.net.spelled[name.code])

    def value_of(self, name: Name | None) -> Numeric | None:
        return self.readings.values.get(name.code) if name else None

    def number(self, value: Numeric) -> str:
        return summary(value, 1, self.readings.decimals, self.readings.language)

    def reading(self, name: Name, text: str, colour: str = palette.WHITE) -> Cell:
        """A cell that is hidden until a step computes this name."""
        return Cell(text, colour, self.figure.after(name.code))

    def light(self, part: str, block: Block, *phases: str) -> str:
        for phase in phases or ("forward", "backward", "update"):
            self.lit[block, phase].append(part)
        return part

    def scale(self, values: Sequence[Numeric | None]) -> palette.Scale:
        known = [x for x in values if x is not None]
        if known:
            self.figure.notes.append(self.figure.words("one scale"))
        return palette.Scale(known)


def window(at: int, count: int, size: int) -> range:
    """So many of the places 1, …, `count`, with `at` and the place after it among them.

    The window moves in jumps, so that several steps of a page can use one picture.
    """
    margin = int(size > 3)  # A window with room for it also has the place before.
    jump = max(1, size - 1 - margin)
    start = 1 + (at - 1) // jump * jump - margin
    start = max(1, min(start, count - size + 1))
    return range(start, min(start + size, count + 1))
