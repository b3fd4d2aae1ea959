"""Let another copy of the library enter a race. $BASELINE names the folder that holds it."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from benchmarks.race import Runner

_runners: list[Runner] = []  # In the other process, this holds its one runner.


def in_baseline(make: Callable[..., Runner], *arguments: object) -> Runner:
    """What `make(*arguments)` gives, but in a process that imports the other copy."""
    if "BASELINE" not in os.environ:
        raise ImportError("There is no baseline.")
    spawn = multiprocessing.get_context("spawn")
    process = ProcessPoolExecutor(1, spawn, _prefer, (os.environ["BASELINE"],))
    process.submit(_make, make, *arguments).result()
    return lambda: process.submit(_run).result()


def _prefer(folder: str) -> None:
    sys.path.insert(0, folder)
    import nn

    sys.path.remove(folder)  # The benchmarks themselves must still be ours.
    assert os.path.samefile(os.path.dirname(nn.__path__[0]), folder), "$BASELINE has no nn."


def _make(make: Callable[..., Runner], *arguments: object) -> None:
    _runners.append(make(*arguments))


def _run() -> None:
    _runners[0]()
