"""Code that is not Python, and so may keep or read a value where no snapshot can see it."""

from __future__ import annotations

import sys
import types
from importlib.machinery import EXTENSION_SUFFIXES

# The C code of these packages only calculates, or is known to the witness. ctypes can call any.
_KNOWN = {*sys.stdlib_module_names, "numpy", "scipy", "pandas"} - {"ctypes", "_ctypes"}


def is_foreign(x: object) -> bool:
    """Whether this is a module, class or function of an extension that we know nothing about."""
    if isinstance(x, types.ModuleType):
        name: object = x.__name__
    else:
        name = getattr(x, "__module__", None) if callable(x) else None
    if not isinstance(name, str) or name.partition(".")[0] in _KNOWN:
        return False
    file = str(getattr(sys.modules.get(name), "__file__", ""))
    is_compiled = file.endswith(tuple(EXTENSION_SUFFIXES)) or name in sys.builtin_module_names
    return is_compiled or isinstance(x, types.BuiltinFunctionType)
