"""NumPy's products and sums. `einsum` is a chain of matrix products, and needs no rule."""

from __future__ import annotations

import math
import string
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from autograd_lite.core.floats import as_operand, as_operands, shape_of
from autograd_lite.engine import Op, Operand
from autograd_lite.numpy_functions.rearranging import moved, one_axis, ravel
from autograd_lite.numpy_functions.twins import twin
from autograd_lite.ops.arithmetic import multiply, subtract
from autograd_lite.ops.linalg import matmul
from autograd_lite.ops.record import structural
from autograd_lite.ops.reductions import sum
from autograd_lite.ops.shapes import (
    along,
    axes_of,
    broadcast,
    concatenate,
    reshape,
    stack,
    transpose,
)

Labels = Sequence[Hashable]  # one for each axis


def _arranged(x: Operand, labels: Labels, wanted: Labels) -> Operand:
    """With just the `wanted` axes, in that order. The others are summed over."""
    if spare := tuple(at for at, label in enumerate(labels) if label not in wanted):
        x = sum(x, spare)
    order = [[label for label in labels if label in wanted].index(label) for label in wanted]
    return x if order == sorted(order) else transpose(x, order)


def _shaped(x: Operand, shape: list[int]) -> Operand:
    return x if list(shape_of(x)) == shape else reshape(x, shape)


def _contract(operands: Sequence[Operand], labels: Sequence[Labels], result: Labels) -> Operand:
    """Multiply the operands from the left, and sum over each label once nothing later needs it."""
    lengths: dict[Hashable, int] = {}
    for x, own in zip(operands, labels):
        for label, length in zip(own, shape_of(x)):
            if lengths.setdefault(label, length) != length:
                shapes = " and ".join(str(shape_of(x)) for x in operands)
                raise ValueError(f"Shapes {shapes} differ along axes that must have one length.")

    def size(group: Labels) -> int:
        return math.prod(map(lengths.__getitem__, group))

    a, of_a = operands[0], labels[0]
    for at, (b, of_b) in enumerate(zip(operands[1:], labels[1:]), 2):
        needed = set(result).union(*labels[at:])
        stacked = [x for x in of_a if x in of_b and x in needed]
        inner = [x for x in of_a if x in of_b and x not in needed]
        rows = [x for x in of_a if x not in of_b and x in needed]
        columns = [x for x in of_b if x not in of_a and x in needed]
        front = [lengths[x] for x in stacked]
        # Outside a stack, an operand that has no rows or no columns stays a vector.
        height, width = ([size(x)] if x or stacked else [] for x in (rows, columns))
        a = _shaped(_arranged(a, of_a, stacked + rows + inner), [*front, *height, size(inner)])
        b = _arranged(b, of_b, stacked + inner + columns)
        of_a = stacked + rows + columns
        a = matmul(a, _shaped(b, [*front, size(inner), *width]))
        a = _shaped(a, [lengths[x] for x in of_a])
    return _arranged(a, of_a, result)


@twin(np.einsum)
def einsum(*given: Any, optimize: object = False) -> Operand:
    if not isinstance(given[0], str):  # the other form: operand, axes, operand, axes, …, axes
        letters = string.ascii_uppercase + string.ascii_lowercase
        lists = given[1::2] + given[-1:] * (len(given) % 2)
        words = ["".join("..." if x is ... else letters[x] for x in axes) for axes in lists]
        ending = "->" + words.pop() if len(given) % 2 else ""
        given = (",".join(words) + ending, *given[:-1:2])
    operands = list(as_operands(given[1:]))
    np.einsum(given[0], *(np.ones((1,) * len(shape_of(x))) for x in operands))  # checks the text
    inputs, arrow, output = given[0].replace(" ", "").replace("...", ".").partition("->")
    if not arrow:
        output = "." + "".join(sorted(x for x in inputs if x.isalpha() and inputs.count(x) == 1))

    def spelled(word: str, dots: int) -> list[Any]:
        """The axes that `...` stands for line up from the right, so they are numbered so."""
        return [label for x in word for label in (range(-dots, 0) if x == "." else [x])]

    dots = [len(shape_of(x)) + 1 - len(word) for x, word in zip(operands, inputs.split(","))]
    labels = list(map(spelled, inputs.split(","), dots))
    result = spelled(output, -min([0, *(x for own in labels for x in own if type(x) is int)]))
    long = {x for a, own in zip(operands, labels) for x, n in zip(own, shape_of(a)) if n != 1}
    for at, own in enumerate(labels):
        operands[at], labels[at] = _with_distinct_axes(operands[at], own, long)
    return _contract(operands, labels, result)


