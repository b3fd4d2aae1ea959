"""Keep moving statistics up to date in a loop of `model.gradients` and `apply_gradients`.

`gradients` must change nothing, and `apply_gradients` is given only weights. So `gradients` leaves
the statistics' next values waiting, and the optimizer's next step on that model puts them in.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from autograd_lite import Tensor
from autograd_lite.core.mode import switch
from autograd_lite.engine import Node, Operand, raw
from nn.layers.context import within
from nn.layers.module import Module

# Each of these tables has a weight's serial as its key.
_models: WeakValueDictionary[int, Module] = WeakValueDictionary()  # where statistics are waiting
_normalizing: WeakValueDictionary[int, Node] = WeakValueDictionary()  # γ and β of a batch's layer
_run_since_a_step: WeakValueDictionary[int, Node] = WeakValueDictionary()


@dataclass
class _Waiting:
    before: dict[Node, object]  # the numbers that each statistic had when this began
    updates: dict[Node, Operand] = field(default_factory=dict)

    def is_current(self) -> bool:
        return all(weight.raw is numbers for weight, numbers in self.before.items())


def leave_waiting(model: Module, x: Tensor) -> None:
    """Find what a training step on `x` would make of the model's non-trainable weights."""
    statistics = _statistics_of(model)
    if not statistics:
        return
    waiting = vars(model).get("_waiting")
    if waiting is None or not waiting.is_current():
        waiting = _Waiting({weight: weight.raw for weight in statistics})
    with switch(recording=False), within(updates=waiting.updates, drops_out=False):
        model(x, training=True)
    vars(model)["_waiting"] = waiting
    _models.update({weight.serial: model for weight in model.parameters()})


def note_layer(weights: Iterable[Node], has_run: bool = False) -> None:
    """Note the weights of a layer that is of no use unless its statistics follow its training."""
    for weight in weights:
        _normalizing[weight.serial] = weight
        if has_run:
            _run_since_a_step[weight.serial] = weight


def require_known(weights: Sequence[Node]) -> None:
    """Raise if these weights are to take a step although their layer has seen no batch here."""
    for weight in weights:
        if weight.serial in _normalizing and weight.serial not in _run_since_a_step:
            raise ValueError(
                "A BatchNormalization layer has seen no batch since its last step, so its moving "
                "statistics would never be learnt. If the gradients come from a copy of the model, "
                "call model(x, training=True) on a batch before each apply_gradients. Or freeze "
                "the layer, or use LayerNormalization."
            )


def put_in(weights: Sequence[Node]) -> None:
    """These weights have taken a step, so give their model the statistics that were waiting."""
    for weight in weights:
        _run_since_a_step.pop(weight.serial, None)
        model = _models.pop(weight.serial, None)
        if model is None or "_waiting" not in vars(model):
            continue
        waiting = vars(model).pop("_waiting")
        if waiting.is_current():
            for statistic in _statistics_of(model):
                statistic.data = raw(waiting.updates.get(statistic, statistic))


def _statistics_of(model: Module) -> list[Node]:
    return [x for module in model.modules() if module.trainable for x in module._non_trainable]
