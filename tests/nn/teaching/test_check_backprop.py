import numpy as np
import pytest
from hypothesis import given

import nn
from tests.nn.teaching.architectures import problems
from tests.nn.teaching.test_lecture import recurrence, sigmoid

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(5, 3)), RANDOM.random((5, 2))


@pytest.fixture(params=["float32", "float64"])
def model(request):
    layers = [
        nn.Dense(n, "sigmoid", dtype=request.param, name=f"d{n}{at}")
        for at, n in enumerate([3, 3, 2])
    ]
    return nn.Sequential([nn.Input(3), *layers])


def complaint(model, gradients):
    with pytest.raises(nn.GradientError) as error:
        nn.check_backprop(model, X, Y, gradients)
    return str(error.value)


def test_right_gradients_pass_and_nothing_changes(model):
    weights = model.get_weights()
    assert nn.check_backprop(model, X, Y, recurrence(X, Y, weights)).status == "ok"
    np.testing.assert_equal(model.get_weights(), weights)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda g: [-x for x in g], ["layer 3", "sign is flipped"]),
        (lambda g: [2 * x for x in g], ["layer 3", "factor of 2", "½"]),
        (lambda g: [x / 5 for x in g], ["factor of 0.2", "mean over the 5 rows"]),
        (lambda g: [-7.5 * x for x in g], ["sign is flipped", "factor of 7.5"]),
        (lambda g: [*g[:2], g[2].T, *g[3:]], ["layer 2", "transposed"]),
        (lambda g: [x.T for x in g], ["layer 3", "(2, 3), not (3, 2)", "transposed"]),
        (lambda g: [g[0], 0 * g[1], *g[2:]], ["layer 1", "bias's own rule"]),
        (lambda g: [g[0] * 3, g[1], g[2] * np.nan, *g[3:]], ["layer 2", "nan"]),
    ],
)
def test_the_usual_slips_are_named(model, spoil, words):
    message = complaint(model, spoil(recurrence(X, Y, model.get_weights())))
    assert all(word in message for word in words), message


def test_a_missing_or_misplaced_derivative_is_named(model):
    weights = model.get_weights()
    right, without = recurrence(X, Y, weights), recurrence(X, Y, weights, lambda z: 1)
    assert "derivative is missing" in complaint(model, without)
    hidden = complaint(
        model, recurrence(X, Y, weights, lambda z: z * (1 - z) if z.shape[1] == 2 else 1)
    )
    assert "layer 2" in hidden and "derivative is missing" in hidden and "layer 1" not in hidden
    at_z = recurrence(X, Y, weights, lambda z: sigmoid(z) * (1 - sigmoid(z)))
    assert "not g′(z)" in complaint(model, at_z)
    with pytest.raises(ValueError, match="list of 6 gradients"):
        nn.check_backprop(model, X, Y, right[:5])


def test_one_wrong_entry_is_named_and_no_cause_is_guessed(model):
    gradients = recurrence(X, Y, model.get_weights())
    gradients[2][1, 2] *= 1.001
    message = complaint(model, gradients)
    assert "layer 2 (d31), kernel, entry [1, 2]" in message and "\n" not in message


@given(problems())
def test_the_engines_own_gradients_raise_no_alarm(problem):
    model, _, x, y = problem
    assert nn.check_backprop(model, x, y, model.gradients(x, y)).max_error < 1e-4


def test_nor_do_those_of_a_trained_net_or_at_a_kink():
    model = nn.Sequential([nn.Dense(8, "tanh"), nn.Dense(2)])
    model.compile(nn.optimizers.Adam(0.02), "mse")
    model.fit(X, Y, epochs=1000, verbose=0)
    assert nn.check_backprop(model, X, Y, model.gradients(X, Y)).status == "ok"
    model, x = nn.Sequential([nn.Dense(2, "relu")]), np.zeros((5, 3))
    assert nn.check_backprop(model, x, Y, model.gradients(x, Y)).status == "kink"


def test_one_entry_among_636_010_is_found():
    model = nn.Sequential([nn.Input(784), nn.Dense(800, "sigmoid"), nn.Dense(10, "sigmoid")])
    x, y = RANDOM.random((8, 784)), RANDOM.random((8, 10))
    gradients = model.gradients(x, y)
    assert nn.check_backprop(model, x, y, gradients).status == "ok"
    gradients[0][300, 400] *= 1.01
    with pytest.raises(nn.GradientError, match=r"layer 1.*\[300, 400\]"):
        nn.check_backprop(model, x, y, gradients)


