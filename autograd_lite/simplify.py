"""Rewrite a graph into a tidier one with the same values. Printer and compiler both start here."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterable
from typing import Any

import numpy as np

from autograd_lite.core.floats import Operand, common_dtype, form
from autograd_lite.core.mode import switch
from autograd_lite.core.node import (
    NO_SETTINGS,
    Node,
    nodes_among,
    raw,
    record,
    serials,
    topological_order,
)
from autograd_lite.core.op import Function, Op
from autograd_lite.ops.arithmetic import (
    add,
    chain,
    divide,
    identity,
    multiply,
    negative,
    power,
    subtract,
)  # fmt: skip
from autograd_lite.ops.reductions import max_op, min_op, sum_op
from autograd_lite.ops.shapes import (
    broadcast,
    cast,
    reshape_like,
    reshape_op,
    transpose_op,
    unbroadcast,
)  # fmt: skip

# These do nothing when their result has their operand's shape and dtype.
RESHAPERS = {
    identity, cast, broadcast, unbroadcast, reshape_op, reshape_like, sum_op, max_op, min_op,
}  # fmt: skip
# The right operand that leaves the left one as it is.
_NEUTRAL = {add: 0.0, subtract: 0.0, multiply: 1.0, chain: 1.0, divide: 1.0, power: 1.0}


class Simplifier:
    """Folds constants, drops ×1 and +0, hides broadcasts, and merges equal nodes.

    Nodes in `keep` stay nodes of their own, whatever they equal. The graph that is read is not
    changed: `new` maps each of its nodes to a node of the new graph, or to a constant.
    """

    def __init__(self, keep: Collection[Node] = ()) -> None:
        self.keep = keep
        self.new: dict[Node, Operand] = {}
        self._known: dict[Hashable, Node] = {}
        self._kept: set[Node] = set()

    def expansion(self, op: Op) -> Function | None:
        """The function, if any, to put in the place of `op`."""
        return None

    def run(self, order: Iterable[Node]) -> None:
        new, keep = self.new, self.keep
        for node in order:
            if node in new:
                continue
            op = node.op
            if op is None:
                new[node] = node
                continue
            operands = tuple([new[x] if isinstance(x, Node) else x for x in node.operands])
            first = next(serials) if keep and node in keep else -1
            if (expansion := self.expansion(op)) is not None and nodes_among(operands):
                result = self._expand(expansion, operands, node.settings, node.raw)
            else:
                result = self.make(op, operands, node.settings, node.raw)
            if first >= 0:
                if not isinstance(result, Node) or result.serial < first:
                    result = record(identity, (result,), (node.raw,), NO_SETTINGS, False)
                self._kept.add(result)
            new[node] = result

    def of(self, operand: Operand) -> Operand:
        return self.new[operand] if isinstance(operand, Node) else operand

    def _expand(self, expansion: Function, operands: Any, settings: Any, value: Any) -> Operand:
        first = next(serials)
        with switch(tracing=True, recording=True, origins=None):
            result = expansion(*operands, **settings)
            if form(raw(result)) != form(value):
                result = broadcast(result, value)
        self.new.update((x, x) for x in operands if isinstance(x, Node) and x not in self.new)
        self.run(topological_order([result], first))
        return self.of(result)

    def make(self, op: Op, operands: tuple[Any, ...], settings: Any, value: Any) -> Operand:
        """The simplest thing that equals `op(*operands, **settings)`, which is `value` now."""
        if op.elementwise and type(value) is not float:
            operands, like = self._without_broadcasts(operands, value)
            if like is not None:
                small = op.compute([raw(x) for x in operands], settings)
                return self.make(broadcast, (self.make(op, operands, {}, small), like), {}, value)

        key: list[Hashable] = [op, *settings.items()] if settings else [op]
        constants = 0
        for operand in operands:
            if isinstance(operand, Node):
                key.append(operand)
            else:
                constants += 1
                key.append(operand.hex() if type(operand) is float else _array_key(operand))
        if constants == len(operands):
            return value
        if op in RESHAPERS and form(raw(operands[0])) == form(value):
            return operands[0]
        if op is transpose_op or (constants and op in _NEUTRAL):
            simpler = self._shortcut(op, operands, settings, value)
            if simpler is not None:
                return simpler

        return self._known.setdefault(tuple(key), record(op, operands, (value,), settings, False))

    def _shortcut(self, op: Op, operands: Any, settings: Any, value: Any) -> Operand | None:
        if op is transpose_op:
            (x,), axes = operands, settings["axes"]
            if self._is(x, transpose_op):
                x, axes = x.operands[0], tuple(x.settings["axes"][at] for at in axes)
            return x if axes == tuple(range(len(axes))) else None
        x, number = operands
        if op in (add, multiply, chain) and isinstance(number, Node):
            x, number = number, x
        if type(number) is not float or form(x.raw) != form(value):
            return None
        if number == _NEUTRAL[op]:
            return x
        if op is not chain or not math.isfinite(number):
            return None
        if number == 0:
            return value
        # Gather the constant factors that a gradient picks up on its way, such as 2, −1 and 1/n.
        inner = (-1.0, *x.operands) if self._is(x, negative) else x.operands
        scaled = self._is(x, negative) or (self._is(x, multiply) and type(inner[0]) is float)
        if scaled and 1e-9 < abs(number * inner[0]) < 1e9:
            number, x = number * inner[0], inner[1]
        return self.make(multiply, (number, x), NO_SETTINGS, value)

    def _without_broadcasts(self, operands: Any, value: Any) -> tuple[Any, Operand | None]:
        """An elementwise op broadcasts by itself. Also returns the shape to restore, if needed."""
        small, like = list(operands), None
        for position, x in enumerate(operands):
            if type(x) is np.ndarray and x.size and (x == x.flat[0]).all():
                small[position] = float(x.flat[0])
            elif (
                self._is(x, broadcast) and getattr(raw(x.operands[0]), "dtype", x.dtype) == x.dtype
            ):
                small[position] = x.operands[0]
                like = x.operands[1] if form(x.raw) == form(value) else like
        arrays = [raw(x) for x in small if type(raw(x)) is not float]
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        if arrays and (shape, common_dtype(arrays)) == form(value):
            return tuple(small), None
        return (operands, None) if like is None else (tuple(small), like)

    def _is(self, x: Operand, op: Op) -> bool:
        return isinstance(x, Node) and x.op is op and x not in self._kept


def _array_key(array: Any) -> Hashable:
    if not any(array.strides):  # one entry, repeated
        return array.shape, array.dtype.char, array.flat[:1].tobytes()
    return array.shape, array.dtype.char, array.tobytes()
