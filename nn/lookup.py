"""Check what users pass as settings: names, as Keras spells them, and numbers."""

from __future__ import annotations

import difflib
import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


def by_name(kind: str, name: Any, known: Mapping[str, T]) -> T:
    """The entry of `known` with this name. Letter case and underscores do not matter."""
    if not isinstance(name, str):
        raise TypeError(f"{name!r} is no {kind}. Give one of {', '.join(known)}, or your own.")
    spellings = {_plain(key): key for key in known}
    if _plain(name) in spellings:
        return known[spellings[_plain(name)]]
    close = difflib.get_close_matches(_plain(name), spellings, n=1)
    guess = f" Did you mean {spellings[close[0]]!r}?" if close else ""
    raise ValueError(f"Unknown {kind} {name!r}.{guess} The choices are {', '.join(known)}.")


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, below: float = math.inf, positive: bool = False) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < below or (positive and value == 0):
        low, high = "above 0" if positive else "at least 0", f" and below {below:g}"
        raise ValueError(
            f"{name} must be a number, {low}{high if below < math.inf else ''}, not {value!r}."
        )
    return float(value)
