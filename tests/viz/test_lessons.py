"""What a model's page says, checked as a student would check it. No browser is needed."""

import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd_lite as ag
import nn
from autograd_lite.formulas import expressions as e
from autograd_lite.formulas.lines import Line
from autograd_lite.formulas.names import Name
from autograd_lite.viz.entries import Entry
from nn.teaching.pictures.lesson import Lesson
from nn.teaching.worked_example import work_out
from tests.nn.teaching.complex_nets import NETS
from tests.nn.teaching.stacks import stacks
from tests.viz.small_nets import SMALL, net


class Sliding(nn.Module):
    """A convolution and a pooling, as a user might write them from slices."""

    def build(self, shape):
        self.taps = ag.Tensor([0.5, -1.5], "k")

    def call(self, x):
        y = x[:, :-1] * self.taps[0] + x[:, 1:] * self.taps[1]
        y.label = "u"
        return ag.max(y.reshape(-1, 2, 2, 2), axis=2)


MODELS = {
    **SMALL,
    **{name: lambda make=make: make(3) for name, make in NETS.items()},
    "padded": lambda: net(
        (5, 4, 2),
        nn.Conv2D(2, (3, 2), strides=2, padding="same", activation="tanh"),
        nn.Conv2D(2, 2, padding="same"),
        nn.MaxPooling2D(2, strides=1, padding="same"),
        nn.AveragePooling2D(2),
        nn.Flatten(),
    ),
    "a user's own": lambda: net((5, 2), Sliding(), nn.Flatten()),
    "long": lambda: net((12, 1), nn.SimpleRNN(2)),
    "wide": lambda: net((40,), nn.Dense(30, "tanh")),
}


def example_for(model):
    x = np.random.default_rng(0).integers(4, size=(3, *model.example_shape)).astype(float)
    if len(model.example_shape) > 1:
        x += np.random.default_rng(1).random(x.shape)
    rows = 3 if any(part.reads_the_batch for part in model.modules()) else 1
    return x[:rows], np.ones(model(x).shape)[:rows]


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


BY_HAND = {
    "tanh": math.tanh,
    "tanh_": lambda x: 1 - math.tanh(x) ** 2,
    "σ": sigmoid,
    "σ_": lambda x: sigmoid(x) * (1 - sigmoid(x)),
    "relu": lambda x: max(x, 0),
    "relu_": lambda x: x > 0,
    "maxpool": lambda *xs: max(xs),
    "max": max,
    "sqrt": math.sqrt,
}


def by_hand(text):
    """The value of some printed arithmetic, or None if it has a function that is not listed."""
    text = re.sub(r"√([\d.]+)", r"sqrt(\1)", text).replace("√", "sqrt")
    for sign, python in zip("−·′²½[]", ["-", "*", "_", "**2", "0.5", "(", ")"]):
        text = text.replace(sign, python)
    text = re.sub(r"(?<=[\d)]) (?=[(\w])", " * ", text).replace(" = ", " == ")
    try:
        return eval(text, dict(BY_HAND))
    except NameError:
        return None


def entries_of(step):
    """The lines that are all numbers: each is one entry, worked out."""
    lines = [x for x in step.lines if isinstance(x, Line) and x.after]
    return [x for x in lines if not any(isinstance(y, e.Symbol) for y in e.walk(x.right))]


def check_by_hand(steps):
    """Work out each entry as it is printed, and return how many sides that has checked."""
    checked = 0
    for step in steps:
        for line in (x for x in entries_of(step) if x.right.parts):
            text, result = step.figure.text, e.evaluate(line.after[-1].right, {})
            for side in line.right, line.after[0].right:
                if np.ndim(result) == 0 and (found := by_hand(text(side))) is not None:
                    assert found == pytest.approx(result, rel=1e-4, abs=1e-5), text.any(line)
                    checked += 1
            marked = [grid.value[grid.lit].item() for grid in step.grids if grid.mark]
            assert not marked or pytest.approx(result, abs=1e-7) in marked
    return checked


@pytest.mark.parametrize("name", MODELS)
def test_each_worked_entry_is_true_as_printed_and_is_the_one_lit_in_its_grid(name):
    model = MODELS[name]()
    steps = nn.animate(model, *example_for(model), decimals=7).frames._steps
    has_large_arrays = any(step.grids for step in steps[1:]) or name == "wide"
    assert bool(check_by_hand(steps)) == has_large_arrays


@settings(max_examples=15)
@given(stacks(), st.sampled_from([None, "lecture", "nielsen", "bishop"]))
def test_any_stack_of_our_layers_has_a_page_that_is_true_as_printed(stack, notation):
    steps = nn.animate(*stack, notation=notation, decimals=10).frames._steps
    check_by_hand(steps)
    assert all(step.focus for step in steps[1:-1])


@pytest.mark.parametrize("name", MODELS)
def test_the_lines_come_in_an_order_that_can_be_computed_and_give_the_engines_update(name):
    model = MODELS[name]()
    x, y = example_for(model)
    lesson = Lesson(work_out(model, x, y, None, 0.5, None, nn.Notation()), "en")
    story, example = lesson.story, lesson.example
    known = {name.code: value for name, value in example.given.items()}
    for told in story.lines[len(story.phases["given"]) :]:
        for step in (x for x in told.uses if x.code.endswith("]")):  # such as x₂, a step of x
            assert step.code.partition("[")[0] in known
            known[step.code] = story.values[step.code]
        known[told.plain.name.code] = e.evaluate(told.plain.right, known)

    loss = 0.5 * ((model(x, training=True) - y) ** 2).sum()
    loss.backward()
    for weight in model.trainable_weights:
        found = known[example.rules.weights[weight].code]
        np.testing.assert_allclose(found, weight.data - 0.5 * weight.grad, rtol=1e-3, atol=1e-4)


