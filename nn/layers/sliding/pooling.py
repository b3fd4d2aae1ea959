"""Pooling: the largest or the average of each window, channel by channel. Padding never counts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from autograd_lite.core.floats import Array, Shape, as_operand, shape_of
from autograd_lite.engine import Op, Operand, has_nan
from autograd_lite.ops.comparisons import equal, not_equal
from autograd_lite.ops.piecewise import where
from autograd_lite.ops.record import structural
from autograd_lite.ops.reductions import max, sum
from autograd_lite.ops.shapes import reshape
from nn.layers.sliding import c_loops
from nn.layers.sliding.convolution import read_at
from nn.layers.sliding.windows import Padding, Windows, checked, fold, real_entries, room

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from autograd_lite.formulas.entries import Entries, Indexed
    from autograd_lite.formulas.expressions import Term
    from autograd_lite.formulas.indices import Place, Places


class _Moving(TypedDict):
    strides: Shape
    padding: Padding


class _Pooling(_Moving):
    """The settings of these ops."""

    size: Shape


# The definitions


def _max_pool(x: Operand, **sliding: Unpack[_Pooling]) -> Operand:
    windows = Windows.over(x, **sliding)
    return max(windows.gather(x), windows.inner_axes)


def _winners(x: Operand, windows: Windows) -> Operand:
    """A mask of each window's first maximum. A NaN counts as one."""
    entries, within = windows.gather(x), windows.inner_axes
    is_top = equal(entries, max(entries, within, keepdims=True)) + not_equal(entries, entries)
    countdown = np.arange(math.prod(windows.size), 0, -1, dtype=x.dtype).reshape(*windows.size, 1)
    scores = is_top * countdown
    return equal(scores, max(scores, within, keepdims=True))


def _for_each_entry(s: Operand, windows: Windows) -> Operand:
    return reshape(s, (-1, *windows.counts, *[1] * len(windows.size), s.shape[-1]))


def _to_maxima(x: Operand, s: Operand, **sliding: Unpack[_Pooling]) -> Operand:
    windows = Windows.over(x, **sliding)
    return windows.add_back(where(_winners(x, windows), _for_each_entry(s, windows), 0.0), x)


def _at_maxima(x: Operand, values: Operand, **sliding: Unpack[_Pooling]) -> Operand:
    windows = Windows.over(x, **sliding)
    return sum(where(_winners(x, windows), windows.gather(values), 0.0), windows.inner_axes)


def _average_pool(x: Operand, **sliding: Unpack[_Pooling]) -> Operand:
    windows = Windows.over(x, **sliding)
    totals = sum(windows.without_padding(windows.gather(x)), windows.inner_axes)
    return totals / real_entries(windows, x.dtype)


def _spread(s: Operand, like: Operand, **sliding: Unpack[_Pooling]) -> Operand:
    windows = Windows.over(like, **sliding)
    shares = _for_each_entry(s / real_entries(windows, s.dtype), windows)
    entries = shares * np.ones((*windows.size, 1), s.dtype)
    return windows.add_back(windows.without_padding(entries), like)


# The same on arrays: one pass for each entry of the window


def _max_pool_arrays(x: Array, out: Array | None = None, **sliding: Unpack[_Pooling]) -> Array:
    return fold(np.maximum, -np.inf, x, Windows.over(x, **sliding), out)


def _to_maxima_arrays(
    x: Array, s: Array, out: Array | None = None, **sliding: Unpack[_Pooling]
) -> Array:
    if has_nan(x) or not np.isfinite(s).all():
        return np.array(_to_maxima(x, s, **sliding))
    windows = Windows.over(x, **sliding)
    offsets, result = list(windows.offsets()), room(out, x.shape, x.dtype)
    overlap = np.greater(windows.size, windows.strides).any()
    for few in windows.few_at_a_time(x):
        # A plane holds one entry of every window. Padding is NaN, which never wins.
        planes = np.empty((len(offsets), *s[few].shape), x.dtype)
        for plane, (_, some, entries) in zip(planes, offsets):
            if plane[some].size < plane.size:
                plane[...] = np.nan
            plane[some] = x[few][entries]
        result[few], unclaimed = 0, s[few]
        for is_top, (_, some, entries) in zip(planes == np.fmax.reduce(planes), offsets):
            shares = unclaimed * is_top
            unclaimed = unclaimed - shares
            result[few][entries] = result[few][entries] + shares[some] if overlap else shares[some]
    return result


def _average_pool_arrays(x: Array, **sliding: Unpack[_Pooling]) -> Array:
    windows = Windows.over(x, **sliding)
    return fold(np.add, 0.0, x, windows) / real_entries(windows, x.dtype)


def _spread_arrays(s: Array, like: Array, **sliding: Unpack[_Pooling]) -> Array:
    windows = Windows.over(like, **sliding)
    result, shares = np.zeros(like.shape, like.dtype), s / real_entries(windows, s.dtype)
    for _, some, entries in windows.offsets():
        result[entries] += shares[some]
    return result


