"""Training float32 sigmoid nets on the mean squared error, by plain SGD, in a fixed order."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import autograd_lite as ag
import nn
from benchmarks.baseline import in_baseline
from benchmarks.race import Runner, race

RATE = 0.1


class OwnDense(nn.Module):
    """A layer as a user would write it. By default, a model that has one trains eagerly."""

    def __init__(self, units: int, activation: str) -> None:
        super().__init__()
        self.units, self.activation = units, getattr(ag, activation)

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight((input_shape[-1], self.units))
        self.bias = self.add_weight((self.units,), "zeros")

    def call(self, x: ag.Tensor) -> ag.Tensor:
        return self.activation(x @ self.kernel + self.bias)


@dataclass
class Task:
    """Each way to train runs one epoch from the same weights, and returns the new ones."""

    sizes: list[int]
    batch_size: int
    steps: int

    def __post_init__(self) -> None:
        random, rows = np.random.default_rng(0), self.steps * self.batch_size
        self.x, self.y = (random.random((rows, self.sizes[at]), "float32") for at in (0, -1))
        self.xs, self.ys = (a.reshape(self.steps, self.batch_size, -1) for a in (self.x, self.y))
        self.start = []
        for inputs, units in itertools.pairwise(self.sizes):
            kernel = random.normal(0, inputs**-0.5, (inputs, units))
            self.start += [kernel.astype("float32"), np.zeros(units, "float32")]

    def fit(self, keras: Any = nn, dense: type | None = None, **options: str) -> Runner:
        layers = [(dense or keras.layers.Dense)(units, "sigmoid") for units in self.sizes[1:]]
        model = keras.Sequential([keras.Input(self.sizes[:1]), *layers])
        model.compile(keras.optimizers.SGD(RATE), "mse", **options)

        def run() -> Any:
            model.set_weights(self.start)
            model.fit(self.x, self.y, self.batch_size, verbose=0, shuffle=False)
            return joined(model.get_weights())

        return run

    def keras(self) -> Runner:
        import keras

        return self.fit(keras)

    def eager(self) -> Runner:
        def run() -> Any:
            weights = [ag.Tensor(w) for w in self.start]
            for x, y in zip(self.xs, self.ys):
                loss(weights, x, y, ag.sigmoid).backward()
                for w in weights:
                    w.data -= RATE * w.grad
                    w.zero_grad()
            return joined([w.data for w in weights])

        return run

    def pytorch(self) -> Runner:
        import torch

        xs, ys = torch.from_numpy(self.xs), torch.from_numpy(self.ys)

        def run() -> Any:
            weights = [torch.tensor(w, requires_grad=True) for w in self.start]
            for x, y in zip(xs, ys):
                loss(weights, x, y, torch.sigmoid).backward()
                with torch.no_grad():
                    for w in weights:
                        w.sub_(w.grad, alpha=RATE)
                        w.grad = None
            return joined([w.detach() for w in weights])

        return run

    def autograd(self) -> Runner:
        import autograd
        import autograd.numpy

        gradient = autograd.grad(loss)

        def run() -> Any:
            weights = self.start
            for x, y in zip(self.xs, self.ys):
                slopes = gradient(weights, x, y, lambda a: 1 / (1 + autograd.numpy.exp(-a)))
                weights = [w - RATE * slope for w, slope in zip(weights, slopes)]
            return joined(weights)

        return run

    def scan(self) -> Runner:
        import jax

        def step(weights: Any, batch: Any) -> Any:
            value, slopes = jax.value_and_grad(loss)(weights, *batch, jax.nn.sigmoid)
            return [w - RATE * slope for w, slope in zip(weights, slopes)], value

        epoch = jax.jit(lambda weights, batches: jax.lax.scan(step, weights, batches))
        start, batches = jax.device_put((self.start, (self.xs, self.ys)))
        return lambda: joined(epoch(start, batches)[0])

    def by_hand(self) -> Runner:
        def run() -> Any:
            weights = [w.copy() for w in self.start]
            layers = list(zip(weights[::2], weights[1::2]))
            for x, y in zip(self.xs, self.ys):
                zs = [x]
                for kernel, bias in layers:
                    zs.append(1 / (1 + np.exp(-(zs[-1] @ kernel + bias))))
                error = (y - zs[-1]) * (2 * RATE / y.size)
                for kernel, bias in layers[::-1]:
                    z = zs.pop()
                    signal = error * z * (1 - z)
                    if len(zs) > 1:
                        error = signal @ kernel.T
                    kernel += zs[-1].T @ signal
                    bias += signal.sum(0)
            return joined(weights)

        return run

    def products_alone(self) -> Runner:
        kernels = self.start[::2]
        zs = [np.ones((self.batch_size, units), "float32") for units in self.sizes]
        outputs, slopes = [z.copy() for z in zs], [kernel.copy() for kernel in kernels]

        def run() -> None:
            for zs[0] in self.xs:
                for at, kernel in enumerate(kernels):
                    np.matmul(zs[at], kernel, outputs[at + 1])
                    np.matmul(zs[at].T, zs[at + 1], slopes[at])
                    if at:
                        np.matmul(zs[at + 1], kernel.T, outputs[at])

        return run

    def race(self, peers: dict[str, Callable[[], Runner]]) -> None:
        shape = "-".join(map(str, self.sizes))
        title = f"One step of {shape} in batches of {self.batch_size}, over {self.steps:,} steps."
        race(title, {"default fit": self.fit, **peers}, steps=self.steps)

    def other_fits(self) -> dict[str, Callable[[], Runner]]:
        return {
            "fit in NumPy": lambda: self.fit(backend="numpy"),
            "fit with own layers": lambda: self.fit(dense=OwnDense),
            "baseline's default fit": lambda: in_baseline(
                default_fit, self.sizes, self.batch_size, self.steps
            ),
        }


def default_fit(sizes: list[int], batch_size: int, steps: int) -> Runner:
    return Task(sizes, batch_size, steps).fit()


def loss(weights: Any, z: Any, y: Any, sigmoid: Any) -> Any:
    for kernel, bias in zip(weights[::2], weights[1::2]):
        z = sigmoid(z @ kernel + bias)
    return ((y - z) ** 2).mean()


def joined(weights: Any) -> Any:
    return np.concatenate([np.ravel(np.asarray(w)) for w in weights])


def small_nets() -> None:
    for sizes, batch_size in ([2, 8, 1], 1), ([2, 16, 16, 1], 32):
        task = Task(sizes, batch_size, steps=2000)
        task.race(
            {
                **task.other_fits(),
                "NumPy by hand": task.by_hand,
                "eager Tensor": task.eager,
                "PyTorch": task.pytorch,
                "autograd": task.autograd,
                "Keras": task.keras,
            }
        )
        task = Task(sizes, batch_size, steps=20_000)
        task.race({"lax.scan": task.scan})


def large_nets() -> None:
    for sizes, batch_size in ([784, 800, 10], 128), ([601, 453, 211, 7], 101):
        task = Task(sizes, batch_size, steps=200)
        task.race(
            {
                "lax.scan": task.scan,
                **task.other_fits(),
                "matrix products alone": task.products_alone,
                "PyTorch": task.pytorch,
                "Keras": task.keras,
            }
        )