def test_each_time_step_adds_its_own_term_to_a_weights_gradient():
    model = SMALL["rnn"]()
    x, y = example_for(model)
    values = nn.explain(model, x, y).values
    signals = [value for key, value in values.items() if key.startswith("s_")]  # from t = 3 down
    terms = [-x[:, t].T @ signal for t, signal in zip((2, 1, 0), signals, strict=True)]
    found = {
        step.title.partition(":")[0]: e.evaluate(line.after[-1].right, {})
        for step in nn.animate(model, x, y).frames._steps
        for line in step.lines
        if isinstance(line, Line) and step.figure.text(line.left) == "∂L/∂W1"
    }
    assert list(found) == [f"Backward, t = {t}" for t in (3, 2, 1)]
    np.testing.assert_allclose(list(found.values()), np.cumsum(terms, axis=0), atol=1e-6)


def test_a_loop_starts_only_after_what_it_reads_is_known():
    model = NETS["stacked"](2)
    titles = [step.title for step in nn.animate(model, *example_for(model)).frames._steps]
    starts = [at for at, title in enumerate(titles) if "₀" in title]
    assert len(starts) == 2 and starts[0] > 1
    assert all(titles[at + 1].startswith("Forward, t = 1") for at in starts)


def test_a_long_loop_tells_its_two_ends_and_says_what_it_skips():
    model = MODELS["long"]()
    titles = [
        x.title.partition(":")[0] for x in nn.animate(model, *example_for(model)).frames._steps
    ]
    times = [x.removeprefix("Backward, t = ") for x in titles if x.startswith("Backward, t")]
    assert times == ["12", "11", "10", "9, …, 4", "3", "2", "1"]


def test_a_very_deep_net_tells_both_ends_of_every_pass_and_its_page_stops_growing():
    pages = []
    for depth in 60, 90:
        model = net((2,), *(nn.Dense(2, "tanh") for _ in range(depth)))
        pages.append(nn.animate(model, *example_for(model)))
    assert len(pages[0].frames) == len(pages[1].frames)
    steps = pages[1].frames._steps
    titles = [step.title for step in steps]
    gaps = [title for title in titles if title.endswith("⋯")]
    assert gaps == ["Forward: ⋯", "Backward: ⋯", "Update: ⋯"]
    at = titles.index("Backward: ⋯")
    assert (titles[at - 1], titles[at + 1], titles[at + 11]) == tuple(
        f"Backward: s{layer}" for layer in (81, 11, 1)
    )
    assert "left out" in steps[at].figure.text.any(steps[at].lines[0])


@pytest.mark.parametrize(
    "layer",
    [
        nn.Conv2D(2, (3, 2), strides=(2, 1), padding="same"),
        nn.Conv2D(1, 2, dilation_rate=2),
        nn.MaxPooling2D(3, strides=2, padding="same"),
        nn.AveragePooling2D(2, strides=1, padding="same"),
    ],
    ids=["strided", "dilated", "maximum", "average"],
)
def test_what_is_lit_is_just_what_can_change_the_entry(layer):
    image = np.random.default_rng(0).normal(size=(1, 5, 4, 2))
    model = nn.Sequential([nn.Input(image.shape[1:]), layer])
    result = model.predict(image)
    example = work_out(model, image, np.zeros_like(result), None, None, None, nn.Notation())
    formula = example.sections["forward"].lines[0].right
    pushed = model.predict(image + 100 * np.eye(image.size).reshape(-1, *image.shape[1:]))
    for index in np.ndindex(result.shape):
        changes = np.abs(pushed[(slice(None), *index[1:])] - result[index]) > 1e-3
        lit = Entry(formula, index, example.values).lit["x"]
        np.testing.assert_array_equal(lit.ravel(), changes)


def test_a_users_own_op_is_lit_and_written_from_its_rule_alone():
    gaps = ag.define_array_op(
        "gaps",
        lambda x: np.diff(x) ** 2,
        lambda g, y, x: np.diff(np.pad(-2 * g * np.diff(x), 1)),
    )
    formula = e.apply(gaps, e.symbol(Name("x", code="x"), (4,)), shape=(3,))
    entry = Entry(formula, (1,), {"x": np.array([1.0, 2, 4, 8])})
    assert entry.lit["x"].tolist() == [False, True, True, False]
    assert [e.evaluate(x, {}) for x in entry.written.alone.arguments] == [2, 4]


def test_a_large_image_shows_a_map_and_the_numbers_around_the_window():
    model = net((28, 28, 1), nn.Conv2D(8, 3), nn.MaxPooling2D(), nn.Flatten())
    page = nn.animate(model, *example_for(model))
    grid = page.frames._steps[1].grids[0]
    (plane,) = grid._planes()
    rows, columns = ([x for x in xs if x is not None] for xs in (plane.rows, plane.columns))
    assert plane.lit[np.ix_(rows, columns)].sum() == 9 and len(rows) == len(columns) == 5
    assert "class=\\&quot;map" in page._repr_html_() and len(page._repr_html_()) < 1e6
