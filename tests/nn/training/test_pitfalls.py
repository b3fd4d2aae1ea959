"""Programs that could train wrongly in silence, and correct ones that resemble them."""

import collections
import dataclasses
import types

import numpy as np
import pytest

import autograd_lite as ag
import nn

pytestmark = pytest.mark.filterwarnings("error")

X = np.array([[1.0], [2.0], [3.0]])
ZEROS = np.zeros((3, 1))


def unit(**options):
    return nn.Dense(1, use_bias=False, kernel_initializer="ones", **options)


def compiled(*layers, loss="mse", rate=0.01, **options):
    model = nn.Sequential([nn.Input(1), *layers])
    model.compile(nn.optimizers.SGD(rate), loss, **options)
    return model


def fit(model, epochs=1, **options):
    return model.fit(X, ZEROS, epochs=epochs, verbose=0, **options)


class Calling(nn.Model):
    """A model whose `call` is `function(self, x)`."""

    def __init__(self, function, **attributes):
        super().__init__()
        vars(self).update(attributes, function=function, out=unit())

    def call(self, x):
        return self.out(self.function(self, x))


# A gradient of plain numbers within a model


def slope_at_two(layer):
    """Of w x², so 4 w."""
    return ag.grad(lambda x: ag.sum(layer(x * x)))(np.array([[2.0]], "float32"))


def test_a_gradient_within_a_loss_reaches_the_weights(backend):
    layer = unit()
    model = compiled(layer, loss=lambda y, p: slope_at_two(layer) ** 2 + 0 * p, backend=backend)
    assert model.gradients(X, ZEROS)[0] == pytest.approx(32)
    fit(model, 2)
    assert model.get_weights()[0] == pytest.approx(0.68**2)


def test_a_gradient_within_call_reaches_the_weights(backend):
    model = Calling(lambda self, x: x * slope_at_two(self.inner), inner=unit(input_dim=1))
    model.compile(nn.optimizers.SGD(0.001), "mse", backend=backend)
    np.testing.assert_allclose(model.predict(X), 4 * X)
    fit(model)
    np.testing.assert_allclose(np.ravel(model.get_weights()), 1 - 0.001 * 32 * 14 / 3, rtol=1e-5)


def test_a_gradient_within_a_penalty_reaches_the_weights(backend):
    layer = unit(kernel_regularizer=lambda w: ag.grad(lambda x: ag.sum(w * x * x))(2.0))
    model = compiled(layer, loss=lambda y, p: 0 * p, backend=backend)
    fit(model)
    assert model.get_weights()[0] == pytest.approx(0.96)


# Losses and penalties


def test_a_penalty_for_each_entry_counts_as_their_sum():
    layer = nn.Dense(2, None, False, kernel_initializer="ones", kernel_regularizer=lambda w: w * w)
    np.testing.assert_allclose(compiled(layer).gradients(X, np.zeros((3, 2)))[0], 20 / 3, 1e-6)


def test_a_frozen_weight_has_no_penalty():
    layer = unit(kernel_regularizer=nn.regularizers.L2(0.5))
    model = compiled(layer)
    assert model.evaluate(X, X) == 0.5
    layer.trainable = False
    assert model.evaluate(X, X) == 0
    layer.trainable, layer.kernel.requires_grad = True, False
    assert model.evaluate(X, X) == 0


@pytest.mark.parametrize(
    "metric",
    [
        lambda t, p: (t - p[:, 0]) ** 2,
        lambda t, p: np.asarray(t) - np.asarray(p)[:, 0],
        lambda t, p: np.mean(np.abs(t.ravel() - p)),
        lambda t, p: np.mean(np.asarray(t).ravel() - p),
        lambda t, p: p[np.arange(len(p)), (0 * t).astype(int)].mean(),
        lambda t, p: np.mean((1 + t * t) * nn.losses.mae(t, p)),
        lambda t, p: (t == np.argmax(p, -1)).mean(),
        lambda t, p: np.where(t[:, 0] > 0, p, 0).mean(),
        lambda t, p: float(np.sqrt(((t - p.sum(axis=1)) ** 2).mean())),
    ],
)
def test_a_metric_that_broadcasts_to_every_pair_is_refused(metric):
    model = compiled(unit(), metrics=[metric])
    for use in fit, lambda model: model.evaluate(X, X):
        with pytest.raises(ValueError, match=r"metric.*n × n"):
            use(model)
    assert model.get_weights()[0] == 1 and model.optimizer.iterations == 0


