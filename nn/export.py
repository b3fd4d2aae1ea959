"""A trained net as C."""

from __future__ import annotations

import numpy as np

import autograd_lite as ag
from autograd_lite.engine import Operand
from nn.layers.module import Module
from nn.training.forward import example_shape_of


def to_c(model: Module, name: str = "model") -> str:
    """The text of a C99 file that defines `void model_predict(const float *x, float *y)`.

    It predicts for one example, with the present weights and with dropout off.
    """

    def predict(x: Operand) -> Operand:
        return model(x.astype(model.dtype)[None], training=False)[0].astype("float32")

    return ag.to_c(predict, np.ones(example_shape_of(model), "float32"), name=f"{name}_predict")
