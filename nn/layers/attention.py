"""Attention, as products of stacks of matrices: one matrix for each example and head."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

import autograd_lite as ag
from autograd_lite import Tensor
from autograd_lite.core.floats import Shape, as_operand
from autograd_lite.core.mode import is_refused
from autograd_lite.engine import Operand
from nn.layers import initializers
from nn.layers.basic import Dropout
from nn.layers.inputs import InputShape, require_axes
from nn.layers.weighted import Weighted, labelled
from nn.lookup import whole_number

_UNSEEN = -1e30  # Softmax gives this score no weight, even beside scores of badly scaled inputs.


class MultiHeadAttention(Weighted):
    """Each head gives softmax(Q Kᵀ / √key_dim) V, and the heads are mapped back and added.

    Call it as `layer(query, value)`. With `use_causal_mask`, no step sees a later one. An
    `attention_mask`, of shape (examples, query steps, value steps), is true where one may be seen.
    A query that may see nothing takes nothing from the values.

    >>> x = np.ones((2, 5, 4))
    >>> nn.MultiHeadAttention(num_heads=2, key_dim=3)(x, x).shape
    (2, 5, 4)
    """

    _other_weights: Mapping[str, str] = {
        f"{part}_{kind}": kind
        for part in ("query", "key", "value", "output")
        for kind in ("kernel", "bias")
    }

    def __init__(
        self,
        num_heads: int,
        key_dim: int,
        value_dim: int | None = None,
        dropout: float = 0.0,
        use_bias: bool = True,
        *,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.num_heads = whole_number("num_heads", num_heads)
        self.key_dim = whole_number("key_dim", key_dim)
        self.value_dim = whole_number("value_dim", key_dim if value_dim is None else value_dim)
        self.dropout = Dropout(dropout, seed=seed) if dropout else None
        self.use_bias = bool(use_bias)

    def build(
        self,
        query_shape: InputShape,
        value_shape: InputShape | None = None,
        key_shape: InputShape | None = None,
    ) -> None:
        for shape in filter(None, (query_shape, value_shape, key_shape)):
            require_axes(self.name, shape, "steps", "features")
        value_shape = value_shape or query_shape
        query, key, value = ((x[-1],) for x in (query_shape, key_shape or value_shape, value_shape))
        keys, values = (self.num_heads, self.key_dim), (self.num_heads, self.value_dim)
        self.query_kernel, self.query_bias = self._affine("Q", query, keys)
        self.key_kernel, self.key_bias = self._affine("K", key, keys)
        self.value_kernel, self.value_bias = self._affine("V", value, values)
        self.output_kernel, self.output_bias = self._affine("O", values, query)

    def _affine(self, letter: str, inputs: Shape, outputs: Shape) -> tuple[Tensor, Operand]:
        first = initializers.as_for_a_matrix(self.kernel_initializer, math.prod(inputs))
        kernel = self.add_weight(inputs + outputs, first, name=f"W_{letter}")
        if not self.use_bias:
            return kernel, None
        return kernel, self.add_weight(outputs, self.bias_initializer, name=f"b_{letter}")

    def call(
        self,
        query: Tensor,
        value: Operand = None,
        key: Operand = None,
        *,
        attention_mask: Operand = None,
        use_causal_mask: bool = False,
        training: int | None = None,
    ) -> Operand:
        if value is None:
            raise TypeError(
                f"{self.name} takes a query and a value. For self-attention write layer(x, x), in "
                "the call of a subclass of nn.Module."
            )
        q = labelled("Q", self._heads(query, self.query_kernel, self.query_bias))
        k = labelled(
            "K", self._heads(value if key is None else key, self.key_kernel, self.key_bias)
        )
        v = labelled("V", self._heads(value, self.value_kernel, self.value_bias))
        # As a node, the root shows in a formula: √4, and not 2.
        scale = ag.sqrt(_constant(self.key_dim))
        scores = labelled("S", q @ k.transpose(0, 1, 3, 2) / scale)
        attention = labelled("A", _attention(scores, attention_mask, use_causal_mask))
        if self.dropout:
            attention = self.dropout(attention, training=training)
        heads = labelled("O", attention @ v)
        output = ag.sum(heads @ self.output_kernel, axis=1)
        return output + self.output_bias if self.use_bias else output

    def _heads(self, x: Operand, kernel: Tensor, bias: Tensor) -> Operand:
        """From (examples, steps, features) to (examples, heads, steps, a head's features)."""
        x = as_operand(x)
        require_axes(self.name, x.shape, "steps", "features")
        heads = self._fitted_to(x, kernel)[:, None] @ kernel.transpose(1, 0, 2)
        return heads + bias[:, None] if self.use_bias else heads


def _constant(number: float) -> ag.Value:
    node = ag.Value(number)
    node.requires_grad = False
    return node


def _attention(scores: Operand, mask: Operand, is_causal: bool) -> Operand:
    """Take the softmax of each query's scores, over the steps that it may see."""
    if mask is None:
        if is_causal:
            later = np.triu(np.full(scores.shape[2:], _UNSEEN), 1)
            scores = scores + Tensor(later, "mask", requires_grad=False, dtype=scores.dtype)
        return ag.softmax(scores)
    seen = as_operand(mask)
    if is_refused(lambda entries: entries < 0, seen):
        raise ValueError(
            "attention_mask is true where a step may be seen, and is not added to the scores. For "
            "a mask of zeros and -inf, pass mask == 0."
        )
    if seen.ndim == 3:
        seen = seen[:, None]  # All the heads share it.
    if is_causal:
        seen = seen * np.tri(*scores.shape[2:], dtype=seen.dtype)
    # If a query sees nothing, its scores are all equal, and softmax would average the hidden steps.
    return ag.where(seen, ag.softmax(ag.where(seen, scores, _UNSEEN)), 0.0)