@pytest.mark.parametrize(
    "metric",
    [
        lambda t, p: t - p,
        lambda t, p: t - p.mean(0),
        lambda t, p: t[:, 0] == p.argmax(-1),
        lambda t, p: t[:, 0][:, None] > p[:, 0],
        lambda t, p: np.arange(len(t))[:, None] < p[:, 0],
        lambda t, p: (t > t[:, 0]) & (p[:, :1] > p[:, 0]),
        lambda t, p: np.corrcoef(t[:, 0], p[:, 0] + t[:, 0])[0, 1],
        lambda t, p: ag.mean(ag.abs(t - p)),
        lambda t, p: np.add(t, p, out=p.copy(), where=t > 0),
    ],
)
def test_a_metric_that_means_its_shapes_gives_what_it_gives_on_arrays(metric):
    model = compiled(nn.Dense(3), loss=lambda t, p: (t - p) ** 2, metrics=[metric])
    assert model.evaluate(X, X)[1] == pytest.approx(np.mean(metric(X, model.predict(X))), 1e-5)


@pytest.mark.parametrize("loss", ["bce", "categorical_crossentropy"])
def test_a_cross_entropy_of_what_is_no_probability_is_refused(loss):
    model = compiled(nn.Dense(2, kernel_initializer=nn.initializers.Constant(-1)), loss=loss)
    with pytest.raises(ValueError, match="from_logits=True"):
        model.fit(X, np.eye(2)[[0, 1, 1]], verbose=0)


def test_none_in_first_place_is_the_reduction():
    assert nn.losses.MeanSquaredError(None)([[0.0], [0.0]], [[1.0], [3.0]]).tolist() == [1, 9]
    assert nn.losses.HalfSquaredError(None)(np.zeros((2, 2)), [[1, 1], [3, 1]]).tolist() == [1, 5]


@pytest.mark.parametrize("method", ["fit", "evaluate", "gradients", "train_on_batch"])
@pytest.mark.parametrize(
    "loss",
    [
        lambda t, p: (t - p[:, 0]) ** 2,
        lambda t, p: ag.mean(ag.abs(t.reshape(-1) - p)),
        lambda t, p: (t - p.sum(-1)) ** 2,
        lambda t, p: t[:, 0] * (t - p) ** 2,
        lambda t, p: (t[:, None] - p) ** 2,
        lambda t, p: (t.data - p[:, 0]) ** 2,
        lambda t, p: p[np.arange(len(p)), 0 * t.data.astype(int)],
        lambda t, p: np.ones((4, 1))[t.data.astype(int)] * p,
    ],
)
def test_a_loss_that_broadcasts_to_every_pair_is_refused(loss, method):
    with pytest.raises(ValueError, match=r"n × n.*y_true\[:, 0\]"):
        getattr(compiled(unit(), loss=loss), method)(X, X)


ROW_WEIGHTS = np.linspace(0, 1, 12)[:, None]


@pytest.mark.parametrize("backend", ["auto", "numpy"])
@pytest.mark.parametrize("batch_size", [1, 5, 12])
def test_a_flat_array_that_the_loss_closes_over_is_refused(batch_size, backend):
    weights = ROW_WEIGHTS[:, 0]
    model = compiled(unit(), loss=lambda t, p: weights * (t - p) ** 2, backend=backend)
    with pytest.raises(ValueError, match=r"n × n.*column of y"):
        model.fit(ROW_WEIGHTS, ROW_WEIGHTS, batch_size, verbose=0)


@pytest.mark.parametrize(
    ("activation", "loss"),
    [
        ("sigmoid", lambda t, p: (1 + 9 * t) * nn.losses.binary_crossentropy(t, p)),
        ("softmax", lambda t, p: t * nn.losses.sparse_categorical_crossentropy(t, p)),
    ],
)
def test_a_column_of_weights_on_a_cross_entropy_of_each_row_is_refused(activation, loss):
    model = compiled(nn.Dense(1 + (activation == "softmax"), activation), loss=loss)
    with pytest.raises(ValueError, match="n × n"):
        fit(model)


