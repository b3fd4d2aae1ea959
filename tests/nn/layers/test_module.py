import copy
import inspect
import sys

import numpy as np
import pytest

import autograd_lite as ag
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
    assert [x.tolist() for x in block.get_weights()] == [[1], [[1, 1]], [0, 0]]
    block.trainable = True
    assert len(model.trainable_weights) == 5


def test_non_trainable_weights_come_after_the_others():
    class Shifted(nn.Module):
        def build(self, input_shape):
            self.shift = self.add_weight((1,), "zeros", trainable=False)
            self.scale = self.add_weight((1,), "ones")

        def call(self, x):
            return self.scale * x + self.shift

    model = nn.Sequential([nn.Input(1), Shifted()])
    assert np.ravel(model.get_weights()).tolist() == [1, 0]
    model.set_weights([[2], [3]])
    with pytest.raises(ValueError, match="those that do not train"):
        model.set_weights([[5]])
    assert model.predict([[1]]) == 5


def test_a_modules_own_weights_come_before_its_layers():
    class Mine(nn.Module):
        def __init__(self):
            self.dense = nn.Dense(2, input_dim=3)
            self.fixed = self.add_weight((5,), trainable=False)
            self.scale = self.add_weight((4,))

    assert [w.shape for w in Mine().get_weights()] == [(4,), (5,), (3, 2), (2,)]


class Plain(nn.Model):
    def __init__(self):
        self.w, self.more = ag.Tensor([1.0]), [ag.Tensor([2.0])]
        self.constant = ag.Tensor([9.0], requires_grad=False)
        self.dense = nn.Dense(1, None, True, "ones", input_dim=1)


@pytest.mark.parametrize("pick", [lambda m: m.w, lambda m: m.more[0], lambda m: m.dense.kernel])
def test_a_weight_that_stops_requiring_a_gradient_keeps_its_place(pick, tmp_path):
    model = Plain()
    pick(model).requires_grad = False
    model.trainable = False
    model.save(tmp_path / "model.npz")
    loaded = nn.load_model(tmp_path / "model.npz", {"Plain": Plain})
    for twin in model, copy.deepcopy(model), loaded:
        assert [w.item() for w in twin.get_weights()] == [1, 2, 1, 0] and twin.dtype == "float64"
        twin.trainable = True
        assert len(twin.trainable_weights) == 3 and not pick(twin).requires_grad


def test_a_constant_in_the_place_of_a_kernel_is_a_weight_that_does_not_train():
    layer = nn.Dense(1, input_dim=1)
    layer.kernel = ag.Tensor([[3.0]], requires_grad=False)
    assert layer.get_weights()[0] == 3 and len(layer.trainable_weights) == 1


def test_a_build_that_copies_a_layer_gets_weights_of_its_own():
    class Twins(nn.Module):
        def build(self, input_shape):
            self.first = nn.Dense(1, input_dim=1)
            self.second = copy.deepcopy(self.first)

        def call(self, x):
            return self.first(x) + 2 * self.second(x)

    model = nn.Sequential([Twins()])
    model.compile("sgd", "mse")
    model.fit(X, X, verbose=0)
    first, _, second, _ = model.get_weights()
    assert first != second


def test_a_weight_that_build_scales_after_making_it_is_refused():
    class Scaled(nn.Module):
        def build(self, input_shape):
            self.w = 0.1 * self.add_weight((1,))

        def call(self, x):
            return self.w * x

    model = nn.Sequential([Scaled(), nn.Dense(1)])
    model.compile("sgd", "mse")
    with pytest.raises(ValueError, match="computed earlier"):
        model.fit(X, X, verbose=0)


def test_a_head_that_is_added_to_a_frozen_model_trains():
    model = nn.Sequential([nn.Input(3), nn.Dense(4)])
    model.trainable = False
    model.add(head := nn.Dense(1))
    assert set(model.trainable_weights) == set(head.weights)


