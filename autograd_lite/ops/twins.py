"""For each NumPy function that nodes support, the function of ours that does the same."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_lite.core.cuts import heeding
from autograd_lite.engine import Function, Node, raw
from autograd_lite.ops import linalg, reductions  # noqa: F401  (they fill FUNCTIONS)
from autograd_lite.ops.piecewise import numpy_type, retyped
from autograd_lite.ops.record import FUNCTIONS, F

_SAME_NAME = """
    add subtract multiply divide negative square sqrt exp expm1 log log1p
    sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh abs sign maximum minimum clip where
    exp2 log2 log10 logaddexp hypot arcsinh arccosh arctanh reciprocal deg2rad rad2deg remainder
    sum mean prod max min var std matmul dot outer transpose stack concatenate
"""
_OTHER_NAME: dict[Any, str] = {
    np.positive: "identity", np.conjugate: "identity", np.real: "identity", np.copy: "identity",
    np.power: "pow", np.fabs: "abs", np.radians: "deg2rad", np.degrees: "rad2deg",
    np.amax: "max", np.amin: "min", np.linalg.norm: "norm",
    np.logical_and: "&", np.logical_or: "|", np.logical_not: "~",
    np.bitwise_and: "&", np.bitwise_or: "|", np.invert: "~",
    np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">=",
    np.equal: "==", np.not_equal: "!=",
}  # fmt: skip

TWINS: dict[Any, Function] = {getattr(np, name): FUNCTIONS[name] for name in _SAME_NAME.split()}
TWINS |= {function: FUNCTIONS[name] for function, name in _OTHER_NAME.items()}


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


@twins(np.shape, np.ndim, np.size, np.iscomplexobj, np.zeros_like, np.ones_like, np.empty_like)
def _from_the_shape(
    function: Function, x: Any, *args: Any, dtype: Any = None, **options: Any
) -> Any:
    return function(_stand_in(x), *args, **options, **({} if dtype is None else {"dtype": dtype}))


@twin(np.full_like)
def full_like(x: Any, fill: Any, dtype: Any = None, **options: Any) -> Any:
    if isinstance(fill, Node):
        return np.zeros_like(raw(x), dtype, **options) + fill
    return np.full_like(_stand_in(x), fill, dtype, **options)


def _stand_in(x: Any) -> Any:
    """Its numbers, in the dtype that NumPy would hold: zeros like a traced mask are bools."""
    return retyped(raw(x), numpy_type(x))
