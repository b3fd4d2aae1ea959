"""Programs that would train without an error, but not as their authors meant. Each gets a word."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd_lite.core.floats import Array, nodes_among, shape_of
from autograd_lite.core.order import order_since
from autograd_lite.engine import Node
from autograd_lite.ops.facts import Meaning
from nn.lookup import warn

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
