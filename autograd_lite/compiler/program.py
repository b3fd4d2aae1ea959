"""A traced graph, lowered to the few kinds of step that the back ends know."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_lite.compiler.batching import batch_scalars
from autograd_lite.core.floats import FLOAT64, Array, Operand, form
from autograd_lite.core.mode import mode
from autograd_lite.core.node import NO_SETTINGS, Node, nodes_among, raw, record, topological_order
from autograd_lite.core.op import CATALOGUE, Function, Op
from autograd_lite.ops.arithmetic import multiply, power
from autograd_lite.ops.linalg import chain_matmul
from autograd_lite.ops.piecewise import where
from autograd_lite.ops.reductions import max_op, min_op, sum_op
from autograd_lite.ops.shapes import (
    broadcast_axes,
    cast,
    reshape_like,
    reshape_op,
    shape_of,
    stack_op,
    unbroadcast,
)  # fmt: skip
from autograd_lite.simplify import Simplifier

_DRAW = Op("draw", np.zeros, ())


def drawn(draw: Callable[[], Array], like: Node) -> Operand:
    """A random constant shaped like `like`. Compiled code calls `draw` anew at each run."""
    if not mode.tracing:
        return draw()
    return record(_DRAW, (), (np.ones(like.shape, like.dtype),), {"draw": draw}, False)


@dataclass
class Program:
    arguments: list[Node]  # new at each run: the caller's first, then one for each of `draws`
    draws: list[Callable[[], Array]]
    held: dict[Node, Node]  # an input, and the user's node from which it is read
    steps: list[Node]
    outputs: list[Operand]
    updates: dict[Node, Operand]  # a held input, and its value at the next run of a loop

    def guarded_steps(self) -> set[Node]:
        """The steps that feed an op which can turn a NaN into a number.

        Elsewhere the plain product can stand in for the chain rule's, since a NaN that it makes
        will show in the results.
        """
        feeding: set[Node] = set()
        for node in reversed(self.steps):
            op: Any = node.op
            if node in feeding or op.boolean or op is power or CATALOGUE.get(op.name) is not op:
                feeding.update(nodes_among(node.operands))
            elif op is where:
                feeding.update(nodes_among(node.operands[:1]))
        return feeding


def lower(
    arguments: Sequence[Node],
    outputs: Sequence[Operand],
    updates: dict[Node, Operand],
    first_serial: int,
) -> Program:
    """The program that computes `outputs` and `updates`, which were traced from `first_serial`."""
    results = [*outputs, *updates.values()]
    order = topological_order([*results, *updates], first_serial)
    lowering = _Lowering()
    inputs = [x for x in order if x.op is None or x.op is _DRAW or x.serial < first_serial]
    for node in [*arguments, *inputs]:
        lowering.new[node] = record(None, (), (node.raw,), NO_SETTINGS, False)
        lowering.new[node].label = node.label
    # Batching comes first, since it leaves far fewer nodes to simplify.
    steps = [node for node in order if node not in lowering.new]
    if (batched := batch_scalars(lowering.new, steps, results)) is not None:
        results, order = batched, topological_order(batched, first_serial)
    lowering.run(order)
    results = [lowering.of(result) for result in results]

    given, random = set(arguments), [x for x in inputs if x.op is _DRAW]
    return Program(
        arguments=[lowering.new[x] for x in [*arguments, *random]],
        draws=[x.settings["draw"] for x in random],
        held={lowering.new[x]: x for x in inputs if x not in given and x.op is not _DRAW},
        steps=[node for node in topological_order(results) if node.op is not None],
        outputs=results[: len(outputs)],
        updates=dict(zip([lowering.new[x] for x in updates], results[len(outputs) :])),
    )


class _Lowering(Simplifier):
    """Shapes are fixed now, so what depends only on them becomes a constant or a plainer op."""

    def expansion(self, op: Op) -> Function | None:
        return op.definition

    def make(self, op: Op, operands: tuple[Any, ...], settings: Any, value: Any) -> Operand:
        if op.elementwise and (type(value) is float or form(value) == ((), FLOAT64)):
            return super().make(op, operands, settings, value)
        if op.like is not None and type(like := raw(operands[op.like])) is not float:
            like = np.broadcast_to(like.dtype.type(0), like.shape)
            operands = (*operands[: op.like], like, *operands[op.like + 1 :])
        elif op.like is not None:
            operands = (*operands[: op.like], 0.0, *operands[op.like + 1 :])

        x = operands[0]
        if op is unbroadcast:
            if axes := broadcast_axes(shape_of(x), shape_of(value)):
                x = self._new(sum_op, x, axis=axes, keepdims=x.ndim == np.ndim(value))
                x = self._new(reshape_op, x, shape=shape_of(value))
            return self._new(cast, x, dtype=getattr(value, "dtype", float))
        if op is reshape_like or (
            op in (sum_op, max_op, min_op) and np.size(raw(x)) == np.size(value) > 0
        ):
            op, operands, settings = reshape_op, (x,), {"shape": shape_of(value)}
        if op is multiply and (cheaper := self._scale_a_factor(operands, value)) is not None:
            return cheaper

        # Convert a float once, rather than in each array op that reads it.
        if type(value) is not float and op not in (cast, stack_op):
            operands = tuple(
                self._new(cast, x, dtype=value.dtype)
                if isinstance(x, Node) and type(x.raw) is float
                else x
                for x in operands
            )
        return super().make(op, operands, settings, value)

    def _scale_a_factor(self, operands: Any, value: Any) -> Operand | None:
        """α (xᵀ δ) is xᵀ (α δ), which is cheaper when δ is the smaller."""
        for scale, product in (operands, operands[::-1]):
            if shape_of(scale) or not self._is(product, chain_matmul):
                continue
            left, right = product.operands
            if right.size < product.size and right.dtype == value.dtype:
                scaled = self._new(multiply, scale, right)
                if scaled.dtype == value.dtype:
                    return self.make(chain_matmul, (left, scaled), NO_SETTINGS, value)
        return None

    def _new(self, op: Op, *operands: Operand, **settings: Any) -> Operand:
        value = op.compute([raw(x) for x in operands], settings)
        return self.make(
            op, operands, settings, value if type(value) is float else np.asarray(value)
        )
