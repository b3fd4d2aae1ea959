import re

import numpy as np
import pytest

import autograd_lite as ag
import nn
from tests.nn.teaching.complex_nets import NETS
from tests.nn.teaching.test_model_rules import assert_all_close, backprop_of, dense, equations, net


def examples(model, rows=3):
    random, shape = np.random.default_rng(0), (rows, *model.example_shape)
    x = random.integers(5, size=shape) if len(shape) == 2 else random.normal(size=shape)
    return x, random.normal(size=model.predict(x).shape)


@pytest.mark.parametrize("name", NETS)
def test_the_rules_fit_on_a_page_however_long_the_input(name):
    short, long = (str(nn.derive(NETS[name](steps))) for steps in (6, 30))
    assert short.count(" = ") == long.count(" = ") and long.count("\n") < 80
    assert max(map(len, long.splitlines())) <= 120
    assert not re.search(r"scatter|reshape|transpose\b|None|\d\.\d{6}", long)


@pytest.mark.parametrize("name", NETS)
def test_python_and_explain_give_the_engines_gradients(name):
    model = NETS[name](4)
    backprop = backprop_of(nn.derive(model))
    for rows in 2, 7:
        x, y = examples(model, rows)
        assert_all_close(backprop(x, y, model.get_weights())[1], model.gradients(x, y))
    worked = nn.explain(model, x, y, steps=True)
    assert_all_close(worked.gradients, model.gradients(x, y))
    assert "nan" not in str(worked) + str(nn.derive(model, form="index", steps=True, general=True))
    assert str(nn.derive(model, notation="nielsen"))


@pytest.mark.parametrize("name", NETS)
def test_backprop_is_checked_and_diagnosed(name):
    model = NETS[name](4)
    x, y = examples(model)
    gradients = model.gradients(x, y)
    assert nn.check_backprop(model, x, y, gradients).status == "ok"
    gradients[0] = -gradients[0]
    with pytest.raises(nn.GradientError, match="sign is flipped") as error:
        nn.check_backprop(model, x, y, gradients)
    assert error.value.layer == 1
    assert not nn.diagnose(model, *examples(model, 40))


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        (
            "convolutional",
            ["a2 = z1 ⋆ W2 + b2", "s1 = (s2 ∗ W2ᵀ) ⊙ relu′(a1)", "W2 ← W2 + α Σᵢ z1 ⋄ s2"],
        ),
        (
            "recurrent",
            ["aₜ = xₜ W1 + hₜ₋₁ U1 + b1", "sₜ = (sₜ₊₁ U1ᵀ) ⊙ tanh′(aₜ)", "U1 ← U1 + α Σₜ hₜ₋₁ᵀ sₜ"],
        ),
        ("lstm", ["cₜ = fₜ ⊙ cₜ₋₁ + iₜ ⊙ gₜ", "e_cₜ = e_cₜ₊₁ ⊙ fₜ₊₁ + e_hₜ ⊙ oₜ ⊙ tanh′(cₜ)"]),
        ("gru", ["hₜ = uₜ ⊙ hₜ₋₁ + (1 − uₜ) ⊙ cₜ", "U_r ← U_r + α Σₜ hₜ₋₁ᵀ s2ₜ"]),
        ("from none", ["a₁ = x₁ W1 + b1", "h₁ = tanh(a₁)", "W1 ← W1 + α Σₜ xₜᵀ sₜ"]),
        ("leaky", ["hₜ = 0.9 hₜ₋₁ + 0.1 zₜ", "W1 ← W1 + α Σₜ xₜᵀ sₜ"]),
        ("backwards", ["W1 ← W1 + α Σₜ x_(T+1−t)ᵀ sₜ"]),
        ("stacked", ["H1 = [h1₁, …, h1_T]", "s1ₜ = (e_H1ₜ + s1ₜ₊₁ U1ᵀ) ⊙ tanh′(a1ₜ)"]),
        ("transformer", ["b_V ← b_V + α Σᵢ Σₚ e_V"]),
        ("transformer", ["e_h1 = e_h2 + Σₕ e_V W_Vᵀ + Σₕ e_K W_Kᵀ + Σₕ e_Q W_Qᵀ"]),
        ("transformer", ["S = Q Kᵀ / √3", "e_K = e_Sᵀ Q / √3", "e_S = A ⊙ (e_A − Σₖ (e_A ⊙ A))"]),
    ],
)
def test_the_textbooks_rules_are_derived(name, rules):
    assert set(rules) <= set(equations(nn.derive(NETS[name](6))))


