"""The layers that have no weights of their own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import autograd_lite as ag
from autograd_lite import Tensor
from autograd_lite.core.floats import Array
from autograd_lite.core.mode import mode
from autograd_lite.engine import Operand, greater
from nn.layers import activations
from nn.layers.context import context
from nn.layers.module import Module
from nn.lookup import number, whole_number
from nn.randomness import shared_generator


class Activation(Module):
    """Applies an activation, as a layer of its own."""

    def __init__(
        self, activation: activations.Choice, name: str | None = None, **options: Any
    ) -> None:
        super().__init__(name, **options)
        self.activation = activations.get(activation)

    def call(self, x: Tensor) -> Operand:
        return self.activation(x)


class ReLU(Module):
    """Gives x from `threshold` up to `max_value`, and `negative_slope * (x - threshold)` below."""

    def __init__(
        self,
        max_value: float | None = None,
        negative_slope: float = 0.0,
        threshold: float = 0.0,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.max_value = None if max_value is None else number("max_value", max_value)
        self.negative_slope = number("negative_slope", negative_slope)
        self.threshold = number("threshold", threshold)

    def call(self, x: Tensor) -> Operand:
        slope, start = self.negative_slope, self.threshold
        z = ag.where(greater(x, start), x, slope * (x - start)) if slope or start else ag.relu(x)
        return ag.clip(z, None, self.max_value)


class Dropout(Module):
    """While training, zeroes each entry with probability `rate`, and scales the rest to match.

    >>> nn.Dropout(0.5)([[1.0, 2.0]], training=False).data.tolist()
    [[1.0, 2.0]]
    """

    only_in_training = "no dropout"

    def __init__(self, rate: float, *, seed: int | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.rate = number("rate", rate, below=1)
        self.generator = None if seed is None else np.random.default_rng(seed)

    def call(self, x: Tensor, training: int | None = None) -> Operand:
        if training is None:
            training = context.training
        if not (training and context.drops_out and self.rate):
            return x
        generator = self.generator or context.generator
        shape, rate, scale = x.shape, self.rate, x.dtype.type(1 / (1 - self.rate))

        def mask() -> Array:
            kept = (generator or shared_generator()).random(shape, np.float32) >= rate
            return np.asarray(kept * scale)

        if not mode.tracing:
            return x * mask()
        from autograd_lite.graph.tracing import drawn

        return x * drawn(mask, like=x)  # Compiled code draws a new mask for each step.


class Flatten(Module):
    """Lays each example out as one row."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)

    def call(self, x: Tensor) -> Operand:
        return x.reshape(-1, math.prod(x.shape[1:]))


class Reshape(Module):
    """Gives each example this shape, of which one length may be -1."""

    def __init__(self, target_shape: Sequence[int], **options: Any) -> None:
        super().__init__(**options)
        if not isinstance(target_shape, Sequence) or list(target_shape).count(-1) > 1:
            raise ValueError(f"Reshape takes a tuple with at most one -1, not {target_shape!r}.")
        self.target_shape = tuple(
            -1 if n == -1 else whole_number("Each length but -1", n) for n in target_shape
        )

    def call(self, x: Tensor) -> Operand:
        size, given = math.prod(x.shape[1:]), abs(math.prod(self.target_shape))
        shape = [size // given if n == -1 else n for n in self.target_shape]
        if math.prod(shape) != size:
            raise ValueError(
                f"{self.name} cannot give shape {self.target_shape} to examples of shape "
                f"{x.shape[1:]}. Keep their {size} entries, and leave out the examples' axis."
            )
        return x.reshape(-1, *shape)


class Residual(Module):
    """Computes `x + layers(x)`, which is a skip connection around some layers.

    >>> nn.Residual(nn.Activation("relu"))([[-1.0, 2.0]]).data.tolist()
    [[-1.0, 4.0]]
    """

    def __init__(self, *layers: Module | Sequence[Module], **options: Any) -> None:
        super().__init__(**options)
        given = layers[0] if len(layers) == 1 and isinstance(layers[0], list | tuple) else layers
        self.layers = [checked_layer(layer) for layer in given]

    def call(self, x: Tensor) -> Operand:
        branch = x
        for layer in self.layers:
            branch = layer(branch)
        if branch.shape != x.shape:
            raise ValueError(
                f"{self.name} adds its input, of shape {x.shape}, to its layers' output, of shape "
                f"{branch.shape}. Give its last layer {x.shape[-1]} units."
            )
        return x + branch


def checked_layer(layer: object) -> Module:
    if not isinstance(layer, Module):
        raise TypeError(
            f"{layer!r} is not a layer. Give a Module, such as Dense(8), or wrap a function in "
            "nn.Activation."
        )
    return layer
