"""Let a trace of a few rows stand for any number of them.

`len(x)` gives Python a plain number, which no op sees. To learn what the user's code made of that
number, we must run the code again on other numbers of rows.
"""

from __future__ import annotations

import bisect
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from autograd_lite.core.floats import is_same, shape_of
from autograd_lite.engine import Function, Node, Op, Operand, raw, topological_order
from autograd_lite.graph.axes import Axes, Axis, changes_with_rows, early_leaf, fates_at
from autograd_lite.graph.tracing import Trace
from autograd_lite.ops.facts import Meaning, Rewriting
from autograd_lite.ops.indexing import Span, spelled_out

_MOST_ROWS_TRIED = 16  # in search of the fewest on which the code runs
_MANY_ROWS, _MOST_ENTRIES = 100_000, 2**21  # The largest trace has no more than these.
_EVERY_COUNT, _MOST_NODES = 64, 10_000  # Each count up to the first is tried, if the nodes allow.
_BATCH_SIZES = (16, 32, 64, 100, 128, 200, 256, 500, 512, 1000, 1024)


class Checked(NamedTuple):
    """A graph held for each number of rows up to `every`, and for the `largest`."""

    every: int
    largest: int


class Law(NamedTuple):
    """A constant that changes with the number of rows: `factor` · (n + `shift`) ^ `power`."""

    factor: float
    shift: float = 0.0
    power: int = 0

    def for_rows(self, rows: int) -> float:
        with np.errstate(all="ignore"):
            return self.factor * float(np.float64(rows + self.shift) ** self.power)


