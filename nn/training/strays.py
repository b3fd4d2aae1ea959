"""Compare the weights that a model trains with the trainable nodes that its loss depends on."""

from __future__ import annotations

from autograd_lite.core.floats import abridged
from autograd_lite.engine import Node
from nn.layers.guards import made_anew
from nn.training.forward import Pass


def weights_to_train(run: Pass, earlier: list[Node]) -> list[Node]:
    """The weights that the model trains after this pass, given those from before it.

    It raises if a gradient would reach a node that training cannot change.
    """
    sources = _sources(run.loss, run.start)
    if set(sources) == set(earlier):  # This is the usual case, and saves a search of the model.
        return earlier
    model = run.calls[0].module
    name, weights = model.name, model.trainable_weights
    trained = set(weights)
    has_lost_one = not trained.issuperset(earlier)
    for node in sources:
        if node.op is not None:
            raise ValueError(
                f"{name} uses a Tensor that was computed earlier, by {node.op.name}, from others. "
                "It is no weight, so training would never change it. Scale the array before you "
                "wrap it, as in Tensor(0.1 * array), or compute the Tensor inside call. If it is "
                "meant to stay fixed, use its .detach()."
            )
        if node in trained and not (has_lost_one and node.serial > run.start):
            continue
        weight = node.label or f"with shape {node.shape} and value {abridged(node.raw)}"
        if node.serial < run.start:
            raise ValueError(
                f"The loss depends on the weight {weight}, but {name} does not hold it, and so "
                "would never train it. Hold it, or its layer, in the model: as an attribute, or in "
                "a list, tuple or dict. If it is meant to stay fixed, freeze it: set its "
                "requires_grad, or its layer's trainable, to False."
            )
        # Any other new leaf is a constant that `call` wrote as a Tensor.
        if node in trained or _is_a_layers_weight(node, run):
            raise made_anew(weight, name)
    return weights


def _sources(loss: Node, start: int) -> list[Node]:
    """The leaves, and the nodes older than `start`, that a gradient of the loss would reach."""
    sources, pending, seen = [], [loss], {loss}
    while pending:
        node = pending.pop()
        if not node.requires_grad:
            continue
        if node.op is None or node.serial < start:
            sources.append(node)
            continue
        for at, operand in enumerate(node.operands):
            if isinstance(operand, Node) and operand not in seen and node.op.has_rule(at):
                seen.add(operand)
                pending.append(operand)
    return sources


def _is_a_layers_weight(node: Node, run: Pass) -> bool:
    return any(node in {*x.made_weights, *x.module._weights_held()} for x in run.calls)