def _axes(result: Shape, shapes: list[Shape], **_: object) -> list[list[int | None]]:
    return [[0, *[None] * (len(result) - 2), len(result) - 1] for _ in shapes]


# The same for one entry, as a formula prints it


def _max_pool_entry(
    write: Entries, at: Places, x: Indexed, size: Shape, **sliding: Unpack[_Moving]
) -> Term:
    (i, *p, m), q = at, write.offsets(size)
    return write.over("max", q, x(i, *read_at(p, q, **sliding), m))


def _to_maxima_entry(
    write: Entries, at: Places, x: Indexed, s: Indexed, size: Shape, **sliding: Unpack[_Moving]
) -> Term:
    i, *r, m = at
    p, q, axes = write.new(s.shape[1:-1]), write.offsets(size), x.shape[1:-1]
    corner = write.index(read_at(p, [offset * 0 for offset in q], **sliding), axes)
    winner = corner + write.over("argmax", q, x(i, *read_at(p, q, **sliding), m))
    return write.sum(p, write.equal(write.index(r, axes), winner) * s(i, *p, m))


def _real_count(
    write: Entries, p: Sequence[Place], x: Indexed, size: Shape, **sliding: Unpack[_Moving]
) -> Term:
    """How many entries of window p are not padding."""
    q, count, whole = write.offsets(size), write.counted(1), 1
    for offset, length, place, axis in zip(q, size, read_at(p, q, **sliding), x.shape[1:-1]):
        is_real = write.within(place, axis)
        if is_real.parts:
            count *= write.sum([offset], is_real)
        else:
            whole *= length
    return write.counted(whole) * count


def _average_entry(
    write: Entries, at: Places, x: Indexed, size: Shape, **sliding: Unpack[_Moving]
) -> Term:
    i, *p, m = at
    with write.scope():
        q = write.offsets(size)
        total = write.sum(q, x(i, *read_at(p, q, **sliding), m))
    return total / _real_count(write, p, x, size, **sliding)


def _spread_entry(
    write: Entries, at: Places, s: Indexed, like: Indexed, size: Shape, **sliding: Unpack[_Moving]
) -> Term:
    i, *r, m = at
    p, q = write.new(s.shape[1:-1]), write.offsets(size)
    reads_it = write.coincide(r, read_at(p, q, **sliding), like.shape[1:-1])
    return write.sum(p + q, reads_it * s(i, *p, m) / _real_count(write, p, like, size, **sliding))


max_pool_op = structural(
    "max_pool", _max_pool_arrays, lambda g, y, x, **sliding: to_maxima(x, g, **sliding),
    axes=_axes, definition=_max_pool, c_loops=c_loops.max_pool,
    symbol="maxpool", entry=_max_pool_entry,
)  # fmt: skip
# Each s goes to the place of its window's maximum in x; and the reverse, which reads those places.
to_maxima: Op = structural(
    "to_maxima", _to_maxima_arrays, None, lambda g, y, x, s, **sliding: at_maxima(x, g, **sliding),
    chooses=True, axes=_axes, definition=_to_maxima, c_loops=c_loops.to_maxima,
    symbol="unpool", entry=_to_maxima_entry,
)  # fmt: skip
at_maxima: Op = structural(
    "at_maxima", _at_maxima, None, lambda g, y, x, values, **sliding: to_maxima(x, g, **sliding),
    chooses=True, axes=_axes, definition=_at_maxima,
)  # fmt: skip
average_pool_op: Op = structural(
    "average_pool", _average_pool_arrays, lambda g, y, x, **sliding: spread(g, x, **sliding),
    linear=True, axes=_axes, definition=_average_pool, c_loops=c_loops.average_pool,
    symbol="avgpool", entry=_average_entry,
)  # fmt: skip
# Each s is shared equally among the entries of its window.
spread: Op = structural(
    "spread", _spread_arrays, lambda g, y, s, like, **sliding: average_pool_op(g, **sliding), None,
    linear=True, like=1, axes=_axes, definition=_spread, c_loops=c_loops.spread,
    entry=_spread_entry,
)  # fmt: skip


def _pool(op: Op, x: Operand, size: Shape, strides: Shape, padding: Padding) -> Operand:
    x = as_operand(x)
    sliding = checked(op.name, shape_of(x), size, padding, strides=strides)
    if (np.max(padding, axis=1) >= size).any():
        raise ValueError(f"{op.name} needs less padding than its window of {size}, not {padding}.")
    return op(x, size=tuple(map(int, size)), **sliding)


def max_pool(x: Operand, size: Shape, strides: Shape, padding: Padding) -> Operand:
    """The largest entry of each window. Of equal ones, the first gets the gradient."""
    return _pool(max_pool_op, x, size, strides, padding)


def average_pool(x: Operand, size: Shape, strides: Shape, padding: Padding) -> Operand:
    """The average of each window's real entries."""
    return _pool(average_pool_op, x, size, strides, padding)