def test_sequences_that_are_as_long_as_the_batch_do_not_meet_each_other():
    model = nn.Sequential([nn.Dense(1)])
    model.compile("sgd", lambda t, p: (t - p[..., 0]) ** 2)
    with pytest.raises(ValueError, match="n × n"):
        model.fit(np.ones((4, 4, 2)), np.ones((4, 4)), verbose=0)


def test_a_column_that_the_loss_closes_over_keeps_its_rows_in_a_full_batch():
    model = compiled(unit(), loss=lambda t, p: ROW_WEIGHTS * (t - p) ** 2, rate=0)
    found = model.fit(ROW_WEIGHTS, 0 * ROW_WEIGHTS, verbose=0).history["loss"]
    assert found == pytest.approx([np.mean(ROW_WEIGHTS**3)])


@pytest.mark.parametrize("units", [1, 2])
def test_accuracy_does_not_take_a_column_of_weights_for_a_class(units):
    model = compiled(nn.Dense(units), loss=lambda t, p: t[:, 1:] * p, metrics=["accuracy"])
    with pytest.raises(ValueError, match="other columns"):
        model.evaluate(X, [[0, 1], [1, 2], [0, 1]])


def test_accuracy_takes_weighted_and_rounded_one_hot_rows():
    layer = nn.Dense(2, kernel_initializer=lambda shape: [[0, 1]])
    model = compiled(layer, loss=lambda t, p: t * p, metrics=["accuracy"])
    assert model.evaluate(X, [[0, 5], [0.333, 0.666], [2, 0]])[1] == pytest.approx(2 / 3)


def test_a_cross_entropy_refuses_logits_wherever_it_meets_them(backend):
    with pytest.raises(ValueError, match="from_logits=True"):
        nn.losses.SparseCategoricalCrossentropy()([1], ag.Tensor([[3.0, -2.0]]))
    model = compiled(unit(), loss="bce", backend=backend)
    x = np.linspace(0.1, 1.1, 40)
    with pytest.raises(ValueError, match="from_logits=True"):
        model.fit(x, x > 0, batch_size=4, shuffle=False, verbose=0)
    assert model.get_weights()[0] == 1


def test_a_cross_entropy_refuses_swapped_arguments_and_a_second_sigmoid():
    p = ag.sigmoid(ag.Tensor([[0.5], [1.0]]))
    with pytest.raises(ValueError, match="targets first"):
        nn.losses.BinaryCrossentropy()(p, [[0], [1]])
    with pytest.raises(ValueError, match="targets first"):
        nn.losses.BinaryCrossentropy(from_logits=True)(3 * p, [[0], [1]])
    with pytest.raises(ValueError, match="already been through sigmoid"):
        nn.losses.BinaryCrossentropy(from_logits=True)([0, 1], p[:, 0])


class OwnCall(nn.losses.Loss):
    def __call__(self, t, p):
        return ag.mean((t - p[:, 0]) ** 2)


@pytest.mark.parametrize(
    "loss", [lambda t, p: t.data.ravel() - p, lambda t, p: ag.where(t[:, 0] > 0, p, -p), OwnCall()]
)
def test_every_pair_is_refused_in_what_left_the_graph_too(loss):
    with pytest.raises(ValueError, match="n × n"):
        compiled(unit(), loss=loss).fit(ROW_WEIGHTS, ROW_WEIGHTS, 4, verbose=0)


@pytest.mark.parametrize("backend", ["auto", "numpy"])
def test_a_constant_that_is_as_long_as_a_batch_by_chance_is_silent(backend):
    model = compiled(unit(), loss=lambda t, p: ag.relu(p - np.arange(4.0)), backend=backend)
    model.fit(ROW_WEIGHTS, ROW_WEIGHTS, 4, verbose=0)


