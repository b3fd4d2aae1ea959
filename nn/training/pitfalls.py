"""Programs that would train without an error, but not as their authors meant. Each gets a word."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd_lite.core.floats import Array, nodes_among, shape_of
from autograd_lite.core.order import order_since
from autograd_lite.engine import Node
from autograd_lite.ops.facts import Meaning
from nn.layers.context import Call
from nn.layers.module import Module
from nn.lookup import warn
from nn.training.python_state import reachable

# What Keras would call in each kind of work, on a model, its optimizer or a callback.
_SCORING = "compute_loss compute_metrics"
_HOOKS = {
    "train": f"train_step make_train_function update_step {_SCORING}",
    "test": f"""test_step make_test_function on_test_begin on_test_end on_test_batch_begin
        on_test_batch_end {_SCORING}""",
    "predict": """predict_step make_predict_function on_predict_begin on_predict_end
        on_predict_batch_begin on_predict_batch_end""",
}


def warn_of_unused_hooks(model: Any, *kinds: str, callbacks: Iterable[Any] = ()) -> None:
    names = dict.fromkeys(name for kind in kinds for name in _HOOKS[kind].split())
    loss_function = getattr(model.loss, "function", None)
    for owner in model, model.optimizer, *callbacks:
        for name in names:
            is_defined = hasattr(type(owner), name) or name in getattr(owner, "__dict__", ())
            if is_defined and callable(hook := getattr(owner, name)) and hook != loss_function:
                warn(
                    f"{type(owner).__name__}.{name} is one of Keras's hooks that nn never calls. "
                    "Give compile a loss function, use on_epoch_end, or write the loop with "
                    "model.gradients and an optimizer."
                )


def warn_of_unseen_classes(trained: Array, held_out: Array) -> None:
    """For targets that are a label, or a row of zeros and ones, for each example."""

    def classes(y: Array) -> Array:
        return y.ravel() if y.size == len(y) else np.flatnonzero(y.any(0))

    if held_out.ndim <= 2 and not np.any(held_out % 1):
        for unseen in np.setdiff1d(classes(held_out), classes(trained))[:1]:
            warn(
                f"Class {float(unseen):g} is never trained on: validation_split holds out the "
                "last rows, and they have all of its examples. Shuffle the rows first."
            )


def warn_of_fresh_layers(calls: list[Call], held: set[Module]) -> bool:
    """Whether the model, whose call is the first, made weights, or layers beyond those `held`."""
    whole = calls[0]
    for call in calls:
        module = call.module
        weights = [x for x in module._weights_held() if x.requires_grad and module.trainable]
        is_new = module not in held and any(x.serial > whole.start for x in weights)
        if is_new or call.made_weights:
            warn(
                f"A {type(module).__name__ if is_new else 'weight'} is made anew each time that "
                f"{whole.module.name} is called, so it is never trained. Make it in __init__ or "
                "build, and keep it as an attribute."
            )
            return True
    return False


def warn_of_lost_weights(calls: list[Call]) -> None:
    """Those that the model uses, but holds where `parameters` does not look."""
    whole, model = calls[0], calls[0].module
    pulled = {whole.output}  # the nodes that a gradient would reach
    for node in reversed(order_since([whole.output], whole.start)):
        if node in pulled and node.requires_grad:
            pulled.update(nodes_among(node.operands))
    older = {x for x in pulled if x.requires_grad and not x.op and x.serial < whole.start}
    if not (lost := older - set(model.parts())):
        return
    # Any other such node is a constant that `call` names.
    modules = dict.fromkeys(call.module for call in calls)
    fixed = {x for module in modules if not module.trainable for x in _nodes_within(module)}
    for x in (x for module in modules for x in _nodes_within(module)):
        if x in lost and x not in fixed:
            warn(
                f"{model.name} uses the weight {x.label or f'of shape {x.shape}'}, but will never "
                "train it. Hold it, or its layer, as an attribute or in a list, tuple or dict. If "
                "it is meant to stay fixed, set trainable, or a Tensor's requires_grad, to False."
            )
            return


def _nodes_within(module: Module) -> list[Node]:
    return [x for x in reachable(module, through_code=False) if isinstance(x, Node)]


def warn_of_every_pair(y: Node, prediction: Node, error: Node, start: int) -> None:
    """A column against a flat array sets each example's target against every prediction."""
    column, flat = (y.shape[0], 1), (y.shape[0],)
    # For each node that still has an entry for each example, which of the two it comes from.
    sources = {y: {y}, prediction: {prediction}}
    for node in order_since([error], start) if y.shape[0] > 1 else []:
        if node.serial < start or not node.op or not node.shape:
            continue
        if Meaning.of(node.op).reduces and 0 in node.settings["axis"]:
            continue
        operands = {shape_of(x): x for x in nodes_among(node.operands) if sources.get(x)}
        sources[node] = set().union(*(sources.get(x, ()) for x in nodes_among(node.operands)))
        if node.op.elementwise and len(sources[node]) == 2 and {column, flat} <= set(operands):
            turned = operands[column]  # writing x[:, None] asks for every pair
            if not (Meaning.of(turned.op).moves and shape_of(turned.operands[0]) == flat):
                warn(
                    "The loss combines shapes (n, 1) and (n,), which broadcast to n × n, so each "
                    "example meets every other. Its targets come as a column, like the prediction: "
                    "write y_true[:, 0] and y_pred[:, 0], or neither."
                )
                return
