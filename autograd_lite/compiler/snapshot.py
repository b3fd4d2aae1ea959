"""The data that a function can read by name, so that `jit` can tell when any of it changes.

A snapshot starts at the function. It follows the variables and attributes that the code names, into
the functions that it calls, and never looks anywhere else. This walk is slow, so it also keeps
`Readings` of the places that it saw. Those are quick enough to check at every call.
"""

from __future__ import annotations

import array
import collections
import contextvars
import dataclasses
import decimal
import functools
import hashlib
import mmap
import operator
import os
import pickle
import random
import re
import sys
import types
import weakref
from collections.abc import (
    Callable,
    Collection,
    ItemsView,
    Iterator,
    KeysView,
    Mapping,
    Sequence,
    ValuesView,
)
from typing import Any

import numpy as np

from autograd_lite.compiler.foreign import is_foreign
from autograd_lite.compiler.mentions import mentions
from autograd_lite.compiler.readings import Readings
from autograd_lite.compiler.witness import reaches_outside
from autograd_lite.engine import Node, Op, Tensor
from autograd_lite.ops.record import is_built_in

# No setting of the user's lives in the global variables of these packages.
_BASIC = {*sys.stdlib_module_names, "numpy", "autograd_lite", "nn"}
_MANY_MODULES = 30  # A released package with more, such as SciPy, has too much code to follow.
# Code that names no other library, and none of these words, cannot reach a file or a clock.
_CALCULATORS = {"builtins", "math", "operator", "functools", "numpy", "autograd_lite", "nn"}
_WAYS_OUT = {
    "open", "input", "random", "default_rng",
    "load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap", "open_memmap",
}  # fmt: skip
# Given a word for the present, these read the clock from C, where a witness cannot see it.
_DATES = re.compile(r"(datetime64|M8)(\[\w+\])?|Timestamp|Period|to_datetime")
_THE_PRESENT = re.compile("now|today|utcnow", re.IGNORECASE)
# Code that has one of these names may read an attribute without naming it.
_READS_ANY_ATTRIBUTE = {
    "getattr", "attrgetter", "vars", "globals", "__dict__", "__getattribute__", "eval",
}  # fmt: skip
# These methods make or store an object, so they do not run when a function only uses it.
_MAKERS = ("__new__", "__init__", "__post_init__")
_NOT_IN_USE = {*_MAKERS, "__init_subclass__", "__getstate__", "__setstate__", "__reduce__"}

_ATOMS = {type(None), bool, int, float, complex, str, bytes}
_CODE = (types.FunctionType, types.BuiltinFunctionType, types.ModuleType, type)
_COLLECTIONS = (list, tuple, set, frozenset, collections.deque, KeysView, ValuesView, ItemsView)
_BUFFERS = (np.ndarray, bytearray, memoryview, array.array, mmap.mmap)
_GENERATORS = (np.random.Generator, np.random.BitGenerator, np.random.RandomState, random.Random)
# Python's own wrappers keep their parts in these attributes, and not in a `__dict__`.
_PARTS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    types.BuiltinMethodType: ("__self__",),
    types.MethodWrapperType: ("__self__",),
    types.SimpleNamespace: (),
    functools.partial: ("func", "args", "keywords"),
    property: ("fget",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
}
_ABSENT = object()
Codes = Mapping[types.CodeType, dict[str, object]]  # Each code has its global variables.


class Unwatched:
    """An object of such a class has no effect on any result, so snapshots do not look inside it."""


