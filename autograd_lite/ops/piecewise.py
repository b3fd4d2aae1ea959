"""The ops that choose between values. All but `where` pass a NaN on."""

from __future__ import annotations

import operator

import numpy as np

from autograd_lite.core.floats import common_dtype
from autograd_lite.engine import Operand
from autograd_lite.ops.arithmetic import at_zero, identity
from autograd_lite.ops.comparisons import equal, greater, is_mask, less, not_equal
from autograd_lite.ops.record import elementwise, register


def _holds(condition: Operand) -> Operand:
    return condition if is_mask(condition) else not_equal(condition, 0.0)


def _where(condition: Operand, a: Operand, b: Operand) -> Operand:
    dtype = common_dtype((condition,) if type(a) is type(b) is float else (a, b))
    return np.asarray(np.where(condition, a, b), dtype)


where = elementwise(
    "where", lambda condition, a, b: a if condition else b, _where,
    None,
    lambda y, condition, a, b: _holds(condition),
    lambda y, condition, a, b: 1.0 - _holds(condition),
    chooses=True, python="np.where({0}, {1}, {2})", python_float="{1} if {0} else {2}",
    c="{0} != 0 ? {1} : {2}",
)  # fmt: skip

# A tie shares the gradient equally, so that maximum(x, x) has slope 1.
maximum = elementwise(
    "maximum", lambda a, b: a if a > b or a != a else b, np.maximum,
    lambda y, a, b: greater(a, b) + 0.5 * equal(a, b),
    lambda y, a, b: greater(b, a) + 0.5 * equal(a, b),
    symbol="max", c="{0} > {1} || isnan({0}) ? {0} : {1}",
)  # fmt: skip
minimum = elementwise(
    "minimum", lambda a, b: a if a < b or a != a else b, np.minimum,
    lambda y, a, b: less(a, b) + 0.5 * equal(a, b),
    lambda y, a, b: less(b, a) + 0.5 * equal(a, b),
    symbol="min", c="{0} < {1} || isnan({0}) ? {0} : {1}",
)  # fmt: skip
sign = elementwise(
    "sign", lambda x: 1.0 if x > 0 else -1.0 if x < 0 else x, np.sign, lambda y, x: 0.0,
    c="{0} > 0 ? 1 : {0} < 0 ? -1 : {0}",
)  # fmt: skip
abs = elementwise(
    "abs",
    operator.abs,
    np.absolute,
    lambda y, x: sign(x),
    layout="bars",
    c="fabs{f}({0})",
    pointed=at_zero,
    keeps_whole=True,
)
# The quotient (a − y) / b is a whole number, which changes only where the remainder jumps.
remainder = elementwise(
    "remainder", operator.mod, np.remainder, lambda y, a, b: 1.0, lambda y, a, b: (y - a) / b,
    symbol="mod",
    c="fmod{f}({0}, {1}) == 0 ? copysign{f}(0, {1}) : "
    "fmod{f}({0}, {1}) + ((fmod{f}({0}, {1}) < 0) != ({1} < 0) ? {1} : 0)",
)  # fmt: skip


@register
def clip(x: Operand, a_min: Operand = None, a_max: Operand = None, **bounds: Operand) -> Operand:
    """`x` held between two bounds, either of which may be None. NumPy's `min=`, `max=` work too."""
    low, high = bounds.pop("min", a_min), bounds.pop("max", a_max)
    if bounds:
        raise TypeError(f"clip takes a lower and an upper bound, not {', '.join(bounds)}.")
    if low is None and high is None:
        return identity(x)
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)
