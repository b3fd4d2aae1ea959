"""Indexing as NumPy does it, and its pullback, which adds each entry back where it came from."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from autograd_lite.core.floats import Array, Shape, nodes_among, shape_of
from autograd_lite.core.mode import mode, refuse_while_tracing
from autograd_lite.core.overwriting import viewed
from autograd_lite.engine import (
    Backward,
    Contributions,
    Node,
    Op,
    Operand,
    Tensor,
    filled,
    topological_order,
)
from autograd_lite.ops.comparisons import numpy_type
from autograd_lite.ops.facts import Meaning
from autograd_lite.ops.record import register, structural

ARRAY = "array"  # marks the place in a key of an index array, which travels as an operand


class Span(NamedTuple):
    """A slice that can be hashed."""

    start: int | None
    stop: int | None
    step: int | None


# For each running pass, these are the gradients that it may change in place, by their nodes.
_totals: WeakKeyDictionary[Backward, dict[Node, Array]] = WeakKeyDictionary()
WHOLE = Span(None, None, None)
Key: TypeAlias = tuple[Any, ...]  # Each part is an int, a Span, None, ... or ARRAY.


def numpy_key(key: Key, arrays: Iterable[Operand] = ()) -> Key:
    remaining = iter(arrays)
    return tuple(
        slice(*part) if type(part) is Span else _whole(next(remaining)) if part == ARRAY else part
        for part in key
    )


def key_text(key: Key, arrays: Iterable[Operand] = ()) -> str:
    """The key as it is typed between square brackets, given the text of each index array."""
    remaining = iter(arrays)

    def text(part: Operand) -> str:
        if type(part) is Span:
            return ":".join("" if end is None else str(end) for end in part).removesuffix(":")
        return next(remaining) if part == ARRAY else "..." if part is ... else str(part)

    return ", ".join(map(text, key)) or "()"


def spelled_out(key: Key, rank: int) -> list[Any]:
    """The key with a part for every axis, in place of `...`."""
    rest = [WHOLE] * (rank - sum(part not in (None, ...) for part in key))
    at = key.index(...) if ... in key else len(key)
    return [*key[:at], *rest, *key[at + 1 :]]


def single_index(key: Key, shape: Shape) -> tuple[int, int] | None:
    """The axis and the index, if the key is like [:, 3]: one integer, and otherwise whole axes."""
    cuts = [cut for cut in enumerate(spelled_out(key, len(shape))) if cut[1] != WHOLE]
    if len(cuts) != 1 or type(cuts[0][1]) is not int:
        return None
    ((axis, index),) = cuts
    return axis, index % shape[axis]


def _whole(indices: Operand) -> Array:
    """Traced indices are held as floats, like all nodes."""
    whole = np.asarray(indices).astype(np.intp, copy=False)
    if whole is not indices and not np.array_equal(whole, indices):
        raise IndexError("An index array must hold whole numbers.")
    return whole


def _index(x: Array, *arrays: Array, key: Key) -> Operand:
    return np.asarray(x)[numpy_key(key, arrays)]


class _Total(NamedTuple):
    """A gradient so far. Given one for `like`, `scatter` adds to it and not to new zeros."""

    array: Array


def _scatter(x: Array, like: Array | _Total, *arrays: Array, key: Key) -> Array:
    total = like.array if isinstance(like, _Total) else np.zeros_like(like, order="C")
    if arrays:
        np.add.at(total, numpy_key(key, arrays), x)  # An entry that was picked twice gets both.
    else:
        total[numpy_key(key)] += x
    return total


def _scatter_into_total(backward: Backward, node: Node, g: Operand) -> Contributions | None:
    """Let the rule of `index` scatter straight into the operand's gradient.

    The contribution of x[3] is mostly zeros. If each row of x made such an array, a loop over the
    rows would take quadratic time. A subclass of `Backward` looks at each one, so there we decline.
    """
    x = node.operands[0]
    if type(backward) is not Backward or not isinstance(x, Tensor) or x not in backward.wanted:
        return None
    y, like, *arrays = node.seen
    total = backward.gradients.get(x, 0.0)
    # Another node may hold the same array, unless we made it here.
    own = _totals.setdefault(backward, {})
    if own.get(x) is not total:
        total = own[x] = filled(like, total)
    backward.gradients[x] = node.op.rules[0](g, y, _Total(total), *arrays, **node.settings)
    return []


def _axes(result: Shape, shapes: list[Shape], key: Key) -> list[list[int | None]]:
    """An axis stays itself only if it is taken whole."""
    x, *arrays = shapes
    parts = spelled_out(key, len(x))
    # Index arrays give their axes in their place if they stand together, and otherwise in front.
    rank = max(map(len, arrays), default=0)
    picking = [
        at for at, part in enumerate(parts) if arrays and (part == ARRAY or type(part) is int)
    ]
    start = picking[0] if picking and picking[-1] - picking[0] < len(picking) else 0
    made = [at for at, part in enumerate(parts) if part is None or type(part) is Span]
    places = {part: at + rank * (at >= start) for at, part in enumerate(made)}
    fates = [
        places[at] if part == WHOLE else None for at, part in enumerate(parts) if part is not None
    ]
    return [fates, *([*range(start + rank - len(shape), start + rank)] for shape in arrays)]


index: Op = structural(
    "index", _index, lambda g, y, x, *arrays, key: scatter(g, x, *arrays, key=key),
    in_bulk=_scatter_into_total, moves=True, picks=True, axes=_axes, layout="pick",
    python=lambda x, *arrays, key, **_: f"{x}[{key_text(key, arrays)}]",
)  # fmt: skip
scatter: Op = structural(
    "scatter", _scatter,
    lambda g, y, x, like, *arrays, key: index(g, *arrays, key=key),
    like=1, reverses=index, layout="put_back",
)  # fmt: skip


@register
def getitem(x: Operand, key: Operand) -> Operand:
    """`x[key]`."""
    parts: list[object] = []
    arrays: list[Operand] = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            ends = (part.start, part.stop, part.step)
            parts.append(Span(*(end if end is None else operator.index(end) for end in ends)))
        elif part is None or part is ...:
            parts.append(part)
        elif isinstance(part, int | np.integer) and not isinstance(part, bool):
            parts.append(int(part))
        else:
            found = _index_arrays(part)
            parts += [ARRAY] * len(found)
            arrays += found
    if arrays and not any(isinstance(array, Node) for array in arrays):
        np.broadcast_to(False, x.shape)[key]  # NumPy checks a mask's shape, which nonzero() lost
    if not nodes_among([x, *arrays]):  # Plain integers must stay integers.
        return index.forward([x, *arrays], {"key": tuple(parts)})
    part = index(x, *arrays, key=tuple(parts))
    # NumPy copies what it picks with arrays, and gives a single entry as a number.
    is_view = not arrays and (shape_of(part) or ... in parts)
    return viewed(x, part) if is_view else part


def _index_arrays(part: Operand) -> list[Operand]:
    if isinstance(part, Node):
        if not mode.tracing:
            raise IndexError("A node holds floats, so it cannot be an index. Use an integer array.")
        is_whole = numpy_type(part) not in (None, bool)
        if not is_whole and any(Meaning.of(x.op).boolean for x in topological_order([part])):
            refuse_while_tracing("Indexing by a mask, which lets values decide a shape,")
        return [part]
    array = np.asarray(part)
    if array.dtype == bool and array.ndim:
        return list(array.nonzero())
    if array.dtype.kind not in "iu" and array.size:
        raise IndexError(f"An index must be integers, slices or a mask array, not {part!r}.")
    return [array.astype(np.intp)]
