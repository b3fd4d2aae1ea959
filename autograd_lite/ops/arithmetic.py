"""What the readers need to know of the engine's arithmetic, and the identity."""

from __future__ import annotations

import math
import operator

import numpy as np

from autograd_lite.core.floats import form
from autograd_lite.core.mode import switch
from autograd_lite.engine import (
    Node,
    Op,
    Operand,
    add,
    chain,
    divide,
    multiply,
    negative,
    power,
    square,
    subtract,
)
from autograd_lite.ops.facts import Rewriter, describe
from autograd_lite.ops.record import elementwise, register

__all__ = ["add", "subtract", "multiply", "divide", "negative", "square", "power", "chain"]

ABOVE_ZERO = (0.2, 3.0)

identity = elementwise(
    "identity", float, np.positive, lambda y, x: 1.0, idle=True, algebra=lambda x: x, c="{0}"
)


def at_zero(y: Operand, *operands: Operand) -> Operand:
    """Where a root or a length has no derivative."""
    return np.equal(y, 0)


def _operator(op: Op, sign: str, symbol: str, **facts: object) -> None:
    """Describe an op that Python and C both write as `a sign b`."""
    source = f"{{0}} {sign} {{1}}"
    describe(op, algebra=op.scalar, symbol=symbol, python=source, c=source, **facts)


def _gather_numbers(graph: Rewriter, value: Operand, x: Operand, number: Operand) -> Operand | None:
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


_operator(add, "+", "+", neutral=(0, 0), accumulates=True)
_operator(subtract, "-", "−", neutral=(None, 0))
_operator(multiply, "*", "×", multiplies=True, neutral=(1, 1))
_operator(divide, "/", "/", neutral=(None, 1), domain=ABOVE_ZERO)
describe(negative, algebra=operator.neg, symbol="−", python="-{0}", c="-{0}", keeps_whole=True)
describe(square, algebra=lambda x: x**2, c="{0} * {0}", keeps_whole=True)
describe(
    power, neutral=(None, 1), hides_nan=True, layout="power", symbol="^", c="pow{f}({0}, {1})",
    domain=ABOVE_ZERO, pointed=lambda y, a, b: at_zero(y) & np.less(b, 1),
)  # fmt: skip
# The chain rule's product is an op with a product's rule, and no test for zero. So it keeps second
# derivatives where the first is zero.
describe(
    chain, multiplies=True, neutral=(1, 1), unguarded=multiply, rewrite=_gather_numbers,
    algebra=operator.mul, symbol="×", c="{0} == 0 || {1} == 0 ? 0 : {0} * {1}",
)  # fmt: skip


@register
def detach(x: Operand) -> Operand:
    """The same value, as a constant through which no gradient flows."""
    with switch(recording=False):
        return identity(x)
