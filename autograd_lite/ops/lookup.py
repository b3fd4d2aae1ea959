"""Looking rows up in a table, and its pullback, which adds each row back where it came from."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from autograd_lite.core.floats import FLOAT32, Array, Shape
from autograd_lite.engine import Node, Op, Operand
from autograd_lite.ops.comparisons import less
from autograd_lite.ops.indexing import ARRAY, index, scatter
from autograd_lite.ops.piecewise import where
from autograd_lite.ops.record import structural

if TYPE_CHECKING:
    from autograd_lite.formulas.entries import Entries, Indexed
    from autograd_lite.formulas.expressions import Term
    from autograd_lite.formulas.indices import Places

_BY_ROW = {"key": (ARRAY,)}


def _rows(indices: Array, table: Array) -> Array:
    """Indices are held as floats, like all operands."""
    indices = np.asarray(indices)
    if indices.dtype == FLOAT32 and len(table) > 2**24:
        raise ValueError('float32 cannot tell so many rows apart. Use dtype="float64".')
    bad = indices[~((indices >= 0) & (indices < len(table)) & (indices == np.floor(indices)))]
    if bad.size:
        raise IndexError(f"The table has rows 0 to {len(table) - 1}, and no row {bad[0]:g}.")
    return indices.astype(np.intp)


def _as_index(indices: Operand, table: Operand) -> Operand:
    if not isinstance(indices, Node):
        return _rows(indices, table)
    # Indexing would take −1 for the last row. Put it past the end, where it is refused.
    return where(less(indices, 0.0), float(len(table)), indices)


def _lookup_axes(result: Shape, shapes: list[Shape]) -> list[list[int | None]]:
    rank = len(shapes[1])
    return [[None, *range(rank, len(result))], [*range(rank)]]


def _add_rows_axes(result: Shape, shapes: list[Shape]) -> list[list[int]]:
    summed = [-1 - at for at in range(len(shapes[2]))]
    return [[*summed, *range(1, len(result))], [*range(len(result))], summed]


def _lookup_entry(write: Entries, at: Places, table: Indexed, indices: Indexed) -> Term:
    rank = len(indices.shape)
    return write.picked(table, indices(*at[:rank]), *at[rank:])


def _add_rows_entry(
    write: Entries, at: Places, x: Indexed, like: Indexed, indices: Indexed
) -> Term:
    uses = write.new(indices.shape)
    is_this_row = write.equal(indices(*uses), write.row(at[0]))
    return write.sum(uses, is_this_row * x(*uses, *at[1:]))


lookup: Op = structural(
    "lookup",
    lambda table, indices: table[_rows(indices, table)],
    lambda g, y, table, indices: add_rows(g, table, indices),
    None,
    definition=lambda table, indices: index(table, _as_index(indices, table), **_BY_ROW),
    moves=True,
    axes=_lookup_axes,
    entry=_lookup_entry,
)
# A table like `like`, of zeros, to whose row `indices[i]` each `x[i]` is added.
add_rows: Op = structural(
    "add_rows",
    lambda x, like, indices: scatter.array(x, like, _rows(indices, like), **_BY_ROW),
    lambda g, y, x, like, indices: lookup(g, indices),
    None,
    None,
    definition=lambda x, like, indices: scatter(x, like, _as_index(indices, like), **_BY_ROW),
    like=1,
    reverses=lookup,
    axes=_add_rows_axes,
    entry=_add_rows_entry,
)
