"""Import a student's file, and find the engine in it."""

from __future__ import annotations

import codecs
import importlib
import importlib.util
import inspect
import re
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from unittest.mock import Mock

from autograd_lite.testing.grading.forms import BASICS, catalogue
from autograd_lite.testing.grading.subject import Subject, UnusableError

_OPERATORS = ("__add__", "__mul__", "__sub__", "__truediv__", "__pow__", "__neg__", "__matmul__")
_RELATIVE_IMPORT = re.compile(rb"^\s*from \.", re.MULTILINE)


def imported(path: Path) -> ModuleType:
    """Run the file as a module. It may import the files beside it, or those of its package."""
    top = path.parent
    if (top / "__init__.py").exists() or _RELATIVE_IMPORT.search(path.read_bytes()):
        top = top.parent
        while (top / "__init__.py").exists():
            top = top.parent
    sys.path[:0] = [str(top), str(path.parent)]
    sys.path.append(str(top.parent))
    packages = path.parent.relative_to(top).parts
    name = ".".join([*packages, path.stem.replace(".", "_")])
    if packages:
        importlib.import_module(".".join(packages))
    if name in sys.modules:  # Its package has imported it, or it has a name such as random.py.
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(
        name, path, loader=SourceFileLoader(name, str(path))
    )
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # An exported notebook has these names, for lines such as `%matplotlib inline`.
    vars(module).update(get_ipython=Mock(), display=print)
    exec(_without_magics(path), vars(module))
    return module


def _without_magics(path: Path) -> CodeType:
    """Compile the file. A notebook's line that starts with % or ! is left out."""
    lines = path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    while True:
        try:
            return compile(b"".join(lines), str(path), "exec", dont_inherit=True)
        except SyntaxError as error:
            at = (error.lineno or 1) - 1
            if at >= len(lines) or not (magic := re.match(rb"([ \t]*)[%!]", lines[at])):
                raise
            lines[at] = magic[1] + b"pass\n"


def engine_in(module: ModuleType, name: str | None, arrays: bool) -> type:
    """The class with this name, or else the one class that is clearly the engine."""
    classes = {key: x for key, x in vars(module).items() if isinstance(x, type)}
    if name is not None:
        if name not in classes:
            raise UnusableError(f"It has no class named {name}.")
        return classes[name]
    candidates = [x for x in dict.fromkeys(classes.values()) if _is_a_node(x, module)]
    candidates = [x for x in candidates if x.__module__ == module.__name__] or candidates
    candidates = [x for x in candidates if _is_usable(x, arrays)] or candidates
    if not candidates:  # Its ops may be functions beside the class.
        own = [x for x in dict.fromkeys(classes.values()) if x.__module__ == module.__name__]
        candidates = [x for x in own if hasattr(x, "backward") and _is_usable(x, arrays)]
    if not candidates:
        raise UnusableError("It has no class with __add__ or __mul__. Name one with --class.")
    # A subclass that adds ops is a later stage of the engine. One that adds none is a Parameter.
    candidates = [x for x in candidates if _adds_ops(x, arrays)] or candidates
    candidates = [x for x in candidates if not any(x in y.__mro__[1:] for y in candidates)]
    usual = ("Tensor",) if arrays else ("Value", "Scalar")
    candidates = [x for x in candidates if x.__name__ in usual] or candidates
    if len(candidates) > 1:
        names = ", ".join(x.__name__ for x in candidates)
        raise UnusableError(f"It has several engines: {names}. Choose one with --class.")
    return candidates[0]


def other_engines(module: ModuleType, engine: type, arrays: bool) -> list[str]:
    """The names of the file's other classes that look like engines."""
    classes = dict.fromkeys(x for x in vars(module).values() if isinstance(x, type))
    others = [x for x in classes if x not in engine.__mro__ and _is_a_node(x, module)]
    return [x.__name__ for x in others if _adds_ops(x, arrays)]


def _adds_ops(candidate: type, arrays: bool) -> bool:
    ops = {*_OPERATORS, *(form.op for form in catalogue(arrays)), "backward"}
    return not ops.isdisjoint(vars(candidate))


def _is_a_node(candidate: type, module: ModuleType) -> bool:
    """Whether the class can add or multiply, and is the student's own and no library's."""
    if not any(hasattr(candidate, x) for x in (*_OPERATORS[:2], *BASICS, "mul")):
        return False
    try:
        home = Path(inspect.getfile(candidate))
    except (TypeError, OSError):
        return False
    return home.is_relative_to(Path(inspect.getfile(module)).parent)


def _is_usable(candidate: type, arrays: bool) -> bool:
    try:
        Subject(candidate, {}, arrays)
    except UnusableError:
        return False
    return True
