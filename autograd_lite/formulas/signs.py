"""Ops that appear only in formulas. Each names the layout in which the printers write it."""

import numpy as np

from autograd_lite.engine import Op
from autograd_lite.ops.record import unlisted


def _sign(layout: str) -> Op:
    return unlisted(layout, np.positive, layout=layout)


sum_over = _sign("indexed_sum")  # Σ over a `letter`, with its `limits` or without
extreme = _sign("extreme")  # max over some `letters`, or whatever else its `name` says
index = _sign("places")  # 2p + q, as a value
between = _sign("between")  # [0 ≤ p ≤ 5]
entry_of = _sign("entry_of")  # its first argument, at the indices that follow
run = _sign("run")  # h₁, …, h_T. Its third argument is hₜ, for t from `first` to `last`.
at_step = _sign(
    "at_step"
)  # a sequence of zeros, but for one step. The second argument has its time.
# ∂L/∂c · ∂c/∂b · ∂b/∂a. Its arguments are L, c, b, a, and then the formula of each link.
chain_rule = _sign("chain")

root = unlisted("sqrt", np.sqrt, layout="root")
