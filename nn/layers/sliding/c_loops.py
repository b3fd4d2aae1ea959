"""The loops that the C back end runs for convolution and pooling."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.engine import Op
from autograd_lite.ops.arithmetic import add, divide
from autograd_lite.ops.linalg import chain_matmul, matmul_op
from autograd_lite.ops.piecewise import maximum
from nn.layers.sliding.windows import Windows, real_entries

if TYPE_CHECKING:
    from autograd_lite.compiler.c_source import CSource
    from autograd_lite.compiler.nests import Place

# Convolution. The matrix product reads the windows where they lie.


def _windows_in_c(c: CSource, x: Place, windows: Windows) -> Place:
    if np.any(windows.padding):
        lengths = [n + sum(pads) for n, pads in zip(windows.lengths, windows.padding)]
        inside = [slice(pads[0], pads[0] + n) for n, pads in zip(windows.lengths, windows.padding)]
        padded = c.variable((x.shape[0], *lengths, x.shape[-1]), x.dtype, fill=0.0)
        interior = (slice(None), *inside)
        c.each("{0} = {1};", padded[interior], x)
        x = padded
    return x.at(windows.view_of_padded(x.positions))


def convolve(c: CSource, result: Place, x: Place, kernel: Place, **sliding: Any) -> None:
    entries = _windows_in_c(c, x, Windows.over(x, kernel.shape[:-2], **sliding))
    c.contract(result, matmul_op, entries, kernel)


def to_input(
    c: CSource, result: Place, s: Place, kernel: Place, like: Array, **sliding: Any
) -> None:
    c.each("{0} = 0;", result)
    for q, some, entries in Windows.over(like, kernel.shape[:-2], **sliding).offsets():
        transposed = kernel.at(kernel.positions[q].T)
        c.contract(result[entries], chain_matmul, s[some], transposed, adds=True)


def to_kernel(c: CSource, result: Place, x: Place, s: Place, like: Array, **sliding: Any) -> None:
    """A small kernel has too few rows to share among threads, so they share groups of examples."""
    entries = _windows_in_c(c, x, Windows.over(x, like.shape[:-2], **sliding))
    groups = math.gcd(s.shape[0], 8) if 32 * like.size < s.positions.size else 1
    split, inner = (groups, s.shape[0] // groups), like.ndim - 1
    left = entries.positions.reshape(*split, *entries.shape[1:])
    left = np.moveaxis(left, range(-inner, 0), range(1, 1 + inner))
    right = s.positions.reshape(groups, *[1] * inner, split[1], *s.shape[1:])
    parts = c.variable((groups, *like.shape), like.dtype)
    c.contract(parts, chain_matmul, entries.at(left), s.at(right))
    c.each("{0} = {1};", result, parts[0])
    for group in range(1, groups):
        c.each("{0} += {1};", result, parts[group])


# Pooling. Passes that cover the same windows are fused into one.


def _fold_in_c(
    c: CSource, result: Place, combine: Op, start: float, x: Place, windows: Windows
) -> None:
    c.each("{0} = {1};", result, c.place(start, result.dtype))
    for _, some, entries in windows.offsets():
        c.assign(result[some], combine, result[some], x[entries])


def max_pool(c: CSource, result: Place, x: Place, **sliding: Any) -> None:
    _fold_in_c(c, result, maximum, -math.inf, x, Windows.over(x, **sliding))


def to_maxima(c: CSource, result: Place, x: Place, s: Place, **sliding: Any) -> None:
    windows = Windows.over(x, **sliding)
    numbers = np.arange(math.prod(windows.size), dtype=x.dtype).reshape(*windows.size, 1)
    passes = [(c.place(numbers[q][0]), some, entries) for q, some, entries in windows.offsets()]
    top, winner = (c.variable(s.shape, x.dtype, fill) for fill in (-math.inf, 0.0))
    for number, some, entries in reversed(passes):  # The first of equals is the last to win.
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


def average_pool(c: CSource, result: Place, x: Place, **sliding: Any) -> None:
    windows = Windows.over(x, **sliding)
    _fold_in_c(c, result, add, 0.0, x, windows)
    c.assign(result, divide, result, c.place(real_entries(windows, x.dtype)))


def spread(c: CSource, result: Place, s: Place, like: Array, **sliding: Any) -> None:
    windows = Windows.over(like, **sliding)
    counts = c.place(real_entries(windows, s.dtype))
    c.each("{0} = 0;", result)
    shares = c.assign(c.variable(s.shape, s.dtype), divide, s, counts)
    for _, some, entries in windows.offsets():
        c.assign(result[entries], add, result[entries], shares[some])
