"""The singular values in A = U diag(s) Vᵀ, for matrix norms. U and V are ops for their rule.

Where singular values tie, U and V have no derivative, but their product U Vᵀ has. So the sum of the
singular values is an op of its own, whose rule needs only that product.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_lite.core.floats import Array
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


def _sylvester(p: Array, c: Array) -> Operand:
    """The X for which S X + X S = C, where S is the symmetric part of P."""
    values, v = np.linalg.eigh((p + p.mT) / 2)
    return v @ (v.mT @ c @ v / (values[..., :, None] + values[..., None, :])) @ v.mT


def _sylvester_to_p(g: Operand, x: Operand, p: Operand, c: Operand) -> Operand:
    to_c = sylvester(p, g)
    part = chain_matmul(to_c, x.mT) + chain_matmul(x.mT, to_c)
    return -0.5 * (part + part.mT)


def _polar(a: Array) -> Operand:
    """Q = U Vᵀ, for which A = Q P with a symmetric P."""
    u, _, vt = np.linalg.svd(a, full_matrices=False)
    return u @ vt


def _pull_polar(g: Operand, q: Operand, a: Operand) -> Operand:
    """This divides by sums of singular values, where the rule of U divides by their differences."""
    if a.shape[-2] < a.shape[-1]:
        return _pull_polar(g.mT, q.mT, a.mT).mT
    p, turns = chain_matmul(q.mT, a), chain_matmul(q.mT, g)
    part = chain_matmul(q, sylvester(p, turns - turns.mT))
    if a.shape[-2] > a.shape[-1]:
        inverse = sylvester(p, 2 * np.eye(a.shape[-1], dtype=a.dtype))
        part = part + chain_matmul(g - chain_matmul(q, turns), inverse)
    return part


sylvester: Op = structural(
    "sylvester", _sylvester, _sylvester_to_p, lambda g, x, p, c: sylvester(p, g), standalone=True
)
polar: Op = structural("polar", _polar, _pull_polar, standalone=True)
nuclear_norm: Op = structural(
    "nuclear_norm", lambda a: np.linalg.svdvals(a).sum(-1),
    lambda g, y, a: chain(g[..., None, None] if np.ndim(g) else g, polar(a)),
    python="np.linalg.svdvals({0}).sum(-1)",
    axes=lambda result, shapes: [[*range(len(result)), None, None]],
)  # fmt: skip
