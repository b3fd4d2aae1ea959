"""Ops that combine the entries along some axes, and the functions composed from them."""

from __future__ import annotations

import math

import numpy as np

from autograd_lite import engine
from autograd_lite.core.floats import AxisArgument, Shape, as_operand, shape_of
from autograd_lite.core.mode import mode
from autograd_lite.engine import Node, Op, Operand, raised
from autograd_lite.engine import with_axes_kept as with_axes_kept
from autograd_lite.ops.arithmetic import add, at_zero, chain, divide, multiply, square
from autograd_lite.ops.comparisons import equal, less
from autograd_lite.ops.elementary import sqrt
from autograd_lite.ops.facts import describe
from autograd_lite.ops.indexing import getitem
from autograd_lite.ops.piecewise import abs, maximum, minimum, sign, where
from autograd_lite.ops.record import defined, register, structural
from autograd_lite.ops.shapes import axes_of, concatenate, reshape, transpose
from autograd_lite.ops.singular import nuclear_norm, svd_s


def _split_among_ties(g: Operand, y: Operand, x: Operand, **over: Operand) -> Operand:
    chosen = equal(x, with_axes_kept(y, x, **over))
    ties = sum(chosen, over["axis"], keepdims=True)
    return chain(with_axes_kept(g, x, **over), divide(chosen, ties))


def reduced_axes(
    result: Shape, shapes: list[Shape], axis: Shape, keepdims: bool
) -> list[list[int]]:
    kept = [at for at in range(len(shapes[0])) if keepdims or at not in axis]
    return [[-1 - at if at in axis else kept.index(at) for at in range(len(shapes[0]))]]


def _reduction(op: Op, fold: Op, start: float, **facts: object) -> Op:
    def python(x: str, axis: Shape, keepdims: bool, lengths: str) -> str:
        along = f", axis={axis[0] if len(axis) == 1 else axis}" if lengths != "()" else ""
        return f"np.{op.name}({x}{along}{', keepdims=True' if keepdims else ''})"

    return describe(op, reduces=(fold, start), idle=True, axes=reduced_axes, python=python, **facts)


sum_op = _reduction(engine.total, add, 0.0, sums=True, linear=True, layout="sum")
max_op = _reduction(structural("max", np.maximum.reduce, _split_among_ties), maximum, -math.inf)
min_op = _reduction(structural("min", np.minimum.reduce, _split_among_ties), minimum, math.inf)


def _count(x: Operand, axis: tuple[int, ...]) -> float:
    return float(math.prod(map(shape_of(x).__getitem__, axis)))


count = structural("count", _count, None, like=0, algebra=lambda ones, axis: ones.count(axis))


def entries(x: Operand, axis: tuple[int, ...]) -> Operand:
    """How many a reduction combines. In a trace it is a node, so that a formula can call it n."""
    return count(x, axis=axis) if mode.tracing and axis else _count(x, axis)


def reduce(op: Op, x: Operand, axis: AxisArgument, keepdims: bool) -> Operand:
    x = as_operand(x)
    if isinstance(axis, float | Node):
        raise TypeError(
            f"The second argument of {op.name} is an axis, and so an int. For the larger or "
            "smaller of two numbers, write ag.maximum(a, b) or ag.minimum(a, b)."
        )
    if not shape_of(x) and axis in (0, -1):  # NumPy lets a scalar pass for a vector here
        axis = None
    axes = tuple(sorted(axes_of(op.name, shape_of(x), axis)))
    return op(x, axis=axes, keepdims=_flag(keepdims))


def _flag(keepdims: object) -> bool:
    if keepdims not in (None, False, True):
        raise TypeError(
            f"keepdims must be True or False, not {keepdims!r}. For a dtype, use .astype, or "
            "NumPy's function of the same name."
        )
    return bool(keepdims)


@register
def sum(x: Operand, axis: AxisArgument = None, keepdims: bool = False) -> Operand:
    """The total along `axis`, or of everything."""
    return reduce(sum_op, x, axis, keepdims)


@register
def max(x: Operand, axis: AxisArgument = None, keepdims: bool = False) -> Operand:
    """The largest entry. Ties share the gradient equally."""
    return reduce(max_op, x, axis, keepdims)


@register
def min(x: Operand, axis: AxisArgument = None, keepdims: bool = False) -> Operand:
    """The smallest entry. Ties share the gradient equally."""
    return reduce(min_op, x, axis, keepdims)


@register
def mean(x: Operand, axis: AxisArgument = None, keepdims: bool = False) -> Operand:
    """The average along `axis`, or of everything."""
    x = as_operand(x)
    axes = tuple(sorted(axes_of("mean", shape_of(x), axis)))
    return divide(sum_op(x, axis=axes, keepdims=_flag(keepdims)), entries(x, axes))


@register
def var(
    x: Operand, axis: AxisArgument = None, *, ddof: float = 0, keepdims: bool = False
) -> Operand:
    """The variance, dividing by the count less `ddof`."""
    x = as_operand(x)
    axes = axes_of("var", shape_of(x), axis)
    total = sum(square(x - mean(x, axes, keepdims=True)), axes, keepdims)
    return divide(total, _degrees_of_freedom(x, axes, ddof))


