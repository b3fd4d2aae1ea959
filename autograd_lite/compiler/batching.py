"""Turn a large scalar graph into a small graph of vectors.

Scalar steps with the same op at the same depth cannot depend on each other, so they run as one
vector op whose operands are gathered from earlier vectors. A running total counts as one step.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from autograd_lite.core.floats import FLOAT64
from autograd_lite.engine import Node, Op, Operand, raw
from autograd_lite.graph.tracing import record
from autograd_lite.ops.arithmetic import identity
from autograd_lite.ops.facts import Coding, Meaning, Rewriting
from autograd_lite.ops.indexing import ARRAY, Span, index, scatter
from autograd_lite.ops.reductions import sum_op
from autograd_lite.ops.shapes import cast, concatenate_op, reshape_op, stack_op

# A NumPy call costs as much as some dozens of float operations, so narrower graphs stay scalar.
MIN_WIDTH = 40

_Key = tuple[int, Op | None, int]


def batch_scalars(
    inputs: Container[Node], steps: list[Node], outputs: list[Operand]
) -> list[Operand] | None:
    """The outputs of the batched graph, or None if batching does not pay. `steps` are in order."""
    if len(steps) < 10 * MIN_WIDTH:
        return None
    plan = _Plan(steps, outputs)
    if len(steps) < MIN_WIDTH * len(plan.groups):
        return None
    builder = _Builder(inputs)
    for (_, op, _), nodes in sorted(plan.groups.items(), key=lambda group: group[0][0]):
        builder.add_group(op, nodes, plan)
    return [builder.single(output) for output in outputs]


def _is_scalar(x: Operand) -> bool:
    value = x.raw if isinstance(x, Node) else x
    return type(value) is float or (not value.ndim and value.dtype == FLOAT64)


def _entry(array: Operand, key: tuple[Any, ...]) -> int | None:
    """The flat position that `key` picks, if it picks one entry of a float64 array."""
    if len(key) != array.ndim or array.dtype != FLOAT64 or any(type(k) is not int for k in key):
        return None
    return int(np.ravel_multi_index(key, array.shape, mode="wrap")) if key else None


class _Plan:
    """The steps grouped by (depth, op, operand count). An array step is a group with op None."""

    def __init__(self, steps: list[Node], outputs: list[Operand]) -> None:
        read = itertools.chain(outputs, *[node.operands for node in steps])
        self.uses = Counter([x.serial for x in read if isinstance(x, Node)])
        self.terms: dict[Node, list[Operand]] = {}  # of each running total
        self.scattered: dict[Node, list[Node]] = {}  # the one-entry scatters that an array sums
        self.keys: dict[Node, _Key] = {}
        depths: dict[int, int] = {}
        for node in steps:
            op, operands = node.op, node.operands
            depth = 0
            for x in operands:
                if isinstance(x, Node) and (below := depths.get(x.serial, 0)) >= depth:
                    depth = below + 1
            is_scalar = type(node.raw) is float and op.elementwise
            if not is_scalar and (op.elementwise or Rewriting.of(op).idle):
                is_scalar = all(map(_is_scalar, [node, *operands]))

            key: _Key
            if not is_scalar or Coding.of(op).opaque:
                key = self._array_key(node, depth)
            elif Meaning.of(op).accumulates:
                left, right = operands
                if self._is_spent(left, self.terms):  # the total goes on, and is no deeper for it
                    terms, below = self.terms.pop(left), self.keys.pop(left)[0]
                    depth = max(below, depths.get(getattr(right, "serial", -1), 0) + 1)
                else:
                    terms = [left]
                terms.append(right)
                self.terms[node], key = terms, (depth, op, len(terms))
            else:
                key = (depth, op, len(operands)) if op.elementwise else (depth, identity, 1)
            self.keys[node], depths[node.serial] = key, depth

        self.groups: dict[_Key, list[Node]] = defaultdict(list)
        for node, key in self.keys.items():
            self.groups[key].append(node)

    def _array_key(self, node: Node, depth: int) -> _Key:
        op, operands = node.op, node.operands
        if Meaning.of(op).picks and _entry(operands[0], node.settings["key"]) is not None:
            return depth, op, 1
        if (
            Meaning.of(op).reverses
            and Meaning.of(Meaning.of(op).reverses).picks
            and _entry(node, node.settings["key"]) is not None
        ):
            self.scattered[node] = [node]
        elif Meaning.of(op).accumulates and all(
            self._is_spent(x, self.scattered) and x.shape == node.shape for x in operands
        ):
            left, right = operands
            self.scattered[node] = self.scattered.pop(left)
            self.scattered[node] += self.scattered.pop(right)
            del self.keys[left], self.keys[right]
        return depth, None, node.serial

    def _is_spent(self, x: Operand, sums: Container[Node]) -> bool:
        """Whether `x` is one of these sums, and is read only by the step that extends it."""
        return isinstance(x, Node) and x in sums and self.uses[x.serial] == 1


class _Builder:
    """Builds the new graph. All its vectors get stretches of one numbering, called slots."""

    def __init__(self, inputs: Container[Node]) -> None:
        self.inputs = inputs
        self.slots: dict[Node, int] = {}
        self.vectors: list[Operand] = []
        self.starts = [0]
        self.flattened: dict[Node, int] = {}
        self.rebuilt: dict[Node, Node] = {}

    def add_group(self, op: Op | None, nodes: list[Node], plan: _Plan) -> None:
        if op is None:
            self.rebuilt[nodes[0]] = self._array_step(nodes[0], plan)
        elif Meaning.of(op).picks:  # an entry of an array already has a place: no step is needed
            for node in nodes:
                array = node.operands[0]
                if array not in self.flattened:
                    self.flattened[array] = self._number(_reshaped(self.single(array), array.size))
                self.slots[node] = self.flattened[array] + (
                    _entry(array, node.settings["key"]) or 0
                )
        else:
            rows = (
                [plan.terms[x] for x in nodes]
                if Meaning.of(op).accumulates
                else [x.operands for x in nodes]
            )
            columns = list(zip(*rows))[: 1 if Rewriting.of(op).idle else None]
            if Meaning.of(op).accumulates and len(columns) > 2:
                terms = self._gather([x for column in columns for x in column])
                table = _reshaped(terms, len(columns), len(nodes))
                vector = _node(sum_op, [table], axis=(0,), keepdims=False)
            else:
                vector = _node(op, [self._gather(column) for column in columns])
            self._place(nodes, vector)

    def single(self, x: Operand) -> Operand:
        """What stands in the new graph for one operand of the old."""
        if not isinstance(x, Node) or x in self.inputs:
            return x
        if x not in self.rebuilt:
            source = int(np.searchsorted(self.starts, self.slots[x], "right")) - 1
            key = (self.slots[x] - self.starts[source],)
            entry = _node(index, [self.vectors[source]], key=key)
            if type(x.raw) is float:
                entry = record(cast, (entry,), {"dtype": float}, x.raw)
            self.rebuilt[x] = entry
        return self.rebuilt[x]

    def _array_step(self, node: Node, plan: _Plan) -> Node:
        if node in plan.scattered:
            parts = plan.scattered[node]
            places = np.array([_entry(part, part.settings["key"]) for part in parts], np.intp)
            values = self._gather([part.operands[0] for part in parts])
            flat = _node(scatter, [values, np.zeros(node.size), places], key=(ARRAY,))
            return _reshaped(flat, *node.shape)
        if node.op.variadic and all(map(_is_scalar, node.operands)):
            return _reshaped(self._gather(node.operands), *node.shape)
        operands = tuple(map(self.single, node.operands))
        return record(node.op, operands, node.settings, node.raw)

    def _gather(self, items: Sequence[Operand]) -> Operand:
        """One vector of these scalars."""
        slots = np.array([self.slots.get(x, -1) if isinstance(x, Node) else -2 for x in items])
        if constant := np.flatnonzero(slots == -2).tolist():
            start = self._number(np.array([items[at] for at in constant], FLOAT64))
            slots[constant] = start + np.arange(len(constant))
        if loose := np.flatnonzero(slots == -1).tolist():
            nodes = list(dict.fromkeys(items[at] for at in loose))
            self._place(nodes, _node(stack_op, map(self.single, nodes), axis=0))
            slots[loose] = [self.slots[items[at]] for at in loose]

        starts = np.array(self.starts)
        owners = np.searchsorted(starts, slots, "right") - 1
        used, owner_ranks = np.unique(owners, return_inverse=True)
        sizes = np.diff(starts)[used]
        places = slots - starts[owners] + (np.cumsum(sizes) - sizes)[owner_ranks]
        sources = [self.vectors[at] for at in used]
        pool = sources[0] if len(sources) == 1 else _node(concatenate_op, sources, axis=0)
        if (np.diff(places) != 1).any():
            return _node(index, [pool, places], key=(ARRAY,))
        span = Span(int(places[0]), int(places[-1]) + 1, None)
        return pool if len(items) == pool.size else _node(index, [pool], key=(span,))

    def _place(self, nodes: list[Node], vector: Operand) -> None:
        start = self._number(vector)
        self.slots.update(zip(nodes, range(start, start + len(nodes))))

    def _number(self, vector: Operand) -> int:
        self.vectors.append(vector)
        self.starts.append(self.starts[-1] + vector.size)
        return self.starts[-2]


def _node(op: Op, operands: Any, **settings: Any) -> Node:
    operands = tuple(operands)
    return record(op, operands, settings, np.asarray(op.forward(*map(raw, operands), **settings)))


def _reshaped(x: Operand, *shape: int) -> Node:
    return _node(reshape_op, [x], shape=shape)
