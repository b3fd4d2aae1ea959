"""Comparisons, and the ops that choose between values. All but `where` pass a NaN on."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from autograd_lite.core.floats import as_operand, common_dtype
from autograd_lite.core.mode import mode
from autograd_lite.engine import Function, Node, Op, Operand, raw
from autograd_lite.ops.arithmetic import add
from autograd_lite.ops.facts import Meaning
from autograd_lite.ops.record import FUNCTIONS, elementwise, register, structural


def _comparison(sign: str, symbol: str, test: Function, ufunc: np.ufunc) -> Op:
    """An op that gives 0 or 1. Its operator gives a plain bool, unless it must be traced."""
    op = elementwise(
        ufunc.__name__,
        lambda a, b: float(test(a, b)),
        lambda a, b: ufunc(a, b).astype(common_dtype((a, b))),
        None,
        None,
        symbol=symbol,
        python=f"{{0}} {sign} {{1}}",
        c=f"{{0}} {sign} {{1}}",
        python_float=f"1.0 if {{0}} {sign} {{1}} else 0.0",
        boolean=True,
        hides_nan=True,
        layout="comparison",
    )

    def compare(a: Operand, b: Operand) -> Any:
        return op(a, b) if mode.tracing else test(raw(as_operand(a)), raw(as_operand(b)))

    FUNCTIONS[sign] = compare
    return op


less = _comparison("<", "<", operator.lt, np.less)
less_equal = _comparison("<=", "≤", operator.le, np.less_equal)
greater = _comparison(">", ">", operator.gt, np.greater)
greater_equal = _comparison(">=", "≥", operator.ge, np.greater_equal)
equal = _comparison("==", "=", operator.eq, np.equal)
not_equal = _comparison("!=", "≠", operator.ne, np.not_equal)


def is_mask(x: Operand) -> bool:
    """Comparisons are nodes only in a trace, where they must behave as NumPy's masks do."""
    return isinstance(x, Node) and x.op is not None and Meaning.of(x.op).boolean


# Says of a traced node that NumPy would hold it as integers, as it does `np.argsort(x)[::-1]`.
integers = structural(
    "integers", lambda x: x, lambda g, y, x: g,
    whole=True, idle=True, converts=True, algebra=lambda x: x,
)  # fmt: skip


def numpy_type(x: Any) -> type | None:
    """bool or int, if that is what a traced node stands for."""
    op = x.op if isinstance(x, Node) else None
    return (
        None
        if op is None
        else bool
        if Meaning.of(op).boolean
        else int
        if Meaning.of(op).whole
        else None
    )


def retyped(value: Any, kind: type | None) -> Any:
    """Floats, as the `numpy_type` that they stand for."""
    return value if kind is None else kind(value) if type(value) is float else value.astype(kind)


def _holds(condition: Operand) -> Operand:
    return condition if is_mask(condition) else not_equal(condition, 0.0)


def _truth(x: Operand) -> Operand:
    if isinstance(x, Node) and not mode.tracing:
        raise TypeError("&, | and ~ combine comparisons. Bracket each one: (x > 0) & (x < 1).")
    return not_equal(x, 0.0)


FUNCTIONS["&"] = lambda a, b: greater(_truth(a) * _truth(b), 0.0)
FUNCTIONS["|"] = lambda a, b: greater(add(_truth(a), _truth(b)), 0.0)
FUNCTIONS["~"] = lambda x: equal(_truth(x), 0.0)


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
    "abs", operator.abs, np.absolute, lambda y, x: sign(x), layout="bars", c="fabs{f}({0})"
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
    x = as_operand(x) if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)
