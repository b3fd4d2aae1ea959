import functools
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import autograd_lite as ag
import nn

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(0, 2, (10, 2)).astype(float)
Y = X[:, :1] * X[:, 1:]
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]]


def net(units=1, last=None, loss="mse", optimizer="sgd", *extra, **options):
    nn.utils.set_random_seed(0)
    model = nn.Sequential([nn.Input(2), nn.Dense(3, "tanh"), *extra, nn.Dense(units, last)])
    model.compile(optimizer, loss, **options)
    return model


def trained(x=X, y=Y, model=None, **options):
    model = model or net()
    model.fit(x, y, **{"epochs": 2, "batch_size": 4, "verbose": 0, **options})
    return model.get_weights()


def assert_close(first, second):
    for a, b in zip(first, second, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-6)


def read_only(array):
    return np.frombuffer(array.tobytes()).reshape(array.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        lambda a: pd.DataFrame(a, index=range(len(a), 0, -1)).convert_dtypes(),
        lambda a: pd.Series(a[:, 0]) if a.shape[1] == 1 else pd.DataFrame(a).astype({0: bool}),
        lambda a: a[:, 0] if a.shape[1] == 1 else a,
        lambda a: a.astype(bool),
        lambda a: a.astype("uint8"),
        np.asfortranarray,
        read_only,
        ag.Tensor,
    ],
)
def test_data_as_users_bring_it_trains_like_a_float_array(convert):
    np.testing.assert_equal(trained(convert(X), convert(Y)), trained())
    np.testing.assert_equal(net().predict(convert(X)), net().predict(X))


def changed(array, row, value):
    array = np.array(array, float)
    array[row] = value
    return array


SPARSE = (3, "softmax", "sparse_categorical_crossentropy")
ONE_HOT = np.eye(3)[np.zeros(10, int)]


@pytest.mark.parametrize(
    ("architecture", "x", "y", "message"),
    [
        ((3,), X, Y, r"\(10, 1\).*\(10, 3\)"),
        ((3,), X[:3], Y[:3, 0], r"\(3,\).*\(3, 3\)"),
        (SPARSE, X, changed(Y, 4, 3), "3 in row 4"),
        (SPARSE, X, changed(Y, 4, -1), "-1 in row 4"),
        (SPARSE, X, changed(Y[:, 0], 4, 1.7), "1.7 in row 4"),
        (SPARSE, X, ONE_HOT, "categorical_crossentropy"),
        ((1, "sigmoid", "bce"), X, changed(Y, 9, -1), "-1 in row 9"),
        ((3, "softmax", "categorical_crossentropy"), X, changed(ONE_HOT, 2, 1), "row 2.*sum to 1"),
        ((), changed(X, (7, 1), np.nan), Y, "x holds nan in row 7, column 1"),
        ((), changed(X, (7, 1), 1e300), Y, "row 7, column 1.*float32"),
        ((), X, changed(Y, 3, np.inf), "y holds inf in row 3"),
        ((), X, Y[:9], "10 rows.*9"),
        ((), X[:0], Y[:0], "no rows"),
        ((), np.ones((10, 5)), Y, r"takes 2 values.*5\)"),
        ((), pd.DataFrame({"a": X[:, 0], "b": "red"}), Y, "not numeric.*'red'"),
        ((2, "softmax", nn.losses.CategoricalCrossentropy(True)), X, np.eye(2)[[0] * 10], "Drop"),
    ],
)
def test_bad_data_is_refused_by_place_and_leaves_the_weights(architecture, x, y, message):
    model = net(*architecture)
    before = model.get_weights()
    for method in model.fit, model.train_on_batch, model.evaluate, model.gradients:
        with pytest.raises((ValueError, TypeError), match=message):
            method(x, y)
    np.testing.assert_equal(model.get_weights(), before)


def test_names_ignore_case_and_a_slip_gets_a_suggestion():
    assert nn.Dense(1, "ReLU").activation is ag.relu
    assert type(net(optimizer="Sgd").optimizer) is nn.optimizers.SGD
    with pytest.raises(ValueError, match="Did you mean 'sigmoid'"):
        nn.Dense(1, "sigmod")
    with pytest.raises(ValueError, match='"sigmoid"'):
        nn.Dense(1, "softmax")


