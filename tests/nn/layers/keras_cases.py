"""Nets on which Keras and nn should agree. `run` takes either library.

To record Keras's numbers again, in an environment with Keras 3:

    KERAS_BACKEND=jax python tests/nn/layers/keras_cases.py
"""

import json
from pathlib import Path

import numpy as np

RECORD = Path(__file__).parent / "recorded" / "keras.json"


def attending(layers, cross=False, masked=False, causal=False, **options):
    class Attending(layers.Layer):
        def __init__(self):
            super().__init__()
            self.attention = layers.MultiHeadAttention(2, 3, **options)

        def call(self, x):
            value, key = (x[:, 1:, :2], x[:, 1:, 1:]) if cross else (x, None)
            mask = x[:, :, :1] >= x[:, None, :, 0] if masked else None
            return self.attention(x, value, key, attention_mask=mask, use_causal_mask=causal)

    return Attending()


IMAGE, SEQUENCE, WORDS = (7, 6, 2), (7, 4), (5,)
# Each with the shape of an example. A dense layer follows.
LAYERS = {
    "conv 2d": (IMAGE, lambda k: [k.Conv2D(2, 3, activation="tanh", kernel_regularizer="l2")]),
    "conv 2d strided": (IMAGE, lambda k: [k.Conv2D(2, (2, 3), (2, 3), use_bias=False)]),
    "conv 2d same": (IMAGE, lambda k: [k.Conv2D(2, 1), k.Conv2D(1, (4, 3), 2, "same")]),
    "conv 2d dilated": (IMAGE, lambda k: [k.Conv2D(1, 2, padding="same", dilation_rate=(3, 2))]),
    "conv 1d": (SEQUENCE, lambda k: [k.Conv1D(2, 2, dilation_rate=3, activation="gelu")]),
    "conv 1d same": (SEQUENCE, lambda k: [k.Conv1D(2, 9, 3, "same")]),
    "conv 1d causal": (SEQUENCE, lambda k: [k.Conv1D(2, 3, padding="causal", dilation_rate=2)]),
    "conv 1d causal strided": (SEQUENCE, lambda k: [k.Conv1D(2, 3, 2, "causal")]),
    "max 2d": (IMAGE, lambda k: [k.Conv2D(2, 1, activation="relu"), k.MaxPooling2D()]),
    "max 2d same": (IMAGE, lambda k: [k.Dense(1), k.MaxPooling2D((3, 2), (2, 1), "same")]),
    "max 1d": (
        SEQUENCE,
        lambda k: [k.Dense(2), k.MaxPooling1D(3, 2), k.MaxPooling1D(padding="same")],
    ),
    "average 2d": (IMAGE, lambda k: [k.Dense(2), k.AveragePooling2D(2)]),
    "average 2d same": (IMAGE, lambda k: [k.Dense(1), k.AveragePooling2D(3, 2, "same")]),
    "average 1d": (SEQUENCE, lambda k: [k.Dense(2), k.AveragePooling1D(4, 3, "same")]),
    "global 2d": (IMAGE, lambda k: [k.Dense(2, "tanh"), k.GlobalAveragePooling2D(keepdims=True)]),
    "global 1d": (SEQUENCE, lambda k: [k.Dense(2, "tanh"), k.GlobalAveragePooling1D()]),
    "global max 2d": (IMAGE, lambda k: [k.Dense(2), k.MaxPool2D(), k.GlobalMaxPooling2D()]),
    "global max 1d": (WORDS, lambda k: [k.Embedding(6, 3), k.GlobalMaxPooling1D()]),
    "rnn": (SEQUENCE, lambda k: [k.SimpleRNN(3, recurrent_regularizer="l2")]),
    "rnn sequences": (SEQUENCE, lambda k: [k.SimpleRNN(2, "relu", False, return_sequences=True)]),
    "lstm": (SEQUENCE, lambda k: [k.LSTM(3)]),
    "lstm stacked": (SEQUENCE, lambda k: [k.LSTM(2, return_sequences=True), k.LSTM(1, "elu")]),
    "embedding": (WORDS, lambda k: [k.Embedding(6, 2, embeddings_regularizer="l2")]),
    "reshape": (IMAGE, lambda k: [k.Dense(1), k.Reshape((-1, 3)), k.Dense(1, "tanh")]),
    "relu": (SEQUENCE, lambda k: [k.Dense(3), k.ReLU(), k.Dense(2), k.ReLU(0.5, 0.2, 0.1)]),
    "layer norm": (SEQUENCE, lambda k: [k.Dense(3), k.LayerNormalization()]),
    "layer norm axes": (IMAGE, lambda k: [k.Dense(1), k.LayerNormalization((1, 3), 0.1, False)]),
    "batch norm": ((3,), lambda k: [k.Dense(3, "tanh"), k.BatchNormalization(momentum=0.8)]),
    "batch norm image": (IMAGE, lambda k: [k.Conv2D(2, 5), k.BatchNormalization(scale=False)]),
    "batch norm axis": (SEQUENCE, lambda k: [k.Dense(2), k.BatchNormalization(1, 0.5)]),
    "batch norm frozen": ((3,), lambda k: [k.Dense(3), k.BatchNormalization(trainable=False)]),
    "attention": (SEQUENCE, lambda k: [attending(k, kernel_regularizer="l2")]),
    "attention causal": (SEQUENCE, lambda k: [attending(k, causal=True, use_bias=False)]),
    "attention masked": (SEQUENCE, lambda k: [k.Dense(2), attending(k, masked=True)]),
    # Keras on JAX takes a value_dim only with some dropout.
    "attention across": (
        SEQUENCE,
        lambda k: [attending(k, cross=True, value_dim=2, dropout=1e-12)],
    ),
}
CLIPPING = {"clipnorm": 0.1, "clipvalue": 0.05, "global_clipnorm": 0.2}
CASES = [*LAYERS, *CLIPPING, "scheduler"]


