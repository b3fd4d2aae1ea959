"""The engine that is graded: how it spells each thing, and how to run a line of code on it."""

from __future__ import annotations

import builtins
import contextlib
import functools
import inspect
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import CodeType, FrameType, FunctionType

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.engine import Function
from autograd_lite.testing.grading.forms import ALIASES, MATRIX, Form
from autograd_lite.testing.grading.quoting import definition

PROGRAM = "<program>"  # This is the file name of our own lines in a traceback.
FAILURES = (Exception, SystemExit)  # An engine may call exit() to refuse its input.
ARRAYS_HINT = "If it holds NumPy arrays, grade it with arrays=True, or with --arrays."
Scope = dict[str, object]

_VALUES = ("data", "value", "val", "values", "array", "item()", "numpy()")
_GRADIENTS = ("grad", "gradient", "adjoint", "derivative")
_BACKWARDS = ("backward", "backprop", "backpropagate", "backwards", "back_prop", "backward_pass")
_SOUNDS_BACKWARD = re.compile(r"((run|do|full|auto)_?)?back_?(ward|prop)", re.IGNORECASE)
_NEVER_TRIED = re.compile(r"__(mod|floordiv|pos|iadd|isub|imul|itruediv|ipow)__")
_EMPTY = {"label": '""', "name": '""', "op": '""', "children": "()", "parents": "()", "prev": "()"}
_WANTS_A_GRADIENT = re.compile(r"(requires?|needs?|use|track|auto)_?grad")


class UnusableError(Exception):
    """We cannot make this class's nodes, or read them."""


