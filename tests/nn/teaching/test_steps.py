"""Each step of a derivation equals the one above it, and a general rule is that of each layer."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import autograd_lite as ag
import nn
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.chains import nodes_and_links
from autograd_lite.formulas.names import UPSTREAM
from autograd_lite.ops.facts import Printing
from tests.nn.teaching.architectures import ACTIVATIONS, dense, problems
from tests.nn.teaching.test_as_printed import NOTATIONS, assert_true_as_printed
from tests.nn.teaching.test_model_rules import assert_all_close, equations, net


@given(problems())
def test_each_step_evaluates_to_the_line_above_it(problem):
    """Links are not read from the printed rules: they are differences of the forward lines."""
    model, _, x, y = problem
    worked = nn.explain(model, x, y, steps=True)
    values, lines = worked._exercise.values, worked._exercise.lines
    forward = [line for line in lines if not line.before and line.relation == "="]
    forward = forward[: [line.name.code for line in forward].index("L") + 1]

    def nudged(name, step, end, held=()):
        """`end`, after `name` has moved by `step`. Names that are `held` stay as they were."""
        moved = dict(values)
        moved[name] = moved[name] + step
        for line in forward:
            is_alias = isinstance(line.right.alone, e.Symbol)
            if line.name.code != name and (
                line.name.code not in held or is_alias or line.name.code == end
            ):
                moved[line.name.code] = e.evaluate(line.right, moved)
        return moved[end]

    def rate(name, direction, end, held=()):
        ahead, behind = (nudged(name, h * direction, end, held) for h in (1e-6, -1e-6))
        return (ahead - behind) / 2e-6

    everything, checked = {line.name.code for line in forward}, 0
    for line in (line for line in lines if line.before):
        subject = line.name.of[1] if line.name.of else line.before[0].right.parts[0].name.of[1]
        direction = np.random.default_rng(0).normal(size=np.shape(values[subject.code]))
        if not np.isclose(
            rate(subject.code, direction, "L"),
            (nudged(subject.code, 1e-6 * direction, "L") - values["L"]) / 1e-6,
            1e-3,
            1e-4,
        ):
            continue  # on a kink

        def along(term, subject=subject, direction=direction):
            """The slope along `direction` that a side of the line stands for."""
            (part,) = term.parts if len(term.parts) == 1 else (None,)
            if isinstance(part, e.Symbol) and part.name.of:
                return term.coefficient * rate(subject.code, direction, "L")
            if isinstance(part, e.Apply) and Printing.of(part.op).layout == "chain":
                path, links = nodes_and_links(part)
                moved = direction
                for start, end, link in zip(path[::-1], path[-2::-1], links[::-1]):
                    is_signal = not any(getattr(x, "name", None) == UPSTREAM for x in e.walk(link))
                    moved = rate(
                        start.name.code, moved, end.name.code, () if is_signal else everything
                    )
                return term.coefficient * moved
            if any(
                getattr(x, "op", None) and Printing.of(x.op).layout == "chain" for x in e.walk(term)
            ):
                return term.coefficient * sum(map(along, part.terms))
            return np.sum(e.evaluate(term, values) * direction)

        slopes = [along(side.right) for side in (*line.before, line)]
        assert_allclose(slopes, slopes[-1], rtol=1e-4, atol=1e-5, err_msg=str(worked))
        checked += 1
    assert checked or "relu" in str(worked) or "|" in str(worked)


@given(
    st.lists(
        st.tuples(st.sampled_from(ACTIVATIONS[:8]), st.integers(1, 4), st.booleans()),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(NOTATIONS),
)
def test_the_general_rule_unrolled_gives_the_engines_gradients(stretches, notation):
    layers = []
    for activation, count, skips in stretches:
        layers += [
            nn.Residual(dense(2, activation)) if skips else dense(2, activation)
            for _ in range(count)
        ]
    model, (x, y) = net(*layers), np.random.default_rng(0).normal(size=(2, 3, 2))
    assert_true_as_printed(model, x, y, general=True, notation=notation)


@pytest.mark.parametrize(
    "options", [{}, {"steps": True}, {"form": "index"}, {"notation": "nielsen"}]
)
def test_sixty_alike_layers_print_in_as_many_lines_as_four(options):
    def lines(depth):
        model = net(*(dense(2 + at % 2, "sigmoid") for at in range(depth)))
        return str(nn.derive(model, general=True, **options)).count("\n")

    assert lines(60) == lines(4)


def test_a_layer_that_differs_keeps_its_own_lines():
    model = net(*(dense(2, "tanh" if at == 3 else "sigmoid") for at in range(8)))
    lines = equations(nn.derive(model, general=True))
    assert {"z₄ = tanh(a₄)", "zₗ = σ(aₗ)", "s₄ = (s₅ W₅ᵀ) ⊙ tanh′(a₄)"} <= set(lines)


def test_the_lectures_part_on_backpropagation():
    model = net(dense(1, "sigmoid"), dense(1, "sigmoid"))
    lines = {
        x.split("    ")[0] for x in equations(nn.derive(model, notation="lecture", steps=True))
    }
    assert lines >= {
        "δ⁽ⁱ⁾ = −∂L/∂a⁽²⁾⁽ⁱ⁾", "= (y⁽ⁱ⁾ − ŷ⁽ⁱ⁾) g′(a⁽²⁾⁽ⁱ⁾)", "= δ⁽ⁱ⁾ w⁽²⁾₁ g′(a⁽¹⁾⁽ⁱ⁾)",
        "= −∂L/∂a⁽²⁾⁽ⁱ⁾ · ∂a⁽²⁾⁽ⁱ⁾/∂z⁽ⁱ⁾₁ · ∂z⁽ⁱ⁾₁/∂a⁽¹⁾⁽ⁱ⁾", "= −Σᵢ₌₁ⁿ s⁽ⁱ⁾ x⁽ⁱ⁾ⱼ",
        "w⁽²⁾ⱼ[r+1] = w⁽²⁾ⱼ[r] + α Σᵢ₌₁ⁿ δ⁽ⁱ⁾ z⁽ⁱ⁾ⱼ",
    }  # fmt: skip


def test_the_books_rules_come_out_in_their_own_symbols():
    deep = net(*(dense(3, "sigmoid") for _ in range(4)))
    assert set(equations(nn.derive(deep, notation="nielsen", general=True))) >= {
        "δᴸ = (aᴸ − y) ⊙ σ′(zᴸ)", "δˡ = ((wˡ⁺¹)ᵀ δˡ⁺¹) ⊙ σ′(zˡ)", "∂C/∂bˡ = Σₓ δˡ",
        "∂C/∂wˡ = Σₓ δˡ (aˡ⁻¹)ᵀ", "for l = 2, …, L, with a¹ = x",
    }  # fmt: skip
    bishop = equations(nn.derive(net(dense(3, "tanh"), dense(2)), notation="bishop"))
    assert {"δₖ = yₖ − tₖ", "δⱼ = h′(aⱼ) Σₖ₌₁² wₖⱼ δₖ"} <= set(bishop)
    mine = str(nn.derive(deep, notation=nn.Notation("nielsen", loss="J")))
    assert "∂J/∂w²" in mine and "C" not in mine


def test_nielsens_layers_start_from_two_and_his_x_is_never_a_number():
    model = net(dense(3, "sigmoid"), dense(2, "sigmoid"))
    assert "for l = 2, …, L," in str(nn.derive(model, notation="nielsen", general=True))
    heading = str(nn.derive(model, notation="nielsen", form="index")).splitlines()[0]
    assert heading.endswith("for each example x of the n")


@pytest.mark.parametrize(
    "notation", ["lecture", "nielsen", "bishop", nn.Notation(weight="Θ", sign=1)]
)
def test_code_and_keys_are_the_same_in_every_notation(notation):
    model, x, y = net(dense(3, "tanh"), dense(2)), [[1.0, 2.0]], [[0.5, 0.0]]
    assert nn.derive(model, notation=notation).python() == nn.derive(model).python()
    theirs, ours = nn.explain(model, x, y, notation=notation), nn.explain(model, x, y)
    assert list(theirs.values) == list(ours.values)
    assert_allclose(theirs.values["s1"], -nn.Notation(notation).sign * ours.values["s1"])
    assert_all_close(theirs.updated_weights, ours.updated_weights)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"base": "goodfellow"}, "lecture, nielsen, bishop"),
        ({"weights": "V"}, "no 'weights'"),
        ({"sign": 2}, "sign"),
        ({"bias": "a"}, "both be 'a'"),
    ],
)
def test_a_notation_that_cannot_be_printed_is_refused(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        nn.Notation(**options)


def test_a_layer_keeps_one_letter():
    text = str(nn.derive(net(*(dense(3, "tanh") for _ in range(4))), form="index", steps=True))
    letters = set(re.findall(r"[azs](⁽.⁾)([ⱼₖₘₚ])", text.partition("Update")[0]))
    assert len(letters) == len(dict(letters)) == 4


def test_spanish_leaves_no_english():
    model = net(dense(2, "tanh"), nn.Dropout(0.5), nn.Residual(dense(2)), dense(2, "softmax"))
    model.compile("adam", "sparse_categorical_crossentropy")
    worked = nn.explain(model, [[1, 2]], [1], steps=True, decimals=2, language="es")
    pages = [nn.derive(model, steps=True, general=True, language="es"), worked, worked.question()]
    pages += [worked.check({"L": 9}), ag.derive(ag.Value(1, "x") ** 2, steps=True, language="es")]
    assert not re.search(r"\b(for|where|with|the|is|Forward|Update)\b", "".join(map(str, pages)))
    with pytest.raises(ValueError, match="'en' or 'es'"):
        nn.derive(model, language="fr")


@pytest.mark.parametrize(
    "optimizer",
    [
        nn.optimizers.SGD(0.1, momentum=0.9),
        nn.optimizers.SGD(0.1, momentum=0.8, nesterov=True, clipvalue=0.1),
        nn.optimizers.RMSprop(0.1, momentum=0.5),
        nn.optimizers.Adam(0.1, clipnorm=0.1),
    ],
)
def test_the_printed_update_is_the_one_that_fit_takes(optimizer):
    model, x, y = net(dense(1, use_bias=False)), [[1.0, 2.0]], [[3.0]]
    model.compile(optimizer, "mse")
    lines = nn.derive(model)._sections[-1].lines
    values = {"w": model.get_weights()[0], "alpha": 0.1, **dict.fromkeys(optimizer.slot_names, 0.0)}
    for step in (1.0, 2.0, 3.0):
        values |= {"g": model.gradients(x, y)[0], "t": step}
        for line in lines:
            values[line.name.code] = e.evaluate(line.right, values)
        model.train_on_batch(x, y)
        assert_allclose(values["w"], model.get_weights()[0])
    assert f"not by {type(optimizer).__name__}" in str(nn.explain(model, x, y))


def test_a_perceptron_gives_the_perceptron_rule():
    perceptron = nn.Perceptron(learning_rate=0.5)
    assert {"δ = y − ŷ", "W1 ← W1 + α xᵀ δ"} <= set(equations(nn.derive(perceptron)))
    perceptron.w = [1.0, -2.0, 0.5]
    kernel, bias = nn.explain(perceptron, [1.0, 1.0], 1).updated_weights
    assert_allclose(np.append(bias, kernel), perceptron.fit([[1, 1]], [1], epochs=1).w)
    assert "δ = (y − ŷ) ⊙ σ′(a1)" in equations(nn.derive(nn.Perceptron("sigmoid")))


def test_labels_and_layer_names_name_the_lines():
    class Scaled(nn.Module):
        def call(self, x):
            energy = ag.sum(x * x, axis=1, keepdims=True)
            energy.label = "energy"
            return x / ag.sqrt(energy + 1)

    lines = equations(nn.derive(net(dense(2, "tanh"), Scaled("unit"), dense(1))))
    assert {"energy = Σₖ z1²", "a2 = unit W2 + b2"} <= set(lines)
    assert any(line.startswith("e_energy =") for line in lines)


def test_delta_is_only_ever_the_output_layers():
    class Two(nn.Model):
        def __init__(self):
            self.value, self.gate = dense(1), dense(1, "sigmoid")

        def call(self, x):
            return self.value(x) * self.gate(x)

    model = Two()
    model.build((None, 2))
    assert not any(line.startswith("δ") for line in equations(nn.derive(model)))
    assert "delta" in nn.explain(model, [[1, 2]], [1]).values


@pytest.mark.parametrize("notation", [None, "lecture", "nielsen", "bishop"])
def test_weights_that_are_labelled_W_and_b_keep_their_labels(notation):
    class Tied(nn.Model):
        def __init__(self):
            self.W, self.b = ag.Tensor(np.ones((3, 2)), "W"), ag.Tensor(np.ones(3), "b")
            self.build((None, 3))

        def call(self, x):
            return ag.tanh(x @ self.W) @ self.W.T + self.b

    text = str(nn.derive(Tied(), notation=notation))
    updated = re.findall(r"^  ([A-Za-z_0-9]+)\S*(?: ←|\[r\+1\] =)", text, re.M)
    assert sorted(updated) == ["W", "b"]


@pytest.mark.parametrize("notation", [None, "lecture", "bishop"])
@pytest.mark.parametrize("widths", [(3, 3, 3, 1), (1, 3, 3, 3), (3, 3, 1, 1)])
def test_a_layer_of_one_unit_takes_no_index_from_the_general_rule(widths, notation):
    def rules(widths):
        model = net(*(dense(n, "sigmoid") for n in widths))
        text = str(nn.derive(model, form="index", general=True, steps=True, notation=notation))
        return [line for line in text.splitlines() if "ˡ" in line]

    assert rules(widths) == rules((3, 3, 3, 3)) != []


def test_an_optimizers_letters_keep_clear_of_the_notations():
    model = net(dense(2, "sigmoid"), dense(1, "sigmoid"))
    model.compile("adam", "mse")
    lecture, bishop = (str(nn.derive(model, notation=x)) for x in ("lecture", "bishop"))
    assert "g = σ" in lecture and "m_w ← 0.9 m_w + 0.1 d" in lecture and "at step r" in lecture
    assert "at step τ" in bishop


@pytest.mark.parametrize("g", [lambda a: np.cumsum(a, 1), lambda a: ag.softmax(a, 0)])
def test_examples_stay_rows_where_a_formula_names_an_axis(g):
    def heading(g):
        model = nn.Sequential([nn.Input(2), nn.Dense(3, g)])
        return str(nn.derive(model, notation="nielsen")).splitlines()[0]

    assert "row" in heading(g) and "row" not in heading("softmax")


def test_a_power_is_kept_apart_from_a_layers_number():
    model = nn.Sequential([nn.Input(2), nn.Dense(3, lambda a: a**2), nn.Dense(1)])
    assert "(z²)²" in str(nn.derive(model, notation="nielsen"))
