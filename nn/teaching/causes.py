"""Why a hand-derived gradient is wrong: the usual mistake that gives the user's numbers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from autograd_lite.core.floats import Array, filled
from autograd_lite.engine import Node
from autograd_lite.testing.checker import joined
from autograd_lite.testing.comparison import Comparison
from autograd_lite.testing.replay import Replay
from nn.layers.module import Module
from nn.teaching.mistakes import Mistakes
from nn.teaching.roles import Roles
from nn.training.optimizers import SGD

Gradients = Mapping[Node, Array]


@dataclass
class Answers:
    """The user's gradients and the engine's. Rounding may part a weight's two by its `slack`."""

    given: Gradients
    exact: dict[Node, Array]
    slack: Mapping[Node, float]
    decimals: int | None

    def mismatches(self, weight: Node, given: Array, made: Array, factor: float = 1.0) -> Array:
        """The positions at which `given` differs from `factor * made`, with the worst first."""
        gaps = np.abs(given - factor * made).ravel() / max(abs(factor), 1)
        gaps = np.nan_to_num(gaps, nan=math.inf)
        allowed = self.slack[weight] + Comparison.tolerance * np.abs(made).ravel()
        found = np.flatnonzero(gaps > allowed)
        return found[np.argsort(-gaps[found], kind="stable")]

    def match(self, given: Gradients, made: Gradients, factor: float = 1.0) -> bool:
        return all(
            x.shape == w.shape and not len(self.mismatches(w, x, made[w], factor))
            for w, x in given.items()
        )

    def replayed(self, replay: Replay) -> Gradients:
        return {weight: filled(weight, 0.0) for weight in self.given} | replay.gradients()


def causes(
    answers: Answers, model: Module, roles: Roles, weights: list[Node], wrong: list[Node]
) -> list[str]:
    """Make each usual mistake in the layer of these `weights`, until one gives the wrong ones."""
    mistakes, found = Mistakes(roles, weights), []
    if len(weights) == 2 and len(wrong) == 1 and any(wrong[0] is x.bias for x in mistakes.own):
        found.append(
            "The kernel's gradient is right, so the mistake is in the bias's own rule: its "
            "gradient is ∂L/∂a, summed over the rows."
        )
    rate = float((getattr(model, "optimizer", None) or SGD()).learning_rates(1)[0])
    factors = _known_factors(len(roles.run.x), roles.run.prediction.size)
    replays = [("", answers.exact), *((cause, answers.replayed(x)) for cause, x in mistakes)]
    for is_transposed, is_scaled in itertools.product((False, True), repeat=2):
        given = {w: answers.given[w].T if is_transposed else answers.given[w] for w in wrong}
        if any(given[weight].shape != weight.shape for weight in wrong):
            continue
        fitted = [] if is_scaled else _fitted(answers, mistakes, given, rate)
        for cause, made in itertools.chain(replays, fitted):
            factor = _factor(answers, given, made, factors) if is_scaled else 1.0
            if factor and answers.match(given, made, factor):
                if cause:
                    found.append(cause)
                if is_transposed:
                    found.append("The matrix is transposed: lay it out as (inputs, units).")
                return [*found, *_scaling(factor, factors)]
    return found


def _fitted(
    answers: Answers, mistakes: Mistakes, given: Gradients, rate: float
) -> Iterator[tuple[str, Gradients]]:
    """The mistakes that involve a number which we do not know: some decimals, or a rate."""
    exact = answers.exact
    if answers.decimals is None:
        for places in range(9):
            cause = f"The numbers are right, but rounded: pass decimals={places}."
            yield cause, {w: np.round(exact[w], places) for w in given}

    def along(start: Gradients, slope: Gradients) -> Iterator[Gradients]:
        """`start + α slope`, where α is the optimizer's rate or the one that fits best."""
        yield {w: start[w] + rate * slope[w] for w in given}
        theirs = joined([given[w] - start[w] for w in given])
        ours = joined([slope[w] for w in given])
        best = float(theirs @ ours / (ours @ ours))
        if not 0 < best <= 100:
            return
        # Any rate fits a single number, so there it must be a round one.
        if np.count_nonzero(ours) > 2 or math.isclose(best, round(best, 2), abs_tol=1e-6):
            yield {w: start[w] + best * slope[w] for w in given}

    stepped = answers.replayed(mistakes.with_next_weights(lambda w: w.raw - exact.get(w, 0.0)))
    cause = (
        "The next layer's weights are taken after their update: find all the signals first, and "
        "only then change any weight."
    )
    for made in along(exact, {w: stepped[w] - exact[w] for w in given}):
        yield cause, made
    for made in along({w: w.raw for w in given}, {w: -exact[w] for w in given}):
        yield "These are the updated weights, w − α ∂L/∂w. Give the gradients themselves.", made


def _known_factors(rows: int, entries: int) -> dict[float, str]:
    """The factors that a usual slip gives, on a prediction with so many rows and entries."""
    counts = {entries: "entries", entries // rows: "outputs", rows: "rows"}
    slips = [(2.0, "a lost ½"), (0.5, "a lost 2")]
    for count, what in counts.items():
        slips += [(count, f"a sum over the {count} {what} where a mean belongs")]
        slips += [(1 / count, f"a mean over the {count} {what} where a sum belongs")]
    factors = {
        entries / 2: "the gradient of ½ Σ (y − ŷ)², a sum, where the loss is a mean",
        2 / entries: "the gradient of a mean, where the loss is ½ Σ (y − ŷ)², a sum",
    }
    for factor, _ in slips:
        factors[factor] = ", or ".join(slip for other, slip in slips if other == factor)
    return factors | {1.0: ""}


def _factor(
    answers: Answers, given: Gradients, made: Gradients, factors: Mapping[float, str]
) -> float | None:
    """The number that best scales `made` to `given`, unless any number would do as well."""
    theirs, ours = joined(list(given.values())), joined([made[weight] for weight in given])
    factor = float(theirs @ ours / (ours @ ours))
    blur = max(answers.slack[w] for w in given) / np.abs(theirs).max(initial=1e-300)
    for known in factors:
        if math.isclose(abs(factor), known, rel_tol=max(1e-4, min(blur, 0.05))):
            return math.copysign(known, factor)
    witnesses = np.unique(np.abs(ours[np.abs(ours) > 1e-3 * np.abs(ours).max()]))
    return factor if len(witnesses) > 1 and math.isfinite(factor) else None


def _scaling(factor: float, factors: Mapping[float, str]) -> Iterator[str]:
    if factor < 0:
        yield "The sign is flipped. The lecture's δ and s are −∂L/∂a, so ∂L/∂w = −Σᵢ δ z."
    if abs(factor) != 1:
        slip = factors.get(abs(factor))
        yield f"It is off by a constant factor of {abs(factor):.6g}{f': {slip}' if slip else ''}."
