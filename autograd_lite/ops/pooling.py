"""Pooling: the largest or the average of each window, channel by channel. Padding never counts."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_lite.core.floats import Array, Shape, as_operand, has_nan, shape_of
from autograd_lite.engine import Operand
from autograd_lite.ops.arithmetic import add, divide
from autograd_lite.ops.piecewise import equal, maximum, not_equal, where
from autograd_lite.ops.record import Primitive, structural
from autograd_lite.ops.reductions import max, sum
from autograd_lite.ops.shapes import reshape
from autograd_lite.ops.windows import Padding, Windows, checked, place_text, room

# The definitions


def _max_pool(x: Operand, **sliding: Any) -> Operand:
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


def _to_maxima(x: Operand, s: Operand, **sliding: Any) -> Operand:
    windows = Windows.over(x, **sliding)
    return windows.add_back(where(_winners(x, windows), _for_each_entry(s, windows), 0.0), x)


def _at_maxima(x: Operand, values: Operand, **sliding: Any) -> Operand:
    windows = Windows.over(x, **sliding)
    return sum(where(_winners(x, windows), windows.gather(values), 0.0), windows.inner_axes)


def _real_entries(windows: Windows, dtype: Any) -> Array:
    """How many each window has."""
    return _fold(np.add, 0.0, np.ones((1, *windows.lengths, 1), dtype), windows).squeeze(0)


def _average_pool(x: Operand, **sliding: Any) -> Operand:
    windows = Windows.over(x, **sliding)
    totals = sum(windows.without_padding(windows.gather(x)), windows.inner_axes)
    return totals / _real_entries(windows, x.dtype)


def _spread(s: Operand, like: Operand, **sliding: Any) -> Operand:
    windows = Windows.over(like, **sliding)
    shares = _for_each_entry(s / _real_entries(windows, s.dtype), windows)
    entries = shares * np.ones((*windows.size, 1), s.dtype)
    return windows.add_back(windows.without_padding(entries), like)


# The same on arrays: one pass for each entry of the window


def _fold(
    combine: np.ufunc, start: float, x: Array, windows: Windows, out: Array | None = None
) -> Array:
    result = room(out, (len(x), *windows.counts, x.shape[-1]), x.dtype)
    offsets = list(windows.offsets())
    for few in windows.few_at_a_time(x):
        result[few] = start
        for _, some, entries in offsets:
            combine(result[few][some], x[few][entries], out=result[few][some])
    return result


def _max_pool_arrays(x: Array, out: Array | None = None, **sliding: Any) -> Array:
    return _fold(np.maximum, -np.inf, x, Windows.over(x, **sliding), out)


def _to_maxima_arrays(x: Array, s: Array, out: Array | None = None, **sliding: Any) -> Array:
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


def _average_pool_arrays(x: Array, **sliding: Any) -> Array:
    windows = Windows.over(x, **sliding)
    return _fold(np.add, 0.0, x, windows) / _real_entries(windows, x.dtype)


def _spread_arrays(s: Array, like: Array, **sliding: Any) -> Array:
    windows = Windows.over(like, **sliding)
    result, shares = np.zeros(like.shape, like.dtype), s / _real_entries(windows, s.dtype)
    for _, some, entries in windows.offsets():
        result[entries] += shares[some]
    return result


# The same in C, where passes that cover the same windows are fused into one


def _fold_in_c(
    c: Any, result: Any, combine: Primitive, start: float, x: Any, windows: Windows
) -> None:
    c.each("{0} = {1};", result, c.place(start, result.dtype))
    for _, some, entries in windows.offsets():
        c.assign(result[some], combine, result[some], x[entries])


def _max_pool_in_c(c: Any, result: Any, x: Any, **sliding: Any) -> None:
    _fold_in_c(c, result, maximum, -math.inf, x, Windows.over(x, **sliding))


def _to_maxima_in_c(c: Any, result: Any, x: Any, s: Any, **sliding: Any) -> None:
    windows = Windows.over(x, **sliding)
    numbers = np.arange(math.prod(windows.size), dtype=x.dtype).reshape(*windows.size, 1)
    passes = [(c.place(numbers[q][0]), some, entries) for q, some, entries in windows.offsets()]
    top, winner = (c.variable(s.shape, x.dtype, fill) for fill in (-math.inf, 0.0))
    for number, some, entries in reversed(passes):  # so that the first of equals is the last to win
        wins = "{0} = ({1} >= {2}) | ({1} != {1}) ? {3} : {0};"
        c.each(wins, winner[some], x[entries], top[some], number)
        c.assign(top[some], maximum, top[some], x[entries])

    tiled = [count * size for count, size in zip(windows.counts, windows.size)]
    if (
        windows.size == windows.strides
        and tuple(tiled) == windows.lengths
        and not np.any(windows.padding)
    ):
        # Each entry is in exactly one window, so one pass in their own order writes them all.
        split = (len(x.positions), *np.ravel([windows.counts, windows.size], "F"), x.shape[-1])
        within = tuple(range(2, len(split) - 1, 2))
        winner, s = (at.at(np.expand_dims(at.positions, within)) for at in (winner, s))
        own = c.place(np.expand_dims(numbers, [at - 2 for at in within]))
        c.each(
            "{0} = {1} == {2} ? {3} : 0;",
            result.at(result.positions.reshape(split)),
            winner,
            own,
            s,
        )
        return
    c.each("{0} = 0;", result)
    for number, some, entries in passes:
        c.each("{0} += {1} == {2} ? {3} : 0;", result[entries], winner[some], number, s[some])


def _average_pool_in_c(c: Any, result: Any, x: Any, **sliding: Any) -> None:
    windows = Windows.over(x, **sliding)
    _fold_in_c(c, result, add, 0.0, x, windows)
    c.assign(result, divide, result, c.place(_real_entries(windows, x.dtype)))


def _spread_in_c(c: Any, result: Any, s: Any, like: Array, **sliding: Any) -> None:
    windows = Windows.over(like, **sliding)
    counts = c.place(_real_entries(windows, s.dtype))
    c.each("{0} = 0;", result)
    shares = c.assign(c.variable(s.shape, s.dtype), divide, s, counts)
    for _, some, entries in windows.offsets():
        c.assign(result[entries], add, result[entries], shares[some])


def _axes(result: Shape, shapes: list[Shape], **_: Any) -> list[list[int | None]]:
    return [[0, *[None] * (len(result) - 2), len(result) - 1] for _ in shapes]


def _written(symbol: str, formula: str) -> dict[str, Any]:
    def legend(mark: str, size: Shape, **sliding: Any) -> str:
        return (
            f"{formula.format(mark, place=place_text(**sliding))}, q < {'×'.join(map(str, size))}"
        )

    return {"symbol": symbol, "legend": legend}


max_pool_op = structural(
    "max_pool", _max_pool_arrays, lambda g, y, x, **sliding: to_maxima(x, g, **sliding),
    axes=_axes, definition=_max_pool, c_loops=_max_pool_in_c,
    **_written("maxpool", "{}(z)[p] = max_q z[{place}]"),
)  # fmt: skip
# Each s goes to the place of its window's maximum in x; and the reverse, which reads those places.
to_maxima: Primitive = structural(
    "to_maxima", _to_maxima_arrays, None, lambda g, y, x, s, **sliding: at_maxima(x, g, **sliding),
    chooses=True, axes=_axes, definition=_to_maxima, c_loops=_to_maxima_in_c,
    **_written("unpool", "{}(z, s)[r] = Σ_p [r = argmax z[{place}]] s[p]"),
)  # fmt: skip
at_maxima: Primitive = structural(
    "at_maxima", _at_maxima, None, lambda g, y, x, values, **sliding: to_maxima(x, g, **sliding),
    chooses=True, axes=_axes, definition=_at_maxima,
)  # fmt: skip
average_pool_op: Primitive = structural(
    "average_pool", _average_pool_arrays, lambda g, y, x, **sliding: spread(g, x, **sliding),
    linear=True, axes=_axes, definition=_average_pool, c_loops=_average_pool_in_c,
    **_written("avgpool", "{}(z)[p] = mean_q z[{place}]"),
)  # fmt: skip
# Each s is shared equally among the entries of its window.
spread: Primitive = structural(
    "spread", _spread_arrays, lambda g, y, s, like, **sliding: average_pool_op(g, **sliding), None,
    linear=True, like=1, axes=_axes, definition=_spread, c_loops=_spread_in_c,
    **_written("spread", "{}(s)[r] = Σ_p mean_q [r = {place}] s[p]"),
)  # fmt: skip


def _pool(op: Primitive, x: Operand, size: Shape, strides: Shape, padding: Padding) -> Operand:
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
