"""Lists, tuples and dicts of things, taken apart into their leaves and put together again."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator, Sized
from typing import Any, TypeAlias

Tree: TypeAlias = Any  # It is a leaf, or a list, tuple or dict of trees.
# A leaf's layout is None. A container's is its type, any keys, and the layouts of its items.
Layout: TypeAlias = "tuple[type, tuple[Hashable, ...] | None, tuple[Layout, ...]] | None"


def flatten(tree: Tree) -> tuple[list[Tree], Layout]:
    """The leaves in order, and a layout from which `unflatten` rebuilds the tree."""
    leaves: list[Tree] = []
    return leaves, _take_apart(tree, leaves)


def unflatten(layout: Layout, leaves: Iterable[Tree]) -> Tree:
    return _put_together(layout, iter(leaves))


def parts_like(tree: Tree, layout: Layout, complaint: str) -> list[Tree]:
    """The part of `tree` for each leaf of `layout`. A part may be a list, standing for an array."""
    if layout is None:
        return [tree]
    _, keys, children = layout
    if keys is not None and isinstance(tree, dict) and set(tree) == set(keys):
        tree = [tree[key] for key in keys]
    elif (
        keys or isinstance(tree, dict) or not isinstance(tree, Sized) or len(tree) != len(children)
    ):
        raise ValueError(f"{complaint}, with the same keys and lengths.")
    return [x for item, child in zip(tree, children) for x in parts_like(item, child, complaint)]


def paths(tree: Tree) -> list[str]:
    """How each leaf is reached, such as `['w'][0]`."""
    if not isinstance(tree, list | tuple | dict):
        return [""]
    items = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return [f"[{key!r}]{rest}" for key, item in items for rest in paths(item)]


def parameter_names(f: Callable[..., object], count: int) -> list[str]:
    """What `f` calls its first `count` arguments."""
    try:
        names = list(inspect.signature(f).parameters)
    except (TypeError, ValueError):  # built-ins have no signature
        names = []
    return (names + ["x"] * count)[:count]


def _take_apart(tree: Tree, leaves: list[Tree]) -> Layout:
    if isinstance(tree, (list, tuple)):
        if len(tree) > 8 and set(map(type, tree)) == {float}:  # a scalar net's many weights
            leaves += tree
            return type(tree), None, (None,) * len(tree)
        return type(tree), None, tuple([_take_apart(item, leaves) for item in tree])
    if isinstance(tree, dict):
        return dict, tuple(tree), tuple([_take_apart(item, leaves) for item in tree.values()])
    leaves.append(tree)
    return None


def _put_together(layout: Layout, leaves: Iterator[Tree]) -> Tree:
    if layout is None:
        return next(leaves)
    kind, keys, children = layout
    items = [next(leaves) if child is None else _put_together(child, leaves) for child in children]
    if keys is not None:
        return dict(zip(keys, items))
    return kind(*items) if hasattr(kind, "_fields") else kind(items)
