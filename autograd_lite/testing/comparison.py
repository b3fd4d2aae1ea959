"""Compare a claimed gradient with finite differences, and find the entry where they part."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.testing.differences import UNKNOWN, Ladder, Slopes

RESOLUTION = 3e-4  # A pass means that the differences were at least this exact.
ONE_BY_ONE = 200  # With more entries than this, we first look along random directions.
AFFORDABLE = 2000  # With more entries than this, we look only along random directions.
_MOST_SPLITS = 60
_SEVERITY = ["ok", "inconclusive", "kink", "wrong"]
_SAMPLED = " Entries were sampled in random mixes, where a small one can be missed."


class GradientError(AssertionError):
    """A gradient disagrees with finite differences. `nn.check_backprop` also says where and why."""

    layer: int | None = None  # from 1
    entry: tuple[int, ...] | None = None
    cause: str | None = None


@dataclass(frozen=True, repr=False)
class Report:
    """`status` is "ok", "kink" or "inconclusive". `max_error` is the largest relative one.

    A report is false if it leaves entries unconfirmed, so that `assert gradcheck(...)` fails.
    """

    status: str
    max_error: float
    message: str
    unconfirmed: int = 0  # So many entries were neither confirmed nor found to be at a kink.

    def __bool__(self) -> bool:
        return not self.unconfirmed

    def __repr__(self) -> str:
        return f"{self.status}: {self.message}"


@dataclass(eq=False)
class Finding:
    """The slope along one entry, or along a random mix of several."""

    entries: Array
    claim: float
    slopes: Slopes
    status: str
    error: float  # relative, or 0 where the differences could not measure it
    excess: float  # the part of the gap that the differences' own error does not explain

    @property
    def values(self) -> str:
        central, left, right = self.slopes
        if self.slopes.is_kink:
            found = (
                f"a slope of {left.value:.8g} from the left and {right.value:.8g} from the right"
            )
        elif central == UNKNOWN:
            found = "no steady value"
        else:
            found = f"{central.value:.8g} ± {central.error:.1g}"
        return f"the gradient is {self.claim:.8g}, and finite differences give {found}"


class Comparison:
    """`f` takes one flat vector. Rounding may move its value by `noise`, and a claim by `slack`."""

    tolerance = 1e-5  # relative, beyond the differences' own error

    def __init__(
        self, f: Callable[[Array], float], x: Array, claimed: Array, noise: float, slack: Array
    ) -> None:
        self.f, self.x, self.claimed, self.noise, self.slack = f, x, claimed, noise, slack
        self.value = f(x)
        self.largest = float(np.abs(claimed[np.isfinite(claimed)]).max(initial=0))
        self.random = np.random.default_rng(0)

    def report(
        self, groups: Sequence[Array], place_of: Callable[[int], str], is_costly: bool = False
    ) -> Report:
        """Check these groups of entries. Raises `GradientError` if one of them is wrong."""
        return _summed_up(self._search(groups, is_costly), place_of)

    def _search(self, groups: Sequence[Array], is_costly: bool) -> list[Finding]:
        """Findings that cover the groups of entries, the worst first. Stops at a wrong entry."""
        count, findings = sum(map(len, groups)), []
        if count > ONE_BY_ONE or is_costly:
            findings = self._narrowed([self.probe(g) for g in [*groups, *groups] if len(g)])
        # In a mix, a kink or a large slope can hide a wrong entry.
        if count <= AFFORDABLE and not is_costly and not any(x.status == "wrong" for x in findings):
            alone = [self.probe(entry) for group in groups for entry in group[:, None]]
            is_unsettled = alone and max(alone, key=_urgency).status == "inconclusive"
            if not (findings and is_unsettled):
                findings = alone
        return sorted(findings, key=_urgency, reverse=True)

    def _narrowed(self, findings: list[Finding]) -> list[Finding]:
        """Halve the most doubtful group again and again: one entry's error is small in a sum."""
        settled: list[Finding] = []
        for _ in range(_MOST_SPLITS):
            doubtful = [x for x in findings if x.status != "ok" or x.excess]
            if not doubtful:
                break
            findings.remove(worst := max(doubtful, key=_urgency))
            if len(worst.entries) > 1:
                findings += map(self.probe, np.array_split(worst.entries, 2))
                continue
            settled.append(worst)
            if worst.status != "kink" or len(settled) == 3:
                break
        return settled + findings

    @np.errstate(all="ignore")
    def probe(self, entries: Array) -> Finding:
        sizes = np.abs(self.x[entries])
        direction, size = np.ones(1), float(sizes[0])
        if len(entries) > 1:
            spread = self.random.uniform(0.5, 1.5, len(entries))
            signs = self.random.choice([-1, 1], len(entries))
            direction, size = signs * spread * np.maximum(sizes, sizes.mean() or 1.0), 1.0
        terms = self.claimed[entries] * direction
        claim, scale = float(terms.sum()), length(terms)
        slack = length(self.slack[entries] * direction)

        def along(step: float) -> float:
            moved = self.x.copy()
            moved[entries] += step * direction
            try:
                return self.f(moved)
            except (ArithmeticError, ValueError):  # a long step may leave f's domain
                return math.nan

        if not math.isfinite(self.value + size):
            return self._judge(entries, claim, Slopes(UNKNOWN, UNKNOWN, UNKNOWN), scale, slack)
        ladder = Ladder(along, self.value, size, self.noise)
        if (slopes := ladder.quick()) is not None:
            finding = self._judge(entries, claim, slopes, scale, slack)
            if finding.status != "wrong" or len(entries) > 1:
                return finding
        return self._judge(entries, claim, ladder.thorough(claim), scale, slack)

    def _judge(
        self, entries: Array, claim: float, slopes: Slopes, scale: float, slack: float
    ) -> Finding:
        central, left, right = slopes
        gap = abs(claim - central.value)
        scale = max(abs(central.value), np.nan_to_num(scale, posinf=0))
        allowed = central.error + slack
        is_resolved = central.error <= RESOLUTION * scale
        # A slope that is zero, or nothing beside the others, can only be confirmed as small.
        small = 1e-7 * (min(self.largest, 1) if abs(claim) > slack else 1)
        is_negligible = central.error <= max(small, 200 * slack)
        status = "inconclusive"
        if slopes.is_kink:
            reach = 1.5 * abs(left.value - right.value) + allowed
            is_near = abs(claim - (left.value + right.value) / 2) <= reach
            status = "kink" if is_near or len(entries) > 1 else "wrong"
        elif math.isfinite(central.error) and not gap <= allowed + self.tolerance * scale:
            if is_resolved or not gap <= 3 * allowed:
                status = "wrong"
            elif is_negligible:
                status = "ok"
        elif is_resolved or is_negligible:
            status = "ok"
        error = gap / scale if status == "ok" and is_resolved and scale > slack else 0.0
        excess = 0.0 if status == "kink" or gap <= allowed + 1e-9 * scale else gap - allowed
        return Finding(entries, claim, slopes, status, error, np.nan_to_num(excess, nan=math.inf))


