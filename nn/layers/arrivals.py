"""The order in which a module was given its layers and weights, which is how Keras lists them.

Mostly that is the order of the attributes. But one loop may fill two lists in turn, and nothing
tells us of an `append`. So an item counts as arriving when it was made, unless its list is newer.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from autograd_lite.engine import serials

Part = TypeVar("Part")
# For each attribute, this has the serial at which it was set, and then one for each of its parts.
# So a part that replaces another keeps its place.
Arrivals = dict[str, list[int]]


def note(arrivals: Arrivals, names: Iterable[str]) -> None:
    """Those of these attributes that are new arrive now."""
    for name in names:
        if name not in arrivals:
            arrivals[name] = [next(serials)]


def may_differ(holders: Mapping[str, object]) -> bool:
    """Whether one of these attributes may get a part while a list in another is being filled."""
    return len(holders) > 1 and any(isinstance(x, list | dict) for x in holders.values())


def in_order(arrivals: Arrivals, parts: Mapping[str, Sequence[tuple[int, Part]]]) -> list[Part]:
    """Sort the parts of each attribute, which come with the serials of their making."""
    note(arrivals, parts)
    found: list[tuple[int, Part]] = []
    for name, made in parts.items():
        times = arrivals[name]
        for serial, _ in made[len(times) - 1 :]:
            times.append(max(times[-1], serial))
        found += zip(times[1:], [part for _, part in made])
    return [part for _, part in sorted(found, key=lambda pair: pair[0])]


def to_store(arrivals: Arrivals) -> Arrivals:
    """The same order in negative numbers, which are below every serial of a later program."""
    every = sorted({time for times in arrivals.values() for time in times})
    ranks = {time: at - len(every) for at, time in enumerate(every)}
    return {name: [ranks[time] for time in times] for name, times in arrivals.items()}
