"""Which leaves have had a plain answer worked out from them, such as a mask or a position.

That answer is no node, so a graph that uses it, or branches on it, cannot show where it came from.
The graph is then true only for the numbers that those leaves had.
"""

from __future__ import annotations

import math

from autograd_lite.engine import Node, Operand, raw, serials, topological_order

_last_detached = -1  # This is the serial of the newest detached node that has been examined.


def examined(x: Operand) -> Operand:
    """The numbers in `x`, for a plain answer. It notes the time on all that `x` came from."""
    global _last_detached
    pending, now = [x], next(serials)
    while pending:
        node = pending.pop()
        # We stop where an earlier walk has been, so a loop with a test in it takes linear time.
        if isinstance(node, Node) and not hasattr(node, "examined_at"):
            node.examined_at = now
            pending += node.operands
            if _is_detached(node):
                _last_detached = max(_last_detached, node.serial)
    return raw(x)


def was_examined(leaf: Node, before: float = math.inf) -> bool:
    """Whether a plain answer may have been worked out from this leaf before the given serial."""
    return leaf.serial < _last_detached or getattr(leaf, "examined_at", before) < before


def pinned_leaves(root: Node) -> set[Node]:
    """The leaves whose numbers may have shaped this graph, or given it a constant."""
    leaves = [node for node in topological_order([root]) if node.op is None]
    latest = max((x.serial for x in leaves if _is_detached(x)), default=-1)
    return {x for x in leaves if x.serial < latest or was_examined(x, root.serial)}


def _is_detached(node: Node) -> bool:
    """A result of detach or no_grad has no history, so it may come from any older leaf."""
    return node.op is None and bool(node.seen) and not node.requires_grad and node.label is None
