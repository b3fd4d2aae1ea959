"""Loss and gradient of a ReLU 2-16-16-1 net that is written in scalars, on 100 points."""

import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd_lite as ag
from benchmarks.race import Runner, race

SIZES = [2, 16, 16, 1]
_random = np.random.default_rng(0)
POINTS = _random.normal(size=(100, 3)).tolist()
WEIGHTS = _random.uniform(-0.5, 0.5, sum((i + 1) * o for i, o in itertools.pairwise(SIZES)))


def loss(weights: list[Any], relu: Callable[[Any], Any] = lambda a: a.relu()) -> Any:
    total = 0.0
    for *z, y in POINTS:
        remaining = iter(weights)
        for depth, width in enumerate(SIZES[1:], 2):
            a = [sum((w * x for x, w in zip(z, remaining)), next(remaining)) for _ in range(width)]
            z = a if depth == len(SIZES) else [relu(x) for x in a]
        total = total + (z[0] - y) ** 2
    return total / len(POINTS)


def eager(value: Any) -> Runner:
    def run() -> Any:
        weights = [value(w) for w in WEIGHTS.tolist()]
        total = loss(weights)
        total.backward()
        return [total.data, *(w.grad for w in weights)]

    return run


def micrograd() -> Runner:
    from micrograd.engine import Value

    sys.setrecursionlimit(10_000)
    return eager(Value)


def compiled(argument: Any, backend: str = "numpy") -> Runner:
    f = ag.jit(ag.value_and_grad(lambda weights: loss(list(weights))), backend)
    return lambda: np.append(*f(argument))


def casadi() -> Runner:
    import casadi

    weights = casadi.SX.sym("w", len(WEIGHTS))
    total = loss(casadi.vertsplit(weights), lambda a: casadi.fmax(a, 0))
    f = casadi.Function("f", [weights], [casadi.vertcat(total, casadi.gradient(total, weights))])
    return lambda: f(WEIGHTS).full().ravel()


def main() -> None:
    entrants = {
        "jit": lambda: compiled(WEIGHTS.tolist()),
        "jit, given an array": lambda: compiled(WEIGHTS),
        "CasADi": casadi,
        "eager Value": lambda: eager(ag.Value),
        "micrograd": micrograd,
    }
    race(__doc__, entrants, tolerance=1e-9)