def _with_distinct_axes(x: Operand, labels: list[Any], long: set[Any]) -> tuple[Operand, list[Any]]:
    """Take the diagonal where a label repeats, and drop the axes that only broadcast."""
    for label in labels:
        while len(places := [at for at, other in enumerate(labels) if other == label][:2]) == 2:
            if x.shape[places[0]] != x.shape[places[1]]:
                raise ValueError(f"einsum needs one length for {label!r} in shape {x.shape}.")
            x = moved(np.diagonal, x, 0, *places)
            labels = [other for at, other in enumerate(labels) if at not in places] + [label]
    kept = {label: n for label, n in zip(labels, shape_of(x)) if n != 1 or label not in long}
    return _shaped(x, list(kept.values())), list(kept)


@twin(np.tensordot)
def tensordot(a: Operand, b: Operand, axes: Any = 2) -> Operand:
    a, b = as_operands((a, b))
    if isinstance(axes, int | np.integer):
        axes = range(-axes, 0), range(axes)
    left, right = (axes_of("tensordot", shape_of(x), own) for x, own in zip((a, b), axes))
    if len(left) != len(right):
        raise ValueError(f"tensordot needs as many axes of each operand, not {left} and {right}.")
    of_a = list(range(len(shape_of(a))))
    of_b = [left[right.index(at)] if at in right else ~at for at in range(len(shape_of(b)))]
    return _contract((a, b), (of_a, of_b), [x for x in of_a + of_b if x not in left])


@twin(np.inner)
def inner(a: Operand, b: Operand) -> Operand:
    a, b = as_operands((a, b))
    return tensordot(a, b, (-1, -1)) if shape_of(a) and shape_of(b) else multiply(a, b)


@twin(np.vdot)
def vdot(a: Operand, b: Operand) -> Operand:
    return matmul(*map(ravel, as_operands((a, b))))


@twin(np.kron)
def kron(a: Operand, b: Operand) -> Operand:
    a, b = as_operands((a, b))
    rank = max(len(shape_of(a)), len(shape_of(b)))
    left, right = ((1,) * (rank - len(shape_of(x))) + shape_of(x) for x in (a, b))
    blocks = reshape(a, [n for length in left for n in (length, 1)])
    entries = reshape(b, [n for length in right for n in (1, length)])
    return reshape(multiply(blocks, entries), [m * n for m, n in zip(left, right)])


@twin(np.cross)
def cross(
    a: Operand,
    b: Operand,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Operand:
    axes = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    a, b = (np.moveaxis(x, at, -1) for x, at in zip(as_operands((a, b)), axes))
    if not (lengths := {a.shape[-1], b.shape[-1]}) <= {2, 3}:
        raise ValueError(f"cross needs vectors of 2 or 3 entries, not {a.shape} and {b.shape}.")
    u, v = ([x[..., at] if at < x.shape[-1] else 0.0 for at in range(3)] for x in (a, b))
    parts = [u[i] * v[j] - u[j] * v[i] for i, j in [(1, 2), (2, 0), (0, 1)]]
    return parts[2] if lengths == {2} else stack(parts, axes[2])


@twin(np.trace)
def trace(x: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Operand:
    return sum(moved(np.diagonal, x, offset, axis1, axis2), -1)


def _cumsum_in_c(c: Any, result: Any, x: Any, axis: int) -> None:
    totals = np.moveaxis(result.positions, axis, 0)
    c.each("{0} = {1};", result, x)
    c.each("{0} += {1};", result.at(totals[1:]), result.at(totals[:-1]), in_order=True)


# An entry is in every total from its own on, so its gradient is a running total from the far end.
cumsum_op: Op = structural(
    "cumsum", np.cumsum,
    lambda g, y, x, axis: moved(np.flip, cumsum_op(moved(np.flip, g, axis), axis=axis), axis),
    python="np.cumsum({0}, axis={axis})", c_loops=_cumsum_in_c,
)  # fmt: skip


@twin(np.cumsum)
def cumsum(x: Operand, axis: int | None = None) -> Operand:
    x, axis = one_axis("cumsum", x, axis)
    return cumsum_op(x, axis=axis)


@twin(np.diff)
def diff(
    x: Operand, n: int = 1, axis: int = -1, prepend: Operand = None, append: Operand = None
) -> Operand:
    x = as_operand(x)
    (axis,) = axes_of("diff", shape_of(x), axis)
    if n < 0:
        raise ValueError(f"diff takes an order of 0 or more, not {n}.")
    if n and (prepend is not None or append is not None):
        edge = np.zeros((*x.shape[:axis], 1, *x.shape[axis + 1 :]), x.dtype)
        parts = as_operands(tuple(part for part in (prepend, x, append) if part is not None))
        x = concatenate([part if shape_of(part) else broadcast(part, edge) for part in parts], axis)
    for _ in range(n):
        x = subtract(along(x, axis, slice(1, None)), along(x, axis, slice(-1)))
    return x
