"""Exponentials, logarithms and trigonometry."""

from __future__ import annotations

import math

import numpy as np

from autograd_lite import engine
from autograd_lite.engine import OPS, Function, Op, Operand
from autograd_lite.ops.arithmetic import ABOVE_ZERO, at_zero, chain, divide, multiply, square
from autograd_lite.ops.facts import describe
from autograd_lite.ops.record import FUNCTIONS, elementwise

UNIT = (-0.9, 0.9)


def _libm(scalar: Function, array: np.ufunc, *partials: Function, **facts: object) -> Op:
    """An op that Python's math module and C's libm both have, under the same name."""
    arguments = ", ".join(f"{{{position}}}" for position in range(len(partials)))
    c = f"{scalar.__name__}{{f}}({arguments})"
    return elementwise(array.__name__, scalar, array, *partials, c=c, **facts)


exp = _libm(math.exp, np.exp, lambda y, x: y)
expm1 = _libm(math.expm1, np.expm1, lambda y, x: exp(x))
log = describe(engine.log, c="log{f}({0})", domain=ABOVE_ZERO)
log1p = _libm(math.log1p, np.log1p, lambda y, x: 1.0 / (1.0 + x), domain=ABOVE_ZERO)
sqrt = _libm(
    math.sqrt, np.sqrt, lambda y, x: 0.5 / y, domain=ABOVE_ZERO, pointed=at_zero, layout="root"
)
exp2 = elementwise("exp2", None, np.exp2, lambda y, x: y * math.log(2), c="exp2{f}({0})")
log2 = _libm(math.log2, np.log2, lambda y, x: 1.0 / (x * math.log(2)), domain=ABOVE_ZERO)
log10 = _libm(math.log10, np.log10, lambda y, x: 1.0 / (x * math.log(10)), domain=ABOVE_ZERO)
logaddexp = elementwise(
    "logaddexp", None, np.logaddexp,
    lambda y, a, b: OPS["sigmoid"](a - b),
    lambda y, a, b: OPS["sigmoid"](b - a),
    c="fmax{f}({0}, {1}) + log1p{f}({0} == {1} ? 1 : exp{f}(-fabs{f}({0} - {1})))",
)  # fmt: skip
FUNCTIONS["reciprocal"] = lambda x: divide(1.0, x)

sin = _libm(math.sin, np.sin, lambda y, x: cos(x))
cos: Op = _libm(math.cos, np.cos, lambda y, x: -sin(x))
tan = _libm(math.tan, np.tan, lambda y, x: 1.0 + square(y), domain=UNIT)
# (1 − x)(1 + x) keeps its digits near ±1, where 1 − x² loses them.
arcsin = _libm(math.asin, np.arcsin, lambda y, x: 1.0 / sqrt((1.0 - x) * (1.0 + x)), domain=UNIT)
arccos = _libm(math.acos, np.arccos, lambda y, x: -1.0 / sqrt((1.0 - x) * (1.0 + x)), domain=UNIT)
arctan = _libm(math.atan, np.arctan, lambda y, x: 1.0 / (1.0 + square(x)))


def _over_squared_length(top: Operand, a: Operand, b: Operand) -> Operand:
    """top / (a² + b²), with no square that could overflow or vanish. It is 0 at the origin."""
    inverse = 1.0 / hypot(a, b)
    return chain(chain(top, inverse), inverse)


arctan2 = _libm(
    math.atan2, np.arctan2,
    lambda y, a, b: _over_squared_length(b, a, b), lambda y, a, b: _over_squared_length(-a, a, b),
    domain=ABOVE_ZERO,
)  # fmt: skip
hypot: Op = _libm(
    math.hypot, np.hypot, lambda y, a, b: chain(a, 1.0 / y), lambda y, a, b: chain(b, 1.0 / y),
    hides_nan=True, pointed=at_zero,
)  # fmt: skip
FUNCTIONS["deg2rad"] = lambda x: multiply(x, math.pi / 180)
FUNCTIONS["rad2deg"] = lambda x: multiply(x, 180 / math.pi)

sinh = _libm(math.sinh, np.sinh, lambda y, x: cosh(x))
cosh: Op = _libm(math.cosh, np.cosh, lambda y, x: sinh(x))
tanh = describe(engine.tanh, c="tanh{f}({0})", activation=True, flat="far out")
arcsinh = _libm(math.asinh, np.arcsinh, lambda y, x: 1.0 / hypot(x, 1.0))
arccosh = _libm(
    math.acosh, np.arccosh, lambda y, x: 1.0 / (sqrt(x - 1.0) * sqrt(x + 1.0)), domain=(1.2, 3.0)
)
arctanh = _libm(math.atanh, np.arctanh, lambda y, x: 1.0 / ((1.0 - x) * (1.0 + x)), domain=UNIT)
