"""Run one program on the engine, and compare what it gives with the right answers."""

from __future__ import annotations

import dis
import functools
import textwrap
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType, TracebackType

import numpy as np

from autograd_lite.core.floats import Array, abridged
from autograd_lite.engine import Node
from autograd_lite.testing.grading.programs import Program
from autograd_lite.testing.grading.subject import FAILURES, PROGRAM, Scope, Subject, evaluate, run

_RUNS = 30  # A fault that depends on the order of a set shows in about half of all runs.


class NoResultError(Exception):
    """An op has lost its `return`."""


@dataclass
class Reading:
    """What an expression gave, and what it should give."""

    expression: str
    got: Array | None  # A gradient of None counts as zero.
    right: Array
    tolerance: float

    @property
    def allowed(self) -> float:
        return self.tolerance * max(1.0, float(np.abs(self.right).max()))

    def agrees(self, other: Array | float) -> bool:
        """Whether the engine gave these numbers."""
        got = np.zeros(np.shape(other)) if self.got is None else self.got
        if got.shape != np.shape(other) and not got.size == np.size(other) == 1:
            return False
        return bool(np.abs(got - other).max() <= self.allowed)

    def assertion(self) -> str:
        if self.got is None:
            return f"assert {self.expression} is not None"
        if self.got.shape != self.right.shape and self.got.size * self.right.size != 1:
            return f"assert np.shape({self.expression}) == {self.right.shape}"
        right, allowed = np.round(self.right, 6).tolist(), f"{self.allowed * 0.6:.1g}"
        if self.right.shape:
            return f"assert np.allclose({self.expression}, {right}, rtol=0, atol={allowed})"
        return f"assert abs({self.expression} - {right}) < {allowed}".replace("- -", "+ ")

    def __str__(self) -> str:
        got = None if self.got is None else abridged(self.got)
        return f"{self.expression} is {got}, but should be {abridged(self.right)}."


@dataclass
class Trial:
    """One run of a program. It stops at the first error, or else reads all the numbers."""

    subject: Subject
    program: Program
    tolerance: float
    is_declined: bool = False  # The engine does not offer what the program needs.
    went_back: bool = False
    error: BaseException | None = None
    values: dict[Node, Reading] = field(default_factory=dict)
    gradients: dict[Node, Reading] = field(default_factory=dict)
    scope: Scope = field(default_factory=dict)

    def forward(self) -> Trial:
        subject, program = self.subject, self.program
        self.scope = subject.scope()
        try:
            run(self._leaves(), self.scope)
            self.is_declined = not all(self._value(x).agrees(x.raw) for x in program.leaves)
        except FAILURES:  # Some engines hold only matrices.
            self.is_declined = True
        if self.is_declined:
            return self
        try:
            run(program.lines(), self.scope)
            root = evaluate("y", self.scope)
            if root is None:
                raise NoResultError
            self.is_declined = not subject.is_node(root)  # A plain number has no gradient.
            if not self.is_declined:
                self.values = {x: self._value(x) for x in (program.root, *program.leaves)}
        except FAILURES as error:
            self.error = error
        return self

    def backward(self) -> Trial:
        if self.is_declined or self.has_failed:
            return self
        self.went_back = True
        try:
            run([self.subject.spell("backward", "y")], self.scope)
            for x in self.program.leaves:
                expression, got = self.subject.gradient(self.program.names[x], self.scope)
                right = np.asarray(self.program.gradients[x])
                self.gradients[x] = Reading(expression, got, right, self.tolerance)
        except NotImplementedError:
            self.is_declined = True
        except FAILURES as error:
            self.error = error
        return self

    def again(self, program: Program) -> Trial:
        """A new trial of this program, on the same engine."""
        return Trial(self.subject, program, self.tolerance).forward().backward()

    @functools.cached_property
    def is_flaky(self) -> bool:
        """Whether the program that failed here passes on another run."""
        # A set orders nodes by their addresses. We keep each run, so that the next gets new ones.
        runs = [self.again(self.program) for _ in range(_RUNS)]
        return not all(x.has_failed for x in runs)

    def _leaves(self) -> list[str]:
        names = self.program.names
        return [f"{names[x]} = {self.subject.leaf(x.raw)}" for x in self.program.leaves]

    def _value(self, node: Node) -> Reading:
        expression = self.subject.spell("value", self.program.names[node])
        got = self.subject.numbers(expression, self.scope)
        return Reading(expression, got, np.asarray(node.raw), self.tolerance)

    @property
    def wrong(self) -> list[tuple[Node, Reading]]:
        readings = [*self.values.items(), *self.gradients.items()]
        return [(node, x) for node, x in readings if not x.agrees(x.right)]

    @property
    def has_failed(self) -> bool:
        return not self.is_declined and bool(self.error or self.wrong)

    def source(self) -> str:
        """The program, with an `assert` that fails as this trial did."""
        lines = [*self._leaves(), *self.program.lines()]
        if self.went_back:
            lines.append(self.subject.spell("backward", "y"))
        if self.error:
            right = np.asarray(self.program.root.raw)
            reading = Reading(self.subject.spell("value", "y"), right, right, self.tolerance)
        else:
            reading = self.wrong[0][1]
        lines.append(reading.assertion())
        if self.is_flaky:
            body = textwrap.indent("\n".join([*lines, "runs.append(y)"]), "    ")
            lines = ["runs = []  # It fails only on some runs.", "for _ in range(1000):", body]
        return self.subject.standing_alone(lines)

    def evidence(self) -> list[str]:
        if self.error:
            return [described(self.error)]
        node, reading = self.wrong[0]
        if self.went_back:
            working = [f"  {line}" for line in self.program.chain_rule(node)]
            return [f"{reading} By the chain rule:", *working]
        if node is not self.program.root:
            return [f"{reading} An op must not change its operands."]
        return [str(reading)]


def engine_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    """The frames and line numbers in the traceback that come after our program's own."""
    frames = list(traceback.walk_tb(error.__traceback__))
    ours = [at for at, (frame, _) in enumerate(frames) if frame.f_code.co_filename == PROGRAM]
    return frames[ours[-1] + 1 :] if ours else []


def _is_numpys(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("numpy")


def is_deliberate(error: BaseException) -> bool:
    """Whether the engine's author wrote the `raise` or the `assert` that made this error."""
    last: TracebackType | None = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or not engine_frames(error) or _is_numpys(last.tb_frame):
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def lacks_an_argument(error: BaseException | None) -> bool:
    return isinstance(error, TypeError) and "required positional argument" in str(error)


def place_of(error: BaseException | None) -> str:
    """The engine's line that raised the error. For a RecursionError, that would be chance."""
    if error is None or isinstance(error, RecursionError):
        return ""
    for frame, number in reversed(engine_frames(error)):
        if not _is_numpys(frame):
            return f"line {number} of {Path(frame.f_code.co_filename).name}"
    return ""


def described(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "It raises RecursionError."
    if isinstance(error, NoResultError):
        return "The op returns None. Has it lost its `return`?"
    place = f" at {place_of(error)}" if place_of(error) else ""
    return f"It raises {type(error).__name__}{place}: {str(error).strip()}"
