"""Drives the step-through page in headless Chromium."""

import itertools
import operator
import re
import shutil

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
from tests.nn.teaching.complex_nets import NETS
from tests.viz.small_nets import SMALL, net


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
    script = "title => steps.findIndex((x, at) => at >= current && x.title.startsWith(title))"
    at = page.evaluate(script, title)
    assert at >= 0
    page.evaluate("at => show(at)", at)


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
    **{name: lambda make=make: on_an_example(make()) for name, make in SMALL.items()},
    "cnn in index form": lambda: on_an_example(SMALL["cnn"](), notation="lecture"),
    "large images": lambda: on_an_example(net((16, 16, 3), nn.Conv2D(4, 3), nn.MaxPooling2D(4))),
}
FAULTS = """() => {
    const faults = [], page = document.documentElement, panel = document.getElementById("panel");
    const room = panel.getBoundingClientRect();
    const frame = document.getElementById("picture").getBoundingClientRect();
    for (const x of [page, document.body])
        if (x.scrollWidth > x.clientWidth || x.scrollHeight > x.clientHeight)
            faults.push("the page scrolls");
    if (panel.scrollHeight > panel.clientHeight + 4 && document.getElementById("more").hidden)
        faults.push("more is below, unmarked");
    for (const x of document.querySelectorAll("#picture text, #panel *, nav *")) {
        const box = x.getBoundingClientRect();
        const isText = !x.children.length && x.textContent.trim() && !x.matches("option");
        if (!x.checkVisibility({visibilityProperty: true})) {
            if (x.closest("#working") && !x.matches("th")) faults.push("working is dropped");
            continue;
        }
        if (x.matches("button, select") && Math.min(box.width, box.height) < 44)
            faults.push("a control is tiny");
        if (!isText) continue;
        const crosses = (start, end, edge) => start < edge - 2 && edge + 2 < end;
        const isCut = [frame.left, frame.right].some(edge => crosses(box.left, box.right, edge))
            || [frame.top, frame.bottom].some(edge => crosses(box.top, box.bottom, edge));
        if (x.ownerSVGElement ? isCut : box.right > (panel.contains(x) ? room.right : innerWidth))
            faults.push(`${x.textContent} is cut`);
        const size = parseFloat(getComputedStyle(x).fontSize) * (x.getScreenCTM?.().a ?? 1);
        if (size < 11.9) faults.push(`${size} px`);
    }
    return [...new Set(faults)].map(x => `${document.getElementById("title").textContent}: ${x}`);
}"""
TITLE_AND_TEXTS = """() => {
    const texts = selector => [...document.querySelectorAll(selector)]
        .filter(x => !x.closest(".covered")).map(x => x.textContent.trim());
    return [[texts("#title")[0], texts("#picture text"), texts(".node.focus text")]];
}"""
PROJECTOR, UPRIGHT, ON_ITS_SIDE = (1280, 720), (390, 750), (844, 390)


def at_every_step(page, size, script):
    page.emulate_media(reduced_motion="reduce")
    page.set_viewport_size({"width": size[0], "height": size[1]})
    return page.evaluate(f"steps.flatMap((_, at) => (show(at), ({script})()))")


@pytest.mark.parametrize("name", PAGES)
def test_every_step_is_whole_and_readable_on_a_projector_and_a_phone(visit, name):
    page = visit(PAGES[name]())
    for size in PROJECTOR, UPRIGHT, ON_ITS_SIDE:
        assert at_every_step(page, size, FAULTS) == []


@pytest.mark.parametrize("name", ["lecture", "3-4-3-3", "deep", "wide", *SMALL])
def test_a_projector_shows_a_small_nets_step_with_no_crop_and_no_scrolling(visit, name):
    script = """() => ["hint", "more"].filter(id => !document.getElementById(id).hidden)
        .map(id => `${document.getElementById("title").textContent}: ${id}`)"""
    assert at_every_step(visit(PAGES[name]()), PROJECTOR, script) == []


def test_what_is_below_on_a_phone_can_be_scrolled_to(visit):
    page = visit(PAGES["rnn"]())
    go_to(page, "Backward, t = 2")
    assert page.is_visible("#more")
    page.locator("#lines p").last.scroll_into_view_if_needed()
    page.locator("#panel").evaluate("x => x.scrollBy(0, 100)")
    page.wait_for_selector("#more", state="hidden")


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
    told = page.evaluate("steps.flatMap(x => x.lines.map(line => line.text)).join()")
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


@pytest.mark.parametrize(("focus", "after_space"), [("#back", 2), ("#next", 4), ("#slider", 4)])
def test_space_presses_the_focused_button_and_a_remote_works_anywhere(visit, focus, after_space):
    page = visit(ag.animate(graph()[2]))
    page.focus(focus)
    keys = ["PageDown"] * 4 + ["PageUp", "Shift+Space", "Space"]
    counts = [page.keyboard.press(key) or page.inner_text("#count") for key in keys]
    assert counts == [f"{count} / 10" for count in (2, 3, 4, 5, 4, 3, after_space)]


