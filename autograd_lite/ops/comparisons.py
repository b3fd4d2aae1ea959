"""Comparisons and masks. They are plain, except in a trace, where they are nodes of 0 and 1."""

from __future__ import annotations

import operator

import numpy as np

from autograd_lite.core.examining import examined
from autograd_lite.core.floats import as_operand, common_dtype
from autograd_lite.core.mode import mode
from autograd_lite.engine import OPS, Function, Node, Op, Operand
from autograd_lite.ops.facts import Meaning, describe
from autograd_lite.ops.record import FUNCTIONS, elementwise, structural


def _comparison(sign: str, symbol: str, test: Function, ufunc: np.ufunc) -> Op:
    """An op that gives 0 or 1. Its operator gives a plain bool, unless it must be traced."""
    op = OPS.get(ufunc.__name__) or elementwise(  # The engine already has `greater`, for relu.
        ufunc.__name__,
        lambda a, b: float(test(a, b)),
        lambda a, b: ufunc(a, b).astype(common_dtype((a, b))),
        None,
        None,
    )
    describe(
        op,
        symbol=symbol,
        python=f"{{0}} {sign} {{1}}",
        c=f"{{0}} {sign} {{1}}",
        python_float=f"1.0 if {{0}} {sign} {{1}} else 0.0",
        boolean=True,
        hides_nan=True,
        layout="comparison",
    )

    def compare(a: Operand, b: Operand) -> Operand:
        if mode.tracing:
            return op(a, b)
        answer = test(examined(as_operand(a)), examined(as_operand(b)))
        # On NumPy's bool, ~ means "not". On Python's, it gives −1 or −2.
        return np.bool_(answer) if mode.on_numpy_scalars and type(answer) is bool else answer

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
    "integers", lambda x, kind=int: x, lambda g, y, x, kind=int: g,
    whole=True, idle=True, converts=True, algebra=lambda x, kind=int: x,
)  # fmt: skip


def numpy_type(x: Operand) -> type | None:
    """bool, or a type of integer, if that is what a traced node stands for."""
    if not isinstance(x, Node):
        return None
    if is_mask(x):
        return bool
    while Meaning.of(x.op).keeps_whole:
        x = x.operands[0]
    return x.settings.get("kind", int) if Meaning.of(x.op).whole else None


def type_in(x: Operand) -> type | None:
    """The `numpy_type` of this node, or of one that stands for these plain numbers."""
    if isinstance(x, Node):
        return numpy_type(x)
    dtype = np.asarray(x).dtype
    if dtype.kind not in "biu":
        return None
    return {np.dtype(bool): bool, np.dtype(int): int}.get(dtype, dtype.type)


def standing_for(kind: type | None, x: Operand) -> Operand:
    """Mark a traced node as one that has this `numpy_type`."""
    if kind is None or numpy_type(x) is kind:
        return x
    return not_equal(x, 0.0) if kind is bool else integers(x, kind=kind)


def retyped(value: Operand, kind: type | None) -> Operand:
    """Floats, as the `numpy_type` that they stand for."""
    return value if kind is None else kind(value) if type(value) is float else value.astype(kind)
