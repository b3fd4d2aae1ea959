"""Slices that cover an array, such as each `x[:, t]`, have gradients that lie side by side.

The rule of indexing puts each into zeros, and the backward loop adds them up. Joining them is the
same array, at a fraction of the work and of the ink.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from typing import Any

from autograd_lite.core.floats import form
from autograd_lite.engine import Operand, raw
from autograd_lite.ops.arithmetic import add
from autograd_lite.ops.facts import describe
from autograd_lite.ops.indexing import WHOLE, scatter, spelled_out
from autograd_lite.ops.shapes import concatenate_op, stack_op

_MOST_TILES = 1024


def _place(graph: Any, x: Operand) -> tuple[int, Any] | None:
    """The axis, and the one index or the range along it, at which `x` puts something into zeros."""
    if graph.maker(x) is not scatter or len(x.operands) > 2:
        return None
    cuts = [cut for cut in enumerate(spelled_out(x.settings["key"], x.ndim)) if cut[1] != WHOLE]
    if len(cuts) != 1 or cuts[0][1] is None:
        return None
    ((axis, part),) = cuts
    return axis, range(x.shape[axis])[part if type(part) is int else slice(*part)]


def _joined(graph: Any, value: Any, a: Operand, b: Operand) -> Operand | None:
    if (place := _place(graph, b)) is None or form(b.raw) != form(value):
        return None
    axis, is_stack = place[0], type(place[1]) is int
    join = stack_op if is_stack else concatenate_op
    if value.shape[axis] > _MOST_TILES * (1 if is_stack else len(place[1])):
        return None
    tiles: dict[Any, list[Operand]] = defaultdict(list)
    rest, pending = [], [b, a]
    while pending:
        x = pending.pop()
        maker = graph.maker(x) if form(raw(x)) == form(value) else None
        if maker is add:
            pending += x.operands[::-1]
        elif maker and (at := _place(graph, x)) and (at[0], type(at[1]) is int) == (axis, is_stack):
            tiles[at[1]].append(x.operands[0])
        elif maker is join and x.settings["axis"] == axis and is_stack:
            for step, part in enumerate(x.operands):
                tiles[step].append(part)
        else:
            rest.append(x)
    order = sorted(tiles, key=lambda at: at if is_stack else at.start)
    covered = order if is_stack else [at for span in order for at in span]
    if covered != list(range(value.shape[axis])):
        return None
    total = functools.partial(functools.reduce, functools.partial(graph.apply, add))
    whole = graph.apply(join, *(total(tiles[at]) for at in order), axis=axis)
    return total([*rest, whole]) if form(raw(whole)) == form(value) else None


describe(add, rewrite=_joined)
