import sys

import numpy as np
import pytest

import nn

pytestmark = pytest.mark.filterwarnings("error")

X = np.array([[1.0], [2.0], [3.0]])


class Block(nn.Module):
    def build(self, input_shape):
        self.inner = nn.Sequential([nn.Dense(2, kernel_initializer="ones")])
        self.scale = self.add_weight((1,), "ones")

    def call(self, x):
        return self.inner(x) * self.scale


@pytest.mark.parametrize("start", [[], [nn.Input(1)]])
def test_a_frozen_module_freezes_what_it_builds_later(start, backend):
    block = Block()
    block.trainable = False
    model = nn.Sequential([*start, block, nn.Dense(1)])
    model.compile("sgd", "mse", backend=backend)
    model.fit(X, X, verbose=0)
    assert [x.tolist() for x in block.get_weights()] == [[[1, 1]], [0, 0], [1]]
    block.trainable = True
    assert len(model.trainable_weights) == 5


def test_sequential_takes_trainable_in_second_place():
    model = nn.Sequential([nn.Input(1), nn.Dense(1)], False)
    assert model.trainable_weights == [] and model.name.startswith("sequential")
    assert nn.Sequential([], "mine").name == "mine"


def test_non_trainable_weights_come_after_the_others_and_may_be_left_out():
    class Shifted(nn.Module):
        def build(self, input_shape):
            self.shift = self.add_weight((1,), "zeros", trainable=False)
            self.scale = self.add_weight((1,), "ones")

        def call(self, x):
            return self.scale * x + self.shift

    model = nn.Sequential([nn.Input(1), Shifted()])
    assert np.ravel(model.get_weights()).tolist() == [1, 0]
    model.set_weights([[2], [3]])
    model.set_weights([[5]])
    assert model.predict([[1]]) == 8


def test_add_weight_takes_a_dtype_in_third_place():
    assert nn.Module().add_weight((1,), "ones", "float64").dtype == "float64"
    assert nn.Module().add_weight((1,), "ones", "mine").label == "mine"


@pytest.mark.parametrize(
    ("name", "shape", "variance"),
    [
        ("GlorotUniform", (3, 3, 32, 64), 2 / (9 * 96)),
        ("GlorotNormal", (5, 40, 60), 2 / (5 * 100)),
        ("HeUniform", (3, 3, 32, 64), 2 / (9 * 32)),
        ("HeNormal", (5, 40, 60), 2 / (5 * 40)),
    ],
)
def test_initializers_have_keras_s_fans_for_any_rank(name, shape, variance):
    assert getattr(nn.initializers, name)()(shape).var() == pytest.approx(variance, rel=0.05)


def test_keras_s_usual_arguments_work():
    layers = [nn.Input((2,), dtype="float32"), nn.Dense(3, None, True, "random_uniform")]
    layers += [nn.layers.ReLU(), nn.Dropout(0.1, None, 7), nn.Dense(1, trainable=False)]
    model = nn.Sequential(layers)
    model.compile(nn.optimizers.RMSprop(name="r"), nn.losses.Huber(name="h"))
    model.fit(np.ones((2, 2)), np.ones(2), verbose=0, sample_weight=None, validation_freq=1)
    assert len(model.trainable_weights) == 2 and np.abs(model.get_weights()[0]).max() < 0.06


@pytest.mark.parametrize(
    "use",
    [
        lambda model: nn.Dense(1, kernel_constraint="non_neg"),
        lambda model: nn.Input((2,), 32),
        lambda model: nn.layers.GRU,
        lambda model: nn.optimizers.AdamW,
        lambda model: nn.optimizers.Adam(amsgrad=True),
        lambda model: nn.optimizers.schedules.CosineDecay(0.1, 10, warmup_steps=5),
        lambda model: nn.losses.BinaryCrossentropy(False, 0.1),
        lambda model: nn.losses.categorical_crossentropy(X, X, label_smoothing=0.1),
        lambda model: nn.callbacks.ReduceLROnPlateau,
        lambda model: model.fit(X, X, class_weight={0: 2}),
        lambda model: model.evaluate(X, X, sample_weight=X),
        lambda model: model.summary(80),
        lambda model: model.save_weights,
        lambda model: model.layers[0].add_loss,
        lambda model: model.optimizer.lr,
    ],
)
def test_what_we_lack_of_keras_gets_a_word(use):
    model = nn.Sequential([nn.Dense(1)])
    model.compile("sgd", "mse")
    with pytest.raises((TypeError, AttributeError), match="only part of Keras"):
        use(model)


def test_a_slip_within_a_property_is_reported_as_it_is():
    class Mine(nn.Model):
        @property
        def width(self):
            return self.unit_count

    with pytest.raises(AttributeError, match="unit_count"):
        _ = Mine().width


@pytest.mark.parametrize("kind", [nn.Sequential, type("Mine", (nn.Sequential,), {})])
def test_the_work_of_building_is_linear_in_depth(kind):
    def function_calls(depth):
        events, layers = [], [nn.Dense(2) for _ in range(depth)]
        sys.setprofile(lambda frame, event, _: events.append(event))
        try:
            kind([nn.Input(2), *layers])
        finally:
            sys.setprofile(None)
        return len(events)

    assert function_calls(80) < 2.2 * function_calls(40)
