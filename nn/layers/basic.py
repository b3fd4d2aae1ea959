"""The layers that have no weights of their own."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd_lite import Tensor
from autograd_lite.interface import Array, Operand, drawn
from nn.layers import activations
from nn.layers.module import Module, context
from nn.lookup import number, whole_number
from nn.randomness import shared_generator


class Input:
    """Tells a `Sequential` the shape of one example, so that it makes its weights at once."""

    def __init__(self, shape: int | Iterable[int], name: str | None = None) -> None:
        lengths = shape if isinstance(shape, Iterable) else [shape]
        self.shape = tuple(whole_number("Each length of an input's shape", n) for n in lengths)
        self.name = name


class Activation(Module):
    """An activation as a layer of its own."""

    def __init__(self, activation: Any, name: str | None = None) -> None:
        super().__init__(name)
        self.activation = activations.get(activation)

    def call(self, x: Tensor) -> Operand:
        return self.activation(x)


class Dropout(Module):
    """While training, zeroes each entry with probability `rate`, and scales the rest to match."""

    only_in_training = "no dropout"

    def __init__(
        self,
        rate: float,
        *,
        seed: int | None = None,
        name: str | None = None,
        input_shape: Any = None,
    ) -> None:
        super().__init__(name)
        self.rate = number("rate", rate, below=1)
        self.generator = None if seed is None else np.random.default_rng(seed)
        self.example_shape = None if input_shape is None else Input(input_shape).shape

    def call(self, x: Tensor) -> Operand:
        if not context.training or not self.rate:
            return x
        generator = self.generator or context.generator
        shape, rate, scale = x.shape, self.rate, x.dtype.type(1 / (1 - self.rate))

        def mask() -> Array:
            kept = (generator or shared_generator()).random(shape, np.float32) >= rate
            return np.asarray(kept * scale)

        return x * drawn(mask, like=x)


class Flatten(Module):
    """Lays each example out as one row."""

    def __init__(self, *, name: str | None = None, input_shape: Any = None) -> None:
        super().__init__(name)
        self.example_shape = None if input_shape is None else Input(input_shape).shape

    def call(self, x: Tensor) -> Operand:
        return x.reshape(-1, math.prod(x.shape[1:]))


class Residual(Module):
    """`x + layers(x)`: a skip connection around some layers."""

    def __init__(self, *layers: Any, name: str | None = None) -> None:
        super().__init__(name)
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


def checked_layer(layer: Any) -> Module:
    if not isinstance(layer, Module):
        raise TypeError(
            f"{layer!r} is not a layer. Give a Module, such as Dense(8), or wrap a function in "
            "nn.Activation."
        )
    return layer
