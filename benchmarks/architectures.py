"""Training float32 classifiers of 28 × 28 images on the cross-entropy, by plain SGD."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import nn
from benchmarks.baseline import in_baseline
from benchmarks.race import Runner, first_calls, race
from benchmarks.training import joined

RATE = 0.01


class Task:
    """Each way to train runs one epoch from the same weights, and returns the new ones."""

    def __init__(
        self,
        layers: Callable[[Any], list[Any]],
        shape: tuple[int, ...],
        batch_size: int,
        steps: int,
    ) -> None:
        self.layers, self.batch_size, self.steps = layers, batch_size, steps
        random = np.random.default_rng(0)
        self.x = random.random((steps * batch_size, *shape), "float32")
        self.y = random.integers(10, size=len(self.x))
        nn.utils.set_random_seed(0)
        self.start = self.model(nn).get_weights()

    def model(self, keras: Any) -> Any:
        last = keras.layers.Dense(10, "softmax")
        return keras.Sequential([keras.Input(self.x.shape[1:]), *self.layers(keras.layers), last])

    def fit(self, keras: Any = nn, **options: Any) -> Runner:
        model = self.model(keras)
        model.compile(keras.optimizers.SGD(RATE), "sparse_categorical_crossentropy", **options)

        def run() -> Any:
            model.set_weights(self.start)
            model.fit(self.x, self.y, self.batch_size, verbose=0, shuffle=False)
            return joined(model.get_weights())

        return run

    def keras(self) -> Runner:
        import keras

        return self.fit(keras)

    def pytorch(self, features: Callable[..., Any], weights: list[Any]) -> Runner:
        """`weights` are views, in Keras's layout, of the parameters that `features` reads."""
        import torch

        dense = torch.nn.Linear(*self.start[-2].shape)
        weights = [*weights, dense.weight.T, dense.bias]
        parameters = [w if w.is_leaf else w._base for w in weights]
        optimizer = torch.optim.SGD(parameters, RATE)
        xs, ys = (torch.from_numpy(a).split(self.batch_size) for a in (self.x, self.y))
        views = [w.detach() for w in weights]

        def run() -> Any:
            for view, start in zip(views, self.start, strict=True):
                view.copy_(torch.from_numpy(start))
            for x, y in zip(xs, ys):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(dense(features(x)), y).backward()
                optimizer.step()
            return joined(views)

        return run

    def entrants(self, **peers: Any) -> dict[str, Any]:
        return {
            "default fit": self.fit,
            "fit in NumPy": lambda: self.fit(backend="numpy"),
            "eager fit": lambda: self.fit(backend="eager"),
            **peers,
            "Keras": self.keras,
        }


def with_baseline(entrants: Callable[..., dict[str, Any]], *arguments: object) -> dict[str, Any]:
    earlier = functools.partial(in_baseline, default_fit, entrants, *arguments)
    return {**entrants(*arguments), "baseline's default fit": earlier}


def default_fit(entrants: Callable[..., dict[str, Any]], *arguments: object) -> Runner:
    return entrants(*arguments)["default fit"]()


def convnet_entrants(dropout: float, steps: int) -> dict[str, Any]:
    def layers(keras: Any) -> list[Any]:
        first, second = (keras.Conv2D(filters, 3, activation="relu") for filters in (32, 64))
        pool = keras.MaxPooling2D
        return [first, pool(2), second, pool(2), keras.Flatten(), keras.Dropout(dropout)]

    def pytorch(channels_last: bool) -> Runner:
        import torch
        from torch.nn.functional import dropout as drop
        from torch.nn.functional import max_pool2d

        layout = torch.channels_last if channels_last else torch.contiguous_format
        convs = [torch.nn.Conv2d(*n, 3).to(memory_format=layout) for n in [(1, 32), (32, 64)]]

        def features(x: Any) -> Any:
            x = x.permute(0, 3, 1, 2) if channels_last else x.view(-1, 1, 28, 28)
            for conv in convs:
                x = max_pool2d(conv(x).relu_(), 2)
            return drop(x.permute(0, 2, 3, 1).flatten(1), dropout)

        return task.pytorch(
            features, [w for c in convs for w in (c.weight.permute(2, 3, 1, 0), c.bias)]
        )

    task = Task(layers, (28, 28, 1), 128, steps)
    peers = {"PyTorch": lambda: pytorch(False), "PyTorch, channels last": lambda: pytorch(True)}
    return task.entrants(**peers)


def convnet() -> None:
    first_calls(convnet_entrants(0.0, 12), tolerance=1e-3)  # each draws masks of its own
    title = "One step of Keras's MNIST convnet in batches of 128, over 12 steps."
    race(title, with_baseline(convnet_entrants, 0.5, 12), steps=12, tolerance=None)


def recurrent_entrants(kind: str, steps: int) -> dict[str, Any]:
    def pytorch() -> Runner:
        import torch

        net = getattr(torch.nn, kind.removeprefix("Simple"))(28, 32, batch_first=True)
        net.bias_hh_l0.requires_grad_(False).zero_()  # Keras has only one bias
        weights = [net.weight_ih_l0.T, net.weight_hh_l0.T, net.bias_ih_l0]
        return task.pytorch(lambda x: net(x)[0][:, -1], weights)

    task = Task(lambda keras: [getattr(keras, kind)(32)], (28, 28), 32, steps)
    return task.entrants(PyTorch=pytorch)


def recurrent() -> None:
    for kind in "SimpleRNN", "LSTM":
        title = f"One step of {kind}(32) on 28 time steps in batches of 32, over 200 steps."
        race(title, with_baseline(recurrent_entrants, kind, 200), steps=200)
