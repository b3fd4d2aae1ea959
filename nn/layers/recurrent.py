"""Layers that read a sequence one step at a time. Each is a plain loop over ordinary ops."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import autograd_lite as ag
from autograd_lite import Tensor
from autograd_lite.core.floats import Shape
from autograd_lite.engine import Operand
from nn.layers import activations, initializers
from nn.layers.inputs import InputShape, require_axes
from nn.layers.weighted import Weighted, labelled
from nn.lookup import whole_number


class _Recurrent(Weighted):
    """Gives the last of its `states` or, with `return_sequences`, all of them."""

    _weight_kinds: Mapping[str, str] = {**Weighted._weight_kinds, "recurrent": "orthogonal"}
    _other_weights: Mapping[str, str] = {"recurrent_kernel": "recurrent"}
    recurrent_initializer: initializers.Initializer
    blocks = 1  # of `units` columns each, side by side in the weights

    def __init__(
        self,
        units: int,
        activation: activations.Choice = "tanh",
        use_bias: bool = True,
        *,
        return_sequences: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.units, self.activation = whole_number("units", units), activations.get(activation)
        self.use_bias, self.return_sequences = bool(use_bias), bool(return_sequences)

    def build(self, input_shape: InputShape) -> None:
        require_axes(self.name, input_shape, "steps", "features")
        name, width = self.name, self.blocks * self.units
        self.kernel = self.add_weight(
            (input_shape[-1], width), self.kernel_initializer, name=f"{name}.kernel"
        )
        self.recurrent_kernel = self.add_weight(
            (self.units, width), self.recurrent_initializer, name=f"{name}.recurrent_kernel"
        )
        if self.use_bias:
            self.bias = self.add_weight((width,), self._first_bias, name=f"{name}.bias")

    def _first_bias(self, shape: Shape) -> ArrayLike:
        return initializers.draw(self.bias_initializer, shape, self.dtype)

    def call(self, x: Tensor, *, training: int | None = None) -> Operand:
        require_axes(self.name, x.shape, "steps", "features")
        whole_number(f"The number of steps that {self.name} reads", x.shape[1])
        states = list(self.states(self._fitted_to(x, self.kernel)))
        return ag.stack(states, axis=1) if self.return_sequences else states[-1]

    def states(self, x: Tensor) -> Iterator[Operand]:
        raise NotImplementedError

    def _affine(self, x: Operand, h: Operand) -> Operand:
        a = x @ self.kernel + h @ self.recurrent_kernel
        return a + self.bias if self.use_bias else a


class SimpleRNN(_Recurrent):
    """Computes hₜ = activation(xₜ @ kernel + hₜ₋₁ @ recurrent_kernel + bias), from h₀ = 0."""

    def states(self, x: Tensor) -> Iterator[Operand]:
        h = np.zeros((len(x), self.units), x.dtype)
        for t in range(x.shape[1]):
            h = labelled("h", self.activation(self._affine(x[:, t], h)))
            yield h


class LSTM(_Recurrent):
    """A recurrent layer with a cell c, which its gates write (i), keep (f) and show (o).

    >>> nn.LSTM(8, return_sequences=True)(np.ones((2, 5, 3))).shape
    (2, 5, 8)
    """

    blocks = 4

    def __init__(
        self,
        units: int,
        activation: activations.Choice = "tanh",
        recurrent_activation: activations.Choice = "sigmoid",
        use_bias: bool = True,
        *,
        unit_forget_bias: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(units, activation, use_bias, **options)
        self.recurrent_activation = activations.get(recurrent_activation)
        self.unit_forget_bias = bool(unit_forget_bias)

    def _first_bias(self, shape: Shape) -> ArrayLike:
        if not self.unit_forget_bias:
            return super()._first_bias(shape)
        # A forget gate that starts open lets the layer learn from early steps.
        n = self.units
        return np.concatenate(
            [super()._first_bias((n,)), np.ones(n), super()._first_bias((2 * n,))]
        )

    def states(self, x: Tensor) -> Iterator[Operand]:
        n, gate = self.units, self.recurrent_activation
        h = c = np.zeros((len(x), n), x.dtype)
        for t in range(x.shape[1]):
            a = self._affine(x[:, t], h)
            a_i, a_f, a_g, a_o = (
                labelled(f"a_{name}", a[:, at * n : (at + 1) * n]) for at, name in enumerate("ifgo")
            )
            i, f = labelled("i", gate(a_i)), labelled("f", gate(a_f))
            g, o = labelled("g", self.activation(a_g)), labelled("o", gate(a_o))
            c = labelled("c", f * c + i * g)
            h = labelled("h", o * self.activation(c))
            yield h
