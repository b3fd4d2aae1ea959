"""Plain results that depend on trainable nodes, and so stand at a cut in the graph.

`grad(f)(2.0)` must give a plain number, even if `f` uses a weight. That is right for SciPy or a
plot, and wrong inside a loss. So the number remembers the cut, and speaks up if it meets a node.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd_lite.core.mode import mode
from autograd_lite.engine import Function, Node, Operand, topological_order


class Cut:
    """What is computed from one of these is one too."""


class CutFloat(Cut, float):
    def __reduce__(self) -> tuple[Any, ...]:
        return float, (float(self),)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        if any(isinstance(x, Node) for x in args):
            return NotImplemented
        return marked(getattr(ufunc, method)(*map(_unmarked, args), **kwargs))


class CutArray(Cut, np.ndarray):
    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return marked(np.asarray(array)[()] if return_scalar else np.asarray(array))

    def __getitem__(self, key: Any) -> Any:
        return marked(super().__getitem__(key))

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()


def heeded(operands: Iterable[Any], result: Any) -> Any:
    """The result of an op, which is marked, or comes with a warning, if an operand was marked."""
    for x in operands:
        if isinstance(x, Cut) and not isinstance(result, Node):
            return marked(result)
        if isinstance(x, Cut) and result.requires_grad:
            warnings.warn(
                "This number came from ag.grad, ag.jit or the like, given plain arguments and a "
                "function that uses trainable nodes. No gradient will reach them through it. To "
                "keep the graph, pass ag.Value(x) or ag.Tensor(x); for a constant, use no_grad().",
                stacklevel=2,
            )
    return result


def marked(value: Any) -> Any:
    if isinstance(value, float):
        return CutFloat(value)
    is_floats = isinstance(value, np.ndarray | np.floating) and value.dtype.kind == "f"
    return np.asarray(value).view(CutArray) if is_floats else value


def _unmarked(value: Any) -> Any:
    return float(value) if isinstance(value, CutFloat) else value


def _keeping_the_mark(name: str) -> Function:
    return lambda *operands: marked(getattr(float, name)(*operands))


for _name in ("add", "sub", "mul", "truediv", "pow", "neg", "pos", "abs"):
    for _method in {f"__{_name}__", f"__r{_name}__"} & set(vars(float)):
        setattr(CutFloat, _method, _keeping_the_mark(_method))


def uses_weights(outputs: Iterable[Operand], since: int) -> bool:
    """Whether a gradient could flow from `outputs` to a node that was made before `since`."""
    nodes = topological_order(outputs, since) if mode.recording else []
    return any(x.requires_grad and x.serial < since for x in nodes)
