"""Lists, tuples and dicts of things, taken apart into their leaves and put together again."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Any


def flatten(tree: Any) -> tuple[list[Any], Hashable]:
    """The leaves in order, and a layout from which `unflatten` rebuilds the tree."""
    leaves: list[Any] = []
    return leaves, _take_apart(tree, leaves)


def unflatten(layout: Any, leaves: Iterable[Any]) -> Any:
    return _put_together(layout, iter(leaves))


def _take_apart(tree: Any, leaves: list[Any]) -> Hashable:
    if isinstance(tree, list | tuple):
        return type(tree), None, tuple([_take_apart(item, leaves) for item in tree])
    if isinstance(tree, dict):
        return dict, tuple(tree), tuple([_take_apart(item, leaves) for item in tree.values()])
    leaves.append(tree)
    return None


def _put_together(layout: Any, leaves: Iterator[Any]) -> Any:
    if layout is None:
        return next(leaves)
    kind, keys, children = layout
    items = [next(leaves) if child is None else _put_together(child, leaves) for child in children]
    if kind is dict:
        return dict(zip(keys, items))
    return kind(*items) if hasattr(kind, "_fields") else kind(items)
