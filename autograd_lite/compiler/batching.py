"""Turn a large scalar graph into a small graph of vectors.

Scalar steps with the same op at the same depth cannot depend on each other, so they run as one
vector op whose operands are gathered from earlier vectors. A running total counts as one step.
Totals of products that have factors in common, as a layer's units do, run as a matrix product.
"""

from __future__ import annotations

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from autograd_lite.core.floats import FLOAT64, Array
from autograd_lite.engine import Node, Op, Operand, raw
from autograd_lite.graph.tracing import record
from autograd_lite.ops.arithmetic import add, identity
from autograd_lite.ops.facts import Coding, Meaning, Rewriting
from autograd_lite.ops.indexing import ARRAY, Span, index, scatter
from autograd_lite.ops.linalg import chain_matmul, matmul_op
from autograd_lite.ops.reductions import sum_op
from autograd_lite.ops.shapes import cast, concatenate_op, reshape_op, stack_op

# A NumPy call costs as much as some dozens of float operations, so narrower graphs stay scalar.
MIN_WIDTH = 40

_MOST_WASTE = 4  # A matrix product may compute so many entries for each one that is wanted.
_MATRIX_PRODUCTS = {Meaning.of(op).product: op for op in (matmul_op, chain_matmul)}

_Key = tuple[int, Op | None, int]
_Table = list[Sequence[Operand]]


class _Product(NamedTuple):
    """Some totals are at these flat `places` of `left` times the transpose of `right`."""

    op: Op
    left: _Table
    right: _Table
    places: Array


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
    for key in sorted(plan.groups, key=lambda key: key[0]):
        builder.add_group(key, plan)
    return [builder.single(output) for output in outputs]


def _is_scalar(x: Operand) -> bool:
    value = x.raw if isinstance(x, Node) else x
    return type(value) is float or (not value.ndim and value.dtype == FLOAT64)


def _entry(array: Operand, key: tuple[int, ...]) -> int | None:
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

        self.products: dict[_Key, _Product] = {}
        for key, nodes in self._grouped().items():
            if Meaning.of(key[1]).accumulates:
                self._find_product(key, nodes)
        self.groups = self._grouped()

    def _grouped(self) -> dict[_Key, list[Node]]:
        groups = defaultdict(list)
        for node, key in self.keys.items():
            groups[key].append(node)
        return groups

    def _find_product(self, key: _Key, totals: list[Node]) -> None:
        """If a matrix product can add up these totals' products, take those out of their terms."""
        columns: _Table = list(zip(*[self.terms[total] for total in totals]))
        makers = [self._multiplier(column) for column in columns]
        maker = max(_MATRIX_PRODUCTS, key=makers.count)
        if makers.count(maker) < 2:
            return
        products = list(zip(*[x for x, op in zip(columns, makers) if op is maker]))
        left, rows = _distinct([[x.operands[0] for x in row] for row in products])
        right, places = _distinct([[x.operands[1] for x in row] for row in products])
        if len(left) * len(right) > _MOST_WASTE * len(totals):
            return
        places += rows * len(right)
        self.products[key] = _Product(_MATRIX_PRODUCTS[maker], left, right, places)
        for total, row in zip(totals, products):
            self.terms[total] = [x for x, op in zip(self.terms[total], makers) if op is not maker]
            for product in row:
                del self.keys[product]

    def _multiplier(self, column: Sequence[Operand]) -> Op | None:
        """The op that made all these terms, if there is one and nothing else reads them."""
        makers = {self.keys[x][1] if self._is_spent(x, self.keys) else None for x in column}
        return makers.pop() if len(makers) == 1 else None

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


def _distinct(rows: _Table) -> tuple[_Table, Array]:
    """The different rows, and for each given row its place among those."""
    names = [
        tuple([x.serial if isinstance(x, Node) else float(x).hex() for x in row]) for row in rows
    ]
    different = dict(zip(names, rows))
    places = {name: at for at, name in enumerate(different)}
    return list(different.values()), np.array([places[name] for name in names])


class _Builder:
    """Builds the new graph. All its vectors get stretches of one numbering, called slots."""

    def __init__(self, inputs: Container[Node]) -> None:
        self.inputs = inputs
        self.slots: dict[Node, int] = {}
        self.vectors: list[Operand] = []
        self.starts = [0]
        self.flattened: dict[Node, int] = {}
        self.rebuilt: dict[Node, Node] = {}

    def add_group(self, key: _Key, plan: _Plan) -> None:
        op, nodes = key[1], plan.groups[key]
        if op is None:
            self.rebuilt[nodes[0]] = self._array_step(nodes[0], plan)
        elif Meaning.of(op).picks:  # An entry of an array already has a place, and needs no step.
            for node in nodes:
                array = node.operands[0]
                if array not in self.flattened:
                    self.flattened[array] = self._number(_reshaped(self.single(array), array.size))
                place = _entry(array, node.settings["key"]) or 0
                self.slots[node] = self.flattened[array] + place
        elif Meaning.of(op).accumulates:
            columns: _Table = list(zip(*[plan.terms[x] for x in nodes]))
            self._place(nodes, self._totals(columns, plan.products.get(key)))
        else:
            columns = list(zip(*[x.operands for x in nodes]))
            if Rewriting.of(op).idle:
                del columns[1:]
            self._place(nodes, _node(op, map(self._gather, columns)))

    def _totals(self, columns: _Table, product: _Product | None) -> Operand:
        if len(columns) > 2:
            parts = [_node(sum_op, [self._matrix(columns)], axis=(0,), keepdims=False)]
        else:
            parts = list(map(self._gather, columns))
        if product is not None:
            factors = self._matrix(product.left), self._matrix(list(zip(*product.right)))
            matrix = _node(product.op, factors)
            parts.append(_picked(_reshaped(matrix, matrix.size), product.places))
        return functools.reduce(lambda total, part: _node(add, [total, part]), parts)

    def _matrix(self, rows: _Table) -> Node:
        return _reshaped(self._gather([x for row in rows for x in row]), len(rows), len(rows[0]))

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
        return _picked(pool, places)

    def _place(self, nodes: list[Node], vector: Operand) -> None:
        start = self._number(vector)
        self.slots.update(zip(nodes, range(start, start + len(nodes))))

    def _number(self, vector: Operand) -> int:
        self.vectors.append(vector)
        self.starts.append(self.starts[-1] + vector.size)
        return self.starts[-2]


def _picked(vector: Operand, places: Array) -> Operand:
    if (np.diff(places) != 1).any():
        return _node(index, [vector, places], key=(ARRAY,))
    if len(places) == vector.size:
        return vector
    return _node(index, [vector], key=(Span(int(places[0]), int(places[-1]) + 1, None),))


def _node(op: Op, operands: Iterable[Operand], **settings: object) -> Node:
    operands = tuple(operands)
    return record(op, operands, settings, np.asarray(op.forward([*map(raw, operands)], settings)))


def _reshaped(x: Operand, *shape: int) -> Node:
    return _node(reshape_op, [x], shape=shape)
