"""Watch one run of a function, to see what its names cannot tell.

A file or a date is no variable of the program, and a large library has too much code to read ahead.
Python tells a profiler of each call, so for one run we act as the profiler.
"""

from __future__ import annotations

import sys
from types import CodeType, FrameType

# These functions of C read a file, a socket, a database, or the time of day.
_NAMES = """
    open input stat listdir scandir TextIOWrapper.read TextIOWrapper.readline BufferedReader.read
    socket.recv socket.recv_into Connection.execute Cursor.execute
    time time_ns localtime gmtime strftime date.today datetime.today datetime.now datetime.utcnow
"""
_READERS = set(_NAMES.split())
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

    def _see(self, frame: FrameType, event: str, called: object) -> None:
        if event == "call":
            self.ran[frame.f_code] = frame.f_globals
        elif event == "c_call":
            name = getattr(called, "__qualname__", "")
            if name in _READERS:
                package = str(frame.f_globals.get("__name__")).partition(".")[0]
                self.read_outside |= package not in _ONLY_WRITE
            elif name == "urandom" or (name == "Random.seed" and frame.f_locals.get("a") is None):
                self.drew_a_seed = True
