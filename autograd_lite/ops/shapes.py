"""Ops that move entries about. Each pullback moves the gradient's entries back.

A pullback takes its shape from an operand (`like`) and never from a stored tuple, so a gradient
graph holds for any number of rows.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from autograd_lite import engine
from autograd_lite.core.floats import Array, AxisArgument, Shape, as_operand, common_dtype, shape_of
from autograd_lite.core.overwriting import viewed
from autograd_lite.engine import OPS, Function, Op, Operand, broadcast_axes, raw
from autograd_lite.ops.facts import Meaning, Rewriter, describe
from autograd_lite.ops.indexing import getitem
from autograd_lite.ops.record import register, structural, unlisted


def axes_of(name: str, shape: tuple[int, ...], axis: AxisArgument) -> tuple[int, ...]:
    """NumPy's `axis` argument as a tuple of positions counted from the front."""
    if axis is None:
        return tuple(range(len(shape)))
    return normalize_axis_tuple(axis, len(shape), f"{name} of shape {shape}")


def _cast(x: Array, dtype: DTypeLike) -> Any:
    return float(x) if dtype is float else np.asarray(x, dtype)


def _as_sums(x: Operand, like: Operand) -> Operand:
    shape, added = shape_of(like), len(shape_of(x)) - len(shape_of(like))
    if stretched := tuple(at for at in broadcast_axes(shape_of(x), shape) if at >= added):
        x = OPS["sum"](x, axis=stretched, keepdims=True)
    x = OPS["sum"](x, axis=tuple(range(added)), keepdims=False) if added else x
    return cast(x, dtype=float if type(raw(like)) is float else raw(like).dtype)


# The backward loop gives each contribution its operand's shape and dtype, so `g` is a whole rule.
cast = structural(
    "cast", _cast, lambda g, y, x, dtype: g,
    scalar=_cast, idle=True, converts=True, algebra=lambda x, dtype: x,
    python="np.asarray({0}, np.{dtype})", python_float="float({0})",
)  # fmt: skip
broadcast = describe(engine.broadcast, like=1, idle=True, spreads=True, algebra=operator.mul)
describe(engine.sum_to, like=1, idle=True, definition=_as_sums, layout="inline")
unbroadcast = engine.Backward.unbroadcast


def _reshaped_axes(result: Shape, shapes: list[Shape], **_: object) -> list[list[int | None]]:
    """An axis stays itself if it has the same length, and as many entries after it."""
    new, old = (
        [(n, math.prod(x[at + 1 :])) for at, n in enumerate(x)] for x in (result, shapes[0])
    )
    return [[new.index(axis) if axis in new else None for axis in old]]


_RESHAPING = {
    "idle": True, "moves": True, "axes": _reshaped_axes, "layout": "regroup",
    "python": "{0}.reshape({lengths})",
}  # fmt: skip
reshape_op = structural(
    "reshape",
    lambda x, shape: np.asarray(x).reshape(shape),
    lambda g, y, x, shape: reshape_like(g, x),
    **_RESHAPING,
)
reshape_like: Op = structural(
    "reshape_like",
    lambda x, like: np.asarray(x).reshape(shape_of(like)),
    lambda g, y, x, like: reshape_like(g, x),
    None,
    like=1,
    **_RESHAPING,
)


def _merge_transposes(graph: Rewriter, value: Operand, x: Operand, axes: Shape) -> Operand | None:
    if graph.maker(x) is transpose_op:
        merged = tuple(x.settings["axes"][at] for at in axes)
        return graph.make(transpose_op, x.operands, {"axes": merged}, value)
    maker, last = graph.maker(x), len(axes) - 1
    if maker and Meaning.of(maker).product and axes == (*range(last - 1), last, last - 1):
        a, b = x.operands  # (Aᵀ B)ᵀ is Bᵀ A
        if graph.maker(a) is transpose_op and a.ndim == b.ndim == x.ndim:
            return graph.apply(maker, *(graph.apply(transpose_op, y, axes=axes) for y in (b, a)))
    return x if axes == tuple(range(len(axes))) else None


def _undone(axes: Shape) -> Shape:
    return tuple(axes.index(at) for at in range(len(axes)))


