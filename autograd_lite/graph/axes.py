"""Named axes, which let a trace of a few rows stand for any number of them.

Each op says what becomes of its operands' axes. But `len(x)` gives Python a plain number, which no
op sees: to learn what the user's code made of that, we must run it again on other numbers of rows.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd_lite.core.floats import Shape, shape_of
from autograd_lite.engine import Function, Node, Op, Operand, new_node, raw, topological_order
from autograd_lite.graph.tracing import Trace
from autograd_lite.ops.facts import Meaning, Rewriting
from autograd_lite.ops.indexing import Span, spelled_out

_MOST_ROWS_TRIED = 16
_MANY_ROWS, _MOST_ENTRIES = 130, 2**21  # for one more trace, if it is that small


class Axis(int):
    """A length that knows what it counts. For n rows, it is `per_row` · n + `fixed`."""

    name: str  # "example", "position", "unit" and so on, or "" if that is not known
    per_row: int
    fixed: int

    def __new__(cls, length: int, name: str = "", per_row: int = 0, rows: int = 0) -> Axis:
        axis = super().__new__(cls, length)
        axis.name, axis.per_row, axis.fixed = name, per_row, length - per_row * rows
        return axis

    @property
    def is_example(self) -> bool:
        return (self.per_row, self.fixed) == (1, 0)

    def for_rows(self, rows: int) -> int:
        return self.per_row * rows + self.fixed

    def named(self, name: str) -> Axis:
        axis = Axis(self, name)
        axis.per_row, axis.fixed = self.per_row, self.fixed
        return axis


def axis_name(length: int) -> str:
    return length.name if isinstance(length, Axis) else ""


def rows_in(length: int) -> int:
    """By how much this length grows with each row of the data."""
    return length.per_row if isinstance(length, Axis) else 0


class Law(NamedTuple):
    """A constant that changes with the number of rows: `factor` · (n + `shift`) ^ `power`."""

    factor: float
    shift: float = 0.0
    power: int = 0


def fates(op: Op, result: Shape, shapes: list[Shape], settings: Any) -> list[list[Any]]:
    """What becomes of each axis of each operand: see `Meaning.axes`."""
    if Meaning.of(op).axes:
        return Meaning.of(op).axes(result, shapes, **settings)  # type: ignore[no-any-return]
    lined_up = [enumerate(shape, len(result) - len(shape)) for shape in shapes]
    return [[at if at >= 0 and result[at] == n else None for at, n in x] for x in lined_up]


def fates_at(node: Node) -> list[list[Any]]:
    return fates(node.op, np.shape(node.raw), [*map(shape_of, node.operands)], node.settings)


class Axes(dict[Node, tuple[Axis, ...]]):
    """The axes of each node. Those of a node that is not yet known follow from its operands'."""

    def of(self, x: Operand) -> tuple[Axis, ...]:
        if isinstance(x, Node) and x not in self:
            self.follow(x)
        return self[x] if isinstance(x, Node) else _unnamed(shape_of(x))

    def follow(self, node: Node) -> None:
        axes, op = list(_unnamed(np.shape(node.raw))), node.op
        if op and Meaning.of(op).like and axes:
            axes = list(self.of(node.operands[Meaning.of(op).like]))
        elif op and axes:
            for operand, its_fates in zip(node.operands, fates_at(node)):
                for axis, at in zip(self.of(operand), its_fates):
                    if at is None and axis.per_row:
                        raise _changes_with_rows(op)
                    if at is None or at < 0 or axis != axes[at] or axes[at].per_row:
                        continue
                    if axis.per_row or axes[at].name in ("", "input"):
                        axes[at] = axis
        self[node] = tuple(axes)


def _unnamed(shape: Shape) -> tuple[Axis, ...]:
    return tuple(map(Axis, shape))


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
        # Code such as min(len(x), 32) changes only well past those counts.
        entries = sum(node.size for node in nodes(first))
        if first < _MANY_ROWS and entries * _MANY_ROWS / first < _MOST_ENTRIES:
            self._counts.append(_MANY_ROWS)
        self.axes, self.laws = Axes(), dict[Node, Law]()
        inputs = set(self.trace.inputs)
        for twins in itertools.zip_longest(*map(nodes, self._counts)):
            node = next(x for x in twins if x is not None)
            if any(
                x is None or x.op is not node.op or _settings(x) != _settings(node) for x in twins
            ):
                raise _changes_with_rows(next(x.op for x in twins if x is not None and x.op))
            self.axes[node] = self._measured(twins, node.op)
            if node.op:
                operands = [
                    xs[0]
                    if _is_variable(xs[0], inputs, self.trace)
                    else self._constant(xs, node.op)
                    for xs in zip(*(x.operands for x in twins))
                ]
                node.operands = tuple(operands)
                if Rewriting.of(node.op).any_length and self._regroups_rows(node):
                    node.op = Rewriting.of(node.op).any_length

    def _regroups_rows(self, node: Node) -> bool:
        return any(
            axis.per_row and fate is None
            for operand, its_fates in zip(node.operands, fates_at(node))
            for axis, fate in zip(self.axes.of(operand), its_fates)
        )

    def _measured(self, twins: Sequence[Operand], op: Any) -> tuple[Axis, ...]:
        axes = list(_unnamed(shape_of(twins[0])))
        for at, lengths in enumerate(zip(*map(shape_of, twins))):
            law = self._law(lengths, op)
            if law.power not in (0, 1):
                raise _changes_with_rows(op)
            if law.power:
                axes[at] = Axis(lengths[0], "example", round(law.factor), self._counts[0])
        return tuple(axes)

    def _constant(self, twins: Sequence[Operand], op: Op) -> Operand:
        values = [raw(x) for x in twins]
        if all(np.array_equal(values[0], x, equal_nan=True) for x in values):
            return twins[0]
        entries = [np.unique(x) for x in values]
        if any(len(x) != 1 for x in entries):
            raise _changes_with_rows(op)
        leaf = early_leaf(values[0])
        self.laws[leaf] = self._law([float(x[0]) for x in entries], op)
        self.axes[leaf] = self._measured(values, op)
        return leaf

    def _law(self, values: Sequence[float], op: Any) -> Law:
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
        raise _changes_with_rows(op)


def early_leaf(value: Any) -> Node:
    """A leaf to put in the place of a constant. It must sort before the nodes that use it."""
    leaf = new_node(value if type(value) is float else value.view())
    leaf.serial = -leaf.serial
    return leaf


def _is_variable(x: Operand, inputs: set[Node], trace: Trace) -> bool:
    return isinstance(x, Node) and (x.op is not None or x in inputs or x.serial < trace.start)


def _settings(node: Node) -> dict[str, Any]:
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


def _changes_with_rows(op: Any) -> ValueError:
    return ValueError(
        f"No formula can be printed for {op.name if op else 'a constant'}: what it does here "
        "changes with the number of rows, or from run to run. Use ag.mean for averages, and -1 "
        "in shapes."
    )
