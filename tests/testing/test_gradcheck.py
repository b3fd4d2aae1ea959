import math

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st

import autograd_lite as ag
import nn

RANDOM = np.random.default_rng(0)
SMOOTH = [ag.log, ag.sqrt, ag.sin, lambda x: x**3, lambda x: 1 / x, lambda x: x * ag.log(x) + x]


@pytest.mark.parametrize("f", [ag.relu, ag.abs, lambda x: ag.maximum(x, 0) + ag.sin(x) + 5])
def test_a_kink_is_not_a_wrong_gradient(f):
    report = ag.gradcheck(f, 0.0)
    assert report.status == "kink"
    assert "from the left" in str(report)


@pytest.mark.parametrize("x", [1e-9, -1e-9, 1e-3, -1e-3])
def test_near_a_kink_is_not_at_it(x):
    assert ag.gradcheck(ag.relu, x).status == "ok"
    with pytest.raises(ag.GradientError):
        ag.gradcheck(ag.relu, x, gradient=lambda x: 0.5)


def test_a_kink_hides_no_wrong_entry():
    x = np.array([0.0, 1.0, 2.0])
    with pytest.raises(ag.GradientError, match=r"entry \[2\]"):
        ag.gradcheck(lambda x: ag.relu(x).sum(), x, gradient=lambda x: [0, 1, 1.01])
    with pytest.raises(ag.GradientError):
        ag.gradcheck(ag.abs, 0.0, gradient=lambda x: 7.0)


@pytest.mark.parametrize("f", SMOOTH)
@pytest.mark.parametrize("x", [1e-12, 1e-6, 0.7, 1e6])
def test_at_any_scale_a_right_gradient_passes_and_a_slightly_wrong_one_fails(f, x):
    report = ag.gradcheck(f, x)
    assert report.status == "ok" and report.max_error < 1e-5
    with pytest.raises(ag.GradientError):
        ag.gradcheck(f, x, gradient=lambda x: 1.001 * ag.grad(f)(x))


@given(st.integers(-30, 30), st.integers(-30, 30), st.floats(0.2, 3))
def test_the_units_of_input_and_output_do_not_matter(inner, outer, x):
    def f(x):
        return 10.0**outer * ag.tanh(x / 10.0**inner)

    assert ag.gradcheck(f, x * 10.0**inner).status == "ok"
    with pytest.raises(ag.GradientError):
        ag.gradcheck(f, x * 10.0**inner, gradient=lambda x: 1.001 * ag.grad(f)(x))


def test_float32_passes():
    x = RANDOM.normal(size=(4, 3)).astype(np.float32)
    assert ag.gradcheck(lambda x: ag.tanh(x @ x.T).sum(), x).status == "ok"
    slope = lambda x: np.cos(x.astype(np.float32))  # noqa: E731
    assert ag.gradcheck(lambda x: np.sin(x).sum(), x, gradient=slope).status == "ok"
    model = nn.Sequential([nn.Dense(4, "tanh"), nn.Dense(1)])
    assert ag.gradcheck(lambda x: model(x).sum(), x).status == "ok"


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (lambda: nn.Dense(3, "tanh"), (2, 4)),
        (nn.LayerNormalization, (2, 4)),
        (lambda: nn.LSTM(2), (1, 2, 2)),
        (lambda: nn.Conv2D(2, 2, activation="sigmoid"), (1, 3, 3, 1)),
    ],
)
def test_a_float32_layer_passes(layer, shape):
    model, x = layer(), np.random.default_rng(0).normal(size=shape)
    assert ag.gradcheck(lambda x: (model(x) ** 2).sum(), x).status == "ok"


def test_a_float32_layer_hides_no_fault_and_is_named_where_it_blurs_your_gradient():
    model, x = nn.Dense(3, "tanh"), np.random.default_rng(0).normal(size=(2, 4))
    almost = ag.define_op("almost_square", lambda x: x * x, lambda y, x: 2.001 * x)
    for f in lambda x: almost(model(x)).sum(), lambda x: (model(x) * model(x).detach()).sum():
        with pytest.raises(ag.GradientError):
            ag.gradcheck(f, x)

    def loss(x):
        return (model(x) ** 2).sum()

    assert "float32" in ag.gradcheck(loss, x, gradient=ag.grad(loss)).message


@pytest.mark.parametrize(
    "f, x",
    [
        (lambda x: 1e20 + x, 1.0),
        (lambda x: ag.sin(1e18 * x), 1.0),
        (ag.sqrt, 0.0),
        (ag.log, -1.0),
        (ag.sin, math.nan),
        (ag.sin, math.inf),
        (ag.step, 0.0),
        (lambda x: (x + 1e20) - 1e20, 1.0),
    ],
)
def test_what_differences_cannot_resolve_is_inconclusive(f, x):
    assert ag.gradcheck(f, x).status == "inconclusive"


