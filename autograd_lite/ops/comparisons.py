"""Comparisons and masks. They are plain, except in a trace, where they are nodes of 0 and 1."""

from __future__ import annotations

import operator

import numpy as np

from autograd_lite.core.floats import as_operand, common_dtype
from autograd_lite.core.mode import TraceError, mode
from autograd_lite.engine import Function, Node, Op, Operand, add, raw
from autograd_lite.ops.facts import Meaning
from autograd_lite.ops.record import FUNCTIONS, elementwise, structural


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

    def compare(a: Operand, b: Operand) -> Operand:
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


def numpy_type(x: Operand) -> type | None:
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


def retyped(value: Operand, kind: type | None) -> Operand:
    """Floats, as the `numpy_type` that they stand for."""
    return value if kind is None else kind(value) if type(value) is float else value.astype(kind)


def _truth(x: Operand) -> Operand:
    if isinstance(x, Node) and not mode.tracing:
        raise TypeError("&, | and ~ combine comparisons. Bracket each one: (x > 0) & (x < 1).")
    return not_equal(x, 0.0)


def _on_masks(logical: Function) -> Function:
    """On integers, NumPy's &, |, ^ and ~ work bit by bit. We have them only for truth values."""

    def bitwise(*operands: Operand) -> Operand:
        for x in operands if mode.tracing else ():
            if not (is_mask(x) if isinstance(x, Node) else np.asarray(x).dtype == bool):
                raise TraceError(
                    "In compiled code, &, |, ^ and ~ take only comparisons, such as (x > 0) & "
                    "(x < 1). For the bits of a position, use % and //."
                )
        return logical(*operands)

    return bitwise


FUNCTIONS["and"] = lambda a, b: greater(_truth(a) * _truth(b), 0.0)
FUNCTIONS["or"] = lambda a, b: greater(add(_truth(a), _truth(b)), 0.0)
FUNCTIONS["xor"] = lambda a, b: not_equal(_truth(a), _truth(b))
FUNCTIONS["not"] = lambda x: equal(_truth(x), 0.0)
for _sign, _word in ("&", "and"), ("|", "or"), ("^", "xor"), ("~", "not"):
    FUNCTIONS[_sign] = _on_masks(FUNCTIONS[_word])
