"""Trace a model so that its graph holds for any number of rows."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from autograd_lite.core.floats import Operand
from autograd_lite.core.mode import switch
from autograd_lite.core.node import Node, raw, topological_order
from autograd_lite.ops.reductions import count
from autograd_lite.ops.shapes import reshape_op
from nn.forward import Pass, run_forward
from nn.losses import Loss
from nn.module import Module


def trace_for_any_rows(
    model: Module, loss: Loss, example_shape: tuple[int, ...], target_shape: tuple[int, ...] | None
) -> Pass:
    """A pass whose number of rows divides no other length, so that it is recognised anywhere."""
    with switch(recording=False, origins=None):
        output_shape = model(np.ones((2, *example_shape)), training=False).shape[1:]

    def trace(rows: int) -> Pass:
        y = np.ones((rows, *(output_shape if target_shape is None else target_shape)))
        return run_forward(model, np.ones((rows, *example_shape)), y, loss)

    with switch(tracing=True, recording=True, origins=None):
        pair = nodes_of(trace(2))
        lengths = {n for node in pair for x in (node, *node.operands) for n in np.shape(raw(x))}
        rows = next(n for n in itertools.count(5, 2) if all(length % n for length in lengths - {0}))
        return _with_rows_as_a_node(trace(rows), pair)


def nodes_of(run: Pass) -> list[Node]:
    # A cross-entropy reads the logits, so the loss may not depend on the prediction itself.
    return topological_order([run.prediction, run.loss])


def _with_rows_as_a_node(run: Pass, pair: list[Node]) -> Pass:
    """Code that says `len(x)` leaves a number in the graph. A trace of two rows shows us which."""
    order, n = nodes_of(run), count(run.x, axis=(0,))
    new: dict[Node, Node] = {}
    for node, twin in zip(order, pair):
        op = node.op or twin.op
        if op is None:
            continue
        same_settings = op is reshape_op or node.settings == twin.settings
        operands = [
            new.get(x, x)
            if isinstance(x, Node) and (x.op or x.requires_grad or x is run.x or x is run.y)
            else _in_terms_of(n, x, raw(other))
            for x, other in zip(node.operands, twin.operands)
        ]
        if node.op is not twin.op or not same_settings or any(x is None for x in operands):
            raise ValueError(
                f"No formula can be printed for {op.name}: what it does here changes with the "
                "number of rows, or from run to run. Use ag.mean for averages, and -1 in shapes."
            )
        new[node] = op.apply(tuple(operands), node.settings)
        new[node].requires_grad = node.requires_grad

    def moved(record: Any, *fields: str) -> Any:
        nodes = {name: getattr(record, name) for name in fields}
        return replace(record, **{name: new.get(x, x) for name, x in nodes.items()})

    calls = [moved(call, "input", "output", "before_activation") for call in run.calls]
    freed: Pass = moved(run, "prediction", "loss")
    return replace(freed, calls=calls)


def _in_terms_of(n: Node, constant: Operand, for_two_rows: Any) -> Operand | None:
    value = raw(constant)
    if np.array_equal(value, for_two_rows, equal_nan=True):
        return constant
    if np.shape(value):  # such as a column of ones, whose length the printer will recognise
        is_uniform = len(np.unique(np.append(value, for_two_rows))) == 1
        return value if is_uniform else None
    if math.isclose(value / n.raw, for_two_rows / 2, rel_tol=1e-12):
        return n * float(for_two_rows / 2)
    if math.isclose(value * n.raw, for_two_rows * 2, rel_tol=1e-12):
        return float(for_two_rows * 2) / n
    return None