class Snapshot:
    """What `f` names and what the `given` objects hold, as they are now.

    Two snapshots have the same `key` if they saw equal data. A node counts only by its identity,
    since compiled code reads its numbers at every call. Of a large library, we follow only the code
    that `ran` when `f` was watched.
    """

    def __init__(self, f: object, given: Sequence[object] = (), ran: Codes | None = None) -> None:
        self.given = given
        self.again = functools.partial(Snapshot, f, given, ran)
        self.has_iterator = False  # Nothing can tell how far an iterator has come.
        self.found: list[object] = []  # The key has their ids, so it holds only while they live.
        self.readings = Readings()

        self._has_foreign_code = self._has_a_cache = False
        self._generators: list[object] = []
        self._numbers: dict[int, int] = {}
        self._description: list[object] = []
        self._names = {"__wrapped__"}
        self._logs: set[str] = set()
        self._namespaces: list[tuple[object, Mapping[str, object], set[str]]] = []
        self._variables: set[str] = set()
        self._is_large = {_package_of(f): False}
        for code, variables in (ran or {}).items():
            if self._is_a_large_library(str(variables.get("__name__")).partition(".")[0]):
                self._visit_code(code, variables)
        self._walk([f, *given])
        self.key = hashlib.sha256(ascii(self._description).encode()).digest()

    def random_state(self) -> bytes:
        """The state of Python's and NumPy's own generators, and of those that the walk met."""
        shared = random.getstate(), np.random.get_state(legacy=False)
        return pickle.dumps([shared, *map(_pickled, self._generators)])

    def needs_a_witness(self) -> bool:
        """Whether `f` may read something that the walk cannot reach."""
        libraries = {
            name for name, is_large in self._is_large.items() if is_large or name in _BASIC
        }
        return bool(libraries - _CALCULATORS or any(map(self.mentions, _WAYS_OUT)))

    def is_blind(self) -> bool:
        """Whether `f` may read something that neither the walk nor a witness can reach."""
        has_dates = any(map(_DATES.fullmatch, self._names | self._variables))
        if has_dates and any(map(_THE_PRESENT.fullmatch, self._names)):
            return True
        # A cache hides from the witness what was read to fill it.
        return self._has_foreign_code or (self._has_a_cache and self.needs_a_witness())

    def mentions(self, name: str) -> bool:
        return name in self._names or name in self._variables

    # The walk

    def _walk(self, roots: list[object]) -> None:
        self._note(*roots)
        done = described = 0
        while described < len(self._description):
            described = len(self._description)
            while done < len(self.found):
                self._visit(self.found[done])
                done += 1
            # The code that was just met may name more attributes of the objects met before it.
            for owner, namespace, followed in self._namespaces:
                for name, value in list(namespace.items()):
                    if name not in followed and self._may_read(owner, name, value):
                        followed.add(name)
                        self._description.append(self._numbers[id(owner)])
                        self._follow_entry(namespace, name)

    def _note(self, *parts: object) -> None:
        """Describe each part by its value or else by its number, and put it in line for a visit."""
        for part in parts:
            if type(part) in _ATOMS:
                self._description.append(part)
                if isinstance(part, str):
                    self._names.update([part, *_fields_in(part)])
                continue
            if id(part) not in self._numbers:
                self._numbers[id(part)] = len(self.found)
                self.found.append(part)
            self._description.append([self._numbers[id(part)]])

    def _may_read(self, owner: object, name: str, value: object) -> bool:
        """Whether the code may read this attribute, by its name or in some other way."""
        if name in self._names or (name in self._logs and type(value) is not list):
            return True
        reads_any = not self._names.isdisjoint(_READS_ANY_ATTRIBUTE)
        # A setting in a user's class or module may be read by a name that the code computes.
        if isinstance(owner, _CODE) and not (name.startswith("__") or isinstance(value, _CODE)):
            package = _package_of(owner)
            return reads_any and package not in _BASIC and not self._is_a_large_library(package)
        if isinstance(owner, type):  # Python calls methods such as `__call__` without their name.
            is_special = name.startswith("__") and callable(value) and name not in _NOT_IN_USE
            return is_special and not self._is_a_large_library(_package_of(owner))
        if isinstance(owner, types.ModuleType | types.FunctionType):
            return False
        # We have not read the methods of these objects, which may use any of their attributes.
        if dataclasses.is_dataclass(owner) or self._is_a_large_library(_package_of(type(owner))):
            return name not in self._logs
        is_ours = _package_of(type(owner)) in ("autograd_lite", "nn")
        return bool(reads_any or self.given) and not is_ours

    def _is_a_large_library(self, package: str) -> bool:
        if package not in self._is_large:
            is_released = package not in _BASIC and hasattr(sys.modules.get(package), "__version__")
            self._is_large[package] = is_released and _count_modules(package) > _MANY_MODULES
        return self._is_large[package]

    def _visit(self, x: object) -> None:
        # A mock makes a new mock when its class is asked for `__hash__`, so we only look.
        hashes = (vars(kind)["__hash__"] for kind in type(x).__mro__ if "__hash__" in vars(kind))
        is_only_itself = next(hashes) is object.__hash__
        self._description.append(id(x) if is_only_itself else id(type(x)))
        self._has_foreign_code |= is_foreign(x)
        if _attribute(x, "__class__") is _ABSENT:  # It is a proxy whose object has gone.
            return
        if callable(x):
            self._look_for_ways_out(x)
        is_large = self._is_a_large_library(_package_of(x if isinstance(x, _CODE) else type(x)))
        if isinstance(x, types.FunctionType):
            if not is_large:
                self._visit_function(x)
        elif isinstance(x, type):
            self._visit_class(x)
        elif isinstance(x, types.ModuleType):
            if _package_of(x) not in _CALCULATORS:
                self._follow_named(x)
        elif isinstance(x, Node):
            self._description.append(x.serial)
            self._follow_attribute(x, "requires_grad")
            if isinstance(x, Tensor):
                self._compare(operator.attrgetter("raw.shape", "raw.dtype"), x)
            if hasattr(x, "__dict__"):
                self._follow_named(x)
        elif isinstance(x, Unwatched) or x is sys.modules or (isinstance(x, Op) and is_built_in(x)):
            return
        elif isinstance(x, _GENERATORS):
            self._generators.append(x)
        elif isinstance(x, np.number | np.bool_):
            self._description.append(x.tobytes())
        else:
            self._visit_data(x)

    def _look_for_ways_out(self, f: object) -> None:
        """Note a way to a file, a clock or a setting that the names in the code do not show."""
        package = _package_of(f)
        if package == "numpy" or isinstance(f, types.BuiltinFunctionType):
            self._variables.add(getattr(f, "__name__", ""))  # The code may use another name for it.
        elif isinstance(f, functools.partial) and isinstance(f.func, types.BuiltinFunctionType):
            self._has_foreign_code |= reaches_outside(f.func)  # C calls it, unseen by a witness.
        elif isinstance(f, functools._lru_cache_wrapper):
            self._has_a_cache |= package not in _BASIC and not self._is_a_large_library(package)
        elif f is decimal.Decimal:
            self._compare(lambda now: (now().prec, now().rounding), decimal.getcontext)

    def _visit_function(self, f: types.FunctionType) -> None:
        named = mentions(f.__code__)
        self._description.append(id(f.__code__))
        self.readings.attribute(f, "__code__", f.__code__)
        for name, cell in zip(f.__code__.co_freevars, f.__closure__ or ()):
            if not (name in named.logs and type(_attribute(cell, "cell_contents")) is list):
                self._follow_attribute(cell, "cell_contents")
        for name in "__defaults__", "__kwdefaults__":
            self._follow_attribute(f, name)
        if vars(f):
            self._follow_named(f)
        if not {"globals", "eval"}.isdisjoint(named.variables):
            self._namespaces.append((f, f.__globals__, set()))
        self._visit_code(f.__code__, f.__globals__)

    def _visit_code(self, code: types.CodeType, variables: dict[str, object]) -> None:
        named = mentions(code)
        self._logs |= named.logs
        if str(variables.get("__name__")).partition(".")[0] in _BASIC:
            self._names |= named.attributes - named.logs - _READS_ANY_ATTRIBUTE
            return
        self._names |= named.stores | (named.attributes - named.logs)
        self._names.update(*map(_fields_in, named.attributes))
        self._names |= _READS_ANY_ATTRIBUTE.intersection(named.variables)
        if not {"environ", "getenv"}.isdisjoint([*named.variables, *named.attributes]):
            self._note(os.environ)
        self._variables.update(named.variables)
        self.readings.length(variables)  # A new variable may hide a built-in function.
        for name in dict.fromkeys(named.variables):
            is_log = name in named.logs and type(variables.get(name)) is list
            if name in variables and not is_log:
                self._follow_entry(variables, name)
        self._note(*[sys.modules.get(name) for name in named.modules])

    def _visit_class(self, kind: type) -> None:
        if kind.__module__ != "builtins":
            self._follow_named(kind)
            self._note(*kind.__bases__)

    def _visit_data(self, x: Any) -> None:
        """Follow what an object holds as a container, and then its attributes and its class."""
        parts = [names for kind, names in _PARTS.items() if isinstance(x, kind)]
        if parts:
            self._description.append(getattr(x, "__name__", None))
            for name in parts[0]:
                self._follow_attribute(x, name)
        elif isinstance(x, dict | types.MappingProxyType):
            self._follow_items(x.keys())
            self._follow_items(x.values())
        elif isinstance(x, _COLLECTIONS):
            self._follow_items(x)
        elif isinstance(x, np.ndarray) and x.dtype.hasobject:
            self.readings.content(np.ndarray.tobytes, x, x.tobytes())  # These are addresses.
            self._description.append(x.shape)
            self._note(x.ravel().tolist())
        elif isinstance(x, _BUFFERS):
            self._compare_bytes(x)
        elif isinstance(x, weakref.ref):
            self._note(x())
        elif isinstance(x, contextvars.ContextVar):
            self._compare(lambda variable: id(variable.get(None)), x)
            self._note(x.get(None))
        elif isinstance(x, int | float | complex | str | bytes):
            self._description.append(repr(x))
        elif isinstance(x, Iterator) and not hasattr(x, "__dict__"):
            self.has_iterator = True
        elif hasattr(type(x), "__array_priority__"):  # It is another library's array, or a table.
            self._compare(_pickled, x)
            return
        elif _keeps_data_in_c(x) and not callable(x):
            self._compare(_pickled, x)

        if hasattr(x, "__dict__"):
            self._follow_named(x)
        for kind in type(x).__mro__:
            if "__slots__" in vars(kind):
                for name, slot in vars(kind).items():
                    if isinstance(slot, types.MemberDescriptorType):
                        self._follow_attribute(x, name)
        self._note(type(x))

    # The places to read again

    def _follow_items(self, collection: Collection[object]) -> None:
        self._description.append(len(collection))
        if not isinstance(collection, tuple | frozenset):
            self.readings.items(collection)
        self._note(*collection)

    def _follow_entry(self, namespace: Mapping[str, object], name: str) -> None:
        self.readings.entry(namespace, name)
        self._description.append(name)
        self._note_named(namespace[name])

    def _follow_attribute(self, owner: object, name: str) -> None:
        value = _attribute(owner, name)
        if value is _ABSENT:
            self._compare(lambda x: _attribute(x, name) is _ABSENT, owner)
        else:
            self.readings.attribute(owner, name, value)
            self._note_named(value)

    def _note_named(self, value: object) -> None:
        self._note(value)
        if isinstance(value, type):  # Code that names a class may make an object of it.
            makers = [getattr(value, name, None) for name in _MAKERS]
            self._note(*[x for x in makers if isinstance(x, types.FunctionType)])

    def _follow_named(self, owner: object) -> None:
        """Its attributes are followed as their names turn up."""
        self._namespaces.append((owner, vars(owner), set()))
        self.readings.length(vars(owner))

    def _compare(self, read: Callable[[Any], object], x: object) -> None:
        content = read(x)
        self.readings.content(read, x, content)
        self._description.append(content)

    def _compare_bytes(self, x: object) -> None:
        layout, data = _layout_and_bytes(x)
        copy = bytearray(data)  # A bytearray compares with any buffer, and copies nothing to do so.
        self.readings.content(_layout_and_bytes, x, (layout, copy))
        self._description += [layout, hashlib.sha256(copy).digest()]


