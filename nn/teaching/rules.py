"""A model's forward graph and gradient graph, and the equations that are read off them."""

from __future__ import annotations

import copy
import functools
from typing import Any

import numpy as np

from autograd_lite.interface import (
    ROWS,
    AnyRows,
    Equations,
    Line,
    Name,
    Node,
    Shape,
    Source,
    Term,
    Trace,
    Words,
    derivative,
    say,
    switch,
    with_gradients,
)
from autograd_lite.interface import expressions as e
from nn.layers.module import Module
from nn.teaching.naming import Named
from nn.training.forward import as_nodes, forward_from
from nn.training.losses import Loss


class Rules:
    def __init__(
        self, model: Module, loss: Loss, example_shape: Shape, target_shape: Shape | None = None
    ) -> None:
        self.takes_labels = loss.on_one_hot() is not loss
        loss, target_shape = loss.on_one_hot(), None if self.takes_labels else target_shape
        if target_shape is None:
            with switch(recording=False, origins=None):
                target_shape = model(np.ones((2, *example_shape)), training=False).shape[1:]

        def trace(rows: int) -> Trace:
            x, y = (np.ones((rows, *shape)) for shape in (example_shape, target_shape))
            with switch(origins=None):
                return Trace(functools.partial(forward_from, model, loss), *as_nodes(model, x, y))

        # A cross-entropy reads the logits, so the loss may not depend on the prediction itself.
        self.rows = AnyRows(trace, lambda run: [run.x, run.y, run.prediction, run.loss])
        self.run = run = self.rows.trace.result
        self.named = named = Named(model, run)
        self.weights = {w: named.names[w][0] for w in model.parameters()}  # as get_weights has them
        self.trained = set(model.trainable_weights)
        self.gradient_names = {
            w: named.namer.derivative(named.loss, x) for w, x in self.weights.items()
        }
        # Only because nn refuses other targets may Σₖ yₖ be dropped from the softmax's signal.
        one_hot = run.y if loss.rows_sum_to_one else None
        source = Source(dict(named.names), run.loss, one_hot=one_hot).for_any(self.rows)
        # A seed of −1 gives the lecture's sign to every signal.
        self._source = with_gradients(source, named.signals | self.gradient_names, Term(-1.0))

    def equations(self, textbook: bool = True) -> tuple[Equations, dict[Node, Term]]:
        """The equations, and apart from them ∂L/∂w for each weight that the loss depends on."""
        named = self.named
        equations = Equations(self._source, copy.deepcopy(named.namer), textbook)
        fixed = (named.weights & set(named.names)) - set(self.weights)
        equations.constants.update({named.names[x][0]: x.raw for x in named.names if x in fixed})
        weights = {name: weight for weight, name in self.gradient_names.items()}
        found = {weights[x.name]: -x.right for x in equations.backward if x.name in weights}
        equations.backward = [line for line in equations.backward if line.name not in weights]
        # From the output back, as they are worked out, and a kernel before its bias.
        first_uses = {w: x.a.serial for x in reversed(named.layers) for w in x.weights}
        ordered = sorted(
            (w for w in self.weights if w in found), key=lambda w: -first_uses.get(w, 0)
        )
        return equations, {weight: found[weight] for weight in ordered}

    def gradient(self, weight: Any, slope: Term) -> Line:
        return Line(e.symbol(self.gradient_names[weight], weight.shape), slope)

    def update(self, weight: Any, slope: Term) -> Line:
        now = e.symbol(self.weights[weight], weight.shape)
        return Line(now, now + e.symbol(self.named.rate) * -slope, "←")

    def forward_notes(self) -> list[Words]:
        """What the forward pass assumes, and what it leaves out."""
        notes = [say("one-hot", self.named.y)] * self.takes_labels
        notes += map(say, dict.fromkeys(x.left_out for x in self.run.calls if x.left_out))
        enough = Line(e.symbol(ROWS), Term(self.rows.least), "≥")
        return notes + [say("enough rows", enough)] * (self.rows.least > 1)

    def backward_notes(self) -> list[Words]:
        a, delta, s = (Name(x) for x in "aδs")
        return [say("signals", delta, s, -e.symbol(derivative(self.named.loss, a)))]
