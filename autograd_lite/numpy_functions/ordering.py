"""Sorting, and NumPy's functions whose answers are positions or truth values.

Those answers are plain, except in a trace. There they are nodes, so that compiled code finds them
anew at each run.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_lite.core.examining import examined
from autograd_lite.core.floats import AxisArgument, Shape, as_operand
from autograd_lite.core.mode import mode
from autograd_lite.engine import Function, Op, Operand
from autograd_lite.numpy_functions.rearranging import one_axis
from autograd_lite.numpy_functions.twins import twin, twins
from autograd_lite.ops.comparisons import equal, greater, less, less_equal, not_equal
from autograd_lite.ops.piecewise import abs, where
from autograd_lite.ops.record import structural
from autograd_lite.ops.reductions import mean, reduced_axes, sum
from autograd_lite.ops.shapes import along, axes_of, reshape, transpose


def _positions(function: Function, options: str, **facts: object) -> Op:
    name = function.__name__.lstrip("_")
    return structural(
        name, lambda x, **settings: np.asarray(function(x, **settings), float), None,
        whole=True, hides_nan=True, python=f"np.{name}({{0}}, axis={{axis}}, {options})", **facts,
    )  # fmt: skip


def _argsort(x: Operand, axis: int) -> Any:
    return np.argsort(x, axis, kind="stable")


def _axes(result: Shape, shapes: list[Shape], axis: int, keepdims: bool) -> list[list[int]]:
    return reduced_axes(result, shapes, (axis,), keepdims)


argsort_op = _positions(_argsort, "kind='stable'")
_EXTREMES = {x: _positions(x, "keepdims={keepdims}", axes=_axes) for x in (np.argmax, np.argmin)}

# Sorting an order gives the order that undoes it.
permute: Op = structural(
    "permute",
    lambda x, order, axis: np.take_along_axis(x, order.astype(np.intp), axis),
    lambda g, y, x, order, axis: permute(g, argsort_op(order, axis=axis), axis=axis),
    None,
    python="np.take_along_axis({0}, np.asarray({1}, int), axis={axis})",
)


@twin(np.sort)
def sort(x: Operand, axis: int | None = -1, kind: object = None, stable: object = None) -> Operand:
    x, axis = one_axis("sort", x, axis)
    return permute(x, argsort_op(x, axis=axis), axis=axis)


@twin(np.median)
def median(x: Operand, axis: AxisArgument = None, keepdims: bool = False) -> Operand:
    axes = axes_of("median", x.shape, axis)
    others = [at for at in range(x.ndim) if at not in axes]
    rows = sort(reshape(transpose(x, [*others, *axes]), [*(x.shape[at] for at in others), -1]))
    count, last = rows.shape[-1], rows[..., -1]
    middle = mean(along(rows, -1, slice((count - 1) // 2, count // 2 + 1)), -1)
    middle = where(equal(last, last), middle, last)  # a NaN sorts last, and must not be lost
    return np.expand_dims(middle, axes) if keepdims else middle


@twin(np.argsort)
def argsort(x: Operand, axis: int | None = -1, kind: object = None, stable: object = None) -> Any:
    x, axis = one_axis("argsort", x, axis)
    return argsort_op(x, axis=axis) if mode.tracing else _argsort(examined(x), axis)


@twins(np.argmax, np.argmin)
def _extreme(
    function: Function, x: Operand, axis: int | None = None, keepdims: bool = False
) -> Any:
    answer = function(x.raw, axis, keepdims=keepdims)
    if not mode.tracing:
        examined(x)
        return answer
    x, axis = one_axis(function.__name__, x, axis)
    found = _EXTREMES[function](x, axis=axis, keepdims=bool(keepdims))
    return found if found.shape == answer.shape else found.reshape(answer.shape)


def _is_close(
    a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Operand:
    is_near = less_equal(abs(a - b), atol + rtol * abs(b)) * less(abs(b), math.inf)
    both_nan = not_equal(a, a) * not_equal(b, b) if equal_nan else 0.0
    return greater(where(equal(a, b), 1.0, is_near) + both_nan, 0.0)


def _all(x: Operand, axis: AxisArgument = None, keepdims: bool = False) -> Operand:
    return equal(sum(equal(x, 0.0), axis, keepdims), 0.0)


_IN_A_TRACE: dict[Function, Function] = {
    np.isnan: lambda x: not_equal(x, x),
    np.isinf: lambda x: equal(abs(x), math.inf),
    np.isfinite: lambda x: less(abs(x), math.inf),
    np.isclose: _is_close,
    np.allclose: lambda *args, **options: _all(_is_close(*args, **options)),
    np.all: _all,
    np.any: lambda x, *args, **options: equal(_all(equal(x, 0.0), *args, **options), 0.0),
}


@twins(*_IN_A_TRACE)
def _test(function: Function, *args: Any, **options: Any) -> Any:
    count = 2 if function in (np.isclose, np.allclose) else 1
    operands, others = list(map(as_operand, args[:count])), args[count:]
    if mode.tracing:
        return _IN_A_TRACE[function](*operands, *others, **options)
    return function(*map(examined, operands), *others, **options)
