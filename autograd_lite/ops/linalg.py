"""The matrix product, and the functions composed from it."""

from __future__ import annotations

import numpy as np

from autograd_lite import engine
from autograd_lite.core.calling import call
from autograd_lite.core.floats import Shape, as_operands, shape_of
from autograd_lite.engine import NO_SETTINGS, Node, Operand
from autograd_lite.ops.arithmetic import chain, multiply
from autograd_lite.ops.facts import describe
from autograd_lite.ops.record import register
from autograd_lite.ops.shapes import reshape


def _axes(result: Shape, shapes: list[Shape]) -> list[list[int]]:
    """The left's columns meet the right's rows. A vector has only that axis."""
    left, right = map(len, shapes)
    rank = len(result)
    stack = [*range(rank - (left > 1) - (right > 1))]
    return [
        [*stack[len(stack) + 2 - left :], len(stack), -1] if left > 1 else [-1],
        [*stack[len(stack) + 2 - right :], -1, rank - 1] if right > 1 else [-1],
    ]


_SHAPED = (Node, np.ndarray)
_PRODUCT = {"linear": True, "axes": _axes, "layout": "matrix_product", "symbol": "@"}
matmul_op = describe(engine.matmul, product=multiply, **_PRODUCT)
# This is the matrix product whose terms are `chain` products: zero times anything is zero.
chain_matmul = describe(engine.chain_matmul, product=chain, unguarded=matmul_op, **_PRODUCT)


def product(a: Operand, b: Operand) -> Operand:
    """The operator `@`."""
    if isinstance(a, _SHAPED) and isinstance(b, _SHAPED):
        left, right = a.shape, b.shape
    else:
        a, b = as_operands((a, b))
        left, right = shape_of(a), shape_of(b)
    if len(left) == len(right) == 2 and left[1] == right[0]:
        return call(matmul_op, (a, b), NO_SETTINGS)
    ranks = len(left), len(right)
    if not left or not right or left[-1] != right[-min(2, len(right))]:
        raise ValueError(
            f"matmul failed on shape {left} and {right}: the left needs as many columns as the "
            "right has rows. To scale, use *."
        )
    # The readers know a vector only beside a vector or a matrix, and not beside a stack.
    if ranks[0] == 1 and ranks[1] > 2:
        return matmul_op(a[None], b)[..., 0, :]
    if ranks[0] > 2 and ranks[1] == 1:
        return matmul_op(a, b[:, None])[..., 0]
    return matmul_op(a, b)


@register
def matmul(a: Operand, b: Operand) -> Operand:
    """`a @ b`, for vectors, matrices and stacks of matrices."""
    return product(a, b)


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