@pytest.mark.parametrize(
    "f, x",
    [
        (lambda x: (x + 1e8) - 1e8, 0.3),
        (lambda x: x * x + 1, 0.0),
        (lambda x: x**3, 0.0),
        (lambda x: (x - 1) ** 2, 1.0),
        (lambda x: ag.sin(1e4 * x), 1.0),
        (lambda x: ag.softmax(x).sum(), np.array([0.3, 1.0, -2.0])),
        (lambda x: x / x - 1, 0.7),
        (lambda x: 3.0, 1.0),
        (lambda x: x.sum(), np.zeros(0)),
    ],
)
def test_awkward_but_right_gradients_pass(f, x):
    assert ag.gradcheck(f, x).status == "ok"


def test_rounding_that_plain_code_hides_raises_no_false_alarm():
    def narrow(x):
        return float(np.sin(np.asarray(x, np.float32))) / 3

    # Float32 hidden in f leaves differences too coarse to confirm a right slope.
    for x in np.linspace(-1, 1, 40):
        assert ag.gradcheck(narrow, x, gradient=lambda x: np.cos(x) / 3).status == "inconclusive"
    with pytest.raises(ag.GradientError):
        ag.gradcheck(narrow, 0.5, gradient=lambda x: 0.0)


@pytest.mark.parametrize("shape", [(2, 3), (300, 200)])
def test_one_entry_that_is_wrong_by_a_thousandth_is_named(shape):
    def gradient(scale, weights):
        slope = scale * np.cos(weights)
        slope[1, 2] *= 1.001
        return np.sin(weights).sum(), slope

    weights = RANDOM.uniform(-1, 1, shape)
    with pytest.raises(ag.GradientError, match=r"argument 1 \(weights\), entry \[1, 2\]") as error:
        ag.gradcheck(
            lambda scale, weights: scale * np.sin(weights).sum(), 2.0, weights, gradient=gradient
        )
    assert isinstance(error.value, AssertionError)
    assert f"{2 * np.cos(weights[1, 2]):.8g}"[:7] in str(error.value)
    assert f"{2.002 * np.cos(weights[1, 2]):.8g}"[:7] in str(error.value)


def test_a_large_input_is_checked_along_a_few_directions():
    calls = []
    report = ag.gradcheck(lambda x: calls.append(1) or ag.tanh(x), RANDOM.normal(size=50_000))
    assert report.status == "ok" and len(calls) < 100


def test_a_kink_in_a_large_input_is_found():
    x = RANDOM.uniform(1, 2, 5000)
    x[1234] = 0
    report = ag.gradcheck(lambda x: ag.abs(x).sum(), x)
    assert report.status == "kink" and "[1234]" in str(report)


def test_a_wrong_rule_is_blamed_on_its_op():
    fine = ag.define_op("erf", scipy.special.erf, lambda y, x: 2 / np.pi**0.5 * ag.exp(-x * x))
    cube = ag.define_op("bad_cube", lambda x: x**3, lambda y, x: 2 * x**2)
    with pytest.raises(ag.GradientError, match="rule of the op bad_cube"):
        ag.gradcheck(lambda x: fine(cube(fine(x))).sum(), np.array([0.5, 1.0]))


def test_a_cut_graph_is_told_from_a_wrong_rule():
    with pytest.raises(ag.GradientError, match="cut in the graph"):
        ag.gradcheck(lambda x: x * x.detach(), 2.0)


def test_arguments_may_be_trees_nodes_and_settings():
    def f(params, mode):
        return params["w"][0] * params["w"][1] * params["b"].sum() if mode == "on" else 0.0

    b = ag.Tensor([1.0, 2.0])
    assert ag.gradcheck(f, {"w": [2, 3.0], "b": b}, "on").status == "ok"
    assert not b.grad.any()
    wrong = {"w": [9.0, 0.0], "b": [6.0, 6.0]}
    with pytest.raises(ag.GradientError, match=r"params\['w'\]\[1\]"):
        ag.gradcheck(f, {"w": [2, 3.0], "b": b}, "on", gradient=lambda *_: (wrong, None))


def test_with_your_own_gradient_f_may_be_any_code():
    matrix = np.array([[2.0, 1.0], [0.5, 3.0]])
    adjugate = lambda a: np.linalg.det(a) * np.linalg.inv(a).T  # noqa: E731
    assert ag.gradcheck(np.linalg.det, matrix, gradient=adjugate).status == "ok"
    assert ag.gradcheck(math.log, 1e-3, gradient=lambda x: 1 / x).status == "ok"


