import pickle

import numpy as np
import pytest

import nn

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 4))
Y = 1.0 * (X[:, :1] * X[:, 1:2] > 0)
XOR, CLASSES = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.eye(2)[[0, 1, 1, 0]]


def net(hidden="tanh", last="sigmoid", depth=1, loss="mse", **options):
    layers = [nn.Dense(16, hidden, name=f"hidden{at}", **options) for at in range(depth)]
    model = nn.Sequential([*layers, nn.Dense(1, last, name="last")])
    model.compile("adam", loss)
    return model


def large(shape):
    return 4 * np.random.default_rng(1).normal(size=shape)


@pytest.mark.parametrize(
    ("options", "x", "y", "finding"),
    [
        (
            {"hidden": "relu", "bias_initializer": nn.initializers.Constant(-9)},
            X,
            Y,
            "hidden0: 16 of its 16 ReLU units are dead",
        ),
        ({"kernel_initializer": large}, X, Y, "hidden0: its tanh is saturated"),
        ({"hidden": "sigmoid", "depth": 8}, X, Y, "hidden0: the error signal is vanishing"),
        (
            {"hidden": None, "last": None, "depth": 5, "kernel_initializer": large},
            X,
            Y,
            "exploding",
        ),
        ({"kernel_initializer": "ones", "depth": 2}, X, Y, "hidden0: its 16 units give the same"),
        ({"hidden": "step"}, X, Y, "hidden0: a step has zero gradient"),
        ({}, X * [1, 1, 500, 1], Y, "unscaled. Column 2"),
        ({}, X, 10 * Y, "targets lie outside the range of its sigmoid"),
        ({"last": "relu"}, X, Y - 0.5, "targets lie outside the range of its relu"),
        ({"depth": 2, "kernel_initializer": "zeros"}, X, Y, "all zero"),
    ],
)
def test_each_trouble_is_named(options, x, y, finding):
    model = net(**options)
    english, spanish = nn.diagnose(model, x, y), nn.diagnose(model, x, y, language="es")
    assert finding in english
    assert len(spanish.findings) == len(english.findings)
    assert not set(spanish.findings) & set(english.findings)


def test_a_diagnosis_keeps_its_language_when_pickled():
    diagnosis = pickle.loads(pickle.dumps(nn.diagnose(net(), X, Y, language="es")))
    assert diagnosis.startswith("No se ha") and not diagnosis
    with pytest.raises(ValueError, match="language must be"):
        nn.diagnose(net(), X, Y, language="fr")


@pytest.mark.parametrize("last", [None, "sigmoid", "softmax"])
@pytest.mark.parametrize(
    "between", [list, lambda: [nn.Dropout(0.1)], lambda: [nn.BatchNormalization(), nn.Flatten()]]
)
def test_layers_with_no_activation_between_them_collapse(between, last):
    layers = [nn.Dense(1, name="a"), nn.Dense(8, "linear", name="b"), *between()]
    model = nn.Sequential([*layers, nn.Dense(2, last, name="c")])
    assert "a, b, c: these layers collapse into one linear map" in nn.diagnose(model, XOR, CLASSES)


@pytest.mark.parametrize(
    "layers",
    [
        list,
        lambda: [nn.Dense(8), nn.Activation("relu")],
        lambda: [nn.Dense(8), nn.LayerNormalization()],
        lambda: [nn.Dense(8), nn.Residual(nn.Dense(8, "tanh"))],
        lambda: [nn.Dense(2), nn.Dense(8, "tanh")],  # a bottleneck
    ],
)
def test_a_linear_layer_that_does_some_work_is_no_collapse(layers):
    assert "collapse" not in nn.diagnose(nn.Sequential([*layers(), nn.Dense(1)]), X, Y)


@pytest.mark.parametrize("hidden", ["relu", "tanh", "sigmoid", "elu", "softplus"])
def test_an_activation_is_never_taken_for_a_linear_map_however_few_its_units(hidden):
    for units in range(1, 7):
        model = nn.Sequential([nn.Dense(units, hidden), nn.Dense(2)])
        assert "collapse" not in nn.diagnose(model, XOR, CLASSES)


@pytest.mark.parametrize("hidden", ["relu", "tanh", "sigmoid", "elu"])
@pytest.mark.parametrize(("last", "loss"), [("sigmoid", "bce"), ("sigmoid", "mse"), (None, "mse")])
def test_a_healthy_net_gets_no_finding_before_or_after_training(hidden, last, loss):
    model = net(hidden, last, 2, loss)
    for epochs in 0, 10, 150:
        model.fit(X, Y, epochs=epochs, verbose=0)
        assert not nn.diagnose(model, X, Y)


def test_the_lectures_program_has_dead_outputs_on_xor():
    with_dead_outputs = 0
    for seed in range(10):
        nn.utils.set_random_seed(seed)
        model = nn.Sequential([nn.Dense(3, "sigmoid"), nn.Dense(2, "relu", name="out")])
        model.compile(loss="mean_squared_error", optimizer="SGD")
        model.fit(XOR, CLASSES, epochs=100, verbose=0)
        dead = np.sum(~model.predict(XOR).any(0))
        diagnosis = nn.diagnose(model, XOR, CLASSES)
        assert (f"out: {dead} of its 2 ReLU outputs are dead" in diagnosis) == (dead > 0)
        with_dead_outputs += dead > 0
    assert with_dead_outputs >= 5


def test_naming_the_commonest_class_is_not_taken_for_learning():
    model, rare = (
        net("relu", loss="bce", bias_initializer=nn.initializers.Constant(-9)),
        X[:, 0] > 2,
    )
    model.fit(X, rare, epochs=5, verbose=0)
    assert "dead" in nn.diagnose(model, X, rare)


def test_a_layer_with_no_name_of_its_own_is_given_by_its_place():
    model = nn.Sequential([nn.Dense(4), nn.Dense(2)])
    first, second = (layer.name for layer in model.layers)
    diagnosis = nn.diagnose(model, XOR, CLASSES, language="es")
    assert diagnosis.startswith(f"capa 1 ({first}), capa 2 ({second}): estas capas")
