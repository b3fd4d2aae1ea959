"""NumPy's functions that move entries about.

We need not know what each one does. Run on an array of positions, NumPy's own function shows where
every entry came from, and that is where its gradient goes.
"""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from autograd_lite.core.floats import Array, Shape, as_operand, as_operands, shape_of
from autograd_lite.core.overwriting import viewed
from autograd_lite.engine import Function, Node, Op, Operand, raw
from autograd_lite.numpy_functions.twins import twin, twins
from autograd_lite.ops.indexing import getitem
from autograd_lite.ops.piecewise import where
from autograd_lite.ops.record import structural
from autograd_lite.ops.shapes import along, axes_of, broadcast, concatenate, reshape, transpose


def _positions(shape: Shape) -> Array:
    return np.arange(np.prod(shape, dtype=int)).reshape(shape)


def _move_and_back(function: Function) -> tuple[Op, Op]:
    """The op for a NumPy function, and the op that adds each entry back where it came from."""
    name = function.__name__

    def add_back(x: Array, like: Array, **settings: object) -> Array:
        origins = function(_positions(np.shape(like)), **settings)
        totals = np.bincount(np.ravel(origins), np.ravel(x), np.size(like))
        return totals.reshape(np.shape(like)).astype(np.result_type(like))

    def axes(result: Shape, shapes: list[Shape], **settings: object) -> list[list[int | None]]:
        pairs = zip(np.indices(shapes[0]), shapes[0])
        return [[_kept_axis(function(places, **settings), length) for places, length in pairs]]

    def python(x: str, lengths: str, **settings: object) -> str:
        return f"np.{name}({', '.join([x, *(f'{key}={v!r}' for key, v in settings.items())])})"

    def python_back(x: str, like: str, lengths: str, **settings: object) -> str:
        origins = python(f"np.arange(np.size({like})).reshape({lengths})", lengths, **settings)
        totals = f"np.bincount(np.ravel({origins}), np.ravel({x}), np.size({like}))"
        return f"{totals}.reshape({lengths}).astype(np.result_type({like}, 1.0))"

    def in_c(c: Any, result: Any, x: Any, **settings: object) -> None:
        first = x.at(x.offset)
        distances = c.place(np.asarray(function(x.positions, **settings), np.intp) - x.offset)
        c.each("{0} = (&{1})[{2}];", result, first, distances, whole=(first,))

    def back_in_c(c: Any, result: Any, x: Any, like: Any, **settings: object) -> None:
        c.each("{0} = 0;", result)
        origins = c.place(np.asarray(function(result.positions, **settings), np.intp))
        c.each("(&{0})[{2}] += {1};", result.at(0), x, origins, in_order=True)

    move: Op = structural(
        name, function, lambda g, y, x, **settings: back(g, x, **settings),
        moves=True, axes=axes, python=python, c_loops=in_c,
    )  # fmt: skip
    back = structural(
        f"{name}_back", add_back, lambda g, y, x, like, **settings: move(g, **settings), None,
        like=1, reverses=move, python=python_back, c_loops=back_in_c,
    )  # fmt: skip
    return move, back


def _kept_axis(places: Array, length: int) -> int | None:
    """Given where each entry was along an old axis, the new axis along which it is there still."""
    along_each: tuple[Array, ...] = np.indices(places.shape, sparse=True)
    for axis, new in enumerate(along_each):
        if new.size == length and (new == places).all():
            return axis
    return None


_VIEWS = (np.flip, np.rot90, np.diagonal)  # For these, NumPy shares its operand's memory.
MOVES: dict[object, tuple[Op, Op]] = {
    function: _move_and_back(function)
    for function in (np.roll, np.flip, np.rot90, np.repeat, np.tile, np.diagonal, np.delete, np.pad)
}


@twins(np.roll, np.flip, np.rot90, np.repeat, np.tile, np.diagonal)
def moved(function: Function, x: Operand, *args: Any, **options: Any) -> Operand:
    parameters = _parameters(function)
    given = dict(zip(list(parameters)[1:], args), **options)
    settings = {name: whole_numbers(value) for name, value in given.items()}
    unusual = [name for name in settings if settings[name] != parameters.get(name, ...)]
    result = MOVES[function][0](x, **{name: settings[name] for name in unusual})
    return viewed(x, result) if function in _VIEWS else result


@functools.cache
def _parameters(function: Function) -> dict[str, object]:
    """With their defaults, which a formula need not show."""
    return {name: x.default for name, x in inspect.signature(function).parameters.items()}


@twins(np.flipud, np.fliplr)
def _flipped(function: Function, x: Operand) -> Operand:
    return moved(np.flip, x, int(function is np.fliplr))


def whole_numbers(setting: Any) -> Any:
    """A count, a shift or an axis, as a value that can be hashed and written into source."""
    if isinstance(setting, Node):
        raise TypeError("A node cannot be a count, a shift or an axis. Use whole numbers.")
    if isinstance(setting, np.ndarray | np.generic):
        return whole_numbers(setting.tolist())
    if isinstance(setting, list | tuple | range):
        return tuple(map(whole_numbers, setting))
    return setting if type(setting) in (str, bool, type(None)) else operator.index(setting)


@twin(np.reshape)
def reshaped(x: Operand, shape: int | Sequence[int], order: str | None = "C") -> Operand:
    if order not in ("C", "F", None):
        raise ValueError(f'A node has no layout in memory, so order is "C" or "F", not {order!r}.')
    if order == "F":
        return transpose(reshape(transpose(x), np.ravel(shape).tolist()[::-1]))
    return reshape(x, shape)


