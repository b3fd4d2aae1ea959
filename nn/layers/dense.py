"""The lecture's layer."""

from __future__ import annotations

from typing import Any

from autograd_lite import Tensor
from autograd_lite.engine import Operand
from nn.layers import activations, initializers
from nn.layers.inputs import InputShape
from nn.layers.weighted import Weighted, labelled
from nn.lookup import whole_number


class Dense(Weighted):
    """Computes `activation(x @ kernel + bias)`, with a kernel of shape (inputs, units).

    >>> layer = nn.Dense(1, "relu", input_dim=2)
    >>> layer.set_weights([[[1.0], [2.0]], [0.5]])
    >>> layer([[3.0, 4.0]]).item()
    11.5
    """

    takes_any_width = True

    def __init__(
        self,
        units: int,
        activation: activations.Choice = None,
        use_bias: bool = True,
        kernel_initializer: initializers.Choice = "glorot_uniform",
        bias_initializer: initializers.Choice = "zeros",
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
        self.kernel: Operand = None
        self.bias: Operand = None
        if self.example_shape is not None:
            self.build((None, *self.example_shape))

    def build(self, input_shape: InputShape) -> None:
        shape = (whole_number("The width of a Dense layer's input", input_shape[-1]), self.units)
        self.kernel = self.add_weight(shape, self.kernel_initializer, name=self._label(".kernel"))
        if self.use_bias:
            self.bias = self.add_weight(shape[1:], self.bias_initializer, name=self._label(".bias"))

    def call(self, x: Tensor, *, training: int | None = None) -> Operand:
        a = self._fitted_to(x, self.kernel) @ self.kernel
        if self.use_bias:
            a = a + self.bias
        return labelled(self._label(), self.activation(a), since=a)
