"""The lecture's layer."""

from __future__ import annotations

from typing import Any

from autograd_lite import Tensor
from autograd_lite.engine import Operand
from nn.layers import activations
from nn.layers.weighted import Weighted, labelled
from nn.lookup import whole_number


class Dense(Weighted):
    """`activation(x @ kernel + bias)`, with a kernel of shape (inputs, units)."""

    takes_any_width = True

    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        *,
        input_dim: int | None = None,
        **options: Any,
    ) -> None:
        options.update(kernel_initializer=kernel_initializer, bias_initializer=bias_initializer)
        if options.get("input_shape") is None:
            options["input_shape"] = input_dim
        super().__init__(**options)
        self.units = whole_number("units", units)
        self.activation = activations.get(activation)
        if self.activation is activations.softmax and self.units == 1:
            raise ValueError(activations.SOFTMAX_OF_ONE)
        self.use_bias = bool(use_bias)
        self.kernel: Any = None
        self.bias: Any = None
        if self.example_shape is not None:
            self.build((None, *self.example_shape))

    def build(self, input_shape: tuple[Any, ...]) -> None:
        shape = (whole_number("The width of a Dense layer's input", input_shape[-1]), self.units)
        self.kernel = self.add_weight(shape, self.kernel_initializer, f"{self.name}.kernel")
        if self.use_bias:
            self.bias = self.add_weight(shape[1:], self.bias_initializer, f"{self.name}.bias")

    def call(self, x: Tensor) -> Operand:
        a = self._fitted_to(x, self.kernel) @ self.kernel
        a = a + self.bias if self.use_bias else a
        return labelled(self.name, self.activation(a), since=a)
