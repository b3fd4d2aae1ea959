"""Rewrite a graph into a tidier one with the same values. Printer and compiler both start here."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable

import numpy as np

from autograd_lite.core.floats import Array, common_dtype, form, nodes_among
from autograd_lite.core.mode import switch
from autograd_lite.core.order import order_since
from autograd_lite.engine import Function, Node, Op, Operand, Settings, raw, serials
from autograd_lite.graph import tiles  # noqa: F401  (It adds a rewrite of sums.)
from autograd_lite.graph.tracing import record
from autograd_lite.ops.arithmetic import identity
from autograd_lite.ops.comparisons import is_mask
from autograd_lite.ops.facts import Meaning, Rewriting
from autograd_lite.ops.shapes import broadcast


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
            if Rewriting.of(op).idle and form(raw(operands[0])) == form(node.raw):
                result = operands[0]
            elif (expansion := self.expansion(op)) is not None and nodes_among(operands):
                result = self._expand(expansion, operands, node.settings, node.raw)
            else:
                result = self.make(op, operands, node.settings, node.raw)
            if first >= 0:
                if not isinstance(result, Node) or result.serial < first:
                    result = record(identity, (result,), {}, node.raw)
                self._kept.add(result)
            new[node] = result

    def of(self, operand: Operand) -> Operand:
        return self.new[operand] if isinstance(operand, Node) else operand

    def maker(self, x: Operand) -> Op | None:
        """The op that made `x`, if a rewrite may look inside it."""
        return x.op if isinstance(x, Node) and x not in self._kept else None

    def _expand(
        self, expansion: Function, operands: tuple[Operand, ...], settings: Settings, value: Operand
    ) -> Operand:
        first = next(serials)
        with switch(tracing=True, recording=True, origins=None):
            numbers = [identity(x) if is_mask(x) else x for x in operands]  # Masks add as "or".
            result = expansion(*numbers, **settings)
            if form(raw(result)) != form(value):
                result = broadcast(result, value)
        self.new.update((x, x) for x in operands if isinstance(x, Node) and x not in self.new)
        self.run(order_since([result], first))
        return self.of(result)

    def apply(self, op: Op, *operands: Operand, **settings: object) -> Operand:
        """`make`, for a value that is not yet known."""
        value = op.forward([*map(raw, operands)], settings)
        if type(value) is not float:
            value = np.asarray(value)
        return self.make(op, operands, settings, value)

    def make(
        self, op: Op, operands: tuple[Operand, ...], settings: Settings, value: Operand
    ) -> Operand:
        """The simplest thing that equals `op(*operands, **settings)`, which is `value` now."""
        if op.elementwise and type(value) is not float:
            operands, like = self._without_broadcasts(operands, value)
            if like is not None:
                return self.make(broadcast, (self.apply(op, *operands), like), {}, value)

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
        if Rewriting.of(op).idle and form(raw(operands[0])) == form(value):
            return operands[0]
        if constants and (neutrals := Rewriting.of(op).neutral):
            for number, neutral, x in zip(operands, neutrals, operands[::-1]):
                if type(number) is float and number == neutral and form(x.raw) == form(value):
                    return x
        if rewrite := Rewriting.of(op).rewrite:
            simpler = rewrite(self, value, *operands, **settings)
            if simpler is not None:
                return simpler
        if (known := self._known.get(found := tuple(key))) is None:
            known = self._known[found] = record(op, operands, settings, value)
        return known

    def _without_broadcasts(
        self, operands: tuple[Operand, ...], value: Operand
    ) -> tuple[tuple[Operand, ...], Operand | None]:
        """An elementwise op broadcasts by itself. Also returns the shape to restore, if needed."""
        small, like = list(operands), None
        for position, x in enumerate(operands):
            is_spread = (maker := self.maker(x)) and Meaning.of(maker).spreads
            if type(x) is np.ndarray and is_uniform(x):
                small[position] = float(x.flat[0])
            elif is_spread and getattr(raw(x.operands[0]), "dtype", x.dtype) == x.dtype:
                small[position] = x.operands[0]
                like = x.operands[1] if form(x.raw) == form(value) else like
        arrays = [raw(x) for x in small if type(raw(x)) is not float]
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        if arrays and (shape, common_dtype(arrays)) == form(value):
            return tuple(small), None
        return (operands, None) if like is None else (tuple(small), like)


def is_uniform(array: Array) -> bool:
    """Whether one number can stand for all its entries. 0 and −0 differ: 1 / −0 is −∞."""
    if not array.size or not (array == (first := array.flat[0])).all():
        return False
    return bool(first or (np.signbit(array) == np.signbit(first)).all())


def _array_key(array: Array) -> Hashable:
    if not any(array.strides):  # It is one entry, repeated.
        return array.shape, array.dtype.char, array.flat[:1].tobytes()
    return array.shape, array.dtype.char, array.tobytes()
