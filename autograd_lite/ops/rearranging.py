"""NumPy's functions that move entries about.

We need not know what each one does. Run on an array of positions, NumPy's own function shows where
every entry came from, and that is where its gradient goes.
"""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy as np

from autograd_lite.core.floats import Array, Shape, as_operand, as_operands, shape_of
from autograd_lite.engine import Function, Node, Operand, raw
from autograd_lite.ops.indexing import getitem
from autograd_lite.ops.piecewise import where
from autograd_lite.ops.record import Primitive, structural
from autograd_lite.ops.shapes import broadcast, concatenate, reshape, transpose
from autograd_lite.ops.twins import twin, twins


class Move(NamedTuple):
    """A call of a NumPy function, less the array."""

    name: str
    args: tuple[Any, ...]
    options: tuple[tuple[str, Any], ...]

    def __call__(self, x: Any) -> Any:
        return getattr(np, self.name)(x, *self.args, **dict(self.options))

    def source(self, x: str) -> str:
        options = [f"{name}={value!r}" for name, value in self.options]
        return f"np.{self.name}({', '.join([x, *map(repr, self.args), *options])})"

    def __str__(self) -> str:
        return self.source("·")


def _positions(shape: Shape) -> Array:
    return np.arange(np.prod(shape, dtype=int)).reshape(shape)


def _move_back(x: Array, like: Array, by: Move) -> Array:
    totals = np.bincount(np.ravel(by(_positions(np.shape(like)))), np.ravel(x), np.size(like))
    return totals.reshape(np.shape(like)).astype(np.result_type(like))


def _move_back_source(x: str, like: str, by: Move, lengths: str) -> str:
    size = f"np.size({like})"
    positions = by.source(f"np.arange({size}).reshape({lengths})")
    totals = f"np.bincount(np.ravel({positions}), np.ravel({x}), {size})"
    return f"{totals}.reshape({lengths}).astype(np.result_type({like}, 1.0))"


def _axes(result: Shape, shapes: list[Shape], by: Move) -> list[list[int | None]]:
    """An axis stays itself if every entry keeps its place along it."""
    places = np.indices(result, sparse=True)

    def fate(old: Array, length: int) -> int | None:
        kept = (at for at, new in enumerate(places) if result[at] == length and (old == new).all())
        return next(kept, None)

    return [[fate(by(old), length) for old, length in zip(np.indices(shapes[0]), shapes[0])]]


def _move_in_c(c: Any, result: Any, x: Any, by: Move) -> None:
    """A table says how far each entry lies from the first."""
    first, table = x.at(x.offset), c.place(np.asarray(by(x.positions), np.intp) - x.offset)
    c.each("{0} = (&{1})[{2}];", result, first, table, whole=(first,))


def _move_back_in_c(c: Any, result: Any, x: Any, like: Any, by: Move) -> None:
    c.each("{0} = 0;", result)
    table = c.place(np.asarray(by(result.positions), np.intp))
    c.each("(&{0})[{2}] += {1};", result.at(0), x, table, in_order=True)


move: Primitive = structural(
    "move", lambda x, by: by(x), lambda g, y, x, by: move_back(g, x, by=by),
    moves=True, axes=_axes, python=lambda x, by, **_: by.source(x), c_loops=_move_in_c,
)  # fmt: skip
move_back: Primitive = structural(
    "move_back", _move_back, lambda g, y, x, like, by: move(g, by=by), None,
    like=1, reverses=move, python=_move_back_source, c_loops=_move_back_in_c,
)  # fmt: skip


@twins(np.roll, np.flip, np.fliplr, np.flipud, np.rot90, np.repeat, np.tile, np.diagonal, np.delete)
def moved(function: Function, x: Operand, *args: Any, **options: Any) -> Operand:
    named = tuple((name, _fixed(value)) for name, value in options.items())
    return move(x, by=Move(function.__name__, _fixed(args), named))


def _fixed(setting: Any) -> Any:
    """As a value that can be hashed, and that is safe to write into source."""
    if isinstance(setting, Node):
        raise TypeError("A node cannot be a count, a shift or an axis. Use whole numbers.")
    if isinstance(setting, np.ndarray | np.generic):
        return _fixed(setting.tolist())
    if isinstance(setting, list | tuple | range):
        return tuple(map(_fixed, setting))
    return setting if type(setting) in (str, bool, type(None)) else operator.index(setting)


@twin(np.reshape)
def reshaped(x: Operand, shape: Any, order: Any = "C") -> Operand:
    if order not in ("C", "F", None):
        raise ValueError(f'A node has no layout in memory, so order is "C" or "F", not {order!r}.')
    if order == "F":
        return transpose(reshape(transpose(x), np.ravel(shape)[::-1]))
    return reshape(x, shape)


