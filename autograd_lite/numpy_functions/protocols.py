"""NumPy's protocols, through which `np.exp(node)` reaches our `exp`, and `np.array` holds nodes."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from autograd_lite.core.floats import CUT_BY_ARRAY, FLOATS, Array, as_operand, nodes_among, shape_of
from autograd_lite.core.mode import mode, refuse_while_tracing
from autograd_lite.core.numpy_errors import NOT_IN_PLACE
from autograd_lite.core.overwriting import memory_of, refuse_if_overwritten
from autograd_lite.engine import Function, Node, Operand, Settings
from autograd_lite.nodes.methods import astype, gathered_masks, method, typed_as_numpy
from autograd_lite.numpy_functions.twins import SHAPE_ONLY, TWINS
from autograd_lite.ops.comparisons import is_mask
from autograd_lite.ops.shapes import cast, reshape

# Options that many of NumPy's functions share, with the values for which there is nothing to do.
_IDLE: dict[str, tuple[object, ...]] = {
    "out": (None,), "dtype": (None,), "order": (None, *"CFAK"), "where": (True,), "initial": (),
    "mean": (), "subok": (True, False), "copy": (None, True, False),
    "casting": ("safe", "same_kind", "unsafe"), "overwrite_input": (True, False),
}  # fmt: skip
_OLD_AND_NEW_NAMES = {"newshape": "shape", "correction": "ddof"}
_FOLDS: dict[tuple[object, str], Function] = {
    (np.add, "reduce"): np.sum, (np.multiply, "reduce"): np.prod, (np.add, "accumulate"): np.cumsum,
    (np.maximum, "reduce"): np.max, (np.minimum, "reduce"): np.min,
}  # fmt: skip
# Before NumPy 2.4, functions that are written in C have no signature.
_WRITTEN_IN_C: dict[object, str] = {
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


def _call(function: Function, *args: Operand, **kwargs: Operand) -> Operand:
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
            dtype = np.dtype(value)
            given = [astype(x, dtype) if isinstance(x, Node) else x for x in given]
        elif name == "out" and value is not None:
            raise TypeError(NOT_IN_PLACE)
        elif not any(type(value) is type(idle) and value == idle for idle in _IDLE[name]):
            raise TypeError(
                f"NumPy's {function.__name__} does not take this {name}= on a node. Leave it out, "
                "and write that step with np.where, arithmetic or a transpose."
            )
    result = twin(*given, **options)
    return cast(result, dtype=dtype) if dtype is not None and dtype in FLOATS else result


@functools.cache
def _own_options(twin: Function) -> set[str]:
    return set(inspect.signature(twin).parameters)


@method("__array_ufunc__")
def _ufunc(node: Node, ufunc: np.ufunc, how: str, *args: Operand, **kwargs: Operand) -> Operand:
    if how == "__call__" and not kwargs and not mode.tracing and ufunc in TWINS:
        return TWINS[ufunc](*args)  # This is how `array @ tensor` arrives, with no options to read.
    (out,) = kwargs.get("out", [None])[:1]
    if how == "__call__" and isinstance(out, np.ndarray) and out.dtype == object:
        out[...] = np.asarray(ufunc(*args, **kwargs | {"out": None}))
        return out
    if how == "outer":
        a, b = map(as_operand, args)
        return ufunc(reshape(a, shape_of(a) + (1,) * len(shape_of(b))), b, **kwargs)
    if (ufunc, how) in _FOLDS:
        return _FOLDS[ufunc, how](*args, **{"axis": 0} | kwargs)
    function = ufunc if how == "__call__" else getattr(ufunc, how)
    return _function(node, function, (), args, kwargs)


@method("__array_function__")
def _function(
    node: Node, function: Function, types: object, args: Sequence[Operand], kwargs: Settings
) -> Operand:
    if function not in TWINS:
        name = ".".join(filter(None, [getattr(function, "__module__", ""), function.__name__]))
        raise TypeError(
            f"{name} is not supported on a node: it has no derivative rule here. "
            "Write it with supported functions, give it a rule with ag.define_op if it is "
            "elementwise or else ag.define_array_op, or call it on .data to leave the graph."
        )
    if function not in SHAPE_ONLY:
        for x in nodes_among(args):
            refuse_if_overwritten(x)
    result = _call(function, *args, **kwargs)
    return typed_as_numpy(result, function, args, kwargs) if mode.tracing else result


@method("__array__")
def _as_objects(node: Operand, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
    """An array of objects, whose entries are nodes of this graph."""
    if dtype is not None and np.dtype(dtype) != object:
        refuse_while_tracing("Turning a node into an array of numbers")
        raise TypeError(CUT_BY_ARRAY)
    if node.size > mode.most_entries:
        raise TypeError(
            f"An array of nodes takes up to {mode.most_entries:,} entries from a Tensor, and "
            f"this has {node.size:,}. Use the Tensor itself, with @ for a product, ag.stack to "
            "join several, or .data."
        )
    entries = np.empty(node.shape, object)
    for place in np.ndindex(node.shape):
        entries[place] = node[place] if place else node
    if is_mask(node):
        gathered_masks.update({entry.serial: entry for entry in entries.flat})
    # After np.asarray, a write would have to reach the Tensor too, so we let NumPy refuse it.
    entries.setflags(write=bool(copy))
    if node.shape and not copy:
        memory = memory_of(node)
        memory.arrays = [*(x for x in memory.arrays if x() is not None), weakref.ref(entries)]
    return entries
