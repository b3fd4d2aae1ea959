"""Watch one run of a function, to see what its names cannot tell.

A file or a date is no variable of the program, and a large library has too much code to read ahead.
Python tells a profiler of each call, so for one run we act as the profiler.
"""

from __future__ import annotations

import sys
from types import BuiltinFunctionType, CodeType, FrameType

# The C functions of these modules reach files, sockets, databases, clocks or other processes.
OUTSIDE = {
    "posix", "nt", "time", "io", "_io", "_socket", "_ssl", "select", "sqlite3", "_queue",
    "resource", "_multiprocessing",
}  # fmt: skip
_HARMLESS = {"write", "flush", "fspath", "getpid", "sleep"}  # `print` needs some of these.
_READERS = {
    "input", "fromfile", "date.today", "datetime.today", "datetime.now", "datetime.utcnow",
    "lock.locked",
}  # fmt: skip
_ONLY_WRITE = ("logging", "importlib", "warnings")  # Nothing that these read reaches a result.


class Witness:
    """Use it with `with`. It makes the run several times slower."""

    def __init__(self) -> None:
        self.can_see = sys.getprofile() is None  # Python has room for only one profiler.
        self.read_outside = self.drew_a_seed = False
        self.ran: dict[CodeType, dict[str, object]] = {}  # Each code has its global variables.

    def __enter__(self) -> None:
        if self.can_see:
            sys.setprofile(self._see)

    def __exit__(self, *error: object) -> None:
        if self.can_see:
            sys.setprofile(None)

    def _see(self, frame: FrameType, event: str, called: BuiltinFunctionType) -> None:
        if event == "call":
            self.ran[frame.f_code] = frame.f_globals
        elif event == "c_call":
            name = called.__qualname__
            if name == "urandom" or (name == "Random.seed" and frame.f_locals.get("a") is None):
                self.drew_a_seed = True
            elif reaches_outside(called):
                package = str(frame.f_globals.get("__name__")).partition(".")[0]
                self.read_outside |= package not in _ONLY_WRITE


def reaches_outside(function: BuiltinFunctionType) -> bool:
    """Whether this function of C reads what is no variable of the program."""
    if function.__qualname__ in _READERS:
        return True
    if function.__name__ in _HARMLESS:
        return False
    if function.__module__ is not None:
        return function.__module__ in OUTSIDE
    return any(kind.__module__ in OUTSIDE for kind in type(function.__self__).__mro__)
