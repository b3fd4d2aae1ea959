import json
import re

import numpy as np
import pytest
import scipy.special
from hypothesis import assume, given
from numpy.testing import assert_allclose

import autograd_lite as ag
import nn
from tests.nn.teaching.architectures import Gate, cube, dense, problems

HOSTILE = 'a"; import os #\n\\input{x}$%'


def net(*layers, inputs=2):
    return nn.Sequential([nn.Input((inputs,)), *layers])


def equations(derivation):
    return [line.strip() for line in str(derivation).splitlines() if line.startswith(" ")]


def backprop_of(derivation):
    module = {}
    exec(derivation.python(), module)
    return module["backprop"]


def assert_all_close(actual, expected, **tolerances):
    assert [np.shape(x) for x in actual] == [np.shape(x) for x in expected]
    for a, b in zip(actual, expected):
        assert_allclose(a, b, **{"rtol": 1e-7, "atol": 1e-9, **tolerances})


def test_three_sigmoid_layers_print_the_lectures_rules():
    assert equations(nn.derive(net(*(dense(n, "sigmoid") for n in (3, 3, 1))))) == [
        "a1 = x W1 + b1", "z1 = σ(a1)", "a2 = z1 W2 + b2", "z2 = σ(a2)", "a3 = z2 W3 + b3",
        "ŷ = σ(a3)", "L = ½ Σ (y − ŷ)²",
        "δ = (y − ŷ) ⊙ σ′(a3)", "s2 = (δ W3ᵀ) ⊙ σ′(a2)", "s1 = (s2 W2ᵀ) ⊙ σ′(a1)",
        "where σ′(a) = σ(a) (1 − σ(a))",
        "W3 ← W3 + α z2ᵀ δ", "b3 ← b3 + α Σᵢ δ", "W2 ← W2 + α z1ᵀ s2", "b2 ← b2 + α Σᵢ s2",
        "W1 ← W1 + α xᵀ s1", "b1 ← b1 + α Σᵢ s1",
    ]  # fmt: skip


def test_index_form_of_the_lectures_net_is_the_lectures():
    lines = equations(nn.derive(net(dense(1, "sigmoid"), dense(1, "sigmoid")), form="index"))
    assert {line.split("    (")[0] for line in lines} >= {
        "δ = (y − ŷ) σ′(a⁽²⁾)", "∂L/∂w⁽²⁾ⱼ = −Σᵢ δ zⱼ", "w⁽²⁾ⱼ ← w⁽²⁾ⱼ + α Σᵢ δ zⱼ",
        "s = δ w⁽²⁾₁ σ′(a⁽¹⁾)", "∂L/∂w⁽¹⁾ⱼ = −Σᵢ s xⱼ", "w⁽¹⁾ⱼ ← w⁽¹⁾ⱼ + α Σᵢ s xⱼ",
    }  # fmt: skip


@given(problems())
def test_python_module_engine_and_differences_agree(problem):
    model, _, x, y = problem
    weights, backprop = model.get_weights(), backprop_of(nn.derive(model))
    for rows in (slice(1), slice(None)):
        loss, gradients = backprop(x[rows], y[rows], weights)
        assert loss == pytest.approx(model.evaluate(x[rows], y[rows]))
        assert_all_close(gradients, model.gradients(x[rows], y[rows]))

    direction = [np.random.default_rng(k).normal(size=w.shape) for k, w in enumerate(weights)]

    def loss_at(step):
        model.set_weights([w + step * d for w, d in zip(weights, direction)])
        return model.evaluate(x, y)

    left, right = (loss - loss_at(-1e-7)) / 1e-7, (loss_at(1e-7) - loss) / 1e-7
    assume(abs(left - right) < 1e-4 * (1 + abs(left)))  # not on a kink
    slope = sum(np.vdot(g, d) for g, d in zip(gradients, direction))
    assert slope == pytest.approx((left + right) / 2, rel=1e-4, abs=1e-4)


@given(problems())
def test_explain_agrees_with_the_engine_and_changes_nothing(problem):
    model, _, x, y = problem
    before, gradients = model.get_weights(), model.gradients(x, y)
    step = nn.explain(model, x, y, learning_rate=0.5)
    assert_all_close(step.gradients, gradients)
    assert_all_close(step.updated_weights, [w - 0.5 * g for w, g in zip(before, gradients)])
    assert_allclose(step.values["y_hat"], model.predict(x))
    assert step.values["L"] == pytest.approx(model.evaluate(x, y))
    assert "nan" not in str(step) + step.latex()
    assert_all_close(model.get_weights(), before, rtol=0, atol=0)


