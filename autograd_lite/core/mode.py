"""What the current thread is doing: recording, tracing, or watching for NaN."""

from __future__ import annotations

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
    origins: dict[Any, str] | None = None  # under detect_anomaly, the line that made each node
    ordinary = True  # recording, with no anomaly check: one flag for the fast path to read


mode = _Mode()


@contextmanager
def switch(**flags: Any) -> Iterator[None]:
    """Set some of this thread's flags for the length of a `with` block."""
    before = dict(vars(mode))
    try:
        vars(mode).update(flags)
        mode.ordinary = mode.recording and mode.origins is None
        yield
    finally:
        vars(mode).clear()
        vars(mode).update(before)


@contextmanager
def no_grad() -> Iterator[None]:
    """Compute without recording, in this thread. Results are constants."""
    with switch(recording=False):
        yield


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