def test_a_reload_keeps_the_step_and_an_address_chooses_one(visit):
    page = visit(ag.animate(graph()[2]))
    page.locator("#slider").fill("6")
    page.reload()
    assert page.inner_text("#count") == "7 / 10"
    for fragment, count in ("3", 3), ("99", 10), ("nonsense", 1):
        page.goto(f"{page.url.partition('#')[0]}#{fragment}")
        page.wait_for_function(f"document.getElementById('count').value === '{count} / 10'")


def test_the_page_works_in_a_sandboxed_frame(visit):
    page = visit(ag.animate(graph()[2]))
    page.set_content(PAGES["cnn"]()._repr_html_().replace(" ", ' sandbox="allow-scripts" ', 1))
    frame = page.frame_locator("iframe")
    frame.locator("#next").click()
    assert frame.locator("#title").inner_text() == "Forward: a1"
    assert frame.locator("td.lit").count() == 4 + 4 + 1 + 1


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
    page.set_viewport_size({"width": 1280, "height": 720})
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


def test_a_wide_net_keeps_the_targets_unit(visit):
    page = visit(PAGES["wide"]())
    page.set_viewport_size({"width": 1280, "height": 720})
    go_to(page, "Backward: δ")
    assert {"ŷ₇", "y₇", "⋮"} <= set(seen(page)) and max(results(page)[0]) > 0


def test_a_deep_net_lights_the_units_of_each_step(visit):
    page = visit(on_an_example(dense(2, *[2] * 11, 1)))
    steps = at_every_step(page, PROJECTOR, TITLE_AND_TEXTS)
    checked = 0
    for title, _, lit in steps:
        if found := re.fullmatch(r"(?:Forward: a|Backward: s|Update: W)(\d+)(, [zb]\d+)?", title):
            layer = int(found[1])
            units = {f"z{layer}₁", f"z{layer}₂"} if layer < 12 else {"ŷ"}
            assert {text for text in lit if text[0] in "zŷ"} == units
            checked += 1
    assert checked == 11 + 11 + 12


def test_a_block_lights_up_for_its_own_lines(visit):
    page = visit(on_an_example(NETS["transformer"](3)))
    page.set_viewport_size({"width": 1280, "height": 720})
    for title, block in [
        ("Forward: h1", "Embedding 1"),
        *((f"Forward: {name}", name) for name in "QKVSA"),
        ("Backward: s1", "Dense 1"),
        ("Backward: e_S", "S"),
        ("Update: γ2", "LayerNormalization 2"),
    ]:
        go_to(page, title)
        assert block in seen(page, ".node.focus text")


def grids(page):
    """Each grid's name, with its numbers, those that are lit, and those that have won."""
    script = """xs => xs.map(x => [
        x.querySelector("math").textContent,
        ["tr td", "td.lit", "td.winner"].map(s => [...x.querySelectorAll(s)].map(y => y.innerText)),
    ])"""
    found = page.locator(".grid").evaluate_all(script)
    return {name: [numbers(texts) for texts in kinds] for name, kinds in found}


def numbers(texts):
    return [float(text.replace("−", "-")) for text in texts]


def test_a_convolution_shows_whole_grids_with_one_window_and_its_products(visit):
    model, image = SMALL["cnn"](), np.arange(25.0).reshape(5, 5, 1)
    model.set_weights([np.reshape([1, 2, 3, 4], (2, 2, 1, 1)), [0.5], *model.get_weights()[2:]])
    page = visit(nn.animate(model, image, 1))
    page.set_viewport_size({"width": 1280, "height": 720})
    go_to(page, "Forward: a1")
    shown = grids(page)
    assert shown["x"][:2] == [list(range(25)), [18, 19, 23, 24]]
    assert shown["W1"][1] == [1, 2, 3, 4] and shown["a1"][1] == [221.5]
    assert "= 18 · 1 + 19 · 2 + 23 · 3 + 24 · 4 + 0.5 =" in step(page)[1][1]


def test_pooling_is_lit_and_sends_the_signal_to_each_winner_alone(visit):
    model, image = SMALL["cnn"](), np.random.default_rng(0).random((5, 5, 1))
    model.set_weights([np.reshape([1, 2, 3, 4], (2, 2, 1, 1)) / 9, [0], *model.get_weights()[2:]])
    z = nn.explain(model, image, 1).values["z1"].reshape(2, 2, 2, 2)
    wins = (z == z.max(axis=(1, 3), keepdims=True)).ravel()
    page = visit(nn.animate(model, image, 1))
    page.set_viewport_size({"width": 1280, "height": 720})
    steps = all_steps(page, lambda page: (grids(page), seen(page, ".node.focus text")))
    forward, backward = [x for x in steps if any(marks[2] for marks in x[0].values())]
    for shown, lit in forward, backward:
        _, window, winners = shown["z1"]
        assert "MaxPooling2D 1" in lit and len(window) == 4 and max(window) in winners
        np.testing.assert_allclose(winners, z.ravel()[wins], rtol=1e-3)
    signal = list(backward[0].values())[-1][0]
    np.testing.assert_array_equal(np.not_equal(signal, 0), wins)


