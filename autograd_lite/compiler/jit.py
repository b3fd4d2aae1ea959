"""`jit`: trace a function once for each kind of arguments, and run the generated code after."""

from __future__ import annotations

import functools
import gc
import threading
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from autograd_lite.compiler.program import Program, lower
from autograd_lite.compiler.runner import Runner
from autograd_lite.core.cuts import Cut, marked, reach_weights
from autograd_lite.core.floats import FLOATS, as_floats, as_operand, holds_nodes
from autograd_lite.core.mode import mode
from autograd_lite.core.numpy_errors import numpy_errors_explained
from autograd_lite.core.order import order_since
from autograd_lite.core.state import Generators, state_of
from autograd_lite.core.trees import flatten, parameter_names, unflatten
from autograd_lite.engine import Function, Tensor, Value
from autograd_lite.graph.tracing import Trace
from autograd_lite.ops.piecewise import numpy_type, retyped
from autograd_lite.transforms.derivatives import plain

CACHE_SIZE = 32


def jit(f: Function, backend: str = "numpy") -> Compiled:
    """Compile `f`, which takes floats, arrays, or lists, tuples and dicts of them.

    Floats and arrays are inputs. Ints, bools, strings and the contents of other objects are part
    of the signature: a new one means a new trace. Nodes that `f` closes over are read at every
    call, while plain numbers and arrays that it closes over are frozen. `.source` shows the latest
    generated code.
    """
    if backend not in ("numpy", "c"):
        raise ValueError(f'backend must be "numpy" or "c", not {backend!r}.')
    return Compiled(f, backend)


class Compiled:
    def __init__(self, f: Function, backend: str) -> None:
        functools.update_wrapper(self, f, updated=())
        self._f, self._backend = f, backend
        self._cache: dict[Hashable, tuple[TracedCall, Runner]] = {}
        self._lock = threading.Lock()
        self._draws = 0  # how many traces in a row have drawn random numbers
        self.source = ""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = Arguments(args, kwargs)
        if call.has_nodes:  # an array of nodes becomes one Tensor, as one of numbers would
            leaves = [as_operand(x) if holds_nodes(x) else x for x in call.leaves]
            args, kwargs = unflatten(call.layout, leaves)
        if call.has_nodes or mode.nested or mode.in_a_model or mode.tracing:
            return self._f(*args, **kwargs)  # someone else needs the graph
        if mode.origins is not None:  # only eager ops can name the first NaN
            trace = TracedCall(self._f, call)
            return trace.package(trace.values, call)
        found = self._cache.get(call.signature)
        if found is None or found[1].is_stale():
            found = self._compile(call)
        trace, runner = found
        self.source = runner.quick.text
        return trace.package(runner.once(call.inputs), call)

    def _compile(self, call: Arguments) -> tuple[TracedCall, Runner]:
        with collector_paused():
            trace = TracedCall(self._f, call)
            name = getattr(self._f, "__name__", "f")
            backend = "numpy" if trace.drew and self._draws else self._backend
            found = trace, Runner(trace.program, backend, name, loop=False)
        # Once is no fault: a first call may well make its weights.
        self._draws = self._draws + 1 if trace.drew else 0
        if self._draws == 2:
            warnings.warn(
                f"{name} draws random numbers, so jit must trace it anew at every call. Draw "
                "them outside it, and pass them as arguments.",
                stacklevel=3,
            )
        if trace.drew:
            return found
        with self._lock:
            if len(self._cache) >= CACHE_SIZE:
                del self._cache[next(iter(self._cache))]
            self._cache[call.signature] = found
        return found

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """As a method's decorator."""
        return self if instance is None else functools.partial(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self._f, self._backend)


