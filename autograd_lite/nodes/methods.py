"""The ways to spell an op on a node: as an operator, or as a method."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, NoReturn, TypeVar

import numpy as np

from autograd_lite.core.floats import FLOAT64, as_floats
from autograd_lite.core.mode import mode
from autograd_lite.core.trees import flatten, unflatten
from autograd_lite.engine import Function, Node, Operand, Tensor, raw
from autograd_lite.ops import FUNCTIONS
from autograd_lite.ops.piecewise import integers, not_equal, numpy_type, retyped

T = TypeVar("T")

_REDUCTIONS = ("sum", "mean", "prod", "max", "min")
# Operands that we take, or refuse with a reason.
_KNOWN = (Node, float, int, np.ndarray, list, tuple, Fraction, Decimal, complex, str, type(None))


def extends(target: type) -> Callable[[T], T]:
    """Give the methods of the decorated class to `target`, a class of the engine."""

    def attach(methods: T) -> T:
        for name, member in vars(methods).items():
            if name not in ("__module__", "__doc__", "__dict__", "__weakref__", "__annotations__"):
                setattr(target, name, member)
        return methods

    return attach


def _method(name: str) -> Function:
    def method(self: Node, *args: Any, **kwargs: Any) -> Any:
        return FUNCTIONS[name](self, *args, **kwargs)

    method.__doc__ = f"The same as `{name}(self, ...)`."
    return method


def _array_method(name: str) -> Function:
    """A method that arrays have too, and so takes NumPy's arguments."""

    def method(self: Node, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 2 and name in _REDUCTIONS and isinstance(args[1], int | np.bool_):
            return FUNCTIONS[name](self, *args, **kwargs)  # x.sum(0, True) means keepdims
        return getattr(np, name)(self, *args, **kwargs)

    method.__doc__ = f"The same as `np.{name}(self, ...)`."
    return method


def _operator(name: str, theirs: str, on_arrays: Function | None = None) -> Function:
    """`self ∘ other`. An object that we do not know gets its turn, through the method `theirs`."""

    def method(self: Node, other: Any) -> Any:
        if not isinstance(other, _KNOWN) and _answers_for_itself(other, theirs):
            return NotImplemented
        result = FUNCTIONS[name](self, other)
        if on_arrays and mode.tracing and numpy_type(self):
            return typed_as_numpy(result, on_arrays, (self, other), {})
        return result

    return method


def _arithmetic(
    name: str, stem: str
) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    """The operator, and its reflection."""

    def reflected(self: Node, other: Any) -> Any:
        result = FUNCTIONS[name](other, self)
        if mode.tracing and numpy_type(self):
            return typed_as_numpy(result, getattr(operator, stem), (other, self), {})
        return result

    return _operator(name, f"__r{stem}__", getattr(operator, stem)), reflected


def _answers_for_itself(other: Any, method: str) -> bool:
    is_array = hasattr(other, "__array__") and getattr(other, "__array_ufunc__", True) is not None
    return not is_array and hasattr(other, method)


def typed_as_numpy(result: Any, function: Function, args: Any, kwargs: Any) -> Any:
    """In a trace all nodes hold floats. Mark those that NumPy would give as bools or integers.

    It matters, since NumPy adds two masks as "or". To learn the type, we ask NumPy itself.
    """
    leaves, layout = flatten((args, kwargs))
    if not any(map(numpy_type, leaves)):
        return result
    args, kwargs = unflatten(layout, [retyped(raw(x), numpy_type(x)) for x in leaves])
    try:
        with np.errstate(all="ignore"):
            answers = flatten(function(*args, **kwargs))[0]
    except (TypeError, ValueError, ArithmeticError):  # as for mask − mask, which we allow
        return result
    results, layout = flatten(result)
    return unflatten(layout, map(_marked, results, answers))


def _marked(x: Any, answer: Any) -> Any:
    kind = np.asarray(answer).dtype.kind if isinstance(x, Node) and not numpy_type(x) else "f"
    return not_equal(x, 0.0) if kind == "b" else integers(x) if kind == "i" else x


@extends(Node)
class Methods:
    raw: Any
    __pandas_priority__ = 5000  # `series * node` is ours to answer

    __add__, __radd__ = _arithmetic("add", "add")
    __sub__, __rsub__ = _arithmetic("subtract", "sub")
    __mul__, __rmul__ = _arithmetic("multiply", "mul")
    __truediv__, __rtruediv__ = _arithmetic("divide", "truediv")
    __mod__, __rmod__ = _arithmetic("remainder", "mod")
    __pow__, __rpow__ = _arithmetic("pow", "pow")
    __matmul__, __rmatmul__ = _arithmetic("matmul", "matmul")
    __neg__, __pos__, __abs__ = _method("negative"), _method("identity"), _method("abs")
    __lt__, __le__ = _operator("<", "__gt__"), _operator("<=", "__ge__")
    __gt__, __ge__ = _operator(">", "__lt__"), _operator(">=", "__le__")
    __and__ = __rand__ = _operator("&", "__rand__")
    __or__ = __ror__ = _operator("|", "__ror__")
    __invert__ = _method("~")

    exp, log, log1p, expm1 = map(_method, ["exp", "log", "log1p", "expm1"])
    sqrt, square, abs, clip = map(_method, ["sqrt", "square", "abs", "clip"])
    sin, cos, tan, sinh, cosh, tanh = map(_method, ["sin", "cos", "tan", "sinh", "cosh", "tanh"])
    arcsin, arccos, arctan = map(_method, ["arcsin", "arccos", "arctan"])
    sigmoid, softplus, step = map(_method, ["sigmoid", "softplus", "step"])
    relu, leaky_relu, elu = map(_method, ["relu", "leaky_relu", "elu"])
    logsumexp, softmax, log_softmax = map(_method, ["logsumexp", "softmax", "log_softmax"])
    norm, detach = _method("norm"), _method("detach")
    sum, mean, prod, max, min = map(_array_method, _REDUCTIONS)
    var, std, dot = map(_array_method, ["var", "std", "dot"])
    ravel, squeeze, swapaxes = map(_array_method, ["ravel", "squeeze", "swapaxes"])
    repeat, diagonal, trace, cumsum = map(_array_method, ["repeat", "diagonal", "trace", "cumsum"])
    argmax, argmin, argsort = map(_array_method, ["argmax", "argmin", "argsort"])
    any, all, take, cumprod = map(_array_method, ["any", "all", "take", "cumprod"])
    real, mT = (property(_array_method(name)) for name in ("real", "matrix_transpose"))
    flatten, round = ravel, _array_method("round")
    # On an array of nodes, np.log2 and the like call each entry's method of the same name.
    exp2, log2, log10, fabs = map(_array_method, ["exp2", "log2", "log10", "fabs"])
    arcsinh, arccosh, arctanh = map(_array_method, ["arcsinh", "arccosh", "arctanh"])
    deg2rad, rad2deg, hypot = map(_array_method, ["deg2rad", "rad2deg", "hypot"])
    radians, degrees, arctan2 = map(_array_method, ["radians", "degrees", "arctan2"])
    conj, conjugate, copy = map(_array_method, ["conj", "conjugate", "copy"])

    def reshape(self: Any, *shape: Any, **options: Any) -> Operand:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self: Any, *axes: Any) -> Operand:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    @property
    def T(self) -> Operand:
        return self.transpose()

    def sort(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("A node cannot be sorted in place. Write x = np.sort(x).")

    def astype(self, dtype: Any) -> Operand:
        return FUNCTIONS["cast"](self, dtype=as_floats(0, dtype).dtype)

    shape: Any = property(lambda self: () if type(self.raw) is float else self.raw.shape)
    ndim: Any = property(lambda self: len(self.shape))
    size: Any = property(lambda self: 1 if type(self.raw) is float else self.raw.size)

    @property
    def dtype(self) -> Any:
        # On an array of nodes, NumPy's mean, var and std turn their total into a plain number if
        # it has a dtype. So to them, a scalar node has none.
        if not self.shape and sys._getframe(1).f_globals.get("__name__") == "numpy._core._methods":
            raise AttributeError("dtype")
        return FLOAT64 if type(self.raw) is float else self.raw.dtype

    # Nodes compare by value but hash by identity, so look for one in a set, never in a list.
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> Any:
        return FUNCTIONS["=="](self, other) if _is_numeric(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return FUNCTIONS["!="](self, other) if _is_numeric(other) else NotImplemented


@extends(Tensor)
class Rows:
    raw: Any

    def __getitem__(self, key: Any) -> Any:
        picked = FUNCTIONS["getitem"](self, key)
        kind = mode.tracing and numpy_type(self)
        return _marked(picked, kind()) if kind else picked

    def __len__(self) -> int:
        if not self.raw.shape:
            raise TypeError("This Tensor is a scalar, so it has no length. Use .item().")
        return len(self.raw)

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))


def _is_numeric(other: object) -> bool:
    return hasattr(other, "__float__") or isinstance(other, list | tuple)