@pytest.mark.parametrize("bad", [np.ones((3, 2)), np.full((2, 3), np.nan), np.full((2, 3), np.inf)])
def test_a_misshapen_or_infinite_gradient_is_wrong(bad):
    with pytest.raises(ag.GradientError):
        ag.gradcheck(ag.sum, np.ones((2, 3)), gradient=lambda x: bad)


def test_a_mistake_that_cancels_in_a_plain_sum_is_caught():
    with pytest.raises(ag.GradientError):
        ag.gradcheck(lambda x: ag.softmax(x).detach(), np.array([1.0, 2.0]))


def test_kinks_in_a_large_input_hide_no_wrong_entry_and_no_nan():
    z = np.ones(300)
    z[::30] = 0
    with pytest.raises(ag.GradientError, match=r"\[299\]"):
        ag.gradcheck(lambda z: ag.relu(z).sum(), z, gradient=lambda z: (z > 0) + np.eye(300)[-1])
    with pytest.raises(ag.GradientError, match="nan"):
        ag.gradcheck(np.linalg.norm, np.zeros(3), gradient=lambda x: x / np.linalg.norm(x))


def test_labels_masks_and_counts_are_held_fixed():
    z, labels = np.array([1.0, 2, 3]), np.array([0, 2])
    for f, setting in [
        (lambda z, y: z[y] ** 2, labels),
        (lambda z, mask: ag.where(mask, z, 0), z > 1),
        (lambda z, n: sum(z**k for k in range(n)), 3),
    ]:
        assert ag.gradcheck(f, z, setting).status == "ok"
    with pytest.raises(ag.GradientError, match=r"entry \[2\]"):
        ag.gradcheck(lambda z, y: z[y].sum(), z, labels, gradient=lambda z, y: np.eye(3)[0])


def test_a_minimum_passes():
    report = ag.gradcheck(lambda p: (1 - p[0]) ** 2 + 100 * (p[1] - p[0] ** 2) ** 2, np.ones(2))
    assert report.status == "ok"


def test_a_small_wrong_entry_among_large_ones_is_found_or_the_report_says_sampled():
    def check(count):
        x, signs = np.array([0.01] + [100.0] * count), np.array([-1] + [1] * count)
        return ag.gradcheck(lambda x: (x**3).sum(), x, gradient=lambda x: signs * 3 * x**2)

    with pytest.raises(ag.GradientError, match=r"entry \[0\]"):
        check(999)
    assert "sampled" in check(9999).message
    assert "sampled" not in ag.gradcheck(ag.sin, np.ones(300)).message


def test_a_function_that_is_not_repeatable_is_called_so():
    dropout, calls, random = nn.Dropout(0.5), [], np.random.default_rng(1)
    for f in [
        lambda x: dropout(x, training=True).sum(),
        lambda x: calls.append(1) or x.sum() * len(calls),
        lambda x: x.sum() + 1e-3 * random.normal(),
    ]:
        with pytest.raises(ValueError, match="not repeatable"):
            ag.gradcheck(f, np.ones((2, 3)))


def test_a_report_that_confirms_nothing_cannot_pass_an_assert():
    assert not ag.gradcheck(lambda x: 1e15 + x * x, 3.0, gradient=lambda x: -6.0)
    assert ag.gradcheck(ag.tanh, 0.5) and ag.gradcheck(ag.relu, np.array([0.0, 1.0]))


def test_a_kink_among_many_entries_says_how_many_are_unconfirmed():
    x = np.random.default_rng(0).normal(size=5000)
    x[::2] = 0
    wrong = (x > 0) + np.eye(1, 5000, 7)[0]
    report = ag.gradcheck(lambda x: np.maximum(x, 0).sum(), x, gradient=lambda x: wrong)
    assert report.status == "kink" and not report and report.unconfirmed > 4900
    assert "sampled" in report.message and "of the 5,000 entries are left" in report.message


def test_a_report_says_what_part_of_the_function_it_checked():
    report = ag.gradcheck(ag.softmax, np.arange(3.0), gradient=lambda x: np.zeros(3))
    assert "Only the plain sum of the 3 results" in report.message
    assert "plain sum" not in ag.gradcheck(ag.softmax, np.arange(3.0)).message
    report = ag.gradcheck(lambda x, n: sum(x * i for i in range(n)), 2.0, 3)
    assert "not checked: argument 1 (n)" in report.message
