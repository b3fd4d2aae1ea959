"""The colours of all pictures, and the scale on which they stand for numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable

import numpy as np

from autograd_lite.core.floats import Array

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
POSITIVE, NEGATIVE, NOT_FINITE = "#e69f00", "#56b4e9", "#cc79a7"
SERIES = ["#0072b2", POSITIVE, "#009e73", NOT_FINITE, NEGATIVE, "#d55e00", "#f0e442", "#000000"]
BACKWARD, FOCUS = "#b84a00", "#0b5fb0"
SIGNAL, LIT = "#fbe3d3", "#cfe3f7"  # These are the same two, pale enough to stand behind text.
INK, FAINT, WHITE = "#222222", "#666666", "#ffffff"
HEADINGS = {"parameter": "#cdebdc", "input": "#fbf6c3", "result": "#e9e9e9"}


def peak(value: Array | float) -> float:
    """The entry of largest size, or a NaN if there is one."""
    flat = np.ravel(value)
    return float(flat[np.abs(flat).argmax()]) if flat.size else 0.0


def heat(number: float, largest: float) -> str:
    """A colour of a heat map: one of eight shades, in proportion to the number's size."""
    if not math.isfinite(number):
        return NOT_FINITE
    if number == 0:
        return WHITE
    return _tint(number > 0, math.ceil(8 * (abs(number) / largest)) / 12)


@functools.lru_cache
def _tint(is_positive: bool, strength: float) -> str:
    """The colour of a sign, mixed with white. At a strength of 1 it is pure."""
    full = bytes.fromhex((POSITIVE if is_positive else NEGATIVE)[1:])
    return "#" + bytes(round(255 + strength * (channel - 255)) for channel in full).hex()


class Scale:
    """One scale of colour and thickness for all of some values, so that they can be compared."""

    def __init__(self, values: Iterable[Array | float]) -> None:
        sizes = [abs(x) for x in map(peak, values) if math.isfinite(x) and x] or [1.0]
        self.largest = max(sizes)
        self.decades = min(max(math.log10(self.largest) - math.log10(min(sizes)), 2), 10)

    def colour(self, value: Array | float) -> str:
        """Orange if positive and blue if negative, and paler with each decade below the largest."""
        number = peak(value)
        if not math.isfinite(number):
            return NOT_FINITE
        if number == 0:
            return WHITE
        below = math.log10(self.largest) - math.log10(abs(number))
        return _tint(number > 0, min(max(0.08, 1 - below / self.decades), 1))

    def thickness(self, value: Array | float) -> str:
        size = abs(peak(value)) / self.largest
        return f"{0.5 + 3 * (min(size, 1) if math.isfinite(size) else 0):.2f}"
