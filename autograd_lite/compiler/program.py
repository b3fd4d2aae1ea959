"""A traced graph, lowered to the few kinds of step that the back ends know."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from autograd_lite.compiler.batching import batch_scalars
from autograd_lite.core.floats import FLOAT64, Array, form, nodes_among, shape_of
from autograd_lite.core.order import order_since
from autograd_lite.engine import (
    Function,
    Node,
    Op,
    Operand,
    Settings,
    Value,
    new_node,
    raw,
    topological_order,
)
from autograd_lite.graph.simplify import Simplifier
from autograd_lite.graph.tracing import Trace
from autograd_lite.ops.arithmetic import multiply
from autograd_lite.ops.facts import Coding, Meaning, Rewriting
from autograd_lite.ops.shapes import cast, reshape_op


@dataclass
class Program:
    arguments: list[Node]  # These are new at each run: the caller's, and then one for each draw.
    draws: list[Callable[[], Array]]
    held: dict[Node, Node]  # Each of these inputs is read from a node of the user's.
    steps: list[Node]
    outputs: list[Operand]
    updates: dict[Node, Operand]  # These held inputs get a new value for a loop's next run.

    def guarded_steps(self) -> set[Node]:
        """The steps that feed an op which can turn a NaN into a number.

        Elsewhere the plain product can stand in for the chain rule's, since a NaN that it makes
        will show in the results.
        """
        feeding: set[Node] = set()
        for node in reversed(self.steps):
            if node in feeding or Meaning.of(node.op).hides_nan:
                feeding.update(nodes_among(node.operands))
            elif Meaning.of(node.op).chooses:
                feeding.update(nodes_among(node.operands[:1]))
        return feeding


def lower(trace: Trace, outputs: Sequence[Operand], updates: dict[Node, Operand]) -> Program:
    """The program that computes `outputs` and `updates`, which are nodes of the trace."""
    results = [*outputs, *updates.values()]
    order = order_since([*results, *updates], trace.start)
    lowering = _Lowering()
    inputs = [x for x in order if x.op is None or x.serial < trace.start]
    for node in [*trace.inputs, *inputs]:
        lowering.new[node] = new_node(node.raw if type(node.raw) is float else node.raw.view())
        lowering.new[node].label = node.label
    # Batching comes first, since it leaves far fewer nodes to simplify.
    steps = [node for node in order if node not in lowering.new]
    if (batched := batch_scalars(lowering.new, steps, results)) is not None:
        results, order = batched, order_since(batched, trace.start)
    lowering.run(lowering.noting_shared(order, results))
    results = [lowering.of(result) for result in results]
    results = [x.copy() if isinstance(x, np.ndarray) else x for x in results]  # It may be a user's.

    random = [x for x in inputs if x in trace.draws]
    given = dict.fromkeys([*trace.inputs, *random])
    return Program(
        arguments=[lowering.new[x] for x in given],
        draws=[trace.draws[x] for x in random],
        held={lowering.new[x]: x for x in inputs if x not in given},
        steps=[node for node in topological_order(results) if node.op is not None],
        outputs=results[: len(outputs)],
        updates=dict(zip([lowering.new[x] for x in updates], results[len(outputs) :])),
    )


class _Lowering(Simplifier):
    """Shapes are fixed now, so what depends only on them becomes a constant or a plainer op."""

    def __init__(self) -> None:
        super().__init__()
        self._shared: set[Node] = set()

    def noting_shared(self, order: list[Node], results: Sequence[Operand]) -> Iterator[Node]:
        """Hand `order` to `run`, and note what becomes of each node that has several uses."""
        uses = Counter(nodes_among(itertools.chain(results, *(x.operands for x in order))))
        for node in order:
            yield node
            if uses[node] > 1 and isinstance(self.new[node], Node):
                self._shared.add(self.new[node])

    def expansion(self, op: Op) -> Function | None:
        return None if Coding.of(op).c_loops else Rewriting.of(op).definition

    def make(
        self, op: Op, operands: tuple[Operand, ...], settings: Settings, value: Operand
    ) -> Operand:
        if op.elementwise and (type(value) is float or form(value) == ((), FLOAT64)):
            return super().make(op, operands, settings, value)
        if (at := Meaning.of(op).like) is not None:
            operands = (*operands[:at], _zeros_like(raw(operands[at])), *operands[at + 1 :])

        x = operands[0]
        if Meaning.of(op).reduces and np.size(raw(x)) == np.size(value) > 0:
            op, operands, settings = reshape_op, (x,), {"shape": shape_of(value)}
        is_product = Meaning.of(op).multiplies and not Rewriting.of(op).unguarded
        if is_product and (cheaper := self._scale_a_factor(operands, value)) is not None:
            return cheaper

        # Convert a float once, rather than in each array op that reads it.
        if type(value) is not float and not Meaning.of(op).copies and not op.variadic:
            operands = tuple(
                self.apply(cast, x, dtype=value.dtype) if isinstance(x, Value) else x
                for x in operands
            )
        return super().make(op, operands, settings, value)

    def _scale_a_factor(self, operands: tuple[Operand, ...], value: Operand) -> Operand | None:
        """α (xᵀ δ) is xᵀ (α δ), which is cheaper if δ is the smaller and xᵀ δ has no other use."""
        for scale, product in (operands, operands[::-1]):
            maker = self.maker(product)
            is_chain_matmul = maker and Meaning.of(maker).product and Rewriting.of(maker).unguarded
            if maker is None or shape_of(scale) or not is_chain_matmul:
                continue
            left, right = product.operands
            is_cheaper = right.size < product.size and product not in self._shared
            if is_cheaper and right.dtype == value.dtype:
                scaled = self.apply(multiply, scale, right)
                if scaled.dtype == value.dtype:
                    return self.make(maker, (left, scaled), {}, value)
        return None


def _zeros_like(value: Operand) -> Operand:
    """A constant that has the shape and dtype of `value`, but takes no memory."""
    if type(value) is float:
        return 0.0
    return np.broadcast_to(value.dtype.type(0), value.shape)
