"""The layers of a dense network."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd_lite.compiler.program import drawn
from autograd_lite.core.floats import Array, Operand, as_floats
from autograd_lite.core.node import Tensor
from autograd_lite.ops.shapes import cast
from nn import activations, initializers, regularizers
from nn.lookup import number, whole_number
from nn.module import Module, context
from nn.randomness import shared_generator

__all__ = ["Layer", "Input", "Dense", "Activation", "Dropout", "Flatten", "Residual"]

Layer = Module


class Input:
    """Tells a `Sequential` the shape of one example, so that it makes its weights at once."""

    def __init__(self, shape: int | Iterable[int], name: str | None = None) -> None:
        lengths = shape if isinstance(shape, Iterable) else [shape]
        self.shape = tuple(whole_number("Each length of an input's shape", n) for n in lengths)
        self.name = name


class Dense(Module):
    """`activation(x @ kernel + bias)`, with a kernel of shape (inputs, units)."""

    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        *,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        dtype: Any = "float32",
        name: str | None = None,
        input_shape: Any = None,
        input_dim: int | None = None,
    ) -> None:
        super().__init__(name)
        self.units = whole_number("units", units)
        self.activation = activations.get(activation)
        if self.activation is activations.softmax and self.units == 1:
            raise ValueError(activations.SOFTMAX_OF_ONE)
        self.use_bias = bool(use_bias)
        self.kernel_initializer = initializers.get(kernel_initializer)
        self.bias_initializer = initializers.get(bias_initializer)
        self.kernel_regularizer = regularizers.get(kernel_regularizer)
        self.bias_regularizer = regularizers.get(bias_regularizer)
        self._dtype = as_floats(0, dtype or "float32").dtype.name
        self.kernel: Any = None
        self.bias: Any = None
        if input_shape is not None or input_dim is not None:
            self.example_shape = Input(input_dim if input_shape is None else input_shape).shape  # type: ignore[arg-type]
            self.build((None, *self.example_shape))

    def build(self, input_shape: tuple[Any, ...]) -> None:
        shape = (whole_number("The width of a Dense layer's input", input_shape[-1]), self.units)
        self.kernel = self.add_weight(shape, self.kernel_initializer, f"{self.name}.kernel")
        if self.use_bias:
            self.bias = self.add_weight(shape[1:], self.bias_initializer, f"{self.name}.bias")

    def call(self, x: Tensor) -> Operand:
        if x.shape[-1:] != self.kernel.shape[:1]:
            raise ValueError(
                f"{self.name} takes {len(self.kernel)} values for each example, but its input has "
                f"shape {x.shape}. Give one row for each example, and one column for each value."
            )
        call = context.calls[-1] if context.calls else None
        a = (x if x.dtype == self.kernel.dtype else cast(x, dtype=self.kernel.dtype)) @ self.kernel
        a = a + self.bias if self.use_bias else a
        if call is not None and call.module is self:
            call.before_activation = a
        z = self.activation(a)
        if isinstance(z, Tensor) and z.serial >= a.serial:
            z.label = self.name
        return z

    def penalty(self) -> Operand | None:
        pairs = [(self.kernel_regularizer, self.kernel), (self.bias_regularizer, self.bias)]
        terms = [penalize(weight) for penalize, weight in pairs if penalize and weight is not None]
        return sum(terms[1:], terms[0]) if terms else None


class Activation(Module):
    """An activation as a layer of its own."""

    def __init__(self, activation: Any, name: str | None = None) -> None:
        super().__init__(name)
        self.activation = activations.get(activation)

    def call(self, x: Tensor) -> Operand:
        return self.activation(x)


class Dropout(Module):
    """While training, zeroes each entry with probability `rate`, and scales the rest to match."""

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
