"""The ways to spell an op on a node: as an operator, as a method, or as a NumPy call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from autograd_lite.core.floats import Operand, as_floats
from autograd_lite.core.mode import refuse_while_tracing

# Filled by the modules that define them, so that nodes need not import what is built on nodes.
FUNCTIONS: dict[str, Callable[..., Any]] = {}

# NumPy's functions, with the entry of FUNCTIONS that has the same meaning.
NUMPY_TWINS: dict[Any, Callable[..., Any]] = {}


def _method(name: str) -> Callable[..., Any]:
    def method(self: Methods, *args: Any, **kwargs: Any) -> Any:
        return FUNCTIONS[name](self, *args, **kwargs)

    method.__doc__ = f"The same as `{name}(self, ...)`."
    return method


def _operator(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: FUNCTIONS[name](self, other)


def _reflected(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: FUNCTIONS[name](other, self)


class Methods:
    __slots__ = ()
    __pandas_priority__ = 5000  # `series * node` is ours to answer

    __add__, __radd__ = _operator("add"), _reflected("add")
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

    def reshape(self, *shape: Any) -> Operand:
        return FUNCTIONS["reshape"](self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Operand:
        return FUNCTIONS["transpose"](self, axes[0] if len(axes) == 1 else axes or None)

    @property
    def T(self) -> Operand:
        return self.transpose()

    def astype(self, dtype: Any) -> Operand:
        return FUNCTIONS["cast"](self, dtype=as_floats(0, dtype).dtype)

    def detach(self) -> Operand:
        """The same value, as a constant through which no gradient flows."""
        return FUNCTIONS["detach"](self)

    # Nodes compare by value but hash by identity, so look for one in a set, never in a list.
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> Any:
        return FUNCTIONS["=="](self, other) if _is_numeric(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return FUNCTIONS["!="](self, other) if _is_numeric(other) else NotImplemented

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if "out" in kwargs:
            raise TypeError("An array cannot hold a node. Write `a = a + x`, not `a += x` or out=.")
        return self.__array_function__(
            ufunc if method == "__call__" else getattr(ufunc, method), (), args, kwargs
        )

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in NUMPY_TWINS:
            raise TypeError(
                f"NumPy's {function.__name__} is not supported on a node: it has no derivative "
                "rule here. Write it with ag functions, give it a rule with ag.define_op, or "
                "call it on .data to leave the graph."
            )
        return NUMPY_TWINS[function](*args, **kwargs)

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        refuse_while_tracing("Turning a node into an array")
        raise TypeError(
            "Turning a node into a NumPy array would cut the graph. Use ag.stack to gather nodes, "
            "or .data to leave the graph on purpose."
        )

    def __float__(self) -> NoReturn:
        refuse_while_tracing("Turning a node into a number")
        raise TypeError(
            "Turning a node into a plain number would cut the graph. Use ag.exp and the like in "
            "place of math.exp, ag.stack to build an array, or .item() to leave the graph on "
            "purpose."
        )

    __int__ = __float__


def _is_numeric(other: object) -> bool:
    return hasattr(other, "__float__") or isinstance(other, list | tuple)
