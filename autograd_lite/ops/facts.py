"""What the readers of a graph are told about an op, in one record for each kind of reader.

No reader asks which op it has. It asks for its own record, as in `Printing.of(op).symbol`. So a new
op needs only its entry in the catalogue.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from autograd_lite.engine import Function, Op, Operand, Settings

ANYWHERE = (-3.0, 3.0)  # Tests sample this range for an op that has no singular point.

_Record = TypeVar("_Record", bound="Facts")


class Rewriter(Protocol):
    """What the simplifier offers to an op's `rewrite`."""

    def maker(self, x: Operand) -> Op | None: ...

    def apply(self, op: Op, *operands: Operand, **settings: object) -> Operand: ...

    def make(
        self, op: Op, operands: tuple[Operand, ...], settings: Settings, value: Operand
    ) -> Operand: ...


class Facts:
    """A record about an op. An op that says nothing has each field's default."""

    @classmethod
    def of(cls: type[_Record], op: Op | None) -> _Record:
        """The record of this op. A leaf has no op, and gets the defaults."""
        record = op.facts.get(cls) if op else None
        return record or _DEFAULTS[cls]  # type: ignore[return-value]


@dataclass(frozen=True)
class Meaning(Facts):
    """What an op does with its operands. Every reader of a traced graph uses this record."""

    boolean: bool = False  # It gives truth values, held as 0 or 1.
    whole: bool = False  # It gives integers, such as positions, held as floats.
    keeps_whole: bool = False  # From integers, NumPy's own function gives integers.
    chooses: bool = False  # Its first operand is only a condition.
    hides_nan: bool = False  # It may give a number where an operand is NaN.
    accumulates: bool = False  # A chain of it is one running total.
    multiplies: bool = False  # It multiplies its two operands, entry by entry.
    sums: bool = False  # It sums its operand along the axes in its settings.
    linear: bool = False  # It is linear in each operand, so a scalar factor can move outside.
    like: int | None = None  # Of the operand at this position, it reads only shape and dtype.
    moves: bool = False  # It only rearranges or picks the entries of its first operand.
    converts: bool = False  # It only gives its first operand another type.
    spreads: bool = False  # It only broadcasts its first operand.
    picks: bool = False  # It is a move that NumPy writes as x[key].
    reverses: Op | None = None  # It adds each entry back where this move took it from.
    reduces: tuple[Op, float] | None = None  # It folds axes with this op, from this start.
    product: Op | None = None  # It is a matrix product, whose terms this op multiplies.
    # This function takes the result's shape, the operands' shapes and the settings. For each axis
    # of each operand it gives an axis of the result, or a negative number that the axis shares with
    # those it is summed with, or None. Without it, axes line up from the right, as in broadcasting.
    axes: Function | None = None

    @property
    def copies(self) -> bool:
        return self.converts or self.spreads


@dataclass(frozen=True)
class Rewriting(Facts):
    """What an op equals. The simplifier uses this record."""

    idle: bool = False  # It does nothing if its result has its first operand's shape and dtype.
    neutral: tuple[float | None, float | None] | None = None  # These numbers change nothing.
    definition: Function | None = None  # This gives the same result from simpler ops.
    unguarded: Op | None = None  # This cheaper op differs only by giving NaN for 0 × ∞.
    any_length: Op | None = None  # This is the same op, with a rule for any number of rows.
    # This function takes (simplifier, value, *operands), and gives something simpler or None.
    rewrite: Function | None = None


@dataclass(frozen=True)
class Printing(Facts):
    """How an op is written in a formula. The printer and the pictures use this record."""

    symbol: str = ""  # Without a symbol, it prints by its name.
    layout: str = "call"  # This names the printer's method, or is "inline" for the definition.
    algebra: Function | None = None  # This is the op on formulas, which take Python's + − * / **.
    textbook: Function | None = None  # This is how people write it, where that is less stable.
    legend: Function | None = None  # This takes (its symbol, **settings), and defines the symbol.
    # This function takes (an `Entries` writer, the result's indices, *operands, **settings), and
    # writes one entry of the result. Index form uses it, and so does the line that defines the op.
    entry: Function | None = None
    letter: str = ""  # Its result gets a line of its own, under this letter.
    activation: bool = False  # If it is also elementwise, its derivative prints as name′(x).
    slope_of: Op | None = None  # It is the derivative of this activation.


@dataclass(frozen=True)
class Coding(Facts):
    """How an op is written in a program. The compiler and `.python()` use this record."""

    python: str | Function = ""  # This is a pattern of NumPy source, or a function that fills one.
    python_float: str = ""  # This is the pattern for floats, where that differs.
    standalone: bool = False  # Its kernel needs only NumPy, so printed code can copy it.
    opaque: bool = False  # Its kernel is a user's, which may take only scalars.
    c: str = ""  # This is a pattern of C source, in which {f} is the suffix of libm's functions.
    # This function takes (CSource, the result's place, *the operands' places), and adds C loops.
    # Compiled code then runs those loops, or the kernel, in place of the op's definition.
    c_loops: Function | None = None

    def source(self, texts: Sequence[str], settings: Settings, lengths: str) -> str:
        """`python` filled in, with the operands' texts and the text of the result's shape."""
        fill: Function = self.python if callable(self.python) else self.python.format
        return str(fill(*texts, **settings, lengths=lengths))


@dataclass(frozen=True)
class Curve(Facts):
    """What an op's values are like. Gradient tests, losses and `diagnose` use this record."""

    domain: tuple[float, float] = ANYWHERE  # In this range, it and its slopes are finite.
    # From (result, *operands), this finds where it has no derivative, as √x has none at 0.
    pointed: Function | None = None
    flat: str = ""  # It has no slope "everywhere", "below zero" or "far out".
    probabilities: str = ""  # It gives a probability for "each" entry, or shares one along a "row".

    @property
    def is_singular(self) -> bool:
        return self.domain != ANYWHERE


_DEFAULTS: dict[type, Facts] = {x: x() for x in (Meaning, Rewriting, Printing, Coding, Curve)}
_RECORD_WITH = {x.name: kind for kind in _DEFAULTS for x in dataclasses.fields(kind)}


def describe(op: Op, **facts: object) -> Op:
    """Write each of these facts into the op's record that has a field of that name."""
    for name, fact in facts.items():
        kind = _RECORD_WITH[name]
        op.facts[kind] = kind(**vars(op.facts.get(kind, _DEFAULTS[kind])) | {name: fact})
    return op


def is_numpys(op: Op) -> bool:
    """Whether the op's kernel is one of NumPy's ufuncs, which source can call by name."""
    return isinstance(op.array, np.ufunc) and vars(np).get(op.array.__name__) is op.array
