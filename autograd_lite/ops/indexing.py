"""Indexing as NumPy does it, and its pullback, which adds each entry back where it came from."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from autograd_lite.core.floats import Array, Shape
from autograd_lite.core.mode import mode, refuse_while_tracing
from autograd_lite.engine import Node, Op, Operand, topological_order
from autograd_lite.ops.facts import Meaning
from autograd_lite.ops.record import register, structural

ARRAY = "array"  # marks the place in a key of an index array, which travels as an operand


class Span(NamedTuple):
    """A slice that can be hashed."""

    start: int | None
    stop: int | None
    step: int | None


WHOLE = Span(None, None, None)


def numpy_key(key: tuple[Any, ...], arrays: Any = ()) -> tuple[Any, ...]:
    remaining = iter(arrays)
    return tuple(
        slice(*part) if type(part) is Span else _whole(next(remaining)) if part == ARRAY else part
        for part in key
    )


def key_text(key: tuple[Any, ...], arrays: Any = ()) -> str:
    """The key as it is typed between square brackets, given the text of each index array."""
    remaining = iter(arrays)

    def text(part: Any) -> str:
        if type(part) is Span:
            return ":".join("" if end is None else str(end) for end in part).removesuffix(":")
        return next(remaining) if part == ARRAY else "..." if part is ... else str(part)

    return ", ".join(map(text, key)) or "()"


def spelled_out(key: tuple[Any, ...], rank: int) -> list[Any]:
    """The key with a part for every axis, in place of `...`."""
    rest = [WHOLE] * (rank - sum(part not in (None, ...) for part in key))
    at = key.index(...) if ... in key else len(key)
    return [*key[:at], *rest, *key[at + 1 :]]


def _whole(indices: Any) -> Array:
    """Traced indices are held as floats, like all nodes."""
    whole = np.asarray(indices).astype(np.intp, copy=False)
    if whole is not indices and not np.array_equal(whole, indices):
        raise IndexError("An index array must hold whole numbers.")
    return whole


def _index(x: Array, *arrays: Array, key: tuple[Any, ...]) -> Any:
    return np.asarray(x)[numpy_key(key, arrays)]


def _scatter(x: Array, like: Array, *arrays: Array, key: tuple[Any, ...]) -> Array:
    result = np.zeros_like(like, order="C")
    if arrays:
        np.add.at(result, numpy_key(key, arrays), x)  # an entry picked twice gets both shares
    else:
        result[numpy_key(key)] = x
    return result


def _axes(result: Shape, shapes: list[Shape], key: tuple[Any, ...]) -> list[list[int | None]]:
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
    "index", _index, lambda g, y, x, *arrays, key: scatter.apply((g, x, *arrays), {"key": key}),
    moves=True, picks=True, axes=_axes, layout="pick",
    python=lambda x, *arrays, key, **_: f"{x}[{key_text(key, arrays)}]",
)  # fmt: skip
scatter: Op = structural(
    "scatter", _scatter,
    lambda g, y, x, like, *arrays, key: index.apply((g, *arrays), {"key": key}),
    like=1, reverses=index, layout="put_back",
)  # fmt: skip


@register
def getitem(x: Operand, key: Any) -> Operand:
    """`x[key]`."""
    parts: list[Any] = []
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
    return index.apply((x, *arrays), {"key": tuple(parts)})


def _index_arrays(part: Any) -> list[Operand]:
    if isinstance(part, Node):
        if not mode.tracing:
            raise IndexError("A node holds floats, so it cannot be an index. Use an integer array.")
        is_whole = part.op is not None and Meaning.of(part.op).whole
        if not is_whole and any(Meaning.of(x.op).boolean for x in topological_order([part])):
            refuse_while_tracing("Indexing by a mask, which lets values decide a shape,")
        return [part]
    array = np.asarray(part)
    if array.dtype == bool and array.ndim:
        return list(array.nonzero())
    if array.dtype.kind not in "iu" and array.size:
        raise IndexError(f"An index must be integers, slices or a mask array, not {part!r}.")
    return [array.astype(np.intp)]
