"""Refuse what would make a module lose a weight or a setting, with no error of its own."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from autograd_lite.core.mode import mode
from autograd_lite.core.overwriting import is_users_leaf
from autograd_lite.engine import Node
from nn.lookup import mentions

if TYPE_CHECKING:
    from nn.layers.context import Made
    from nn.layers.module import Module

_NEVER_READ = {
    "requires_grad": "To freeze it, set its .trainable",
    "training": "Call it as model(x, training=True)",
    "learning_rate": "Set model.optimizer.learning_rate",
    "kernel_constraint": "Change .kernel.data in a callback",
    "activity_regularizer": "Return the term from its `penalty` method",
}


def check_name(module: Module, name: str) -> None:
    """Raise if an attribute of this name is another library's setting, which we would ignore."""
    is_a_note = name == "learning_rate" and not module.built  # An __init__ may keep its settings.
    if name in _NEVER_READ and not is_a_note and not mentions(type(module), name):
        raise AttributeError(f"Nothing reads a module's {name}. {_NEVER_READ[name]}.")


def check_replacement(name: str, weight: Node, new: object) -> None:
    """Raise if a plain number, or an update under `no_grad`, is to take a weight's place."""
    is_a_result = isinstance(new, Node) and not (new.requires_grad or is_users_leaf(new))
    is_an_update = is_a_result and mode.updating and weight.requires_grad
    if is_an_update or isinstance(new, np.ndarray | float | int):
        raise TypeError(
            f"{name} is a weight, and a constant in its place would never train. Write "
            f".{name}.data = array, or .{name} = ag.Tensor(array, requires_grad=False)."
        )


def check_build(layer: Module, before: dict[str, object]) -> None:
    """Undo the first build of one of our layers, if it has replaced a weight of the user's."""
    for name, x in before.items():
        if isinstance(x, Node | np.ndarray) and vars(layer)[name] is not x:
            layer.__dict__ = before
            raise ValueError(
                f"{layer.name}.{name} was set before the layer was built, and building would "
                f"replace it. Call build(input_shape) first, and then set .{name}.data."
            )


def check_layers_were_kept(model: Module, made: Made) -> None:
    """No loop can train a layer that is gone as soon as the model's `call` returns."""
    for weight, layer in made:
        if layer() is None and weight.requires_grad and weight not in set(model.weights):
            raise made_anew(weight.label, model.name)


def made_anew(weight: str | None, model: str) -> ValueError:
    return ValueError(
        f"The weight {weight or 'of a layer'} is made anew each time that {model} is called, so it "
        "would never be trained. Make it, or its layer, in __init__ or build, and keep it as an "
        "attribute. If it is meant to stay fixed, give it requires_grad=False."
    )
