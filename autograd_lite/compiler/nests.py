"""Nests of loops over strided arrays, of which all generated C is made, and their fusion."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from autograd_lite.core.floats import FLOAT64, Array, Shape
from autograd_lite.engine import Operand

SHORT_LOOP = 16  # A loop of at most so many runs is seldom worth vectors.
_MOST_FUSED = 48  # One nest has at most so many statements.
_ONLY_ENTRY = np.array(0)

DType: TypeAlias = np.dtype[np.generic]
_KeyPart: TypeAlias = int | slice | EllipsisType | None
Key: TypeAlias = _KeyPart | tuple[_KeyPart, ...]
Loops = list[tuple[int, Shape]]  # Each loop has a length, and a stride through each of some arrays.


@dataclass(eq=False)
class Store:
    """The memory of one value. Unless it comes with a name, it gets one when all uses are known."""

    dtype: DType
    size: int
    name: str = ""
    is_array: bool = True
    start: int = 0  # It begins here, in an array that it shares with others.
    is_literal: bool = False  # Its name is a number.


class Place:
    """A view of a store. NumPy works out the view, on an array of the entries' `positions`."""

    def __init__(self, store: Store, positions: Array) -> None:
        self.store, self.positions, self.shape = store, positions, positions.shape
        self.name, self.dtype = store.name, store.dtype
        self.offset: int = positions.item(0) if positions.size else 0
        steps = zip(positions.shape, positions.strides)
        self.strides = tuple([step // positions.itemsize * (n > 1) for n, step in steps])

    @classmethod
    def of(cls, name: str, like: Operand, is_array: bool = True) -> Place:
        """A new store, with the shape and dtype of `like`."""
        shape, dtype = getattr(like, "shape", ()), getattr(like, "dtype", FLOAT64)
        positions = np.arange(like.size, dtype=np.uint32).reshape(shape) if shape else _ONLY_ENTRY
        return cls(Store(dtype, positions.size, name, is_array), positions)

    def at(self, positions: ArrayLike) -> Place:
        return Place(self.store, np.asarray(positions))

    def __getitem__(self, key: Key) -> Place:
        return self.at(self.positions[key])

    def walk(self, rank: int) -> Shape:
        """Its stride along each axis of a nest, to which it is broadcast."""
        return ((0,) * rank + self.strides)[len(self.strides) :]

    def is_in_step(self, other: Place, rank: int) -> bool:
        """Whether two views of a store are at the same entry in every run of a nest."""
        return self.offset == other.offset and self.walk(rank) == other.walk(rank)


class Statement(NamedTuple):
    """C text in which {0} is the entry that is written, and {1}, {2}… are those that are read."""

    text: str
    places: tuple[Place, ...]


@dataclass
class Nest:
    """Statements to run for each entry of `shape`."""

    shape: Shape
    statements: list[Statement]
    in_order: bool = False  # One run may write what another reads or writes, as in a sum.
    folds: bool = False  # It is in order only along the axes that its target does not have.
    whole: tuple[Place, ...] = ()  # Any run may read any entry of these.
    product: str = ""  # This call multiplies the two `whole`, and hands its sums to the nest.

    def accesses(self) -> Iterator[tuple[Place, bool]]:
        """Each place, with whether it is written."""
        for statement in self.statements:
            for at, place in enumerate(statement.places):
                yield place, at == 0
        for place in self.whole:
            yield place, False

    def places(self) -> list[Place]:
        return [*(x for statement in self.statements for x in statement.places), *self.whole]

    def walks(self) -> list[Shape]:
        rank = len(self.shape)
        return [place.walk(rank) for statement in self.statements for place in statement.places]

    def is_free_along(self, stride: int) -> bool:
        """Whether the runs of a loop, in which the target has this stride, may go in any order."""
        return not self.in_order or (self.folds and stride != 0)

    def has_call(self) -> bool:
        """Whether it calls a function, such as cos."""
        return any(re.search(r"= \w+\(", text) for text, _ in self.statements)

    def kind(self) -> Hashable:
        """What two nests share if one text can serve for both, given other offsets and numbers."""
        views = [(x.store.is_literal or x.name, x.dtype, x.strides) for x in self.places()]
        return self.shape, self.product, *[text for text, _ in self.statements], *views


def merged(shape: Shape, strides: Sequence[Shape]) -> Loops:
    """The fewest loops that walk `shape`, through arrays with these strides."""
    loops: Loops = []
    for length, steps in zip(shape, zip(*strides)):
        if loops and loops[-1][1] == tuple(step * length for step in steps):
            loops[-1] = (loops[-1][0] * length, steps)
        elif length > 1:
            loops.append((length, steps))
    return loops


def fused(nests: Sequence[Nest]) -> list[Nest]:
    """The same work in fewer passes. If it can, a nest joins the last one that it waits for."""
    result: list[Nest] = []
    last_write: dict[Store, int] = defaultdict(int)
    last_use: dict[Store, int] = defaultdict(int)
    for nest in nests:
        accesses = list(nest.accesses())
        at = len(result)
        if nest.shape and result:
            waits = max((last_use if writes else last_write)[x.store] for x, writes in accesses)
            for host in waits, min(waits + 1, at - 1), at - 1:
                if _can_join(result[host], guest := _reshaped(nest, result[host].shape)):
                    at, nest = host, guest
                    break
        if at == len(result):
            result.append(nest)
        else:
            result[at].statements += nest.statements
            result[at].whole += nest.whole
        for place, writes in accesses:
            store = place.store
            last_use[store] = max(last_use[store], at)
            last_write[store] = at if writes else last_write[store]
    return result


def _reshaped(nest: Nest, shape: Shape) -> Nest:
    """A nest that goes straight through its arrays can take any shape of the same size."""
    if shape == nest.shape or math.prod(shape) != math.prod(nest.shape):
        return nest
    ((text, places),) = nest.statements
    arrays = [x.positions for x in places if x.shape]
    is_straight = all(x.shape == nest.shape and x.flags.c_contiguous for x in arrays)
    if nest.in_order or nest.whole or not is_straight:
        return nest
    places = tuple(x.at(x.positions.reshape(shape)) if x.shape else x for x in places)
    return Nest(shape, [Statement(text, places)])


def _can_join(host: Nest, nest: Nest) -> bool:
    if host.shape != nest.shape or host.in_order or nest.in_order or nest.product:
        return False
    if len(host.statements) >= _MOST_FUSED or (host.product and nest.whole):
        return False
    if _loses_vectors(host, nest) or _loses_vectors(nest, host):
        return False
    rank = len(host.shape)
    for place, writes in nest.accesses():
        for other, wrote in host.accesses():
            if place.store is other.store and (writes or wrote):
                is_safe = place.is_in_step(other, rank) or _are_apart(place, other)
                if not is_safe or place in nest.whole or other in host.whole:
                    return False
    return True


def _loses_vectors(nest: Nest, other: Nest) -> bool:
    """Whether fusion would leave a call in a loop too short for vectors, as a short bias does."""
    if not nest.has_call():
        return False

    def innermost(*nests: Nest) -> int:
        if any(x.product for x in nests):
            return nest.shape[-1]
        loops = merged(nest.shape, [walk for x in nests for walk in x.walks()])
        return loops[-1][0] if loops else 1

    return innermost(nest, other) <= SHORT_LOOP < innermost(nest)


def _are_apart(a: Place, b: Place) -> bool:
    """Whether two views surely have no entry in common. A lone entry is a copy, and cannot tell."""
    if min(a.positions.size, b.positions.size) == 1:
        return False
    return not np.may_share_memory(a.positions, b.positions, 1000)  # type: ignore[arg-type, unused-ignore]
