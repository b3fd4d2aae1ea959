"""What the convolutional, recurrent and attention layers refuse, and what training them needs."""

import numpy as np
import pytest

import nn


@pytest.mark.parametrize(
    ("make", "shape", "fix"),
    [
        (lambda: nn.Conv2D(2, 3), (8, 8), r"no axis of channels, add one with x\[..., None\]"),
        (lambda: nn.MaxPooling2D(), (8, 8), "no axis of channels"),
        (lambda: nn.Conv2D(2, 5), (4, 8, 1), 'larger than its input.*padding="same"'),
        (lambda: nn.Conv1D(2, 3, dilation_rate=3), (6, 1), "larger than its input"),
        (lambda: nn.AveragePooling1D(4), (3, 1), "larger than its input"),
        (lambda: nn.LSTM(2), (5,), "return_sequences=True"),
        (lambda: nn.Reshape((4, -1)), (6,), "Keep their 6 entries"),
    ],
)
def test_an_input_that_does_not_fit_is_refused_with_the_fix(make, shape, fix):
    with pytest.raises(ValueError, match=fix):
        nn.Sequential([nn.Input(shape), make()])
    with pytest.raises(ValueError, match=fix):
        make()(np.ones((2, *shape)))


@pytest.mark.parametrize("index", [5, -1, 1.5])
def test_an_index_outside_the_table_is_refused_before_any_weight_changes(index, backend):
    model = nn.Sequential([nn.Input((2,)), nn.Embedding(5, 2), nn.Flatten(), nn.Dense(1)])
    model.compile("sgd", "mse", backend=backend)
    x, y, before = np.array([[0, 1], [4, index]]), np.ones(2), model.get_weights()
    for use in model, model.predict, lambda x: model.fit(x, y, 1, verbose=0, shuffle=False):
        with pytest.raises(ValueError, match=r"row 1, column 1.*from 0 to 4. Make input_dim"):
            use(x)
    np.testing.assert_equal(model.get_weights(), before)


@pytest.mark.parametrize(
    ("kind", "arguments", "lacking"),
    [
        (nn.Conv2D, (2, 3), {"groups": 2}),
        (nn.Conv2D, (2, 3), {"data_format": "channels_first"}),
        (nn.LSTM, (2,), {"return_state": True}),
        (nn.SimpleRNN, (2,), {"recurrent_dropout": 0.1}),
        (nn.Embedding, (5, 2), {"mask_zero": True}),
        (nn.MultiHeadAttention, (2, 2), {"attention_axes": (1, 2)}),
    ],
)
def test_an_argument_of_keras_that_we_lack_is_named(kind, arguments, lacking):
    with pytest.raises(TypeError, match=f"{kind.__name__} takes no argument '{min(lacking)}'"):
        kind(*arguments, **lacking)


def test_the_functional_api_points_to_subclassing():
    with pytest.raises(TypeError, match=r"no functional API.*subclass nn.Model"):
        nn.Conv2D(2, 3)(nn.Input((8, 8, 1)))


@pytest.mark.parametrize("shape", [(3, 12), (12, 3), (2, 2, 3, 4)])
def test_orthogonal_keeps_lengths_times_its_gain(shape):
    matrix = nn.initializers.Orthogonal(gain=2)(shape).reshape(-1, shape[-1])
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2)


def test_get_layer_finds_by_name_or_place():
    model = nn.Sequential([nn.Input(2), first := nn.Dense(2, name="first"), last := nn.Dense(1)])
    assert model.get_layer("first") is model.get_layer(index=0) is first
    assert model.get_layer(index=-1) is last
    with pytest.raises(ValueError, match=r"no layer 'second'.*first"):
        model.get_layer("second")


def test_a_checkpoint_keeps_the_best_epochs_with_their_statistics(tmp_path):
    model = nn.Sequential([nn.Input(2), nn.BatchNormalization(momentum=0.5), nn.Dense(1)])
    model.compile(nn.optimizers.SGD(), "mse")
    x = np.random.default_rng(0).normal(3, size=(16, 2))
    y, rates = x[:, 0], [0.1, 0.1, 5.0, 5.0]  # too large at the end
    callbacks = [
        nn.callbacks.LearningRateScheduler(lambda epoch: rates[epoch]),
        nn.callbacks.ModelCheckpoint(tmp_path / "{epoch}.npz", save_best_only=True),
    ]
    history = model.fit(x, y, 16, 4, 0, callbacks, validation_data=(x, y)).history
    assert history["learning_rate"] == pytest.approx(rates)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1.npz", "2.npz"]
    best = nn.load_model(tmp_path / "2.npz")
    assert best.evaluate(x, y) == pytest.approx(min(history["val_loss"]))
    np.testing.assert_allclose(best.get_weights()[2], 0.75 * x.mean(0), rtol=1e-5)


@pytest.mark.parametrize(
    ("mask", "is_causal"), [([[0, 0], [1, 1]], False), ([[0, 1], [1, 1]], True)]
)
def test_a_query_that_may_see_nothing_takes_nothing_from_the_values(mask, is_causal):
    layer, x = nn.MultiHeadAttention(2, 3), np.random.default_rng(0).normal(size=(1, 2, 4))
    output = layer(x, x, attention_mask=np.array([mask], bool), use_causal_mask=is_causal)
    assert output.dtype == "float32" and not output.data[0, 0].any()
    np.testing.assert_allclose(output.data[0, 1], layer(x, x).data[0, 1], rtol=1e-5)
    output[0, 0].sum().backward()
    assert not layer.value_kernel.grad.any() and not layer.query_kernel.grad.any()


@pytest.mark.parametrize("mask", [{"use_causal_mask": True}, {"attention_mask": np.tri(3)}])
def test_a_hidden_step_stays_hidden_when_the_scores_are_huge(mask):
    layer, x = nn.MultiHeadAttention(4, 2), 1e6 * np.random.default_rng(0).normal(size=(1, 3, 2))
    expected = layer(x[:, :1], x[:, :1]).data[0, 0]
    np.testing.assert_allclose(layer(x, x, **mask).data[0, 0], expected, rtol=1e-4)