@pytest.mark.parametrize(
    ("loss", "units"),
    [
        (lambda t, p: (t[:, 0] - p[:, 0]) ** 2, 1),
        (lambda t, p: ag.relu((t - t[:, 0]) * (p[:, 0] - p)), 1),
        (lambda t, p: (t[:, 0][:, None] - p[:, 0]) ** 2, 1),
        (lambda t, p: (t - p.T) ** 2, 1),
        (lambda t, p: (t[:, 0] > 0.5)[:, None] * t[:, 0] * (p[:, 0] - p[:, 0][:, None]), 1),
        (lambda t, p: ROW_WEIGHTS - p[:, 0], 1),
        (lambda t, p: ag.Tensor(t.data[:, 0], requires_grad=False)[:, None] - p[:, 0], 1),
        (lambda t, p: ROW_WEIGHTS * (t - p) ** 2, 1),
        (lambda t, p: (t - p.mean(0)) ** 2, 12),
        (lambda t, p: t * np.arange(12.0) * p, 12),
        (lambda t, p: p - ROW_WEIGHTS[:, 0][None, :], 1),
    ],
)
def test_a_loss_that_means_its_shapes_is_silent(loss, units):
    compiled(nn.Dense(units), loss=loss).fit(ROW_WEIGHTS, ROW_WEIGHTS, verbose=0)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda losses: losses.MeanSquaredError("sum"), 0.435),
        (lambda losses: losses.MeanSquaredError(reduction="sum_over_batch_size"), 0.145),
        (lambda losses: losses.MeanAbsoluteError(reduction=None), [0.15, 0.55, 0.25]),
        (lambda losses: losses.Huber(0.5, "sum"), 0.2075),
        (lambda losses: losses.BinaryCrossentropy(reduction="sum"), 1.329744),
        (lambda losses: losses.CategoricalCrossentropy(reduction="sum"), 1.202120),
    ],
)
def test_a_reduction_has_keras_s_meaning(make, expected):
    y, p = np.eye(2)[[0, 1, 1]], np.array([[0.9, 0.2], [0.4, 0.3], [0.1, 0.6]])
    np.testing.assert_allclose(make(nn.losses)(y, p), expected, rtol=1e-5)


def test_a_summed_loss_trains_on_the_sum(backend):
    model = compiled(unit(), loss=nn.losses.MeanSquaredError("sum"), backend=backend)
    assert fit(model).history["loss"] == [14]
    assert model.get_weights()[0] == pytest.approx(0.72)


# Weights that training would miss


@dataclasses.dataclass
class Box:
    layer: nn.Module


@pytest.mark.parametrize("method", ["fit", "gradients", "train_on_batch"])
@pytest.mark.parametrize(
    ("hold", "fetch"),
    [
        (lambda layer: types.SimpleNamespace(layer=layer), lambda held: held.layer),
        (Box, lambda held: held.layer),
        (lambda layer: {layer}, lambda held: next(iter(held))),
        (lambda layer: collections.deque([layer]), lambda held: held[0]),
        (lambda layer: lambda: layer, lambda held: held()),
    ],
)
def test_a_layer_held_out_of_sight_is_refused(hold, fetch, method):
    model = Calling(lambda self, x: fetch(self.held)(x), held=hold(unit(name="hidden")))
    model.compile("sgd", "mse")
    with pytest.raises(ValueError, match=r"hidden\.kernel.*never train.*list"):
        getattr(model, method)(X, ZEROS)


def test_an_update_by_the_models_gradients_that_would_be_lost_is_refused():
    model = compiled(unit())
    for weight, gradient in zip(model.parameters(), model.gradients(X, ZEROS)):
        with pytest.raises(TypeError, match=r"p\.data -="):
            weight -= 0.1 * gradient


def test_a_tensor_held_out_of_sight_is_refused():
    held = types.SimpleNamespace(scale=ag.Tensor([2.0], "scale"))
    model = Calling(lambda self, x: self.held.scale * x, held=held)
    model.compile("sgd", "mse")
    with pytest.raises(ValueError, match=r"scale.*never train"):
        fit(model)


SCALE = ag.Tensor([2.0], "scale", dtype="float32")
SHIFT = ag.Value(0.5)


