"""What a compiled step takes as fixed, and whether any of it is the user's own code.

Our own layers keep all their settings in attributes, so reading those tells whether a compiled
step is still right. A user's code may read anything, so no such promise can be made for it.
"""

from __future__ import annotations

from collections.abc import Iterator
from types import FunctionType

import numpy as np

from autograd_lite.core.floats import form
from autograd_lite.engine import OPS, Node, Op
from nn.layers.module import Module
from nn.layers.regularizers import L1L2
from nn.lookup import OUR_MODULES, is_ours
from nn.training.losses import Loss
from nn.training.optimizers import Optimizer

_PARTS = (Module, Loss, Optimizer, L1L2)  # the objects whose attributes a step reads
_PLAIN = (type(None), str, int, float, np.generic)
# These attributes reach the compiled loop as data, or do not reach it at all.
_NOT_IN_A_STEP = {
    "learning_rate", "iterations", "slots", "history", "stop_training", "_stepper", "_end",
    "_column_names", "_waiting", "_descent", "_serial", "_arrivals",
}  # fmt: skip


class Survey:
    """One reading of a model's attributes.

    Two readings have equal `settings` if nothing has changed but the numbers in the weights.
    `users_code` names the first part that is not ours, and is empty if there is none.
    """

    def __init__(self, model: Module | Loss) -> None:
        self.settings: list[object] = []
        self.users_code = ""
        classes: dict[type, None] = {}
        for item in contents(model):
            self.settings.append(setting_of(item))
            if isinstance(item, _PARTS):
                classes.update(dict.fromkeys(type(item).__mro__[:-1]))
            elif callable(item) and not _is_our_function(item):
                self._note(item)
        for kind in classes:
            if not is_ours(kind):
                self._note(kind)
            for method in vars(kind).values():  # A user may have replaced one of ours.
                if type(method) is FunctionType:
                    self.settings.append(method)
                    if not method.__globals__.get("__name__", "").startswith(OUR_MODULES):
                        self._note(method)

    def _note(self, code: object) -> None:
        name = getattr(code, "__name__", None) or getattr(code, "name", type(code).__name__)
        self.users_code = self.users_code or str(name)


def _is_our_function(function: object) -> bool:
    if isinstance(function, Op):
        return OPS.get(function.name) is function
    return is_ours(function)


def contents(model: Module | Loss) -> Iterator[object]:
    """The model, and the values in the attributes, lists and dicts of it and of its parts."""
    pending: list[object] = [model]
    opened: set[int] = set()
    while pending:
        item = pending.pop()
        yield item
        if isinstance(item, _PLAIN) or id(item) in opened:
            continue
        opened.add(id(item))
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, (list, tuple)):
            pending += item
        elif isinstance(item, _PARTS):
            for name, value in vars(item).items():
                if name == "metrics":  # They are computed outside the step, from its prediction.
                    pending.append(bool(value))
                elif name not in _NOT_IN_A_STEP and not name.endswith("_initializer"):
                    pending.append(value)


def setting_of(item: object) -> object:
    """Something that compares equal for as long as a step would treat `item` the same."""
    if isinstance(item, _PLAIN):
        return item
    if isinstance(item, Node):
        return item.serial, item.requires_grad, form(item.raw)
    if isinstance(item, np.ndarray):
        return item.shape, item.tobytes()
    if isinstance(item, (list, tuple, dict)):
        return len(item)
    return _Identity(item)


class _Identity:
    """Equal only for the very same object, which it keeps alive so that its id stays its own."""

    def __init__(self, item: object) -> None:
        self.item = item

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.item is self.item
