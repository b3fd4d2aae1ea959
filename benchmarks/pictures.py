"""How long it takes to make and save a picture or a page, and how large the file is."""

import pickle
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import autograd_lite as ag
import nn
from benchmarks.race import seconds


class Transformer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention = nn.MultiHeadAttention(4, width // 4)
        self.first, self.second = nn.LayerNormalization(), nn.LayerNormalization()
        self.up, self.down = nn.Dense(4 * width, "gelu"), nn.Dense(width)

    def call(self, x: ag.Tensor) -> ag.Tensor:
        x = self.first(x + self.attention(x, x))
        return self.second(x + self.down(self.up(x)))


def nets() -> Iterator[tuple[str, nn.Sequential]]:
    convolutions = [
        x for n in (32, 64) for x in (nn.Conv2D(n, 3, activation="relu"), nn.MaxPooling2D())
    ]
    for name, shape, layers in [
        ("3-4-3-10", (3,), [nn.Dense(4, "sigmoid"), nn.Dense(3, "sigmoid")]),
        ("784-800-10", (784,), [nn.Dense(800, "relu")]),
        ("200 layers", (8,), [nn.Dense(8, "tanh") for _ in range(199)]),
        ("MNIST convnet", (28, 28, 1), [*convolutions, nn.Flatten(), nn.Dropout(0.5)]),
        ("LSTM, 28 steps", (28, 28), [nn.LSTM(32)]),
        ("LSTM, 200 steps", (200, 8), [nn.LSTM(32)]),
        ("6 transformer blocks", (16, 32), [*(Transformer(32) for _ in range(6)), nn.Flatten()]),
    ]:
        model = nn.Sequential([nn.Input(shape), *layers, nn.Dense(10, "softmax")])
        model.compile("sgd", "categorical_crossentropy")
        yield name, model


def chain(length: int) -> ag.Value:
    x = ag.Value(0.5, "x")
    for _ in range(length):
        x = ag.sin(x)
    return x


def tangle(size: int) -> ag.Value:
    random, nodes = np.random.default_rng(0), [ag.Value(1.0, "x")]
    for _ in range(size - 1):
        nodes.append(nodes[-1] * nodes[random.integers(max(len(nodes) - 8, 0), len(nodes))])
    return nodes[-1]


def measured(make: Callable[[], Any], suffix: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        make().save(path := Path(folder) / f"picture.{suffix}")
        return f"{seconds(time.perf_counter() - start)}, {path.stat().st_size / 1e6:.2f} MB"


def row(name: str, subject: Any, draw: Callable[[], Any], animate: Callable[[], Any]) -> None:
    before = pickle.dumps(subject)
    cells = [measured(draw, "svg"), measured(draw, "png"), measured(animate, "html")]
    if pickle.dumps(subject) != before:
        raise AssertionError(f"Drawing changed {name}.")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    print(f"\n{__doc__}\n\n| Subject | SVG | PNG | Page |\n|---|--:|--:|--:|")
    for name, model in nets():
        x, y = np.random.default_rng(0).random((1, *model.example_shape)), np.eye(10)[[7]]
        row(name, model, partial(nn.draw, model), partial(nn.animate, model, x, y))
    for name, root in [
        ("a chain of 150 nodes", chain(149)),
        ("a tangle of 150 nodes", tangle(150)),
        ("a chain of 100,000 nodes", chain(100_000)),
    ]:
        row(name, root, partial(ag.draw, root), partial(ag.animate, root))