transpose_op: Op = structural(
    "transpose",
    lambda x, axes: np.asarray(x).transpose(axes),
    lambda g, y, x, axes: transpose_op(g, axes=_undone(axes)),
    moves=True,
    linear=True,
    axes=lambda result, shapes, axes: [_undone(axes)],
    rewrite=_merge_transposes,
    layout="transposed",
    python=lambda x, axes, **_: f"{x}.T" if axes == (1, 0) else f"{x}.transpose({axes})",
)


def along(x: Operand, axis: int, part: Any) -> Operand:
    """`x` indexed along one axis."""
    return getitem(x, (*[slice(None)] * (axis % x.ndim), part))


def _unstack(g: Operand, y: Operand, *parts: Operand, axis: int) -> list[Operand]:
    return [along(g, axis, at) for at in range(len(parts))]


def _split(g: Operand, y: Operand, *parts: Operand, axis: int) -> list[Operand]:
    ends = list(itertools.accumulate(part.shape[axis] for part in parts))
    return [along(g, axis, slice(start, end)) for start, end in zip([0, *ends], ends)]


def _stack(*parts: Operand, axis: int) -> Array:
    if set(map(type, parts)) == {float}:
        return np.array(parts)
    return np.stack(parts, axis, dtype=common_dtype(parts))


def _joined_axes(result: Shape, shapes: list[Shape], axis: int) -> list[list[int | None]]:
    others: list[int | None] = [at for at in range(len(result)) if at != axis]
    return [
        others if len(x) < len(result) else [*others[:axis], None, *others[axis:]] for x in shapes
    ]


def _joining(name: str, kernel: Function, rule: Function) -> Op:
    def python(*parts: str, axis: int, **_: object) -> str:
        return f"np.{name}([{', '.join(parts)}], axis={axis})"

    return structural(name, kernel, rule, variadic=True, axes=_joined_axes, python=python)


stack_op = _joining("stack", _stack, _unstack)
concatenate_op = _joining("concatenate", lambda *parts, axis: np.concatenate(parts, axis), _split)

# A formula holds for any number of rows, so where rows are joined it must count them: g[n : 2 n].
_part = unlisted(
    "part",
    lambda x, start, end, axis: np.take(x, range(round(start), round(end)), axis),
    python=lambda x, start, end, axis, **_: f"({x})[{':, ' * axis}{start} : {end}]",
)


def _split_by_counts(g: Operand, y: Operand, *parts: Operand, axis: int) -> list[Operand]:
    ends = list(itertools.accumulate(OPS["count"](part, axis=(axis,)) for part in parts))
    return [_part(g, start, end, axis=axis) for start, end in zip([0.0, *ends], ends)]


_by_counts = unlisted("concatenate", concatenate_op.array, _split_by_counts, variadic=True)
_by_counts.facts.update(concatenate_op.facts)
describe(concatenate_op, any_length=_by_counts)


@register
def reshape(x: Operand, shape: int | Sequence[int]) -> Operand:
    """The same entries in a new shape, of which one length may be -1."""
    lengths = shape if isinstance(shape, Iterable) else [shape]
    return viewed(x, reshape_op(x, shape=tuple(map(operator.index, lengths))))


@register
def transpose(x: Operand, axes: AxisArgument = None) -> Operand:
    """`x` with its axes in the given order, or reversed."""
    x = as_operand(x)
    order = axes_of("transpose", shape_of(x), axes)
    return viewed(x, transpose_op(x, axes=order[::-1] if axes is None else order))


@register
def stack(arrays: Iterable[Operand], axis: int = 0) -> Operand:
    """Join equal shapes along a new axis. Takes nested lists of nodes and numbers."""
    parts = _parts("stack", arrays)
    (axis,) = axes_of("stack", (len(parts), *shape_of(as_operand(parts[0]))), axis)
    return stack_op(*parts, axis=axis)


@register
def concatenate(arrays: Iterable[Operand], axis: int | None = 0) -> Operand:
    """Join along an axis that exists; or, with `axis=None`, end to end."""
    parts = _parts("concatenate", arrays)
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    (axis,) = axes_of("concatenate", shape_of(as_operand(parts[0])), axis)
    return concatenate_op(*parts, axis=axis)


def _parts(name: str, arrays: Iterable[Operand]) -> list[Any]:
    parts = list(arrays)
    if not parts:
        raise ValueError(f"{name} needs at least one array, but got none.")
    return parts
