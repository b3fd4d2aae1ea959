"""Places that were read once, with what stood there. To read them all again is quick."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Collection, Mapping, Sized
from typing import Any


class Readings:
    """Each kind of place has flat lists, so that `map` can go through them at the speed of C."""

    def __init__(self) -> None:
        self._owners: list[object] = []
        self._names: list[str] = []
        self._attributes: list[object] = []

        self._mappings: list[Mapping[str, object]] = []
        self._keys: list[str] = []
        self._values: list[object] = []

        self._sized: list[Sized] = []
        self._lengths: list[int] = []

        self._collections: list[Collection[object]] = []
        self._items: list[object] = []

        self._contents: list[tuple[Callable[[Any], object], object, object]] = []

    def attribute(self, owner: object, name: str, value: object) -> None:
        self._owners.append(owner)
        self._names.append(name)
        self._attributes.append(value)

    def entry(self, mapping: Mapping[str, object], key: str) -> None:
        self._mappings.append(mapping)
        self._keys.append(key)
        self._values.append(mapping[key])

    def length(self, sized: Sized) -> None:
        self._sized.append(sized)
        self._lengths.append(len(sized))

    def items(self, collection: Collection[object]) -> None:
        self.length(collection)
        self._collections.append(collection)
        self._items.extend(collection)

    def content(self, read: Callable[[Any], object], x: object, content: object) -> None:
        """The other places must hold the very same object. Here an equal one will do."""
        self._contents.append((read, x, content))

    def are_unchanged(self) -> bool:
        attributes = map(getattr, self._owners, self._names)
        values = map(operator.getitem, self._mappings, self._keys)
        items = itertools.chain.from_iterable(self._collections)
        try:
            return (
                all(map(operator.is_, attributes, self._attributes))
                and all(map(operator.is_, values, self._values))
                and list(map(len, self._sized)) == self._lengths
                and all(map(operator.is_, items, self._items))
                and all(content == read(x) for read, x, content in self._contents)
            )
        except (KeyError, AttributeError, ValueError, RuntimeError):  # Something was deleted.
            return False
