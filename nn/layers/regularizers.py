"""Penalties on weights, which are added to the loss. Any function of a weight will also do."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import autograd_lite as ag
from autograd_lite.engine import Operand
from nn.lookup import by_name, number

__all__ = ["L1", "L2", "L1L2", "l1", "l2", "l1_l2", "get"]

Regularizer: TypeAlias = Callable[[Operand], Operand]


class L1L2:
    """The penalty l1 Σ |w| + l2 Σ w².

    >>> float(nn.regularizers.L1L2(l1=1, l2=0.5)(np.array([1.0, -2.0])))
    5.5
    """

    def __init__(self, l1: float = 0.0, l2: float = 0.0) -> None:
        self.l1, self.l2 = number("l1", l1), number("l2", l2)

    def __call__(self, weights: Operand) -> Operand:
        penalty: Operand = 0.0
        if self.l1:
            penalty = self.l1 * ag.sum(ag.abs(weights))
        if self.l2:
            penalty = penalty + self.l2 * ag.sum(ag.square(weights))
        return penalty


class L1(L1L2):
    def __init__(self, l1: float = 0.01) -> None:
        super().__init__(l1=l1)


class L2(L1L2):
    def __init__(self, l2: float = 0.01) -> None:
        super().__init__(l2=l2)


l1, l2, l1_l2 = L1, L2, L1L2


def get(identifier: str | Regularizer | type | None) -> Regularizer | None:
    """Return the regularizer for a name, a class, an instance or a function."""
    if identifier is None:
        return None
    names = {"l1": L1, "l2": L2}
    found = identifier if callable(identifier) else by_name("regularizer", identifier, names)
    regularizer: Regularizer = found() if isinstance(found, type) else found
    return regularizer