def by_hand(weights, slip=None, x=X, y=Y):
    """The δ/s rules for sigmoid layers, with one mistake."""
    W, b, a, z = weights[::2], weights[1::2], [x], [x]
    for kernel, bias in zip(W, b):
        a.append(z[-1] @ kernel + bias)
        z.append(sigmoid(a[-1]))
    gradients, back = [], z[-1] - y
    for at in reversed(range(len(W))):
        s = back * (
            a[at + 1] * (1 - a[at + 1]) if slip == "a(1 − a)" else z[at + 1] * (1 - z[at + 1])
        )
        rows = slice(1 if slip == "example" else None)
        gradients[:0] = [(a if slip == "a for z" else z)[at][rows].T @ s[rows], s[rows].sum(0)]
        is_square = W[at].shape[0] == W[at].shape[1]
        back = (
            s
            @ {
                "W for Wᵀ": W[at].T if is_square else W[at],
                "no W": np.ones_like(W[at]),
                "updated": W[at] - 0.7 * gradients[0],
                "one unit": W[at] * (np.arange(W[at].shape[1]) == 0),
                "bias row": np.vstack([b[at], W[at]])[:-1],
            }.get(slip, W[at]).T
        )
    return gradients


@pytest.mark.parametrize(
    ("slip", "layer", "cause"),
    [
        ("W for Wᵀ", 1, "where Wᵀ belongs"),
        ("no W", 2, "left out"),
        ("updated", 2, "after their update"),
        ("a(1 − a)", 3, "not a(1 − a)"),
        ("a for z", 3, "a where z belongs"),
        ("one unit", 2, "one of several paths"),
        ("bias row", 2, "off by one row"),
        ("example", 3, "Only example 1"),
    ],
)
def test_a_mistake_is_found_by_making_it(model, slip, layer, cause):
    with pytest.raises(nn.GradientError) as error:
        nn.check_backprop(model, X, Y, by_hand(model.get_weights(), slip))
    assert error.value.layer == layer and len(error.value.entry) == 2
    assert cause in error.value.cause


def test_a_forgotten_skip_is_one_of_several_paths():
    first, second = nn.Dense(2, "tanh"), nn.Dense(2, "tanh")
    model = nn.Sequential([nn.Input(3), first, nn.Residual(second)])
    z = first(X)
    (0.5 * ((z.detach() + second(z) - Y) ** 2).sum()).backward()
    assert "one of several paths" in complaint(model, [w.grad for w in model.parameters()])


def test_answers_come_as_students_write_them(model):
    right = by_hand(model.get_weights())
    pairs = list(zip(right[::2], right[1::2]))
    rounded = [gradient.round(3) for gradient in right]
    assert nn.check_backprop(model, X, Y, [np.vstack([b, W]) for W, b in pairs]).status == "ok"
    assert (
        nn.check_backprop(model, X, Y, [x for W, b in pairs for x in (W, b[None])]).status == "ok"
    )
    assert nn.check_backprop(model, X, Y, rounded, decimals=3).status == "ok"
    assert "decimals=3" in complaint(model, rounded)
    rounded[2][0, 0] += 0.01
    with pytest.raises(nn.GradientError) as error:
        nn.check_backprop(model, X, Y, rounded, decimals=3)
    assert (error.value.layer, error.value.entry, error.value.cause) == (2, (0, 0), None)


def test_zero_biases_cannot_show_that_the_forward_pass_forgets_them(model):
    weights = model.get_weights()
    forgetful = by_hand(weights)
    assert "Zero biases" in str(nn.check_backprop(model, X, Y, forgetful))
    for at in 5, 1, 3:
        weights[at] = weights[at] + 0.5
        model.set_weights(weights)
        assert "bias is left out going forward" in complaint(model, forgetful)
    assert "cannot show" not in str(nn.check_backprop(model, X, Y, by_hand(weights)))


def test_nor_can_scales_of_one():
    model = nn.Sequential([nn.Input(3), nn.LayerNormalization(), nn.Dense(2)])
    assert "Scales of 1 cannot show" in str(nn.check_backprop(model, X, Y, model.gradients(X, Y)))


def test_a_frozen_layer_is_left_out_and_blurs_nothing(model):
    right = by_hand(model.get_weights())
    model.layers[-1].trainable = False
    assert nn.check_backprop(model, X, Y, right).status == "ok"
    assert nn.check_backprop(model, X, Y, right[:4]).status == "ok"


def test_the_report_names_the_weights_that_it_skipped(model):
    right = by_hand(model.get_weights())
    assert "Not checked" not in nn.check_backprop(model, X, Y, right).message
    model.layers[0].trainable = False
    report = nn.check_backprop(model, X, Y, [right[0] + 99, *right[1:]])
    assert "Not checked, since they do not train: the weights at [0, 1]" in report.message


def test_a_large_net_at_a_kink_passes_if_every_entry_is_the_engines():
    model = nn.Sequential([nn.Input(2), nn.Dense(50, "relu"), nn.Dense(50, "relu"), nn.Dense(1)])
    model.compile("sgd", "mse")
    x, y = np.array([[0.0, 0.0], [1.0, 2.0]]), np.ones((2, 1))
    report = nn.check_backprop(model, x, y, model.gradients(x, y))
    assert report.status == "kink" and report and "agrees with the engine's" in report.message
