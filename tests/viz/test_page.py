"""Drives the step-through page in headless Chromium."""

import operator
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd_lite as ag
import nn
from autograd_lite.formulas.expressions import evaluate
from autograd_lite.formulas.lines import Line
from autograd_lite.viz.drawing import summary
from autograd_lite.viz.graph_steps import _Story
from autograd_lite.viz.picture import Picture
from autograd_lite.viz.scene import Scene

NETS = runpy.run_path(Path(__file__).parents[1] / "nn" / "teaching" / "complex_nets.py")["NETS"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if path is None:
        pytest.skip("neither chromium nor google-chrome is on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    problems, page = [], browser.new_page(viewport={"width": 375, "height": 700})
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda x: x.url.startswith("file:") or problems.append(x.url))

    def visit(*animations):
        path = tmp_path / "page.html"
        if len(animations) == 1:
            animations[0].save(path)
        else:
            cells = "".join(animation._repr_html_() for animation in animations)
            path.write_text(f'<meta charset="utf-8">{cells}', encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert not problems


def step(page):
    """The title, and each line as a screen reader is given it."""
    lines = page.locator("#lines p").evaluate_all("ps => ps.map(p => p.ariaLabel)")
    return page.inner_text("#title"), lines


def all_steps(page, read=step):
    steps = [read(page)]
    for _ in range(int(page.get_attribute("#slider", "max"))):
        page.keyboard.press("ArrowRight")
        steps.append(read(page))
    return steps


def results(page):
    """The numbers that are seen at the end of each line."""
    script = "xs => xs.map(x => [...x.querySelectorAll('mn')].map(n => n.textContent))"
    found = page.locator("#lines .result").evaluate_all(script)
    return [[float(x.replace("−", "-")) for x in line] for line in found]


def go_to(page, title):
    while not page.inner_text("#title").startswith(title):
        assert page.input_value("#slider") != page.get_attribute("#slider", "max")
        page.keyboard.press("PageDown")


def seen(page, selector="#picture text"):
    script = "xs => xs.filter(x => x.checkVisibility({visibilityProperty: true}))"
    return page.locator(selector).evaluate_all(f"{script}.map(x => x.textContent.trim())")


def graph(label="x"):
    x = ag.Value(3.0, label)
    h = x * x
    y = ag.sin(h) * h + h
    h.label, y.label = "h", "y"
    return x, h, y


def dense(*widths):
    nn.utils.set_random_seed(0)
    return nn.Sequential([nn.Input(widths[0]), *(nn.Dense(n, "sigmoid") for n in widths[1:])])


def on_an_example(model, **options):
    x = np.random.default_rng(0).integers(4, size=(3, *model.example_shape))
    y = np.zeros(model(x).shape)
    y[..., y.shape[-1] * 2 // 3] = 1
    return nn.animate(model, x, y, **options)


def tensors():
    random = np.random.default_rng(0)
    x, w = (ag.Tensor(random.normal(size=s), n) for n, s in [("x", (2, 3)), ("W", (3, 2))])
    wide = ag.Tensor(random.normal(size=(2, 40)) * 1e-5, "a rather long label for a node")
    return ag.sum(ag.tanh(x @ w).sum(axis=0)[1:] ** 2) + ag.softmax(w @ wide).max()


PAGES = {
    "graph": lambda: ag.animate(graph()[2], language="es"),
    "tensors": lambda: ag.animate(tensors()),
    "lecture": lambda: on_an_example(dense(2, 1, 1), notation="lecture", language="es"),
    "3-4-3-3": lambda: on_an_example(dense(3, 4, 3, 3)),
    "bishop": lambda: on_an_example(dense(5, 5, 5), notation="bishop"),
    "deep": lambda: on_an_example(dense(2, *[3] * 9, 1), notation="nielsen"),
    "wide": lambda: on_an_example(dense(784, 800, 10)),
    **{name: lambda make=make: on_an_example(make(6)) for name, make in NETS.items()},
}
FAULTS = """() => {
    const faults = [], page = document.documentElement, panel = document.getElementById("panel");
    const isWide = innerWidth > 1000, room = panel.getBoundingClientRect();
    for (const x of [page, document.body, panel, document.getElementById("picture")])
        if (x.scrollWidth > x.clientWidth || x.scrollHeight > x.clientHeight)
            faults.push("scrolls");
    for (const x of document.body.querySelectorAll("*")) {
        const box = x.getBoundingClientRect();
        if (!box.width) continue;
        if (!x.ownerSVGElement && box.right > innerWidth) faults.push(`${x.tagName} is too wide`);
        if (panel.contains(x) && (box.right > room.right + 1 || box.bottom > room.bottom + 1))
            faults.push("cut off");
        if (x.matches("button, select") && Math.min(box.width, box.height) < 44)
            faults.push("tiny");
        const size = parseFloat(getComputedStyle(x).fontSize) * (x.getScreenCTM?.().a ?? 1);
        const isText = !x.children.length && x.textContent.trim();
        if (isText && size < (isWide ? 12 : 9)) faults.push(`${size} px`);
    }
    return [...new Set(faults)].map(x => `${document.getElementById("title").textContent}: ${x}`);
}"""


@pytest.mark.parametrize("name", PAGES)
def test_every_step_fits_a_projector_and_a_phone(visit, name):
    page = visit(PAGES[name]())
    for width, height in (1280, 720), (390, 750):
        page.set_viewport_size({"width": width, "height": height})
        script = f"steps.flatMap((_, at) => (show(at), ({FAULTS})()))"
        assert page.evaluate(script) == []
        is_small_net = width > 1000 and name not in ("graph", "tensors")
        assert not (is_small_net and page.is_visible("#hint"))


def test_the_page_shows_the_engines_numbers_forwards_and_back(visit):
    x, h, y = graph()
    page = visit(ag.animate(y))
    steps = all_steps(page, lambda page: (step(page), results(page)))
    found = {lines[0].partition(" =")[0]: ends[0][0] for (_, lines), ends in steps if ends}
    y.backward()
    expected = {"h": h.data, "y": y.data, "∂y/∂h": h.grad, "∂y/∂x": x.grad}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    title, (line,) = steps[-2][0]
    assert "paths meet" in title and "∂y/∂t1 · ∂t1/∂h + ∂y/∂t2 · (∂t2/∂h, directly)" in line

    assert seen(page, ".node.focus text") == [
        "x",
        "value 3",
        f"grad {x.grad:.4g}".replace("-", "−"),
    ]
    for earlier, _ in reversed(steps[:-1]):
        page.click("#back")
        assert step(page) == earlier
    assert seen(page, ".node.focus text") == ["x", "value 3"]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9), st.integers(0, 9)), max_size=6))
