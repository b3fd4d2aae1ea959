"""Watch one run of a function, to see what its names cannot tell.

A file or a date is no variable of the program, and a large library has too much code to read ahead.
Python tells a profiler of each call, so for one run we act as the profiler.
"""

from __future__ import annotations

import sys
from types import CodeType, FrameType

# These functions of C read a file, a socket, a database, a clock, or the system's randomness.
_NAMES = """
    open input stat listdir scandir urandom TextIOWrapper.read TextIOWrapper.readline
    BufferedReader.read socket.recv socket.recv_into Connection.execute Cursor.execute Random.seed
    time time_ns monotonic perf_counter localtime gmtime strftime
    date.today datetime.today datetime.now datetime.utcnow
"""
_READERS = set(_NAMES.split())
_ONLY_WRITE = ("logging", "importlib", "warnings")  # Nothing that these read reaches a result.


class Witness:
    """Use it with `with`. It slows the run down, and sees nothing if another profiler is on."""

    def __init__(self) -> None:
        self.looked_outside = False
        self.ran: dict[CodeType, dict[str, object]] = {}  # Each code has its global variables.

    def __enter__(self) -> None:
        if sys.getprofile() is None:
            sys.setprofile(self._see)

    def __exit__(self, *error: object) -> None:
        if sys.getprofile() == self._see:
            sys.setprofile(None)

    def _see(self, frame: FrameType, event: str, called: object) -> None:
        if event == "call":
            self.ran[frame.f_code] = frame.f_globals
        elif event == "c_call" and getattr(called, "__qualname__", "") in _READERS:
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            self.looked_outside |= package not in _ONLY_WRITE
