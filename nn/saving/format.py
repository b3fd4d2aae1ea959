"""The saved format: every name that a file may use for something of ours, and each class's fields.

A name is also the public path of what it stands for. Names and fields may be added, if a file that
lacks them still loads. Any other change needs a new `VERSION` and a migration.
"""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Mapping

FORMAT = "autograd-lite model"

# A field that ends in ? may be absent, and its class then supplies the value.
_MODULE = """name built? example_shape? trainable? _dtype? _non_trainable? _switched_off?
    _frozen_weights? _column_names? _arrivals?"""
_MODEL = f"""{_MODULE} optimizer? loss? metrics? backend? generator? _generator? stop_training?
    _version?"""
_AFFINE = "use_bias kernel_initializer bias_initializer kernel_regularizer bias_regularizer"
_RECURRENT = f"""{_MODULE} {_AFFINE} units activation return_sequences recurrent_initializer
    recurrent_regularizer kernel? recurrent_kernel? bias?"""
_NORMALIZATION = f"""{_MODULE} axis epsilon center scale gamma_initializer beta_initializer
    gamma_regularizer beta_regularizer lengths? gamma? beta?"""
_DECAY = "initial_learning_rate decay_steps"
_OPTIMIZER = "learning_rate iterations slots name? clipnorm? clipvalue? global_clipnorm?"
_CLASSES = {
    "nn": {"Model": _MODEL, "Sequential": f"{_MODEL} layers _input_shape?"},
    "nn.layers": {
        "Layer": _MODULE,
        "Input": "shape name",
        "Dense": f"{_MODULE} {_AFFINE} kernel bias units activation",
        "Activation": f"{_MODULE} activation",
        "Dropout": f"{_MODULE} rate generator",
        "Flatten": _MODULE,
        "Residual": f"{_MODULE} layers",
        "ReLU": f"{_MODULE} max_value negative_slope threshold",
        "Reshape": f"{_MODULE} target_shape",
        "Conv1D Conv2D": f"""{_MODULE} {_AFFINE} filters kernel_size strides padding dilation_rate
            activation kernel? bias?""",
        "MaxPooling1D MaxPooling2D": f"{_MODULE} pool_size strides padding",
        "AveragePooling1D AveragePooling2D": f"{_MODULE} pool_size strides padding",
        "GlobalAveragePooling1D GlobalAveragePooling2D": f"{_MODULE} keepdims",
        "GlobalMaxPooling1D GlobalMaxPooling2D": f"{_MODULE} keepdims",
        "SimpleRNN": _RECURRENT,
        "LSTM": f"{_RECURRENT} recurrent_activation unit_forget_bias",
        "Embedding": f"""{_MODULE} input_dim output_dim embeddings_initializer
            embeddings_regularizer embeddings?""",
        "LayerNormalization": _NORMALIZATION,
        "BatchNormalization": f"""{_NORMALIZATION} momentum moving_mean_initializer
            moving_variance_initializer moving_mean? moving_variance?""",
        "MultiHeadAttention": f"""{_MODULE} {_AFFINE} num_heads key_dim value_dim dropout
            query_kernel? query_bias? key_kernel? key_bias? value_kernel? value_bias?
            output_kernel? output_bias?""",
    },
    "nn.initializers": {
        "Constant Zeros Ones": "value",
        "RandomNormal": "mean stddev seed",
        "RandomUniform": "minval maxval seed",
        "Orthogonal": "gain seed",
        "GlorotUniform GlorotNormal HeUniform HeNormal": "seed",
    },
    "nn.regularizers": {"L1 L2 L1L2": "l1 l2"},
    "nn.losses": {
        "Loss HalfSquaredError MeanSquaredError MeanAbsoluteError": "_reduction?",
        "Huber": "delta _reduction?",
        "BinaryCrossentropy": "from_logits _reduction?",
        "CategoricalCrossentropy SparseCategoricalCrossentropy": "from_logits _reduction?",
        "FunctionLoss": "function",
    },
    "nn.optimizers": {
        "SGD": f"{_OPTIMIZER} momentum nesterov",
        "RMSprop": f"{_OPTIMIZER} rho momentum epsilon",
        "Adam": f"{_OPTIMIZER} beta_1 beta_2 epsilon",
    },
    "nn.optimizers.schedules": {
        "ExponentialDecay InverseTimeDecay": f"{_DECAY} decay_rate staircase",
        "CosineDecay": f"{_DECAY} alpha",
    },
}
_FUNCTIONS = {
    "nn.activations": "linear sigmoid tanh relu leaky_relu elu softplus silu gelu softmax step get",
    "nn.initializers": "get",
    "nn.regularizers": "get",
    "nn.optimizers": "get",
    "nn.losses": """half_squared_error mean_squared_error mean_absolute_error huber
        binary_crossentropy categorical_crossentropy sparse_categorical_crossentropy get""",
    "nn.metrics": "accuracy error_rate binary_accuracy categorical_accuracy",
    "ag": """exp log log1p expm1 sqrt square abs sin cos tan arcsin arccos arctan arctan2 sinh cosh
        maximum minimum clip where sum mean prod max min var std norm logsumexp softmax log_softmax
        matmul dot outer reshape transpose stack concatenate""",
}

FIELDS = {
    f"{module}.{name}": fields.split()
    for module, classes in _CLASSES.items()
    for names, fields in classes.items()
    for name in names.split()
}


@functools.cache
def built_ins() -> dict[str, object]:
    """Each name that a file may use, with the class or function that it stands for."""
    names = [*FIELDS, *(f"{x}.{name}" for x, names in _FUNCTIONS.items() for name in names.split())]
    return {name: pkgutil.resolve_name(_path(name)) for name in names}


def _path(name: str) -> str:
    module, _, attribute = name.rpartition(".")
    return f"{'autograd_lite' if module == 'ag' else module}:{attribute}"


def require_fields(name: str, attributes: Mapping[str, object]) -> None:
    """Raise if a field is missing. Any further attributes are the user's own, and are kept."""
    if missing := [x for x in FIELDS.get(name, []) if x[-1] != "?" and x not in attributes]:
        raise ValueError(f"its {name} has no {missing[0]}")
