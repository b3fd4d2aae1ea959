"""The one rule for `x += y` and the other augmented assignments.

Under `no_grad`, they change a leaf, or a Tensor that takes a gradient, in place. Anywhere else
they make a new node. The old `Value` is then as it was, like a float, and the old `Tensor` counts
as overwritten, like an array. An update of a weight would be lost that way, so it is refused.
"""

from __future__ import annotations

import itertools
import operator
import weakref
from typing import NoReturn

import numpy as np

from autograd_lite.core.floats import nodes_among
from autograd_lite.core.mode import mode, switch
from autograd_lite.core.overwriting import Write, is_users_leaf, memories, memory_of
from autograd_lite.engine import METHODS, Function, Node, Operand, Tensor, raw, serials
from autograd_lite.nodes.methods import method
from autograd_lite.ops.shapes import cast

# These are the weights whose gradients the user has been given, though not in `.grad`, by serial.
awaiting_a_step: weakref.WeakValueDictionary[int, Node] = weakref.WeakValueDictionary()
_LONGEST_STEP = 48  # An update rule is a short formula, so we look at no more parts than this.
_SHORT_TERM = 3  # Every neuron starts a sum, so we note the numbers of only this many parts.


def _augmented(sign: str, operation: Function) -> Function:
    def assign(node: Node, other: Operand) -> Operand:
        was_examined, result = node.was_examined, operation(node, other)
        if not isinstance(result, Node):  # An object that we do not know has answered.
            return result
        if mode.updating and not mode.recording and _is_changeable(node, sign, other):
            if node.op is None:  # Its new value is its own, and no constant of some graph.
                node.was_examined = was_examined
            if node.op is None or not mode.tracing:
                return _changed_in_place(node, result, sign)
            with switch(recording=True):  # A traced node cannot change, so we make one like it.
                result = result + (node - node.detach())
        if node.op is not None and not isinstance(node, Tensor):
            return result
        if result.shape != node.shape:  # NumPy could not do this in place, so nothing is shared.
            return result
        if _is_lost_update(node, sign, other):
            raise TypeError(
                f"This leaf holds a gradient, and `p {sign}= step` would make a new node and leave "
                f"p as it is. To update it, write `p.data {sign}= step`, or use `with no_grad():`. "
                f"To start a running total from it, write `total = p {sign} x`."
            )
        if isinstance(node, Tensor):
            return _overwritten(node, result)
        if node.requires_grad and not mode.tracing:
            numbers = _numbers_among(_parts_of(other, _SHORT_TERM), node)
            node.assignments = {**getattr(node, "assignments", {}), sign: numbers}
        return result

    return assign


def _is_changeable(node: Node, sign: str, step: Operand) -> bool:
    memory = memories[node.serial][0] if node.serial in memories else None
    if memory and memory.is_leafs and memory.owner != node.serial:
        raise TypeError(
            f"This Tensor is a slice or a view of a leaf, and `{sign}=` cannot reach the leaf "
            f"through it. Change the leaf's numbers instead, as in `w.data[0] {sign}= step`."
        )
    if node.op is None or isinstance(node, Tensor):
        return node.requires_grad or is_users_leaf(node)
    if node.raw_grad and sign in ("+", "-") and not isinstance(step, Node):
        raise TypeError(
            f"This Value is the result of an op and no leaf, so `{sign}=` under no_grad would make "
            "a constant, which never trains. To make a weight, finish the arithmetic first, as in "
            f"ag.Value(a * 0.1). For a constant, write `x = x {sign} y`."
        )
    return False


def _changed_in_place(node: Node, result: Node, sign: str) -> Node:
    if result.shape != node.shape:
        raise ValueError(
            f"`{sign}=` under no_grad changes a node in place, but it has shape {node.shape} "
            f"and the result {result.shape}. For a new node, write `x = x {sign} y`."
        )
    if node.serial in memories:
        memory_of(node).write(Write(next(serials), survivor=node.serial))
    if isinstance(node, Tensor) and node.op is None:
        node.data[...] = result.raw
    else:  # An op's rule still needs the array that it gave.
        node.data = result.raw
    return node