def _degrees_of_freedom(x: Operand, axes: Shape, ddof: float) -> Operand:
    return maximum(entries(x, axes) - ddof, 0.0) if ddof else entries(x, axes)


@register
def std(
    x: Operand, axis: AxisArgument = None, *, ddof: float = 0, keepdims: bool = False
) -> Operand:
    """The standard deviation."""
    x = as_operand(x)
    axes = axes_of("std", shape_of(x), axis)
    spread = reduce(length_op, x - mean(x, axes, keepdims=True), axes, keepdims)
    return divide(spread, sqrt(_degrees_of_freedom(x, axes, ddof)))


@register
def prod(x: Operand, axis: AxisArgument = None, keepdims: bool = False) -> Operand:
    """The product. It multiplies halves together, so zeros need no rule of their own."""
    x = as_operand(x)
    shape = shape_of(x)
    axes = axes_of("prod", shape, axis)
    others = [at for at in range(len(shape)) if at not in axes]
    length = math.prod(shape[at] for at in axes)
    if length == 0:
        return sum(x, axes, keepdims) + 1.0
    if not axes:
        return x * 1.0
    rest = [shape[at] for at in others]
    factors = reshape(transpose(x, [*axes, *others]), [length, *rest])
    while len(factors) > 1:
        half = len(factors) // 2
        paired = multiply(factors[:half], factors[half : 2 * half])
        factors = concatenate([paired, factors[-1:]]) if len(factors) % 2 else paired
    factors = factors if length > 1 else factors * 1.0  # A product is never a view of x.
    return getitem(factors, 0) if not _flag(keepdims) else reshape(factors, _kept(shape, axes))


def _kept(shape: tuple[int, ...], axes: tuple[int, ...]) -> list[int]:
    return [1 if at in axes else length for at, length in enumerate(shape)]


def _plain_length(x: Operand, axis: Shape, keepdims: bool, order: float = 2) -> Operand:
    if order == 2:
        return sqrt(sum(square(x), axis, keepdims))
    return raised(sum(raised(abs(x), order), axis, keepdims), 1 / order)


def _length(x: Operand, axis: Shape, keepdims: bool, order: float = 2) -> Operand:
    """Entries whose powers would overflow or vanish are first divided by the largest of them."""
    if 0 in shape_of(x):
        return sum(x, axis, keepdims)
    peak, limit = max(abs(x), axis, keepdims=True), 1e30 ** (1 / order)
    is_tiny, is_huge = less(0.0, peak) * less(peak, 1 / limit), less(limit, peak)
    unit = where(is_tiny + is_huge * less(peak, math.inf), peak, 1.0)
    lengths = unit * _plain_length(divide(x, unit), axis, True, order)
    return lengths if keepdims else sum(lengths, axis)


def _pull_length(
    g: Operand, y: Operand, x: Operand, axis: Shape, keepdims: bool, order: float = 2
) -> Operand:
    """The gradient of the usual length is the direction of x. At the origin we take it as zero."""
    lengths = with_axes_kept(y, x, axis, keepdims)
    slope = divide(x, where(equal(lengths, 0.0), math.inf, lengths))
    if order != 2:
        slope = sign(slope) * raised(abs(slope), order - 1)
    return chain(with_axes_kept(g, x, axis, keepdims), slope)


length_op = defined(
    "length", _length, _pull_length, textbook=_plain_length, pointed=at_zero,
    axes=lambda result, shapes, axis, keepdims, **_: reduced_axes(result, shapes, axis, keepdims),
)  # fmt: skip


@register
def norm(
    x: Operand, ord: Operand = None, axis: AxisArgument = None, keepdims: bool = False
) -> Operand:
    """`np.linalg.norm`."""
    x = as_operand(x)
    axes = axes_of("norm", shape_of(x), axis)
    if ord is None or (ord, len(axes)) in [(2, 1), ("fro", 2), ("f", 2)]:
        return reduce(length_op, x, axes, keepdims)
    if len(axes) == 1 and not isinstance(ord, str):
        if math.isinf(ord):
            return (max if ord > 0 else min)(abs(x), axes, keepdims)
        if ord in (0, 1):
            return sum(abs(x if ord else sign(x)), axes, keepdims)
        if ord > 1:
            return length_op(x, axis=axes, keepdims=_flag(keepdims), order=float(ord))
        return _plain_length(x, axes, keepdims, ord)
    if len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        totals = sum(abs(x), axes[math.isinf(ord)], keepdims=True)
        return (max if ord > 0 else min)(totals, axes, keepdims)
    if len(axes) == 2 and ord in (2, -2, "nuc"):
        a = transpose(x, [*(at for at in range(x.ndim) if at not in axes), *axes])
        result = nuclear_norm(a) if ord == "nuc" else (max if ord > 0 else min)(svd_s(a), -1)
        return reshape(result, _kept(x.shape, axes)) if keepdims else result
    raise ValueError(
        f"norm has no ord={ord!r} over {len(axes)} axes of shape {shape_of(x)}. It takes any "
        "number for a vector, and 'fro', 'nuc', ±1, ±2 or ±inf for a matrix."
    )
