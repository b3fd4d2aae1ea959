"""How time and memory grow with a graph's nodes, a data set's rows, and a loop's steps."""

import gc
import statistics
import timeit
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd_lite as ag
import nn
from benchmarks.race import seconds


def graph(nodes: int) -> Callable[[], Any]:
    def run() -> Any:
        x = y = ag.Value(0.5)
        for _ in range(nodes // 4):
            y = ag.tanh(y * x + x) * 0.9
        y.backward()
        return y

    return run


def fit(rows: int) -> Callable[[], Any]:
    x = np.random.default_rng(0).random((rows, 20), "float32")
    model = nn.Sequential([nn.Dense(32, "sigmoid"), nn.Dense(1, "sigmoid")])
    model.compile("sgd", "mse")
    return lambda: model.fit(x, x[:, 0], verbose=0)


def loop(steps: int) -> Callable[[], Any]:
    def run() -> None:
        w, x = ag.Tensor(np.eye(8)), np.ones((32, 8))
        for _ in range(steps):
            ag.tanh(x @ w).mean().backward()
            w.data -= 0.01 * w.grad
            w.zero_grad()

    return run


def main() -> None:
    print(f"\n{__doc__}\n\n| Work | Size | Time each | Memory kept each | Peak memory |")
    print("|---|--:|--:|--:|--:|")
    for name, make, size in [
        ("Value nodes, forward and backward", graph, 100_000),
        ("rows in an epoch of fit", fit, 100_000),
        ("steps of an eager loop", loop, 1000),
    ]:
        for count in size, 10 * size:
            run = make(count)
            duration = statistics.median(timeit.repeat(run, gc.enable, repeat=3, number=1))
            tracemalloc.start()
            result = run()
            kept, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            del result
            each = f"{seconds(duration / count)} | {kept / count:.0f} B"
            print(f"| {name} | {count:,} | {each} | {peak / 1e6:.3g} MB |", flush=True)
