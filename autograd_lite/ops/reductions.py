"""Ops that combine the entries along some axes, and the functions composed from them."""

from __future__ import annotations

import math
from typing import Any

from autograd_lite.core.floats import Shape, as_operand, shape_of
from autograd_lite.core.mode import mode
from autograd_lite.engine import Function, Op, Operand
from autograd_lite.ops.arithmetic import add, chain, divide, multiply, pow, square
from autograd_lite.ops.elementary import sqrt
from autograd_lite.ops.indexing import getitem
from autograd_lite.ops.piecewise import abs, equal, maximum, minimum, sign
from autograd_lite.ops.record import register, structural
from autograd_lite.ops.shapes import axes_of, broadcast, concatenate, reshape, transpose
from autograd_lite.ops.singular import svd_s


def with_axes_kept(reduced: Operand, x: Operand, axis: tuple[int, ...], keepdims: bool) -> Operand:
    """A reduction of `x`, shaped so that it broadcasts against `x`."""
    if keepdims or axis == tuple(range(len(axis))):
        return reduced
    return getitem(reduced, tuple(None if at in axis else slice(None) for at in range(x.ndim)))


def _share_among_ties(g: Operand, y: Operand, x: Operand, **over: Any) -> Operand:
    chosen = equal(x, with_axes_kept(y, x, **over))
    ties = sum(chosen, over["axis"], keepdims=True)
    return chain(with_axes_kept(g, x, **over), divide(chosen, ties))


def reduced_axes(
    result: Shape, shapes: list[Shape], axis: Shape, keepdims: bool
) -> list[list[int]]:
    kept = [at for at in range(len(shapes[0])) if keepdims or at not in axis]
    return [[-1 - at if at in axis else kept.index(at) for at in range(len(shapes[0]))]]


def _reduction(name: str, fold: Op, start: float, rule: Function, **facts: Any) -> Op:
    def python(x: str, axis: Shape, keepdims: bool, lengths: str) -> str:
        along = f", axis={axis[0] if len(axis) == 1 else axis}" if lengths != "()" else ""
        return f"np.{name}({x}{along}{', keepdims=True' if keepdims else ''})"

    facts |= {"reduces": (fold, start), "idle": True, "axes": reduced_axes, "python": python}
    return structural(name, fold.array.reduce, rule, **facts)  # type: ignore[attr-defined]


sum_op = _reduction(
    "sum", add, 0.0, lambda g, y, x, **over: broadcast(with_axes_kept(g, x, **over), x),
    sums=True, linear=True, layout="sum",
)  # fmt: skip
max_op = _reduction("max", maximum, -math.inf, _share_among_ties)
min_op = _reduction("min", minimum, math.inf, _share_among_ties)


def _count(x: Operand, axis: tuple[int, ...]) -> float:
    return float(math.prod(map(shape_of(x).__getitem__, axis)))


count = structural("count", _count, None, like=0, algebra=lambda ones, axis: ones.count(axis))


def entries(x: Operand, axis: tuple[int, ...]) -> Operand:
    """How many a reduction combines. In a trace it is a node, so that a formula can call it n."""
    return count(x, axis=axis) if mode.tracing and axis else _count(x, axis)


def reduce(op: Op, x: Operand, axis: Any, keepdims: bool) -> Operand:
    x = as_operand(x)
    if not shape_of(x) and axis in (0, -1):  # NumPy lets a scalar pass for a vector here
        axis = None
    axes = tuple(sorted(axes_of(op.name, shape_of(x), axis)))
    return op(x, axis=axes, keepdims=_flag(keepdims))


def _flag(keepdims: Any) -> bool:
    if keepdims not in (None, False, True):
        raise TypeError(
            f"keepdims must be True or False, not {keepdims!r}. For a dtype, use .astype, or "
            "NumPy's function of the same name."
        )
    return bool(keepdims)


@register
def sum(x: Operand, axis: Any = None, keepdims: bool = False) -> Operand:
    """The total along `axis`, or of everything."""
    return reduce(sum_op, x, axis, keepdims)


@register
def max(x: Operand, axis: Any = None, keepdims: bool = False) -> Operand:
    """The largest entry. Ties share the gradient equally."""
    return reduce(max_op, x, axis, keepdims)


@register
def min(x: Operand, axis: Any = None, keepdims: bool = False) -> Operand:
    """The smallest entry. Ties share the gradient equally."""
    return reduce(min_op, x, axis, keepdims)


@register
def mean(x: Operand, axis: Any = None, keepdims: bool = False) -> Operand:
    """The average along `axis`, or of everything."""
    x = as_operand(x)
    axes = tuple(sorted(axes_of("mean", shape_of(x), axis)))
    return divide(sum_op(x, axis=axes, keepdims=_flag(keepdims)), entries(x, axes))


@register
def var(x: Operand, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Operand:
    """The variance, dividing by the count less `ddof`."""
    x = as_operand(x)
    axes = axes_of("var", shape_of(x), axis)
    total = sum(square(x - mean(x, axes, keepdims=True)), axes, keepdims)
    return divide(total, maximum(entries(x, axes) - ddof, 0.0) if ddof else entries(x, axes))


@register
def std(x: Operand, axis: Any = None, *, ddof: float = 0, keepdims: bool = False) -> Operand:
    """The standard deviation."""
    return sqrt(var(x, axis, ddof=ddof, keepdims=keepdims))


@register
def prod(x: Operand, axis: Any = None, keepdims: bool = False) -> Operand:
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
    return getitem(factors, 0) if not _flag(keepdims) else reshape(factors, _kept(shape, axes))


def _kept(shape: tuple[int, ...], axes: tuple[int, ...]) -> list[int]:
    return [1 if at in axes else length for at, length in enumerate(shape)]


@register
def norm(x: Operand, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Operand:
    """`np.linalg.norm`."""
    x = as_operand(x)
    axes = axes_of("norm", shape_of(x), axis)
    if ord is None or (ord, len(axes)) in [(2, 1), ("fro", 2), ("f", 2)]:
        return sqrt(sum(square(x), axes, keepdims))
    if len(axes) == 1 and not isinstance(ord, str):
        if math.isinf(ord):
            return (max if ord > 0 else min)(abs(x), axes, keepdims)
        if ord in (0, 1):
            return sum(abs(x if ord else sign(x)), axes, keepdims)
        return pow(sum(pow(abs(x), ord), axes, keepdims), 1 / ord)
    if len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        totals = sum(abs(x), axes[math.isinf(ord)], keepdims=True)
        return (max if ord > 0 else min)(totals, axes, keepdims)
    if len(axes) == 2 and ord in (2, -2, "nuc"):
        values = svd_s(transpose(x, [*(at for at in range(x.ndim) if at not in axes), *axes]))
        result = sum(values, -1) if ord == "nuc" else (max if ord > 0 else min)(values, -1)
        return reshape(result, _kept(x.shape, axes)) if keepdims else result
    raise ValueError(
        f"norm has no ord={ord!r} over {len(axes)} axes of shape {shape_of(x)}. It takes any "
        "number for a vector, and 'fro', 'nuc', ±1, ±2 or ±inf for a matrix."
    )
