"""Nets of Dense layers, whose equations must stay as the first release printed them."""

import nn
from tests.nn.teaching.architectures import Branches, Gate, Skip, cube, dense

SHARED = dense(2, "tanh")
NETS = {
    "lecture": ([dense(1, "sigmoid"), dense(1, "sigmoid")], None),
    "linear": ([dense(3), dense(2, use_bias=False)], "mse"),
    "activations": ([dense(2, x) for x in ("relu", "elu", "leaky_relu", "silu", cube)], "mae"),
    "composed": (
        [dense(2, lambda a: a * nn.activations.sigmoid(a)), dense(1, "softplus")],
        "huber",
    ),
    "apart": ([dense(3), nn.Activation("tanh"), dense(1), nn.Activation("sigmoid")], "bce"),
    "classes": ([dense(3, "relu"), dense(3, "softmax")], "sparse_categorical_crossentropy"),
    "logits": ([dense(3, "relu"), dense(3)], nn.losses.CategoricalCrossentropy(True)),
    "binary logits": ([dense(3, "relu"), dense(1)], nn.losses.BinaryCrossentropy(True)),
    "softmax": ([dense(3, "softmax"), dense(3, "softmax")], "mse"),
    "penalties": ([dense(2, kernel_regularizer="l1"), dense(1, bias_regularizer="l2")], "mse"),
    "residual": ([dense(2, "tanh"), nn.Residual(dense(3, "relu"), dense(2)), dense(1)], None),
    "tied": ([SHARED, nn.Dropout(0.5), SHARED, dense(1)], None),
    "gate": ([Gate(dense(2, "tanh"), dense(2, "sigmoid")), dense(1)], None),
    "skip": ([Skip(dense(2, "tanh"), dense(2, "tanh")), dense(1)], None),
    "branches": ([Branches(dense(1, "tanh"), dense(2, "tanh")), dense(1)], None),
}


def printout(name):
    layers, loss = NETS[name]
    return str(nn.derive(nn.Sequential([nn.Input(2), *layers]), loss))
