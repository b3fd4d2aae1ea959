"""Which code is compiled, and that compiling never changes what a program does."""

import collections
import dataclasses
import functools
import inspect
import pickle
import random

import numpy as np
import pandas as pd
import pytest

import autograd_lite as ag
import nn

pytestmark = pytest.mark.filterwarnings("error")

X = np.linspace(-1, 1, 8)[:, None]
CALLS = []


def net(*layers, optimizer="sgd", loss="mse", **options):
    nn.utils.set_random_seed(0)
    model = nn.Sequential([nn.Input(1), nn.Dense(2, "tanh"), *layers, nn.Dense(1)])
    model.compile(optimizer, loss, **options)
    return model


def trained(model, epochs=5, **options):
    model.fit(X, X**2, 2, epochs, verbose=0, **options)
    return np.concatenate([np.ravel(weight) for weight in model.get_weights()])


def back_end(model):
    lines = []
    model.summary(print_fn=lines.append)
    return lines[-1]


def test_our_own_parts_are_compiled_even_with_a_users_schedule_metric_and_initializer():
    layer = nn.Dense(2, "gelu", kernel_initializer=np.ones, kernel_regularizer="l2")
    optimizer = nn.optimizers.Adam(lambda step: 0.1 / (1 + step))
    model = net(layer, nn.Dropout(0.1), optimizer=optimizer, metrics=[lambda y, p: y - p])
    model.notes = pd.Series([1.0])
    trained(model)
    assert model.backend == "auto"
    assert back_end(model).startswith(("Back end: numpy, because", "Back end: c, because"))


@pytest.mark.parametrize("name", nn.activations.BY_NAME)
def test_each_of_our_activations_is_compiled(name):
    assert "eager" not in back_end(net(nn.Activation(name)))


@pytest.mark.parametrize("name", [x for x in nn.layers.__all__ if x not in ("Input", "Layer")])
def test_each_of_our_layers_is_compiled(name):
    kind = getattr(nn.layers, name)
    arguments = {"Activation": ["relu"], "Dropout": [0.5], "Reshape": [(1,)], "Residual": []}
    needed = [x for x in inspect.signature(kind).parameters.values() if x.default is x.empty]
    ones = [1 for x in needed if x.kind is x.POSITIONAL_OR_KEYWORD]
    model = nn.Sequential([kind(*arguments.get(name, ones))])
    model.compile("sgd", "mse")
    assert "eager" not in back_end(model)


def late(x):
    """It changes only after more calls than a search by running twice would make."""
    CALLS.append(1)
    return x if len(CALLS) < 12 else 0.5 * x


class LateDense(nn.Dense):
    def call(self, x):
        return late(super().call(x))


class LateDescent(nn.optimizers.SGD):
    def update(self, w, g, rate):
        return [w - rate * late(g)]


def with_call_replaced(**options):
    layer = nn.Flatten()
    layer.call = late
    return net(layer, **options)


@functools.wraps(nn.activations.linear)
def in_disguise(x):
    return late(x)


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: net(LateDense(2), **options),
        lambda **options: net(nn.Activation(late), **options),
        lambda **options: net(nn.Activation(in_disguise), **options),
        lambda **options: net(nn.Dense(2, kernel_regularizer=lambda w: late(w * w)), **options),
        lambda **options: net(loss=lambda y, p: late((y - p) ** 2), **options),
        lambda **options: net(optimizer=LateDescent(), **options),
        with_call_replaced,
    ],
)
def test_a_users_code_runs_at_every_step(make):
    CALLS.clear()
    expected, calls = trained(make(backend="eager")), len(CALLS)
    CALLS.clear()
    np.testing.assert_array_equal(trained(model := make()), expected)
    assert len(CALLS) == calls >= 20
    assert back_end(model).startswith("Back end: eager, because")


def test_a_method_that_is_replaced_on_one_of_our_classes_runs_at_every_step(monkeypatch):
    trained(model := net(nn.Flatten()))
    monkeypatch.setattr(nn.Flatten, "call", functools.wraps(nn.Flatten.call)(lambda _, x: late(x)))
    CALLS.clear()
    trained(model)
    assert len(CALLS) >= 20


