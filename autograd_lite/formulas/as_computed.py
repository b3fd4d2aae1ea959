"""A copy of a graph, with the numbers that its ops read. `.data` may have changed since then."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from autograd_lite.core.floats import is_same
from autograd_lite.engine import Node, Op, Operand, new_node, topological_order
from autograd_lite.ops.arithmetic import identity
from autograd_lite.ops.facts import Meaning
from autograd_lite.ops.indexing import numpy_key
from autograd_lite.ops.record import unlisted

# This stands where a result's `.data` was replaced before an op read it. The gradient passes on.
_assigned = unlisted("assigned", lambda x: x, *identity.rules, elementwise=True)


class AsComputed:
    """`root` is the copy's. A node that was read with two values has a copy for each of them."""

    def __init__(self, root: Node) -> None:
        order = topological_order([root])
        first = _first_values(order)
        self._copies: dict[Node, Node] = {}
        self.has_changed = False  # Some `.data` is not what an op read.
        for node in order:
            if node.op is None:
                self._copies[node] = _copy_of(node, first.get(node, node.raw))
            else:
                operands = tuple(self._operands(node))
                seen = [
                    x.raw if isinstance(x, Node) else y for x, y in zip(operands, node.seen[1:])
                ]
                copy = self._copies[node] = _copy_of(node, node.seen[0], node.op)
                copy.operand_tuple, copy.seen_tuple = operands, (copy.raw, *seen)
            self.has_changed |= not is_same(node.raw, self._copies[node].raw)
        self.root = self._copies[root]

    def _operands(self, node: Node) -> Iterator[Operand]:
        for at, (x, seen) in enumerate(zip(node.operands, node.seen[1:])):
            if not isinstance(x, Node):
                yield x
                continue
            before = self._copies[x]
            if at == 0 and Meaning.of(node.op).picks:
                seen = _with_entries_read(node, before.raw)
            if not is_same(seen, before.raw):
                self.has_changed = True
                after = self._copies[x] = _copy_of(x, seen, x.op and _assigned)
                if x.op:
                    after.operand_tuple, after.seen_tuple = (before,), (seen, before.raw)
            yield self._copies[x]


def may_have_changed(order: list[Node]) -> bool:
    """A quick test, which spares a long graph of floats its copy. Arrays can change in place."""
    for node in order:
        if node.op is not None:
            for x, seen in zip((node, *node.operands), node.seen):
                if isinstance(x, Node) and (x.raw is not seen or type(seen) is not float):
                    return True
    return False


def _first_values(order: list[Node]) -> dict[Node, Operand]:
    """What each leaf held when an op first read it."""
    whole: dict[Node, Operand] = {}
    picked: dict[Node, Operand] = {}
    for node in reversed(order):
        for at, (x, seen) in enumerate(zip(node.operands, node.seen[1:])):
            if not isinstance(x, Node) or x.op is not None:
                continue
            if at == 0 and Meaning.of(node.op).picks:
                picked[x] = _with_entries_read(node, picked[x] if x in picked else np.array(seen))
            else:
                whole[x] = seen
    return picked | whole


def _with_entries_read(pick: Node, array: Operand) -> Operand:
    """Indexing keeps no copy of its whole operand, so we put the entries that it took back in."""
    result, source, *indices = pick.seen
    array = array if np.shape(array) == np.shape(source) else source
    key = numpy_key(pick.settings["key"], indices)
    if is_same(np.asarray(array)[key], result):
        return array
    restored = np.array(array)
    restored[key] = result
    return restored


def _copy_of(node: Node, value: Operand, op: Op | None = None) -> Node:
    copy = new_node(0.0 if type(value) is float else np.empty(0))
    copy.raw, copy.label, copy.requires_grad, copy.op = value, node.label, node.requires_grad, op
    copy.was_examined = node.was_examined
    if op is node.op:
        copy.settings, copy.raw_grad = node.settings, node.raw_grad
    return copy
