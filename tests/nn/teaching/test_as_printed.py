"""Every line, read as it is printed, gives the engine's numbers."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import autograd_lite as ag
import nn
from tests.formulas.reader import Reader
from tests.nn.teaching.architectures import problems
from tests.nn.teaching.complex_nets import NETS
from tests.nn.teaching.stacks import WIDE, SelfAttention, stacks, with_data

NOTATIONS = [None, "lecture", "nielsen", "bishop"]
OPTIONS = st.fixed_dictionaries(
    {
        "notation": st.sampled_from(NOTATIONS),
        "form": st.sampled_from(["index", "matrix"]),
        "steps": st.booleans(),
        "general": st.booleans(),
    }
)


def assert_true_as_printed(model, x, y, edit=lambda text: text, **options):
    """Return the reader, who is told only the data and what each weight is called."""
    derivation = nn.derive(model, shapes=True, **options)
    text, notation = edit(str(derivation)), derivation._rules.notation
    keys = []
    for name in derivation._rules.weights.values():
        layer = name.number + notation.first_layer - 1 if name.role else name.number
        keys.append((getattr(notation, name.role, name.stem), layer))
    if re.search("^  a[ⱼₖ] = ", text, re.M):
        last = max(layer for _, layer in keys)  # Bishop tells two layers apart by their indices.
        keys = [(stem.lower(), "k" if layer == last else "j") for stem, layer in keys]
    gradients, output = model.gradients(x, y), model(x).shape
    y = np.eye(output[-1])[y] if y.ndim < len(output) else y
    numbers = {"x": x, notation.target: y, notation.count: len(x), notation.rate: 1}
    given = {(stem, None): value for stem, value in numbers.items()}
    given |= dict(zip(keys, model.get_weights()))
    layers = derivation._rules.named.layers
    widths = [layers[0].inputs[0].shape[-1], *(layer.a.shape[-1] for layer in layers)]
    try:
        read = Reader(text, given, dict(enumerate(widths, notation.first_layer - 1)))
        for key, weight, gradient in zip(keys, model.get_weights(), gradients, strict=True):
            step = weight - read.updated.get((*key, None), weight)
            assert_allclose(step, gradient, 1e-6, 1e-8, err_msg=str(key))
            assert_allclose(read.values.get(("∂", (*key, None), None), step), step, 1e-6, 1e-8)
    except Exception as error:
        raise AssertionError(f"{error!r}\n{text}") from error
    return read


@given(stacks(), OPTIONS)
def test_any_stack_of_our_layers_is_true_as_printed(stack, options):
    assert_true_as_printed(*stack, **options)


@given(problems(), OPTIONS)
def test_any_dense_net_is_true_as_printed(problem, options):
    model, _, x, y = problem
    assert_true_as_printed(model, x, y, **options)


class Labelled(nn.Module):
    def __init__(self, letter):
        super().__init__()
        self.letter = letter

    def call(self, x):
        y = ag.sin(x)
        y.label = self.letter
        return y


@given(stacks(), OPTIONS, st.sampled_from("ijmkpqhrtlvgDMn"), st.sampled_from(["adam", "rmsprop"]))
@settings(max_examples=settings().max_examples // 2)
def test_no_symbol_is_undefined_or_has_two_meanings(stack, options, letter, optimizer):
    """The reader fails on any such symbol. Here a user's label is a letter that a page needs."""
    *hidden, last = stack[0].layers
    options["general"] |= letter == "D"
    model, x, y = with_data([*hidden, Labelled(letter), last], stack[0].example_shape)
    read = assert_true_as_printed(model, x, y, **options)
    model.compile(optimizer, "mse")
    update = str(nn.derive(model, **options)).rpartition("Update")[2]
    introduced = re.findall(r"(?:weight|gradient|step|^ ) (\w+)(?= with| [=←]|,|$)", update, re.M)
    own = {options["notation"] == "lecture" and "r", "w"}  # The lecture counts its updates by r.
    assert len(introduced) > 3
    assert not (set(introduced) - own) & (read.letters | read.stems)


def convnet():
    layers = [
        nn.Conv1D(2, 2, activation="tanh", **WIDE),
        nn.Conv1D(1, 2, **WIDE),
        nn.MaxPooling1D(),
    ]
    return with_data([*layers, nn.Flatten(), nn.Dense(1, **WIDE)], (6, 2))


