"""Refuse `zip(model.gradients(x, y), model.trainable_weights)` while some weights are frozen.

There is a gradient for every weight, so that zip gives a frozen weight's zeros to one that trains.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from weakref import WeakValueDictionary

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.engine import Node, Operand, raw

# By their ids, the zeros that `model.gradients` has given for weights that do not train.
_frozen_zeros: WeakValueDictionary[int, Array] = WeakValueDictionary()
# By serial, the weights that have a gradient, but to which that zip would give zeros.
_would_get_zeros: WeakValueDictionary[int, Node] = WeakValueDictionary()


def note(gradients: Mapping[Node, Array]) -> None:
    """These are the gradients of all of a model's weights, in order."""
    _frozen_zeros.update({id(g): g for w, g in gradients.items() if not w.requires_grad})
    trainable = [weight for weight in gradients if weight.requires_grad]
    for weight, owner in zip(trainable, gradients):
        _would_get_zeros.pop(weight.serial, None)
        if not owner.requires_grad and gradients[weight].any():
            _would_get_zeros[weight.serial] = weight


def refuse_if_shifted(pairs: Sequence[tuple[Operand, Node]]) -> None:
    """Raise if the frozen weights' zeros, as they were or clipped or scaled, went to others."""
    trainable = [(g, weight) for g, weight in pairs if weight.requires_grad]
    suspects = [g for g, weight in trainable if weight.serial in _would_get_zeros]
    got_zeros = bool(suspects) and not any(np.any(raw(g)) for g in suspects)
    is_shifted = got_zeros and len(trainable) == len(pairs)
    if is_shifted or any(id(g) in _frozen_zeros for g, _ in trainable):
        raise ValueError(
            "A weight that trains is paired with the zeros that model.gradients gave for one that "
            "does not. Pair the gradients with model.parameters(), not with trainable_weights: "
            "frozen weights are skipped."
        )
    for _, weight in trainable:  # The next step's gradients may well be zero.
        _would_get_zeros.pop(weight.serial, None)