def test_a_layer_is_built_for_what_an_inner_model_gives_now():
    inner = nn.Sequential([nn.Dense(4)])
    model = nn.Sequential([nn.Input(3), inner])
    inner.add(nn.Dense(7))
    model.add(nn.Dense(1))
    assert model.layers[-1].kernel.shape == (7, 1)


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [(nn.Dropout, [0.5]), (nn.BatchNormalization, []), (nn.Sequential, [[nn.Dropout(0.5)]])],
)
def test_a_subclass_may_hand_training_on(kind, arguments):
    class Always(kind):
        def call(self, x):
            return super().call(x, training=True)

    class Never(kind):
        def call(self, x, training=None):
            return super().call(x, training=False)

    x = np.arange(1.0, 21.0)[:, None]
    assert not np.allclose(Always(*arguments)(x).data, x, rtol=0.01)
    np.testing.assert_allclose(Never(*arguments)(x, training=True).data, x, rtol=0.01)


@pytest.mark.parametrize(
    "initializer",
    [
        lambda shape: np.full(shape, 2),
        lambda shape, dtype: np.full(shape, 2, dtype),
        lambda shape, kind: np.full(shape, 2, kind),
        lambda shape, *, dtype: np.full(shape, 2, dtype),
    ],
)
def test_an_initializer_may_take_the_dtype(initializer):
    options = {"kernel_initializer": initializer, "bias_initializer": initializer}
    for layer in nn.Dense(2, **options), nn.LSTM(2, **options), nn.Conv1D(2, 1, **options):
        layer(np.ones((1, 2, 2)))
        assert layer.kernel.data.min() == layer.bias.data.max() == 2


def test_keras_s_arguments_are_accepted_at_their_defaults():
    keras = pytest.importorskip("keras")
    needed = {"activation": "relu", "target_shape": (2,), "shape": (2,), "rate": 0.1}
    for name in "layers", "losses", "optimizers", "initializers", "regularizers":
        ours, theirs = getattr(nn, name), getattr(keras, name)
        for kind in [x for x in ours.__all__ if x[0].isupper() and hasattr(theirs, x)]:
            given = {}
            for key, x in inspect.signature(getattr(theirs, kind)).parameters.items():
                if key not in ("args", "kwargs"):
                    is_needed = x.default is x.empty or (kind, key) == ("Input", "shape")
                    given[key] = needed.get(key, 2) if is_needed else x.default
            assert isinstance(getattr(ours, kind)(**given), getattr(ours, kind))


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
    layers = [
        nn.Input((2,), dtype="float32", sparse=None),
        nn.Dense(3, None, True, "random_uniform"),
    ]
    layers += [nn.layers.ReLU(), nn.Dropout(0.1, seed=7), nn.Dense(1, trainable=False)]
    model = nn.Sequential(layers)
    model.compile(nn.optimizers.RMSprop(name="r"), nn.losses.Huber(name="h"))
    model.fit(np.ones((2, 2)), np.ones(2), verbose=0, sample_weight=None, validation_freq=1)
    assert len(model.trainable_weights) == 2 and np.abs(model.get_weights()[0]).max() < 0.06


