"""Run a user's step twice, and refuse to compile it if the two runs differ.

Compiled code repeats what one run did. It would freeze a count, a random draw or a running mean.
"""

from __future__ import annotations

import pickle
import random
from collections.abc import Callable

import numpy as np

from autograd_lite import TraceError
from autograd_lite.core.order import order_since
from autograd_lite.core.trees import flatten
from autograd_lite.engine import Node
from autograd_lite.graph.tracing import Trace
from nn.layers.module import Module
from nn.training.survey import contents, setting_of


def require_repeatable(model: Module, first: Trace, step: Callable[..., object]) -> None:
    """Trace `step` again, and raise `TraceError` unless it does what it did in `first`."""
    state = _state_of(model)
    second = Trace(step, *first.inputs)
    if not _are_alike(first, second):
        raise TraceError(
            f"{model.name} gives other numbers each time on the same batch, so it draws random "
            "numbers or keeps state, which compiled code would freeze. Use nn.Dropout for noise."
        )
    renewed = [x for x in contents(model) if isinstance(x, Node) and x.serial > second.start]
    sources = order_since(renewed, second.start)
    if any(x.op and first.start < x.serial < second.start for x in sources):
        raise TraceError(
            f"{model.name} carries a Tensor from one step to the next, as a running mean does, and "
            "compiled code would not update it. Update it with update_weight."
        )
    if _state_of(model) != state:
        raise TraceError(
            f"A step of {model.name} draws random numbers or changes Python state, such as a "
            "count, which compiled code would freeze. Use nn.Dropout or update_weight."
        )


def _are_alike(first: Trace, second: Trace) -> bool:
    ones, others = flatten(first.result)[0], flatten(second.result)[0]
    return len(ones) == len(others) and first.is_repeated_by(second, zip(ones, others))


def _state_of(model: Module) -> list[object]:
    """The two global random generators, and all that the model holds except its nodes."""
    state: list[object] = [random.getstate(), pickle.dumps(np.random.get_state())]
    for item in contents(model):
        if isinstance(item, Node):
            continue
        if callable(item) or isinstance(item, list | tuple | dict):
            state.append(setting_of(item))
            continue
        try:
            state.append(pickle.dumps(item))
        except Exception:  # An object's own pickling code may raise anything.
            state.append(type(item))
    return state