def test_cross_entropies_work_on_the_logits():
    model = nn.Sequential([nn.Input(1), nn.Dense(2, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy")
    model.set_weights([[[0, 0]], [50, 0]])
    assert model.evaluate([[1]], [1]) == 50
    assert model.gradients([[1]], [1])[1].tolist() == [1, -1]
    model = nn.Sequential([nn.Dense(1, "sigmoid", kernel_initializer="zeros")])
    model.compile("sgd", "binary_crossentropy")
    assert model.gradients([[1]], [1])[1].tolist() == [-0.5]


def test_divergence_names_the_epoch_and_keeps_the_last_finite_weights(backend):
    model, seen = net(optimizer=nn.optimizers.SGD(50), backend=backend), []

    class Keep(nn.callbacks.Callback):
        def on_epoch_end(self, epoch, logs=None):
            seen.append(self.model.get_weights())

    with pytest.raises(FloatingPointError, match=r"in epoch \d+") as error:
        model.fit(X, Y, epochs=100, verbose=0, callbacks=[Keep()])
    assert f"epoch {len(seen) + 1}:" in str(error.value)
    np.testing.assert_equal(model.get_weights(), seen[-1])


def test_after_ctrl_c_the_model_predicts_saves_and_resumes(tmp_path):
    class Interrupt(nn.callbacks.Callback):
        def on_batch_end(self, batch, logs=None):
            raise KeyboardInterrupt

    model = net(optimizer="adam")
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y, 2, verbose=0, callbacks=Interrupt())
    assert model.optimizer.iterations == 1 and np.isfinite(model.predict(X)).all()
    model.save(tmp_path / "model.npz")
    loaded = nn.load_model(tmp_path / "model.npz")
    np.testing.assert_equal(trained(model=loaded), trained(model=model))


def test_back_ends_agree_with_dropout_shuffling_and_a_short_last_batch(backend):
    def weights(backend):
        return trained(model=net(1, None, "mse", "adam", nn.Dropout(0.3), backend=backend))

    assert_close(weights(backend), weights("eager"))


def test_dropout_draws_a_mask_each_step_and_none_in_predict(backend):
    model = net(1, None, "mse", nn.optimizers.SGD(0), nn.Dropout(0.5), backend=backend)
    losses = model.fit(np.ones((20, 2)), np.ones(20), epochs=5, verbose=0).history["loss"]
    assert len(set(losses)) == 5
    assert np.ptp(model.predict(np.ones((20, 2)))) < 1e-6


def test_changes_between_two_fits_take_effect(backend):
    model, fresh = net(backend=backend), net(optimizer=nn.optimizers.SGD(0.3))
    trained(model=model)
    model.set_weights(fresh.get_weights())
    model.optimizer.learning_rate = 0.3
    assert_close(trained(model=model, shuffle=False), trained(model=fresh, shuffle=False))
    model.layers[0].trainable = False
    before, after = model.get_weights(), trained(model=model)
    assert np.array_equal(before[0], after[0]) and not np.array_equal(before[2], after[2])


def test_online_learning_and_a_hand_written_loop_match_fit():
    expected = trained(model=net(optimizer="adam"), epochs=1, batch_size=1, shuffle=False)
    online, by_hand, optimizer = net(optimizer="adam"), net(), nn.optimizers.Adam()
    for x, y in zip(X, Y):
        online.train_on_batch([x], [y])
        by_hand.zero_grad()
        ag.mean((by_hand([x]) - y) ** 2).backward()
        optimizer.apply_gradients((weight.grad, weight) for weight in by_hand.parameters())
    assert_close(online.get_weights(), expected)
    assert_close(by_hand.get_weights(), expected)


def test_a_users_layer_activation_loss_metric_and_schedule_work_in_fit(backend):
    class Scale(nn.Module):
        def __init__(self):
            self.factors = [ag.Tensor([1.0, 1.0, 1.0], dtype="float32"), ag.Value(1.0)]

        def call(self, x):
            return x * self.factors[0] + self.factors[1]

    def worst(y, prediction):
        return np.abs(y - prediction).max()

    model = net(
        1,
        lambda a: a * ag.sigmoid(a),
        lambda y, prediction: ag.log(ag.cosh(y - prediction)),
        nn.optimizers.SGD(lambda step: 0.5 / (1 + step / 100)),
        Scale(),
        metrics=[worst],
        backend=backend,
    )
    history = model.fit(X, Y, epochs=200, verbose=0).history
    assert history["loss"][-1] < history["loss"][0] / 10 and history["worst"][-1] < 0.2
    assert model.get_weights()[3] != 1


def test_a_branch_in_a_layer_points_to_the_eager_back_end():
    model = net(1, lambda a: a if a.sum() > 0 else -a)
    trained(model=model)
    model.compile("sgd", "mse", backend="numpy")
    with pytest.raises(ag.TraceError, match="eager"):
        trained(model=model)


def test_gradients_reach_values_through_a_model():
    model, inputs = net(), [ag.Value(0.3), ag.Value(-1)]
    model([inputs]).sum().backward()
    expected = ag.grad(lambda x: model(x).sum())(np.array([[0.3, -1]], "float32"))
    assert_close([[x.grad for x in inputs]], expected)


@pytest.mark.parametrize("by_list", [True, False])
def test_the_lectures_keras_program(by_list, capsys):
    from nn.layers import Dense
    from nn.models import Sequential

    layers = [Dense(3, activation="sigmoid"), Dense(2, activation="relu")]
    model = Sequential(layers) if by_list else Sequential()
    for layer in [] if by_list else layers:
        model.add(layer)
    model.compile(loss="mean_squared_error", optimizer="SGD")
    history = model.fit(np.array(XOR), np.eye(2)[[0, 1, 1, 0]], epochs=100)
    assert history.epoch == list(range(100)) and model.count_params() == 17
    assert "100/100" in capsys.readouterr().err
    model.summary()
    assert "(None, 2)" in capsys.readouterr().out
    assert pickle.loads(pickle.dumps(model)).predict(XOR).dtype == "float32"


@pytest.mark.parametrize(
    ("name", "variance"),
    [
        ("glorot_uniform", 2 / 500),
        ("glorot_normal", 2 / 500),
        ("he_uniform", 2 / 200),
        ("he_normal", 2 / 200),
    ],
)
def test_initializers_have_keras_s_variance(name, variance):
    kernel = nn.Dense(300, kernel_initializer=name, input_dim=200).get_weights()[0]
    assert kernel.var() == pytest.approx(variance, rel=0.02)
    assert np.abs(kernel).max() < 2.3 * variance**0.5


def test_the_perceptron_separates_and_and_says_that_it_cannot_separate_xor():
    for activation in "step", "sigmoid":
        perceptron = nn.Perceptron(activation).fit(XOR, [0, 0, 0, 1], 300)
        assert perceptron.converged and perceptron.predict(XOR).round().tolist() == [0, 0, 0, 1]
    with pytest.warns(UserWarning, match="not converged"):
        assert not nn.Perceptron().fit(XOR, [0, 1, 1, 0], 50).converged
    perceptron.w = [-3.8383, 2.0384, 2.0087]  # the lecture's optimum
    assert perceptron.boundary() == pytest.approx((-1.01479, 1.91084), abs=1e-5)


def test_weights_set_after_a_users_build_are_kept():
    class Mine(nn.Model):
        def build(self, input_shape):
            self.w = self.add_weight((input_shape[-1], 1), "random_normal", trainable=True)

        def call(self, x):
            return x @ self.w

    model = Mine()
    model.build((None, 3))
    model.set_weights([np.ones((3, 1))])
    assert model.predict(np.ones((1, 3))) == 3 and model.example_shape == (3,)


class RunningMean(nn.Module):
    mean = 0.0

    def call(self, x, training):
        if training:
            self.mean = (0.9 * self.mean + 0.1 * x.mean(0)).detach()
        return x if training else x - self.mean


class Noise(nn.Module):
    def call(self, x):
        return x + np.random.normal(size=x.shape)


class Probe(nn.Module):
    def call(self, x):
        self.latest = x.detach()
        return x


@pytest.mark.parametrize(("layer", "cause"), [(RunningMean, "carries"), (Noise, "random")])
def test_what_compiled_code_would_freeze_is_refused(layer, cause):
    with pytest.raises(ag.TraceError, match=f"{cause}.*eager"):
        trained(model=net(1, None, "mse", "sgd", layer(), backend="numpy"))
    assert np.isfinite(trained(model=net(1, None, "mse", "sgd", layer()))[0]).all()
    assert_close(trained(model=net(1, None, "mse", "sgd", Probe(), backend="numpy")), trained())


@pytest.mark.parametrize("rows", [4, 80])
def test_a_global_that_a_callback_changes_takes_effect(rows):
    scale, x = [1.0], np.ones((rows, 2))
    model = net(1, None, lambda y, p: scale[0] * (y - p) ** 2, nn.optimizers.SGD(0))
    callback = nn.callbacks.Callback()
    callback.on_epoch_end = lambda epoch, logs: (scale.insert(0, 10 * scale[0]), logs.update(x=x))
    losses = model.fit(x, x[:, 0], 2, 2, 2, [callback]).history["loss"]
    losses.append(model.train_on_batch(x, x[:, 0]))
    assert np.divide(losses, losses[0]) == pytest.approx([1, 10, 100], rel=1e-5)


def test_a_reshaped_sigmoid_keeps_its_logits():
    model = nn.Sequential([nn.Input(1), nn.Dense(1, lambda a: ag.sigmoid(a)[:, 0]), nn.Flatten()])
    model.compile("sgd", "bce")
    model.set_weights([[[50]], [0]])
    assert model.evaluate([[1]], [0]) == 50 and model.gradients([[1]], [0])[1] == 1


def test_trainable_reaches_nested_layers():
    model = net(1, None, "mse", "sgd", base := nn.Sequential([nn.Dense(2), nn.Dense(2)]))
    base.trainable = False
    assert len(model.trainable_weights) == 4
    base.layers[1].trainable = True
    assert len(model.trainable_weights) == 6
    model.trainable = False
    with pytest.raises(ValueError, match="trainable"):
        trained(model=model)


def test_a_total_loss_counts_its_penalty_once():
    model = nn.Sequential([nn.Dense(1, kernel_regularizer=nn.regularizers.L2(10))])
    model.compile("sgd", "half_squared_error")
    assert model.evaluate(X, Y, 3) == pytest.approx(nn.explain(model, X, Y).values["L"], rel=1e-5)


def test_a_hook_that_is_never_called_is_refused():
    callback = nn.callbacks.Callback()
    callback.on_test_end = print
    with pytest.raises(TypeError, match="on_test_end"):
        trained(callbacks=[callback])


@pytest.mark.parametrize("is_built", [True, False])
def test_a_list_that_holds_the_whole_data_set_is_refused(is_built):
    model = nn.Sequential([nn.Input(2), nn.Dense(1)] if is_built else [nn.Dense(1)])
    model.compile("sgd", "mse")
    for use in model.fit, model.evaluate, lambda x, y: model.predict(x):
        with pytest.raises(ValueError, match=r"write x, not \[x\]"):
            use([X], [Y])


def test_a_list_of_examples_is_not_taken_for_a_list_of_inputs():
    model = nn.Sequential([nn.Input((None, 2)), nn.SimpleRNN(1)])
    assert model.predict([X]).shape == (1, 1) and model.predict([X, X]).shape == (2, 1)


@pytest.mark.parametrize("limit", ["clipnorm", "global_clipnorm"])
@pytest.mark.parametrize(("size", "step"), [(1e20, 0.2), (1e37, 0.2), (0.1, 0.1), (0.0, 0.0)])
def test_a_gradient_of_any_size_is_clipped_to_its_norm(limit, size, step):
    weight = ag.Tensor(np.zeros(2, "float32"))
    nn.optimizers.SGD(1.0, **{limit: 1.0}).apply_gradients([([3 * size, 4 * size], weight)])
    np.testing.assert_allclose(weight.data, [-3 * step, -4 * step], rtol=1e-5)


def test_a_compiled_step_clips_a_huge_gradient(backend):
    model = nn.Sequential([nn.Dense(1, None, False, "zeros")])
    model.compile(nn.optimizers.SGD(1.0, clipnorm=1.0), "mae", backend=backend)
    assert_close(trained([[3e20, 4e20]], [-1], model, epochs=1), [[[-0.6], [-0.8]]])


def test_the_learning_rate_under_a_schedule_is_that_of_the_next_step():
    model = net(optimizer=nn.optimizers.SGD(lambda step: 1 / (step + 10)))
    trained(model=model)
    assert float(model.optimizer.learning_rate) == 1 / 16


@pytest.mark.parametrize(
    "schedule",
    [
        functools.partial(lambda epoch, decay: 0.01 * decay ** (epoch + 1), decay=0.5),
        functools.partial(lambda epoch, rate, decay: rate * decay, decay=0.5),
        functools.partial(lambda decay, epoch, rate: rate * decay, 0.5),
        [0.005, 0.0025].__getitem__,
    ],
)
def test_a_scheduler_takes_any_callable(schedule):
    callback = nn.callbacks.LearningRateScheduler(schedule)
    history = net().fit(X, Y, epochs=2, verbose=0, callbacks=[callback]).history
    assert history["learning_rate"] == [0.005, 0.0025]


def test_the_memory_of_predict_does_not_grow_with_the_rows():
    model = nn.Sequential([nn.Conv2D(32, 1), nn.Conv2D(32, 1), nn.GlobalMaxPooling2D()])
    images = np.random.default_rng(0).integers(0, 2, (200, 64, 64, 1), "uint8")

    def peak(**options):
        tracemalloc.start()
        try:
            return model.predict(images, **options), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    (expected, in_small_batches), (found, by_default) = peak(batch_size=32), peak()
    assert by_default < 1.5 * in_small_batches
    np.testing.assert_allclose(found, expected, rtol=1e-5)
