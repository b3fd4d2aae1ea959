"""Turn failed checks into findings. One fault fails many checks, but must give one finding."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograd_lite.testing.grading import causes
from autograd_lite.testing.grading.checks import (
    ALONE,
    BROADCAST,
    CHECKS,
    FOLLOWED,
    PRECEDED,
    REUSED,
)
from autograd_lite.testing.grading.discovery import Offer
from autograd_lite.testing.grading.report import Finding
from autograd_lite.testing.grading.shrinking import shortest
from autograd_lite.testing.grading.trials import Trial, lacks_an_argument, place_of

_TITLES = {
    "wrong": ("The value is wrong", "The gradient is wrong"),
    "crashes": ("The forward pass fails", "The backward pass fails"),
}


@dataclass(eq=False)
class Failure:
    """A check that failed in some of its trials. A failure of the graph blames no offer."""

    check: str
    trials: Sequence[Trial]
    offer: Offer | None
    suspect: Offer | None = None  # A failure of the graph first showed in this offer.

    @functools.cached_property
    def first(self) -> Trial:
        return next(trial for trial in self.trials if trial.has_failed)

    @property
    def op(self) -> str | None:
        return self.offer.form.op if self.offer else None

    @property
    def is_fragile(self) -> bool:
        return self.offer is not None and self.offer.form.is_hard

    @functools.cached_property
    def cause(self) -> str | None:
        return next(self._causes(self.trials), None)

    def _causes(self, trials: Sequence[Trial]) -> Iterator[str]:
        if self.offer is None:
            yield from causes.in_the_graph(trials)
        if offer := self.offer or self.suspect:
            for cause in causes.in_the_op(trials, offer.form, self.check in (ALONE, BROADCAST)):
                is_everywhere = self.offer is None and cause == causes.NO_GRADIENT
                yield causes.NO_RULE_RUNS if is_everywhere else cause

    def _shortest(self) -> Trial:
        # These checks have no op to spare, and using a leaf twice could bring in another fault.
        if self.check in (ALONE, BROADCAST, FOLLOWED, PRECEDED):
            return self.first
        return shortest(self.first, self._shows_in)

    def _shows_in(self, trial: Trial) -> bool:
        """Whether a trial fails from this fault, and not from another that the engine has."""
        offer, forms = self.offer or self.suspect, [x for x, _ in trial.program.steps.values()]
        if offer and offer.form not in forms:
            return False
        if trial.went_back != self.first.went_back:
            return False
        if type(trial.error) is not type(self.first.error):
            return False
        return self.cause is None or self.cause in self._causes([trial])

    def explains(self, other: Failure, offers: Sequence[Offer]) -> bool:
        """Whether fixing this fault may well fix the other failure too."""
        if other.offer is None:
            return self.offer is None
        if self.first.went_back and not other.first.went_back:
            return False  # A wrong gradient cannot spoil a value.
        if self.offer is None:
            is_compound = any(other.offer.is_built_on(x) for x in offers if x.form.op != other.op)
            return is_compound or CHECKS.index(other.check) >= CHECKS.index(self.check)
        own, others = self.offer.code[:1], other.offer.code[:1]  # These are the two methods.
        if own == others and self.op == other.op:
            return True
        if other.offer.is_built_on(self.offer) or (own != others and {*own} & {*other.offer.code}):
            return True
        error = self.first.error
        if (place := place_of(error)) and place == place_of(other.first.error):
            return True
        names_the_fault = isinstance(error, NameError) or lacks_an_argument(error)
        if names_the_fault and str(error) == str(other.first.error):
            return True
        if self.cause == other.cause == causes.UNORDERED:
            return True
        # Ops that fail these checks have one helper, or one misunderstanding, in common.
        is_shared = self.check == other.check and self.check in (BROADCAST, REUSED)
        return is_shared and self.first.went_back

    def finding(self) -> Finding:
        trial = self._shortest()
        kind = "crashes" if trial.error else "wrong"
        title = _TITLES[kind][trial.went_back]
        if trial.went_back and self.check != ALONE:
            title += f" {self.check}"
        evidence = trial.evidence()
        if self.offer and self.check == ALONE and trial.gradients:
            evidence += ["In symbols:", textwrap.indent(trial.program.derivation(), "  ")]
        if self.offer and self.offer.code:
            code = self.offer.code[0]
            place = f"line {code.co_firstlineno} of {Path(code.co_filename).name}"
            evidence.append(f"Look at {code.co_name}, which starts at {place}.")
        if self.is_fragile:
            kind = "fragile"
        return Finding(
            kind, self.op, self.cause, trial.source(), f"{title}.", tuple(evidence), self.check
        )


def distinct(failures: Sequence[Failure], offers: Sequence[Offer]) -> list[Failure]:
    """The failures that no other explains, with the most basic first."""

    def depth(failure: Failure) -> tuple[int, int]:
        if failure.offer is None:
            return 0, 0
        if lacks_an_argument(failure.first.error) and not place_of(failure.first.error):
            return 0, 1  # The operator could not even start, and others may call it.
        below = [x for x in failures if x.offer and failure.offer.is_built_on(x.offer)]
        return 1, len(below)

    kept: list[Failure] = []
    for failure in sorted(failures, key=lambda x: (x.is_fragile, depth(x), CHECKS.index(x.check))):
        if not any(earlier.explains(failure, offers) for earlier in kept):
            kept.append(failure)
    return sorted(kept, key=lambda x: (x.is_fragile, CHECKS.index(x.check)))
