"""A learnt vector for each word, or other whole number."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from autograd_lite import Tensor
from autograd_lite.core.floats import Array
from autograd_lite.core.mode import mode
from autograd_lite.engine import Operand
from autograd_lite.ops.lookup import lookup
from nn.layers import initializers
from nn.layers.inputs import InputShape
from nn.layers.weighted import Weighted
from nn.lookup import is_no_index, refuse_entries, whole_number


class Embedding(Weighted):
    """Replaces each index, from 0 to `input_dim` − 1, by its row of `output_dim` weights.

    >>> nn.Embedding(10, 4)([[7, 0, 7]]).shape
    (1, 3, 4)
    """

    _weight_kinds: Mapping[str, str] = {"embeddings": "uniform"}
    embeddings_initializer: initializers.Initializer

    def __init__(self, input_dim: int, output_dim: int, **options: Any) -> None:
        super().__init__(**options)
        self.input_dim = whole_number("input_dim", input_dim)
        self.output_dim = whole_number("output_dim", output_dim)

    def build(self, input_shape: InputShape | None = None) -> None:
        shape = self.input_dim, self.output_dim
        self.embeddings = self.add_weight(shape, self.embeddings_initializer, name="E")

    def _check_raw_inputs(self, x: Array, name: str) -> None:
        why = (
            f"but an index into the table of {self.name} is a whole number from 0 to "
            f"{self.input_dim - 1}. Make input_dim one more than the largest index."
        )
        refuse_entries(x, lambda block: is_no_index(block, self.input_dim), name, why)

    def call(self, x: Tensor) -> Operand:
        if x.ndim and not mode.tracing:
            self._check_raw_inputs(x.data, "The input")
        return lookup(self.embeddings, x)
