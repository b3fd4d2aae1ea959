"""The singular values in A = U diag(s) Vᵀ, for matrix norms. U and V are ops for their rule."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_lite.engine import Function, Op, Operand
from autograd_lite.ops.arithmetic import chain
from autograd_lite.ops.comparisons import less
from autograd_lite.ops.linalg import chain_matmul
from autograd_lite.ops.piecewise import abs, where
from autograd_lite.ops.record import structural

_TIED = 1e-7  # the relative gap below which rounding decides between two singular vectors


def _factor(name: str, at: int, rule: Function, **facts: object) -> Op:
    def kernel(a: Operand) -> Any:
        return np.linalg.svd(a, full_matrices=False)[at]

    python = f"np.linalg.svd({{0}}, full_matrices=False)[{at}]"
    return structural(name, kernel, rule, python=python, **facts)


def _pull_vectors(g: Operand, u: Operand, s: Operand, vt: Operand) -> Operand:
    """From the gradient of U, that of A. Its columns turn among themselves, and out of their span.

    Where two singular values tie, their vectors have no derivative, and the result is not finite.
    """
    rows, columns = s[..., :, None], s[..., None, :]
    gaps = where(less(abs(columns - rows), _TIED * columns), 0.0, columns**2 - rows**2)
    gaps = where(np.eye(s.shape[-1], dtype=bool), np.inf, gaps)  # no column turns towards itself
    turns = chain_matmul(u.mT, g)
    part = chain_matmul(u, chain(turns - turns.mT, columns / gaps))
    if u.shape[-2] > u.shape[-1]:
        part = part + chain(g - chain_matmul(u, turns), 1.0 / columns)
    return chain_matmul(part, vt)


svd_u: Op = _factor("svd_u", 0, lambda g, u, a: _pull_vectors(g, u, svd_s(a), svd_vt(a)))
svd_vt: Op = _factor(
    "svd_vt", 2, lambda g, vt, a: _pull_vectors(g.mT, vt.mT, svd_s(a), svd_u(a).mT).mT
)
svd_s: Op = _factor(
    "svd_s", 1, lambda g, s, a: chain_matmul(chain(svd_u(a), g[..., None, :]), svd_vt(a)),
    axes=lambda result, shapes: [[*range(len(result) - 1), None, None]],
)  # fmt: skip
