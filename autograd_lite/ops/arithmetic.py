"""Arithmetic, and the product that the chain rule uses.

Each op gives its kernel for floats, its kernel for arrays, and one partial derivative for each
operand, as a function of the result `y` and the operands.
"""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from autograd_lite.core.floats import Array, form, has_nan
from autograd_lite.core.mode import no_grad
from autograd_lite.engine import OPS, Function, Node, Op, Operand
from autograd_lite.ops.record import elementwise, register

ABOVE_ZERO = (0.2, 3.0)

identity = elementwise(
    "identity", float, np.positive, lambda y, x: 1.0, idle=True, algebra=lambda x: x, c="{0}"
)
negative = elementwise(
    "negative", operator.neg, np.negative, lambda y, x: -1.0,
    algebra=operator.neg, symbol="−", python="-{0}", c="-{0}",
)  # fmt: skip


def _operator(name: str, sign: str, symbol: str, *partials: Function, **facts: Any) -> Op:
    """An op that Python and C both write as `a sign b`."""
    kernel = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}[sign]
    source = f"{{0}} {sign} {{1}}"
    spellings = {"algebra": kernel, "symbol": symbol, "python": source, "c": source}
    return elementwise(name, kernel, getattr(np, name), *partials, **spellings, **facts)


add = _operator(
    "add", "+", "+", lambda y, a, b: 1.0, lambda y, a, b: 1.0, neutral=(0, 0), accumulates=True
)
subtract = _operator(
    "subtract", "-", "−", lambda y, a, b: 1.0, lambda y, a, b: -1.0, neutral=(None, 0)
)
multiply = _operator(
    "multiply", "*", "×", lambda y, a, b: b, lambda y, a, b: a, multiplies=True, neutral=(1, 1)
)
divide = _operator(
    "divide", "/", "/", lambda y, a, b: 1.0 / b, lambda y, a, b: -y / b,
    neutral=(None, 1), domain=ABOVE_ZERO,
)  # fmt: skip
square = elementwise(
    "square", lambda x: x * x, np.square, lambda y, x: 2.0 * x,
    algebra=lambda x: x**2, c="{0} * {0}",
)  # fmt: skip
power = elementwise(
    "power", math.pow, np.power,
    lambda y, a, b: chain(b, pow(a, b - 1.0)),
    lambda y, a, b: chain(y, OPS["log"](a)),
    neutral=(None, 1), hides_nan=True, layout="power", symbol="^", c="pow{f}({0}, {1})",
    domain=ABOVE_ZERO,
)  # fmt: skip


def _chain(a: Array, b: Array) -> Array:
    product = a * b
    return np.where((a == 0) | (b == 0), 0, product) if has_nan(product) else product


def _gather_numbers(graph: Any, value: Any, x: Operand, number: Operand) -> Operand | None:
    """Multiply out the constant factors that a gradient picks up, such as 2, −1 and 1/n."""
    x, number = (number, x) if isinstance(number, Node) else (x, number)
    if type(number) is not float or not math.isfinite(number) or form(x.raw) != form(value):
        return None
    if number == 0:
        return value
    maker = graph.maker(x)
    inner = (-1.0, *x.operands) if maker is negative else x.operands
    is_scaled = maker in (negative, multiply) and type(inner[0]) is float
    if is_scaled and 1e-9 < abs(number * inner[0]) < 1e9:
        number, x = number * inner[0], inner[1]
    return graph.make(multiply, (number, x), {}, value)


# A product that is zero when either factor is, even if the other is infinite or NaN: a path that
# carries no gradient must not poison the sum. As an op with a product's rule, rather than a test
# for zero, it keeps second derivatives where the first is zero.
chain: Op = elementwise(
    "chain", lambda a, b: a * b if a and b else 0.0, _chain, *multiply.rules,
    is_needless=lambda a, b: type(b) is float and b == 1.0,
    multiplies=True, neutral=(1, 1), unguarded=multiply, rewrite=_gather_numbers,
    algebra=operator.mul, symbol="×", c="{0} == 0 || {1} == 0 ? 0 : {0} * {1}",
)  # fmt: skip


@register
def pow(base: Operand, exponent: Operand) -> Operand:
    """`base ** exponent`."""
    is_two = isinstance(exponent, int | float) and exponent == 2
    return square(base) if is_two else power(base, exponent)


@register
def detach(x: Operand) -> Operand:
    """The same value, as a constant through which no gradient flows."""
    with no_grad():
        return identity(x)
