"""Quicker ways through the engine's commonest cases. Without this file, every result is the same.

Each shortcut checks for its case, and otherwise calls what it stands in front of.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable
from heapq import heappop, heappush
from typing import Any

import numpy as np

from autograd_lite.core import guards
from autograd_lite.core.floats import FLOATS, filled, form, nodes_among
from autograd_lite.core.mode import mode
from autograd_lite.engine import OPS, Backward, Function, Node, Operand, Tensor, Value, serials
from autograd_lite.ops.arithmetic import chain
from autograd_lite.ops.record import Primitive
from autograd_lite.ops.shapes import unbroadcast

_general_call, _general_backward = Primitive.__call__, guards.unguarded_backward
_general_shares = Backward.shares
_new: Any = object.__new__
_NO_SETTINGS: dict[str, Any] = {}
_MANY = 100  # nodes, below which a backward pass is over in no time anyway


def _on_two_floats(general: Function, op: Any, kernel: Function, reflected: bool) -> Function:
    """An operator of `Value`, since scalar programs spend their time in + − ×.

    It makes no tuples: Python's collector would spend longer on those than we do on the graph.
    """

    def method(left: Any, right: Any) -> Any:
        if type(right) is Value and mode.ordinary:
            node = _new(Value)
            node._b = b = right.raw
            node.requires_grad = left.requires_grad or right.requires_grad
        elif type(right) is float and mode.ordinary:
            node = _new(Value)
            node._b = b = right
            node.requires_grad = left.requires_grad
        else:
            return general(left, right)
        node._a = a = left.raw
        node._left, node._right = left, right
        if reflected:
            node._left, node._right, node._a, node._b = right, left, b, a
            a, b = b, a
        node.raw = kernel(a, b)
        node.op, node.settings, node.serial = op, _NO_SETTINGS, next(serials)
        node.label = node.raw_grad = None
        return node

    return method


def _when_asked(name: str, make: Function) -> property:
    """An attribute that the method above leaves out. Any other node has it in its usual slot."""
    get, put = vars(Node)[name].__get__, vars(Node)[name].__set__

    def store(node: Any, value: Any) -> None:
        node._left = None
        put(node, value)

    return property(lambda node: get(node) if node._left is None else make(node), store)


class _ThatRequireGrad:
    def __contains__(self, node: Node) -> bool:
        return node.requires_grad


@np.errstate(all="ignore")
def _backward(root: Any, seed: Any) -> None:
    """`Node.backward` for a large graph of floats, in one pass: a heap gives the latest node."""
    reached = [root]
    for node in itertools.islice(reached, _MANY):
        reached += nodes_among(node.operands)
    if len(reached) < _MANY or type(root) is not Value:
        return _general_backward(root, seed)
    heap, waiting, general = [-root.serial], {-root.serial: [root, seed]}, Backward([])
    general.wanted = _ThatRequireGrad()  # type: ignore[assignment]
    leaves: dict[Any, Any] = {}

    def hand(x: Any, share: Any) -> None:
        if x.op is None:
            leaves[x] = leaves.get(x, 0.0) + share
        elif (entry := waiting.get(key := -x.serial)) is None:
            waiting[key] = [x, share]
            heappush(heap, key)
        else:
            entry[1] = entry[1] + share

    while heap:
        node, gradient = waiting.pop(heappop(heap))
        while type(node.raw) is float and node._left is not None and node.requires_grad:
            node.raw_grad = gradient
            y, a, b, (by_a, by_b) = node.raw, node._a, node._b, node.op.rules
            left, right = node._left, node._right
            to_left = gradient * slope if (slope := by_a(y, a, b)) and gradient else 0.0
            to_right = gradient * slope if (slope := by_b(y, a, b)) and gradient else 0.0
            if type(left) is Value and left.op is None:
                leaves[left] = leaves.get(left, 0.0) + to_left
            elif type(left) is Value:
                hand(left, to_left)
            if type(right) is not Value:
                break
            if right.serial + 1 < node.serial or -right.serial in waiting or right.op is None:
                hand(right, to_right)
                break
            node, gradient = right, to_right  # it was made just before, so it is the latest
        else:
            if node.requires_grad:
                node.raw_grad = gradient if type(gradient) is float else gradient.copy()
                for x, share in general.shares(node, gradient):
                    hand(x, share)
            if not node.requires_grad or None in node.op.rules:
                for x in nodes_among(node.operands):  # so that no earlier pass's gradient stays
                    hand(x, filled(x, 0.0))
    for leaf, gradient in leaves.items():
        if leaf.requires_grad:
            leaf.raw_grad = gradient if leaf.raw_grad is None else leaf.raw_grad + gradient


def _shares(backward: Backward, node: Node, gradient: Operand) -> Iterable[tuple[Node, Operand]]:
    """`Backward.shares` on numbers, with the calls that it makes at each edge written out."""
    op, seen, found = node.op, node.seen, []
    if type(backward) is not Backward or op.variadic:
        return _general_shares(backward, node, gradient)
    try:
        for x, rule, value in zip(node.operands, op.rules, seen[1:]):
            if rule is None or not isinstance(x, Node) or x not in backward.wanted:
                continue
            if not op.elementwise:
                share = rule(gradient, *seen, **node.settings)
            elif type(slope := rule(*seen)) is type(gradient) is float:
                share = chain.scalar(gradient, slope)  # type: ignore[misc]
            else:
                is_one = type(slope) is float and slope == 1.0
                share = gradient if is_one else chain.array(gradient, slope)
            found.append((x, share if form(share) == form(value) else unbroadcast(share, value)))
    except ArithmeticError:
        return _general_shares(backward, node, gradient)
    return found


def _call(op: Primitive, *operands: Operand, **settings: Any) -> Operand:
    """`Op.__call__` in one loop, for operands that need no converting."""
    if op.elementwise and (settings or len(operands) != len(op.rules)):
        return _general_call(op, *operands, **settings)
    has_nodes = has_arrays = False
    for x in operands:
        if type(x) is Tensor or type(x) is Value:
            has_nodes = True
        elif type(x) is np.ndarray and x.dtype in FLOATS:
            has_arrays = True
        elif type(x) is not float:
            return _general_call(op, *operands, **settings)
    if not has_nodes:
        return op.forward(*operands, **settings)
    if not mode.ordinary:
        return op.apply(operands, settings)
    if has_arrays:
        operands = tuple([x.copy() if type(x) is np.ndarray else x for x in operands])
    values: list[Any] = []
    wanted = False
    for x in operands:
        if isinstance(x, Node):
            wanted = wanted or (x.requires_grad and op.has_rule(len(values)))
            x = x.raw if type(x.raw) is float or not x.raw.flags.writeable else x.raw.copy()
        values.append(x)
    result = op.forward(*values, **settings)
    new: Node = _new(Value if type(result) is float else Tensor)
    if type(result) is not float:
        result = np.asarray(result)
        result.setflags(write=False)
    new.raw, new.seen, new.op, new.operands = result, (result, *values), op, operands
    new.settings, new.requires_grad, new.serial = settings, wanted, next(serials)
    new.label = new.raw_grad = None
    return new


for _name, _kernel in ("add", operator.add), ("subtract", operator.sub), ("multiply", operator.mul):
    for _method, _reflected in (f"__{_name[:3]}__", False), (f"__r{_name[:3]}__", True):
        _quick = _on_two_floats(getattr(Node, _method), OPS[_name], _kernel, _reflected)
        setattr(Value, _method, _quick)
Value.operands = _when_asked("operands", lambda x: (x._left, x._right))  # type: ignore[assignment, misc]
Value.seen = _when_asked("seen", lambda x: (x.op.scalar(x._a, x._b), x._a, x._b))  # type: ignore[assignment, misc]
Primitive.__call__ = _call  # type: ignore[method-assign, assignment]
Backward.shares = _shares  # type: ignore[method-assign, assignment]
guards.unguarded_backward = _backward  # type: ignore[assignment]
