"""The one rule for `x += y` and the other augmented assignments.

Under `no_grad`, they change a leaf, or a Tensor that takes a gradient, in place. Anywhere else
they make a new node. The old `Value` is then as it was, like a float, and the old `Tensor` counts
as overwritten, like an array. An update of a weight would be lost that way, so it is refused.
"""

from __future__ import annotations

import itertools
import numbers
import operator
import weakref
from typing import NoReturn

import numpy as np

from autograd_lite.core.floats import nodes_among
from autograd_lite.core.mode import mode, switch
from autograd_lite.core.overwriting import Write, is_users_leaf, memories, memory_of
from autograd_lite.engine import METHODS, Function, Node, Operand, Tensor, serials
from autograd_lite.nodes.methods import method
from autograd_lite.ops.shapes import cast

# These are the weights whose gradients the user has been given, though not in `.grad`, by serial.
awaiting_a_step: weakref.WeakValueDictionary[int, Node] = weakref.WeakValueDictionary()
_LONGEST_STEP = 32  # An update rule is a short formula, so we look at no more nodes than this.


def _augmented(sign: str, operation: Function) -> Function:
    def assign(node: Node, other: Operand) -> Operand:
        result = operation(node, other)
        if not isinstance(result, Node):  # An object that we do not know has answered.
            return result
        if mode.updating and not mode.recording and _is_changeable(node, sign, other):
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
        node.assignments = {**getattr(node, "assignments", {}), sign: _number_in(other)}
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
    a sum by its term, which uses other weights, or because an earlier pass has made it too.
    """
    nodes = nodes_among([step])
    for node in itertools.islice(nodes, _LONGEST_STEP):
        if any(x is weight.raw_grad for x in node.operands):
            return False
        nodes += nodes_among(node.operands)
    others = [x for x in nodes if x.op is None and x.requires_grad and x is not weight]
    earlier = getattr(weight, "assignments", {})
    is_repeated = sign in earlier
    # If the gradient has been read and no step has followed, this may be that step.
    if getattr(weight, "grad_read_at", None) is weight.raw or weight.serial in awaiting_a_step:
        is_repeated = is_repeated and earlier[sign] == _number_in(step)
        if sign == "-":  # A leaf that has never had a gradient is then a number, such as a rate.
            others = [x for x in others if x.raw_grad is not None]
    return is_repeated or bool(others) or len(nodes) > _LONGEST_STEP


def _number_in(step: Operand) -> float | None:
    return float(step) if isinstance(step, numbers.Real) else None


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
