"""Copy and pickle nodes. A graph is written as a flat list, since its depth has no limit."""

from __future__ import annotations

import copy
import copyreg
import sys
import threading
from collections.abc import Sequence
from weakref import WeakValueDictionary

from autograd_lite import engine
from autograd_lite.core.mode import mode
from autograd_lite.core.overwriting import refuse_if_overwritten
from autograd_lite.engine import METHODS, Function, Node, Operand, topological_order

_FIELDS = ("raw", "label", "requires_grad", "op", "settings", "raw_grad")
_NOTES = ("was_examined", "assignments")
Recipe = tuple[Function, tuple[object, ...]]


class _Entry:
    """It stands for a node in the flat list, and is unpickled as that node."""

    def __init__(self, node: Node) -> None:
        self.node, self.was_written = node, False
        self.operands = [_entries.by_id[id(x)] if isinstance(x, Node) else x for x in node.operands]

    def __reduce__(self) -> tuple[object, ...]:
        node, earlier = self.node, []
        if self.was_written:  # This is a second pickler, which may not have met the earlier nodes.
            earlier = [_entries.by_id[id(x)] for x in topological_order([node])[:-1]]
        self.was_written = True
        fields = [getattr(node, field) for field in _FIELDS]
        return _node, (earlier, type(node), self.operands, node.seen, fields), _attributes(node)


class _Entries(threading.local):
    """A pickler keeps alive all that it has written, so these are the nodes that it has met."""

    def __init__(self) -> None:
        self.by_id: WeakValueDictionary[int, _Entry] = WeakValueDictionary()


_entries = _Entries()


def _attributes(node: Node) -> tuple[dict[str, object] | None, dict[str, object]] | None:
    """What few nodes have, in the form that pickle takes: a `__dict__`, and slots."""
    names = set(copyreg._slotnames(type(node))) - set(Node.__slots__)  # type: ignore[attr-defined]
    slots = {name: getattr(node, name) for name in names if hasattr(node, name)}
    if node.op is None:
        slots |= {name: getattr(node, name) for name in _NOTES if getattr(node, name, None)}
    own = getattr(node, "__dict__", None)
    return (own or None, slots) if own or slots else None


def _flat(root: Node) -> Recipe:
    """List only the nodes that are new to this pickler, so many roots cost no more than one."""
    refuse_if_overwritten(root)
    if _must_stay_in_the_graph(root):
        raise TypeError(
            "Pickling a node here would cut it from the graph that is being differentiated. For "
            "a copy, write x.copy(). To store its numbers, return it first."
        )
    known = _entries.by_id
    new, pending = {}, [root]
    while pending:
        node = pending.pop()
        if id(node) not in known and id(node) not in new:
            new[id(node)] = node
            pending += [x for x in node.operands if isinstance(x, Node)]
    entries = []
    for node in sorted(new.values(), key=lambda node: node.serial):
        entries.append(known.setdefault(id(node), _Entry(node)))
    return _last, ([*entries, known[id(root)]],)


def _must_stay_in_the_graph(node: Node) -> bool:
    """Within a transform or a model, a copy of x is a function of x, as it is in NumPy."""
    is_within = mode.nested or mode.in_a_model
    return bool(mode.tracing or (is_within and mode.recording and node.requires_grad))


def _copy(node: Node) -> Operand:
    if _must_stay_in_the_graph(node):
        return node.copy()
    refuse_if_overwritten(node)
    twin = _node([], type(node), node.operands, node.seen, [getattr(node, x) for x in _FIELDS])
    twin.raw, twin.raw_grad = node.raw if node.op else copy.copy(node.raw), None
    own, slots = _attributes(node) or (None, {})
    for name, value in {**(own or {}), **slots}.items():
        object.__setattr__(twin, name, value)
    return twin


def _deepcopy(node: Node, memo: dict[int, object]) -> Operand:
    if _must_stay_in_the_graph(node):
        return node.copy()
    _, (entries,) = _flat(node)
    return copy.deepcopy(entries, memo)[-1]  # type: ignore[index]


# Pickles name the functions below, so those must keep their names and their places.


def _last(nodes: list[Node]) -> Node:
    return nodes[-1]


def _node(
    earlier: list[Node],
    kind: type[Node],
    operands: Sequence[Operand],
    seen: tuple[Operand, ...],
    fields: list[object],
) -> Node:
    return _fill([(_empty(kind), operands, seen, fields)])


def _empty(kind: type[Node]) -> Node:
    node = object.__new__(kind)
    Node.__init__(node, None)
    return node


def _fill(rows: list[tuple[Node, Sequence[Operand], tuple[Operand, ...], list[object]]]) -> Node:
    for node, operands, seen, fields in rows:
        if node.raw is None:  # In an earlier release's pickle, a node may be in several lists.
            node.serial = next(engine.serials)
            node.operand_tuple, node.seen_tuple = tuple(operands), seen
            for field, value in zip(_FIELDS, fields):
                setattr(node, field, value)
            if node.op is not None and type(seen[0]) is not float:
                seen[0].setflags(write=False)
    return rows[-1][0]


METHODS.update(__reduce__=_flat, __copy__=_copy, __deepcopy__=_deepcopy)
sys.modules["autograd_lite.core.node"] = engine  # The first release's pickles name this module.
