"""One call of a user's function: its arguments go into a trace, and its results come out."""

from __future__ import annotations

import enum
from collections.abc import Hashable, Sequence
from contextlib import nullcontext

import numpy as np

from autograd_lite.compiler.snapshot import Snapshot
from autograd_lite.compiler.witness import Witness
from autograd_lite.core.cuts import Cut, marked, reach_weights
from autograd_lite.core.floats import (
    FLOATS,
    Array,
    as_floats,
    as_operand,
    holds_nodes,
    refuse_labels,
)
from autograd_lite.core.mode import TraceError, mode
from autograd_lite.core.numpy_errors import numpy_errors_explained
from autograd_lite.core.order import order_since
from autograd_lite.core.trees import Layout, Tree, flatten, parameter_names, unflatten
from autograd_lite.engine import Function, Node, Operand, Tensor, Value
from autograd_lite.graph.tracing import Trace
from autograd_lite.ops.comparisons import numpy_type, retyped, standing_for, type_in

_LARGEST_WHOLE_FLOAT = 2**53


class Arguments:
    """A call's arguments, split into the program's inputs and a signature."""

    def __init__(self, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
        self.leaves, self.layout = flatten((args, kwargs))
        self.inputs: list[float | Array] = []
        self.objects: list[object] = []  # What is inside these may change from call to call.
        self.has_nodes = self.is_cut = False
        self.is_exact = True  # Floats can hold every input without rounding.
        if set(map(type, self.leaves)) == {float}:  # A scalar net has too many to take one by one.
            self.inputs = self.leaves
            self.kinds: Sequence[Hashable] = (float,) * len(self.leaves)
        else:
            self.kinds = tuple(map(self._sort, self.leaves))
        self.signature = self.layout, self.kinds

    def _sort(self, leaf: object) -> Hashable:
        """Put the leaf among the inputs if it is one, and return its part of the signature."""
        if type(leaf) is np.ndarray and leaf.dtype in FLOATS:
            self.inputs.append(leaf)
            return np.ndarray, leaf.shape, leaf.dtype, None
        self.is_cut |= isinstance(leaf, Cut)
        if isinstance(leaf, float):
            self.inputs.append(float(leaf))
            return float
        if leaf is None or isinstance(leaf, int | str | np.integer | np.bool_):
            return id(type(leaf)), leaf  # The type is needed, since True == 1.
        if holds_nodes(leaf):
            self.has_nodes = True
            return Node
        if hasattr(leaf, "__array__") and not isinstance(leaf, type):
            refuse_labels(leaf)
            array, kind = as_floats(leaf, what="An argument"), type_in(leaf)
            if kind and np.abs(array).max(initial=0) >= _LARGEST_WHOLE_FLOAT:
                self.is_exact = False
            self.inputs.append(array)
            return np.ndarray, array.shape, array.dtype, kind
        try:
            hash(leaf)
        except TypeError:
            raise TypeError(
                f"A compiled function cannot take a {type(leaf).__name__}. Pass floats and "
                "arrays, in lists, tuples or dicts, or values that can be hashed."
            ) from None
        self.objects.append(leaf)
        return object, leaf

    def trace(self, f: Function) -> Trace:
        """A run of `f` on nodes. Its result is a list of leaves, and their layout."""
        places = [at for at, kind in enumerate(self.kinds) if _is_input(kind)]
        labels = self._labels(f)

        def on_nodes(*nodes: Node) -> tuple[list[object], Layout]:
            leaves = list(self.leaves)
            for at, node in zip(places, nodes):
                kind = self.kinds[at]
                leaves[at] = standing_for(kind[-1], node) if isinstance(kind, tuple) else node
            args, kwargs = unflatten(self.layout, leaves)
            with numpy_errors_explained():
                results, layout = flatten(f(*args, **kwargs))
            return [_joined(x) if holds_nodes(x) else x for x in results], layout

        nodes = [
            Value(x, labels[at]) if type(x) is float else Tensor(x, labels[at])
            for x, at in zip(self.inputs, places)
        ]
        return Trace(on_nodes, *nodes)

    def _labels(self, f: Function) -> list[str]:
        """For each leaf, the name of the parameter that it belongs to."""
        args, kwargs = unflatten(self.layout, self.leaves)
        named = [*zip(parameter_names(f, len(args)), args), *kwargs.items()]
        return [name for name, argument in named for _ in flatten(argument)[0]]


def _is_input(kind: Hashable) -> bool:
    return kind is float or (isinstance(kind, tuple) and kind[0] is np.ndarray)


def _joined(nodes: Operand) -> Operand:
    """An array of nodes as one node. One of positions or of truth values keeps that type."""
    if isinstance(nodes, Node):
        return as_operand(nodes)
    kinds = set(map(type_in, nodes.flat))
    return standing_for(kinds.pop() if len(kinds) == 1 else None, as_operand(nodes))


def _is_number(result: object) -> bool:
    """Whether compiled code computes this result. None, an int or a string is handed back."""
    return not (result is None or isinstance(result, int | str))


def outputs_of(trace: Trace) -> list[Operand]:
    return [as_operand(x) for x in trace.result[0] if _is_number(x)]


class Result:
    """The way to hand a program's outputs back, as the traced function returned them."""

    def __init__(self, trace: Trace) -> None:
        results, self.layout = trace.result
        self.fixed = {at: x for at, x in enumerate(results) if not _is_number(x)}
        self.types = [numpy_type(x) or _plain_type(x) for x in results if _is_number(x)]
        first = min([trace.start, *(x.serial for x in trace.inputs)])
        self.cuts = reach_weights(outputs_of(trace), first)
        self.has_types, self.has_cuts = any(self.types), any(self.cuts)

    def package(self, outputs: Sequence[float | Array], call: Arguments) -> Tree:
        values: list[object] = [x if isinstance(x, float) or x.shape else x[()] for x in outputs]
        if self.has_types:
            values = list(map(retyped, values, self.types))
        if (call.is_cut or self.has_cuts) and mode.recording:
            values = [marked(x) if cut or call.is_cut else x for x, cut in zip(values, self.cuts)]
        for at, value in self.fixed.items():
            values.insert(at, value)
        return unflatten(self.layout, values)


def _plain_type(x: object) -> type | None:
    return type_in(x) if isinstance(x, np.ndarray | np.generic) else None


class Change(enum.Enum):
    """Why the next run of a function may not do what this one did."""

    DATA = "It changed data that it reads."
    DRAW = "It drew from a random generator."
    UNSEEN = "A second run differed. It may read a clock, or make a generator of its own."
    OUTSIDE = "It read a file or the date, or it uses an extension that may."


def watched_trace(
    f: Function,
    call: Arguments,
    before: Snapshot,
    twice: bool = True,
    witness: Witness | None = None,
) -> tuple[Trace, Change | None]:
    """Trace `f`, and find whether its next run will be the same.

    It is run a second time only if the first run left no mark, so a count is never doubled.
    """
    random_state = before.random_state()
    trace = call.trace(f)
    if before.random_state() != random_state:
        return trace, Change.DRAW
    if before.has_iterator:
        return trace, Change.DATA
    if not before.readings.are_unchanged() and before.again().key != before.key:
        return trace, Change.DATA
    _refuse_lost_updates(trace)
    if not twice:
        return trace, None
    with witness or nullcontext():  # A second run has no modules to import, or caches to fill.
        second = call.trace(f)
    if not _are_alike(trace, second):
        return trace, Change.UNSEEN
    if witness is None:
        return trace, None
    # NumPy's RandomState draws a seed of its own even when it is given one.
    if witness.drew_a_seed and not before.mentions("RandomState"):
        return trace, Change.UNSEEN
    if witness.read_outside:
        return trace, Change.OUTSIDE
    return trace, None if witness.can_see else Change.DATA


def _refuse_lost_updates(trace: Trace) -> None:
    if not trace.replacements:
        return
    roots = [*outputs_of(trace), *(x for backward in trace.passes for x in backward.order[-1:])]
    if trace.replacements - {node.serial for node in order_since(roots, trace.start)}:
        raise TraceError(
            "The function changes an argument or a weight in place, as `w -= step` does, and makes "
            "no use of the new value. Compiled code works on copies, so the change would be lost. "
            "Return the new value, and assign it outside the function."
        )


def _are_alike(first: Trace, second: Trace) -> bool:
    def fixed_parts(trace: Trace) -> object:
        results, layout = trace.result
        return [(at, x) for at, x in enumerate(results) if not _is_number(x)], layout

    pairs = zip(outputs_of(first), outputs_of(second))
    return fixed_parts(first) == fixed_parts(second) and first.is_repeated_by(second, pairs)
