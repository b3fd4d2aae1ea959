"""`draw`: a graph from left to right, with its values and gradients."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_lite.engine import Node
from autograd_lite.viz.drawing import (
    FAINT,
    NEGATIVE,
    NOT_FINITE,
    POSITIVE,
    Drawing,
    escaped,
    label,
    largest,
    new_graph,
    peak,
    shade,
    shortened,
    summary,
)
from autograd_lite.viz.scene import Edge, Scene, value_of

_HEADINGS = {"parameter": "#cdebdc", "input": "#fbf6c3", "result": "#e9e9e9"}


def draw(root: Node) -> Drawing:
    """A picture of the graph under `root`, with each node's value and `root`'s gradient by it.

    There is no need to call `backward` first, and no `.grad` changes. A large graph is folded.
    """
    return picture(Scene(root))


def picture(scene: Scene) -> Drawing:
    graph = new_graph(rankdir="LR", nodesep="0.22", ranksep="0.3", label=_legend(scene))
    scale = largest(scene.gradients.get(node, 0.0) for node in scene.shown)
    for node, name in scene.ids.items():
        graph.node(name, _box(scene, node, scale), id=name)
    for edge in scene.edges:
        source = scene.ids.get(edge.source) if isinstance(edge.source, Node) else None
        if source is None:
            source = f"c{edge.id}"
            graph.node(source, label(f" {summary(edge.source)} "), fontcolor=FAINT)
        style: dict[str, Any] = {"style": "dashed"} if edge.position is None else {}
        if text := _edge_text(scene, edge):
            style["label"] = label(f" {text} ")
        graph.edge(source, scene.ids[edge.target], id=edge.id, **style)
    return Drawing(graph)


def _kind(node: Node) -> str:
    return "result" if node.op else "parameter" if node.requires_grad else "input"


def _box(scene: Scene, node: Node, scale: float) -> str:
    """The player uncovers these lines in turn: the heading, then the value, then the gradient."""
    heading = scene.names[node] + (f" = {scene.formula(node)}" if node.op else "")
    if hidden := scene.folding.absorbed[node]:
        heading += f"  [{hidden:,} folded in]"
    value = value_of(node)
    shape = f"{node.shape}: " * (node.size > 4 or node.ndim > 1)
    is_finite = math.isfinite(peak(value))
    rows = [
        (_HEADINGS[_kind(node)], f"<b>{escaped(heading)}</b>"),
        ("#ffffff" if is_finite else NOT_FINITE, f"value {shape}{summary(value)}"),
    ]
    if node in scene.gradients:
        gradient = scene.gradients[node]
        rows.append((shade(gradient, scale), f"grad {summary(gradient)}"))
    cells = "".join(f'<tr><td bgcolor="{colour}">{text}</td></tr>' for colour, text in rows)
    border = 3 if any(colour == NOT_FINITE for colour, _ in rows) else 1
    return (
        f'<<table border="{border}" color="{FAINT}" cellborder="0" cellspacing="0" '
        f'cellpadding="3">{cells}</table>>'
    )


def _edge_text(scene: Scene, edge: Edge) -> str | None:
    if edge.partial is not None:
        is_broadcast = np.shape(edge.share) != edge.target.shape
        return f"× {summary(edge.partial, 2)}{', summed' if is_broadcast else ''}"
    text = scene.pullback(edge, "g")
    return text and shortened(text, 36)


def _legend(scene: Scene) -> str:
    keys = {kind: _HEADINGS[kind] for kind in map(_kind, scene.shown)}
    keys |= {"grad &gt; 0": POSITIVE, "grad &lt; 0": NEGATIVE}
    cells = "".join(f'<td bgcolor="{colour}">{text}</td>' for text, colour in keys.items())
    notes = scene.notes()
    if any(edge.share is not None for edge in scene.edges):
        has_rules = any(x.partial is None and x.share is not None for x in scene.edges)
        notes.append(f"Edges show what is done to the gradient{' g' * has_rules} on its way back.")
    rows = "".join(f'<tr><td colspan="{len(keys)}">{escaped(note)}</td></tr>' for note in notes)
    return f'<<table border="0" cellspacing="3"><tr><td> </td></tr><tr>{cells}</tr>{rows}</table>>'
