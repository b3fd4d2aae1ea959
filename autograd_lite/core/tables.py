"""Results that pandas would give labels, as it does `k * series`.

A Tensor is read by place, and follows NumPy. Mostly pandas would do the same. So such a result
remembers its labels, only to refuse the steps at which the two would differ.
"""

from __future__ import annotations

from collections.abc import Sequence, Sized
from typing import NoReturn

import numpy as np
from numpy.typing import DTypeLike

from autograd_lite.core.mode import mode
from autograd_lite.engine import METHODS, Function, Node, Operand, Tensor, matmul

_REDUCTIONS = ("sum", "mean", "prod", "max", "min", "std", "var", "cumsum", "cumprod")


def _refuse(difference: str) -> NoReturn:
    raise TypeError(
        f"This Tensor is computed from a Series or a DataFrame, and {difference}. To work by place "
        "and by NumPy's rules, give the table .to_numpy() before it meets a node."
    )


def _reduction(name: str) -> Function:
    def reduce(x: LabelledTensor, *args: object, **options: object) -> Operand:
        if name in ("std", "var") and "ddof" not in options:
            _refuse(f"pandas's {name} divides by n − 1 where NumPy's divides by n")
        if np.isnan(x.raw).any():
            _refuse(f"pandas's {name} would skip its NaNs")
        stands_for_a_table = (mode.nested or mode.tracing) and not mode.in_a_model
        if stands_for_a_table and x.size > len(x) and not args and "axis" not in options:
            _refuse(f"pandas's {name} would take each column by itself")
        return _labelled(METHODS[name](x, *args, **options), x.axes)

    return reduce


class LabelledTensor(Tensor):
    """A Tensor with pandas's index for each of its axes."""

    __slots__ = ("axes",)

    vars().update({name: _reduction(name) for name in _REDUCTIONS})

    def __getitem__(self, key: object) -> Operand:
        is_label = isinstance(key, int | np.integer | str | list | np.ndarray)
        if is_label and np.asarray(key).dtype != bool and not self._is_read_by_place():
            _refuse("pandas would pick by label, not by place")
        part = METHODS["__getitem__"](self, key)
        is_flat_array = getattr(key, "ndim", 0) == 1 and not isinstance(key, Node)
        if isinstance(key, slice) or is_flat_array:
            return _labelled(part, [self.axes[0][key], *self.axes[1:]])
        return part

    def astype(self, dtype: DTypeLike) -> Operand:
        return _labelled(METHODS["astype"](self, dtype), self.axes)

    def __matmul__(self, other: Operand) -> Operand:
        if np.ndim(other) == 1:
            _require_lined_up(self, _tables_among([other]))
        return matmul.infix(self, other)

    def _is_read_by_place(self) -> bool:
        index, *others = self.axes
        return mode.replaying or (not others and np.array_equal(index, np.arange(len(index))))

    def __iter__(self) -> Operand:
        return (METHODS["__getitem__"](self, row) for row in range(len(self)))


def with_labels(operands: Sequence[Operand], result: Operand) -> Operand:
    """Give the result of an elementwise op the labels of its operands, if any has some."""
    tables = _tables_among(operands)
    if not tables or mode.replaying:
        return result
    widest = max(tables, key=lambda x: len(x.axes))
    _require_lined_up(widest, tables)
    return _labelled(result, widest.axes)


def _tables_among(operands: Sequence[Operand]) -> list[Operand]:
    return [x for x in operands if isinstance(x, LabelledTensor) or hasattr(type(x), "iloc")]


def _require_lined_up(first: Operand, tables: Sequence[Operand]) -> None:
    for table in tables:
        if not all(a.equals(b) for a, b in zip(table.axes[::-1], first.axes[::-1])):
            _refuse("it meets one with other labels, which pandas would line up first")


def _labelled(result: Operand, axes: Sequence[Sized]) -> Operand:
    if type(result) is not Tensor or result.shape != tuple(map(len, axes)):
        return result
    labelled = object.__new__(LabelledTensor)
    for slot in set(Node.__slots__) - {"__weakref__"}:
        if hasattr(result, slot):
            setattr(labelled, slot, getattr(result, slot))
    labelled.axes = axes
    if mode.origins and result in mode.origins:
        mode.origins[labelled] = mode.origins[result]
    return labelled
