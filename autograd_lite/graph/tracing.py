"""The trace: one run of a function on nodes, whose graph then stands for all its runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from autograd_lite.core.floats import Array, filled
from autograd_lite.core.mode import mode, switch
from autograd_lite.core.trees import Tree
from autograd_lite.engine import Function, Node, Op, Operand, Settings, new_node, serials
from autograd_lite.transforms.gradients import Differentiable


class Trace:
    """What `f(*inputs)` returned, as `result`. The printer, pictures and compiler all start here.

    No code may look at a node's numbers meanwhile, so no branch on them can be baked in.
    """

    def __init__(self, f: Function, *inputs: Node) -> None:
        self.inputs, self.start = inputs, next(serials)
        self.draws: dict[Node, Callable[[], Array]] = {}
        self.passes: list[Differentiable] = []
        self.refusals: list[Node] = []
        with switch(tracing=self, recording=True, passes=self.passes, refusals=self.refusals):
            self.result: Tree = f(*inputs)
            older = [x for x in mode.overwritten or () if x.writes and x.owner < self.start]
            # These are the serials of what `+=` and its kin made of arguments and weights.
            self.replacements = {memory.writes[-1].serial for memory in older}

    def is_repeated_by(self, other: Trace, pairs: Iterable[tuple[Operand, Operand]]) -> bool:
        """Whether another run did the same as this one, to get each pair of results."""
        twins = {x.serial: twin for x, twin in zip(self.inputs, other.inputs)}
        pending = list(pairs)
        while pending:
            x, twin = pending.pop()
            if not (isinstance(x, Node) and isinstance(twin, Node)):
                is_same = _is_same_constant(x, twin)
            elif x.serial in twins:
                is_same = twins[x.serial] is twin
            elif x.serial < self.start or twin.serial < other.start:  # One comes from outside.
                is_same = x is twin and x.serial < self.start
            else:
                twins[x.serial], ours, theirs = twin, x.operands, twin.operands
                is_same = _kind(x) == _kind(twin) and len(ours) == len(theirs)
                pending += zip(ours, theirs) if x.op else [(x.raw, twin.raw)]
            if not is_same:
                return False
        return True


def _kind(node: Node) -> object:
    """An op is known by its name, since a function may define its own op at each run."""
    return node.op and node.op.name, node.settings


def _is_same_constant(a: Operand, b: Operand) -> bool:
    """We compare the bits, since NaN is not equal to itself."""
    if type(a) is float and type(b) is float:
        return a.hex() == b.hex()
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return (a.shape, a.dtype, a.tobytes()) == (b.shape, b.dtype, b.tobytes())
    return False


def drawn(draw: Callable[[], Array], like: Node) -> Operand:
    """A random constant shaped like `like`. Compiled code calls `draw` anew at each run."""
    if not isinstance(mode.tracing, Trace):
        return draw()
    node = new_node(filled(like, 1.0))
    mode.tracing.draws[node] = draw
    return node


def record(op: Op, operands: tuple[Operand, ...], settings: Settings, value: Operand) -> Node:
    """A node of a rewritten graph, whose value is already known."""
    node = new_node(value if type(value) is float else np.asarray(value).view())
    node.op, node.operand_tuple, node.settings = op, operands, settings
    return node
