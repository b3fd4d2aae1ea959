"""Exponentials, logarithms and trigonometry."""

from __future__ import annotations

import math

import numpy as np

from autograd_lite.engine import Function
from autograd_lite.ops.arithmetic import ABOVE_ZERO, square
from autograd_lite.ops.record import Primitive, elementwise

UNIT = (-0.9, 0.9)


def _libm(scalar: Function, array: np.ufunc, *partials: Function, **facts: object) -> Primitive:
    """An op that Python's math module and C's libm both have, under the same name."""
    arguments = ", ".join(f"{{{position}}}" for position in range(len(partials)))
    c = f"{scalar.__name__}{{f}}({arguments})"
    return elementwise(array.__name__, scalar, array, *partials, c=c, **facts)


exp = _libm(math.exp, np.exp, lambda y, x: y)
expm1 = _libm(math.expm1, np.expm1, lambda y, x: exp(x))
log = _libm(math.log, np.log, lambda y, x: 1.0 / x, domain=ABOVE_ZERO)
log1p = _libm(math.log1p, np.log1p, lambda y, x: 1.0 / (1.0 + x), domain=ABOVE_ZERO)
sqrt = _libm(math.sqrt, np.sqrt, lambda y, x: 0.5 / y, domain=ABOVE_ZERO)

sin = _libm(math.sin, np.sin, lambda y, x: cos(x))
cos: Primitive = _libm(math.cos, np.cos, lambda y, x: -sin(x))
tan = _libm(math.tan, np.tan, lambda y, x: 1.0 + square(y), domain=UNIT)
# (1 − x)(1 + x) keeps its digits near ±1, where 1 − x² loses them.
arcsin = _libm(math.asin, np.arcsin, lambda y, x: 1.0 / sqrt((1.0 - x) * (1.0 + x)), domain=UNIT)
arccos = _libm(math.acos, np.arccos, lambda y, x: -1.0 / sqrt((1.0 - x) * (1.0 + x)), domain=UNIT)
arctan = _libm(math.atan, np.arctan, lambda y, x: 1.0 / (1.0 + square(x)))
arctan2 = _libm(
    math.atan2, np.arctan2,
    lambda y, a, b: b / (square(a) + square(b)),
    lambda y, a, b: -a / (square(a) + square(b)),
    domain=ABOVE_ZERO,
)  # fmt: skip

sinh = _libm(math.sinh, np.sinh, lambda y, x: cosh(x))
cosh: Primitive = _libm(math.cosh, np.cosh, lambda y, x: sinh(x))
tanh = _libm(math.tanh, np.tanh, lambda y, x: 1.0 - square(y), activation=True, flat="far out")
