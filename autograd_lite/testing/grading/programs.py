"""A short program. Our engine runs it as it is built, and so knows the right answers."""

from __future__ import annotations

import functools
import string

import numpy as np

import autograd_lite as ag
from autograd_lite.core.floats import Array, Shape, abridged
from autograd_lite.engine import Node, topological_order
from autograd_lite.testing.grading.forms import Form
from autograd_lite.testing.replay import Replay


def leaf(numbers: Array) -> Node:
    return ag.Tensor(np.round(numbers, 6) + 0.0)


def weights(shape: Shape) -> Node:
    """A leaf whose entries differ in size and sign, so that a misplaced gradient shows."""
    places = np.arange(np.prod(shape)).reshape(shape)
    return leaf((-1.5 - 0.25 * places) * (-1) ** places)


class Program:
    """Each step applies a form to leaves or to earlier results. The last result is the root."""

    def __init__(self) -> None:
        self.steps: dict[Node, tuple[Form, tuple[Node, ...]]] = {}

    def apply(self, form: Form, *operands: Node) -> Node:
        root: Node = form(*operands)
        self.root, self.steps[root] = root, (form, operands)
        return root

    def closed(self, closer: Form | None) -> Program:
        """A copy with only the steps that the root needs, and then `closer` on an array."""
        needed, program = set(topological_order([self.root])), Program()
        program.root = self.root
        program.steps = {result: step for result, step in self.steps.items() if result in needed}
        if closer is not None and self.root.size > 1:
            extra = [weights(self.root.shape) for _ in closer.shapes[1:]]
            program.apply(closer, self.root, *extra)
        return program

    @functools.cached_property
    def leaves(self) -> list[Node]:
        used = [x for _, operands in self.steps.values() for x in operands]
        return [x for x in dict.fromkeys(used) if x not in self.steps]

    @functools.cached_property
    def names(self) -> dict[Node, str]:
        results = {x: f"t{at}" for at, x in enumerate(self.steps, 1)}
        return dict(zip(self.leaves, string.ascii_lowercase)) | results | {self.root: "y"}

    @functools.cached_property
    def gradients(self) -> dict[Node, Array]:
        return Replay(self.root).gradients()

    def lines(self) -> list[str]:
        """The steps, in the engine's spelling."""
        return [
            f"{self.names[result]} = {form.source(*(self.names[x] for x in operands))}"
            for result, (form, operands) in self.steps.items()
        ]

    def derivation(self) -> str:
        """The first step's derivatives, as formulas."""
        form, operands = next(iter(self.steps.values()))
        kind = ag.Tensor if any(form.shapes) else ag.Value
        result = form(*(kind(x.raw, label=self.names[x]) for x in operands))
        result.label = self.names[next(iter(self.steps))]
        return str(ag.derive(result))

    def chain_rule(self, wanted: Node) -> list[str]:
        """The working from the root back to this leaf, with a line for each node on the way."""
        on_the_way = {wanted: None}
        for result, (_, operands) in self.steps.items():
            if any(x in on_the_way for x in operands):
                on_the_way[result] = None
        return [self._working(node) for node in reversed(on_the_way) if node is not self.root]

    def _working(self, node: Node) -> str:
        name, symbols, numbers = self.names[node], [], []
        for user, (form, operands) in self.steps.items():
            for at in [at for at, x in enumerate(operands) if x is node]:
                symbols.append(f"dy/d{self.names[user]} * d{self.names[user]}/d{name}")
                if not (user.shape or node.shape):
                    slope = ag.grad(form, at)(*(x.raw for x in operands))
                    numbers.append(f"{abridged(self.gradients[user])} * {abridged(slope)}")
        parts = [f"dy/d{name}", " + ".join(symbols)]
        if len(numbers) == len(symbols):
            parts.append(" + ".join(numbers))
        return " = ".join([*parts, abridged(self.gradients[node])])
