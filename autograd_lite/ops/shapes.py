"""Ops that move entries about. Each pullback moves the gradient's entries back.

A pullback takes its shape from an operand (`like`) and never from a stored tuple, so a gradient
graph holds for any number of rows.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd_lite.core.floats import Array, Operand, common_dtype
from autograd_lite.core.op import Op, as_operand, register, structural
from autograd_lite.ops.indexing import getitem


def shape_of(x: Operand) -> tuple[int, ...]:
    return getattr(x, "shape", ())


def axes_of(name: str, shape: tuple[int, ...], axis: Any) -> tuple[int, ...]:
    """NumPy's `axis` argument as a tuple of positions counted from the front."""
    if axis is None:
        return tuple(range(len(shape)))
    return normalize_axis_tuple(axis, len(shape), f"{name} of shape {shape}")


def _cast(x: Array, dtype: Any) -> Any:
    return float(x) if dtype is float else np.asarray(x, dtype)


def _broadcast(x: Array, like: Operand) -> Any:
    if type(like) is float:
        return float(x)
    result = np.empty(like.shape, like.dtype)
    result[...] = x
    return result


@functools.lru_cache(maxsize=1024)
def broadcast_axes(shape: tuple[int, ...], original: tuple[int, ...]) -> tuple[int, ...]:
    """The axes of `shape` that broadcasting added to `original`, or stretched."""
    added = len(shape) - len(original)
    return tuple(at for at in range(len(shape)) if at < added or shape[at] != original[at - added])


def _unbroadcast(x: Array, like: Operand) -> Any:
    if axes := broadcast_axes(shape_of(x), shape := shape_of(like)):
        x = np.add.reduce(x, axes).reshape(shape)
    return float(x) if type(like) is float else np.asarray(x, like.dtype)


# The backward loop gives each share its operand's shape and dtype, so `g` is a whole rule.
cast = structural("cast", _cast, lambda g, y, x, dtype: g)
broadcast = structural("broadcast", _broadcast, lambda g, y, x, like: g, None, like=1)
unbroadcast = structural(
    "unbroadcast", _unbroadcast, lambda g, y, x, like: broadcast(g, x), None, like=1
)

reshape_op = structural(
    "reshape",
    lambda x, shape: np.asarray(x).reshape(shape),
    lambda g, y, x, shape: reshape_like(g, x),
    python="{0}.reshape({shape})",
)
reshape_like: Op = structural(
    "reshape_like",
    lambda x, like: np.asarray(x).reshape(shape_of(like)),
    lambda g, y, x, like: reshape_like(g, x),
    None,
    like=1,
    python="{0}.reshape({1}.shape)",
)
transpose_op: Op = structural(
    "transpose",
    lambda x, axes: np.asarray(x).transpose(axes),
    lambda g, y, x, axes: transpose_op(g, axes=tuple(axes.index(at) for at in range(len(axes)))),
    python="{0}.transpose({axes})",
)


def _along(axis: int, x: Operand, part: Any) -> Operand:
    return getitem(x, (*[slice(None)] * axis, part))


def _unstack(g: Operand, y: Operand, *parts: Operand, axis: int) -> list[Operand]:
    return [_along(axis, g, at) for at in range(len(parts))]


def _split(g: Operand, y: Operand, *parts: Operand, axis: int) -> list[Operand]:
    ends = list(itertools.accumulate(part.shape[axis] for part in parts))
    return [_along(axis, g, slice(start, end)) for start, end in zip([0, *ends], ends)]


def _stack(*parts: Operand, axis: int) -> Array:
    if set(map(type, parts)) == {float}:
        return np.array(parts)
    return np.stack(parts, axis, dtype=common_dtype(parts))


stack_op = structural("stack", _stack, _unstack, variadic=True)
concatenate_op = structural(
    "concatenate", lambda *parts, axis: np.concatenate(parts, axis), _split, variadic=True
)


@register
def reshape(x: Operand, shape: Any) -> Operand:
    """The same entries in a new shape, of which one length may be -1."""
    lengths = shape if isinstance(shape, Iterable) else [shape]
    return reshape_op(x, shape=tuple(map(operator.index, lengths)))


@register
def transpose(x: Operand, axes: Any = None) -> Operand:
    """`x` with its axes in the given order, or reversed."""
    x = as_operand(x)
    order = axes_of("transpose", shape_of(x), axes)
    return transpose_op(x, axes=order[::-1] if axes is None else order)


@register
def stack(arrays: Iterable[Any], axis: int = 0) -> Operand:
    """Join equal shapes along a new axis. Takes nested lists of nodes and numbers."""
    parts = _parts("stack", arrays)
    (axis,) = axes_of("stack", (len(parts), *shape_of(as_operand(parts[0]))), axis)
    return stack_op(*parts, axis=axis)


@register
def concatenate(arrays: Iterable[Any], axis: int | None = 0) -> Operand:
    """Join along an axis that exists; or, with `axis=None`, end to end."""
    parts = _parts("concatenate", arrays)
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    (axis,) = axes_of("concatenate", shape_of(as_operand(parts[0])), axis)
    return concatenate_op(*parts, axis=axis)


def _parts(name: str, arrays: Iterable[Any]) -> list[Any]:
    parts = list(arrays)
    if not parts:
        raise ValueError(f"{name} needs at least one array, but got none.")
    return parts
