"""Slices that cover an array, such as each `x[:, t]`, have gradients that lie side by side.

The rule of indexing puts each into zeros, and the backward loop adds them up. Joining them is the
same array, at a fraction of the work and of the ink.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from typing import TYPE_CHECKING

from autograd_lite.core.floats import form
from autograd_lite.engine import Operand, raw
from autograd_lite.ops.arithmetic import add
from autograd_lite.ops.facts import describe
from autograd_lite.ops.indexing import WHOLE, scatter, spelled_out
from autograd_lite.ops.shapes import concatenate_op, stack_op

if TYPE_CHECKING:
    from autograd_lite.graph.simplify import Simplifier

_MOST_TILES = 1024


def _place(graph: Simplifier, x: Operand) -> tuple[int, bool, range] | None:
    """Where `x` puts something into zeros: the axis, whether at one index, and over what range."""
    if graph.maker(x) is not scatter or len(x.operands) > 2:
        return None
    cuts = [cut for cut in enumerate(spelled_out(x.settings["key"], x.ndim)) if cut[1] != WHOLE]
    if len(cuts) != 1 or cuts[0][1] is None:
        return None
    ((axis, part),) = cuts
    positions = range(x.shape[axis])
    if type(part) is int:
        return axis, True, range(positions[part], positions[part] + 1)
    return axis, False, positions[slice(*part)]


def _joined(graph: Simplifier, value: Operand, a: Operand, b: Operand) -> Operand | None:
    if (place := _place(graph, b)) is None or form(b.raw) != form(value):
        return None
    axis, is_stack, span = place
    join = stack_op if is_stack else concatenate_op
    if value.shape[axis] > _MOST_TILES * len(span):
        return None
    tiles: dict[range, list[Operand]] = defaultdict(list)
    rest, pending = [], [b, a]
    while pending:
        x = pending.pop()
        maker = graph.maker(x) if form(raw(x)) == form(value) else None
        if maker is add:
            pending += x.operands[::-1]
        elif maker and (at := _place(graph, x)) and at[:2] == (axis, is_stack):
            tiles[at[2]].append(x.operands[0])
        elif maker is join and x.settings["axis"] == axis and is_stack:
            for step, part in enumerate(x.operands):
                tiles[range(step, step + 1)].append(part)
        else:
            rest.append(x)
    order = sorted(tiles, key=lambda span: span.start)
    if [at for span in order for at in span] != list(range(value.shape[axis])):
        return None
    total = functools.partial(functools.reduce, functools.partial(graph.apply, add))
    whole = graph.apply(join, *(total(tiles[at]) for at in order), axis=axis)
    return total([*rest, whole]) if form(raw(whole)) == form(value) else None


describe(add, rewrite=_joined)