def _overwritten(old: Tensor, new: Node) -> Node:
    if new.raw.dtype != old.raw.dtype:
        new = cast(new, dtype=old.raw.dtype)
    # NumPy gives a sum or a single entry as a number, which no assignment can change.
    if old.shape or is_users_leaf(old) or old.serial in memories:
        memory = memory_of(old)
        memory.write(Write(new.serial, survivor=None))
        if memory.is_leafs and mode.overwritten is not None:
            mode.overwritten.append(memory)
    return new


def _is_lost_update(node: Node, sign: str, step: Operand) -> bool:
    """Whether this is `p -= step` on a weight that holds a gradient, and not `total += term`."""
    if not node.requires_grad or not is_users_leaf(node) or mode.in_a_model or mode.nested:
        return False
    if not np.any(node.raw_grad) and node.serial not in awaiting_a_step:
        return False
    return isinstance(node, Tensor) or not _belongs_to_a_forward_pass(node, sign, step)


def _belongs_to_a_forward_pass(weight: Node, sign: str, step: Operand) -> bool:
    """Programs for micrograd reset gradients only after the forward pass.

    So a Value may hold one when it starts a sum, as in `a = b` and then `a += w * x`. We know such
    a sum because a step has used that gradient, the term has other weights, or it was made before.
    """
    is_awaited = weight.serial in awaiting_a_step
    is_pending = is_awaited or weight.grad_read_at is weight.raw  # It was read, but is not used.
    if weight.grad_read_at is not None and not is_pending:
        return True
    parts = _parts_of(step, _LONGEST_STEP)
    if any(x is weight.raw_grad for x in parts):
        return False
    others = [x for x in nodes_among(parts) if x.op is None and x.requires_grad and x is not weight]
    earlier, numbers = getattr(weight, "assignments", {}), _numbers_among(parts, weight)
    is_repeated = sign in earlier
    if is_pending:  # Any new number in the step may have been worked out from the gradient.
        is_repeated = is_repeated and earlier[sign] == numbers
        others = [x for x in others if x.raw_grad is not None]  # So may a leaf with no gradient.
    return is_repeated or bool(others) or not numbers or len(parts) > _LONGEST_STEP


def _parts_of(step: Operand, most: int) -> list[Operand]:
    """The step, and the nearest nodes and numbers that it was computed from."""
    parts = [step]
    for x in itertools.islice(parts, most):  # The list grows as the loop finds more.
        parts += x.operands if isinstance(x, Node) else ()
    return parts


def _numbers_among(parts: list[Operand], weight: Node) -> list[float]:
    """The plain numbers and the leaves' numbers, except the weight's. An array is NaN here."""
    ends = [x for x in parts if x is not weight and not (isinstance(x, Node) and x.op)]
    return [x if isinstance(x, int | float) else float("nan") for x in map(raw, ends)]


@method("__setitem__")
def _refuse_assignment(x: Tensor, key: object, value: object) -> NoReturn:
    writes = memory_of(x).writes
    if isinstance(value, Node) and writes and writes[-1].serial == value.serial:
        writes.pop()  # This is the second half of `x[key] += y`, so its first half must not count.
    raise TypeError(
        "A Tensor cannot be changed in place. Build the new one with ag.where, ag.stack or "
        "ag.concatenate, or assign to .data[...] to change it outside the graph."
    )


METHODS.update(
    __iadd__=_augmented("+", operator.add),
    __isub__=_augmented("-", operator.sub),
    __imul__=_augmented("*", operator.mul),
    __itruediv__=_augmented("/", operator.truediv),
    __ipow__=_augmented("**", operator.pow),
    __imod__=_augmented("%", operator.mod),
    __ifloordiv__=_augmented("//", operator.floordiv),
    __iand__=_augmented("&", operator.and_),
    __ior__=_augmented("|", operator.or_),
    __ixor__=_augmented("^", operator.xor),
    __imatmul__=_augmented("@", operator.matmul),
)
