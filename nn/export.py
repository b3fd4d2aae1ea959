"""A trained net as C."""

from __future__ import annotations

import numpy as np

import autograd_lite as ag
from autograd_lite.core.floats import FLOAT32, Operand
from autograd_lite.ops.shapes import cast
from nn.forward import example_shape_of
from nn.module import Module


def to_c(model: Module, name: str = "model") -> str:
    """The text of a C99 file that defines `void model_predict(const float *x, float *y)`.

    It predicts for one example, with the present weights and with dropout off.
    """

    def predict(x: Operand) -> Operand:
        return cast(model(cast(x, dtype=model.dtype)[None], training=False)[0], dtype=FLOAT32)

    return ag.to_c(predict, np.ones(example_shape_of(model), FLOAT32), name=f"{name}_predict")
