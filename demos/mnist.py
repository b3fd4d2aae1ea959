"""The lecture's 784-800-10 net on MNIST: with sigmoids and squared error, then with ReLU.

With --net conv, the convnet of Keras's MNIST example instead.
"""

import argparse
import importlib.util
import math
from pathlib import Path

import nn

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", help="an mnist.npz file; without it, Keras's is downloaded once")
parser.add_argument("--epochs", type=int, help="default: 10 for sigmoid, 20 for relu, 15 for conv")
parser.add_argument("--net", choices=["sigmoid", "relu", "conv"], help="default: the first two")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--validate", action="store_true", help="score on 10,000 held-out rows instead")
options = parser.parse_args()

(x_train, y_train), (x_test, y_test) = nn.datasets.mnist.load_data(options.data)
if options.validate:
    (x_train, x_test), (y_train, y_test) = ((x[:-10_000], x[-10_000:]) for x in (x_train, y_train))
shape = (28, 28, 1) if options.net == "conv" else (784,)
x_train, x_test = (x.reshape(-1, *shape).astype("float32") / 255 for x in (x_train, x_test))
y_train, y_test = (nn.utils.to_categorical(y, 10) for y in (y_train, y_test))

errors = {}
for net in [options.net] if options.net else ["sigmoid", "relu"]:
    nn.utils.set_random_seed(options.seed)
    if net == "sigmoid":
        epochs = options.epochs or 10
        model = nn.Sequential([nn.Dense(800, "sigmoid"), nn.Dense(10, "sigmoid")])
        model.compile("adam", "mean_squared_error", metrics=["error_rate"])
    elif net == "conv":
        epochs = options.epochs or 15  # this and the rate were checked with --validate
        rate = nn.optimizers.schedules.CosineDecay(0.005, epochs * math.ceil(len(x_train) / 128))
        model = nn.Sequential()
        for filters in 32, 64:
            model.add(nn.Conv2D(filters, 3, activation="relu"))
            model.add(nn.MaxPooling2D(2))
        for layer in nn.Flatten(), nn.Dropout(0.5), nn.Dense(10, "softmax"):
            model.add(layer)
        optimizer = nn.optimizers.Adam(rate)
        model.compile(optimizer, "categorical_crossentropy", metrics=["error_rate"])
    else:
        epochs = options.epochs or 20  # this and the rate were chosen on held-out training rows
        rate = nn.optimizers.schedules.CosineDecay(0.2, epochs * math.ceil(len(x_train) / 128))
        model = nn.Sequential([nn.Dropout(0.2), nn.Dense(800, "relu"), nn.Dense(10, "softmax")])
        optimizer = nn.optimizers.SGD(rate, momentum=0.9)
        model.compile(optimizer, "categorical_crossentropy", metrics=["error_rate"])
    errors[net] = model.fit(x_train, y_train, batch_size=128, epochs=epochs).history["error_rate"]
    _, error = model.evaluate(x_test, y_test, batch_size=250)
    kind = "validation" if options.validate else "test"
    print(f"{net}: {model.count_params():,} parameters, {epochs} epochs, {kind} error {error:.2%}")

if importlib.util.find_spec("matplotlib"):
    Path("figures").mkdir(exist_ok=True)
    ax = nn.plot.history(errors)
    ax.set_ylabel("training error rate")
    ax.figure.savefig("figures/mnist.png")