@pytest.mark.parametrize(("name", "count"), [("rnn", 3), ("lstm", 2)])
def test_a_recurrence_is_unrolled_and_told_one_time_step_at_a_time(visit, name, count):
    page = visit(PAGES[name]())
    steps = at_every_step(page, PROJECTOR, TITLE_AND_TEXTS)
    times = []
    for title, texts, lit in steps:
        if found := re.match(r"(\w+), (t = \d)", title):
            times.append(found.groups())
            assert [x for x in lit if x.startswith("t = ")] == [found[2]]
            assert sum(x.startswith("t = ") for x in texts) == count
            assert sum("W1, U1, b1" in x for x in texts) == 1
    forward = [("Forward", f"t = {t + 1}") for t in range(count)]
    backward = [("Backward", t) for _, t in forward[::-1]]
    assert [key for key, _ in itertools.groupby(times)] == forward + backward


def test_attention_is_a_heat_map_with_its_positions(visit):
    page = visit(PAGES["attention"]())
    go_to(page, "Forward: A")
    weights = np.reshape(grids(page)["A"][0], (3, 3))
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-3)
    grid = page.locator(".grid").last
    colours = grid.locator("td").evaluate_all("xs => xs.map(x => x.bgColor)")
    paleness = np.array([min(bytes.fromhex(colour[1:])) for colour in colours])
    assert np.all(np.diff(paleness[np.argsort(weights, axis=None)]) <= 0) and np.ptp(paleness)
    headings = [text for text in grid.locator("th").all_inner_texts() if text]
    assert len(headings) == 6 and headings[:3] == headings[3:]


@pytest.mark.parametrize("name", ["3-4-3-3", "deep", "cnn", "lstm", "graph"])
def test_the_picture_never_runs_ahead_of_the_lines(visit, name):
    """Each name that the picture gives a number for has had its line, and going back hides it."""
    page = visit(PAGES[name]())
    steps, told = at_every_step(page, PROJECTOR, TITLE_AND_TEXTS), ""
    lines = page.evaluate("steps.map(x => x.lines.map(line => line.text))")
    for (_, picture, _), new in zip(steps, lines):
        told += "".join(f"\n{line}" for line in new)
        names = [re.match(r"([δshce]\S*?)(:| =) [-−\d[]", text) for text in picture]
        assert all(f"\n{name[1]} =" in told for name in names if name)
        assert not any("grad" in text for text in picture) or "∂" in told
    page.keyboard.press("Home")
    assert page.evaluate(TITLE_AND_TEXTS) == steps[:1] and steps[0][1] != steps[-2][1]


@pytest.mark.parametrize("name", ["lecture", "cnn", "lstm", "transformer"])
def test_a_page_in_spanish_has_no_english_and_no_counted_names(visit, name):
    model = {"lecture": lambda: dense(2, 9, 1), "transformer": lambda: NETS[name](4), **SMALL}
    page = visit(on_an_example(model[name](), language="es"))
    text = page.inner_text("body") + page.evaluate("""[
        ...steps.flatMap(x => [x.title, ...x.lines.map(line => line.text)]),
        ...figures.flatMap(x => [...x.notes, x.svg.replace(/<[^>]*>/g, " ")]),
    ].join(" ")""")
    english = r"\b(the|of|to|and|all|layer|loss|input|where|is|term|Forward|[a-z]{3,}_\d+)\b"
    assert re.findall(english, text) == [] and "Hacia atrás" in text


def test_nielsens_page_numbers_the_layers_as_he_does(visit):
    page = visit(on_an_example(dense(2, 2, 1), notation="nielsen"))
    page.set_viewport_size({"width": 1280, "height": 720})
    go_to(page, "Backward: δ²")
    assert {"layer 2", "layer 3", "a²₁"} <= set(seen(page)) and "layer 1" not in seen(page)


@pytest.mark.parametrize("notation", ["lecture", "bishop"])
@pytest.mark.parametrize("width", [2, 7])
def test_an_update_in_index_form_shows_its_working_in_numbers(visit, notation, width):
    page = visit(on_an_example(dense(width, width, 1), notation=notation, learning_rate=0.125))
    script = """() => document.getElementById("title").textContent.startsWith("Update")
        ? [document.getElementById("lines").innerText] : []"""
    updates = at_every_step(page, PROJECTOR, script)
    assert len(updates) == 2 and all("0.125" in text for text in updates)
