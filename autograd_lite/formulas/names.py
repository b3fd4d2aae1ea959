"""What things are called. A name is data, which each printer spells in its own way."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from autograd_lite.formulas.indices import Place
from autograd_lite.formulas.typography import printable
from autograd_lite.graph.identifiers import PYTHON_WORDS, Identifiers


class Index(NamedTuple):
    """A layer's number or a time, as `stride` · `letter` + `offset`."""

    letter: str
    offset: int = 0
    stride: int = 1
    end: str = ""  # In T + 1 − t, the offset counts from this letter.

    def __str__(self) -> str:
        size = (str(abs(self.stride)) if abs(self.stride) != 1 else "") + self.letter
        if self.stride < 0:
            return f"{Index(self.end, self.offset) if self.end else self.offset}−{size}"
        return size + (f"{self.offset:+}".replace("-", "−") if self.offset else "")


Count = int | Index | None


@dataclass(frozen=True)
class Name:
    stem: str
    number: Count = None  # the layer or call, of a name such as W2
    time: Count = None  # the step of a loop, from 1
    role: str = ""  # the field of `Notation` that gives its letter, if one does
    code: str = ""  # its identifier, which is the same in every notation
    is_label: bool = False  # the user gave it, so its signal is called after it
    is_beside_steps: bool = False  # as a2 is beside aₜ, so its number may not be set below
    about: str = ""  # for a signal such as e_z, the role of z
    of: tuple[Name, ...] = ()  # for ∂a/∂b, the two
    is_direct: bool = False  # as the top of a derivative: only by the one link to it
    above: str = ""
    example: Place | None = None  # its index, where a notation writes that above
    below: tuple[Place | str, ...] = ()  # its indices
    in_brackets: bool = False  # the indices are written as in x[p+q,j]
    separator: str = ","  # between the indices
    after: str = ""

    @property
    def layer_role(self) -> str:
        """The role by which its number is a layer's. That of e_z is the role of z."""
        return self.about if self.role == "signal" else self.role


ROWS = Name("n", role="count", code="n")
OF_A_LAYER = "pre_activation", "activation", "hidden_signal"  # These have an entry for each unit.
UPSTREAM = Name("v", role="upstream")  # in a link's formula, the gradient that arrives

_IN_MODULES = ("backprop", "weights", "leaves")


class Names:
    """Hands out names that differ from each other, in print and in code."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        """The `reserved` stems are left to names that have a role."""
        self.identifiers, self._reserved = Identifiers({*PYTHON_WORDS, *_IN_MODULES}), set(reserved)
        self._numbers: dict[tuple[str, Hashable], int] = {}
        self._taken: dict[str, set[Hashable]] = defaultdict(set)  # each at some times, or None
        self._counts: Counter[Hashable] = Counter()

    def new(self, label: object, number: Count = None, time: Count = None, role: str = "") -> Name:
        stem = wanted = printable(str(label))
        digits = "" if number is None else str(number)
        while self._is_taken(stem + digits, time) or (stem + digits in self._reserved and not role):
            self._counts[wanted, digits, time] += 1
            stem = f"{wanted}_{self._counts[wanted, digits, time] + 1}"
        self._taken[stem + digits].add(time)
        code = self.identifiers.like(stem + digits + ("" if time is None else f"_{time}"))
        return Name(stem, number, time, role, code)

    def _is_taken(self, text: str, time: Count) -> bool:
        """A sequence h has the steps hₜ, so no state may be called that too."""
        times = self._taken[text]
        return bool(times) if time is None else time in times or None in times

    def numbered(self, stem: str, place: Hashable = None, time: int | None = None) -> Name:
        """The next of u1, u2, …; but one `place` in a loop has the same number at every `time`."""
        if place is None or (stem, place) not in self._numbers:
            self._counts[stem] += 1
            while self._taken[f"{stem}{self._counts[stem]}"]:
                self._counts[stem] += 1
            self._numbers[stem, place] = self._counts[stem]
        return self.new(stem, self._numbers[stem, place], time)

    def signal(self, of: Name) -> Name:
        """e_Q for Q."""
        return replace(self.new(f"e_{of.stem}", of.number, of.time), role="signal", about=of.role)

    def derivative(self, of: Name, by: Name) -> Name:
        return derivative(of, by, self.identifiers.like(f"d{by.code}"))


def derivative(of: Name, by: Name, code: str = "") -> Name:
    return Name("∂", code=code, of=(of, by))