@pytest.mark.parametrize("backend", ["auto", "numpy"])
@pytest.mark.parametrize(
    ("activation", "loss", "weight"),
    [(lambda a: SCALE * a, "mse", SCALE), (None, lambda y, p: (y - p - SHIFT) ** 2, SHIFT)],
)
def test_a_weight_outside_the_model_is_refused_until_it_is_frozen_or_held(
    activation, loss, weight, backend, monkeypatch
):
    model = compiled(unit(activation=activation), loss=loss, backend=backend)
    with pytest.raises(ValueError, match=r"Hold it.*freeze it"):
        fit(model)
    assert model.get_weights()[0] == 1
    monkeypatch.setattr(weight, "requires_grad", False)
    fit(model)
    monkeypatch.setattr(weight, "requires_grad", True)
    monkeypatch.setattr(weight, "data", before := np.copy(weight.data))
    model.extra = weight
    fit(model)
    assert weight.data != before


def test_a_weight_that_only_a_later_step_uses_is_refused_and_the_epoch_is_undone():
    model = Calling(lambda self, x: x * SCALE if x.data[0] == 3 else x)
    model.compile("sgd", "mse")
    with pytest.raises(ValueError, match="scale"):
        fit(model, batch_size=1, shuffle=False)
    assert model.get_weights()[0] == 1


def test_a_tensor_that_was_computed_before_the_pass_is_refused():
    model = compiled(layer := unit(), other := unit())
    other.kernel = layer.kernel.T
    with pytest.raises(ValueError, match="computed earlier, by transpose"):
        fit(model)


def assigns_a_tensor_anew(self, x):
    self.w = ag.Tensor([2.0], "kernel")
    return x * self.w


def assigns_anew(self, x):
    self.inner = nn.Dense(2)
    return self.inner(x)


@pytest.mark.parametrize(
    "function",
    [
        lambda self, x: nn.Dense(2)(x),
        lambda self, x: nn.Sequential([nn.Input(1), nn.Dense(2)])(x),
        lambda self, x: unit()(x),
        assigns_anew,
        assigns_a_tensor_anew,
    ],
)
@pytest.mark.parametrize("backend", ["auto", "numpy"])
def test_a_layer_made_within_call_is_refused(function, backend):
    model = Calling(function)
    model.compile("sgd", "mse", backend=backend)
    with pytest.raises(ValueError, match=r"(kernel|bias) is made anew.*__init__ or build"):
        fit(model)


def test_a_layer_made_within_call_is_refused_in_a_loop_by_hand_too():
    with pytest.raises(ValueError, match="kernel is made anew"):
        Calling(lambda self, x: nn.Dense(2)(x))(X)
    assert Calling(lambda self, x: unit(trainable=False)(x))(X).data == pytest.approx(X)


@pytest.mark.parametrize(
    ("make", "name"),
    [(lambda: nn.Embedding(4, 1), "embeddings"), (nn.BatchNormalization, "moving_mean")],
)
def test_a_weight_that_is_assigned_before_the_layer_is_built_is_not_lost(make, name):
    layer = make()
    setattr(layer, name, given := np.ones((4, 1)))
    for use in lambda: layer(X), lambda: layer.build((None, 1)):
        with pytest.raises(ValueError, match=f"{name} was set before"):
            use()
    assert getattr(layer, name) is given and not layer.built


def test_a_build_may_try_a_layer_out():
    class Measured(nn.Module):
        def build(self, input_shape):
            self.width = nn.Dense(2)(X).shape[1]

        def call(self, x):
            return x * self.width

    assert Measured()(X).data == pytest.approx(2 * X)


@pytest.mark.parametrize("new", [lambda w: 0.5, lambda w: w.data, lambda w: w * 0.5])
def test_a_constant_does_not_take_the_place_of_a_weight_in_silence(new):
    layer = unit(input_dim=1)
    with ag.no_grad(), pytest.raises(TypeError, match=r"kernel\.data = "):
        layer.kernel = new(layer.kernel)


def test_a_layer_may_be_called_generator_and_a_number_penalty():
    model = Calling(lambda self, x: self.generator(x), generator=unit(), penalty=0.1)
    model.compile("sgd", "mse")
    fit(model)
    assert model.generator.get_weights()[0] < 1


@pytest.mark.parametrize("name", ["training", "learning_rate", "kernel_constraint", "weights"])
def test_an_attribute_that_would_be_ignored_or_hide_a_method_is_refused(name):
    with pytest.raises(AttributeError, match=name):
        setattr(compiled(unit()), name, 0.1)


