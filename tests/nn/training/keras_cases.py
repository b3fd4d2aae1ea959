"""Training runs that Keras and nn should agree on. `run` takes either library.

To record Keras's numbers again, in an environment with Keras 3 and TensorFlow:

    python tests/nn/training/keras_cases.py
"""

import json
from pathlib import Path

import numpy as np

RECORD = Path(__file__).parent / "recorded" / "keras.json"

ACTIVATIONS = ["linear", "sigmoid", "tanh", "relu", "leaky_relu", "elu", "softplus", "silu"]
OPTIMIZERS = {
    "sgd": lambda o: "sgd",
    "rmsprop": lambda o: "rmsprop",
    "adam": lambda o: "adam",
    "momentum": lambda o: o.SGD(0.05, momentum=0.9),
    "nesterov": lambda o: o.SGD(0.05, momentum=0.9, nesterov=True),
    "rmsprop with momentum": lambda o: o.RMSprop(0.01, rho=0.8, momentum=0.5),
    "tuned adam": lambda o: o.Adam(0.02, beta_1=0.8, beta_2=0.9, epsilon=1e-3),
    "exponential": lambda o: o.SGD(o.schedules.ExponentialDecay(0.2, 3, 0.5)),
    "staircase": lambda o: o.SGD(o.schedules.ExponentialDecay(0.2, 3, 0.5, staircase=True)),
    "inverse time": lambda o: o.RMSprop(o.schedules.InverseTimeDecay(0.02, 4, 0.5)),
    "cosine": lambda o: o.Adam(o.schedules.CosineDecay(0.05, 10, alpha=0.1)),
}
# Each with its last activation, and its kind of target.
LOSSES = {
    "mse": (lambda losses: "mse", "linear", "real"),
    "mse on softmax": (lambda losses: "mse", "softmax", "one-hot"),
    "mae": (lambda losses: "mae", "linear", "real"),
    "huber": (lambda losses: "huber", "linear", "real"),
    "narrow huber": (lambda losses: losses.Huber(0.3), "linear", "real"),
    "binary": (lambda losses: "binary_crossentropy", "sigmoid", "binary"),
    "binary logits": (lambda losses: losses.BinaryCrossentropy(True), "linear", "binary"),
    "categorical": (lambda losses: "categorical_crossentropy", "softmax", "one-hot"),
    "categorical logits": (
        lambda losses: losses.CategoricalCrossentropy(True),
        "linear",
        "one-hot",
    ),
    "sparse": (lambda losses: "sparse_categorical_crossentropy", "softmax", "labels"),
    "sparse logits": (
        lambda losses: losses.SparseCategoricalCrossentropy(True),
        "linear",
        "labels",
    ),
}
CASES = {
    **{f"activation {name}": {"activation": name} for name in ACTIVATIONS},
    **{f"optimizer {name}": {"optimizer": name} for name in OPTIMIZERS},
    **{f"loss {name}": {"loss": name} for name in LOSSES},
    "penalty l1": {"penalty": "l1"},
    "penalty l2": {"penalty": "l2"},
    "early stopping": {"optimizer": "tuned adam", "patience": 2},
}


def run(
    keras,
    activation="tanh",
    optimizer="momentum",
    loss="mse",
    penalty=None,
    patience=None,
    **options,
):
    """The history and the last weights."""
    make_loss, last, kind = LOSSES[loss]
    random = np.random.RandomState(0)  # NumPy keeps this stream the same in every release
    x, labels = random.normal(size=(37, 3)).astype("float32"), random.randint(3, size=37)
    y = {
        "real": random.normal(size=(37, 3)),
        "binary": 1.0 * (x[:, :1] > x[:, 1:2]),
        "one-hot": np.eye(3)[labels],
        "labels": labels,
    }[kind].astype("float32")
    model = keras.Sequential(
        [
            keras.Input((3,)),
            keras.layers.Dense(4, activation, kernel_regularizer=penalty),
            keras.layers.Dense(1 if kind == "binary" else 3, last),
        ]
    )
    model.set_weights([random.uniform(-1, 1, w.shape) for w in model.get_weights()])
    metrics = ["mae", "mse"] if kind == "real" else ["accuracy"]
    model.compile(
        OPTIMIZERS[optimizer](keras.optimizers), make_loss(keras.losses), metrics=metrics, **options
    )
    callbacks = []
    if patience:
        callbacks.append(
            keras.callbacks.EarlyStopping(patience=patience, restore_best_weights=True)
        )
    epochs = 60 if patience else 4
    history = model.fit(x, y, 8, epochs, 0, callbacks, validation_split=0.2, shuffle=False)
    weights = np.concatenate([weight.ravel() for weight in model.get_weights()])
    return {**history.history, "weights": weights.tolist()}


if __name__ == "__main__":
    import keras

    rows = [f'"recorded with": "Keras {keras.__version__} on {keras.backend.backend()}"']
    for name, case in CASES.items():
        rounded = {key: [float(f"{x:.7g}") for x in xs] for key, xs in run(keras, **case).items()}
        rows.append(f'"{name}": {json.dumps(rounded)}')
    RECORD.write_text("{\n" + ",\n".join(rows) + "\n}\n")
