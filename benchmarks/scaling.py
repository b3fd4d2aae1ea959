"""How time and peak memory grow when the work is made ten times as large."""

import gc
import pickle
import statistics
import timeit
import tracemalloc

import numpy as np

import autograd_lite as ag
import nn
from benchmarks.race import Runner, seconds


def graph(nodes: int) -> Runner:
    def run() -> object:
        x = y = ag.Value(0.5)
        for _ in range(nodes // 4):
            y = ag.tanh(y * x + x) * 0.9
        y.backward()
        return y

    return run


def fit(rows: int) -> Runner:
    x = np.random.default_rng(0).random((rows, 20), "float32")
    model = nn.Sequential([nn.Dense(32, "sigmoid"), nn.Dense(1, "sigmoid")])
    model.compile("sgd", "mse")
    return lambda: model.fit(x, x[:, 0], verbose=0)


def loop(steps: int) -> Runner:
    def run() -> None:
        w, x = ag.Tensor(np.eye(8)), np.ones((32, 8))
        for _ in range(steps):
            ag.tanh(x @ w).mean().backward()
            w.data -= 0.01 * w.grad
            w.zero_grad()

    return run


def rows_of_a_leaf(rows: int) -> Runner:
    def run() -> None:
        sum((row * row).sum() for row in ag.Tensor(np.ones((rows, 100)))).backward()

    return run


def lstm(steps: int) -> Runner:
    x, layer = np.ones((32, steps, 32), "float32"), nn.LSTM(8)
    return lambda: layer(ag.Tensor(x)).sum().backward()


def shared_weight(uses: int) -> Runner:
    def run() -> None:
        w, h = ag.Tensor(np.eye(300)), np.ones(300)
        for _ in range(uses):
            h = ag.tanh(h @ w)
        h.sum().backward()

    return run


def predict(images: int) -> Runner:
    x = np.ones((images, 64, 64, 3), "float32")
    model = nn.Sequential([nn.Conv2D(32, 3), nn.Conv2D(32, 3), nn.GlobalAveragePooling2D()])
    return lambda: model.predict(x, verbose=0)


def pickled_chain(length: int) -> Runner:
    nodes = [ag.Value(0.5)]
    while len(nodes) < length:
        nodes.append(nodes[-1] * 0.9)
    return lambda: pickle.dumps(nodes)


WORK = [
    ("Value nodes, forward and backward", graph, 100_000),
    ("rows in an epoch of fit", fit, 100_000),
    ("steps of an eager loop", loop, 1000),
    ("rows of a leaf, taken one by one", rows_of_a_leaf, 100),
    ("time steps of an eager LSTM(8)", lstm, 40),
    ("uses of one 300 × 300 weight", shared_weight, 300),
    ("images in predict of two Conv2D(32, 3)", predict, 256),
    ("nodes of a chain, pickled as a list", pickled_chain, 100),
]


def measured(run: Runner) -> tuple[float, int]:
    """The median of three times, and the peak memory of a fourth run."""
    duration = statistics.median(timeit.repeat(run, gc.enable, repeat=3, number=1))
    tracemalloc.start()
    run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return duration, peak


def main() -> None:
    print(f"\n{__doc__}\n\n| Work | Size | Time | At 10× | Peak memory | At 10× |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, make, size in WORK:
        times, peaks = zip(measured(make(size)), measured(make(10 * size)))
        cells = [*map(seconds, times), *(f"{peak / 1e6:.3g} MB" for peak in peaks)]
        print(f"| {name} | {size:,} | {' | '.join(cells)} |", flush=True)