@pytest.mark.parametrize(
    "callbacks",
    [
        [type("Own", (nn.callbacks.Callback,), {"on_epoch_start": lambda *args: None})()],
        [nn.callbacks.EarlyStopping("score")],
        [nn.callbacks.LearningRateScheduler(lambda epoch: 0.1), nn.callbacks.EarlyStopping()],
        [nn.callbacks.ModelCheckpoint("{val_loss}.npz")],
    ],
)
def test_a_callback_that_cannot_work_is_refused_before_any_step(callbacks):
    def score(t, p):
        return p

    model = compiled(unit(), metrics=[score])
    with pytest.raises((TypeError, ValueError), match=r"never calls|rise or fall|val_loss"):
        fit(model, callbacks=callbacks)
    assert model.optimizer.iterations == 0


def test_a_weight_made_within_call_is_refused():
    model = Calling(lambda self, x: x * self.add_weight((1,)))
    model.compile("sgd", "mse")
    with pytest.raises(ValueError, match="is made anew"):
        fit(model)


def makes_once(self, x):
    if not hasattr(self, "inner"):
        self.inner = nn.Dense(2)
    return self.inner(x)


@pytest.mark.parametrize(
    "function",
    [
        makes_once,
        lambda self, x: nn.Activation("tanh")(nn.Flatten()(x)),
        lambda self, x: x * ag.Tensor([2.0], dtype="float32"),
        lambda self, x: self.held.frozen(x),
        lambda self, x: self.held.alias(x),
        lambda self, x: x + self.held.teacher(x).detach(),
    ],
)
def test_layers_that_train_or_are_meant_not_to_are_silent(function):
    held = types.SimpleNamespace(frozen=unit(), alias=unit(), teacher=unit())
    held.frozen.trainable = False
    model = Calling(function, held=held, listed=[held.alias])
    model.compile("sgd", "mse")
    fit(model)


def test_a_layer_that_only_training_uses_is_silent():
    class Helped(nn.Model):
        def __init__(self):
            self.main, self.helper = unit(), unit()

        def call(self, x, training=False):
            return self.main(x) + self.helper(x) if training else self.main(x)

    model = Helped()
    model.compile("sgd", "mse", backend="eager")
    fit(model)
    assert model.helper.get_weights()[0] < 1


# Settings and hooks that nothing reads


class Doubled(nn.optimizers.Adam):
    def __init__(self, lr=0.1):
        super().__init__(lr)

    def update(self, w, g, rate, *state):
        return super().update(w, 2 * g, rate, *state)


@pytest.mark.parametrize("kind", [nn.optimizers.Adam, Doubled])
@pytest.mark.parametrize("name", ["lr", "LR", "learningrate", "momentum", "beta1", "weight_decay"])
def test_a_setting_that_the_optimizer_lacks_is_refused(name, kind):
    with pytest.raises(AttributeError, match=f"{name}.*learning_rate"):
        setattr(kind(), name, 0.0)


def test_a_layer_is_not_frozen_by_requires_grad():
    with pytest.raises(AttributeError, match="trainable"):
        unit().requires_grad = False


def test_a_misspelt_hook_is_refused_unless_the_callback_calls_it():
    class Mine(nn.callbacks.Callback):
        def on_train_epoch_end(self, epoch, logs=None):
            self.epoch = epoch

    class Calls(Mine):
        def on_epoch_end(self, epoch, logs=None):
            self.on_train_epoch_end(epoch)

    with pytest.raises(TypeError, match=r"never calls Mine.on_train_epoch_end.*on_epoch_end"):
        fit(compiled(unit()), callbacks=[Mine()])
    fit(compiled(unit()), 2, callbacks=[callback := Calls()])
    assert callback.epoch == 1


def test_real_settings_and_users_own_attributes_are_silent():
    class Mine(nn.optimizers.SGD):
        def update(self, w, g, rate):
            return [(1 - self.decay) * w - rate * g]

    optimizer = nn.optimizers.SGD()
    optimizer.learning_rate = optimizer.momentum = optimizer.clipnorm = 0.5
    optimizer.note = Mine().decay = 0.1


