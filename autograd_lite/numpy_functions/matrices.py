"""`np.linalg`, on square matrices or stacks of them. A rule solves a system where it can."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_lite.core.examining import examined
from autograd_lite.core.floats import Array, Shape, as_operands
from autograd_lite.core.mode import mode
from autograd_lite.engine import Function, Op, Operand
from autograd_lite.numpy_functions.twins import TWINS, twin
from autograd_lite.ops.arithmetic import chain
from autograd_lite.ops.elementary import log
from autograd_lite.ops.facts import Rewriter
from autograd_lite.ops.indexing import getitem
from autograd_lite.ops.linalg import chain_matmul, matmul
from autograd_lite.ops.piecewise import abs, where
from autograd_lite.ops.record import structural, unlisted
from autograd_lite.ops.reductions import sum
from autograd_lite.ops.shapes import transpose_op

_SignAndLog = type(np.linalg.slogdet([[1.0]]))


def _lapack(
    name: str, function: Function, python: str, *rules: Function | None, **facts: object
) -> Op:
    def kernel(a: Array, *others: Array) -> Operand:
        try:
            return function(a, *others)
        except np.linalg.LinAlgError:
            if not mode.tracing or np.ndim(a) < 2 or a.shape[-1] != a.shape[-2]:
                raise
        # A trace's numbers only stand in for others, so a singular matrix must not stop it.
        return function(np.zeros_like(a) + np.eye(a.shape[-1], dtype=a.dtype), *others) * np.nan

    return structural(name, kernel, *rules, python=f"np.linalg.{python}", **facts)


def _one_a_matrix(result: Shape, shapes: list[Shape]) -> list[list[int | None]]:
    return [[*range(len(result)), None, None]]


def _spread(g: Operand) -> Operand:
    """One number a matrix, shaped to multiply its entries."""
    return getitem(g, (..., None, None)) if np.ndim(g) else g


def _transpose_last(graph: Rewriter, value: Operand, a: Operand, exponent: float) -> Operand | None:
    if graph.maker(a) is not transpose_op or a.ndim != 2:
        return None
    return graph.make(transpose_op, (graph.apply(_raised, *a.operands, -1.0),), a.settings, value)


# This op appears only in printed formulas, so that these read A⁻¹.
_raised = unlisted(
    "inverse", lambda a, exponent: inv.array(a), layout="power", rewrite=_transpose_last
)


def _solve_for_matrix(g: Operand, x: Operand, a: Operand, b: Operand) -> Operand:
    """−A⁻ᵀ g xᵀ"""
    part = solve_op(a.mT, g)
    return -(chain_matmul(part[:, None], x[None]) if x.ndim == 1 else chain_matmul(part, x.mT))


solve_op: Op = _lapack(
    "solve", np.linalg.solve, "solve({0}, {1})",
    _solve_for_matrix, lambda g, x, a, b: solve_op(a.mT, g),
    textbook=lambda a, b: matmul(inv(a), b),
)  # fmt: skip
inv: Op = _lapack(
    "inv", np.linalg.inv, "inv({0})", lambda g, y, a: -chain_matmul(chain_matmul(y.mT, g), y.mT),
    textbook=lambda a: _raised(a, -1.0),
)  # fmt: skip
log_abs_det = _lapack(
    "slogdet", lambda a: np.linalg.slogdet(a)[1], "slogdet({0})[1]",
    lambda g, y, a: chain(_spread(g), inv(a).mT),
    axes=_one_a_matrix, textbook=lambda a: log(abs(det(a))),
)  # fmt: skip
det_sign = _lapack(
    "det_sign", lambda a: np.linalg.slogdet(a)[0], "slogdet({0})[0]", None,
    axes=_one_a_matrix, hides_nan=True,
)  # fmt: skip


def _cofactors(a: Array) -> Operand:
    """det(A) A⁻ᵀ, which has a limit where A is singular."""
    if np.all(determinant := np.linalg.det(a)):
        return determinant[..., None, None] * np.linalg.inv(a).mT
    u, s, vt = np.linalg.svd(a)
    others = np.prod(np.where(np.eye(a.shape[-1]), 1, s[..., None, :]), axis=-1)
    return np.linalg.det(u @ vt)[..., None, None] * (u * others[..., None, :]) @ vt


def _pull_cofactors(g: Operand, y: Operand, a: Operand) -> Operand:
    """Cofactors are linear in each row of A but their own, so put in each row of g in turn."""
    row = np.eye(a.shape[-1], dtype=bool)[..., None]
    changed = where(row, g[..., None, :, :], a[..., None, :, :])
    return sum(where(row, 0.0, cofactors(changed)), -3)


cofactors: Op = structural(
    "cofactors", _cofactors, _pull_cofactors,
    standalone=True, textbook=lambda a: _spread(det(a)) * inv(a).mT,
)  # fmt: skip
det: Op = _lapack(
    "det", np.linalg.det, "det({0})", lambda g, y, a: chain(_spread(g), cofactors(a)),
    axes=_one_a_matrix,
)  # fmt: skip


def _lower_half(a: Array) -> Array:
    """The lower triangle, with half of the diagonal."""
    half: Array = np.tril(a) - np.triu(np.tril(a)) / 2
    return half


lower_half: Op = structural(
    "lower_half", _lower_half, lambda g, y, a: lower_half(g),
    standalone=True, linear=True, legend=lambda name: f"{name}(M) = tril(M) − diag(diag(M)) / 2",
)  # fmt: skip


def _pull_cholesky(g: Operand, factor: Operand, a: Operand) -> Operand:
    """Φ(S + Sᵀ), where S = L⁻ᵀ Φ(Lᵀ g) L⁻¹, and Φ is `lower_half`.

    The last Φ is there because NumPy reads only the lower triangle of A.
    """
    s = solve_op(factor.mT, solve_op(factor.mT, lower_half(chain_matmul(factor.mT, g))).mT)
    return lower_half(s + s.mT)


cholesky_op = _lapack("cholesky", np.linalg.cholesky, "cholesky({0})", _pull_cholesky)


TWINS.update({np.linalg.inv: inv, np.linalg.det: det})


@twin(np.linalg.solve)
def solve(a: Operand, b: Operand) -> Operand:
    a, b = as_operands((a, b))
    if np.ndim(a) > 2 and np.ndim(b) == 1:
        return solve_op(a, b[:, None])[..., 0]
    return solve_op(a, b)


@twin(np.linalg.slogdet)
def slogdet(a: Operand) -> Any:
    logarithm = log_abs_det(a)
    return _SignAndLog(det_sign(a if mode.tracing else examined(a)), logarithm)


@twin(np.linalg.cholesky)
def cholesky(a: Operand, upper: bool = False) -> Operand:
    return cholesky_op(a.mT).mT if upper else cholesky_op(a)


@twin(np.linalg.matrix_power)
def matrix_power(a: Operand, n: int) -> Operand:
    unit = np.linalg.matrix_power(a.raw, 0 * n)  # NumPy checks the shape, and that n is whole
    if n < 0:
        return matrix_power(inv(a), -n)
    if n < 2:
        return a if n else unit
    squared = matrix_power(matmul(a, a), n // 2)
    return matmul(squared, a) if n % 2 else squared
