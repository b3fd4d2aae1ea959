"""Where random numbers come from."""

from __future__ import annotations

import random

import numpy as np

from nn.lookup import whole_number

_seed: int | None = None
_generator = np.random.default_rng()


def set_random_seed(seed: int) -> None:
    """Make initial weights, shuffles and dropout repeatable. Also seeds NumPy and `random`."""
    global _seed, _generator
    _seed = whole_number("seed", seed, least=0)
    _generator = np.random.default_rng(_seed)
    random.seed(_seed)
    np.random.seed(_seed % 2**32)


def shared_generator() -> np.random.Generator:
    return _generator


def training_generator() -> np.random.Generator:
    """A model's own stream, which other models do not disturb and which is saved with it."""
    return np.random.default_rng(None if _seed is None else [_seed, 1])