@pytest.mark.parametrize(
    ("hook", "method"),
    [
        ("compute_loss", "fit"),
        ("compute_loss", "evaluate"),
        ("compute_metrics", "fit"),
        ("train_step", "train_on_batch"),
        ("test_step", "evaluate"),
    ],
)
def test_a_models_hook_that_is_never_called_is_refused(hook, method):
    model = type("Mine", (nn.Sequential,), {hook: lambda self, *data: 0})([unit()])
    model.compile("sgd", "mse")
    with pytest.raises(TypeError, match=f"Mine.{hook} .*never calls"):
        getattr(model, method)(X, ZEROS)
    model.predict(X)


def test_an_optimizers_own_apply_gradients_is_refused_by_fit():
    class Mine(nn.optimizers.SGD):
        def apply_gradients(self, pairs):
            super().apply_gradients((2 * g, w) for g, w in pairs)

    model = nn.Sequential([unit()])
    model.compile(Mine(), "mse")
    with pytest.raises(TypeError, match="Override update"):
        fit(model)
    assert model.evaluate(X, X) == 0


def test_what_only_resembles_a_hook_is_silent():
    class Mine(nn.Sequential):
        train_steps, test_step = 100, 5

        def compute_loss(self, y, prediction):
            return (y - prediction) ** 2

    model = Mine([unit()])
    model.compile("sgd", model.compute_loss)
    fit(model)


def test_a_callback_is_given_its_model_and_params():
    given = []

    class Mine(nn.callbacks.Callback):
        def set_model(self, model):
            given.append(model)

        def set_params(self, params):
            given.append(params["epochs"])

    model, callback = compiled(unit()), Mine()
    fit(model, 2, callbacks=[callback])
    assert given == [model, 2] and callback.model is model


@pytest.mark.parametrize(
    "callback",
    [nn.callbacks.EarlyStopping(), nn.callbacks.ModelCheckpoint("never.npz", save_best_only=True)],
)
def test_watching_what_is_not_logged_is_refused_before_training(callback):
    model = compiled(unit())
    with pytest.raises(ValueError, match=r"'val_loss'.*validation data"):
        fit(model, callbacks=[callback])
    assert model.optimizer.iterations == 0


def test_a_callback_may_log_what_a_later_one_watches():
    logger = nn.callbacks.Callback()
    logger.on_epoch_end = lambda epoch, logs: logs.update(own_loss=epoch)
    callbacks = [logger, nn.callbacks.EarlyStopping("own_loss")]
    assert fit(compiled(unit()), 5, callbacks=callbacks).epoch == [0, 1]


def test_early_stopping_reads_whole_words_of_a_name():
    def watch(name):
        def metric(y, prediction):
            return np.abs(prediction)

        metric.__name__ = name
        model = compiled(unit(), metrics=[metric])
        return fit(model, 5, callbacks=[nn.callbacks.EarlyStopping(name)]).epoch

    assert len(watch("jaccard_loss")) == len(watch("accumulated_error")) == 5
    assert len(watch("top_acc")) == 2
    for name in "jaccard", "inaccuracy", "accuracy_loss":
        with pytest.raises(ValueError, match="mode"):
            watch(name)


# Classes


@pytest.mark.parametrize(
    ("labels", "units", "loss"),
    [
        ([0, 0, 1, 1, 2, 2], 3, "sparse_categorical_crossentropy"),
        (np.eye(3)[[0, 0, 1, 1, 2, 2]], 3, "categorical_crossentropy"),
        ([False] * 4 + [True] * 2, 1, "bce"),
    ],
)
def test_a_class_that_is_only_held_out_is_warned_of(labels, units, loss):
    model = compiled(nn.Dense(units, "softmax" if units > 1 else "sigmoid"), loss=loss)
    x, labels = np.arange(6.0), np.array(labels)
    with pytest.warns(UserWarning, match=f"Class {max(units - 1, 1)} is never trained.*Shuffle"):
        model.fit(x, labels, validation_split=1 / 3, verbose=0)
    model.fit(x, labels[[0, 2, 4, 1, 3, 5]], validation_split=1 / 3, verbose=0)


def test_whole_numbers_in_a_regression_are_no_classes():
    compiled(unit()).fit(np.arange(6), [0, 0, 1, 1, 2, 2], validation_split=1 / 3, verbose=0)
