"""Run a program on a back end: quickly if that gives no NaN, and otherwise again with care."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from autograd_lite.compiler.numpy_source import NumpySource
from autograd_lite.compiler.program import Program
from autograd_lite.core.floats import Array, form
from autograd_lite.engine import Node, Operand, has_nan


class Code(Protocol):
    """What each back end makes of a program."""

    text: str

    def once(self, arguments: list[Operand]) -> Sequence[Operand]:
        """The outputs of one run."""

    def repeat(self, streams: list[Array]) -> Sequence[Operand]:
        """One run for each row of the streams: each output stacked, and then the last updates."""


class Runner:
    """Compiles a program for one run a call or, if `loop`, for many."""

    def __init__(self, program: Program, backend: str, name: str, loop: bool) -> None:
        self.program, self.backend, self.name, self.loop = program, backend, name, loop
        self.quick = self._compile(careful=False)
        self._held_forms = [form(node.raw) for node in program.held.values()]

    @functools.cached_property
    def careful(self) -> Code:
        return self._compile(careful=True)

    def _compile(self, careful: bool) -> Code:
        if self.backend == "numpy":
            return NumpySource(self.program, self.name, self.loop, careful)
        from autograd_lite.compiler.native import NativeLoop  # Most programs never load it.

        return NativeLoop(self.program, careful)

    def is_stale(self) -> bool:
        """Whether a node that the program reads has been given data of another shape."""
        return [form(node.raw) for node in self.program.held.values()] != self._held_forms

    def once(self, arguments: list[Operand]) -> Sequence[Operand]:
        """The outputs of one run."""
        if self.program.draws:
            arguments = arguments + [draw() for draw in self.program.draws]
        return self._checked(lambda code: code.once(arguments))

    def repeat(self, streams: list[Array]) -> tuple[list[Array], dict[Node, Operand]]:
        """One run for each row of `streams`: the outputs stacked, and the nodes' new values."""
        program = self.program
        if program.draws:
            draws = [[draw() for draw in program.draws] for _ in streams[0]]
            streams = streams + [np.array(column) for column in zip(*draws)]
        results = list(self._checked(lambda code: code.repeat(streams)))
        nodes = [program.held[x] for x in program.updates]
        return results[: len(program.outputs)], dict(zip(nodes, results[len(program.outputs) :]))

    def _checked(self, run: Callable[[Code], Sequence[Operand]]) -> Sequence[Operand]:
        try:
            results = run(self.quick)
            if not any(map(self._has_nan, results)):
                return results
        except (ArithmeticError, ValueError):
            pass
        return run(self.careful)

    def _has_nan(self, x: Operand) -> bool:
        if type(x) is float:
            return x != x
        if self.backend == "c" and x.size > 4096:  # BLAS would wake threads that compete with C's.
            return bool(np.isnan(x.min()))
        return has_nan(x)
