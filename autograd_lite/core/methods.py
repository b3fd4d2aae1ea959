"""The ways to spell an op on a node: as an operator, or as a method."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from autograd_lite.core.floats import FLOAT64, as_floats
from autograd_lite.engine import Function, Node, Operand, Tensor
from autograd_lite.ops import FUNCTIONS

T = TypeVar("T")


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


def _operator(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: FUNCTIONS[name](self, other)


def _reflected(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: FUNCTIONS[name](other, self)


@extends(Node)
class Methods:
    raw: Any
    __pandas_priority__ = 5000  # `series * node` is ours to answer

    __add__, __radd__ = _operator("+"), _reflected("+")
    __sub__, __rsub__ = _operator("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _operator("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _operator("divide"), _reflected("divide")
    __pow__, __rpow__ = _operator("pow"), _reflected("pow")
    __matmul__, __rmatmul__ = _operator("matmul"), _reflected("matmul")
    __neg__, __pos__, __abs__ = _method("negative"), _method("identity"), _method("abs")
    __lt__, __le__ = _operator("<"), _operator("<=")
    __gt__, __ge__ = _operator(">"), _operator(">=")
    __and__ = __rand__ = _operator("&")
    __or__ = __ror__ = _operator("|")
    __invert__ = _method("~")

    exp, log, log1p, expm1 = map(_method, ["exp", "log", "log1p", "expm1"])
    sqrt, square, abs, clip = map(_method, ["sqrt", "square", "abs", "clip"])
    sin, cos, tan, sinh, cosh, tanh = map(_method, ["sin", "cos", "tan", "sinh", "cosh", "tanh"])
    arcsin, arccos, arctan = map(_method, ["arcsin", "arccos", "arctan"])
    sigmoid, softplus, step = map(_method, ["sigmoid", "softplus", "step"])
    relu, leaky_relu, elu = map(_method, ["relu", "leaky_relu", "elu"])
    sum, mean, prod, max, min = map(_method, ["sum", "mean", "prod", "max", "min"])
    var, std, norm, dot = map(_method, ["var", "std", "norm", "dot"])
    logsumexp, softmax, log_softmax = map(_method, ["logsumexp", "softmax", "log_softmax"])
    detach = _method("detach")

    def reshape(self, *shape: Any) -> Operand:
        return FUNCTIONS["reshape"](self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Operand:
        return FUNCTIONS["transpose"](self, axes[0] if len(axes) == 1 else axes or None)

    @property
    def T(self) -> Operand:
        return self.transpose()

    def astype(self, dtype: Any) -> Operand:
        return FUNCTIONS["cast"](self, dtype=as_floats(0, dtype).dtype)

    shape: Any = property(lambda self: () if type(self.raw) is float else self.raw.shape)
    ndim: Any = property(lambda self: len(self.shape))
    size: Any = property(lambda self: 1 if type(self.raw) is float else self.raw.size)
    dtype: Any = property(lambda self: FLOAT64 if type(self.raw) is float else self.raw.dtype)

    # Nodes compare by value but hash by identity, so look for one in a set, never in a list.
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> Any:
        return FUNCTIONS["=="](self, other) if _is_numeric(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return FUNCTIONS["!="](self, other) if _is_numeric(other) else NotImplemented


@extends(Tensor)
class Rows:
    raw: Any
    __getitem__ = _operator("getitem")

    def __len__(self) -> int:
        if not self.raw.shape:
            raise TypeError("This Tensor is a scalar, so it has no length. Use .item().")
        return len(self.raw)

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))


def _is_numeric(other: object) -> bool:
    return hasattr(other, "__float__") or isinstance(other, list | tuple)