class AnyRows:
    """A `trace` whose graph holds from `least` rows up. `roots` picks its last nodes.

    A constant that changes with the number of rows becomes a leaf, which has one of the `laws`.
    """

    def __init__(self, trace_of: Callable[[int], Trace], roots: Function, rows: int = 0) -> None:
        """`rows` is the number that `trace` must have, if it is to fit into another graph."""
        traces = functools.cache(trace_of)

        def nodes(rows: int) -> list[Node]:
            return topological_order([*traces(rows).inputs, *roots(traces(rows).result)])

        few = _fewest_rows(traces)
        reached = [_rows_reached(*twins, few) for twins in zip(nodes(few), nodes(few + 1))]
        self.least = max([*reached, few] if few > 2 else reached)
        # With fewer rows, x[:4] and x[-4:] could be taken for two halves.
        first = rows or 2 * self.least + 3
        self._counts, self.trace = [first, first - 2, first - 3], traces(first)
        self._trace_of, self._roots, self._order = trace_of, roots, nodes(first)
        self.most: int | None = None  # `find_limits` sets this, if the graph changes after it.
        self.checked: Checked | None = None  # It sets this in any case.
        self.axes, self.laws = Axes(), dict[Node, Law]()
        inputs = set(self.trace.inputs)
        for twins in itertools.zip_longest(*map(nodes, self._counts)):
            node = next(x for x in twins if x is not None)
            if any(
                x is None or x.op is not node.op or _settings(x) != _settings(node) for x in twins
            ):
                raise changes_with_rows(next(x.op for x in twins if x is not None and x.op))
            self.axes[node] = self._measured(twins, node.op)
            if node.op:
                operands = [
                    xs[0]
                    if _is_variable(xs[0], inputs, self.trace)
                    else self._constant(xs, node.op)
                    for xs in zip(*(x.operands for x in twins))
                ]
                node.operand_tuple = tuple(operands)
                if Rewriting.of(node.op).any_length and self._regroups_rows(node):
                    node.op = Rewriting.of(node.op).any_length

    def find_limits(self) -> None:
        """Try each small number of rows, and some large ones, as for min(len(x), 1000)."""
        sizes = (_MANY_ROWS >> halvings for halvings in range(_MANY_ROWS.bit_length()))
        many = next((x for x in sizes if self._entries(x) - self._entries(0) < _MOST_ENTRIES), 0)
        few = self._counts[0]
        for rows in range(self.least, few):
            if not (self.holds_for(rows) if rows > 1 else self._holds_for_one_row()):
                self.least = rows + 1
        affordable = min(2 * math.isqrt(many), _MOST_NODES // len(self._order))
        every, good = max(few, min(affordable, _EVERY_COUNT)), few
        tried = {*range(few, every + 1), *(x for x in _BATCH_SIZES if x < many / 2), many}
        for rows in sorted(x for x in tried if x > few):
            if not self.holds_for(rows):
                wrong = bisect.bisect(range(rows), False, good, key=lambda n: not self.holds_for(n))
                self.most = good = wrong - 1
                break
            good = rows
        self.checked = Checked(min(every, good), good)

    @property
    def limit(self) -> int | None:
        """The most rows to rely on, if the user's code is seen to count them."""
        counts_rows = self.most or any(law.power for law in self.laws.values())
        return self.checked.largest if self.checked and counts_rows else None

    def holds_for(self, rows: int) -> bool:
        twins = self._twins(rows)
        return twins is not None and self._has_the_constants(self._order, twins, rows)

    def _holds_for_one_row(self) -> bool:
        """One row may be squeezed away, which changes the shapes but not the arithmetic."""
        if twins := self._twins(1):
            return self._has_the_constants(self._order, twins, 1)
        ours, theirs = _arithmetic(self._order), _arithmetic(self._traced(1))
        if not theirs:
            return True
        is_alike = [x.op for x in ours] == [x.op for x in theirs]
        return is_alike and self._has_the_constants(ours, theirs, 1)

    def _entries(self, rows: int) -> int:
        return sum(math.prod(axis.for_rows(rows) for axis in self.axes[x]) for x in self._order)

    def _traced(self, rows: int) -> list[Node]:
        """The nodes of a trace of so many rows. There are none if the code does not run."""
        try:
            trace = self._trace_of(rows)
        except (ArithmeticError, IndexError, ValueError):
            return []
        return topological_order([*trace.inputs, *self._roots(trace.result)])

    def _twins(self, rows: int) -> list[Node] | None:
        """The nodes of a trace of so many rows, if they have our ops, settings and shapes."""
        twins = self._traced(rows)
        is_alike = len(twins) == len(self._order) and all(
            node.op in (twin.op, Rewriting.of(twin.op).any_length or twin.op)
            and _settings(node) == _settings(twin)
            and twin.shape == tuple(axis.for_rows(rows) for axis in self.axes[node])
            for node, twin in zip(self._order, twins)
        )
        return twins if is_alike else None

    def _has_the_constants(self, nodes: list[Node], twins: list[Node], rows: int) -> bool:
        for ours, theirs in self._constants(nodes, twins):
            if isinstance(ours, Node) and ours in self.laws:
                if not np.allclose(raw(theirs), self.laws[ours].for_rows(rows), 1e-6, 0):
                    return False
            elif not is_same(raw(ours), raw(theirs)):
                return False
        return True

    def _constants(self, nodes: list[Node], twins: list[Node]) -> Iterator[tuple[Operand, Operand]]:
        inputs = set(self.trace.inputs)
        for node, twin in zip(nodes, twins):
            for ours, theirs in zip(node.operands, twin.operands):
                is_a_law = isinstance(ours, Node) and ours in self.laws
                if is_a_law or not _is_variable(ours, inputs, self.trace):
                    yield ours, theirs

    def _regroups_rows(self, node: Node) -> bool:
        return any(
            axis.per_row and fate is None
            for operand, its_fates in zip(node.operands, fates_at(node))
            for axis, fate in zip(self.axes.of(operand), its_fates)
        )

    def _measured(self, twins: Sequence[Operand], op: Op | None) -> tuple[Axis, ...]:
        axes = list(map(Axis, shape_of(twins[0])))
        for at, lengths in enumerate(zip(*map(shape_of, twins))):
            law = self._law(lengths, op)
            if law.power not in (0, 1):
                raise changes_with_rows(op)
            if law.power:
                axes[at] = Axis(lengths[0], "example", round(law.factor), self._counts[0])
        return tuple(axes)

    def _constant(self, twins: Sequence[Operand], op: Op) -> Operand:
        values = [raw(x) for x in twins]
        if all(is_same(values[0], x) for x in values):
            return twins[0]
        entries = [np.unique(x) for x in values]
        if any(len(x) != 1 for x in entries):
            raise changes_with_rows(op)
        leaf = early_leaf(values[0])
        self.laws[leaf] = self._law([float(x[0]) for x in entries], op)
        self.axes[leaf] = self._measured(values, op)
        return leaf

    def _law(self, values: Sequence[float], op: Op | None) -> Law:
        """Two of the numbers give the law, and the others confirm it."""
        if len(set(values)) == 1:
            return Law(values[0])
        if list(values) == list(self._counts):  # by far the commonest
            return Law(1.0, 0.0, 1)
        rows, found = np.array(self._counts, float), np.array(values, float)
        for power in (1, -1, 2):
            with np.errstate(all="ignore"):
                later, first = (np.abs(found) ** 0.5 if power == 2 else found**power)[1:3]
                shift = round(first / (later - first) - rows[2], 6)
                factor = float(f"{found[0] / (rows[0] + shift) ** power:.15g}")
                if np.allclose(factor * (rows + shift) ** power, found, rtol=1e-6, atol=0):
                    return Law(factor, float(shift), power)
        raise changes_with_rows(op)


def _is_variable(x: Operand, inputs: set[Node], trace: Trace) -> bool:
    return isinstance(x, Node) and (x.op is not None or x in inputs or x.serial < trace.start)


def _arithmetic(nodes: list[Node]) -> list[Node]:
    return [x for x in nodes if x.op and x.op.elementwise and not Rewriting.of(x.op).idle]


def _settings(node: Node) -> dict[str, object]:
    """A setting called `shape` is the result's own, which is measured instead."""
    return {name: value for name, value in node.settings.items() if name != "shape"}


def _fewest_rows(trace_of: Callable[[int], Trace]) -> int:
    """The fewest rows, from two up, on which the function runs: `x[4]` needs five."""
    errors = []
    for rows in range(2, _MOST_ROWS_TRIED):
        try:
            trace_of(rows), trace_of(rows + 1)
            return rows
        except (IndexError, ValueError) as error:
            errors.append(error)
    raise errors[0]


def _rows_reached(node: Node, twin: Node, rows: int) -> int:
    """How many rows a slice needs to be whole: `x[:6]` has six only if there are that many.

    `node` was traced on `rows`, and `twin` on one more.
    """
    if not (node.op is twin.op and Meaning.of(node.op).picks):
        return 1
    shape, longer = (shape_of(x.operands[0]) for x in (node, twin))
    parts = [x for x in spelled_out(node.settings["key"], len(shape)) if x is not None]
    ends = [
        abs(end) + max(rows - length, 0)
        for part, length, other in zip(parts, shape, longer)
        if length != other and type(part) is Span
        for end in part[:2]
        if end is not None
    ]
    return max([1, *ends])