@pytest.mark.parametrize("form", ["matrix", "index"])
def test_a_single_pooling_window_starts_at_no_offset(form):
    layers = [nn.Conv2D(2, 3, **WIDE), nn.MaxPooling2D(), nn.Flatten(), nn.Dense(1, **WIDE)]
    model, x, y = with_data(layers, (4, 4, 1))
    assert "[(p₁, p₂) = argmax" in str(nn.derive(model, form=form))
    assert "[i,0,0,m]" in str(nn.derive(model, form=form)).partition("Backward")[2]
    assert_true_as_printed(model, x, y, form=form, notation=None)


def two_heads():
    return with_data([SelfAttention(2, 4)], (2, 2))


@pytest.mark.parametrize(
    ("make", "form", "true", "false"),
    [
        (convnet, "matrix", "[p = 2p′ + argmax", "[p = argmax"),
        (convnet, "index", "[p = 2p′ + argmax", "[p = argmax"),
        (two_heads, "index", "Σₚ₌₀¹ e_V[i,h,p,m]", "Σₚ₌₁² e_V[i,p,0,m]"),  # p as the head
        (two_heads, "index", "Σₚ₌₀¹ e_V[i,h,p,m]", "Σₚ₌₀ e_V[i,h,p,m]"),
        (two_heads, "index", "[h,m] = −Σᵢ₌₁ⁿ Σₚ₌₀¹ e_V[i,h,p,m]", " = −Σᵢ Σₚ e_V"),
        (two_heads, "matrix", "where softmax(X) is", "where it is"),
        (convnet, "matrix", "h2 = flat", "h1 = flat"),
    ],
)
def test_the_reader_finds_a_false_line(make, form, true, false):
    assert true in assert_true_as_printed(*make(), form=form).text
    with pytest.raises(AssertionError):
        assert_true_as_printed(*make(), lambda text: text.replace(true, false), form=form)


@pytest.mark.parametrize("form", ["matrix", "index"])
@pytest.mark.parametrize("name", ["gru", "gru from one row", "from none", "leaky", "backwards"])
def test_a_users_loop_is_true_as_printed(name, form):
    model = NETS[name](4)
    assert_true_as_printed(*with_data(model.layers, model.example_shape), form=form, steps=True)


def test_a_frozen_layer_gets_no_update():
    model, x, y = convnet()
    model.layers[1].trainable = False
    assert "W2 ←" not in assert_true_as_printed(model, x, y, steps=True).text


@pytest.mark.parametrize(
    ("layers", "shape", "loss", "rows"),
    [
        (
            lambda: [nn.Dense(3, "tanh"), nn.Dense(2, "softmax")], 2, "categorical_crossentropy",
            [
                "∂a2[i,k]/∂z1[i,m] = W2[m,k]", "= (Σₖ₌₁² δ[i,k] W2[m,k])", "s1 = (δ W2ᵀ) ⊙",
                "∂ŷ[i,m]/∂a2[i,k] = ŷ[i,k] ([m = k] − ŷ[i,m])", "(Σₘ₌₁² y[i,m] = 1)",
            ],
        ),
        (
            lambda: [nn.Dense(3), nn.BatchNormalization()], 2, None,
            ["straight to x̂, through μ1, through var1", "∂μ1[k]/∂a1[i,k] = 1 / n"],
        ),
        (lambda: [nn.Conv1D(2, 3)], (5, 2), None, ["W1[q,j,m] is used at every position p"]),
        (lambda: [nn.LSTM(2)], (4, 2), None, ["through hₜ, through cₜ₊₁", "used at every step"]),
        (
            lambda: [SelfAttention(1, 4), nn.GlobalAveragePooling1D()], (5, 2), None,
            ["S = Q Kᵀ / √4", "ŷ = Σₚ"],
        ),
    ],
)  # fmt: skip
def test_the_hard_steps_are_shown(layers, shape, loss, rows):
    text = str(nn.derive(nn.Sequential([nn.Input(shape), *layers()]), loss, steps=True))
    assert [row for row in rows if row not in text] == [], text