@given(problems())
def test_results_are_tidy(problem):
    text = "\n".join(equations(nn.derive(problem[0])))
    assert not re.search(r"− ?−|\+ −|[ (−]1 [⊙·a-zδW(]|⊙ 1\b|broadcast|cast|identity", text)
    assert max(map(len, text.splitlines())) < 130


@pytest.mark.parametrize(
    ("units", "activation", "loss"),
    [
        (1, "sigmoid", "binary_crossentropy"),
        (3, "softmax", "categorical_crossentropy"),
        (3, "softmax", "sparse_categorical_crossentropy"),
    ],
)
def test_cross_entropy_gives_y_minus_y_hat(units, activation, loss):
    for layers in [[nn.Dense(units, activation)], [nn.Dense(units), nn.Activation(activation)]]:
        lines = equations(nn.derive(net(nn.Dense(4, "tanh"), *layers), loss))
        assert "δ = (y − ŷ) / n" in lines
        assert "log(ŷ)" in lines[4]


def test_skips_sum_signals_and_shared_layers_sum_gradients():
    shared = dense(2, "tanh")
    lines = equations(nn.derive(net(dense(2, "tanh"), nn.Residual(dense(2, cube)), shared, shared)))
    assert "s1 = (e1 + s2 W2ᵀ) ⊙ tanh′(a1)" in lines
    assert "W3 ← W3 + α (z3ᵀ δ + h1ᵀ s3)" in lines
    assert {"s2 = e1 ⊙ cube′(a2)", "where cube′(a) = 3 a²"} <= set(lines)


def test_length_is_linear_in_depth():
    def length(depth):
        blocks = [nn.Residual(Gate(dense(2, "tanh"), dense(2, "sigmoid"))) for _ in range(depth)]
        return len(str(nn.derive(net(*blocks))))

    assert length(80) < 2.3 * length(40)


class Assorted(nn.Model):
    """Ops that no layer uses, and code that counts the rows itself."""

    def __init__(self):
        self.first, self.last = dense(4, "tanh"), dense(2)
        self.scale, self.unused = ag.Tensor([1.0, 2.0, 3.0], HOSTILE), ag.Tensor([1.0])
        self.gain = ag.Value(0.5, "lambda")

    def call(self, x):
        h = self.first(ag.concatenate([np.ones((len(x), 1)), x], axis=1))
        h = (h - h.mean(axis=1, keepdims=True)) / ag.sqrt(h.var(axis=1, keepdims=True) + 0.1)
        pairs = h.reshape(len(x), 2, 2)
        h = h[:, [0, 0, 3]] * self.scale + pairs.max(axis=2).sum(axis=1)[:, None] * [1, 2, 4]
        h = h - ag.logsumexp(h, axis=1, keepdims=True) + h.mean(axis=0).detach() * self.gain
        return self.last(ag.clip(h, -2, 2) ** 3 + pairs.transpose(0, 2, 1)[:, 0, :1])


@pytest.mark.parametrize("rows", [1, 2, 5, 7])
def test_any_model_and_loss_hold_for_any_number_of_rows(rows):
    model = Assorted()
    model.compile("sgd", lambda y, p: ag.sum((y - p) ** 2) / len(y))
    x, y = np.random.normal(size=(2, rows, 2))
    gradients = model.gradients(x, y)
    assert_all_close(backprop_of(nn.derive(model))(x, y, model.get_weights())[1], gradients)
    assert_all_close(nn.explain(model, x, y).gradients, gradients)
    assert r"\input" not in nn.derive(model, form="index").latex()


def test_inputs_with_more_axes():
    model = nn.Sequential(
        [nn.Input((3, 2)), dense(2, "tanh"), nn.Flatten(), nn.Dropout(0.5), dense(1)]
    )
    x, y = np.random.normal(size=(4, 3, 2)), np.random.normal(size=4)
    assert "dropout off" in str(nn.derive(model, form="index"))
    gradients = backprop_of(nn.derive(model))(x, y, model.get_weights())[1]
    assert_all_close(gradients, model.gradients(x, y))


def test_an_unbuilt_net_is_derived_and_left_unbuilt():
    def first_weights(derive):
        nn.utils.set_random_seed(1)
        model = nn.Sequential([nn.Dense(3, "sigmoid"), nn.Dense(2, "relu")])
        assert not derive or "s1 = (δ W2ᵀ) ⊙ σ′(a1)" in equations(nn.derive(model))
        model.predict(np.ones((1, 5)))
        return model.get_weights()

    assert_all_close(first_weights(True), first_weights(False))
    with pytest.raises(ValueError, match=r"nn\.Input"):
        nn.derive(nn.Sequential([nn.Flatten(), nn.Dense(1)]))