@twin(np.ravel)
def ravel(x: Operand, order: Any = "C") -> Operand:
    return reshaped(x, -1, order)


@twins(np.squeeze, np.expand_dims)
def _reshaped_as(function: Function, x: Any, *args: Any, **options: Any) -> Operand:
    x = as_operand(x)
    return reshape(x, function(raw(x), *args, **options).shape)


@twins(np.atleast_1d, np.atleast_2d, np.atleast_3d)
def at_least(function: Function, *arrays: Any) -> Any:
    results = tuple(_reshaped_as(function, x) for x in arrays)
    return results[0] if len(results) == 1 else results


@twins(np.swapaxes, np.moveaxis, np.rollaxis, np.matrix_transpose)
def _transposed_as(function: Function, x: Operand, *args: Any, **options: Any) -> Operand:
    # Where axis k has length k, the result's shape is the order of its axes.
    return transpose(x, function(np.empty(range(x.ndim)), *args, **options).shape)


@twin(np.broadcast_to)
def broadcast_to(x: Operand, shape: Any) -> Operand:
    return broadcast(x, np.broadcast_to(np.zeros(x.shape, x.dtype), shape))


@twin(np.hstack)
def hstack(arrays: Any) -> Operand:
    parts = [at_least(np.atleast_1d, x) for x in as_operands(tuple(arrays))]
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1)


@twin(np.vstack)
def vstack(arrays: Any) -> Operand:
    return concatenate([at_least(np.atleast_2d, x) for x in as_operands(tuple(arrays))], 0)


@twin(np.dstack)
def dstack(arrays: Any) -> Operand:
    return concatenate([at_least(np.atleast_3d, x) for x in as_operands(tuple(arrays))], 2)


@twin(np.column_stack)
def column_stack(arrays: Any) -> Operand:
    parts = as_operands(tuple(arrays))
    return concatenate([x if len(shape_of(x)) > 1 else reshape(x, (-1, 1)) for x in parts], 1)


@twin(np.append)
def append(x: Any, values: Any, axis: int | None = None) -> Operand:
    x, values = as_operands((x, values))
    if axis is None and not (shape_of(x) and shape_of(values)):
        return hstack([ravel(x), ravel(values)])
    return concatenate([x, values], axis)


def along(x: Operand, axis: int, part: Any) -> Operand:
    return getitem(x, (*[slice(None)] * (axis % x.ndim), part))


@twins(np.split, np.array_split, np.hsplit, np.vsplit, np.dsplit)
def _split(function: Function, x: Operand, sections: Any, axis: int | None = None) -> list[Operand]:
    pieces = function(x.raw, sections, *[axis] * (axis is not None))
    if axis is None:
        axis = {"hsplit": min(1, x.ndim - 1), "dsplit": 2}.get(function.__name__, 0)
    lengths = [piece.shape[axis] for piece in pieces]
    cuts = list(sections) if np.ndim(sections) else np.cumsum(lengths[:-1]).tolist()
    return [along(x, axis, slice(*ends)) for ends in zip([None, *cuts], [*cuts, None])]


@twin(np.pad)
def pad(x: Any, widths: Any, mode: Any = "constant", **options: Any) -> Operand:
    if mode in ("edge", "reflect", "symmetric", "wrap") and not options:
        return moved(np.pad, x, widths, mode)
    if mode != "constant" or set(options) - {"constant_values"}:
        raise TypeError(
            'On a node, pad takes the modes "constant", "edge", "reflect", "symmetric" and "wrap", '
            "and no option but constant_values. For others, use ag.define_array_op."
        )
    x, fills = as_operand(x), as_operand(options.get("constant_values", 0.0))
    fills = broadcast(fills, np.zeros((x.ndim, 2), x.dtype))
    for axis, sides in enumerate(np.broadcast_to(_fixed(widths), (x.ndim, 2))):
        shapes = [(*x.shape[:axis], width, *x.shape[axis + 1 :]) for width in sides]
        before, after = map(broadcast, fills[axis], [np.zeros(s, x.dtype) for s in shapes])
        x = concatenate([before, x, after], axis) if any(sides) else x
    return x


@twins(np.triu, np.tril)
def triangle(function: Function, x: Operand, k: int = 0) -> Operand:
    return where(function(np.ones(x.shape[-2:], bool), k), x, 0.0)


@twin(np.diag)
def diag(x: Operand, k: int = 0) -> Operand:
    if x.ndim != 1:
        return moved(np.diag, x, k)
    # To lay a vector along a diagonal is to put back what `diagonal` would take.
    square = np.zeros((len(x) + abs(k),) * 2, x.dtype)
    return move_back(x, square, by=Move("diagonal", _fixed([k]), ()))
