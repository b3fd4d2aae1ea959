"""The forward pass that modules are in: whether it trains, and which calls it has made."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import ReferenceType

import numpy as np

from autograd_lite.engine import Node, Operand

if TYPE_CHECKING:
    from nn.layers.module import Module

    Made = list[tuple[Node, ReferenceType[Module]]]


@dataclass(eq=False)
class Call:
    """One use of a module in a forward pass."""

    module: Module
    input: Node
    start: int  # The nodes that it made have serials from this one to `end`.
    end: int = 0
    output: Operand = None
    left_out: str = ""  # The key of the words for what it would do otherwise in training.
    made_weights: tuple[Node, ...] = ()  # What `add_weight` made in `call`, and not in `build`.


class _Rehearsal(int):
    def __repr__(self) -> str:
        return "False"


# A value of `training` that is false, so nothing is drawn or updated, but asks for a batch's own
# statistics, as training does. So a `call` that hands it on differs from one that passes False.
REHEARSAL = _Rehearsal()


class _Context(threading.local):
    """What modules need to know of the pass that they are in, without `call` handing it down."""

    training: int = False  # This is True, False or `REHEARSAL`.
    drops_out: bool = True  # If it is False, Dropout does nothing even in training.
    generator: np.random.Generator | None = None  # Dropout draws from this.
    calls: list[Call] | None = None  # If it is a list, every call is added to it as it starts.
    # These are the weights that the outermost call has made so far, each with its layer.
    made: Made | None = None
    updates: dict[Node, Operand] | None = None  # If it is a dict, `update_weight` writes there.


context = _Context()


class within:
    """Change some of the context for the length of a `with` block."""

    def __init__(self, **settings: object) -> None:
        self.settings = settings

    def __enter__(self) -> None:
        self.before = vars(context).copy()
        vars(context).update(self.settings)

    def __exit__(self, *error: object) -> None:
        vars(context).clear()
        vars(context).update(self.before)
