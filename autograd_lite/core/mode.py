"""What the current thread is doing: recording, tracing, or watching for NaN."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_lite.engine import Function, Node, Operand, raw, thread

if TYPE_CHECKING:
    from autograd_lite.core.overwriting import Memory


class TraceError(TypeError):
    """A traced function asked for a number that only exists once its compiled code runs."""


class _Mode(threading.local):
    recording = True  # Ops add to the graph.
    tracing: Any = False  # The graph will be reused on other numbers, so none may be seen.
    nested = False  # A transform is running, and may differentiate what an inner one returns.
    on_numpy_scalars = False  # The Values of that transform stand for NumPy's floats, not Python's.
    in_a_model = False  # A transform returns nodes if its function uses any from outside.
    updating = False  # The user asked for no_grad here, so `+=` changes a leaf in place.
    innermost: switch  # This is the latest no_grad block.
    replaying = False  # Rules are reading a finished graph, in which nothing counts as overwritten.
    passes: list[Any] | None = None  # A trace keeps the backward passes that run in it.
    refusals: list[Node] | None = None  # And it keeps the masks that were given to `is_refused`.
    origins: dict[Node, str] | None = None  # Under detect_anomaly, this says who made each node.
    most_entries = 10_000  # np.array takes apart a Tensor of up to this size, into a node an entry.
    # A model or a traced function will be run again on the same weights and inputs. So a write to
    # a leaf counts only until it returns. This list has the memory of each such leaf.
    overwritten: list[Memory] | None = None


mode = _Mode()


class switch:
    """Set some of this thread's flags for the length of a `with` block."""

    def __init__(self, **flags: object) -> None:
        self.flags = flags

    def __enter__(self) -> None:
        current = vars(mode)
        self.before, self.was_ordinary = current.copy(), thread.is_ordinary
        self.overwritten: list[Memory] = []
        current.update(self.flags)
        if self.flags.get("in_a_model") or self.flags.get("tracing"):
            mode.updating = False
            if mode.overwritten is None:
                mode.overwritten = self.overwritten
        thread.is_ordinary = mode.recording and not mode.tracing and mode.origins is None

    def __exit__(self, *error: object) -> None:
        current = vars(mode)
        current.clear()
        current.update(self.before)
        thread.is_ordinary = self.was_ordinary
        for memory in self.overwritten:
            memory.writes.clear()


class no_grad:
    """Compute without recording, in this thread. Use it with `with`, or as a decorator.

    Results are constants, and an augmented assignment changes a leaf in place.

    >>> w = ag.Tensor([2.0, 4.0])
    >>> with ag.no_grad():
    ...     w *= 0.5
    >>> w.data
    array([1., 2.])
    """

    def __new__(cls, function: Function | None = None) -> Any:
        new = super().__new__(cls)
        return new if function is None else new(function)

    def __enter__(self) -> None:
        block = switch(recording=False, updating=True)
        block.__enter__()
        mode.innermost = block  # One no_grad may be entered again, or by several threads.

    def __exit__(self, *error: object) -> None:
        mode.innermost.__exit__()

    def __call__(self, function: Function) -> Function:
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(
                "no_grad cannot decorate an async function, since other tasks share its thread. "
                "Use `with no_grad():` inside it, around code that does not await."
            )

        def whole(*args: object, **kwargs: object) -> object:
            with no_grad():
                return function(*args, **kwargs)

        def piecemeal(*args: object, **kwargs: object) -> Generator[object, object, object]:
            """A generator's body runs in pieces, and its caller's code runs between them."""
            generator = function(*args, **kwargs)
            resume, sent = generator.send, None
            while True:
                try:
                    with no_grad():
                        item = resume(sent)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, sent = generator.send, (yield item)
                except BaseException as error:
                    resume, sent = generator.throw, error

        return functools.wraps(function)(
            piecemeal if inspect.isgeneratorfunction(function) else whole
        )


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """Raise `FloatingPointError` at the first NaN or infinity, forward or backward.

    >>> with ag.detect_anomaly():
    ...     ag.log(ag.Value(-1.0))
    Traceback (most recent call last):
    FloatingPointError: log gave nan, from the operand(s) -1, ...
    """
    with switch(origins={}):
        yield


def is_refused(test: Function, x: Operand) -> bool:
    """Whether any entry passes. A trace cannot know, so it has its compiled code look later."""
    mask = test(x if mode.tracing else raw(x))
    if not isinstance(mask, Node):
        return bool(np.any(mask))
    if mode.refusals is not None:
        mode.refusals.append(mask)
    return False


def refuse_while_tracing(what: str) -> None:
    if mode.tracing:
        raise TraceError(
            f"{what} is not possible while a function is traced: the compiled code would keep "
            "this call's answer for ever. Write a branch as ag.where(condition, a, b), take "
            "gradients with ag.grad, and return the values that you want to look at."
        )
