"""Indices: a letter with its range, and a place along an axis, such as 2p + q − 1."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from autograd_lite.graph.axes import axis_name


@dataclass(frozen=True)
class Letter:
    text: str
    low: int = 1
    high: int = 1
    top: str = ""  # This stands for `high` where that has a letter, such as n or T.
    kind: str = ""  # This is the name of the axis that it runs along.

    @property
    def last(self) -> str:
        return self.top or str(self.high)


@dataclass(frozen=True)
class Place:
    """Whole multiples of letters, plus a number. Until it is printed, a place counts from 0."""

    multiples: tuple[tuple[Letter, int], ...] = ()
    offset: int = 0

    @classmethod
    def of(cls, letter: Letter, first: int) -> Place:
        """The place that a letter stands for, on an axis whose entries count from `first`."""
        return cls(((letter, 1),), -first)

    @property
    def letters(self) -> list[Letter]:
        return [letter for letter, _ in self.multiples]

    @property
    def is_a_letter(self) -> bool:
        return [times for _, times in self.multiples] == [1] and not self.offset

    def __add__(self, other: Place | int) -> Place:
        if not isinstance(other, Place):
            return Place(self.multiples, self.offset + other)
        multiples = Counter(dict(self.multiples))
        multiples.update(dict(other.multiples))
        return Place(tuple(x for x in multiples.items() if x[1]), self.offset + other.offset)

    def __mul__(self, factor: int) -> Place:
        multiples = [(letter, times * factor) for letter, times in self.multiples if factor]
        return Place(tuple(multiples), self.offset * factor)

    def __sub__(self, other: Place | int) -> Place:
        return self + other * -1

    def bounds(self) -> tuple[int, int]:
        """The least and the greatest value that it can have."""
        ends = [sorted((x.low * times, x.high * times)) for x, times in self.multiples]
        return self.offset + sum(x[0] for x in ends), self.offset + sum(x[1] for x in ends)

    def substituted(self, letter: Letter, value: Place) -> Place:
        result = Place((), self.offset)
        for own, times in self.multiples:
            result += (value if own == letter else Place.of(own, 0)) * times
        return result

    def __str__(self) -> str:
        parts = [(times, letter.text) for letter, times in self.multiples]
        if self.offset or not parts:
            parts.append((self.offset, ""))
        text = ""
        for times, letter in sorted(parts, key=lambda part: part[0] < 0):
            size = "" if letter and abs(times) == 1 else str(abs(times))
            text += ("−" if times < 0 else "+") + size + letter
        return text.removeprefix("+")


Places = tuple[Place, ...]


def first_index(axis: int, has_loop: bool) -> int:
    """Units count from 1. Positions count from 0, unless they can be the steps of a loop."""
    name = axis_name(axis)
    return 0 if name in ("offset", "row") or (name == "position" and not has_loop) else 1
