"""Steps that are traced once and then run as a compiled loop. `fit` imports this on first use."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from autograd_lite import Tensor, TraceError, Value
from autograd_lite.compiler.building import BuildError, check_compiler
from autograd_lite.compiler.doubts import doubts
from autograd_lite.compiler.program import Program, lower
from autograd_lite.compiler.runner import Runner
from autograd_lite.engine import raw
from autograd_lite.graph.tracing import Trace
from nn.layers.module import Module
from nn.training.backend_choice import choose_backend
from nn.training.repeatable import require_repeatable

_CHUNK_ENTRIES = 2**20  # One call of a compiled loop holds so many inputs, masks and outputs.
_CHUNK_WORK = 2**27  # It computes so many entries, while a progress bar and Ctrl-C wait for it.


class CompiledStep:
    """A model's step for one shape of batch, lowered once, with a runner for each back end."""

    def __init__(
        self, model: Module, step: Callable[..., object], x: Tensor, y: Tensor, is_users: bool
    ) -> None:
        try:
            trace = Trace(step, x, y, Value(0.01, "rate"))
            if is_users:
                require_repeatable(model, trace, step)
        except TraceError as error:
            raise TraceError(
                f'{error} Or leave out compile\'s backend, so that your code runs as "eager".'
            ) from error
        outputs, updates = trace.result
        count = doubts(trace, [*outputs, *updates.values()])
        self.program, self.has_doubts = lower(trace, outputs + count, updates), bool(count)
        self.chunk_length = _chunk_length(self.program)
        self._runners: dict[str, Runner] = {}
        self._choices: dict[int, tuple[str, str]] = {}

    def choice(self, runs: int) -> tuple[str, str]:
        """The back end that "auto" stands for in an epoch of so many runs, and the reason."""
        if runs not in self._choices:
            backend, reason = choose_backend(self.program, runs)
            if backend == "c":
                try:
                    check_compiler()
                    self.runner("c")
                except (BuildError, NotImplementedError) as error:
                    cause = str(error).partition(". ")[0]
                    backend, reason = "numpy", cause[0].lower() + cause[1:]
            self._choices[runs] = backend, reason
        return self._choices[runs]

    def runner(self, backend: str) -> Runner:
        if backend not in self._runners:
            self._runners[backend] = Runner(self.program, backend, "train", loop=True)
        return self._runners[backend]

    def is_stale(self) -> bool:
        """Whether a node that the step reads has been given data of another shape."""
        return any(runner.is_stale() for runner in self._runners.values())


def _chunk_length(program: Program) -> int:
    """How many batches one call of the compiled loop should take."""
    entries = sum(np.size(raw(item)) for item in [*program.arguments, *program.outputs])
    work = sum(step.size for step in program.steps) + 1
    # Each call copies the weights, so a large model takes more batches for one copy.
    room = max(_CHUNK_ENTRIES, 8 * sum(node.size for node in program.held))
    return int(max(1, min(room // (entries + 64), _CHUNK_WORK // work)))