def test_code_that_a_callback_puts_in_runs_from_then_on():
    model, callback = net(), nn.callbacks.Callback()
    callback.on_epoch_end = lambda epoch, logs: setattr(model.layers[0], "activation", late)
    CALLS.clear()
    trained(model, callbacks=[callback])
    assert len(CALLS) == 16


@pytest.mark.parametrize(
    "change",
    [
        lambda model: setattr(model.layers[0], "activation", ag.relu),
        lambda model: setattr(model.layers[1], "rate", 0.5),
        lambda model: setattr(model.layers[2].kernel_regularizer, "l2", 0.5),
        lambda model: setattr(model.optimizer, "momentum", 0.5),
        lambda model: setattr(model.optimizer, "clipvalue", 0.01),
        lambda model: setattr(model.optimizer, "learning_rate", lambda step: 1 / step),
        lambda model: setattr(model.loss, "delta", 0.01),
    ],
)
def test_a_setting_that_changes_between_fits_takes_effect(change):
    def run(backend):
        layers = nn.Dropout(0.1), nn.Dense(2, kernel_regularizer="l2")
        trained(model := net(*layers, loss="huber", backend=backend), 1)
        change(model)
        return trained(model, 2)

    np.testing.assert_allclose(run("auto"), run("eager"), rtol=1e-4, atol=1e-6)


@dataclasses.dataclass(slots=True)
class Slotted:
    count: int = 0


class Effect(nn.Module):
    def __init__(self, effect, state):
        self.effect, self.state, self.steps = effect, state, iter(range(1000))

    def call(self, x):
        self.effect(self)
        return x


@pytest.mark.parametrize(
    ("effect", "state"),
    [
        (lambda self: np.random.rand(), None),
        (lambda self: random.random(), None),
        (lambda self: self.state.random(), np.random.default_rng(0)),
        (lambda self: self.state.rand(), np.random.RandomState(0)),
        (lambda self: self.state.random(), random.Random(0)),
        (lambda self: setattr(self, "state", self.state + 1), 0),
        (lambda self: setattr(self.state, "count", self.state.count + 1), Slotted()),
        (lambda self: self.state.append(1), []),
        (lambda self: self.state.update(["calls"]), collections.Counter()),
        (lambda self: np.add(self.state, 1, out=self.state), np.zeros(1)),
        (lambda self: self.state.update(self.state + 1), pd.Series([0])),
        (lambda self: next(self.steps), None),
        (lambda self: self.state.iterations, nn.optimizers.SGD()),
    ],
)
def test_asking_to_compile_code_with_state_is_refused(effect, state):
    model = net(Effect(effect, state), backend="numpy")
    before = model.get_weights()
    with pytest.raises(ag.TraceError, match=r"freeze.*eager"):
        trained(model)
    np.testing.assert_equal(model.get_weights(), before)


def test_state_outside_the_model_is_refused_when_it_shows_in_the_numbers():
    def rising(x):
        CALLS.append(1)
        return x + 0 * (x * len(CALLS))

    with pytest.raises(ag.TraceError, match="other numbers"):
        trained(net(nn.Activation(rising), backend="numpy"))


@pytest.mark.parametrize(
    ("effect", "state"),
    [
        (lambda self: setattr(self, "state", (3, 1)), None),
        (lambda self: self.state.setdefault("scale", np.ones(3)), {}),
        (lambda self: self.state.shape, pd.DataFrame(X)),
        (lambda self: self.state, np.random.default_rng(0)),
        (lambda self: self.state, float("nan")),
        (lambda self: self.state(X), nn.Dropout(0.5, seed=1)),
    ],
)
def test_state_that_stays_as_it_is_may_be_compiled(effect, state):
    found = trained(net(Effect(effect, state), backend="numpy"))
    np.testing.assert_allclose(found, trained(net()), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", ["auto", "numpy", "eager", "c"])
def test_a_back_end_is_stored_with_the_model(name, tmp_path):
    model = net(backend=name)
    model.save(tmp_path / "model.npz")
    assert nn.load_model(tmp_path / "model.npz").backend == name
    assert pickle.loads(pickle.dumps(model)).backend == name
