"""Arithmetic, and the product that the chain rule uses.

Each op gives its kernel for floats, its kernel for arrays, and one partial derivative for each
operand, as a function of the result `y` and the operands.
"""

from __future__ import annotations

import math
import operator

import numpy as np

from autograd_lite.core.backward import chain_on_floats
from autograd_lite.core.floats import Array, Operand, has_nan
from autograd_lite.core.methods import FUNCTIONS
from autograd_lite.core.mode import no_grad
from autograd_lite.core.op import Op, elementwise, register

POSITIVE = (0.2, 3.0)

identity = elementwise("identity", float, np.positive, lambda y, x: 1.0, c="{0}")
negative = elementwise(
    "negative", operator.neg, np.negative, lambda y, x: -1.0, symbol="−", python="-{0}", c="-{0}"
)
add = elementwise(
    "add", operator.add, np.add,
    lambda y, a, b: 1.0,
    lambda y, a, b: 1.0,
    symbol="+", python="{0} + {1}", c="{0} + {1}",
)  # fmt: skip
subtract = elementwise(
    "subtract", operator.sub, np.subtract,
    lambda y, a, b: 1.0,
    lambda y, a, b: -1.0,
    symbol="−", python="{0} - {1}", c="{0} - {1}",
)  # fmt: skip
multiply = elementwise(
    "multiply", operator.mul, np.multiply,
    lambda y, a, b: b,
    lambda y, a, b: a,
    symbol="×", python="{0} * {1}", c="{0} * {1}",
)  # fmt: skip
divide = elementwise(
    "divide", operator.truediv, np.divide,
    lambda y, a, b: 1.0 / b,
    lambda y, a, b: -y / b,
    symbol="/", python="{0} / {1}", c="{0} / {1}", domain=POSITIVE,
)  # fmt: skip
square = elementwise("square", lambda x: x * x, np.square, lambda y, x: 2.0 * x, c="{0} * {0}")
power = elementwise(
    "power", math.pow, np.power,
    lambda y, a, b: chain(b, pow(a, b - 1.0)),
    lambda y, a, b: chain(y, FUNCTIONS["log"](a)),
    symbol="^", c="pow{f}({0}, {1})", domain=POSITIVE,
)  # fmt: skip


def _chain(a: Array, b: Array) -> Array:
    product = a * b
    return np.where((a == 0) | (b == 0), 0, product) if has_nan(product) else product


# A product that is zero when either factor is, even if the other is infinite or NaN: a path that
# carries no gradient must not poison the sum. As an op with a product's rule, rather than a test
# for zero, it keeps second derivatives where the first is zero.
chain: Op = elementwise(
    "chain", chain_on_floats, _chain, *multiply.rules,
    symbol="×", c="{0} == 0 || {1} == 0 ? 0 : {0} * {1}",
)  # fmt: skip


@register
def pow(base: Operand, exponent: Operand) -> Operand:
    """`base ** exponent`."""
    is_two = isinstance(exponent, int | float) and exponent == 2
    return square(base) if is_two else power(base, exponent)


@register
def detach(x: Operand) -> Operand:
    with no_grad():
        return identity(x)
