"""Time several ways to do the same work, in turn, and check that they agree."""

import gc
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Runner = Callable[[], Any]


def first_calls(
    entrants: Mapping[str, Callable[[], Runner]], tolerance: float | None
) -> tuple[dict[str, Runner], dict[str, float]]:
    """Each entrant makes a runner, which returns a vector to compare, or None.

    Returns the runners, and the time that making each and calling it once took.
    """
    runners, firsts, expected = {}, {}, None
    for name, make in entrants.items():
        gc.collect()
        start = time.perf_counter()
        try:
            runners[name] = make()
        except ImportError:  # This entrant is not installed.
            continue
        result = runners[name]()
        firsts[name] = time.perf_counter() - start
        expected = result if expected is None else expected
        if result is not None and tolerance is not None:
            np.testing.assert_allclose(result, expected, tolerance, tolerance / 100, err_msg=name)
    return runners, firsts


def race(
    title: str,
    entrants: Mapping[str, Callable[[], Runner]],
    rounds: int = 7,
    steps: int = 1,
    tolerance: float | None = 1e-3,
) -> None:
    """Print each entrant's median time, and its ratio to the first one's."""
    runners, firsts = first_calls(entrants, tolerance)
    gc.collect()
    gc.freeze()  # or every collection would walk the peers' libraries
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            time.sleep(0.15)  # lets the last entrant's threads stop spinning
            start, calls = time.perf_counter(), 0
            while not calls or time.perf_counter() - start < 0.1:
                run()
                calls += 1
            gc.collect()  # each pays for its own garbage
            times[name].append((time.perf_counter() - start) / calls / steps)
    gc.unfreeze()

    medians = {name: statistics.median(found) for name, found in times.items()}
    base = next(iter(medians))
    print(f"\n{title}\n\n| | Median | Time ÷ {base} | Setup and first call |\n|---|--:|--:|--:|")
    for name, median in medians.items():
        ratio = median / medians[base]
        shown = f"{ratio:,.0f}" if ratio > 100 else f"{ratio:.3g}"
        print(f"| {name} | {seconds(median)} | {shown} | {seconds(firsts[name])} |", flush=True)


def seconds(duration: float) -> str:
    for unit, size in ("s", 1.0), ("ms", 1e-3):
        if duration >= size:
            return f"{duration / size:.3g} {unit}"
    return f"{duration * 1e6:.3g} µs"
