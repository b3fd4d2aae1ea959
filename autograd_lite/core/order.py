"""The newer part of a graph, for those who need not walk the whole of its history."""

from __future__ import annotations

from collections.abc import Iterable

from autograd_lite.engine import Node, Operand


def order_since(roots: Iterable[Operand], since: int) -> list[Node]:
    """As `topological_order`, but a node whose serial is below `since` counts as a leaf."""
    found = {root.serial: root for root in roots if isinstance(root, Node)}
    pending = list(found.values())
    while pending:
        node = pending.pop()
        for operand in node.operands if node.serial >= since else ():
            if isinstance(operand, Node) and operand.serial not in found:
                found[operand.serial] = operand
                pending.append(operand)
    return [found[serial] for serial in sorted(found)]
