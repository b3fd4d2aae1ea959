"""What the layers with weights share: Keras's initializers and regularizers, and their inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import autograd_lite as ag
from autograd_lite import Tensor
from autograd_lite.core.floats import shape_of
from autograd_lite.core.labels import Counted
from autograd_lite.engine import Node, Operand
from nn.layers import initializers, regularizers
from nn.layers.module import Module, has_default_name


class Weighted(Module):
    """For each kind of weight, such as "bias", it takes an initializer and a regularizer."""

    # The kinds, with their default initializers.
    _weight_kinds: Mapping[str, str] = {"kernel": "glorot_uniform", "bias": "zeros"}
    _other_weights: Mapping[str, str] = {}  # the kind of each that is not named for its kind
    kernel_initializer: initializers.Initializer
    bias_initializer: initializers.Initializer

    def __init__(self, **options: Any) -> None:
        for kind, default in self._weight_kinds.items():
            initializer, regularizer = f"{kind}_initializer", f"{kind}_regularizer"
            setattr(self, initializer, initializers.get(options.pop(initializer, default)))
            setattr(self, regularizer, regularizers.get(options.pop(regularizer, None)))
        super().__init__(**options)

    def _weights_by_kind(self) -> Iterator[tuple[str, Tensor]]:
        for name, weight in vars(self).items():
            kind = self._other_weights.get(name, name)
            if kind in self._weight_kinds and isinstance(weight, Tensor):
                yield kind, weight

    def _is_a_weight(self, leaf: Node) -> bool:
        """A constant that a user puts in the place of a kernel or a bias is a weight too."""
        return super()._is_a_weight(leaf) or any(leaf is x for _, x in self._weights_by_kind())

    def penalty(self) -> Operand | None:
        """The sum of the regularizers' penalties on the weights that train."""
        terms = []
        for kind, weight in self._weights_by_kind():
            regularizer = getattr(self, f"{kind}_regularizer")
            if regularizer and weight.requires_grad:
                terms.append(total(regularizer(weight)))
        return sum(terms[1:], terms[0]) if terms else None

    def _label(self, part: str = "") -> str:
        """The label of this layer's output, or of a weight such as ".kernel"."""
        return Counted(self.name + part) if has_default_name(self) else self.name + part

    def _fitted_to(self, x: Tensor, weight: Tensor, axis: int = 0) -> Operand:
        """Return `x` in the dtype of `weight`, whose `axis` must be as long as the last of `x`."""
        if x.shape[-1:] != (weight.shape[axis],):
            raise ValueError(
                f"{self.name} takes {weight.shape[axis]} values for each example, but its input "
                f"has shape {x.shape}. Give one row for each example, and put those values last."
            )
        return x if x.dtype == weight.dtype else x.astype(weight.dtype)


def total(penalty: Operand) -> Operand:
    """A penalty for each entry counts as their sum."""
    return ag.sum(penalty) if shape_of(penalty) else penalty


def labelled(label: str, node: Operand, since: Operand = None) -> Operand:
    """Name `node` for formulas and pictures, unless it is older than `since`."""
    if isinstance(node, Tensor) and (since is None or node.serial >= since.serial):
        node.label = label
    return node
