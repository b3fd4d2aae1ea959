"""Convolution, (x ⋆ W)[p] = Σ_q x[p + q] W[q], and the two ops that give its gradients.

All three are sums of the same terms x[p + q] W[q] s[p], each with one factor left out. So the rules
of each are the other two, and derivatives of every order need no further op.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_lite.core.floats import Array, Shape, as_operands, shape_of
from autograd_lite.engine import Operand
from autograd_lite.ops.linalg import chain_matmul, matmul_op
from autograd_lite.ops.record import Primitive, structural
from autograd_lite.ops.shapes import reshape, reshape_like, transpose
from autograd_lite.ops.windows import Padding, Windows, checked, place_text

# The definitions. With one window to a row, each is a matrix product.


def _rows(x: Operand, kernel: Operand, **sliding: Any) -> Operand:
    windows = Windows.over(x, kernel.shape[:-2], **sliding)
    entries = windows.without_padding(windows.gather(x))
    return reshape(entries, (-1, math.prod(kernel.shape[:-1])))


def _matrix(x: Operand) -> Operand:
    return reshape(x, (-1, x.shape[-1]))


def _convolve(x: Operand, kernel: Operand, **sliding: Any) -> Operand:
    counts = Windows.over(x, kernel.shape[:-2], **sliding).counts
    product = matmul_op(_rows(x, kernel, **sliding), _matrix(kernel))
    return reshape(product, (-1, *counts, kernel.shape[-1]))


def _to_input(s: Operand, kernel: Operand, like: Operand, **sliding: Any) -> Operand:
    windows = Windows.over(like, kernel.shape[:-2], **sliding)
    product = chain_matmul(_matrix(s), transpose(_matrix(kernel)))
    entries = reshape(product, (-1, *windows.counts, *kernel.shape[:-1]))
    return windows.add_back(windows.without_padding(entries), like)


def _to_kernel(x: Operand, s: Operand, like: Operand, **sliding: Any) -> Operand:
    return reshape_like(chain_matmul(transpose(_rows(x, like, **sliding)), _matrix(s)), like)


# The same on arrays, a few examples at a time, so that their windows stay in the cache.

_CACHED = 2**18  # entries


def _few_at_a_time(s: Array, kernel: Array) -> list[slice]:
    step = max(1, _CACHED // math.prod((*s.shape[1:-1], *kernel.shape[:-1])))
    return [slice(start, start + step) for start in range(0, len(s), step)]


def _convolve_arrays(x: Array, kernel: Array, **sliding: Any) -> Array:
    windows = Windows.over(x, kernel.shape[:-2], **sliding)
    entries, matrix = windows.view(x), _matrix(kernel)
    result = np.empty((len(x), *windows.counts, kernel.shape[-1]), np.result_type(x, kernel))
    for few in _few_at_a_time(result, kernel):
        np.matmul(entries[few].reshape(-1, len(matrix)), matrix, out=_matrix(result[few]))
    return result


def _to_input_arrays(s: Array, kernel: Array, like: Array, **sliding: Any) -> Array:
    offsets = list(Windows.over(like, kernel.shape[:-2], **sliding).offsets())
    result = np.zeros(like.shape, like.dtype)
    for few in _few_at_a_time(s, kernel):
        rows, shape = _matrix(s[few]), (*s[few].shape[:-1], -1)
        for q, windows, entries in offsets:
            result[few][entries] += chain_matmul.array(rows, kernel[q].T).reshape(shape)[windows]
    return result


def _to_kernel_arrays(x: Array, s: Array, like: Array, **sliding: Any) -> Array:
    entries = Windows.over(x, like.shape[:-2], **sliding).view(x)
    total = _matrix(np.zeros(like.shape, like.dtype))
    for few in _few_at_a_time(s, like):
        total += chain_matmul.array(entries[few].reshape(-1, len(total)).T, _matrix(s[few]))
    return np.reshape(total, like.shape)


# The same in C, whose matrix product reads the windows where they lie.


def _windows_in_c(c: Any, x: Any, windows: Windows) -> Any:
    if np.any(windows.padding):
        lengths = [n + sum(pads) for n, pads in zip(windows.lengths, windows.padding)]
        inside = [slice(pads[0], pads[0] + n) for n, pads in zip(windows.lengths, windows.padding)]
        padded = c.variable((x.shape[0], *lengths, x.shape[-1]), x.dtype, fill=0.0)
        c.each("{0} = {1};", padded[(slice(None), *inside)], x)
        x = padded
    return x.at(windows.view_of_padded(x.positions))


def _convolve_in_c(c: Any, result: Any, x: Any, kernel: Any, **sliding: Any) -> None:
    entries = _windows_in_c(c, x, Windows.over(x, kernel.shape[:-2], **sliding))
    c.contract(result, matmul_op, entries, kernel)


def _to_input_in_c(c: Any, result: Any, s: Any, kernel: Any, like: Array, **sliding: Any) -> None:
    """Lay s out where its windows end, among zeros, and convolve that with the mirrored kernel."""
    windows = Windows.over(like, kernel.shape[:-2], **sliding)
    rank = len(windows.size)
    lengths, spaced, wanted = [], [slice(None)], [slice(None)]
    for count, (length, size, stride, pads, gap) in zip(windows.counts, zip(*windows)):
        reach = (size - 1) * gap
        lengths.append(length + sum(pads) + reach)
        spaced.append(slice(reach, reach + count * stride, stride))
        wanted.append(slice(pads[0], pads[0] + length + reach))
    padded = c.variable((s.shape[0], *lengths, s.shape[-1]), s.dtype, fill=0.0)
    c.each("{0} = {1};", padded[tuple(spaced)], s)
    padded = padded[tuple(wanted)]
    back = Windows.over(padded, windows.size, (1,) * rank, ((0, 0),) * rank, windows.dilation)
    mirrored = kernel.at(np.flip(kernel.positions, tuple(range(rank))).mT)
    c.contract(result, chain_matmul, _windows_in_c(c, padded, back), mirrored)


def _to_kernel_in_c(c: Any, result: Any, x: Any, s: Any, like: Array, **sliding: Any) -> None:
    entries = _windows_in_c(c, x, Windows.over(x, like.shape[:-2], **sliding))
    by_offset = np.roll(range(len(entries.shape)), like.ndim - 1)
    c.contract(result, chain_matmul, entries.at(entries.positions.transpose(by_offset)), s)


def _axes(result: Shape, shapes: list[Shape], **_: Any) -> list[list[int | None]]:
    positions, last = [None] * (len(result) - 2), len(result) - 1
    return [[0, *positions, -1], [*positions, -1, last]]


def _input_axes(result: Shape, shapes: list[Shape], **_: Any) -> list[list[int | None]]:
    positions, last = [None] * (len(result) - 2), len(result) - 1
    return [[0, *positions, -1], [*positions, last, -1], [*range(len(result))]]


def _kernel_axes(result: Shape, shapes: list[Shape], **_: Any) -> list[list[int | None]]:
    positions, last = [None] * (len(result) - 2), len(result) - 1
    return [[-1, *positions, last - 1], [-1, *positions, last], [*range(len(result))]]


def _written(symbol: str, formula: str, if_plain: str = "") -> dict[str, Any]:
    def legend(mark: str, **sliding: Any) -> str:
        place = place_text(**sliding)
        return (if_plain if if_plain and place == "p + q" else formula).format(mark, place=place)

    return {"layout": "sliding", "symbol": symbol, "legend": legend}


convolve_op: Primitive = structural(
    "convolve", _convolve_arrays,
    lambda g, y, x, kernel, **sliding: convolve_to_input(g, kernel, x, **sliding),
    lambda g, y, x, kernel, **sliding: convolve_to_kernel(x, g, kernel, **sliding),
    linear=True, axes=_axes, definition=_convolve, c_loops=_convolve_in_c,
    **_written("⋆", "(z {} W)[p] = Σ_q z[{place}] W[q]"),
)  # fmt: skip
convolve_to_input: Primitive = structural(
    "convolve_to_input", _to_input_arrays,
    lambda g, y, s, kernel, like, **sliding: convolve_op(g, kernel, **sliding),
    lambda g, y, s, kernel, like, **sliding: convolve_to_kernel(g, s, kernel, **sliding),
    None,
    linear=True, like=2, axes=_input_axes, definition=_to_input, c_loops=_to_input_in_c,
    **_written(
        "∗", "(s {} Wᵀ)[r] = Σ_p Σ_q [r = {place}] s[p] W[q]ᵀ",
        "(s {} Wᵀ)[p] = Σ_q s[p − q] W[q]ᵀ",
    ),
)  # fmt: skip
convolve_to_kernel: Primitive = structural(
    "convolve_to_kernel", _to_kernel_arrays,
    lambda g, y, x, s, like, **sliding: convolve_to_input(s, g, x, **sliding),
    lambda g, y, x, s, like, **sliding: convolve_op(x, g, **sliding),
    None,
    linear=True, like=2, axes=_kernel_axes, definition=_to_kernel, c_loops=_to_kernel_in_c,
    **_written("⋆", "(z {} s)[q] = Σ_p z[{place}]ᵀ s[p]"),
)  # fmt: skip


def convolve(
    x: Operand, kernel: Operand, strides: Shape, padding: Padding, dilation: Shape
) -> Operand:
    """Slide `kernel`, which is (*window, channels, filters), over (examples, *lengths, channels).

    The other arguments have an entry for each length. Padding is zeros, as (before, after).
    """
    x, kernel = as_operands((x, kernel))
    shape, size = shape_of(x), shape_of(kernel)[:-2]
    sliding = checked("convolve", shape, size, padding, strides=strides, dilation=dilation)
    if kernel.shape[-2] != shape[-1] or not kernel.size:
        raise ValueError(
            f"An input of shape {shape} has {shape[-1]} channels, so convolve needs a kernel of "
            f"shape (*window, {shape[-1]}, filters), not {kernel.shape}."
        )
    return convolve_op(x, kernel, **sliding)
