"""Find what repeats in a sequence. Layers, time steps and loops in code are all rolled up by it."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

_MOST_TRIED = 200  # periods, at one place


class Run(NamedTuple):
    """From `start`, a body of `period` items comes `count` times."""

    start: int
    period: int
    count: int  # type: ignore[assignment]

    @property
    def end(self) -> int:
        return self.start + self.period * self.count


def repeats(
    kinds: Sequence[Hashable], numbers: Sequence[Sequence[int]] = (), least: int = 2
) -> list[Run]:
    """The longest runs of at least so many rounds, from the left and without overlap.

    An item matches its place in the next round if their `kinds` are equal. If items have `numbers`,
    such as a layer's or an index, each must also change by the same amount from round to round.
    """
    codes: dict[Hashable, int] = {}
    coded = [codes.setdefault(kind, len(codes)) for kind in kinds]
    # A long sequence has many chance matches of one item, so there a period must match several.
    width = 1 if len(coded) < 2000 else 8
    places: dict[Hashable, list[int]] = defaultdict(list)
    for at in range(len(coded)):
        places[tuple(coded[at : at + width])].append(at)

    def rounds(start: int, period: int) -> int:
        at = start + period
        while at < len(coded) and coded[at] == coded[at - period]:
            if numbers and at - start >= 2 * period:
                three = zip(numbers[at], numbers[at - period], numbers[at - 2 * period])
                if any(now - last != last - before for now, last, before in three):
                    break
            at += 1
        return (at - start) // period

    runs, start = [], 0
    while start < len(coded):
        later = places[tuple(coded[start : start + width])]
        first = bisect.bisect_right(later, start)
        best = Run(start, 1, 1)
        for period in (at - start for at in later[first : first + _MOST_TRIED]):
            if best.count > 1 and period % best.period == 0 and start + 2 * period <= best.end:
                continue  # the same run, in larger bites
            run = Run(start, period, rounds(start, period))
            best = run if run.count >= least and run.end > best.end else best
        if best.count > 1:
            runs.append(best)
        start = best.end
    return runs
