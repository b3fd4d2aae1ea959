"""The lecture's layer."""

from __future__ import annotations

from typing import Any

from autograd_lite import Tensor
from autograd_lite.interface import Operand, as_floats
from nn.layers import activations, initializers, regularizers
from nn.layers.basic import Input
from nn.layers.module import Module
from nn.lookup import whole_number


class Dense(Module):
    """`activation(x @ kernel + bias)`, with a kernel of shape (inputs, units)."""

    takes_any_width = True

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
        a = (x if x.dtype == self.kernel.dtype else x.astype(self.kernel.dtype)) @ self.kernel
        a = a + self.bias if self.use_bias else a
        z = self.activation(a)
        if isinstance(z, Tensor) and z.serial >= a.serial:
            z.label = self.name
        return z

    def penalty(self) -> Operand | None:
        pairs = [(self.kernel_regularizer, self.kernel), (self.bias_regularizer, self.bias)]
        terms = [penalize(weight) for penalize, weight in pairs if penalize and weight is not None]
        return sum(terms[1:], terms[0]) if terms else None
