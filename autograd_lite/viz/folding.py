"""Choose which nodes to show. Layout cannot be interrupted, so its work is bounded beforehand."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from autograd_lite.core.floats import nodes_among
from autograd_lite.engine import Node

T = TypeVar("T")

_MOST_WHOLE = 150  # At most this many nodes and constants are drawn one by one.
_FOLDED = 32  # At most this many nodes stand for a larger graph.
_MOST_SPAN = 900  # The edges may cross this many columns in all. Layout time grows with that.
_MOST_COLUMNS = 11  # A graph of labelled arrays has wide boxes, so it may have only this many.
_MOST_OPERANDS = 8  # In a folded graph, a node with more operands is drawn without them.


@dataclass
class Folding:
    shown: list[Node]
    direct: set[Node]  # These are drawn with an edge from each operand.
    sources: dict[Node, list[Node]]  # Each depends on these nearest shown nodes.
    absorbed: Counter[Node]  # This many hidden nodes lead first to each.


def fold(order: list[Node], must_show: Sequence[Node], pans: bool) -> Folding:
    """`order` is topological, and ends in the root. A picture that `pans` may be wide."""
    constants = sum(len(x.operands) - len(nodes_among(x.operands)) for x in order[:_MOST_WHOLE])
    if len(order) + constants <= _MOST_WHOLE:
        sources = {node: nodes_among(node.operands) for node in order}
        has_layers = any(x.label is not None and x.op and x.shape for x in order[:-1])
        is_too_wide = has_layers and not pans and max(_columns(sources).values()) > _MOST_COLUMNS
        if _span(sources) <= _MOST_SPAN and not is_too_wide:
            return Folding(order, set(order), sources, Counter())
    room = _FOLDED
    while _span(sources := nearest(order, _landmarks(order, must_show, room))) > _MOST_SPAN:
        room //= 2
    direct = {
        node
        for node in sources
        if len(node.operands) <= _MOST_OPERANDS
        and all(x in sources for x in nodes_among(node.operands))
    }
    owners = {node: node for node in sources}
    for node in reversed(order):
        owner = owners[node]
        for x in node.operands:
            if isinstance(x, Node) and x not in sources:
                owners[x] = owner
    absorbed = Counter(owner for node, owner in owners.items() if node is not owner)
    return Folding(list(sources), direct, sources, absorbed)


def nearest(order: list[Node], shown: Sequence[Node] | set[Node]) -> dict[Node, list[Node]]:
    """For each shown node, in order, the shown ones that reach it through hidden nodes alone."""
    kept = sorted(shown, key=lambda node: node.serial)
    bits = {node: 1 << at for at, node in enumerate(kept)}
    reach, sources = dict(bits), {}
    for node in order:
        found = 0
        for x in node.operands:
            if isinstance(x, Node):
                found |= reach[x]
        if node in bits:
            sources[node] = [x for x in kept if found & bits[x]]
        else:
            reach[node] = found
    return sources


def ends(items: Sequence[T], most: int) -> list[T]:
    """All the items if they fit, else the first and the last few."""
    if len(items) <= most:
        return list(items)
    return [*items[: most - most // 2], *items[len(items) - most // 2 :]]


def _landmarks(order: list[Node], must_show: Sequence[Node], room: int) -> set[Node]:
    """Keep the labelled results or, without any, the last steps. Then keep some leaves."""
    inner = [node for node in order if node.op is not None]
    labelled = [node for node in inner[:-1] if node.label is not None]
    shown = {order[-1], *must_show, *(ends(labelled, room) or inner[-max(room // 5, 1) :])}
    leaves = [node for node in order if node.op is None]
    if len(shown) + len(leaves) > room:
        named = [node for node in leaves if node.label is not None or not node.requires_grad]
        inputs = [node for node in named if not node.requires_grad]
        leaves = ends((inputs if labelled else named) or leaves, max(room // 5, 1))
    return shown | set(leaves)


def _columns(sources: dict[Node, list[Node]]) -> dict[Node, int]:
    """Each node's column, counted back from the root, as far right as it can go."""
    columns = dict.fromkeys(sources, 0)
    for node in reversed(sources):
        for x in sources[node]:
            columns[x] = max(columns[x], columns[node] + 1)
    return columns


def _span(sources: dict[Node, list[Node]]) -> int:
    columns = _columns(sources)
    return sum(columns[x] - columns[node] for node in sources for x in sources[node])
