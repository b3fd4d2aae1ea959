"""Code that is not Python, and so may keep or read a value where no snapshot can see it."""

from __future__ import annotations

import builtins
import sys
import types
from importlib.machinery import EXTENSION_SUFFIXES
from typing import cast

from autograd_lite.compiler.witness import OUTSIDE

# The C code of these packages only calculates, or keeps what a snapshot or a witness can read.
_PACKAGES = """
    numpy scipy uarray pandas decimal builtins types sys math cmath operator functools itertools
    collections abc typing re sre string struct json heapq bisect array mmap random datetime
    zoneinfo statistics weakref thread contextvars warnings hashlib pickle codecs unicodedata stat
    gc imp ast
"""
_KNOWN = {*_PACKAGES.split(), *(name.lstrip("_") for name in OUTSIDE)}
_PYTHONS_TYPES = {id(x) for module in (builtins, types) for x in vars(module).values()}
_IS_IMMUTABLE = 1 << 8  # Only a class that is written in C has this flag.


def is_foreign(x: object) -> bool:
    """Whether this module, class, function or object is C code that we know nothing about."""
    kind = type(x)
    if issubclass(kind, types.ModuleType):
        return _is_unknown(vars(x).get("__name__"), is_c=False)
    if kind is types.BuiltinFunctionType or "cython_function" in kind.__name__:
        return _is_unknown(x.__module__, is_c=True)
    if issubclass(kind, type):
        kind = cast(type, x)
    elif kind.__module__ == "builtins":  # A class of C that names no module also says this.
        is_pythons = id(kind) in _PYTHONS_TYPES or callable(x) or hasattr(kind, "__iter__")
        return not is_pythons and any(
            name[0] != "_" or name == "__getitem__" for name in vars(kind)
        )
    return any(_is_unknown(k.__module__, bool(k.__flags__ & _IS_IMMUTABLE)) for k in kind.__mro__)


def _is_unknown(name: object, is_c: bool) -> bool:
    if not isinstance(name, str):
        return False
    spec = getattr(sys.modules.get(name), "__spec__", None)
    origin = str(getattr(spec, "origin", ""))
    package = getattr(spec, "name", name).partition(".")[0].lstrip("_")
    is_compiled = is_c or origin == "built-in" or origin.endswith(tuple(EXTENSION_SUFFIXES))
    return is_compiled and package not in _KNOWN and not package.startswith("cython_")
