"""`animate`: a step for each node's value going forward, and for its gradient coming back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd_lite.engine import Node
from autograd_lite.formulas.text import Text
from autograd_lite.viz.animation import ALL, Animation, Step
from autograd_lite.viz.picture import picture
from autograd_lite.viz.scene import Edge, Scene, value_of

_MOST_PATHS = 12  # written out in one sum


def animate(root: Node) -> Animation:
    """A page that steps through the forward pass to `root`, and then the backward pass."""
    scene = Scene(root, scrolls=True)
    covered = {**dict.fromkeys(scene.ids.values(), 1), **{edge.id: 0 for edge in scene.edges}}
    return Animation(picture(scene), covered, [*_forward(scene), *_backward(scene)])


def _forward(scene: Scene) -> Iterator[Step]:
    leaves = [node for node in scene.shown if node.op is None]
    lines = [f"{scene.names[node]} = {_number(node.raw)}" for node in leaves]
    yield Step("Start from these values", lines, {scene.ids[node]: 2 for node in leaves})
    for node in scene.shown:
        if node.op is not None:
            numbers = scene.formula(node, [_factor(x) for x in node.seen[1:]])
            sides = [scene.formula(node), numbers, _number(value_of(node))]
            edges = {edge.id: 0 for edge in scene.edges if edge.target is node}
            name = scene.names[node]
            yield Step(f"Forward: {name}", _equation(name, sides), {scene.ids[node]: 2, **edges})


def _backward(scene: Scene) -> Iterator[Step]:
    top = scene.names[scene.root]
    if scene.root.size != 1:
        top = "L" if scene.is_seeded else f"Σ{top}"
    for node in reversed(scene.shown):
        if node not in scene.gradients:
            continue
        name, gradient = scene.names[node], scene.gradients[node]
        leaving = [edge for edge in scene.edges if edge.source is node]
        paths = [edge for edge in leaving if edge.share is not None][:_MOST_PATHS]
        terms = [_terms(scene, edge, top) for edge in paths]
        if paths and any(
            x.position is None or x.share is not None for x in leaving if x not in paths
        ):
            with np.errstate(all="ignore"):
                rest = _factor(gradient - sum(edge.share for edge in paths))
            terms.append(("the other paths", rest, rest))
        sides = [" + ".join(column) for column in zip(*terms)][: 2 + (len(terms) > 1)]
        if not paths and leaving:
            sides = ["the sum over the folded paths"]
        title = f"Backward: {name}" + ", where paths meet and add up" * (len(terms) > 1)
        lines = _equation(f"∂{top}/∂{name}", [*sides, _number(gradient)])
        yield Step(title, lines, {scene.ids[node]: ALL, **{edge.id: ALL for edge in leaving}})


def _terms(scene: Scene, edge: Edge, top: str) -> tuple[str, str, str]:
    """One path's part of the chain rule: in symbols, with its numbers put in, and worked out."""
    target, source = scene.names[edge.target], scene.names[edge.source]
    upstream, share = f"∂{top}/∂{target}", _factor(edge.share)
    if edge.partial is None:
        rule = scene.pullback(edge, "g")
        return (
            f"{rule}, for g = {upstream}".join("[]") if rule else f"[from {target}]",
            share,
            share,
        )
    gradient = scene.gradients[edge.target]
    start = "Σ " * (np.shape(gradient) != np.shape(edge.share))  # over what was broadcast
    times = " ⊙ " if np.shape(gradient) and np.shape(edge.partial) else " · "
    symbols = f"{start}{upstream}{times}∂{target}/∂{source}"
    if target == top:  # ∂L/∂x on both sides would read as a circle
        symbols = f"{upstream}{times}(the slope of {scene.formula(edge.target)} by {source})"
    return symbols, f"{start}{_factor(gradient)}{times}{_factor(edge.partial)}", share


def _equation(left: str, sides: list[str]) -> list[str]:
    first, *rest = dict.fromkeys(sides)
    return [f"{left} = {first}", *(f"= {side}" for side in rest)]


def _number(value: Any) -> str:
    return Text().value(value)


def _factor(value: Any) -> str:
    text = _number(value)
    return f"({text})" if text.startswith("−") else text
