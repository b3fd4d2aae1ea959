"""Layers that standardize, x̂ = (x − μ) / σ, and then give γ x̂ + β."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

import autograd_lite as ag
from autograd_lite import Tensor
from autograd_lite.core.floats import Shape
from autograd_lite.engine import Operand
from autograd_lite.ops.normalization import standardize
from nn.layers import initializers
from nn.layers.context import REHEARSAL, context, within
from nn.layers.inputs import InputShape
from nn.layers.weighted import Weighted, labelled
from nn.lookup import number


class _Normalization(Weighted):
    """γ and β have an entry for each place along `axis`."""

    _weight_kinds: Mapping[str, str] = {"gamma": "ones", "beta": "zeros"}
    gamma_initializer: initializers.Initializer
    beta_initializer: initializers.Initializer

    def __init__(
        self,
        axis: int | Sequence[int] = -1,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.axis, self.epsilon = axis, number("epsilon", epsilon)
        self.center, self.scale = bool(center), bool(scale)

    def build(self, input_shape: InputShape) -> None:
        self.lengths = tuple(input_shape[at] for at in self._axes(len(input_shape)))
        if None in self.lengths:
            raise ValueError(f"axis={self.axis} is the examples' axis. Name that of the features.")
        if self.scale:
            self.gamma = self.add_weight(self.lengths, self.gamma_initializer, name="γ")
        if self.center:
            self.beta = self.add_weight(self.lengths, self.beta_initializer, name="β")

    def call(self, x: Tensor) -> Operand:
        axes = self._axes(x.ndim)
        if tuple(x.shape[at] for at in axes) != self.lengths:
            raise ValueError(
                f"{self.name} was built for lengths {self.lengths} along axis {self.axis}, but its "
                f"input has shape {x.shape}. Use another layer for that input."
            )
        if x.dtype != self.dtype:
            x = x.astype(self.dtype)
        y = labelled("x̂", self.standardized(x, axes))
        if self.scale:
            y = y * _lined_up(self.gamma, x, axes)
        if self.center:
            y = y + _lined_up(self.beta, x, axes)
        return y

    def standardized(self, x: Tensor, axes: Shape) -> Operand:
        raise NotImplementedError

    def _axes(self, rank: int) -> Shape:
        return tuple(sorted(normalize_axis_tuple(self.axis, rank, f"The axis of {self.name}")))


def _lined_up(weight: Tensor, x: Tensor, axes: Shape) -> Operand:
    """Give `weight` a shape to broadcast along these axes of `x`."""
    key = tuple(np.s_[:] if at in axes else None for at in range(axes[0], x.ndim))
    return weight[key] if None in key else weight


class LayerNormalization(_Normalization):
    """Takes μ and σ within each example, along `axis`.

    >>> nn.LayerNormalization(epsilon=0)([[1.0, 5.0]]).data.tolist()
    [[-1.0, 1.0]]
    """

    def standardized(self, x: Tensor, axes: Shape) -> Operand:
        return standardize(x, axes, self.epsilon)


class BatchNormalization(_Normalization):
    """Takes μ and σ across the batch while it trains, and otherwise uses their moving averages."""

    reads_the_batch = True

    def __init__(
        self,
        axis: int = -1,
        momentum: float = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        *,
        moving_mean_initializer: initializers.Choice = "zeros",
        moving_variance_initializer: initializers.Choice = "ones",
        **options: Any,
    ) -> None:
        super().__init__(axis, epsilon, center, scale, **options)
        self.momentum = 1.0 if momentum == 1 else number("momentum", momentum, below=1)
        self.moving_mean_initializer = initializers.get(moving_mean_initializer)
        self.moving_variance_initializer = initializers.get(moving_variance_initializer)

    def build(self, input_shape: InputShape) -> None:
        super().build(input_shape)
        self.moving_mean = self.add_weight(
            self.lengths, self.moving_mean_initializer, name="μ", trainable=False
        )
        self.moving_variance = self.add_weight(
            self.lengths, self.moving_variance_initializer, name="var", trainable=False
        )

    def call(self, x: Tensor, training: int | None = None) -> Operand:
        if training is None:
            training = context.training
        with within(training=training):
            return super().call(x)

    def standardized(self, x: Tensor, axes: Shape) -> Operand:
        if not (self.trainable and (context.training or context.training is REHEARSAL)):
            mean, variance = (
                _lined_up(w, x, axes) for w in (self.moving_mean, self.moving_variance)
            )
            return (x - mean) / ag.sqrt(variance + self.epsilon)
        others, kept = tuple(at for at in range(x.ndim) if at not in axes), self.momentum
        if context.training:
            self.update_weight(
                self.moving_mean, lambda old: kept * old + (1 - kept) * ag.mean(x, others)
            )
            self.update_weight(
                self.moving_variance, lambda old: kept * old + (1 - kept) * ag.var(x, others)
            )
        return standardize(x, others, self.epsilon)
