"""The activations by name. Any function of a node will also do."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

import autograd_lite as ag
from autograd_lite import elu, leaky_relu, relu, sigmoid, softplus, step, tanh
from autograd_lite.engine import Operand
from autograd_lite.ops.activations import gelu_op, silu
from nn.lookup import by_name

__all__ = [
    "linear", "sigmoid", "tanh", "relu", "leaky_relu", "elu", "softplus", "silu", "gelu", "softmax",
    "step", "get",
]  # fmt: skip

Activation: TypeAlias = Callable[[Operand], Operand]
Choice: TypeAlias = str | Activation | None  # A user may also give a name, or None for linear.

SOFTMAX_OF_ONE = (
    "softmax over one unit is always 1, so nothing would be learnt. For two classes use one unit "
    'with "sigmoid", or two units with "softmax".'
)


def linear(x: Operand) -> Operand:
    return x


def gelu(x: Operand, approximate: bool = False) -> Operand:
    """x Φ(x), where Φ is the normal distribution function, or its usual stand-in."""
    if not approximate:
        return gelu_op(x)
    return 0.5 * x * (1.0 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def softmax(x: Operand, axis: int = -1) -> Operand:
    result = ag.softmax(x, axis)
    if result.shape[axis] == 1:
        raise ValueError(SOFTMAX_OF_ONE)
    return result


BY_NAME: dict[str, Callable[..., Operand]] = {
    "linear": linear,
    "sigmoid": sigmoid,
    "tanh": tanh,
    "relu": relu,
    "leaky_relu": leaky_relu,
    "elu": elu,
    "softplus": softplus,
    "silu": silu,
    "swish": silu,
    "gelu": gelu,
    "softmax": softmax,
    "step": step,
}


def get(identifier: Choice) -> Activation:
    """Return the activation for a name, a function or None."""
    if identifier is None:
        return linear
    if identifier is ag.softmax:
        return softmax
    return identifier if callable(identifier) else by_name("activation", identifier, BY_NAME)


def name_of(activation: object) -> str:
    """What formulas and pictures call an activation."""
    return str(getattr(activation, "name", getattr(activation, "__name__", "activation")))