def test_every_side_of_every_chain_line_is_true(ops):
    nodes = [ag.Value(0.7, "a"), ag.Value(-1.3, "b")]
    kinds = [operator.add, operator.mul, lambda a, b: ag.sin(a) - b, lambda a, b: a / (2 + b * b)]
    for kind, first, second in ops:
        nodes.append(kinds[kind](nodes[first % len(nodes)], nodes[second % len(nodes)]))
    story = _Story(Picture(Scene(nodes[-1] * nodes[-1] + nodes[0])))
    for line in (told.lines[0] for told in story.backward()):
        for part in (line, *(x for x in line.remarks if isinstance(x, Line))):
            sides = [part.left, part.right, *(side.right for side in part.after)]
            values = [evaluate(side, story.values) for side in sides]
            assert values == pytest.approx([values[0]] * len(values))


def test_a_node_that_is_used_twice_has_one_slope(visit):
    h = ag.Value(3.0, "h")
    t = h * h
    t.label = "t"
    page = visit(ag.animate(t + 5 * h))
    page.keyboard.press("End")
    assert step(page)[1][0].count("∂t/∂h = 2 h = 6") == 1 and results(page) == [[11]]
    widths = page.locator(".edge.focus path").evaluate_all(
        "xs => xs.map(x => parseFloat(getComputedStyle(x).strokeWidth))"
    )
    assert sorted(seen(page, ".edge.focus text")) == ["× 5", "× 6"] and len(set(widths)) == 2


def test_tensors_show_axes_shapes_and_the_numbers_of_a_products_rule(visit):
    page = visit(ag.animate(tensors()))
    told = "\n".join(line for _, lines in all_steps(page) for line in lines)
    assert all(x in told for x in ["along axis 0", "[1:]", "of shape (2, 2)"])
    page.keyboard.press("Home")
    go_to(page, "Backward: x")
    assert "∂L/∂x = ∂L/∂t1 Wᵀ" in step(page)[1][0]
    assert page.locator("#lines .working mtable").count() == 2


