"""Slopes from a function's values alone, each with a bound on its error.

A long step errs by the function's bend, and a short one by rounding. No one step suits every
point, so we take a ladder of them, and trust the best that agrees with all the shorter ones.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from autograd_lite.core.floats import Array

RATIO = math.e  # between steps; irrational, so that they do not all fall in time with a period


class Estimate(NamedTuple):
    value: float
    error: float

    def is_within(self, fraction: float) -> bool:
        return self.error <= fraction * abs(self.value)


UNKNOWN = Estimate(math.nan, math.inf)


class Slopes(NamedTuple):
    central: Estimate
    left: Estimate
    right: Estimate

    @property
    def is_kink(self) -> bool:
        return abs(self.left.value - self.right.value) > 3 * (self.left.error + self.right.error)

    @property
    def is_clear_kink(self) -> bool:
        return self.is_kink and self.left.is_within(0.01) and self.right.is_within(0.01)


class Ladder:
    """The slopes of `f` at 0, where it has this `value`.

    `size` is that of the x which `f` moves, and `noise` what rounding should add to a value.
    """

    def __init__(
        self, f: Callable[[float], float], value: float, size: float, noise: float
    ) -> None:
        self.change = functools.cache(lambda step: f(step) - value)
        self.value, self.noise = value, noise
        longest, shortest = max(size, 1.0) / 2, max(1e-13 * (size or 0.01), 1e-300)
        self.steps = np.exp(np.arange(math.log(longest), math.log(shortest), -math.log(RATIO)))
        self.first_try = int(np.sum(self.steps > 1e-3 * (size or 1.0)))

    def quick(self) -> Slopes | None:
        """The slopes from four steps in a row, if some four agree closely."""
        for start in range(self.first_try, len(self.steps) - 3):
            steps = self.steps[start : start + 4]
            slopes = self._slopes(steps, self.noise)
            central, left, right = slopes
            if max(10 * central.error, left.error, right.error) < 1e-6 * abs(central.value):
                return slopes
            if 40 * self.noise >= 1e-6 * abs(self.change(steps[-1])):
                break  # shorter steps would only be noisier
        return None

    def thorough(self, claim: float) -> Slopes:
        """The slopes from all the steps. `claim` only helps to tell roughness from rounding."""
        ahead, behind = self._changes(self.steps)
        last_digits = 1e-10 * abs(self.value)
        if 0 < (most := np.abs([ahead, behind]).max()) <= min(10 * self.noise, last_digits):
            # Even the longest step moves only the rounding, as a bias before a normalisation does.
            return self._slopes(self.steps, max(most, self.noise))
        moving = self.steps[(ahead != 0) | (behind != 0)]
        if len(moving) == len(self.steps) or not (ahead.any() and behind.any()):
            return self._with_measured_noise(self.steps, claim)
        # Level close by, but not further off: either f is flat here, or rounding makes it stairs.
        stairs = self._with_measured_noise(moving, claim)
        if stairs.central.is_within(0.01) and not stairs.is_kink:
            return stairs
        if claim == 0:
            return self._slopes(self.steps, self.noise)
        return stairs if stairs.is_clear_kink else stairs._replace(left=UNKNOWN)

    def _with_measured_noise(self, steps: Array, claim: float) -> Slopes:
        if len(steps) < 6:
            return Slopes(UNKNOWN, UNKNOWN, UNKNOWN)
        shortest = steps[-6:]
        ahead, behind = self._changes(shortest)
        gaps = [np.diff(_extrapolated(side / shortest, 1)) for side in (ahead, behind)]
        noise = float(np.max(np.abs(gaps) * shortest[3:]))
        has_no_trend = noise > max(np.abs(ahead).max() / 20, 100 * math.ulp(self.value))
        is_rough = has_no_trend or not noise <= 1000 * self.noise
        if is_rough and not abs(claim) * steps[-1] < noise / 100:
            return Slopes(UNKNOWN, UNKNOWN, UNKNOWN)  # f turns faster than our shortest step
        return self._slopes(steps, max(noise, self.noise))

    def _changes(self, steps: Array) -> tuple[Array, Array]:
        ahead, behind = ([self.change(sign * step) for step in steps.tolist()] for sign in (1, -1))
        return np.array(ahead), np.array(behind)

    def _slopes(self, steps: Array, noise: float) -> Slopes:
        ahead, behind = self._changes(steps)
        return Slopes(
            _limit((ahead - behind) / (2 * steps), 2, 2 * noise / steps),
            _limit(-behind / steps, 1, 6 * noise / steps),
            _limit(ahead / steps, 1, 6 * noise / steps),
        )


def _extrapolated(quotients: Array, order: int) -> Array:
    """Richardson's trick, twice: each round cancels the leading power of the step in the error."""
    for power in (order, 2 * order):
        quotients = quotients[1:] + np.diff(quotients) / (RATIO**power - 1)
    return quotients


def _limit(quotients: Array, order: int, rounding: Array) -> Estimate:
    """What the quotients tend to as the step shrinks."""
    values = _extrapolated(quotients, order)
    errors = 3 * np.abs(np.diff(values)) + rounding[3:]
    best, low, high = UNKNOWN, -math.inf, math.inf
    for value, error in zip(values[:0:-1].tolist(), errors[::-1].tolist()):  # shortest first
        if not (value - error <= high and low <= value + error):
            break
        low, high = max(low, value - error), min(high, value + error)
        if error < best.error:
            best = Estimate(value, error)
    return best
