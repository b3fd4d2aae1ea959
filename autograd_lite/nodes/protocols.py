"""NumPy's protocols, through which `np.exp(node)` reaches our `exp`, and `np.array` holds nodes."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import numpy as np

from autograd_lite.core.floats import CUT_BY_ARRAY, Array, as_floats, as_operand, shape_of
from autograd_lite.core.mode import mode, refuse_while_tracing
from autograd_lite.core.numpy_errors import NOT_IN_PLACE
from autograd_lite.engine import Function, Node
from autograd_lite.nodes.methods import extends, typed_as_numpy
from autograd_lite.ops.shapes import cast, reshape
from autograd_lite.ops.twins import TWINS

# Options that many of NumPy's functions share, with the values for which there is nothing to do.
_IDLE: dict[str, tuple[Any, ...]] = {
    "out": (None,), "dtype": (None,), "order": (None, *"CFAK"), "where": (True,), "initial": (),
    "mean": (), "subok": (True, False), "copy": (None, True, False),
    "casting": ("safe", "same_kind", "unsafe"), "overwrite_input": (True, False),
}  # fmt: skip
_OLD_AND_NEW_NAMES = {"newshape": "shape", "correction": "ddof"}
_FOLDS: dict[tuple[Any, str], Function] = {
    (np.add, "reduce"): np.sum, (np.multiply, "reduce"): np.prod, (np.add, "accumulate"): np.cumsum,
    (np.maximum, "reduce"): np.max, (np.minimum, "reduce"): np.min,
}  # fmt: skip
# Before NumPy 2.4, functions that are written in C have no signature.
_WRITTEN_IN_C: dict[Any, str] = {
    np.dot: "a b out", np.concatenate: "arrays axis out", np.where: "", np.inner: "", np.vdot: "",
    np.empty_like: "",
}  # fmt: skip


@functools.cache
def _parameters(function: Function) -> list[str]:
    """NumPy's names for the arguments that may come by position."""
    if isinstance(function, np.ufunc) or function in _WRITTEN_IN_C:
        return _WRITTEN_IN_C.get(function, "").split()
    every = inspect.signature(function).parameters.values()
    return [x.name for x in every if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD)]


def _call(function: Function, *args: Any, **kwargs: Any) -> Any:
    """Call our twin of a NumPy function, with the arguments read as NumPy reads them."""
    names, twin = _parameters(function), TWINS[function]
    if len(args) < 2 and not kwargs:
        return twin(*args)
    # Twins take NumPy's arguments in NumPy's order, up to the first of the shared options.
    first = next((at for at, name in enumerate(names) if name in _IDLE), max(len(names), len(args)))
    options = {_OLD_AND_NEW_NAMES.get(name, name): x for name, x in kwargs.items()}
    options |= zip(names[first:], args[first:])
    given = list(args[:first])
    while len(given) < min(first, len(names)) and names[len(given)] in options:
        given.append(options.pop(names[len(given)]))

    dtype = None
    for name in [name for name in options if name in _IDLE and name not in _own_options(twin)]:
        value = options.pop(name)
        if name == "dtype" and value is not None:
            dtype = as_floats(0, value).dtype
            given = [cast(x, dtype=dtype) if isinstance(x, Node) else x for x in given]
        elif name == "out" and value is not None:
            raise TypeError(NOT_IN_PLACE)
        elif not any(type(value) is type(idle) and value == idle for idle in _IDLE[name]):
            raise TypeError(
                f"NumPy's {function.__name__} does not take this {name}= on a node. Leave it out, "
                "and write that step with np.where, arithmetic or a transpose."
            )
    result = twin(*given, **options)
    return result if dtype is None else cast(result, dtype=dtype)


@functools.cache
def _own_options(twin: Function) -> set[str]:
    return set(inspect.signature(twin).parameters)


@extends(Node)
class Protocols:
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        (out,) = kwargs.get("out", [None])[:1]
        if method == "__call__" and isinstance(out, np.ndarray) and out.dtype == object:
            out[...] = np.asarray(ufunc(*args, **kwargs | {"out": None}))
            return out
        if method == "outer":
            a, b = map(as_operand, args)
            return ufunc(reshape(a, shape_of(a) + (1,) * len(shape_of(b))), b, **kwargs)
        if (ufunc, method) in _FOLDS:
            return _FOLDS[ufunc, method](*args, **{"axis": 0} | kwargs)
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return self.__array_function__(function, (), args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in TWINS:
            name = ".".join(filter(None, [getattr(function, "__module__", ""), function.__name__]))
            raise TypeError(
                f"{name} is not supported on a node: it has no derivative rule here. "
                "Write it with supported functions, give it a rule with ag.define_op if it is "
                "elementwise or else ag.define_array_op, or call it on .data to leave the graph."
            )
        result = _call(function, *args, **kwargs)
        return typed_as_numpy(result, function, args, kwargs) if mode.tracing else result

    def __array__(self: Any, dtype: Any = None, copy: Any = None) -> Array:
        """An array of objects, whose entries are nodes of this graph."""
        if dtype is not None and np.dtype(dtype) != object:
            refuse_while_tracing("Turning a node into an array of numbers")
            raise TypeError(CUT_BY_ARRAY)
        if self.size > mode.most_entries:
            raise TypeError(
                f"An array of nodes takes up to {mode.most_entries:,} entries from a Tensor, and "
                f"this has {self.size:,}. Use the Tensor itself, with @ for a product, ag.stack to "
                "join several, or .data."
            )
        entries = np.empty(self.shape, object)
        for place in np.ndindex(self.shape):
            entries[place] = self[place] if place else self
        return entries
