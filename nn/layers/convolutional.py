"""Layers that slide a window along a sequence or over an image. Channels come last."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import autograd_lite as ag
from autograd_lite import Tensor
from autograd_lite.core.floats import Shape
from autograd_lite.engine import Operand
from nn.layers import activations
from nn.layers.inputs import InputShape, require_axes
from nn.layers.module import Module
from nn.layers.sliding.convolution import convolve
from nn.layers.sliding.pooling import average_pool, max_pool
from nn.layers.weighted import Weighted, labelled
from nn.lookup import choice, whole_number

Lengths: TypeAlias = int | Sequence[int]  # One for all the axes, or one for each.

_AXES = {1: ("steps", "channels"), 2: ("height", "width", "channels")}


class _Sliding(Module):
    """A layer with a window, strides and padding."""

    rank: int  # the number of axes along which the window slides
    strides: Shape
    padding: str

    def _for_each_axis(self, name: str, given: Lengths) -> Shape:
        lengths = given if isinstance(given, Sequence) else [given] * self.rank
        if len(lengths) != self.rank:
            raise ValueError(f"{name} must be one number, or a tuple of {self.rank}, not {given}.")
        return tuple(whole_number(name, n) for n in lengths)

    def _margins(self, x: Tensor, window: Shape) -> tuple[tuple[int, int], ...]:
        """The padding before and after each axis. If it is odd, more comes after."""
        require_axes(self.name, x.shape, *_AXES[self.rank])
        lengths = x.shape[1:-1]
        if self.padding == "causal":
            return ((window[0] - 1, 0),)
        if self.padding == "same":
            totals = [max(w - (n % s or s), 0) for n, w, s in zip(lengths, window, self.strides)]
            return tuple((total // 2, total - total // 2) for total in totals)
        if any(w > n for w, n in zip(window, lengths)):
            raise ValueError(
                f"The window of {self.name}, {window}, is larger than its input, {lengths}. Use a "
                'smaller kernel or pool, padding="same", or fewer layers that shrink the input.'
            )
        return ((0, 0),) * self.rank


class _Conv(_Sliding, Weighted):
    def __init__(
        self,
        filters: int,
        kernel_size: Lengths,
        strides: Lengths = 1,
        padding: str = "valid",
        *,
        dilation_rate: Lengths = 1,
        activation: activations.Choice = None,
        use_bias: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.filters = whole_number("filters", filters)
        self.kernel_size = self._for_each_axis("kernel_size", kernel_size)
        self.strides = self._for_each_axis("strides", strides)
        self.dilation_rate = self._for_each_axis("dilation_rate", dilation_rate)
        paddings = ("valid", "same", "causal") if self.rank == 1 else ("valid", "same")
        self.padding = choice("padding", padding, *paddings)
        self.activation, self.use_bias = activations.get(activation), bool(use_bias)

    def build(self, input_shape: InputShape) -> None:
        require_axes(self.name, input_shape, *_AXES[self.rank])
        shape = (*self.kernel_size, input_shape[-1], self.filters)
        self.kernel = self.add_weight(shape, self.kernel_initializer, name=self._label(".kernel"))
        if self.use_bias:
            self.bias = self.add_weight(
                shape[-1:], self.bias_initializer, name=self._label(".bias")
            )

    def call(self, x: Tensor) -> Operand:
        window = tuple((n - 1) * gap + 1 for n, gap in zip(self.kernel_size, self.dilation_rate))
        margins, x = self._margins(x, window), self._fitted_to(x, self.kernel, axis=-2)
        a = convolve(x, self.kernel, self.strides, margins, self.dilation_rate)
        if self.use_bias:
            a = a + self.bias
        return labelled(self._label(), self.activation(a), since=a)


class Conv1D(_Conv):
    """Convolves sequences with a kernel of shape (steps, channels, filters)."""

    rank = 1


class Conv2D(_Conv):
    """Convolves images with a kernel of shape (height, width, channels, filters).

    >>> nn.Conv2D(8, 3, activation="relu")(np.ones((1, 28, 28, 1))).shape
    (1, 26, 26, 8)
    """

    rank = 2


class _Pooling(_Sliding):
    """Keeps the maximum or the mean of each window."""

    pool: Callable[..., Operand]

    def __init__(
        self,
        pool_size: Lengths = 2,
        strides: Lengths | None = None,
        padding: str = "valid",
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.pool_size = self._for_each_axis("pool_size", pool_size)
        self.strides = self._for_each_axis("strides", pool_size if strides is None else strides)
        self.padding = choice("padding", padding, "valid", "same")

    def call(self, x: Tensor) -> Operand:
        return type(self).pool(x, self.pool_size, self.strides, self._margins(x, self.pool_size))


class MaxPooling1D(_Pooling):
    rank, pool = 1, max_pool


class MaxPooling2D(_Pooling):
    rank, pool = 2, max_pool


MaxPool1D, MaxPool2D = MaxPooling1D, MaxPooling2D


class AveragePooling1D(_Pooling):
    rank, pool = 1, average_pool


class AveragePooling2D(_Pooling):
    rank, pool = 2, average_pool


class _GlobalPooling(Module):
    """Keeps the maximum or the mean of each whole channel."""

    rank: int
    pool: Callable[..., Operand]

    def __init__(self, *, keepdims: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.keepdims = bool(keepdims)

    def call(self, x: Tensor) -> Operand:
        require_axes(self.name, x.shape, *_AXES[self.rank])
        return type(self).pool(x, tuple(range(1, self.rank + 1)), keepdims=self.keepdims)


class GlobalAveragePooling1D(_GlobalPooling):
    rank, pool = 1, ag.mean


class GlobalAveragePooling2D(_GlobalPooling):
    rank, pool = 2, ag.mean


class GlobalMaxPooling1D(_GlobalPooling):
    rank, pool = 1, ag.max


class GlobalMaxPooling2D(_GlobalPooling):
    rank, pool = 2, ag.max
