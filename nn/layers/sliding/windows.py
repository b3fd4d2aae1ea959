"""The windows that convolution and pooling slide over x, which is (examples, *positions, channels).

They are given twice: by indexing, for definitions that anyone can read, and as views, for speed.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from autograd_lite.core.floats import Array, Shape
from autograd_lite.engine import Operand, Settings
from autograd_lite.ops.indexing import ARRAY, WHOLE, index, scatter
from autograd_lite.ops.piecewise import where

Padding = tuple[tuple[int, int], ...]

_CACHED = 2**17  # So many entries fit in the cache.


class Windows(NamedTuple):
    """Entry q of window p lies at p × stride + q × dilation − padding before, along each axis."""

    lengths: Shape
    size: Shape
    strides: Shape
    padding: Padding
    dilation: Shape

    @classmethod
    def over(
        cls, x: Operand, size: Shape, strides: Shape, padding: Padding, dilation: Shape = ()
    ) -> Windows:
        return cls(x.shape[1:-1], size, strides, padding, dilation or (1,) * len(size))

    @property
    def counts(self) -> Shape:
        """How many windows fit along each axis."""
        return tuple(
            (length + sum(pads) - (size - 1) * gap - 1) // stride + 1
            for length, size, stride, pads, gap in zip(*self)
        )

    @property
    def inner_axes(self) -> Shape:
        """Of the result of `gather`, the axes that run within a window."""
        return tuple(range(1 + len(self.size), 1 + 2 * len(self.size)))

    def places(self) -> list[Array]:
        """For each axis, where the entries lie. They broadcast to (*counts, *size)."""
        grid = np.indices((*self.counts, *self.size), sparse=True)
        along = zip(grid, grid[len(self.size) :], self.strides, self.dilation, self.padding)
        return [p * stride + q * gap - before for p, q, stride, gap, (before, _) in along]

    def gather(self, x: Operand) -> Operand:
        """(examples, *counts, *size, channels). Padding repeats the nearest real entry."""
        return index(x, *self._nearest(), key=self._key())

    def add_back(self, entries: Operand, like: Operand) -> Operand:
        """Add each entry into zeros, where `gather` took it from."""
        return scatter(entries, like, *self._nearest(), key=self._key())

    def without_padding(self, entries: Operand) -> Operand:
        """Gathered entries, with zeros in the padding."""
        for places, nearest in zip(self.places(), self._nearest()):
            if (places != nearest).any():
                entries = where((places == nearest)[..., None], entries, 0.0)
        return entries

    def _nearest(self) -> list[Array]:
        return [at.clip(0, length - 1) for at, length in zip(self.places(), self.lengths)]

    def _key(self) -> tuple[object, ...]:
        return WHOLE, *[ARRAY] * len(self.size)

    def view(self, x: Array) -> Array:
        """What `gather` gives, with zeros in the padding, as a view of the padded array."""
        padding = [(0, 0), *self.padding, (0, 0)]
        return self.view_of_padded(np.pad(x, padding) if np.any(padding) else x)

    def view_of_padded(self, x: Array) -> Array:
        example, *along, channel = x.strides
        steps = [*map(operator.mul, along, self.strides), *map(operator.mul, along, self.dilation)]
        shape = (len(x), *self.counts, *self.size, x.shape[-1])
        return np.lib.stride_tricks.as_strided(x, shape, (example, *steps, channel))

    def few_at_a_time(self, x: Array) -> list[slice]:
        """The examples, in groups whose windows fit in the cache."""
        step = max(1, _CACHED // math.prod((*self.counts, *self.size, x.shape[-1])))
        return [slice(start, start + step) for start in range(0, len(x), step)]

    def offsets(self) -> Iterator[tuple[Shape, tuple[slice, ...], tuple[slice, ...]]]:
        """For each q: q, the windows in which that entry is real, and where in x those lie."""
        for q in itertools.product(*map(range, self.size)):
            windows, entries = [slice(None)], [slice(None)]
            for at, count, (length, _, stride, pads, gap) in zip(q, self.counts, zip(*self)):
                shift = at * gap - pads[0]
                first = max(0, -(shift // stride))
                end = max(first, min(count, -((shift - length) // stride)))
                windows.append(slice(first, end))
                entries.append(slice(first * stride + shift, end * stride + shift, stride))
            if all(some.start < some.stop for some in windows[1:]):
                yield q, tuple(windows), tuple(entries)


def room(out: Array | None, shape: Shape, dtype: DTypeLike) -> Array:
    """An array for a kernel's result: the spare one that compiled code offers, if it will do."""
    return out if out is not None and out.flags.c_contiguous else np.empty(shape, dtype)


def fold(
    combine: np.ufunc, start: float, x: Array, windows: Windows, out: Array | None = None
) -> Array:
    result = room(out, (len(x), *windows.counts, x.shape[-1]), x.dtype)
    offsets = list(windows.offsets())
    for few in windows.few_at_a_time(x):
        result[few] = start
        for _, some, entries in offsets:
            combine(result[few][some], x[few][entries], out=result[few][some])
    return result


def real_entries(windows: Windows, dtype: DTypeLike) -> Array:
    """How many entries of each window are not padding."""
    return fold(np.add, 0.0, np.ones((1, *windows.lengths, 1), dtype), windows).squeeze(0)


def checked(
    name: str,
    shape: Shape,
    size: Sequence[int],
    padding: Sequence[Sequence[int]],
    **steps: Sequence[int],
) -> Settings:
    """The settings of a sliding op as tuples, if they suit an input of this shape."""
    size = tuple(map(operator.index, size))
    pads = tuple((operator.index(before), operator.index(after)) for before, after in padding)
    steps = {key: tuple(map(operator.index, value)) for key, value in steps.items()}
    if not size or len(shape) != len(size) + 2:
        raise ValueError(
            f"{name} with a window of {size} needs (examples, {'length, ' * len(size)}channels), "
            f"but got shape {shape}. If there is no channel axis, add one with x[..., None]."
        )
    settings: Settings = {**steps, "padding": pads}
    for key, value in {"size": size, **settings}.items():
        least = int(key != "padding")
        if len(value) != len(size) or np.min(value) < least:
            raise ValueError(
                f"{name} needs {key} of at least {least} for each of {len(size)} axes, not {value}."
            )
    dilation = tuple(steps.get("dilation", [1] * len(size)))
    if (
        min(*Windows(shape[1:-1], size, tuple(steps["strides"]), pads, dilation).counts, *shape[1:])
        < 1
    ):
        raise ValueError(
            f"{name} has a window of {size}, with dilation {dilation}, which is larger than its "
            f"input of shape {shape}. Use a smaller window, or add padding."
        )
    return settings
