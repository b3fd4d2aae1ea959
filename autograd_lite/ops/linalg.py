"""The matrix product, and the functions composed from it."""

from __future__ import annotations

import numpy as np

from autograd_lite.core.floats import Array, Shape, as_operands, has_nan, shape_of
from autograd_lite.engine import Operand
from autograd_lite.ops.arithmetic import chain, multiply
from autograd_lite.ops.indexing import getitem
from autograd_lite.ops.record import register, structural
from autograd_lite.ops.shapes import reshape, transpose


def _swapped(x: Operand) -> Operand:
    """Each matrix of a stack, transposed."""
    if isinstance(x, np.ndarray):
        return x.mT
    return transpose(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


def _pull_left(g: Operand, y: Operand, a: Operand, b: Operand) -> Operand:
    if b.ndim == 1:
        return chain(g, b) if a.ndim == 1 else chain_matmul(getitem(g, (..., None)), b[None])
    return chain_matmul(b, g) if a.ndim == 1 else chain_matmul(g, _swapped(b))


def _pull_right(g: Operand, y: Operand, a: Operand, b: Operand) -> Operand:
    if a.ndim == 1:
        return chain(a, g) if b.ndim == 1 else chain_matmul(getitem(a, (..., None)), g[None])
    return chain_matmul(_swapped(a), g)


def _matmul(a: Array, b: Array) -> Array:
    left, right = shape_of(a), shape_of(b)
    if left and right and left[-1] == right[-2 if len(right) > 1 else 0]:
        return a.dot(b) if len(left) <= 2 >= len(right) else a @ b
    raise ValueError("the left needs as many columns as the right has rows. To scale, use *.")


def _chain_matmul(a: Array, b: Array) -> Array:
    product = _matmul(a, b)
    if not has_nan(product):
        return product
    left, right = np.atleast_2d(a), b if b.ndim > 1 else b[:, None]
    terms = (chain.array(left[..., [k]], right[..., [k], :]) for k in range(left.shape[-1]))
    return np.reshape(sum(terms), product.shape)


def _axes(result: Shape, shapes: list[Shape]) -> list[list[int]]:
    """The left's columns meet the right's rows. A vector has only that axis."""
    left, right = map(len, shapes)
    rank = len(result)
    stack = [*range(rank - (left > 1) - (right > 1))]
    return [
        [*stack[len(stack) + 2 - left :], len(stack), -1] if left > 1 else [-1],
        [*stack[len(stack) + 2 - right :], -1, rank - 1] if right > 1 else [-1],
    ]


_PRODUCT = {"linear": True, "axes": _axes, "layout": "matrix_product", "symbol": "@"}
matmul_op = structural("matmul", _matmul, _pull_left, _pull_right, product=multiply, **_PRODUCT)
# The matrix product whose terms are `chain` products: zero times anything is zero.
chain_matmul = structural(
    "chain_matmul", _chain_matmul, _pull_left, _pull_right,
    product=chain, unguarded=matmul_op, **_PRODUCT,
)  # fmt: skip


@register
def matmul(a: Operand, b: Operand) -> Operand:
    """`a @ b`, for vectors, matrices and stacks of matrices."""
    if len(shape_of(a)) == 2 or len(shape_of(b)) == 2:
        return matmul_op(a, b)
    a, b = as_operands((a, b))
    ranks = len(shape_of(a)), len(shape_of(b))
    if ranks[0] == 1 and ranks[1] > 2:
        return matmul_op(a[None], b)[..., 0, :]
    if ranks[0] > 2 and ranks[1] == 1:
        return matmul_op(a, b[:, None])[..., 0]
    return matmul_op(a, b)


@register
def dot(a: Operand, b: Operand) -> Operand:
    """`np.dot`: sums over the last axis of `a` and the second to last of `b`."""
    a, b = as_operands((a, b))
    if not shape_of(a) or not shape_of(b):
        return multiply(a, b)
    if b.ndim > 2 and a.ndim > 1:
        rows = reshape(a, (*a.shape[:-1], *[1] * (b.ndim - 1), a.shape[-1]))
        return matmul(rows, b)[..., 0, :]
    return matmul(a, b)


@register
def outer(a: Operand, b: Operand) -> Operand:
    """Every entry of `a` times every entry of `b`."""
    a, b = as_operands((a, b))
    return multiply(reshape(a, (-1, 1)), reshape(b, (1, -1)))
