"""Cases that a right engine may still fail. Failing one makes an engine fragile, and not wrong."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from autograd_lite.core.floats import abridged
from autograd_lite.testing.grading.forms import Form
from autograd_lite.testing.grading.report import Finding
from autograd_lite.testing.grading.subject import FAILURES, Subject, calls, run
from autograd_lite.testing.grading.trials import described, is_deliberate

# Each row has an op, its arguments, the value of `a`, and the least and the most that its gradient
# may be. At a kink, any slope between those on its two sides is valid.
_POINTS = [
    ("power", ("a", "0"), 0.0, 0, 0),
    ("power", ("a", "2"), 0.0, 0, 0),
    ("tanh", ("a",), 400.0, 0, 0),
    ("tanh", ("a",), -400.0, 0, 0),
    ("sigmoid", ("a",), -800.0, 0, 0),
    ("sigmoid", ("a",), 800.0, 0, 0),
    ("softplus", ("a",), 800.0, 1, 1),
    ("silu", ("a",), -800.0, 0, 0),
    ("softmax", ("a",), 800.0, 0, 0),
    ("log_softmax", ("a",), 800.0, 0, 0),
    ("relu", ("a",), 0.0, 0, 1),
    ("leaky_relu", ("a",), 0.0, 0, 1),
    ("abs", ("a",), 0.0, -1, 1),
    ("maximum", ("a", "a"), 1.5, 1, 1),
    ("minimum", ("a", "a"), 1.5, 1, 1),
]


@dataclass
class HardCase:
    """The `lines` compute `y` from the leaf `a`, whose gradient must then lie in a range."""

    name: str
    op: str | None
    start: float
    lines: list[str]
    low: float
    high: float
    passes: int = 1  # A second backward pass may also be refused.
    entries: int = 1


def fragilities(subject: Subject, forms: Sequence[Form], closer: Form | None) -> Iterator[Finding]:
    """Try the cases that these forms allow, and stop at the first failure of each op."""
    if closer is not None and len(closer.shapes) > 1:  # The engine has no sum or mean.
        return
    ending = [f"y = {closer.source('y')}"] if closer else []
    failed = set()
    for case in _cases(subject, forms, ending):
        if (case.op or case.name) not in failed and (finding := _tried(subject, case, ending)):
            failed.add(case.op or case.name)
            yield finding
    for add in _written(forms, "add", ("a", "b")):
        yield from _slow_diamonds(subject, add, ending)


def _written(forms: Sequence[Form], op: str, arguments: tuple[str, ...]) -> list[Form]:
    """The engine's way to write this op on these arguments, if it has one."""
    nodes = sum(x in ("a", "b") for x in arguments)
    return [
        replace(x, arguments=arguments)
        for x in forms
        if x.op == op and (len(x.arguments), len(x.shapes)) == (len(arguments), nodes)
    ][:1]


def _cases(subject: Subject, forms: Sequence[Form], ending: list[str]) -> Iterator[HardCase]:
    for op, arguments, start, low, high in _POINTS:
        for form in _written(forms, op, arguments):
            text = form.source("a")
            yield HardCase(f"{text} at {start:g}", op, start, [f"y = {text}"], low, high)
    for op in "max", "min":
        for form in _written(forms, op, ("a",)):
            yield HardCase("a tie", op, 1.5, [f"y = {form.source('a')}"], 1, 1, entries=2)
    for add in _written(forms, "add", ("a", "b")):
        twice = f"y = {add.source('a', 'a')}"
        yield HardCase("a chain of 1,500 ops", None, 0.5, _loop(add, "a", 1500), 1501, 1501)
        # The second pass may add to the first one's gradients, or replace them.
        yield HardCase("a second backward", None, 0.5, _loop(add, "a", 3), 4, 8, passes=2)
        again = [twice, *ending, subject.spell("backward", "y"), twice]
        yield HardCase("a second graph on the same leaf", None, 0.5, again, 2, 4)
        if hasattr(subject.node, "__iadd__"):
            yield HardCase("y += a", "add", 0.5, [twice, "y += a"], 3, 3)


def _loop(add: Form, term: str, times: int) -> list[str]:
    return ["y = a", f"for _ in range({times}):\n    y = {add.source('y', term)}"]


def _leaf(subject: Subject, start: float, entries: int = 1) -> str:
    return f"a = {subject.leaf(np.full((1, entries) if subject.arrays else (), start))}"


def _tried(subject: Subject, case: HardCase, ending: list[str]) -> Finding | None:
    lines = [_leaf(subject, case.start, case.entries), *case.lines, *ending]
    lines += [subject.spell("backward", "y")] * case.passes
    scope, expression = subject.scope(), subject.spell("grad", "a")
    slack = subject.tolerance * max(1, case.high)
    try:
        run(lines, scope)
        expression, got = subject.gradient("a", scope)
        total = 0.0 if got is None else float(got.sum())
        if case.low - slack <= total <= case.high + slack:
            return None
        right = f"from {case.low} to {case.high}" if case.low < case.high else case.low
        what = "adds up to" if subject.arrays else "is"
        evidence = f"{expression} {what} {abridged(total)}, but that should be {right}."
    except FAILURES as error:
        if case.passes > 1 or is_deliberate(error):
            return None
        evidence = described(error)
    if subject.arrays:
        expression = f"{expression}.sum()"
    claim = f"assert {case.low - slack:g} <= {expression} <= {case.high + slack:g}"
    program = subject.standing_alone([*lines, claim])
    return Finding("fragile", case.op, None, program, f"It fails on {case.name}.", (evidence,))


def _slow_diamonds(subject: Subject, add: Form, ending: list[str]) -> Iterator[Finding]:
    """A backward pass that follows every path is right, but its time doubles with each diamond."""

    def doubled(times: int) -> list[str]:
        return [_leaf(subject, 0.5), *_loop(add, "y", times), *ending]

    backward, counts = subject.spell("backward", "y"), []
    for times in 6, 12:
        with contextlib.suppress(*FAILURES):
            run(doubled(times), scope := subject.scope())
            counts.append(len(calls(backward, scope)))
    if len(counts) == 2 and counts[1] > 16 * counts[0]:
        claim = "assert time.perf_counter() - start < 0.02"
        lines = ["import time", *doubled(18), "start = time.perf_counter()", backward, claim]
        title = "It is slow on diamonds: each one doubles the time of the backward pass."
        evidence = f"It makes {counts[1]:,} calls for 12 additions. Visit each node only once."
        yield Finding("fragile", None, None, subject.standing_alone(lines), title, (evidence,))
