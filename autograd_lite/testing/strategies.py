"""Hypothesis strategies, and a whole property test in one call. Hypothesis loads on first use."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from autograd_lite.core.floats import Array, Shape, abridged
from autograd_lite.engine import Function, Operand
from autograd_lite.ops.activations import relu, sigmoid, softplus
from autograd_lite.ops.elementary import cos, exp, log, sin, sqrt, tanh
from autograd_lite.ops.piecewise import maximum, where
from autograd_lite.ops.probabilities import logsumexp, softmax
from autograd_lite.ops.reductions import mean
from autograd_lite.testing.checker import gradcheck
from autograd_lite.testing.comparison import GradientError

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_GRID = 60  # values that an entry can take on each side of zero


def load_hypothesis() -> ModuleType:
    """Import Hypothesis, or say how to install it."""
    try:
        import hypothesis.extra.numpy
    except ImportError as error:
        raise ImportError(
            "This needs Hypothesis, from the extra autograd-lite[grade]. Run `pip install "
            'hypothesis`, or `pip install ".[grade]"` in a checkout of autograd-lite.'
        ) from error
    return hypothesis


def arrays(shape: int | Shape, low: float = -3.0, high: float = 3.0) -> SearchStrategy[Array]:
    """float64 arrays whose entries lie in a range, and are never zero, tiny, NaN or infinite.

    They shrink towards entries near 1.
    """
    st = load_hypothesis().strategies
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"low and high must be finite, with low < high, not {low} and {high}.")
    grid = np.linspace(low, high, 2 * _GRID + 1)
    grid = np.array([float(f"{x:.12g}") for x in grid[np.abs(grid) > (high - low) * 1e-6]])
    grid = grid[np.argsort(np.abs(grid - 1), kind="stable")]
    size = int(np.prod(shape))
    if size <= 64:
        picks = st.lists(st.integers(0, len(grid) - 1), min_size=size, max_size=size)
    else:  # too many to draw one by one
        picks = st.integers(0).map(lambda seed: np.random.default_rng(seed).choice(len(grid), size))
    return picks.map(lambda picked: grid.take(np.array(picked, int)).reshape(shape))  # type: ignore[no-any-return]


def broadcastable_shapes(
    count: int = 2, max_dims: int = 3, max_side: int = 3
) -> SearchStrategy[tuple[Shape, ...]]:
    """Tuples of `count` shapes that broadcast together."""
    shapes = load_hypothesis().extra.numpy.mutually_broadcastable_shapes(
        num_shapes=count, max_dims=max_dims, max_side=max_side
    )
    return shapes.map(lambda drawn: drawn.input_shapes)  # type: ignore[no-any-return]


# Each is defined everywhere and grows no faster than its operands, so any mix of them is tame.
_SMOOTH: dict[str, Function] = {
    "{0} + {1}": lambda a, b: a + b,
    "{0} - {1}": lambda a, b: a - b,
    "{0} * ag.sin({1})": lambda a, b: a * sin(b),
    "{0} / (1 + {1} * {1})": lambda a, b: a / (1 + b * b),
    "ag.tanh({0})": lambda a, b: tanh(a),
    "ag.sigmoid(-{0})": lambda a, b: sigmoid(-a),
    "ag.softplus({0})": lambda a, b: softplus(a),
    "ag.exp(ag.cos({0}))": lambda a, b: exp(cos(a)),
    "ag.log(1 + {0} ** 2)": lambda a, b: log(1 + a**2),
    "ag.sqrt(2 + ag.sin({0})) ** 3": lambda a, b: sqrt(2 + sin(a)) ** 3,
}
_KINKED: dict[str, Function] = {
    "ag.relu({0})": lambda a, b: relu(a),
    "ag.maximum({0}, {1})": lambda a, b: maximum(a, b),
    "ag.where({0} > 0, {0}, {1})": lambda a, b: where(a > 0, a, b),
}
_MIXING: dict[str, Function] = {
    "{0} - 2 * ag.mean({1})": lambda a, b: a - 2 * mean(b),
    "{0} * ag.softmax({1})": lambda a, b: a * softmax(b),
    "ag.logsumexp({0})": lambda a, b: logsumexp(a),
}
_STEPS = _SMOOTH | _KINKED | _MIXING


@dataclass(frozen=True, repr=False)
class Graph:
    """A function of `inputs` floats, arrays or nodes that broadcast together. Prints as code."""

    inputs: int
    steps: Sequence[tuple[str, int, int]]  # a formula, and how far back each of its operands is

    def __call__(self, *inputs: Operand) -> Operand:
        if len(inputs) != self.inputs:
            raise TypeError(f"This graph takes {self.inputs} inputs, but {len(inputs)} came.")
        values = list(inputs)
        for formula, *distances in self.steps:
            values.append(_STEPS[formula](*(values[~(x % len(values))] for x in distances)))
        return values[-1]

    def __repr__(self) -> str:
        names = [f"x{at}" for at in range(self.inputs)]
        lines = [f"def f({', '.join(names)}):"]
        for at, (formula, *distances) in enumerate(self.steps):
            lines.append(
                f"t{at} = " + formula.format(*(names[~(x % len(names))] for x in distances))
            )
            names.append(f"t{at}")
        return "\n    ".join([*lines, f"return {names[-1]}"])


def graphs(
    inputs: int = 2, max_steps: int = 10, *, kinks: bool = False, elementwise: bool = False
) -> SearchStrategy[Graph]:
    """Random functions whose steps reuse earlier results, so that paths part and meet.

    `kinks` adds relu, maximum and where. `elementwise` leaves out the steps that mix entries.
    """
    st = load_hypothesis().strategies
    formulas = [*_SMOOTH, *(_KINKED if kinks else ()), *(() if elementwise else _MIXING)]
    step = st.tuples(st.sampled_from(formulas), st.integers(0, 1), st.integers(0, inputs + 3))
    steps = st.lists(step, min_size=1, max_size=max_steps)
    return steps.map(lambda drawn: Graph(inputs, tuple(drawn)))  # type: ignore[no-any-return]


def check_gradients(
    f: Function,
    *shapes: int | Shape,
    gradient: Function | None = None,
    low: float = -3.0,
    high: float = 3.0,
) -> None:
    """Run `gradcheck` on drawn arguments of these shapes, where `()` stands for a float.

    A failure is shrunk to a small case, and raised as `GradientError`. Hypothesis's settings
    profile decides how many cases there are, and whether they are seeded.

    >>> ag.testing.check_gradients(lambda w, b: ag.tanh(w * b).sum(), (2, 3), ())
    """
    hypothesis = load_hypothesis()
    if not shapes:
        raise TypeError("Give each argument's shape, as in check_gradients(f, (3, 2), ()).")
    drawn = [
        arrays(x, low, high).map(lambda array: array if array.shape else float(array))
        for x in shapes
    ]
    statuses = set()

    def holds(arguments: tuple[Array | float, ...]) -> None:
        try:
            statuses.add(gradcheck(f, *arguments, gradient=gradient).status)
        except GradientError as error:
            shown = ", ".join(abridged(argument) for argument in arguments)
            raise GradientError(f"{error}\nThe arguments were {shown}.") from None

    settings = hypothesis.settings(
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    settings(hypothesis.given(hypothesis.strategies.tuples(*drawn))(holds))()
    if "ok" not in statuses:
        raise ValueError(
            "Nothing was checked: every drawn point was a kink or inconclusive. Give low= and "
            "high= within which f is finite and smooth."
        )
