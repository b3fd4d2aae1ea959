"""Source code for a function that was given to `grade`, so that a printed program runs alone."""

from __future__ import annotations

import ast
import inspect
import linecache
from types import CodeType, FunctionType, ModuleType

from autograd_lite.engine import Function


def definition(name: str, function: Function, engine: object) -> list[str]:
    """Lines that make `name` stand for `function`, or a comment where that cannot be done."""
    engine_name = getattr(engine, "__name__", "")
    path = getattr(function, "__qualname__", "")
    if function is engine or (path.startswith(f"{engine_name}.") and "<" not in path):
        return [f"{name} = {path if function is not engine else engine_name}"]
    comment = [f"# {name} is the function that you gave to grade."]
    if not isinstance(function, FunctionType) or (tree := _syntax(function.__code__)) is None:
        return comment
    lines, outside = [], inspect.getclosurevars(function)
    for word, thing in {**outside.globals, **outside.nonlocals}.items():
        if isinstance(thing, ModuleType):
            lines.append(f"import {thing.__name__} as {word}".replace(f"{word} as {word}", word))
        elif thing is engine:
            lines += [f"{word} = {engine_name}"] * (word != engine_name)
        elif isinstance(thing, str | int | float):
            lines.append(f"{word} = {thing!r}")
        else:
            lines.append(f"# {name} also needs your {word}.")
    if isinstance(tree, ast.Lambda):
        return [*lines, f"{name} = {ast.unparse(tree)}"]
    tree.name, tree.decorator_list, tree.returns = name, [], None
    for argument in tree.args.args:
        argument.annotation = None  # It may name a type that the program has not imported.
    return [*lines, ast.unparse(tree)]


def _syntax(code: CodeType) -> ast.Lambda | ast.FunctionDef | None:
    """The one function that starts on this code's line, and uses the same names."""
    try:
        module = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        return None
    wanted = {*code.co_names, *code.co_freevars, *code.co_varnames}
    found = [
        tree
        for tree in ast.walk(module)
        if isinstance(tree, ast.Lambda | ast.FunctionDef) and tree.lineno == code.co_firstlineno
    ]
    if len(found) > 1:
        found = [tree for tree in found if _names(tree) == wanted]
    return found[0] if len(found) == 1 else None


def _names(tree: ast.AST) -> set[str]:
    fields = ("id", "attr", "arg")
    parts = [part for part in ast.walk(tree) if not isinstance(part, ast.keyword)]
    return {getattr(part, field) for part in parts for field in fields if hasattr(part, field)}
