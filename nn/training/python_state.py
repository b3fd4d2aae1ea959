"""What a model's Python code can reach. If a step changes it, compiled code would freeze it."""

from __future__ import annotations

import collections
import functools
import gc
import io
import itertools
import pickle
import random
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd_lite.core.state import EVER_NEW, globals_of, is_users
from nn.layers.module import Module
from nn.training.optimizers import Optimizer

_MOST_ENTRIES = 10_000  # read from one list or array, since a whole data set may be in reach
_PLAIN = (str, int, float, np.generic)
_COLLECTIONS = (list, tuple, set, frozenset, collections.deque, dict)
_HOLDERS = (*_COLLECTIONS, types.SimpleNamespace, types.CellType)
_CODE = (type, types.FunctionType, types.MethodType, types.BuiltinMethodType, functools.partial)


def python_state(model: Module) -> list[Any]:
    """All that the model's code could count with or draw from, as values that can be compared."""
    state: list[Any] = [random.getstate(), pickle.dumps(np.random.get_state())]
    state.append(Optimizer.traced_counts)
    for item in reachable(model, through_code=True):
        if isinstance(item, _PLAIN):
            state.append(item)
        elif isinstance(item, _COLLECTIONS):
            state.append(len(item))
        elif isinstance(item, np.ndarray):
            state.append(hash(item.flat[:_MOST_ENTRIES].tobytes()))
        elif isinstance(item, np.random.Generator | np.random.RandomState):
            state.append(pickle.dumps(item))
        elif type(item) is random.Random:
            state.append(item.getstate())
        elif isinstance(item, itertools.count):
            state.append(repr(item))
    return state


def may_hide_state(model: Any) -> bool:
    """Whether a step may read what `python_state` cannot: an iterator, a clock, a new generator."""
    run_each_step = [getattr(model.loss, "function", model.loss.call)]
    for module in model.modules():
        run_each_step += [module.call, getattr(module, "activation", None)]
    named = [x for code in run_each_step for x in _named_by(getattr(code, "__func__", code))]
    if any(x is source for x in named for source in EVER_NEW):
        return True
    iterators = [x for x in reachable(model, through_code=True) if isinstance(x, Iterator)]
    return not all(isinstance(x, io.IOBase | itertools.count) for x in iterators)


def reachable(model: Module, through_code: bool) -> Iterator[Any]:
    """All that attributes and collections lead to, and perhaps all that users' functions name."""
    seen: dict[int, Any] = {}
    pending: list[Any] = [model]
    while pending:
        item = pending.pop()
        if isinstance(item, _PLAIN):
            yield item
        elif id(item) not in seen:
            seen[id(item)] = item
            yield item
            if isinstance(item, _CODE):
                pending += _named_by(item) if through_code else []
            elif isinstance(item, Module):
                pending += [type(item), *(x for key, x in vars(item).items() if key != "_stepper")]
            elif isinstance(item, _HOLDERS) or _is_walked(type(item)):
                getattr(item, "__dict__", None)  # Python makes it when first asked
                pending += gc.get_referents(item)[:_MOST_ENTRIES]


def _is_walked(kind: type) -> bool:
    return is_users(kind) or kind.__module__.startswith("nn.")


def _named_by(code: Any) -> list[Any]:
    if not isinstance(code, type | types.FunctionType):
        return gc.get_referents(code)  # a method's function and object, or a partial's arguments
    if not is_users(code):
        return []
    if isinstance(code, type):
        return [*vars(code).values(), *code.__bases__]
    return [*globals_of(code), code.__closure__, code.__defaults__, code.__kwdefaults__, vars(code)]
