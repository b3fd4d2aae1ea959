"""Convolution, (x ⋆ W)[p] = Σ_q x[p + q] W[q], and the two ops that give its gradients.

All three are sums of the same terms x[p + q] W[q] s[p], each with one factor left out. So the rules
of each are the other two, and derivatives of every order need no further op.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from autograd_lite.core.floats import Array, Shape, as_operands, shape_of
from autograd_lite.engine import Op, Operand
from autograd_lite.ops.linalg import chain_matmul, matmul_op
from autograd_lite.ops.record import structural
from autograd_lite.ops.shapes import reshape, reshape_like, transpose
from nn.layers.sliding import c_loops
from nn.layers.sliding.windows import Padding, Windows, checked, room

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from autograd_lite.formulas.entries import Entries, Indexed
    from autograd_lite.formulas.expressions import Term
    from autograd_lite.formulas.indices import Place, Places


class _Sliding(TypedDict):
    """The settings of these ops."""

    strides: Shape
    padding: Padding
    dilation: Shape


# The definitions. With one window to a row, each is a matrix product.


def _rows(x: Operand, kernel: Operand, **sliding: Unpack[_Sliding]) -> Operand:
    windows = Windows.over(x, kernel.shape[:-2], **sliding)
    entries = windows.without_padding(windows.gather(x))
    return reshape(entries, (-1, math.prod(kernel.shape[:-1])))


def _matrix(x: Operand) -> Operand:
    return x.reshape(-1, x.shape[-1])


def _convolve(x: Operand, kernel: Operand, **sliding: Unpack[_Sliding]) -> Operand:
    counts = Windows.over(x, kernel.shape[:-2], **sliding).counts
    product = matmul_op(_rows(x, kernel, **sliding), _matrix(kernel))
    return reshape(product, (-1, *counts, kernel.shape[-1]))


def _to_input(s: Operand, kernel: Operand, like: Operand, **sliding: Unpack[_Sliding]) -> Operand:
    windows = Windows.over(like, kernel.shape[:-2], **sliding)
    product = chain_matmul(_matrix(s), transpose(_matrix(kernel)))
    entries = reshape(product, (-1, *windows.counts, *kernel.shape[:-1]))
    return windows.add_back(windows.without_padding(entries), like)


def _to_kernel(x: Operand, s: Operand, like: Operand, **sliding: Unpack[_Sliding]) -> Operand:
    return reshape_like(chain_matmul(transpose(_rows(x, like, **sliding)), _matrix(s)), like)


# The same on arrays, a few examples at a time, so that their windows stay in the cache.


def _rows_in_groups(x: Array, windows: Windows) -> Iterator[tuple[slice, Array]]:
    entries, rank = windows.view(x), len(windows.size)
    width = math.prod(entries.shape[1 + rank :])
    for few in windows.few_at_a_time(x):
        if x.shape[-1] > 3:
            yield few, entries[few].reshape(-1, width)
        else:  # NumPy copies long runs the fastest, and with few channels those go across windows
            by_column = np.moveaxis(entries[few], range(1 + rank), range(-1 - rank, 0))
            yield few, by_column.reshape(width, -1).T


def _convolve_arrays(
    x: Array, kernel: Array, out: Array | None = None, **sliding: Unpack[_Sliding]
) -> Array:
    windows = Windows.over(x, kernel.shape[:-2], **sliding)
    result = room(out, (len(x), *windows.counts, kernel.shape[-1]), np.result_type(x, kernel))
    for few, rows in _rows_in_groups(x, windows):
        np.matmul(rows, _matrix(kernel), out=_matrix(result[few]))
    return result


def _to_input_arrays(
    s: Array, kernel: Array, like: Array, out: Array | None = None, **sliding: Unpack[_Sliding]
) -> Array:
    windows = Windows.over(like, kernel.shape[:-2], **sliding)
    offsets, transposed = list(windows.offsets()), np.ascontiguousarray(kernel.mT)
    result = room(out, like.shape, like.dtype)
    for few in windows.few_at_a_time(like):
        result[few] = 0
        shares = chain_matmul.array(_matrix(s[few]), transposed)
        shares = shares.reshape(*windows.size, *s[few].shape[:-1], -1)
        for q, some, entries in offsets:
            result[few][entries] += shares[q][some]
    return result


def _to_kernel_arrays(x: Array, s: Array, like: Array, **sliding: Unpack[_Sliding]) -> Array:
    total = _matrix(np.zeros(like.shape, like.dtype))
    for few, rows in _rows_in_groups(x, Windows.over(x, like.shape[:-2], **sliding)):
        total += chain_matmul.array(rows.T, _matrix(s[few]))
    return np.reshape(total, like.shape)


def _axes(result: Shape, shapes: list[Shape], **_: object) -> list[list[int | None]]:
    positions, last = [None] * (len(result) - 2), len(result) - 1
    return [[0, *positions, -1], [*positions, -1, last]]


def _input_axes(result: Shape, shapes: list[Shape], **_: object) -> list[list[int | None]]:
    positions, last = [None] * (len(result) - 2), len(result) - 1
    return [[0, *positions, -1], [*positions, last, -1], [*range(len(result))]]


def _kernel_axes(result: Shape, shapes: list[Shape], **_: object) -> list[list[int | None]]:
    positions, last = [None] * (len(result) - 2), len(result) - 1
    return [[-1, *positions, last - 1], [-1, *positions, last], [*range(len(result))]]


# The same for one entry, as a formula prints it.


def _convolve_entry(
    write: Entries, at: Places, x: Indexed, kernel: Indexed, **sliding: Unpack[_Sliding]
) -> Term:
    i, *p, m = at
    *q, j = write.new(kernel.shape[:-1])
    return write.sum([*q, j], x(i, *read_at(p, q, **sliding), j) * kernel(*q, j, m))


def _to_input_entry(
    write: Entries,
    at: Places,
    s: Indexed,
    kernel: Indexed,
    like: Indexed,
    **sliding: Unpack[_Sliding],
) -> Term:
    i, *r, j = at
    q, (m,) = write.new(kernel.shape[:-2]), write.new(kernel.shape[-1:])
    if set(sliding["strides"]) == {1}:  # Then r is read by the windows p = r − q.
        p = [own * 2 - read for own, read in zip(r, read_at(r, q, **sliding))]
        return write.sum([*q, m], s(i, *p, m) * kernel(*q, j, m))
    windows = write.new(s.shape[1:-1])
    reads_it = write.coincide(r, read_at(windows, q, **sliding), like.shape[1:-1])
    return write.sum([*windows, *q, m], reads_it * s(i, *windows, m) * kernel(*q, j, m))


def _to_kernel_entry(
    write: Entries, at: Places, x: Indexed, s: Indexed, like: Indexed, **sliding: Unpack[_Sliding]
) -> Term:
    *q, j, m = at
    i, *p = write.new(s.shape[:-1])
    return write.sum([i, *p], x(i, *read_at(p, q, **sliding), j) * s(i, *p, m))


def read_at(
    windows: Sequence[Place], offsets: Sequence[Place], strides: Shape, padding: Padding,
    dilation: Shape | None = None,
) -> list[Place]:  # fmt: skip
    """Where entry q of window p lies, along each axis."""
    along = zip(windows, offsets, strides, dilation or [1] * len(strides), padding)
    return [p * stride + q * gap - before for p, q, stride, gap, (before, _) in along]


convolve_op: Op = structural(
    "convolve", _convolve_arrays,
    lambda g, y, x, kernel, **sliding: convolve_to_input(g, kernel, x, **sliding),
    lambda g, y, x, kernel, **sliding: convolve_to_kernel(x, g, kernel, **sliding),
    linear=True, axes=_axes, definition=_convolve, c_loops=c_loops.convolve,
    layout="sliding", symbol="⋆", entry=_convolve_entry,
)  # fmt: skip
convolve_to_input: Op = structural(
    "convolve_to_input", _to_input_arrays,
    lambda g, y, s, kernel, like, **sliding: convolve_op(g, kernel, **sliding),
    lambda g, y, s, kernel, like, **sliding: convolve_to_kernel(g, s, kernel, **sliding),
    None,
    linear=True, like=2, axes=_input_axes, definition=_to_input, c_loops=c_loops.to_input,
    layout="sliding", symbol="∗", entry=_to_input_entry,
)  # fmt: skip
convolve_to_kernel: Op = structural(
    "convolve_to_kernel", _to_kernel_arrays,
    lambda g, y, x, s, like, **sliding: convolve_to_input(s, g, x, **sliding),
    lambda g, y, x, s, like, **sliding: convolve_op(x, g, **sliding),
    None,
    linear=True, like=2, axes=_kernel_axes, definition=_to_kernel, c_loops=c_loops.to_kernel,
    layout="sliding", symbol="⋄", entry=_to_kernel_entry,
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
