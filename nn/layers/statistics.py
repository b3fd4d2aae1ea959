"""Keep moving statistics up to date in a loop of `model.gradients` and `apply_gradients`.

`gradients` must change nothing, and `apply_gradients` is given only weights. So `gradients` leaves
the statistics' next values waiting, and the optimizer's next step on that model puts them in.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.engine import Node, Operand, raw
from nn.layers.context import context

if TYPE_CHECKING:
    from nn.layers.module import Module

_STEPS_OF_A_LOOP = 3

# Each of these tables has a weight's serial as its key.
_models: WeakValueDictionary[int, Module] = WeakValueDictionary()  # where statistics are waiting
_layers: WeakValueDictionary[int, Module] = WeakValueDictionary()  # with non-trainable weights
_run_since_a_step: WeakValueDictionary[int, Node] = WeakValueDictionary()
_updated_by_the_user: WeakValueDictionary[int, Node] = WeakValueDictionary()


@dataclass
class _Waiting:
    before: dict[Node, object]  # the numbers that each statistic had when this began
    updates: dict[Node, Operand]

    def is_current(self) -> bool:
        return all(weight.raw is numbers for weight, numbers in self.before.items())


@dataclass
class _Descent:
    """Watches for a loop that steps down the gradients by hand, and so never puts statistics in.

    A check by finite differences also changes weights between calls, but not downhill each time.
    """

    numbers: dict[Node, Array]  # These are all the weights, at the last call of `gradients`.
    gradients: dict[Node, Array]
    steps: int = 0

    def steps_by_now(self) -> int:
        if any(np.shape(w.raw) != old.shape for w, old in self.numbers.items()):
            return 0
        moves = {w: w.raw - old for w, old in self.numbers.items() if np.any(w.raw != old)}
        if not moves:
            return self.steps
        # A step moves several weights. If it moves the statistics too, they are in good hands.
        if len(moves) == 1 or any(not weight.requires_grad for weight in moves):
            return 0
        slope = sum(np.vdot(self.gradients[weight], move) for weight, move in moves.items())
        return self.steps + 1 if slope < 0 else 0


def _refuse_steps_by_hand(
    model: Module, statistics: Iterable[Node], gradients: Mapping[Node, Array]
) -> None:
    last = vars(model).get("_descent")
    updated = [x for x in statistics if _updated_by_the_user.pop(x.serial, None) is not None]
    steps = last.steps_by_now() if last and not updated else 0
    if steps >= _STEPS_OF_A_LOOP:
        raise ValueError(
            f"The weights are being stepped by hand, so the moving statistics of {model.name} "
            "would never be learnt. Step with optimizer.apply_gradients, or call "
            "model(x, training=True) on each batch."
        )
    numbers = {weight: np.array(weight.raw) for weight in gradients}
    vars(model)["_descent"] = _Descent(numbers, {w: g.copy() for w, g in gradients.items()}, steps)


def waiting_updates(model: Module) -> dict[Node, Operand]:
    """The statistics' next values, after the calls of `gradients` since the last step."""
    waiting = vars(model).get("_waiting")
    return dict(waiting.updates) if waiting and waiting.is_current() else {}


def leave_waiting(
    model: Module, updates: dict[Node, Operand], gradients: Mapping[Node, Array]
) -> None:
    """Keep these next values of the statistics until the model takes a step."""
    _refuse_steps_by_hand(model, updates, gradients)
    statistics = _statistics_of(model)
    vars(model)["_waiting"] = _Waiting({weight: weight.raw for weight in statistics}, updates)
    _run_since_a_step.update({weight.serial: weight for weight in gradients})
    _models.update({weight.serial: model for weight in gradients})


def keeps_some(layer: Module) -> bool:
    """Whether this layer is of no use unless its statistics follow its training."""
    names = getattr(getattr(layer.call, "__code__", None), "co_names", ())
    is_updated = layer.reads_the_batch or "update_weight" in names
    return bool(layer._non_trainable and layer.trainable and is_updated)


def note_layer(layer: Module, has_run: bool = False) -> None:
    """Note a layer that has non-trainable weights, and whether a user's own loop has run it."""
    for weight in layer._own_weights():
        _layers[weight.serial] = layer
        if has_run:
            _run_since_a_step[weight.serial] = weight
        if has_run and context.training and context.updates is None:
            _updated_by_the_user[weight.serial] = weight


def require_known(gradients: Mapping[Node, Array]) -> None:
    """Raise if these gradients were found elsewhere, so that no statistics have seen the batch."""
    layers = {weight: _layers[weight.serial] for weight in gradients if weight.serial in _layers}
    have_run = {layer for weight, layer in layers.items() if weight.serial in _run_since_a_step}
    for layer in set(layers.values()) - have_run:
        # A step that makes no use of a layer gives its weights no gradient. If it has only
        # statistics, all that we can ask is whether anything has run.
        own = set(layer._own_weights()) - set(layer._non_trainable)
        is_used = any(x.requires_grad and np.any(gradients.get(x, 0)) for x in own)
        if keeps_some(layer) and (is_used if own else not have_run):
            raise ValueError(
                f"{layer.name} has seen no batch since its last step, so its moving statistics "
                "would never be learnt. If the gradients come from a copy of the model, call "
                "model(x, training=True) on a batch before each apply_gradients. Or freeze the "
                "layer, or use LayerNormalization."
            )


def put_in(weights: Sequence[Node]) -> None:
    """These weights have taken a step, so give their model the statistics that were waiting."""
    for weight in weights:
        _run_since_a_step.pop(weight.serial, None)
        model = _models.pop(weight.serial, None)
        if model is None or "_waiting" not in vars(model):
            continue
        waiting = vars(model).pop("_waiting")
        vars(model).pop("_descent", None)
        if waiting.is_current():
            for statistic in _statistics_of(model):
                statistic.data = raw(waiting.updates.get(statistic, statistic))


def _statistics_of(model: Module) -> list[Node]:
    return [x for module in model.modules() if module.trainable for x in module._non_trainable]
