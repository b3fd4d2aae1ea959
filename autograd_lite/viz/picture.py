"""`draw`: a graph from left to right, with its values and gradients."""

from __future__ import annotations

import math

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.engine import Node
from autograd_lite.viz.drawing import Drawing, shortened, summary
from autograd_lite.viz.figure import Box, Cell, Figure
from autograd_lite.viz.palette import (
    BACKWARD,
    FAINT,
    HEADINGS,
    NEGATIVE,
    NOT_FINITE,
    POSITIVE,
    WHITE,
    Scale,
    peak,
)
from autograd_lite.viz.scene import Edge, Scene
from autograd_lite.viz.wrapping import wrap

# Without the limit, Graphviz spends seconds on straightening a tangle's edges.
_LAYOUT = {"rankdir": "LR", "nodesep": "0.16", "ranksep": "0.25", "nslimit": "3"}


def draw(root: Node, *, gradients: bool = True, language: str = "en") -> Drawing:
    """A picture of the graph under `root`, with each node's value and `root`'s gradient by it.

    There is no need to call `backward` first, and no `.grad` changes. A large graph is folded.
    Without `gradients` it is the forward circuit, for a student to fill in.

    >>> x = ag.Value(3.0, "x")
    >>> drawing = ag.draw(x * x)  # drawing.save("square.svg") would write it
    >>> "grad 6" in drawing.graph.source
    True
    """
    picture = Picture(Scene(root, gradients=gradients), language)
    wrap(picture.figure, {box: picture.scene.name(node) for node, box in picture.boxes.items()})
    return picture.figure.drawing()


class Picture:
    """The figure of a scene, with the ids of its parts.

    On a page, a node's value waits for (node, "forward"), and its gradient for (node, "backward").
    """

    def __init__(self, scene: Scene, language: str = "en") -> None:
        self.scene = scene
        self.figure = figure = Figure(language, 11, **_LAYOUT)
        self._gradients = {x: scene.gradients[x] for x in scene.shown if x in scene.gradients}
        self._scale = Scale(self._gradients.values())
        self.boxes = {node: figure.node(self._box(node)) for node in scene.shown}
        self.arrows: dict[Edge, str] = {}  # These point forward.
        self.returns: dict[Edge, str] = {}  # These are the gradient's way back.
        scale = Scale(edge.contribution for edge in scene.edges if edge.contribution is not None)
        for edge in scene.edges:
            self._add_edge(edge, scale)
        self._add_legend()

    def _box(self, node: Node) -> Box:
        scene, figure, value = self.scene, self.figure, node.raw
        heading = scene.name(node)
        if node.op:
            heading += f" = {scene.formula(node)}"
        if hidden := scene.folding.absorbed[node]:
            heading += f"  [{figure.words('folded in', f'{hidden:,}')}]"
        text = figure.words("value")
        if (node.size > 4 or node.ndim > 1) and not _is_a_table(value):
            text += f" {node.shape}:"
        colour = WHITE if math.isfinite(peak(value)) else NOT_FINITE
        cells = [
            Cell(heading, HEADINGS[_kind(node)], is_bold=True),
            Cell(text + self._entries(value), colour, figure.after((node, "forward"))),
        ]
        if (gradient := self._gradients.get(node)) is not None:
            text, colour = f"grad{self._entries(gradient)}", self._scale.colour(gradient)
            cells.append(Cell(text, colour, figure.after((node, "backward"))))
        border = 3 if any(cell.colour == NOT_FINITE for cell in cells) else 1
        return Box([[cell] for cell in cells], border)

    def _entries(self, value: Array) -> str:
        """A small matrix gets a line for each row."""
        if not _is_a_table(value):
            return f" {self._summary(value)}"
        return "".join(f"\n[{'  '.join(map(summary, row))}]" for row in value)

    def _summary(self, value: Array, most: int = 4) -> str:
        return summary(value, most, language=self.figure.text.language)

    def _add_edge(self, edge: Edge, scale: Scale) -> None:
        figure, target = self.figure, self.boxes[edge.target]
        if isinstance(edge.source, Node):
            source = self.boxes[edge.source]
        else:
            source = figure.node([f" {self._summary(edge.source)} "], fontcolor=FAINT)
        style = {} if edge.is_direct else {"style": "dashed"}
        self.arrows[edge] = figure.edge(source, target, None, **style)
        if edge.contribution is None:
            return
        if edge.partial is None:
            text = shortened(self.scene.pullback(edge), 36)
        else:
            text = f"× {self._summary(edge.partial, 2)}"
            if np.shape(edge.contribution) != edge.target.shape:
                text += figure.words("summed")
        look = {"dir": "back", "color": BACKWARD, "fontcolor": BACKWARD}
        look["penwidth"] = scale.thickness(edge.contribution)
        self.returns[edge] = figure.edge(source, target, [f" {text} "], **look)
        figure.after((edge.source, "backward"), part=self.returns[edge])

    def _add_legend(self) -> None:
        scene, figure = self.scene, self.figure
        figure.keys = {figure.words(kind): HEADINGS[kind] for kind in map(_kind, scene.shown)}
        if self._gradients:
            figure.keys |= {"grad > 0": POSITIVE, "grad < 0": NEGATIVE}
        if hidden := scene.size - len(scene.shown):
            figure.notes.append(figure.words("folded", f"{hidden:,}", f"{scene.size:,}"))
        if scene.has_changed:
            figure.notes.append(figure.words("changed"))
        if self._gradients and scene.root.size != 1:
            key = "of the seed" if scene.is_seeded else "of the sum"
            figure.notes.append(figure.words(key, scene.top, scene.names[scene.root]))
        if self.returns:
            has_rules = any(edge.partial is None for edge in self.returns)
            figure.notes.append(figure.words("way back", " g" if has_rules else ""))


def _kind(node: Node) -> str:
    if node.op:
        return "result"
    return "parameter" if node.requires_grad else "input"


def _is_a_table(value: Array) -> bool:
    return np.ndim(value) == 2 and 1 < len(value) <= 3 and 0 < value.shape[1] <= 3
