"""The backward loop as transforms and readers run it: between chosen nodes, and on nodes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from autograd_lite.core import anomaly
from autograd_lite.core.floats import filled
from autograd_lite.core.mode import mode, switch
from autograd_lite.core.order import order_since
from autograd_lite.engine import Backward, Node, Operand, raw, topological_order
from autograd_lite.ops.arithmetic import identity


class Symbolic(Backward):
    """Gives the rules nodes, so the gradients are nodes too."""

    def values(self, node: Node) -> Sequence[Operand]:
        values = [node, *node.operands]
        for at, (value, seen) in enumerate(zip(values, node.seen)):
            may_differ = isinstance(value, Node) and value.raw is not seen
            if may_differ and not np.array_equal(value.raw, seen, equal_nan=True):
                values[at] = stand_in = identity(value)  # its `.data` has changed since
                stand_in.raw, stand_in.seen, stand_in.requires_grad = seen, (seen, seen), True
        return values


def between(inputs: Sequence[Node], outputs: Sequence[Operand]) -> list[Node]:
    """The nodes under `outputs` that depend on `inputs`, in topological order."""
    reached, order = set(inputs), []
    for node in order_since(outputs, min((x.serial for x in inputs), default=0)):
        if node in reached:
            order.append(node)
        elif node.requires_grad:
            for operand in node.operands:
                if isinstance(operand, Node) and operand in reached:
                    reached.add(node)
                    order.append(node)
                    break
    return order


def differentiable(root: Node) -> list[Node]:
    """The nodes under `root` that take a gradient, in topological order."""
    return [node for node in topological_order([root]) if node.requires_grad]


def pull_back(
    inputs: Sequence[Node], outputs: Sequence[Operand], seeds: Sequence[Operand], symbolic: bool
) -> list[Operand]:
    """The gradient of Σ seed · output for each input; a seed of None counts as zero."""
    with switch(recording=True):
        start: dict[Node, Operand] = {}
        for output, seed in zip(outputs, seeds):
            if seed is not None and isinstance(output, Node):
                start[output] = start[output] + seed if output in start else seed
        order = between(inputs, list(start))
        if mode.origins is not None:
            anomaly.Watched(order).run({node: raw(seed) for node, seed in start.items()})
        gradients = (Symbolic if symbolic else Backward)(order).run(start)
    return [gradients[x] if x in gradients else filled(x, 0.0) for x in inputs]