class Subject:
    """`given` holds those of the functions make, value, grad and backward that the user wrote."""

    def __init__(self, engine: object, given: Mapping[str, Function], arrays: bool) -> None:
        self.engine, self.given, self.arrays = engine, given, arrays
        self.name = name_of(engine)
        self.functions = _functions_beside(engine)
        self.spellings = {"make": f"{self.name}({_constructor_arguments(engine)})"}
        self.spellings |= {role: f"{role}({{}})" for role in given}
        third = np.full(MATRIX if arrays else (), 1 / 3)
        scope = self.scope()
        try:
            self.node = scope["a"] = evaluate(self.leaf(third), scope)
            self._find("value", [f"{{}}.{x}" for x in _VALUES], scope)
            error = np.abs(self.numbers(self.spell("value", "a"), scope) / third - 1).max()
            self._find_the_backward_pass(third)
        except UnusableError:
            raise
        except FAILURES as failure:
            text = f"{self.leaf(np.round(third, 1))} cannot be made or read: {failure!r}."
            raise UnusableError(text if arrays else f"{text} {ARRAYS_HINT}") from failure
        # The least tolerance allows for float32, and for the small number that people add in a log.
        self.tolerance = float(np.clip(100 * np.nan_to_num(error), 1e-4, 0.03))

    def _find(self, role: str, spellings: Sequence[str], scope: Scope) -> None:
        """Keep the first of these spellings that reads something from the node `a`."""
        if role in self.given:
            return
        for spelling in spellings:
            with contextlib.suppress(*FAILURES):
                found = evaluate(spelling.format("a"), scope)
                if not callable(found):
                    self.spellings[role] = spelling
                    return
        raise self._lacks(spellings[0].format(""), role)

    def _find_the_backward_pass(self, numbers: Array) -> None:
        """Keep the first spelling that gets a gradient to a leaf, or else the most usual one.

        In some engines, `backward` is one node's rule, and the whole pass has another name.
        """
        given = self.spellings.get("backward")
        spellings = [given] if given else list(self._backward_spellings())
        if not spellings:
            raise self._lacks(".backward()", "backward")
        for spelling in [*spellings, spellings[0]]:
            self.spellings["backward"], scope = spelling, self.scope()
            run([f"{name} = {self.leaf(numbers)}" for name in "abc"], scope)
            with contextlib.suppress(*FAILURES):
                run(["y = a + b + c"], scope)
            self.backward_code = calls(self.spell("backward", "y"), scope)
            with contextlib.suppress(*FAILURES):  # Some engines set .grad only on the way back.
                self._find("grad", [f"{{}}.{x}" for x in _GRADIENTS], scope)
                if (gradient := self.gradient("a", scope)[1]) is not None and gradient.any():
                    return
        self._find("grad", [f"{{}}.{x}" for x in _GRADIENTS], scope)

    def _backward_spellings(self) -> Iterator[str]:
        ones = f"np.ones_like({self.spell('value', '{0}')})" if self.arrays else "1.0"
        methods = [*_BACKWARDS, *filter(_SOUNDS_BACKWARD.match, dir(self.node))]
        for name in dict.fromkeys(methods):
            if not callable(method := getattr(self.node, name, None)):
                continue
            if not any(map(_is_required, _parameters(method))):
                yield f"{{}}.{name}()"
            elif name in _BACKWARDS:  # It wants the seed, as a number or as a node.
                yield f"{{0}}.{name}({ones})"
                yield f"{{0}}.{name}({self.spell('make', ones)})"
        for name, function in self.functions.items():
            takes_a_root = sum(map(_is_required, _parameters(function))) == 1
            if takes_a_root and _SOUNDS_BACKWARD.match(name):
                yield f"{_written(name)}({{}})"

    def _lacks(self, what: str, role: str) -> UnusableError:
        return UnusableError(
            f"{self.name} has no {what}. Add it, or give testing.grade a function as {role}=."
        )

    def spell(self, role: str, text: str) -> str:
        return self.spellings[role].format(text)

    def leaf(self, numbers: Array) -> str:
        text = str(numbers.tolist())
        return self.spell("make", f"np.array({text})" if self.arrays else text)

    def ways_to_write(self, form: Form) -> Iterator[Form]:
        """The form as an operator, as a method, and as a function of the engine's file."""
        if form.spelling:
            yield form
        names, rest = (form.op, *ALIASES.get(form.op, ())), ["{}"] * (len(form.arguments) - 1)
        spellings = []  # Each comes with whether it may be meant for something else.
        for name in _matching(names, [*names, *dir(self.node)]):
            if self._has(name) and not form.is_reflected:
                spellings.append((f"{{}}.{name}({', '.join(rest)})", bool(form.spelling)))
            if isinstance(inspect.getattr_static(self.engine, name, None), staticmethod):
                spellings.append((f"{self.name}.{name}({', '.join(['{}', *rest])})", True))
        for name in _matching(names, list(self.functions)):
            spellings.append((f"{_written(name)}({', '.join(['{}', *rest])})", True))
        as_in_pytorch = [x.replace("axis", "dim").replace("dims", "dim") for x in form.arguments]
        for spelling, is_doubtful in spellings:
            named = replace(form, spelling=spelling, is_optional=form.is_optional or is_doubtful)
            yield named
            if tuple(as_in_pytorch) != form.arguments:
                yield replace(named, arguments=tuple(as_in_pytorch), meaning=form.meanings[0])

    def unused(self, spellings: Sequence[str], entered: Sequence[CodeType]) -> list[str]:
        """The public methods and functions that these spellings and their code never reach."""
        named = set(re.findall(r"\w+", " ".join([*spellings, *self.spellings.values()])))
        methods = {x: inspect.getattr_static(self.node, x, None) for x in dir(type(self.node))}
        reached = {*entered, *self.backward_code}
        unused = [
            name
            for name, x in [*methods.items(), *self.functions.items()]
            if inspect.isroutine(x)
            and not inspect.isdatadescriptor(x)
            and (not name.startswith("_") or _NEVER_TRIED.match(name))
            and not {name, _written(name)} & named
            and _own_code(x) not in reached
            and name != "zero_grad"
        ]
        return list(dict.fromkeys(unused))

    def _has(self, name: str) -> bool:
        try:
            return hasattr(self.node, name)
        except FAILURES:  # It is a property that fails.
            return True

    def scope(self) -> Scope:
        functions = {_written(name): x for name, x in self.functions.items()}
        return {**functions, "np": np, self.name: self.engine, **self.given}

    def numbers(self, expression: str, scope: Scope) -> Array:
        found = evaluate(expression, scope)
        if found is None:
            raise TypeError(f"{expression} is None")
        numbers: Array = np.asarray(found, dtype=float).copy()
        return numbers

    def is_node(self, thing: object) -> bool:
        if isinstance(thing, np.ndarray | np.generic | int | float | tuple | list):
            return False
        return isinstance(thing, type(self.node)) or any(hasattr(thing, x) for x in _BACKWARDS)

    def gradient(self, name: str, scope: Scope) -> tuple[str, Array | None]:
        """The expression that reads this node's gradient, and what it gives."""
        expression = self.spell("grad", name)
        try:
            found = evaluate(expression, scope)
        except (AttributeError, KeyError):  # No gradient has reached the node.
            found = None
        if found is None:
            return expression, None
        if self.is_node(found):
            expression = self.spell("value", expression)
        return expression, self.numbers(expression, scope)

    def standing_alone(self, lines: Sequence[str]) -> str:
        """These lines, after the definitions that they need."""
        text, start = "\n".join(lines), []
        called = set(re.findall(r"(?<![\w.])(\w+)\(", text))
        for role, function in self.given.items():
            if role in called:
                start += definition(role, function, self.engine)
        for name in self.functions:
            if _written(name) in called and name not in self.given:
                start.append(f'{_written(name)} = {self.name}.__init__.__globals__["{name}"]')
        if re.search(r"\bnp\.", text):
            start.insert(0, "import numpy as np")
        return "\n".join([*dict.fromkeys(start), text])