@pytest.mark.parametrize(
    "use",
    [
        lambda model: nn.Dense(1, kernel_constraint="non_neg"),
        lambda model: nn.Input((2,), batch_size=32),
        lambda model: nn.layers.GRU,
        lambda model: nn.optimizers.AdamW,
        lambda model: nn.optimizers.Adam(amsgrad=True),
        lambda model: nn.optimizers.schedules.CosineDecay(0.1, 10, warmup_steps=5),
        lambda model: nn.losses.BinaryCrossentropy(label_smoothing=0.1),
        lambda model: nn.losses.categorical_crossentropy(X, X, label_smoothing=0.1),
        lambda model: nn.callbacks.ReduceLROnPlateau,
        lambda model: model.fit(X, X, class_weight={0: 2}),
        lambda model: model.evaluate(X, X, sample_weight=X),
        lambda model: model.summary(line_length=80),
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


@pytest.mark.parametrize(
    ("use", "ours"),
    [
        (lambda model: nn.Linear, "nn.Dense"),
        (lambda model: model.eval(), "training=True"),
        (lambda model: model.state_dict(), "get_weights"),
        (lambda model: model.trainable_variables, "trainable_weights"),
        (lambda model: model.optimizer.step(), "apply_gradients"),
        (lambda model: nn.optimizers.SGD(lr=0.1), "learning_rate"),
        (lambda model: nn.Sequential(nn.Dense(1), nn.Dense(1)), "one list"),
    ],
)
def test_another_librarys_spelling_is_answered_with_ours(use, ours):
    model = nn.Sequential([nn.Dense(1)])
    model.compile("sgd", "mse")
    with pytest.raises((TypeError, AttributeError), match=ours):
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


@pytest.mark.parametrize("kind", [nn.Dense, nn.SimpleRNN, nn.LSTM])
def test_other_layers_take_training_where_keras_s_do(kind):
    class Mine(kind):
        def call(self, x, training=None):
            return super().call(x, training=training)

    assert Mine(3)(np.ones((2, 4, 1))).shape[-1] == 3


def test_a_mask_to_add_to_the_scores_is_refused():
    x = np.ones((1, 3, 2))
    with pytest.raises(ValueError, match="mask == 0"):
        nn.MultiHeadAttention(1, 2)(x, x, attention_mask=np.triu(np.full((3, 3), -np.inf), 1))


def test_an_array_may_not_take_the_place_of_a_weight():
    layer = nn.Dense(1)
    layer([[1.0, 2.0]])
    weights = layer.weights
    with pytest.raises(TypeError, match=r"kernel\.data = array"):
        layer.kernel = np.ones((2, 1))
    assert list(map(id, layer.weights)) == list(map(id, weights))


def two_lists(library):
    class Net(library.Model):
        def __init__(self):
            super().__init__()
            self.last, self.odd, self.even, self.gains = None, [], [], []
            self.first = library.layers.Dense(1)
            for units in 2, 4:
                self.even.append(library.layers.Dense(units))
                self.odd.append(library.layers.Dense(units + 1))
                self.gains.append(self.add_weight((units,), "ones"))
                setattr(self, f"shift{units}", self.add_weight((units + 1,), "ones"))
            self.last = library.layers.Dense(6)

        def call(self, x):
            for layer in self.first, self.even[0], self.odd[0], self.even[1], self.odd[1]:
                x = layer(x)
            return self.last(x)

    model = Net()
    model(np.ones((1, 1), "float32"))
    return model


def test_parts_are_listed_in_the_order_of_their_arrival_and_keep_it(tmp_path):
    model = two_lists(nn)
    model.save(tmp_path / "model.npz")
    loaded = nn.load_model(tmp_path / "model.npz", {"Net": type(model)})
    for twin in model, loaded, copy.deepcopy(model):
        assert [len(w) for w in twin.get_weights() if w.ndim == 1] == [2, 3, 4, 5, *range(1, 7)]
        twin.even[0] = nn.Dense(2, input_dim=1)
        twin.odd.append(nn.Dense(7, input_dim=1))
        assert [layer.units for layer in twin.layers] == [*range(1, 8)]


def test_that_order_is_keras_s():
    ours, theirs = two_lists(nn), two_lists(pytest.importorskip("keras"))
    assert [w.shape for w in ours.get_weights()] == [w.shape for w in theirs.get_weights()]


def test_parts_that_are_added_to_a_loaded_model_come_last():
    model = copy.deepcopy(nn.Sequential([nn.Input(1), nn.Dense(1)]))
    model.heads = [nn.Dense(2, input_dim=1)]
    model.last = nn.Dense(3, input_dim=1)
    for twin in model, copy.deepcopy(model):
        assert [len(w) for w in twin.get_weights()[1::2]] == [1, 2, 3]
