"""Run a program on a back end: quickly if that gives no NaN, and otherwise again with care."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from autograd_lite.compiler.native import NativeLoop
from autograd_lite.compiler.numpy_source import NumpySource
from autograd_lite.compiler.program import Program
from autograd_lite.core.floats import Array, form, has_nan
from autograd_lite.engine import Node, raw


class Runner:
    """Compiles a program for one run a call or, if `loop`, for many."""

    def __init__(self, program: Program, backend: str, name: str, loop: bool) -> None:
        self.program, self.backend, self.name, self.loop = program, backend, name, loop
        self.quick = self._compile(careful=False)
        self._held_forms = [form(node.raw) for node in program.held.values()]

    @functools.cached_property
    def careful(self) -> Any:
        return self._compile(careful=True)

    def _compile(self, careful: bool) -> Any:
        if self.backend == "c":
            return NativeLoop(self.program, careful)
        return NumpySource(self.program, self.name, self.loop, careful)

    def is_stale(self) -> bool:
        """Whether a node that the program reads has been given data of another shape."""
        return [form(node.raw) for node in self.program.held.values()] != self._held_forms

    def once(self, arguments: list[Any]) -> Any:
        """The outputs of one run."""
        arguments = arguments + [draw() for draw in self.program.draws]
        return self._checked(self._once, arguments)

    def repeat(self, streams: list[Array]) -> tuple[list[Array], dict[Node, Any]]:
        """One run for each row of `streams`: the outputs stacked, and the nodes' new values."""
        program = self.program
        if program.draws:
            draws = [[draw() for draw in program.draws] for _ in streams[0]]
            streams = streams + [np.array(column) for column in zip(*draws)]
        results = self._checked(self._repeat, streams)
        nodes = [program.held[x] for x in program.updates]
        return results[: len(program.outputs)], dict(zip(nodes, results[len(program.outputs) :]))

    def _checked(self, run: Any, arguments: list[Any]) -> Any:
        try:
            results = run(self.quick, arguments)
            if not any(map(self._has_nan, results)):
                return results
        except (ArithmeticError, ValueError):
            pass
        return run(self.careful, arguments)

    def _has_nan(self, x: Any) -> bool:
        if type(x) is float:
            return x != x
        if self.backend == "c" and x.size > 4096:  # BLAS would wake threads, to vie with C's
            return bool(np.isnan(x.min()))
        return has_nan(x)

    def _once(self, code: Any, arguments: list[Any]) -> Any:
        if self.backend == "c":
            outputs = zip(code(1, arguments)[0], self.program.outputs)
            return [x.item() if type(raw(like)) is float else x[0] for x, like in outputs]
        return code.function(*arguments, *[node.raw for node in self.program.held.values()])

    def _repeat(self, code: Any, streams: list[Array]) -> list[Any]:
        program = self.program
        if self.backend == "c":
            outputs, updates = code(len(streams[0]), streams)
            return [*outputs, *updates]
        rows = [
            stream.tolist() if type(argument.raw) is float else stream
            for stream, argument in zip(streams, program.arguments)
        ]
        # The loop updates in place, so it gets copies.
        held = [
            n.raw.copy() if x in program.updates and x.shape else n.raw
            for x, n in program.held.items()
        ]
        runs, updates = code.function(*rows, *held)
        return [*map(np.array, zip(*runs)), *updates]
