"""Hypothesis draws programs over the forms that passed, and shrinks one that fails."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from itertools import chain

from autograd_lite.engine import Node
from autograd_lite.testing.grading.discovery import Offer
from autograd_lite.testing.grading.forms import BASICS
from autograd_lite.testing.grading.programs import Program, leaf
from autograd_lite.testing.grading.trials import Trial
from autograd_lite.testing.strategies import load_hypothesis

_PROGRAMS, _MOST_STEPS = 100, 8

Step = tuple[Offer, int, int, int]  # Which of its points, and how far back each operand is.


def search(offers: Sequence[Offer], attempt: Callable[[Program], Trial], seed: int) -> Trial | None:
    """The smallest failure that was found, and if possible one that shows on every run."""
    hypothesis = load_hypothesis()
    st = hypothesis.strategies
    usable = [x for x in offers if not x.form.has_ties]  # A tie has no one right gradient.
    if not usable:
        return None
    joining = [x for x in usable if x.form.op in BASICS and x.form.arguments == ("a", "b")]
    offer = st.one_of([st.sampled_from(some) for some in (joining, usable) if some])
    step = st.tuples(offer, st.integers(0, 7), st.integers(0, 1), st.integers(0, 4))
    failures: list[Trial] = []

    def holds(steps: list[Step]) -> None:
        trial = attempt(_built(steps))
        if trial.has_failed:
            failures.insert(0, trial)  # Hypothesis's later failures are simpler.
            raise AssertionError

    settings = hypothesis.settings(
        max_examples=_PROGRAMS,
        phases=["generate", "shrink"],
        deadline=None,
        database=None,
        derandomize=False,
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    test = hypothesis.given(st.lists(step, min_size=2, max_size=_MOST_STEPS))(holds)
    with contextlib.suppress(AssertionError, hypothesis.errors.Flaky):
        hypothesis.seed(seed)(settings(test))()
    failures.sort(key=lambda trial: len(trial.program.steps))
    steady = (trial for trial in failures if not trial.is_flaky)
    return next(chain(steady, failures), None)


def _built(steps: Sequence[Step]) -> Program:
    """Each operand is an earlier node where one suits the form, and otherwise a new leaf."""
    program, nodes = Program(), list[Node]()
    for offer, turn, *distances in steps:
        operands = []
        for numbers, distance in zip(offer.points[turn % len(offer.points)], distances):
            suitable = [x for x in nodes if x.shape == numbers.shape and offer.form.accepts(x.raw)]
            if distance < len(suitable):
                operands.append(suitable[-1 - distance])
            else:
                operands.append(leaf(numbers))
        nodes += [x for x in dict.fromkeys(operands) if x not in set(nodes)]
        nodes.append(program.apply(offer.form, *operands))
    return program
