"""Drives the step-through page in headless Chromium."""

import re
import shutil

import numpy as np
import pytest

import autograd_lite as ag
import nn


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
    return page.inner_text("#title"), page.locator("#lines p").all_inner_texts()


def all_steps(page):
    steps = [step(page)]
    for _ in range(int(page.get_attribute("#slider", "max"))):
        page.keyboard.press("ArrowRight")
        steps.append(step(page))
    return steps


def numbers(line):
    text = line.rpartition("=")[2].replace("−", "-")
    return [float(x) for x in re.findall(r"-?\d[\d.]*(?:e[-+]\d+)?", text)]


def graph(label="x"):
    x = ag.Value(3.0, label)
    h = x * x
    y = ag.sin(h) * h + h
    h.label, y.label = "h", "y"
    return x, h, y


def test_the_page_shows_the_engines_numbers_forwards_and_back(visit):
    x, h, y = graph()
    page = visit(ag.animate(y))
    steps = all_steps(page)
    results = {lines[0].partition(" =")[0]: numbers(lines[-1])[0] for _, lines in steps}
    y.backward()
    expected = {"x": 3, "h": h.data, "y": y.data, "∂y/∂y": 1, "∂y/∂h": h.grad, "∂y/∂x": x.grad}
    assert {name: results[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    title, lines = steps[-2]
    assert "paths meet" in title and "∂y/∂t1 · ∂t1/∂h + " in lines[0]
    assert len(numbers(lines[2])) == 3 and sum(numbers(lines[2])) == pytest.approx(h.grad, 1e-5)

    assert page.locator("#n0.focus").count() == 1 and page.locator(".edge.focus").count() == 2
    assert page.locator("#n0 text").nth(2).is_visible()
    for earlier in reversed(steps[:-1]):
        page.click("#back")
        assert step(page) == earlier
    assert not page.locator("#n0 text").nth(2).is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_play_pause_and_the_slider(visit):
    page = visit(ag.animate(graph()[2]))
    page.clock.install()
    page.click("#play")
    page.clock.run_for(3300)
    page.click("#play")
    page.clock.run_for(9000)
    assert page.inner_text("#count") == "4 / 10" and page.inner_text("#play") == "Play"
    page.locator("#slider").fill("7")
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#count") == "7 / 10"


def test_two_players_on_a_page_keep_apart_and_labels_stay_text(visit):
    label = '</script><img src=x onerror="alert(1)"> $story δ'
    first, second = visit(ag.animate(graph(label)[2]), ag.animate(graph()[2])).frames[1:]
    assert step(first)[1] == [f"{label} = 3"] and first.locator("img").count() == 0
    second.click("#next")
    assert (first.inner_text("#count"), second.inner_text("#count")) == ("1 / 10", "2 / 10")


def test_a_models_page_follows_the_lecture_with_the_numbers_of_explain(visit):
    model = nn.Sequential([nn.Input(2), nn.Dense(2, "sigmoid"), nn.Dense(1, "sigmoid")])
    steps = all_steps(visit(nn.animate(model, [0.5, -1], 1)))
    starts = ["x =", "a1 =", "a2 =", "L =", "δ =", "s1 =", "W2 ←", "W1 ←"]
    assert [lines[0][: len(start)] for (_, lines), start in zip(steps, starts)] == starts
    worked = nn.explain(model, [0.5, -1], 1)
    assert steps[5][1][0] == "s1 = (δ W2ᵀ) ⊙ σ′(a1)"
    for (_, lines), row, expected in [
        (steps[1], -1, worked.values["z1"]),
        (steps[4], 2, worked.values["delta"]),
        (steps[5], 2, worked.values["s1"]),
        (steps[7], 2, worked.updated_weights[0]),
    ]:
        np.testing.assert_allclose(numbers(lines[row]), expected.ravel(), rtol=1e-5)
