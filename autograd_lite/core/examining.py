"""Note the nodes from which a plain answer has been worked out, such as a mask or a position.

That answer has no history, so a graph that uses it, or branches on it, cannot show where it came
from. The graph is then true only for the numbers that those nodes had.
"""

from __future__ import annotations

from autograd_lite.engine import Node, Operand, raw


def examined(x: Operand) -> Operand:
    """The numbers in `x`, for a plain answer. It marks `x` and all that `x` was computed from."""
    pending = [x]
    while pending:
        node = pending.pop()
        # We stop where an earlier walk has been, so a loop with a test in it takes linear time.
        if isinstance(node, Node) and not node.was_examined:
            node.was_examined = True
            pending += node.operands
    return raw(x)
