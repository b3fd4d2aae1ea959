"""`draw`: a graph from left to right, with its values and gradients."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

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
from autograd_lite.viz.scene import Edge, Scene, value_of

# Without the limit, Graphviz spends seconds on straightening a tangle's edges.
_LAYOUT: dict[str, Any] = {"rankdir": "LR", "nodesep": "0.16", "ranksep": "0.25", "nslimit": "3"}


def draw(root: Node, *, gradients: bool = True, language: str = "en") -> Drawing:
    """A picture of the graph under `root`, with each node's value and `root`'s gradient by it.

    There is no need to call `backward` first, and no `.grad` changes. A large graph is folded.
    Without `gradients` it is the forward circuit, for a student to fill in.
    """
    return Picture(Scene(root, gradients=gradients), language).figure.drawing()


class Picture:
    """The figure of a scene, with the ids of its parts."""

    def __init__(self, scene: Scene, language: str = "en") -> None:
        self.scene = scene
        self.figure = figure = Figure(language, **_LAYOUT)
        self.values = {node: figure.new_id() for node in scene.shown}
        self.gradients = {node: figure.new_id() for node in scene.shown if node in scene.gradients}
        self._scale = Scale(scene.gradients[node] for node in self.gradients)
        self.boxes = {node: figure.node(self._box(node)) for node in scene.shown}
        self.arrows: dict[Edge, str] = {}  # forward
        self.returns: dict[Edge, str] = {}  # the gradient's way back
        shares = Scale(edge.share for edge in scene.edges if edge.share is not None)
        for edge in scene.edges:
            self._add_edge(edge, shares)
        self._add_legend()

    def _box(self, node: Node) -> Box:
        scene, words = self.scene, self.figure.words
        heading = scene.name(node) + (f" = {scene.formula(node)}" if node.op else "")
        if hidden := scene.folding.absorbed[node]:
            heading += f"  [{words('folded in', f'{hidden:,}')}]"
        value = value_of(node)
        needs_shape = (node.size > 4 or node.ndim > 1) and not _is_a_table(value)
        shape = f" {node.shape}:" if needs_shape else ""
        colour = WHITE if math.isfinite(peak(value)) else NOT_FINITE
        cells = [
            Cell(heading, HEADINGS[_kind(node)], is_bold=True),
            Cell(f"{words('value')}{shape}{_entries(value)}", colour, self.values[node]),
        ]
        if node in self.gradients:
            gradient = scene.gradients[node]
            text = f"grad{_entries(gradient)}"
            cells.append(Cell(text, self._scale.colour(gradient), self.gradients[node]))
        border = 3 if any(cell.colour == NOT_FINITE for cell in cells) else 1
        return Box([[cell] for cell in cells], border)

    def _add_edge(self, edge: Edge, shares: Scale) -> None:
        figure, target = self.figure, self.boxes[edge.target]
        if isinstance(edge.source, Node):
            source = self.boxes[edge.source]
        else:
            source = figure.node([f" {summary(edge.source)} "], fontcolor=FAINT)
        style: dict[str, Any] = {} if edge.is_direct else {"style": "dashed"}
        self.arrows[edge] = figure.edge(source, target, **style)
        if edge.share is None:
            return
        if edge.partial is None:
            text = shortened(self.scene.pullback(edge), 36)
        else:
            text = f"× {summary(edge.partial, 2)}"
            if np.shape(edge.share) != edge.target.shape:
                text += figure.words("summed")
        look = {"color": BACKWARD, "fontcolor": BACKWARD, "penwidth": shares.thickness(edge.share)}
        self.returns[edge] = figure.edge(source, target, dir="back", label=[f" {text} "], **look)

    def _add_legend(self) -> None:
        scene, figure = self.scene, self.figure
        figure.keys = {figure.words(kind): HEADINGS[kind] for kind in map(_kind, scene.shown)}
        figure.keys |= {"grad > 0": POSITIVE, "grad < 0": NEGATIVE} if self.gradients else {}
        if hidden := scene.size - len(scene.shown):
            figure.notes.append(figure.words("folded", f"{hidden:,}", f"{scene.size:,}"))
        if self.gradients and scene.root.size != 1 and not scene.is_seeded:
            figure.notes.append(figure.words("of the sum", scene.top, scene.names[scene.root]))
        if self.returns:
            has_rules = any(edge.partial is None for edge in self.returns)
            figure.notes.append(figure.words("way back", " g" if has_rules else ""))


def _kind(node: Node) -> str:
    return "result" if node.op else "parameter" if node.requires_grad else "input"


def _is_a_table(value: Any) -> bool:
    return np.ndim(value) == 2 and 1 < len(value) <= 3 and 0 < value.shape[1] <= 3


def _entries(value: Any) -> str:
    """A small matrix gets a line for each row."""
    if not _is_a_table(value):
        return f" {summary(value)}"
    return "".join(f"\n[{'  '.join(map(summary, row))}]" for row in value)
