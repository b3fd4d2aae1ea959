"""Backpropagation: one loop, from the root to the leaves, that applies the chain rule."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd_lite.core import anomaly
from autograd_lite.core.floats import Operand, as_floats, same_form
from autograd_lite.core.mode import mode, refuse_while_tracing
from autograd_lite.core.node import (
    NO_SETTINGS,
    Node,
    Value,
    on_floats,
    raw,
    record,
    topological_order,
)
from autograd_lite.core.op import CATALOGUE, Function, register


class Watcher:
    """Sees each step of the backward loop. The loop goes on with whatever a method returns."""

    def gradient(self, node: Node, gradient: Operand) -> Operand:
        """The whole gradient of `node`, once all the paths from it are summed."""
        return gradient

    def partial(self, node: Node, position: int, partial: Operand) -> Operand:
        """An elementwise node's local derivative with respect to one operand."""
        return partial

    def share(self, node: Node, position: int, share: Operand) -> Operand:
        """What `node` adds to the gradient of one operand."""
        return share


@np.errstate(all="ignore")
def backpropagate(
    order: Sequence[Node],
    seeds: dict[Node, Operand],
    symbolic: bool = False,
    watcher: Watcher | None = None,
) -> dict[Node, Any]:
    """The gradient of each node of `order`, a topological order, that the seeds reach.

    The rules are given the numbers that forward saw; or, if `symbolic`, the nodes themselves, and
    then the gradients are nodes too. A seed has the shape and dtype of its node.
    """
    chain = _chain_on_nodes if symbolic else CATALOGUE["chain"].array
    watched = watcher is not None or mode.origins is not None
    watcher = watcher or Watcher()
    wanted = set(order)
    gradients = dict(seeds)
    for node in reversed(order):
        gradient = gradients.get(node)
        if gradient is None:
            continue
        if watched:
            gradient = gradients[node] = watcher.gradient(node, gradient)
        op = node.op
        if op is None:
            continue
        rules: Any = op.rules

        if node._operands is None and not (symbolic or watched):
            # A Value's + − or ×: the steps below, written out for two floats.
            pair: Any = node
            y, a, b = pair.result, pair.left_seen, pair.right_seen
            if type(x := pair.left) is Value and gradient and (partial := rules[0](y, a, b)):
                gradients[x] = gradients.get(x, 0.0) + gradient * partial
            if type(x := pair.right) is Value and gradient and (partial := rules[1](y, a, b)):
                gradients[x] = gradients.get(x, 0.0) + gradient * partial
            continue

        seen, settings = node.seen, node.settings
        values = _as_forward_saw(node) if symbolic else seen
        if op.variadic:
            rules = rules[0](gradient, *values, **settings)
        for position, operand in enumerate(node.operands[: len(rules)]):
            rule = rules[position]
            if rule is None or not isinstance(operand, Node) or operand not in wanted:
                continue
            if op.elementwise:
                try:
                    partial = rule(*values)
                except ArithmeticError:
                    partial = _as_numpy_would(rule, values)
                if watched:
                    partial = watcher.partial(node, position, partial)
                if type(partial) is float and partial == 1.0:
                    share = gradient
                elif type(partial) is type(gradient) is float:
                    share = chain_on_floats(gradient, partial)
                else:
                    share = chain(gradient, partial)
            else:
                share = rule if op.variadic else rule(gradient, *values, **settings)

            # Broadcasting is undone here, once for all ops.
            if not same_form(raw(share) if symbolic else share, seen[position + 1]):
                share = CATALOGUE["unbroadcast"](share, values[position + 1])
            if watched:
                share = watcher.share(node, position, share)
            # Where paths meet, their shares add. Never in place: one array may be in many sums.
            earlier = gradients.get(operand)
            gradients[operand] = share if earlier is None else earlier + share
            if watched and mode.origins is not None:
                anomaly.check_backward(node, raw(gradients[operand]))
    return gradients


def chain_on_floats(a: float, b: float) -> float:
    """The chain rule's product, which is zero if either factor is."""
    return a * b if a and b else 0.0


_chain_on_nodes = on_floats("chain", chain_on_floats)


def _as_numpy_would(rule: Function, values: Sequence[Any]) -> Operand:
    """Python raises on 1 / 0.0 where NumPy gives infinity, which is the slope that we want."""
    partial = rule(*(np.array([x]) if type(x) is float else x for x in values))
    return partial.item() if type(partial) is np.ndarray and partial.size == 1 else partial


def _as_forward_saw(node: Node) -> list[Operand]:
    """The node and its operands, with a stand-in for any whose `.data` has changed since."""
    values = [node, *node.operands]
    for position, seen in enumerate(node.seen):
        value = values[position]
        if value is seen or value.raw is seen or np.array_equal(value.raw, seen, equal_nan=True):
            continue
        identity = CATALOGUE["identity"]
        values[position] = record(identity, (value,), (seen, seen), NO_SETTINGS, True)
    return values


def differentiable(root: Node) -> list[Node]:
    """The nodes under `root` that take a gradient, in topological order."""
    return [node for node in topological_order([root]) if node.requires_grad]


def between(inputs: Sequence[Node], outputs: Sequence[Operand]) -> list[Node]:
    """The nodes under `outputs` that depend on `inputs`, in topological order."""
    reached, order = set(inputs), []
    for node in topological_order(outputs, min((x.serial for x in inputs), default=0)):
        if node in reached:
            order.append(node)
        elif node.requires_grad:
            for operand in node.operands:
                if isinstance(operand, Node) and operand in reached:
                    reached.add(node)
                    order.append(node)
                    break
    return order


def filled(node: Node, fill: Any) -> Any:
    """A constant with the shape and dtype of `node`."""
    return CATALOGUE["broadcast"].array(fill, node.raw)


@register
def backward(root: Node, seed: Any = None) -> None:
    """`root.backward(seed)`: run the loop on numbers, and store the gradients in the nodes."""
    refuse_while_tracing("Calling .backward()")
    if not root.requires_grad:
        raise RuntimeError(
            "No gradient can flow from this node: it was computed inside no_grad(), or only "
            "from constants. Compute it outside no_grad(), from nodes that require a gradient."
        )
    if seed is None and root.size != 1:
        raise ValueError(
            f"backward() needs a scalar, but this node has shape {root.shape}. Reduce it with "
            ".sum() or .mean(), or pass a seed of that shape."
        )
    if seed is not None and (seed := as_floats(raw(seed), what="The seed")).shape != root.shape:
        raise ValueError(f"The seed has shape {seed.shape}, but the node has shape {root.shape}.")

    order = differentiable(root)
    gradients = backpropagate(order, {root: filled(root, 1.0 if seed is None else seed)})
    for node in order:
        gradient = gradients.get(node)
        if node.op is None and node._grad is not None:
            gradient = node._grad if gradient is None else node._grad + gradient
        if type(gradient) is not float and gradient is not None:
            gradient = np.array(gradient)  # its own copy, which the user may change in place
        node._grad = gradient
