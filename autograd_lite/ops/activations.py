"""The activations. Each has a definition in simpler ops, which generated code uses."""

from __future__ import annotations

import math

import numpy as np

from autograd_lite import engine
from autograd_lite.engine import Function, Op, Operand
from autograd_lite.ops.arithmetic import multiply
from autograd_lite.ops.comparisons import greater, greater_equal, not_equal
from autograd_lite.ops.elementary import exp, expm1, log1p
from autograd_lite.ops.facts import describe
from autograd_lite.ops.piecewise import abs, maximum, where
from autograd_lite.ops.record import elementwise, register


def _activation(
    name: str,
    definition: Function,
    *partials: Function,
    scalar: Function | None = None,
    array: Function | None = None,
    **facts: object,
) -> Op:
    array = array or definition
    return elementwise(
        name, scalar, array, *partials, definition=definition, activation=True, **facts
    )


def _normal_density(x: Operand) -> Operand:
    return exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


# Far below zero the exponential overflows to infinity, which gives the right limit, 0.
sigmoid = _activation(
    "sigmoid",
    lambda x: 1.0 / (1.0 + exp(-x)),
    lambda y, x: y * (1.0 - y),
    scalar=lambda x: 1.0 / (1.0 + math.exp(-x)),
    array=lambda x: np.reciprocal(1.0 + np.exp(-x)),
    symbol="σ",
    flat="far out",
    probabilities="each",
)
softplus = _activation(
    "softplus", lambda x: maximum(x, 0.0) + log1p(exp(-abs(x))), lambda y, x: sigmoid(x)
)
silu = _activation(
    "silu", lambda x: multiply(x, sigmoid(x)), lambda y, x: sigmoid(x) + y * (1.0 - sigmoid(x))
)
# NumPy has no erfc, so each entry goes through Python's.
normal_cdf = elementwise(
    "normal_cdf",
    lambda x: math.erfc(-x / 2**0.5) / 2,
    lambda x: np.vectorize(math.erfc, [x.dtype])(-x / 2**0.5) / 2,
    lambda y, x: _normal_density(x),
    symbol="Φ",
    python='(np.vectorize(__import__("math").erfc, [np.result_type({0})])(-({0}) / 2**0.5) / 2)',
    python_float="math.erfc(-{0} / 2**0.5) / 2",
    c="erfc{f}(-0.7071067811865476{f} * {0}) / 2",
)
gelu_op = _activation(
    "gelu",
    lambda x: multiply(x, normal_cdf(x)),
    lambda y, x: normal_cdf(x) + x * _normal_density(x),
)
relu = describe(
    engine.relu, definition=lambda x: maximum(x, 0.0), activation=True, flat="below zero"
)
step = _activation(
    "step",
    lambda x: where(not_equal(x, x), x, greater_equal(x, 0.0)),
    lambda y, x: 0.0,
    flat="everywhere",
)
leaky_relu_op = _activation(
    "leaky_relu",
    lambda x, slope: where(greater(x, 0.0), x, slope * x),
    lambda y, x, slope: where(greater(x, 0.0), 1.0, slope),
    lambda y, x, slope: where(greater(x, 0.0), 0.0, x),
)
elu_op = _activation(
    "elu",
    lambda x, alpha: where(greater(x, 0.0), x, alpha * expm1(x)),
    lambda y, x, alpha: where(greater(x, 0.0), 1.0, alpha * exp(x)),
    lambda y, x, alpha: where(greater(x, 0.0), 0.0, expm1(x)),
)


@register
def leaky_relu(x: Operand, negative_slope: Operand = 0.2) -> Operand:
    """`x` above zero, and `negative_slope * x` elsewhere."""
    return leaky_relu_op(x, negative_slope)


@register
def elu(x: Operand, alpha: Operand = 1.0) -> Operand:
    """`x` above zero, and `alpha * (exp(x) - 1)` elsewhere."""
    return elu_op(x, alpha)
