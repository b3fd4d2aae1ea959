"""A Hypothesis strategy for stacks of all our layers, small enough to be worked by hand."""

import numpy as np
from hypothesis import strategies as st

import nn

WIDE = {"dtype": "float64"}


class SelfAttention(nn.Module):
    def __init__(self, heads, size, is_causal=False, use_bias=True):
        super().__init__()
        self.attention = nn.MultiHeadAttention(heads, size, use_bias=use_bias, **WIDE)
        self.is_causal = is_causal

    def call(self, x):
        return self.attention(x, x, use_causal_mask=self.is_causal)


def with_data(layers, shape, loss="half_squared_error", seed=0, rows=2):
    """`(model, x, y)`, with weights and data that are all different."""
    model, random = nn.Sequential([nn.Input(shape), *layers]), np.random.default_rng(seed)
    model.compile("sgd", loss)
    model.set_weights([random.uniform(-1, 1, w.shape) for w in model.get_weights()])
    x = random.uniform(-1, 1, (rows, *shape))
    if isinstance(layers[0], nn.Embedding):
        x = random.integers(layers[0].input_dim, size=x.shape)
    y = random.random(model(x).shape)
    return model, x, y / y.sum(-1, keepdims=True) if "categorical" in loss else y


@st.composite
def stacks(draw):
    def one_of(*choices):
        return draw(st.sampled_from(choices))

    def activation():
        return one_of("tanh", "relu", None, "sigmoid", "gelu")

    def sliding(kinds, shape):
        size, stride = one_of(2, 3, 1), one_of(1, 2)
        padding = "same" if size > min(shape[:-1]) else one_of("valid", "same")
        kind = getattr(nn, f"{one_of(*kinds)}{len(shape) - 1}D")
        if "Conv" not in kind.__name__:
            return kind(size, stride, padding)
        if len(shape) == 2 and stride == 1 and one_of(False, True):
            return kind(2, size, 1, "causal", dilation_rate=2, activation=activation(), **WIDE)
        return kind(one_of(2, 1), size, stride, padding, activation=activation(), **WIDE)

    def layer(shape):
        units, rank = one_of(2, 1, 3), len(shape) - 1
        makers = {
            "dense": lambda: nn.Dense(units, activation(), one_of(True, False), **WIDE),
            "batch norm": lambda: nn.BatchNormalization(**WIDE),
            "layer norm": lambda: nn.LayerNormalization(**WIDE),
            "residual": lambda: nn.Residual(nn.Dense(shape[-1], activation(), **WIDE)),
            "no weights": lambda: one_of(nn.Dropout(0.5), nn.Activation("tanh"), nn.ReLU(0.5, 0.1)),
            "reshape": lambda: one_of(nn.Flatten(), nn.Reshape((-1, 1)), nn.Reshape(shape[::-1])),
        }  # fmt: skip
        if rank:
            makers = {
                "convolution": lambda: sliding(["Conv"], shape),
                "pooling": lambda: sliding(["MaxPooling", "AveragePooling"], shape),
                **makers,
                "global": lambda: getattr(nn, f"Global{one_of('Max', 'Average')}Pooling{rank}D")(),
            }
        if rank == 1 and shape[0] <= 6:
            sequences = {"return_sequences": one_of(False, True), **WIDE}
            makers = {
                "attention": lambda: SelfAttention(one_of(2, 1), units, one_of(False, True)),
                "recurrent": lambda: nn.SimpleRNN(units, **sequences),
                "lstm": lambda: nn.LSTM(min(units, 2), **sequences),
                **makers,
            }
        return makers[one_of(*makers)]()

    shape = one_of((3, 2), (4, 3, 1), (2,), (5, 1), (2, 2), "words")
    layers = [nn.Embedding(4, 2, **WIDE)] if shape == "words" else []
    shape = (3,) if layers else shape
    for _ in range(one_of(2, 1, 3)):
        output = (
            nn.Sequential([nn.Input(shape), *layers])(np.zeros((2, *shape))) if layers else None
        )
        layers.append(layer(output.shape[1:] if layers else shape))
    loss = one_of("half_squared_error", "mse", "categorical_crossentropy", "binary_crossentropy")
    last = {"categorical_crossentropy": "softmax", "binary_crossentropy": "sigmoid"}.get(loss)
    layers.append(nn.Dense(2 if last else one_of(1, 2), last, **WIDE))
    return with_data(layers, shape, loss, draw(st.integers(0, 999)), one_of(2, 3))
