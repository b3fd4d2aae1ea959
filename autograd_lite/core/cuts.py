"""Plain results that depend on trainable nodes, and so stand at a cut in the graph.

`grad(f)(2.0)` must give a plain number, even if `f` uses a weight. That is right for SciPy or a
plot, and wrong inside a loss. So the number remembers the cut, and is refused if it meets a node.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from autograd_lite.core.hints import refuse_hinted
from autograd_lite.core.order import order_since
from autograd_lite.engine import Function, Node, Operand

# No gradient would pass through these, so none is lost.
_FLAT = (np.sign, np.zeros_like, np.ones_like, np.empty_like)


class Cut:
    """What is computed from one of these is one too."""


class CutNumber(Cut):
    """A scalar of the type `unmarked`, which is Python's float or one of NumPy's."""

    unmarked: type

    def __reduce__(self) -> tuple[object, ...]:
        return self.unmarked, (self.unmarked(self),)

    def __repr__(self) -> str:
        return repr(self.unmarked(self))

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *args: object, **kwargs: object
    ) -> Operand:
        if any(isinstance(x, Node) for x in args):
            return NotImplemented
        return marked(getattr(ufunc, method)(*map(_unmarked, args), **kwargs))


class CutArray(Cut, np.ndarray[Any, Any]):
    def __array_wrap__(
        self, array: Operand, context: Operand = None, return_scalar: bool = False
    ) -> Operand:
        result = np.asarray(array)[()] if return_scalar else np.asarray(array)
        return result if context and context[0] in _FLAT else marked(result)

    def __array_function__(
        self, function: Function, types: Iterable[type], args: Any, kwargs: Any
    ) -> Operand:
        result = super().__array_function__(function, types, args, kwargs)
        return np.asarray(result) if function in _FLAT else marked(result)

    def dot(self, *args: Operand, **kwargs: Operand) -> Operand:
        return np.dot(self, *args, **kwargs)

    def __getitem__(self, key: Operand) -> Operand:
        return marked(super().__getitem__(key))

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> Operand:
        return np.asarray(self).__reduce__()


def heeded(operands: Iterable[object], result: Operand) -> Operand:
    """An op's result, marked if an operand was. A marked operand may not join a graph."""
    for x in operands:
        if isinstance(x, Cut) and not isinstance(result, Node):
            return marked(result)
        if isinstance(x, Cut) and result.requires_grad:
            raise TypeError(
                "This number came from ag.grad, ag.jit or the like, given plain arguments and a "
                "function that uses trainable nodes. No gradient will reach them through it. To "
                "keep the graph, pass ag.Value(x) or ag.Tensor(x); for a constant, use no_grad()."
            )
    return result


def heeding(function: Function) -> Function:
    """Do the same for a function made of ops. Its first argument may be a list of operands."""

    @functools.wraps(function)
    def call(*args: object, **options: object) -> Operand:
        refuse_hinted(function.__name__, options)
        parts = args[0] if args and isinstance(args[0], list | tuple) else ()
        return heeded([*args, *parts], function(*args, **options))

    return call


def any_marked(values: Iterable[object]) -> bool:
    return any(issubclass(kind, Cut) for kind in set(map(type, values)))


def marked(value: Operand) -> Operand:
    if type(value) in _CUT_NUMBERS:
        return _CUT_NUMBERS[type(value)](value)
    is_floats = type(value) is np.ndarray and value.dtype.kind == "f"
    return value.view(CutArray) if is_floats else value


def _unmarked(value: Operand) -> Operand:
    return value.unmarked(value) if isinstance(value, CutNumber) else value


def _keeping_the_mark(name: str) -> Function:
    def method(number: Operand, *others: object) -> Operand:
        if any(isinstance(x, Node) for x in others):
            return NotImplemented  # the node must see the mark
        return marked(getattr(_unmarked(number), name)(*map(_unmarked, others)))

    return method


def _cut_number(kind: type) -> type:
    stems = ("add", "sub", "mul", "truediv", "mod", "pow", "neg", "pos", "abs")
    names = {f"__{side}{stem}__" for stem in stems for side in ("", "r")} & set(vars(float))
    methods = {name: _keeping_the_mark(name) for name in names}
    # NumPy looks for the dtype of a scalar in its first base class.
    shared = {name: x for name, x in vars(CutNumber).items() if callable(x)}
    return type(kind.__name__, (kind, CutNumber), {"unmarked": kind, **shared, **methods})


_CUT_NUMBERS = {kind: _cut_number(kind) for kind in (float, np.float32, np.float64)}


def reach_weights(outputs: Sequence[Operand], since: int) -> list[bool]:
    """For each output, whether a gradient could flow from it to a node made before `since`."""
    reaching: set[int] = set()
    for node in order_since(outputs, since):
        leads_there = node.serial < since or (
            reaching
            and any(
                isinstance(x, Node) and x.serial in reaching and node.op.has_rule(at)
                for at, x in enumerate(node.operands)
            )
        )
        if leads_there and node.requires_grad:
            reaching.add(node.serial)
    return [isinstance(x, Node) and x.serial in reaching for x in outputs]
