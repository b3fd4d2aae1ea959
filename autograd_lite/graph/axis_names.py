"""Name what each axis of a model's arrays counts, by following the axes through its graph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from autograd_lite.engine import Node
from autograd_lite.graph.axes import Axes, fates_at
from autograd_lite.ops.facts import Meaning, Printing


def name_axes(axes: Axes, order: Sequence[Node], x: Node) -> None:
    """Give names to the `axes` of the nodes in `order`, whose input is `x`."""
    names = {node: [axis.name for axis in axes.of(node)] for node in order}
    holds_indices = any(Meaning.of(node.op).moves and x in _later_nodes(node) for node in order)
    names[x][1:] = ["position"] * (x.ndim - 1)
    if x.ndim > 1 and not holds_indices:
        names[x][-1] = "input"
    for node in order:
        if node.op and any("example" in names[y] for y, _ in _operands(node)):
            _name_result(node, names)
    for node in reversed(order):
        if node.op:
            _name_operands(node, names)
    for node, found in names.items():
        axes[node] = tuple(axis.changed(name=name) for axis, name in zip(axes[node], found))


def _later_nodes(node: Node) -> list[Node]:
    return [x for x in node.operands[1:] if isinstance(x, Node)]


def _operands(node: Node) -> Iterator[tuple[Node, list[int | None]]]:
    return ((x, fates) for x, fates in zip(node.operands, fates_at(node)) if isinstance(x, Node))


def _name_result(node: Node, names: dict[Node, list[str]]) -> None:
    """An axis keeps its name. A new last axis counts units, and any other new one positions."""
    own, from_weights = names[node], set()
    is_a_new_shape = Printing.of(node.op).layout == "regroup"
    for x, fates in _operands(node):
        for axis, (name, at) in enumerate(zip(names[x], fates)):
            if at is None or at < 0 or x.shape[axis] != node.shape[at]:
                continue
            if is_a_new_shape and (axis == x.ndim - 1) != (at == node.ndim - 1):
                continue
            if "example" not in names[x]:
                from_weights.add(at)
            elif not own[at] and name != "example":
                own[at] = "unit" if name == "input" and not Meaning.of(node.op).moves else name
    only_holds_a_place = Meaning.of(node.op).picks or not Meaning.of(node.op).moves
    for at, length in enumerate(node.shape):
        is_sliding = Printing.of(node.op).layout == "sliding"
        is_real = from_weights or Printing.of(node.op).entry  # One window is still a position.
        if own[at] or (length == 1 and only_holds_a_place and not is_real):
            continue
        if at == node.ndim - 1:
            own[at] = "channel" if is_sliding else "unit"
        elif at in from_weights and Meaning.of(node.op).product:
            own[at] = "head" if at < node.ndim - 2 else "unit"
        else:
            own[at] = "position"


def _name_operands(node: Node, names: dict[Node, list[str]]) -> None:
    """An axis that has no name yet, such as a weight's, is called after the axis that it meets."""
    for x, fates in _operands(node):
        for axis, at in enumerate(fates):
            if names[x][axis]:
                continue
            if at is None and Printing.of(node.op).entry:
                names[x][axis] = "row" if Meaning.of(node.op).moves else "offset"
            elif at is not None and at < 0 and len(node.operands) > 1:
                names[x][axis] = "unit" if "example" in names[x] else "input"
            elif at is not None and at >= 0 and x.shape[axis] == node.shape[at]:
                name = names[node][at]
                names[x][axis] = "" if name == "example" else name