@pytest.mark.parametrize("seed", range(4))
def test_a_bias_before_a_normalisation_is_confirmed_to_have_no_gradient(seed):
    nn.utils.set_random_seed(seed)
    model = nn.Sequential([nn.Input((4, 2)), nn.Dense(3), nn.BatchNormalization(), nn.Dense(1)])
    x, y = examples(model)
    report = nn.check_backprop(model, x, y, model.gradients(x, y))
    assert report.status == "ok" and report.max_error < 1e-3


def test_a_worked_loop_lists_its_numbers_in_its_own_order():
    model = nn.Sequential([nn.Input((4, 1)), nn.SimpleRNN(1, "relu")])
    model.set_weights([[[1.0]], [[0.5]], [0.0]])
    text = str(nn.explain(model, [[[1.0], [0.0], [0.0], [2.0]]], [[10.125]]))
    assert re.search(r"for t = T − 1, …, 1\n.*\n += 4    at step 3\n += 2    at step 2\n", text)
    assert "= −(2 · 8 + 0 · 4 + 0 · 2 + 1 · 1)" in text


def test_in_index_form_positions_leave_the_units_their_letters():
    lines = equations(nn.derive(NETS["transformer"](6), form="index"))
    assert "a⁽²⁾[i,p,m] = Σⱼ₌₁⁵ z⁽¹⁾[i,p,j] W⁽²⁾[j,m] + b⁽²⁾[m]" in lines
    assert "∂L/∂b_V[h,m] = −Σᵢ₌₁ⁿ Σₚ₌₀⁵ e_V[i,h,p,m]" in lines


@pytest.mark.parametrize(("gain", "finding"), [(0.5, "vanishing"), (2.0, "exploding")])
def test_a_signal_that_changes_over_time_is_diagnosed_once(gain, finding):
    first = nn.initializers.Orthogonal(gain)
    model = nn.Sequential([nn.Input((30, 2)), nn.SimpleRNN(4, None, recurrent_initializer=first)])
    (found,) = nn.diagnose(model, *examples(model, 40)).findings
    assert f"{finding} on its way back through time" in found


class Training(nn.Module):
    def call(self, x, training):
        return 2 * x if training else x


@pytest.mark.parametrize(
    ("last", "loss", "words"),
    [
        (dense(1), lambda y, p: ag.mean((p[1:] - p[:-1]) ** 2), "(n − 1)"),
        (dense(1), lambda y, p: ag.mean((y - p)[:6] ** 2), "for n ≥ 6"),
        (dense(1), lambda y, p: ag.sum(p**2) / (len(y) + 1), "(n + 1)"),
        (dense(2, lambda a: ag.softmax(a[:, :1]) + ag.softmax(a)), "mse", "softmax"),
        (dense(2, lambda a: ag.where(a > 0, ag.sqrt(a), 0 * a)), "mse", "where"),
        (
            dense(1, ag.define_op("twice", lambda x: 2 * x, lambda out, x: 2.0)),
            lambda y, p: ag.sum(p),
            "twice′",
        ),
        (Training(), "mse", "training=False"),
    ],
)
def test_printed_rules_and_code_are_those_that_train(last, loss, words):
    model = net(dense(2), last)
    model.compile("sgd", loss)
    model.parameters()[0].label = "backprop"
    derivation = nn.derive(model)
    assert words in str(derivation)
    for rows in 6, 7, 11:
        x = np.random.default_rng(rows).normal(size=(rows, 2))
        y = np.zeros(model.predict(x).shape)
        value, gradients = backprop_of(derivation)(x, y, model.get_weights())
        assert value == pytest.approx(model.evaluate(x, y))
        assert_all_close(gradients, model.gradients(x, y))
        assert_all_close(nn.explain(model, x, y).gradients, gradients)
    if words == "for n ≥ 6":
        with pytest.raises(ValueError, match="6 rows"):
            backprop_of(derivation)(x[:3], y[:3], model.get_weights())
