"""Named axes. Each op's record says what becomes of its operands' axes."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from autograd_lite.core.floats import Shape, shape_of
from autograd_lite.engine import Node, Op, Operand, new_node
from autograd_lite.ops.facts import Meaning

Fates = list[list[int | None]]


class Axis(int):
    """A length that knows what it counts. For n rows, it is `per_row` · n + `fixed`."""

    name: str  # "example", "position", "unit" and so on, or "" if that is not known
    per_row: int
    fixed: int
    rows_letter = "n"  # A notation may call the number of rows something else.

    def __new__(cls, length: int, name: str = "", per_row: int = 0, rows: int = 0) -> Axis:
        axis = super().__new__(cls, length)
        axis.name, axis.per_row, axis.fixed = name, per_row, length - per_row * rows
        return axis

    @property
    def is_example(self) -> bool:
        return (self.per_row, self.fixed) == (1, 0)

    def for_rows(self, rows: int) -> int:
        return self.per_row * rows + self.fixed

    def changed(self, **changes: str) -> Axis:
        axis = Axis(self)
        vars(axis).update(vars(self), **changes)
        return axis


def axis_name(length: int) -> str:
    return length.name if isinstance(length, Axis) else ""


def length_for(length: int, rows: int) -> int:
    """What this length is for so many rows."""
    return length.for_rows(rows) if isinstance(length, Axis) else length


def rows_in(length: int) -> int:
    """By how much this length grows with each row of the data."""
    return length.per_row if isinstance(length, Axis) else 0


def fates(op: Op, result: Shape, shapes: list[Shape], settings: Mapping[str, object]) -> Fates:
    """What becomes of each axis of each operand: see `Meaning.axes`."""
    if told := Meaning.of(op).axes:
        found: Fates = told(result, shapes, **settings)
        return found
    lined_up = [enumerate(shape, len(result) - len(shape)) for shape in shapes]
    return [[at if at >= 0 and result[at] == n else None for at, n in x] for x in lined_up]


def fates_at(node: Node) -> Fates:
    return fates(node.op, np.shape(node.raw), [*map(shape_of, node.operands)], node.settings)


class Axes(dict[Node, tuple[Axis, ...]]):
    """The axes of each node. Those of a node that is not yet known follow from its operands'."""

    def of(self, x: Operand) -> tuple[Axis, ...]:
        if isinstance(x, Node) and x not in self:
            self.follow(x)
        return self[x] if isinstance(x, Node) else _unnamed(shape_of(x))

    def follow(self, node: Node) -> None:
        axes, op = list(_unnamed(np.shape(node.raw))), node.op
        if (like := Meaning.of(op).like) and axes:
            axes = list(self.of(node.operands[like]))
        elif op and axes:
            for operand, its_fates in zip(node.operands, fates_at(node)):
                for axis, at in zip(self.of(operand), its_fates):
                    if at is None and axis.per_row:
                        raise changes_with_rows(op)
                    if at is None or at < 0 or axis != axes[at] or axes[at].per_row:
                        continue
                    if axis.per_row or axes[at].name in ("", "input"):
                        axes[at] = axis
        self[node] = tuple(axes)


def _unnamed(shape: Shape) -> tuple[Axis, ...]:
    return tuple(map(Axis, shape))


def early_leaf(value: Operand) -> Node:
    """A leaf to put in the place of a constant. It must sort before the nodes that use it."""
    leaf = new_node(value if type(value) is float else value.view())
    leaf.serial = -leaf.serial
    return leaf


def changes_with_rows(op: Op | None) -> ValueError:
    return ValueError(
        f"No formula can be printed for {op.name if op else 'a constant'}: what it does here "
        "changes with the number of rows, or from run to run. Use ag.mean for averages, and -1 "
        "in shapes."
    )