def test_play_pause_speed_and_the_slider(visit):
    page = visit(ag.animate(graph()[2]))
    page.clock.install()
    page.click("#play")
    page.clock.run_for(3300)
    page.select_option("#speed", "2")
    page.clock.run_for(1700)
    page.click("#play")
    page.clock.run_for(9000)
    assert page.inner_text("#count") == "6 / 10" and page.inner_text("#play") == "Play"
    page.locator("#slider").fill("7")
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#count") == "7 / 10"


def test_a_remote_takes_one_step_whichever_button_has_the_focus(visit):
    page = visit(ag.animate(graph()[2]))
    page.click("#back")
    for key, count in ("Space", 2), ("PageDown", 3), ("PageUp", 2), ("Shift+Space", 1):
        page.keyboard.press(key)
        assert page.inner_text("#count") == f"{count} / 10"


def test_the_theme_follows_the_system_and_a_button(visit):
    page = visit(ag.animate(graph()[2], language="es"))
    paper = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(f"{paper} === 'rgb(20, 20, 20)'")
    page.get_by_label("Claro u oscuro").click()
    assert page.evaluate(paper) == "rgb(255, 255, 255)"


def test_two_players_on_a_page_keep_apart_and_labels_stay_text(visit):
    label = '</SCRIPT><img src=x onerror="alert(1)"><!-- $story δ'
    first, second = visit(ag.animate(graph(label)[2]), ag.animate(graph()[2])).frames[1:]
    assert label in first.text_content("#lines").replace("\xa0", " ")
    assert label in seen(first) and first.locator("img").count() == 0
    second.click("#next")
    assert (first.inner_text("#count"), second.inner_text("#count")) == ("1 / 10", "2 / 10")


def test_a_models_page_follows_the_lecture_with_the_numbers_of_explain(visit):
    model = dense(2, 2, 1)
    page = visit(nn.animate(model, [0.5, -1], 1, learning_rate=0.7))
    steps = all_steps(page, lambda page: (step(page)[1], results(page), seen(page)))
    starts = ["x =", "a1 =", "a2 =", "L =", "δ =", "s1 = (δ W2ᵀ) ⊙ σ′(a1)", "W2 ←", "W1 ←", "ŷ ="]
    assert [lines[0][: len(start)] for (lines, *_), start in zip(steps, starts)] == starts
    worked = nn.explain(model, [0.5, -1], 1, learning_rate=0.7)
    for at, row, expected in [
        (1, 1, worked.values["z1"]),
        (4, 0, worked.values["delta"]),
        (5, 0, worked.values["s1"]),
        (7, 0, worked.updated_weights[0]),
    ]:
        np.testing.assert_allclose(steps[at][1][row], expected.ravel(), rtol=1e-5)

    # A weight only ever stands beside the results that it gives.
    old = {summary(model.get_weights()[2][0]), summary(worked.values["y_hat"])}
    model.set_weights(worked.updated_weights)
    new = {summary(model.get_weights()[2][0]), summary(model.predict([[0.5, -1]]))}
    assert [(old | new) & set(texts) for *_, texts in steps[-3:]] == [old, old, new]


def test_a_layer_before_a_detach_lights_up_and_gets_nothing_back(visit):
    class Cut(nn.Module):
        def call(self, x):
            return x.detach()

    page = visit(nn.animate(nn.Sequential([nn.Dense(2), Cut(), nn.Dense(1)]), [[1, 2]], [1]))
    go_to(page, "Forward: a1")
    assert "ŷ" not in seen(page, ".node.focus text") and "z1₁" in seen(page, ".node.focus text")
    go_to(page, "Update")
    assert "δ" in seen(page) and "s1" not in seen(page)


def test_a_wide_net_keeps_the_targets_unit_and_a_deep_one_every_layers_steps(visit):
    page = visit(PAGES["wide"]())
    go_to(page, "Backward: δ")
    assert {"ŷ₇", "y₇", "⋮"} <= set(seen(page)) and max(results(page)[0]) > 0
    page = visit(PAGES["deep"]())
    go_to(page, "Backward: δ⁵")
    assert "6 more" in seen(page, ".node.focus text")


def test_a_block_lights_up_for_its_own_lines(visit):
    page = visit(PAGES["transformer"]())
    for title, block in [
        ("Forward: h1", "embedding"),
        ("Forward: A", "head_attention"),
        ("Backward: s1", "dense"),
        ("Backward: e_S", "head_attention"),
        ("Update: γ2", "normalization"),
    ]:
        go_to(page, title)
        assert block in "".join(seen(page, ".node.focus text"))
