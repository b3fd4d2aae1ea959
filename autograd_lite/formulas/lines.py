"""An equation as it stands on the page, with the steps to it and the remarks beside it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.expressions import Factor, Symbol, Term
from autograd_lite.formulas.names import Name
from autograd_lite.formulas.words import Words, listed, say

T = TypeVar("T")


class Side(NamedTuple):
    """One more way to write the right side of a line, and why it may be written so."""

    right: Term
    remarks: tuple[Line | Words, ...] = ()


@dataclass(frozen=True)
class Line:
    left: Term
    right: Term
    relation: str = "="
    remarks: tuple[Line | Words, ...] = ()  # shown beside it
    before: tuple[Side, ...] = ()  # how the chain rule leads to `right`
    after: tuple[Side, ...] = ()  # `right` with numbers put in, down to the result
    entry: Line | None = None  # the same for one entry, with the steps that lead to it
    where: tuple[Line, ...] = ()  # the definitions of the signs that it is the first to use
    axes: tuple[tuple[str, str], ...] | None = None  # each length and name, if they are shown
    loop: Words | None = None  # for which l or t it holds, if it is rolled up
    covers: tuple[Line, ...] = field(default=(), compare=False)  # the lines that it then stands for

    @property
    def name(self) -> Name:
        return self.left.name


@dataclass(frozen=True)
class Section:
    kind: str  # "forward", "backward" and so on: the key of its heading's first word
    lines: Sequence[Line]
    notes: Sequence[Words] = ()  # the rest of its heading
    where: Sequence[Line | Words] = ()

    @property
    def heading(self) -> Words:
        return listed(say(self.kind), *self.notes)


def mapped(item: T, change: Callable[[Term], Term]) -> T:
    """Words, lines or sections, with `change` made to each expression in them."""
    found: Any = item
    if isinstance(item, Term):
        found = change(item)
    elif isinstance(item, Words | Line | Section):
        parts = {
            name: mapped(x, change) if x and name != "covers" else x
            for name, x in vars(item).items()
        }
        found = type(item)(**parts)
    elif isinstance(item, Side):
        found = Side(change(item.right), mapped(item.remarks, change))
    elif type(item) in (tuple, list):
        found = type(found)(mapped(x, change) for x in found)
    return found  # type: ignore[no-any-return]


def with_factors(item: T, change: Callable[[Factor], Factor]) -> T:
    return mapped(item, lambda x: e.rewritten(x, change))


def renamed(item: T, change: Callable[[Name], Name]) -> T:
    def new(name: Name) -> Name:
        return replace(name, of=tuple(map(new, name.of))) if name.of else change(name)

    return with_factors(
        item, lambda x: replace(x, name=new(x.name)) if isinstance(x, Symbol) else x
    )


def terms_in(item: object) -> Iterator[Term]:
    """The expressions in words, lines or sections, in the order in which `mapped` meets them."""
    if isinstance(item, Term):
        yield item
    elif isinstance(item, Words | Line | Section):
        for name, part in vars(item).items():
            if part and name != "covers":
                yield from terms_in(part)
    elif isinstance(item, tuple | list):
        for part in item:
            yield from terms_in(part)


def factors_in(item: object) -> list[Factor]:
    return [part for x in terms_in(item) for part in e.walk(x)]
