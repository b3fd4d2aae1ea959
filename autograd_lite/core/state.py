"""What a function can read beside its numbers: objects' attributes, and random generators."""

from __future__ import annotations

import gc
import os
import pickle
import random
import sys
import time
import zlib
from collections.abc import Callable, Hashable, Iterable
from decimal import Decimal
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from autograd_lite.engine import Node

_PLAIN = (type(None), int, float, complex, Decimal, str, bytes)
_CODE = (type, ModuleType, FunctionType, BuiltinFunctionType)
# What these give changes from call to call, with nothing to show for it in any lasting object.
EVER_NEW = (
    np.random.default_rng, np.random.Generator, np.random.RandomState, random.Random,
    random.SystemRandom, os.urandom, time.time, time.perf_counter,
)  # fmt: skip


def state_of(root: Any) -> Hashable:
    """A key that changes when any data within `root` does. A node counts only by its identity."""
    found = _reachable(root, _data_in)
    numbers = {id(x): at for at, (x, _) in enumerate(found)}

    def mention(part: Any) -> Any:
        return numbers[id(part)] if id(part) in numbers else repr(part)

    return tuple((_own_data(x, parts), *map(mention, parts)) for x, parts in found)


def _own_data(x: Any, parts: list[Any]) -> Any:
    if isinstance(x, np.ndarray | np.generic):
        return x.shape, x.dtype, zlib.crc32(x.tobytes())
    if isinstance(x, Node):
        return x.serial
    if parts and not isinstance(x, _CODE):
        return type(x)
    return x if isinstance(x, Hashable) else repr(x)


class Generators:
    """The random generators that code can reach from `root`, with their states as they are now."""

    def __init__(self, root: Any) -> None:
        found = [x for x, _ in _reachable([root], _data_and_code_in)]
        self.may_make_more = not set(map(id, EVER_NEW)).isdisjoint(map(id, found))
        kinds = np.random.BitGenerator, np.random.RandomState
        self._all = [x for x in found if isinstance(x, kinds) or type(x) is random.Random]
        self._before = self._states()

    def _states(self) -> bytes:
        return pickle.dumps([self._all, random.getstate(), np.random.get_state(legacy=False)])

    def have_drawn(self) -> bool:
        return self._states() != self._before


def _reachable(root: Any, parts_of: Callable[[Any], Iterable[Any]]) -> list[tuple[Any, list[Any]]]:
    """Each object within `root`, other than numbers and strings, with its parts."""
    pending, seen, found = [root], {id(root)}, []
    for x in pending:
        found.append((x, parts := list(parts_of(x))))
        for part in parts:
            if not isinstance(part, _PLAIN) and id(part) not in seen:
                seen.add(id(part))
                pending.append(part)
    return found


def _data_in(x: Any) -> list[Any]:
    if isinstance(x, dict):
        return [*x, *x.values()]
    if isinstance(x, type | ModuleType) and is_users(x):
        data = [v for name, v in vars(x).items() if name[:2] != "__" and not isinstance(v, _CODE)]
        return [*data, *getattr(x, "__bases__", ())]
    if isinstance(x, _CODE) or type(x).__module__.startswith("autograd_lite."):
        return []
    getattr(x, "__dict__", None)  # Python makes it when first asked, which changes the referents
    return gc.get_referents(x)


def _data_and_code_in(x: Any) -> list[Any]:
    if isinstance(x, FunctionType):
        return [x.__closure__, x.__defaults__, x.__kwdefaults__, *globals_of(x)]
    if isinstance(x, type) and is_users(x):
        return [*vars(x).values(), *x.__bases__]
    return [] if isinstance(x, type | ModuleType | Node) else gc.get_referents(x)


def globals_of(f: FunctionType) -> list[Any]:
    """What the names in its code may stand for, there or in the modules that it mentions."""
    codes = [f.__code__] if is_users(f) else []
    for code in codes:
        codes += [x for x in code.co_consts if isinstance(x, CodeType)]
    names = {name for code in codes for name in code.co_names}
    found = [f.__globals__.get(name) for name in names]
    modules = [x for x in found if isinstance(x, ModuleType)]
    for module in modules:
        found += (named := [vars(module).get(name) for name in names])
        modules += [x for x in named if isinstance(x, ModuleType) and x not in modules]
    return found


def is_users(code: Any) -> bool:
    """Whether a function, class or module is the user's own. Libraries are too large to walk."""
    name = code.__name__ if isinstance(code, ModuleType) else str(code.__module__)
    is_installed = "-packages" in str(getattr(sys.modules.get(name), "__file__", ""))
    top = name.partition(".")[0]
    return not (is_installed or top in sys.stdlib_module_names or top in ("autograd_lite", "nn"))