def length(terms: Array) -> float:
    peak = float(np.abs(terms).max(initial=0))  # squares of tiny slopes would round to zero
    return peak * float(np.linalg.norm(terms / peak)) if 0 < peak < math.inf else peak


def _urgency(finding: Finding) -> tuple[int, int, float]:
    return _SEVERITY.index(finding.status), -len(finding.entries), finding.excess


def _summed_up(findings: Sequence[Finding], place_of: Callable[[int], str]) -> Report:
    """Sum up findings that come worst first. Raises `GradientError` if that one is wrong."""
    error = float(max((finding.error for finding in findings), default=0.0))
    if not findings or findings[0].status == "ok":
        message = f"the gradient agrees with finite differences, to a relative {error:.1e}."
        if any(len(finding.entries) > 1 for finding in findings):
            message += _SAMPLED
        return Report("ok", error, message)
    worst = findings[0]
    place = place_of(int(worst.entries[0]))
    if len(worst.entries) > 1:
        place = f"a random mix of {len(worst.entries):,} entries from {place} on"
    if worst.status == "wrong":
        raise GradientError(f"Wrong gradient for {place}: {worst.values}.")
    why = "There is no derivative" if worst.status == "kink" else "Differences cannot settle it"
    message = f"for {place}, {worst.values}. {why} at this point: try one nearby."
    entries = {at for x in findings for at in x.entries.tolist()}
    settled = [x for x in findings if x.status == "ok" or (x.status, len(x.entries)) == ("kink", 1)]
    unconfirmed = len(entries.difference(*(x.entries.tolist() for x in settled)))
    unconfirmed = max(unconfirmed, int(worst.status == "inconclusive"))
    if any(len(finding.entries) > 1 for finding in findings):
        message += _SAMPLED
    if unconfirmed and len(entries) > 1:
        message += f" {unconfirmed:,} of the {len(entries):,} entries are left unconfirmed."
    return Report(worst.status, error, message, unconfirmed)