def _package_of(code: object) -> str:
    if isinstance(code, types.ModuleType):
        return code.__name__.partition(".")[0]
    return str(getattr(code, "__module__", "")).partition(".")[0]


def _fields_in(text: str) -> list[str]:
    """The attributes that a format string reads, as "{0.gain}" does."""
    return re.findall(r"\.(\w+)", text) if "{" in text else []


def _count_modules(package: str) -> int:
    return sum(name.startswith(f"{package}.") for name in list(sys.modules))


def _attribute(owner: object, name: str) -> object:
    try:
        return getattr(owner, name)
    except (AttributeError, ValueError, ReferenceError):  # A slot, a cell or a proxy is empty.
        return _ABSENT


def _layout_and_bytes(x: object) -> tuple[object, memoryview]:
    entries = np.asarray(x)
    layout = entries.shape, entries.strides, entries.dtype
    return layout, entries.ravel("K").view(np.uint8).data


def _keeps_data_in_c(x: object) -> bool:
    """Whether it may hold more than its attributes show, so that only its pickle can tell."""
    hooks = [getattr(type(x), name, None) for name in ("__reduce__", "__reduce_ex__")]
    is_custom = hooks != [object.__reduce__, object.__reduce_ex__]
    is_python = any(isinstance(hook, types.FunctionType) for hook in hooks)
    return is_custom and not is_python


def _pickled(x: object) -> bytes | None:
    try:
        return pickle.dumps(x)
    except Exception:  # Each class refuses in its own way.
        return None