@twin(np.ravel)
def ravel(x: Operand, order: str | None = "C") -> Operand:
    return reshaped(x, -1, order)


@twins(np.squeeze, np.expand_dims)
def _reshaped_as(function: Function, x: Operand, *args: Any, **options: Any) -> Operand:
    x = as_operand(x)
    return reshape(x, function(raw(x), *args, **options).shape)


@twins(np.atleast_1d, np.atleast_2d, np.atleast_3d)
def at_least(function: Function, *arrays: Operand) -> Any:
    results = tuple(_reshaped_as(function, x) for x in arrays)
    return results[0] if len(results) == 1 else results


@twins(np.swapaxes, np.moveaxis, np.rollaxis, np.matrix_transpose)
def _transposed_as(function: Function, x: Operand, *args: Any, **options: Any) -> Operand:
    # Where axis k has length k, the result's shape is the order of its axes.
    return transpose(x, function(np.empty(range(x.ndim)), *args, **options).shape)


@twin(np.broadcast_to)
def broadcast_to(x: Operand, shape: int | Sequence[int]) -> Operand:
    return viewed(x, broadcast(x, np.broadcast_to(np.zeros(x.shape, x.dtype), shape)))


@twin(np.hstack)
def hstack(arrays: Iterable[Operand]) -> Operand:
    parts = [at_least(np.atleast_1d, x) for x in as_operands(tuple(arrays))]
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1)


@twins(np.vstack, np.dstack)
def _stacked(function: Function, arrays: Iterable[Operand]) -> Operand:
    widened, axis = (np.atleast_2d, 0) if function is np.vstack else (np.atleast_3d, 2)
    return concatenate([at_least(widened, x) for x in as_operands(tuple(arrays))], axis)


@twin(np.column_stack)
def column_stack(arrays: Iterable[Operand]) -> Operand:
    parts = as_operands(tuple(arrays))
    return concatenate([x if len(shape_of(x)) > 1 else reshape(x, (-1, 1)) for x in parts], 1)


@twin(np.append)
def append(x: Operand, values: Operand, axis: int | None = None) -> Operand:
    x, values = as_operands((x, values))
    if axis is None and not (shape_of(x) and shape_of(values)):
        return hstack([ravel(x), ravel(values)])
    return concatenate([x, values], axis)


def one_axis(name: str, x: Operand, axis: int | None) -> tuple[Operand, int]:
    """For functions to which `axis=None` means the flattened array."""
    x = ravel(x) if axis is None or not x.shape else x
    return x, axes_of(name, x.shape, axis)[0]


@twin(np.take)
def take(
    x: Operand,
    indices: Operand,
    axis: int | None = None,
    mode: Literal["raise", "wrap", "clip"] = "raise",
) -> Operand:
    x, axis = one_axis("take", x, axis)
    if not isinstance(indices, Node):  # NumPy reads True as 1 here, and not as a mask.
        indices = np.take(np.arange(x.shape[axis]), indices, mode=mode)
    elif mode != "raise":
        raise TypeError(f"np.take does not take mode={mode!r} with a node as its indices.")
    return along(x, axis, indices if isinstance(indices, Node) else np.asarray(indices))


@twin(np.take_along_axis)
def take_along_axis(x: Operand, indices: Operand, axis: int | None = -1) -> Operand:
    x, axis = one_axis("take_along_axis", as_operand(x), axis)
    if np.ndim(indices) != x.ndim:
        raise ValueError(f"take_along_axis needs indices with {x.ndim} axes, as the array has.")
    if getattr(indices, "dtype", None) == np.bool_:
        raise IndexError("take_along_axis takes integers. To pick by a mask, write x[mask].")
    places = np.indices(x.shape, sparse=True)
    return getitem(x, (*places[:axis], indices, *places[axis + 1 :]))


@twin(np.delete)
def delete(x: Operand, which: Any, axis: int | None = None) -> Operand:
    if isinstance(which, slice):
        which = range(np.size(x, axis))[which]
    return moved(np.delete, x, which, axis)


@twins(np.split, np.array_split, np.hsplit, np.vsplit, np.dsplit)
def _split(function: Function, x: Operand, sections: Any, axis: int | None = None) -> list[Operand]:
    pieces = function(x.raw, sections) if axis is None else function(x.raw, sections, axis)
    if axis is None:
        axis = {"hsplit": min(1, x.ndim - 1), "dsplit": 2}.get(function.__name__, 0)
    lengths = [piece.shape[axis] for piece in pieces]
    cuts = list(sections) if np.ndim(sections) else np.cumsum(lengths[:-1]).tolist()
    return [along(x, axis, slice(*ends)) for ends in zip([None, *cuts], [*cuts, None])]


@twins(np.triu, np.tril)
def triangle(function: Function, x: Operand, k: int = 0) -> Operand:
    return where(function(np.ones(x.shape[-2:], bool), k), x, 0.0)


@twin(np.diag)
def diag(x: Operand, k: int = 0) -> Operand:
    if x.ndim == 2:
        return moved(np.diagonal, x, k)
    # To lay a vector along a diagonal is to put back what `diagonal` would take.
    _, put_back = MOVES[np.diagonal]
    return put_back(x, np.diag(x.raw, k), **({"offset": whole_numbers(k)} if k else {}))