class Arguments:
    """A call's arguments, split into the program's inputs and a signature."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.leaves, self.layout = flatten((args, kwargs))
        self.inputs: list[Any] = []
        self.has_nodes = self.is_cut = False
        kinds: list[Any] = []
        for leaf in self.leaves:
            if type(leaf) is not float and isinstance(leaf, Cut):
                self.is_cut = True
            if isinstance(leaf, float):
                self.inputs.append(float(leaf))
                kinds.append(None)
            elif type(leaf) is np.ndarray and leaf.dtype in FLOATS:  # nothing to convert
                self.inputs.append(leaf)
                kinds.append((leaf.shape, leaf.dtype, False))
            elif holds_nodes(leaf):
                self.has_nodes = True
            elif hasattr(leaf, "__array__") and not isinstance(leaf, np.integer | np.bool_ | str):
                array = as_floats(leaf, what="An argument")
                self.inputs.append(array)
                kinds.append((array.shape, array.dtype, np.asarray(leaf).dtype == bool))
            elif leaf is None or isinstance(leaf, int | str):
                kinds.append((type(leaf), leaf))  # with its type, since True == 1
            elif isinstance(leaf, Hashable):
                kinds.append((state_of(leaf), leaf))
            else:
                raise TypeError(
                    f"A compiled function cannot take a {type(leaf).__name__}. Pass floats and "
                    "arrays, in lists, tuples or dicts, or values that can be hashed."
                )
        self.kinds = kinds
        self.signature = self.layout, tuple(kinds)


class TracedCall:
    """The program for one call of `f`, and the way to hand its results back."""

    def __init__(self, f: Function, call: Arguments) -> None:
        places = [at for at, kind in enumerate(call.kinds) if kind is None or len(kind) == 3]
        labels = _labels(f, call)

        def on_nodes(*nodes: Any) -> Any:
            leaves = list(call.leaves)
            for at, node in zip(places, nodes):
                holds_bools = call.kinds[at] and call.kinds[at][2]
                leaves[at] = node != 0 if holds_bools else node
            args, kwargs = unflatten(call.layout, leaves)
            with numpy_errors_explained():
                results, self.layout = flatten(f(*args, **kwargs))
            return [as_operand(x) if holds_nodes(x) else x for x in results]

        kinds = [Value if type(x) is float else Tensor for x in call.inputs]
        inputs = [kind(x, labels[at]) for kind, x, at in zip(kinds, call.inputs, places)]
        generators = Generators([f, call.leaves])
        trace = Trace(on_nodes, *inputs)
        # A generator that `f` makes and drops leaves no state to compare, only its numbers.
        self.drew = generators.have_drawn() or (
            generators.may_make_more and _constants(trace) != _constants(Trace(on_nodes, *inputs))
        )
        results = trace.result
        # What is not a number, such as None or a string, is handed back as it is.
        self.template = [x if x is None or isinstance(x, int | str) else _OUTPUT for x in results]
        numbers = [x for x, kept in zip(results, self.template) if kept is _OUTPUT]
        outputs = list(map(as_operand, numbers))
        self.types = [numpy_type(x) or _plain_type(x) for x in numbers]
        self.values = [plain(output) for output in outputs]
        self.program: Program = lower(trace, outputs, {})
        self.cuts = [False] * len(outputs)
        if self.program.held:
            self.cuts = reach_weights(outputs, min([trace.start, *(x.serial for x in inputs)]))
        self.has_cuts = any(self.cuts)

    def package(self, outputs: Any, call: Arguments) -> Any:
        """The program's outputs, laid out as `f` returned them."""
        values = [x if type(x) is float or x.shape else x[()] for x in outputs]
        if any(self.types):
            values = list(map(retyped, values, self.types))
        if (call.is_cut or self.has_cuts) and mode.recording:
            values = [marked(x) if cut or call.is_cut else x for x, cut in zip(values, self.cuts)]
        if len(values) < len(self.template):
            remaining = iter(values)
            values = [next(remaining) if kept is _OUTPUT else kept for kept in self.template]
        return unflatten(self.layout, values)


_OUTPUT = object()


def _plain_type(x: Any) -> type | None:
    return {"b": bool, "i": int}.get(x.dtype.kind) if isinstance(x, np.ndarray) else None


def _constants(trace: Trace) -> list[bytes]:
    order = order_since(trace.result, trace.start)
    read = [x for node in order for x in node.operands or [node.raw]] + trace.result
    return [np.asarray(x).tobytes() for x in read if isinstance(x, float | np.ndarray)]


def _labels(f: Function, call: Arguments) -> list[str]:
    """For each leaf of the arguments, the name of the parameter that it belongs to."""
    args, kwargs = unflatten(call.layout, call.leaves)
    named = [*zip(parameter_names(f, len(args)), args), *kwargs.items()]
    return [name for name, argument in named for _ in flatten(argument)[0]]


@contextmanager
def collector_paused() -> Iterator[None]:
    """Graphs have no cycles, so the collector's walks over a growing one are wasted time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
