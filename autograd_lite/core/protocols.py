"""NumPy's protocols, through which `np.exp(node)` reaches our `exp`."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from autograd_lite.core.methods import extends
from autograd_lite.core.mode import refuse_while_tracing
from autograd_lite.engine import Function, Node, raw
from autograd_lite.ops import FUNCTIONS


def _on_shape(function: Function) -> Function:
    return lambda x, *args, **kwargs: function(raw(x), *args, **kwargs)


# A function that shares its name with one of NumPy's also shares its meaning.
_NAMES = {
    getattr(np, x): x for x in FUNCTIONS if x in vars(np) and x not in ("identity", "broadcast")
}
_NAMES |= {
    np.positive: "identity", np.amax: "max", np.amin: "min", np.linalg.norm: "norm",
    np.logical_and: "&", np.logical_or: "|", np.logical_not: "~", np.bitwise_and: "&",
    np.bitwise_or: "|", np.less: "<", np.less_equal: "<=", np.greater: ">", np.greater_equal: ">=",
    np.equal: "==", np.not_equal: "!=", np.power: "pow",
}  # fmt: skip
TWINS = {function: FUNCTIONS[name] for function, name in _NAMES.items()}
TWINS |= {x: _on_shape(x) for x in (np.shape, np.ndim, np.size, np.zeros_like, np.ones_like)}


@extends(Node)
class Protocols:
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if "out" in kwargs:
            raise TypeError("An array cannot hold a node. Write `a = a + x`, not `a += x` or out=.")
        return self.__array_function__(
            ufunc if method == "__call__" else getattr(ufunc, method), (), args, kwargs
        )

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in TWINS:
            raise TypeError(
                f"NumPy's {function.__name__} is not supported on a node: it has no derivative "
                "rule here. Write it with ag functions, give it a rule with ag.define_op, or "
                "call it on .data to leave the graph."
            )
        return TWINS[function](*args, **kwargs)

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        refuse_while_tracing("Turning a node into an array")
        raise TypeError(
            "Turning a node into a NumPy array would cut the graph. Use ag.stack to gather nodes, "
            "or .data to leave the graph on purpose."
        )