@functools.lru_cache(4096)
def _compiled(source: str, mode: str) -> CodeType:
    code: CodeType = compile(source, PROGRAM, mode)
    return code


def evaluate(expression: str, scope: Scope) -> object:
    return eval(_compiled(expression, "eval"), scope)


def run(lines: Sequence[str], scope: Scope) -> None:
    for line in lines:
        exec(_compiled(line, "exec"), scope)


def calls(line: str, scope: Scope) -> list[CodeType]:
    """Run this line, and list the Python functions that it enters, even if it fails."""
    entered: list[CodeType] = []
    code, profiler = _compiled(line, "exec"), sys.getprofile()

    def note(frame: FrameType, event: str, _: object) -> None:
        if event == "call":
            entered.append(frame.f_code)

    if profiler is None:  # We must not displace one that the user is running.
        sys.setprofile(note)
    try:
        exec(code, scope)
    except FAILURES:
        pass
    finally:
        if profiler is None:
            sys.setprofile(None)
    return entered[1:]


def _own_code(function: object) -> CodeType | None:
    """A function that another one has made, as a decorator does, shares its code with others."""
    if isinstance(function, FunctionType):
        function = inspect.unwrap(function)
    return None if getattr(function, "__closure__", None) else getattr(function, "__code__", None)


def _matching(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    """Those of the public `names` that spell a wanted one, as leakyReLU spells leaky_relu."""
    public = [x for x in dict.fromkeys(names) if not x.startswith("_") and not x.endswith("_")]
    return [x for word in wanted for x in public if _letters(x) == _letters(word)]


def name_of(engine: object) -> str:
    name = getattr(engine, "__name__", "")
    return name if name.isidentifier() else "engine"


def _written(name: str) -> str:
    """The name of an engine's function in our programs, which also need Python's own `abs`."""
    return f"my_{name}" if hasattr(builtins, name) else name


def _letters(name: str) -> str:
    return name.lower().replace("_", "")


def _functions_beside(engine: object) -> dict[str, FunctionType]:
    """The functions of the engine's own file."""
    names = getattr(getattr(engine, "__init__", None), "__globals__", {})
    return {
        name: x
        for name, x in names.items()
        if isinstance(x, FunctionType) and x.__globals__ is names
    }


def _parameters(function: object) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())  # type: ignore[arg-type]
    except (TypeError, ValueError):  # A function that is written in C may have no signature.
        return []


def _constructor_arguments(engine: object) -> str:
    """What makes a leaf: its number, at {}, and whatever else the constructor insists on."""
    arguments = []
    for at, parameter in enumerate(_parameters(engine)):
        name, is_required = parameter.name, _is_required(parameter)
        if _WANTS_A_GRADIENT.match(name) and parameter.default is not True:
            arguments.append(f"{name}=True")
        elif is_required and name.strip("_") in _EMPTY:
            arguments.append(f"{name}={_EMPTY[name.strip('_')]}")
        elif not any("{}" in x for x in arguments):
            arguments.append(f"{name}={{}}" if at else "{}")
    return ", ".join(arguments) or "{}"


def _is_required(parameter: inspect.Parameter) -> bool:
    return parameter.default is parameter.empty and parameter.kind < parameter.VAR_POSITIONAL
