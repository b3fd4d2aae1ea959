"""`jit`: trace a function once for each signature, and run the generated code after that."""

from __future__ import annotations

import functools
import gc
import threading
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import numpy as np

from autograd_lite.compiler.calls import Arguments, Change, Result, outputs_of, watched_trace
from autograd_lite.compiler.doubts import doubts
from autograd_lite.compiler.program import lower
from autograd_lite.compiler.runner import Runner
from autograd_lite.compiler.snapshot import Codes, Snapshot, Unwatched
from autograd_lite.compiler.witness import Witness
from autograd_lite.core.cuts import marked
from autograd_lite.core.floats import as_operand, holds_nodes
from autograd_lite.core.mode import mode
from autograd_lite.core.trees import Tree, flatten, unflatten
from autograd_lite.engine import Function, Node
from autograd_lite.transforms.derivatives import plain

CACHE_SIZE = 32
_MOST_SNAPSHOTS = 8

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def jit(f: Function, backend: str = "numpy") -> Compiled:
    """Compile `f`, which takes floats, arrays, or lists, tuples and dicts of them.

    Floats and arrays are the inputs of the compiled code. So are the nodes that `f` closes over.
    All else that it is given or names is part of the signature, and a new signature gets a new
    trace. `.source` shows the latest generated code.

    >>> slope = ag.jit(ag.grad(lambda x: x * x))
    >>> slope(3.0)
    6.0
    """
    if backend not in ("numpy", "c"):
        raise ValueError(f'backend must be "numpy" or "c", not {backend!r}.')
    if not callable(f):
        raise TypeError(f"jit takes a function, not a {type(f).__name__}. Write jit(lambda x: …).")
    return Compiled(f, backend)


class Compiled:
    """A function, with the code that was generated for each of its latest signatures."""

    def __init__(self, f: Function, backend: str) -> None:
        functools.update_wrapper(self, f, updated=())
        self._f, self._backend = f, backend
        self._name: str = getattr(f, "__name__", "f")
        self._memory = _Memory()

    @property
    def source(self) -> str:
        return self._memory.source

    def __call__(self, *args: Tree, **kwargs: Tree) -> Tree:
        call = Arguments(args, kwargs)
        if call.has_nodes:  # An array of nodes becomes one Tensor, as one of numbers would.
            leaves = [as_operand(x) if holds_nodes(x) else x for x in call.leaves]
            args, kwargs = unflatten(call.layout, leaves)
        if call.has_nodes or mode.nested or mode.in_a_model or mode.tracing:
            return self._f(*args, **kwargs)  # Someone else needs the graph.
        if mode.origins is not None:  # Only eager ops can name the first NaN.
            trace = call.trace(self._f)
            return Result(trace).package([plain(x) for x in outputs_of(trace)], call)

        memory = self._memory
        snapshot = memory.snapshot(self._f, call.objects)
        code = memory.cache.get((call.signature, snapshot.key))
        if code is None or code.runner.is_stale():
            with collector_paused():
                code = self._compile(call, snapshot)
        memory.source = code.runner.quick.text
        try:
            outputs = code.runner.once(call.inputs)
        except IndexError:
            if not code.has_doubts:
                raise
        else:
            if call.is_exact and not (code.has_doubts and outputs[-1]):
                return code.result.package(outputs[:-1] if code.has_doubts else outputs, call)
        # Only `f` itself can be trusted here.
        copies = [x.copy() if isinstance(x, np.ndarray) else x for x in call.leaves]
        args, kwargs = unflatten(call.layout, copies)
        results, layout = flatten(self._f(*args, **kwargs))
        return unflatten(layout, map(_without_graph, results))

    def _compile(self, call: Arguments, snapshot: Snapshot) -> _Code:
        """Code for this call. It is kept only if another run of `f` would do just the same."""
        memory = self._memory
        witness = Witness() if snapshot.needs_a_witness() else None
        trace, change = watched_trace(self._f, call, snapshot, not memory.unsteady, witness)
        if change in (Change.UNSEEN, Change.OUTSIDE):
            memory.unsteady = change
        change = memory.unsteady or change  # Two runs may agree by chance.
        if witness and not change:
            memory.learn(witness.ran)
            snapshot = memory.snapshot(self._f, call.objects)
        if not change and snapshot.is_blind():
            change = memory.unsteady = Change.OUTSIDE

        # One change is no fault, since a first call may well make its weights.
        memory.changes = memory.changes + 1 if change else 0
        if memory.changes == 2 and change in (Change.DRAW, Change.UNSEEN):
            warnings.warn(
                f"{self._name} draws random numbers or reads a clock, so jit must trace it anew "
                "at every call, which is slow. Pass those numbers in as arguments.",
                stacklevel=3,
            )
        backend = "numpy" if memory.changes > 1 else self._backend
        outputs = outputs_of(trace)
        result, count = Result(trace), doubts(trace, outputs)
        runner = Runner(lower(trace, outputs + count, {}), backend, self._name, loop=False)
        code = _Code(runner, result, bool(count), snapshot.found)
        if not change:
            memory.keep((call.signature, snapshot.key), code)
        return code

    def __get__(self, instance: object, owner: type | None = None) -> Function:
        """This lets `jit` decorate a method."""
        return self if instance is None else functools.partial(self, instance)

    def __reduce__(self) -> tuple[object, ...]:
        return Compiled, (self._f, self._backend)


def _without_graph(result: object) -> object:
    if not holds_nodes(result):
        return result
    node: Node = as_operand(result)
    return marked(plain(node)) if node.requires_grad else plain(node)


class _Code(NamedTuple):
    runner: Runner
    result: Result
    has_doubts: bool  # The runner's last output is the count of `doubts`.
    named: list[object]  # Its key holds the ids of some of these, so they must stay alive.


class _Memory(Unwatched):
    """What a compiled function keeps from call to call."""

    def __init__(self) -> None:
        self.cache: dict[Hashable, _Code] = {}
        self.source = ""
        self.changes = 0  # This many traces in a row have drawn numbers or changed data.
        self.unsteady: Change | None = None  # A run has depended on what no snapshot can see.
        self._ran: Codes = {}
        self._snapshots: dict[tuple[int, ...], Snapshot] = {}
        self._lock = threading.Lock()

    def snapshot(self, f: Function, objects: list[object]) -> Snapshot:
        which = tuple(map(id, objects))
        snapshot = self._snapshots.get(which)
        if snapshot is None or not snapshot.readings.are_unchanged():
            snapshot = Snapshot(f, objects, self._ran)
            self._put(self._snapshots, which, snapshot, _MOST_SNAPSHOTS)
        return snapshot

    def learn(self, ran: Codes) -> None:
        """Later snapshots also follow the names in this code."""
        self._ran, self._snapshots = {**self._ran, **ran}, {}

    def keep(self, key: Hashable, code: _Code) -> None:
        self._put(self.cache, key, code, CACHE_SIZE)

    def _put(self, table: dict[_Key, _Value], key: _Key, value: _Value, most: int) -> None:
        with self._lock:
            table[key] = value
            if len(table) > most:
                del table[next(iter(table))]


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
