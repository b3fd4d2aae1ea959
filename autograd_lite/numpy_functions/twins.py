"""For each NumPy function that nodes support, the function of ours that does the same."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from autograd_lite.core.cuts import heeding
from autograd_lite.core.examining import examined
from autograd_lite.core.mode import refuse_while_tracing
from autograd_lite.engine import Function, Node, Operand, raised, raw
from autograd_lite.ops import linalg
from autograd_lite.ops.comparisons import numpy_type, retyped
from autograd_lite.ops.record import FUNCTIONS, F

_SAME_NAME = """
    add subtract multiply divide negative square sqrt exp expm1 log log1p
    sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh abs sign maximum minimum clip
    exp2 log2 log10 logaddexp hypot arcsinh arccosh arctanh reciprocal deg2rad rad2deg remainder
    sum mean prod max min var std dot outer transpose stack concatenate
"""
_OTHER_NAME: dict[object, str] = {
    np.positive: "identity", np.conjugate: "identity", np.copy: "identity",
    np.fabs: "abs", np.radians: "deg2rad", np.degrees: "rad2deg",
    np.amax: "max", np.amin: "min", np.linalg.norm: "norm",
    np.logical_and: "and", np.logical_or: "or", np.logical_not: "not",
    np.bitwise_and: "&", np.bitwise_or: "|", np.invert: "~",
    np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">=",
    np.equal: "==", np.not_equal: "!=",
}  # fmt: skip

TWINS: dict[object, Function] = {getattr(np, name): FUNCTIONS[name] for name in _SAME_NAME.split()}
TWINS |= {function: FUNCTIONS[name] for function, name in _OTHER_NAME.items()}
TWINS |= {np.matmul: linalg.product, np.power: raised, np.real: lambda x: x}


def twin(function: Function) -> Callable[[F], F]:
    """Send this NumPy function's calls on nodes to the decorated one."""

    def register(ours: F) -> F:
        TWINS[function] = heeding(ours)
        return ours

    return register


def twins(*functions: Function) -> Callable[[F], F]:
    """The same for a family. The decorated function is first told which of them was called."""

    def register(ours: F) -> F:
        TWINS.update({function: functools.partial(ours, function) for function in functions})
        return ours

    return register


SHAPE_ONLY = (
    np.shape,
    np.ndim,
    np.size,
    np.iscomplexobj,
    np.zeros_like,
    np.ones_like,
    np.empty_like,
)


@twins(*SHAPE_ONLY)
def _from_the_shape(
    function: Function, x: Operand, *args: Operand, dtype: Operand = None, **options: Operand
) -> Operand:
    return function(_stand_in(x), *args, **options, **({} if dtype is None else {"dtype": dtype}))


@twin(np.where)
def _where(condition: Operand, *choices: Operand) -> Operand:
    if choices:
        return FUNCTIONS["where"](condition, *choices)
    refuse_while_tracing("np.where(mask), which lets values decide a shape,")
    return np.nonzero(examined(condition))


@twin(np.full_like)
def full_like(x: Operand, fill: Operand, dtype: Operand = None, **options: Operand) -> Operand:
    if isinstance(fill, Node):
        return np.zeros_like(raw(x), dtype, **options) + fill
    return np.full_like(_stand_in(x), fill, dtype, **options)


def _stand_in(x: Operand) -> Operand:
    """Its numbers, in the dtype that NumPy would hold: zeros like a traced mask are bools."""
    return retyped(raw(x), numpy_type(x))