def test_what_cannot_be_printed_is_refused_by_name():
    erf = ag.define_op("erf", scipy.special.erf, lambda out, x: 2 / np.pi**0.5 * ag.exp(-x * x))
    derivation = nn.derive(net(dense(1, erf)))
    assert "δ = (y − ŷ) ⊙ erf′(a1)" in equations(derivation)
    with pytest.raises(NotImplementedError, match="erf"):
        derivation.python()
    gamma = ag.define_op("lgamma", scipy.special.gammaln, lambda out, x: scipy.special.digamma(x))
    with pytest.raises(TypeError, match="lgamma"):
        nn.derive(net(dense(1, gamma)))
    with pytest.raises(ValueError, match="divide"):
        nn.derive(net(dense(1)), lambda y, p: ag.sum(y - p) / len(y) ** 0.5)


def test_an_ops_name_stays_text():
    op = ag.define_op(HOSTILE, lambda x: x**3, lambda out, x: 3 * x**2)
    model, x, y = net(dense(1, op)), [[1.0, 2.0]], [0.5]
    derivation = nn.derive(model)
    assert "import os" not in derivation.python()
    assert r"\input" not in derivation.latex()
    assert_all_close(backprop_of(derivation)(x, y, model.get_weights())[1], model.gradients(x, y))


def test_explain_reproduces_mazurs_first_step(shared_data):
    mazur = json.loads((shared_data / "published.json").read_text())["mazur"]
    inputs, published = mazur["inputs"], mazur["published"]
    model = net(dense(2, "sigmoid"), dense(2, "sigmoid"))
    kernels = [np.transpose(inputs[name]) for name in ("W1", "W2")]
    model.set_weights([kernels[0], [inputs["b1"]] * 2, kernels[1], [inputs["b2"]] * 2])
    step = nn.explain(model, inputs["x"], inputs["target"], learning_rate=inputs["lr"])
    assert_allclose(step.values["z1"], [published["hidden"]], atol=1e-8)
    assert_allclose(step.values["L"], published["error"], atol=1e-8)
    assert_allclose(step.updated_weights[0].T, published["W1_after_1"], atol=1e-8)
    assert_allclose(step.updated_weights[2].T, published["W2_after_1"], atol=1e-8)
    assert "= 0.298371" in str(step)


def test_explain_keeps_a_saturated_loss_finite_and_abridges():
    model = net(dense(2, "softmax"), inputs=1)
    model.set_weights([[[1000.0, 0.0]], [0.0, 0.0]])
    assert nn.explain(model, [[1.0]], [1], "sparse_categorical_crossentropy").values["L"] == 1000
    large = net(nn.Dense(800, "sigmoid"), nn.Dense(10, "sigmoid"), inputs=784)
    step = nn.explain(large, np.random.random((32, 784)), np.zeros((32, 10)))
    assert len(str(step)) < 10_000
    assert len(step.latex()) < 20_000


@pytest.mark.parametrize(
    ("loss", "y", "words"),
    [
        ("categorical_crossentropy", [[1, 1]], "sum to 1"),
        ("sparse_categorical_crossentropy", [-1], "from 0 to 1"),
        ("sparse_categorical_crossentropy", [0.5], "whole number"),
    ],
)
def test_the_code_refuses_targets_that_its_rules_do_not_hold_for(loss, y, words):
    model = nn.Sequential([nn.Input(2), nn.Dropout(0.5), nn.Dense(2, "softmax")])
    backprop = backprop_of(nn.derive(model, loss))
    assert "with dropout off" in backprop.__doc__
    with pytest.raises(ValueError, match=words):
        backprop(np.ones((1, 2)), y, model.get_weights())


@pytest.mark.parametrize("setting", ["momentum", "clipnorm"])
def test_a_worked_example_names_the_setting_that_it_leaves_out(setting):
    model = nn.Sequential([nn.Input(1), nn.Dense(1)])
    model.compile(nn.optimizers.SGD(**{setting: 0.5}), "mse")
    worked = nn.explain(model, [1.0], 1.0)
    assert f"not by SGD({setting}=0.5), which" in str(worked)
    assert rf"\text{{SGD({setting}=0.5)}}" in worked.latex()
