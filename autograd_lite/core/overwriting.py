"""Which Tensors an augmented assignment has overwritten.

In NumPy, `a += 1` changes the memory of `a`, so every other name for `a` and every view of it sees
the change. A node cannot change, because the graph needs its old value. So `a += 1` makes a new
node, and we refuse to read the old one, or its views, again.
"""

from __future__ import annotations

import weakref
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autograd_lite.core.mode import mode
from autograd_lite.engine import Node, Operand, Tensor


class Write(NamedTuple):
    serial: int  # Every node that is older than this one has an outdated value...
    survivor: int | None  # ...except for this leaf, which was changed in place.


@dataclass
class Memory:
    """It stands for the buffer that NumPy would share between an array and its views."""

    owner: int  # This is the serial of the node that is no view.
    is_leafs: bool
    writes: list[Write] = field(default_factory=list)
    # np.asarray gives an array of nodes, which is one more view for as long as it lives.
    arrays: list[weakref.ref[NDArray[np.object_]]] = field(default_factory=list)

    def write(self, write: Write) -> None:
        self.writes[:] = [*self.writes[-1:], write]  # We keep the last, in case this one is undone.
        while self.arrays:
            if (array := self.arrays.pop()()) is not None:
                for entry in array.ravel().tolist():
                    note_memory(entry, self)


# The keys are serials. A weak reference removes each entry when its node is freed.
memories: dict[int, tuple[Memory, weakref.ref[Node]]] = {}


def is_users_leaf(node: Node) -> bool:
    """A result of no_grad has no op either, but it has seen its own value."""
    return node.op is None and not node.seen


def memory_of(node: Node) -> Memory:
    if node.serial not in memories:
        note_memory(node, Memory(node.serial, is_users_leaf(node)))
    return memories[node.serial][0]


def note_memory(node: Node, memory: Memory) -> None:
    serial, forget = node.serial, memories.pop
    memories[serial] = memory, weakref.ref(node, lambda _: forget(serial, None))


def is_overwritten(node: Node) -> bool:
    writes = memories[node.serial][0].writes if node.serial in memories else None
    if not writes:
        return False
    return node.serial < writes[-1].serial and node.serial != writes[-1].survivor


def refuse_if_overwritten(node: Node) -> None:
    # A trace that is only True is the library's own, which rewrites a finished graph.
    if is_overwritten(node) and not mode.replaying and mode.tracing is not True:
        raise RuntimeError(
            "This Tensor is out of date. An augmented assignment, such as `a += x` or `a -= x`, "
            "was made on it through another name or a slice. NumPy would show the change here, but "
            "that line made a new node. Write `a = a + x` to keep the old value, or use the name "
            "on the left of that line for the new one. To update a weight, write `p.data -= step`."
        )


def viewed(base: Operand, view: Operand) -> Operand:
    """Note that NumPy would keep `view` in the memory of `base`, and return `view`."""
    if isinstance(base, Tensor) and not mode.replaying:
        note_memory(view, memory_of(base))
    return view
