"""First values for weights, as Keras draws them. Any function of a shape will also do."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from autograd_lite.core.floats import Array, Shape
from nn.lookup import by_name, refuse_others, takes
from nn.randomness import shared_generator

__all__ = [
    "Constant", "Zeros", "Ones", "RandomNormal", "RandomUniform", "GlorotUniform", "GlorotNormal",
    "HeUniform", "HeNormal", "Orthogonal", "get",
]  # fmt: skip

Initializer: TypeAlias = Callable[..., ArrayLike]  # It takes a shape, and perhaps a dtype.
Choice: TypeAlias = str | Initializer | type  # A user may also give a name or a class.

_TRUNCATED_STD = 0.87962566103  # of a unit normal cut off at ±2


class Constant:
    """Gives every entry the same value."""

    def __init__(self, value: ArrayLike = 0.0) -> None:
        self.value = value

    def __call__(self, shape: Shape) -> Array:
        return np.full(shape, self.value, float)


class Zeros(Constant):
    def __init__(self) -> None:
        super().__init__(0.0)


class Ones(Constant):
    def __init__(self) -> None:
        super().__init__(1.0)


class RandomNormal:
    """Draws each entry from a normal distribution."""

    def __init__(self, mean: float = 0.0, stddev: float = 0.05, seed: int | None = None) -> None:
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def __call__(self, shape: Shape) -> Array:
        return _generator(self.seed).normal(self.mean, self.stddev, shape)


class RandomUniform:
    """Draws each entry evenly from between two limits."""

    def __init__(
        self, minval: float = -0.05, maxval: float = 0.05, seed: int | None = None
    ) -> None:
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def __call__(self, shape: Shape) -> Array:
        return _generator(self.seed).uniform(self.minval, self.maxval, shape)


class Orthogonal:
    """A matrix that keeps lengths, times `gain`. All axes but the last count as its rows."""

    def __init__(self, gain: float = 1.0, seed: int | None = None) -> None:
        self.gain, self.seed = gain, seed

    def __call__(self, shape: Shape) -> Array:
        if len(shape) < 2:
            raise ValueError(
                f"Orthogonal needs two axes or more, not {shape}. For a bias use zeros."
            )
        rows, columns = math.prod(shape[:-1]), shape[-1]
        draws = _generator(self.seed).standard_normal((max(rows, columns), min(rows, columns)))
        q, r = np.linalg.qr(draws)
        q *= self.gain * np.sign(np.diag(r))  # without the signs, QR favours some matrices
        return np.reshape(q.T if rows < columns else q, shape)


def _generator(seed: int | None) -> np.random.Generator:
    return shared_generator() if seed is None else np.random.default_rng(seed)


class _Scaled:
    """Random weights with a variance of 2 / fan, which keeps signals level from layer to layer."""

    counts_units: bool
    is_normal: bool

    def __init__(self, seed: int | None = None, **others: object) -> None:
        refuse_others(self, others)
        self.seed = seed

    def __call__(self, shape: Shape) -> Array:
        generator = _generator(self.seed)
        *window, inputs, units = shape if len(shape) > 1 else 2 * (shape or (1,))
        fan = math.prod(window) * (inputs + units if self.counts_units else inputs)
        std = math.sqrt(2 / max(fan, 1))
        if not self.is_normal:
            return generator.uniform(-math.sqrt(3) * std, math.sqrt(3) * std, shape)
        draws = generator.standard_normal(shape)
        while (far := np.abs(draws) > 2).any():
            draws[far] = generator.standard_normal(far.sum())
        return draws * (std / _TRUNCATED_STD)


class GlorotUniform(_Scaled):
    counts_units, is_normal = True, False


class GlorotNormal(_Scaled):
    counts_units, is_normal = True, True


class HeUniform(_Scaled):
    counts_units, is_normal = False, False


class HeNormal(_Scaled):
    counts_units, is_normal = False, True


def as_for_a_matrix(initializer: Initializer, inputs: int) -> Initializer:
    """Scale a kernel as the matrix that it stands for, though it has more than two axes."""
    if not isinstance(initializer, _Scaled):
        return initializer
    return lambda shape: initializer((inputs, math.prod(shape) // inputs)).reshape(shape)


_BY_NAME: dict[str, type] = {
    "zeros": Zeros,
    "ones": Ones,
    "random_normal": RandomNormal,
    "normal": RandomNormal,
    "random_uniform": RandomUniform,
    "uniform": RandomUniform,
    "orthogonal": Orthogonal,
    "glorot_uniform": GlorotUniform,
    "glorot_normal": GlorotNormal,
    "he_uniform": HeUniform,
    "he_normal": HeNormal,
}


def get(identifier: Choice) -> Initializer:
    """Return the initializer for a name, a class, an instance or a function."""
    found = identifier if callable(identifier) else by_name("initializer", identifier, _BY_NAME)
    initializer: Initializer = found() if isinstance(found, type) else found
    return initializer


def draw(identifier: Choice, shape: Shape, dtype: DTypeLike) -> ArrayLike:
    """Run an initializer. One that asks for the dtype, as Keras's do, is given its name."""
    initializer = get(identifier)
    if takes(initializer, shape):
        values = initializer(shape)
    elif takes(initializer, shape, dtype=dtype):
        values = initializer(shape, dtype=np.dtype(dtype).name)
    else:
        values = initializer(shape, np.dtype(dtype).name)
    if np.shape(values) != shape:
        raise ValueError(f"The initializer gave shape {np.shape(values)}, not {shape}.")
    return values
