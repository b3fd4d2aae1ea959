"""What the current thread is doing: recording, tracing, or watching for NaN."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class TraceError(TypeError):
    """A traced function asked for a number that only exists once its compiled code runs."""


class _Mode(threading.local):
    recording = True  # ops add to the graph
    tracing: Any = False  # the graph will be reused on other numbers, so none may be seen
    nested = False  # a transform is running, and may differentiate what an inner one returns
    in_a_model = False  # a transform returns nodes if its function uses any from outside
    origins: dict[Any, str] | None = None  # under detect_anomaly, the line that made each node
    most_entries = 10_000  # of a Tensor that np.array takes apart, into one node an entry
    ordinary = True  # recording, with no anomaly check: one flag for the fast path to read


mode = _Mode()
switches: list[None] = []  # one for each that is open in any thread: quicker to read than `mode`


@contextmanager
def switch(**flags: Any) -> Iterator[None]:
    """Set some of this thread's flags for the length of a `with` block."""
    before = dict(vars(mode))
    switches.append(None)
    try:
        vars(mode).update(flags)
        mode.ordinary = mode.recording and mode.origins is None
        yield
    finally:
        vars(mode).clear()
        vars(mode).update(before)
        switches.pop()


class no_grad:
    """Compute without recording, in this thread. Results are constants. It also decorates."""

    def __new__(cls, function: Any = None) -> Any:
        new = super().__new__(cls)
        return new if function is None else new(function)

    def __enter__(self) -> None:
        self._switch = switch(recording=False)
        self._switch.__enter__()

    def __exit__(self, *error: Any) -> None:
        self._switch.__exit__(None, None, None)

    def __call__(self, function: Any) -> Any:
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(
                "no_grad cannot decorate an async function, since other tasks share its thread. "
                "Use `with no_grad():` inside it, around code that does not await."
            )

        def whole(*args: Any, **kwargs: Any) -> Any:
            with no_grad():
                return function(*args, **kwargs)

        def piecemeal(*args: Any, **kwargs: Any) -> Any:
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
    """Raise `FloatingPointError` at the first NaN or infinity, forward or backward."""
    with switch(origins={}):
        yield


def refuse_while_tracing(what: str) -> None:
    if mode.tracing:
        raise TraceError(
            f"{what} is not possible while a function is traced: the compiled code would keep "
            "this call's answer for ever. Write a branch as ag.where(condition, a, b), take "
            "gradients with ag.grad, and return the values that you want to look at."
        )