def problem(keras, name, **options):
    """A compiled model, and 11 examples."""
    shape, make = LAYERS.get(name, LAYERS["rnn"])
    random = np.random.RandomState(0)  # NumPy keeps this stream the same in every release
    x = random.randint(6, size=(11, 5)) if shape is WORDS else random.normal(size=(11, *shape))
    layers = [
        keras.Input(shape),
        *make(keras.layers),
        keras.layers.Flatten(),
        keras.layers.Dense(1),
    ]
    model = keras.Sequential(layers)
    weights = [random.uniform(-0.5, 0.5, w.shape) for w in model.get_weights()]
    if "batch norm" in name:
        weights[-3] += 1  # a variance
    model.set_weights(weights)
    clipping = {name: CLIPPING[name]} if name in CLIPPING else {}
    model.compile(keras.optimizers.SGD(0.02, momentum=0.5, **clipping), "mse", **options)
    return model, x.astype("float32"), random.normal(size=(11, 1)).astype("float32")


def run(keras, name, **options):
    model, x, y = problem(keras, name, **options)
    before = model.predict(x, verbose=0)
    halve = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / (epoch + 2))
    callbacks = [halve] * (name == "scheduler")
    history = model.fit(x, y, 4, 2, 0, callbacks, validation_data=(x[:5], y[:5]), shuffle=False)
    return {
        **history.history,
        "predictions": np.r_[before, model.predict(x, verbose=0)].ravel().tolist(),
        "weights": np.concatenate([weight.ravel() for weight in model.get_weights()]).tolist(),
        "shapes": [n for weight in model.get_weights() for n in (*weight.shape, 0)],
    }


if __name__ == "__main__":
    import keras

    rows = [f'"recorded with": "Keras {keras.__version__} on {keras.backend.backend()}"']
    for name in CASES:
        rounded = {key: [float(f"{x:.7g}") for x in xs] for key, xs in run(keras, name).items()}
        rows.append(f'"{name}": {json.dumps(rounded)}')
    RECORD.write_text("{\n" + ",\n".join(rows) + "\n}\n")
