"""Pickle and deep-copy a graph as a flat list, since following its operands would recurse."""

from __future__ import annotations

import sys
from typing import Any
from weakref import WeakValueDictionary

from autograd_lite import engine
from autograd_lite.engine import Node, serials, topological_order
from autograd_lite.ops import record

# The pickles of earlier releases name these modules.
sys.modules["autograd_lite.core.node"] = engine
sys.modules["autograd_lite.core.op"] = record

_FIELDS = ("raw", "label", "requires_grad", "op", "settings", "raw_grad")


class _Blank:
    """Stands for a node in the list, and unpickles as an empty node of the same class."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def __reduce__(self) -> tuple[Any, ...]:
        return _empty, (type(self.node),)


# A pickler keeps what it has seen alive, so two roots in one pickle find the same blank for a
# node that they share, and share it again when they are loaded.
_blanks: WeakValueDictionary[int, _Blank] = WeakValueDictionary()


def _flat(root: Node) -> tuple[Any, ...]:
    blanks = {
        node: _blanks.setdefault(id(node), _Blank(node)) for node in topological_order([root])
    }
    rows = [
        (
            blank,
            [blanks[x] if isinstance(x, Node) else x for x in node.operands],
            node.seen,
            [getattr(node, field) for field in _FIELDS],
        )
        for node, blank in blanks.items()
    ]
    return _fill, (rows,)


def _empty(kind: type[Node]) -> Node:
    return object.__new__(kind)


def _fill(rows: list[tuple[Node, list[Any], tuple[Any, ...], list[Any]]]) -> Node:
    for node, operands, seen, fields in rows:
        if not hasattr(node, "serial"):
            node.serial, node.operands, node.seen = next(serials), tuple(operands), seen
            for field, value in zip(_FIELDS, fields):
                setattr(node, field, value)
            if node.op is not None and type(node.seen[0]) is not float:
                node.seen[0].setflags(write=False)
    return rows[-1][0]


Node.__reduce__ = _flat  # type: ignore[method-assign, assignment]
