"""Find the loops over time in a graph: the same ops on the same weights, again and again."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autograd_lite.engine import Node
from autograd_lite.graph.repeats import repeats
from autograd_lite.ops.facts import Meaning

_SURELY_A_LOOP = 5  # rounds. Fewer must also carry a state along, and read something new each time.


class Moment(NamedTuple):
    place: Hashable  # in the body of a loop
    time: int


@dataclass
class Loop:
    rounds: list[list[Node]]

    @functools.cached_property
    def carried(self) -> list[tuple[int, int, int]]:
        """Each use of the last round's state: its place, the user's, and which operand it is."""
        places = {node: place for place, node in enumerate(self.rounds[0])}
        return [
            (places[x], user, at)
            for user, node in enumerate(self.rounds[1])
            for at, x in enumerate(node.operands)
            if isinstance(x, Node) and x in places
        ]

    @functools.cached_property
    def _sequence(self) -> tuple[int, int]:
        """Where the first round reads in the sequence that the loop steps along, and its length."""
        for first, second in zip(*self.rounds[:2]):
            x = first.operands[0]
            if Meaning.of(first.op).picks and x is second.operands[0]:
                for at, following, length in zip(
                    first.settings["key"], second.settings["key"], x.shape
                ):
                    if at is None or at is ...:
                        break  # from here on, the key's parts are not in line with the axes
                    if type(at) is int and at >= 0 and following == at + 1:
                        return at, length
        return 0, len(self.rounds)

    @property
    def start(self) -> int:
        """The time of the first round: 2, if the first step is written apart from the loop."""
        return self._sequence[0] + 1

    @property
    def steps(self) -> int:
        return self._sequence[1]

    def written_apart(self) -> dict[Node, int]:
        """The step before the first round, if there is one: the place that each node stands for.

        It may lack some ops, as when the first state is None, or a constant that Python folded.
        """
        first, found = self.rounds[0], {}
        places = {node: place for place, node in enumerate(first)}
        pending = [(first[user].operands[at], first[place]) for place, user, at in self.carried]
        for node, like in pending if self.start > 1 else ():
            if not (isinstance(node, Node) and node.op and isinstance(like, Node)):
                continue
            if node in found or node in places or like not in places:
                continue
            if node.op is like.op:
                found[node] = places[like]
                pending += zip(node.operands, like.operands)
            else:
                pending += [(node, x) for x in like.operands]
        return found

    def moments(self) -> dict[Node, Moment]:
        return {
            node: self._moment(place, time)
            for time, nodes in enumerate(self.rounds, self.start)
            for place, node in enumerate(nodes)
        }

    def moments_before(self) -> dict[Node, Moment]:
        return {x: self._moment(place, self.start - 1) for x, place in self.written_apart().items()}

    def _moment(self, place: int, time: int) -> Moment:
        return Moment((self.rounds[0][0].serial, place), time)

    @property
    def is_over_time(self) -> bool:
        if len(self.rounds) >= _SURELY_A_LOOP:
            return True
        inside = {node for nodes in self.rounds for node in nodes}
        pairs = list(zip(*self.rounds[:2]))
        reads = [
            (x, y) for a, b in pairs for x, y in zip(a.operands, b.operands) if isinstance(y, Node)
        ]
        is_fed = any(x is not y and y not in inside for x, y in reads)
        return bool(self.carried) and (is_fed or any(a.settings != b.settings for a, b in pairs))


def loops_in(order: Sequence[Node], weights: Collection[Node]) -> list[Loop]:
    steps = [node for node in order if node.op]
    kinds = [
        (
            node.op,
            node.shape,
            re.sub(r"-?\d+", "", repr(node.settings)),
            *(id(x) if isinstance(x, Node) and x in weights else None for x in node.operands),
        )
        for node in steps
    ]
    found = []
    for start, period, count in repeats(kinds):
        end = start + period * count
        # If the first round is cut short, the run starts in the middle of it. The true start of a
        # round is where the least is carried over.
        extra = 0
        while end + extra < len(steps) and kinds[end + extra] == kinds[end + extra - period]:
            extra += 1
        ways = [
            Loop([steps[at : at + period] for at in range(start + shift, end + shift, period)])
            for shift in (extra, 0)
        ]
        found.append(min(ways, key=lambda loop: len({place for place, _, _ in loop.carried})))
    return [loop for loop in found if loop.is_over_time]
