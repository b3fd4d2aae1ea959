"""The forward pass that modules are in: whether it trains, and which calls it has made."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_lite.engine import Node, Operand


@dataclass(eq=False)
class Call:
    """One use of a module in a forward pass."""

    module: Any  # the `Module`, whose file imports this one
    input: Node
    start: int  # the nodes that it made have serials from this one to `end`
    end: int = 0
    output: Any = None
    left_out: str = ""  # the key of the words for what it would do otherwise in training
    made_weights: tuple[Node, ...] = ()  # by `add_weight` within `call`, rather than in `build`


class _Rehearsal(int):
    def __repr__(self) -> str:
        return "False"


# A value of `training` that is false, so nothing is drawn or updated, but asks for a batch's own
# statistics, as training does. So a `call` that hands it on differs from one that passes False.
REHEARSAL = _Rehearsal()


class _Context(threading.local):
    """What modules need to know of the pass that they are in, without `call` handing it down."""

    training: Any = False
    generator: np.random.Generator | None = None  # for dropout
    calls: list[Call] | None = None  # if a list, every call is added to it as it starts
    updates: dict[Node, Operand] | None = None  # if a dict, `update_weight` only writes there


context = _Context()


@contextmanager
def within(**settings: Any) -> Iterator[None]:
    before = {key: getattr(context, key) for key in settings}
    try:
        vars(context).update(settings)
        yield
    finally:
        vars(context).update(before)
