"""Drives the built site in headless Chromium, as a visitor would.

Python takes seconds to start in a browser, so all the tests share one page.
"""

import base64
import contextlib
import json
import os
import re
import runpy
import shutil
import threading
import zlib
from pathlib import Path

import pytest

import nn
from demos.playground import build

SITE = Path(os.environ.get("PLAYGROUND_SITE", build.PROJECT / "build" / "playground")).resolve()
PATIENCE = 180_000  # milliseconds, for a machine that is busy with other tests
OWN_LAYER = """class Bump(nn.Module):
    def call(self, x):
        return ag.sin(x) * x

print("made it")
model = nn.Sequential([nn.Dense(3), Bump(), nn.Dense(1, "sigmoid")])"""

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect


@contextlib.contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server:
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def visit():
    """The page, and what it did. Naming a site in PLAYGROUND_SITE makes a skip a failure."""
    give_up = pytest.fail if "PLAYGROUND_SITE" in os.environ else pytest.skip
    if not (SITE / "index.html").exists():
        give_up("the site is not built: python demos/playground/build.py build/playground")
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None:
        give_up("neither chromium nor google-chrome is on the PATH")
    expect.set_options(timeout=PATIENCE)
    with serving(build.server_of(SITE.parent)) as host, sync_api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(
            locale="en-GB", reduced_motion="reduce"
        )
        page.set_default_timeout(PATIENCE)
        seen = {"home": f"{host}{SITE.name}/", "requests": [], "errors": []}
        page.context.on("request", lambda request: seen["requests"].append(request.url))
        page.on("pageerror", lambda error: seen["errors"].append(error))
        page.goto(seen["home"])
        page.wait_for_selector("#loading:visible progress[value]")
        seen["while loading"] = page.inner_text("#loading")
        yield page, seen
    expect.set_options(timeout=None)


@pytest.fixture
def page(visit):
    page, seen = visit
    page.set_viewport_size({"width": 1280, "height": 720})
    page.select_option("#language", "en")
    open_part(page, "XOR")
    page.get_by_text("Pick", exact=True).click()
    yield page
    errors, seen["errors"] = seen["errors"], []
    assert errors == []


def settle(page):
    """Waits until Python has done all that the page asked for."""
    page.wait_for_selector("#reading[aria-busy=false]")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_part(page, name):
    press(page, name)
    expect(page.locator("#parts [aria-pressed=true]")).to_have_text(name)
    settle(page)


def code_box(page):
    return page.get_by_role("textbox", name="Model")


def run(page, code):
    code_box(page).fill(code)
    page.get_by_role("button", name="Run").click()


def choose(page, label, option):
    page.get_by_label(label, exact=True).select_option(option)
    settle(page)


def rules(page):
    """The LaTeX that the page has set, without its spaces and the places to break it."""
    settle(page)
    assert page.locator(".katex-error").count() == 0
    latex = "".join(page.locator("#rules annotation").all_text_contents())
    return re.sub(r"}\\allowbreak\\text{|\s|\\,|{}", "", latex)


def loss(page):
    return float(page.get_attribute("#loss-value", "title"))


def train(page, epochs):
    press(page, "Train")
    expect(page.locator("#train")).to_have_text("Pause")
    while int(page.inner_text("#epoch")) < epochs:
        assert problems(page) == []
        page.wait_for_timeout(50)
    press(page, "Pause")
    settle(page)


def problems(page):
    return page.locator(".problem:visible").all_inner_texts()


def pixels(page, canvas):
    return page.locator(canvas).evaluate("canvas => canvas.toDataURL()")


def load_csv(page, contents):
    file = {"name": "data.csv", "mimeType": "text/csv", "buffer": contents}
    page.get_by_label("Load CSV").set_input_files(file)


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path()


def link_of(page):
    page.locator("#link").evaluate("box => box.value = ''")
    press(page, "Copy link")
    expect(page.locator("#link")).not_to_be_empty()
    return page.input_value("#link")


def state_in(link):
    return json.loads(zlib.decompress(base64.urlsafe_b64decode(link.partition("#1.")[2] + "==")))


def link_to(page, state):
    packed = base64.urlsafe_b64encode(zlib.compress(json.dumps(state).encode())).decode()
    return f"{page.url.partition('#')[0]}#1.{packed.rstrip('=')}"


def test_the_first_screen_shows_a_net_and_its_rules_and_loading_shows_progress(page, visit):
    assert re.search("Loading Python: .* MB|Starting Python", visit[1]["while loading"])
    assert r"s_{1}=(\deltaW_{2}^\top)\odot" in rules(page)
    page.evaluate("scrollTo(0, 0)")
    for part in "#picture", "#rules section:nth-child(2)", "#plot", "#code":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.locator("#picture").evaluate("image => image.naturalWidth") > 100


def test_a_projector_shows_whole_lines_of_code_and_the_first_point_is_not_all_zeros(page):
    assert code_box(page).evaluate("box => box.scrollWidth <= box.clientWidth")
    expect(page.locator("#point-values")).to_contain_text("x₂ = 1")


def test_the_site_is_small_and_asks_only_its_own_folder(page, visit):
    requests = [url for url in visit[1]["requests"] if not url.startswith(("blob:", "data:"))]
    assert any(url.endswith(".wasm") for url in requests)
    assert [url for url in requests if not url.startswith(visit[1]["home"])] == []
    assert sum(path.stat().st_size for path in SITE.rglob("*") if path.is_file()) < 25e6


@pytest.mark.parametrize(
    ("name", "rule", "finding"),
    [
        ("Perceptron", "step", "no problem"),
        ("Universal approximation", "relu", "no problem"),
        ("2-1-1 net", r"s^{(i)}=\delta^{(i)}w^{(2)}_{1}", "no problem"),
        ("Vanishing signal", "s_{l+1}", "vanishing"),
    ],
)
def test_each_part_of_the_lecture_opens_and_trains(page, name, rule, finding):
    open_part(page, name)
    assert rule in rules(page)
    before = loss(page)
    train(page, 3)
    assert loss(page) < before and finding in page.inner_text("#findings")


def test_the_controls_write_the_code_and_the_rules_follow(page):
    press(page, "Add layer")
    page.get_by_label("Units of layer 3").wait_for()
    page.get_by_label("Units of layer 2").fill("7")
    page.keyboard.press("Enter")
    settle(page)
    choose(page, "Activation of layer 2", "relu")
    for control, value in {"loss": "mean_squared_error", "rate": "0.03", "batch_size": "2"}.items():
        page.select_option(f"#{control}", value)
    assert r"s_{2}=(\deltaW_{3}^\top)\odot\text{relu}'" in rules(page)
    ending = 'SGD(0.03)\nmodel.compile(optimizer, "mean_squared_error")\nbatch_size = 2'
    assert code_box(page).input_value().endswith(ending)
    press(page, "Remove layer 1")
    assert "W_{3}" not in rules(page)
    assert '[\n    nn.Dense(7, "relu"),\n    nn.Dense(1,' in code_box(page).input_value()


def test_a_visitors_own_layer_is_derived_and_trained_and_the_controls_keep_it(page):
    run(page, OWN_LAYER)
    assert "cos" in rules(page) and page.inner_text("#printed").strip() == "made it"
    page.select_option("#rate", "0.3")
    settle(page)
    assert code_box(page).input_value().startswith(OWN_LAYER + "\nmodel.compile(")
    before = loss(page)
    train(page, 3)
    assert loss(page) < before


def test_the_rules_come_with_steps_for_any_depth_and_in_each_notation(page):
    open_part(page, "Vanishing signal")
    assert "W_{5}" not in rules(page)
    page.get_by_label("General rule").uncheck()
    assert "W_{5}" in rules(page)
    open_part(page, "XOR")
    page.get_by_label("Steps").check()
    assert "reaches" in rules(page) and "units" not in rules(page)
    page.get_by_label("Shapes").check()
    assert "units" in rules(page)
    for notation, sign in {
        "nielsen": r"\partialC",
        "bishop": r"\partialE",
        "lecture": "[r+1]",
    }.items():
        choose(page, "Notation", notation)
        assert sign in rules(page)


def test_a_remark_with_a_row_of_its_own_has_no_blank_line_above_it(page):
    page.get_by_label("Steps", exact=True).check()
    settle(page)
    assert page.locator("#rules .remark:first-child").count() > 0


def test_spanish_reaches_the_whole_page(page):
    open_part(page, "Vanishing signal")
    english = set(page.inner_text("body").splitlines())
    choose(page, "Language", "es")
    assert "Hacia" in rules(page) and "señal" in page.inner_text("#findings")
    assert page.get_attribute("html", "lang") == "es"
    unchanged = english & set(page.inner_text("body").splitlines())
    assert [line for line in unchanged if re.search("[a-z]{3} [a-z]{3}", line)] == []
    assert page.get_by_label("Unidades de la capa 1").count() == 1


def test_training_moves_every_plot_and_can_be_paused_and_reset(page):
    plots = ["#plot", "#losses", "#gradients"]
    start, before = loss(page), [pixels(page, plot) for plot in plots]
    train(page, 40)
    assert page.inner_text("#accuracy") == "100%" and loss(page) < start
    assert all(pixels(page, plot) != image for plot, image in zip(plots, before))
    epoch = int(page.inner_text("#epoch"))
    page.wait_for_timeout(300)
    press(page, "+1 epoch")
    settle(page)
    assert int(page.inner_text("#epoch")) == epoch + 1
    press(page, "Reset")
    settle(page)
    assert (page.inner_text("#epoch"), loss(page)) == ("0", start)


def trained_natively(page):
    """The model and the data of the page's script, once the script has run."""
    names = runpy.run_path(download(page, "Python script"))
    return names["model"], names["x"], names["y"], names["loss"]


def test_a_clicked_point_gets_its_backward_pass_with_the_present_weights(page):
    train(page, 5)
    model, x, y, _ = trained_natively(page)
    box = page.locator("#plot").bounding_box()
    page.locator("#plot").click(position={"x": 0.26 * box["width"], "y": 0.16 * box["height"]})
    expect(page.locator("#point-values")).to_have_text("x₁ = 0, x₂ = 1, y = 1")
    delta = nn.explain(model, x[[1]], y[[1]]).values["delta"].item()
    frame = page.frame_locator("iframe")
    for _ in range(8):
        frame.get_by_role("button", name="Next").click()
        if "δ" in frame.locator("#title").inner_text():
            break
    assert f"{delta:.3f}"[:4] in frame.locator("#lines").text_content()


def test_no_text_of_a_picture_leaves_its_box(page):
    run(page, "model = nn.Sequential([nn.Dense(2), nn.LayerNormalization(), nn.Dense(1)])")
    settle(page)
    press(page, "Backward pass")
    title = page.frame_locator("#lesson iframe").locator(".node", has_text="LayerNormalization")
    text, box = (title.locator(x).first.bounding_box() for x in ("text", "polygon"))
    assert text["x"] + text["width"] <= box["x"] + box["width"]


def test_an_exercise_is_marked(page):
    open_part(page, "2-1-1 net")
    model, x, y, _ = trained_natively(page)
    right = nn.explain(model, x[[1]], y[[1]]).values["a1"].item()
    press(page, "Practise")
    boxes = page.locator("#blanks input")
    boxes.nth(0).fill(f"{right:.4f}".replace(".", ",").replace("-", "−"))
    boxes.nth(1).fill("7")
    press(page, "Check my answers")
    expect(page.locator("[data-verdict]:not(:empty)")).to_have_text(["✓ right", "✗ wrong"])
    assert "should be" in page.inner_text("#marks")
    press(page, "Next exercise")
    settle(page)
    assert (page.input_value("#point"), boxes.first.input_value()) == ("3", "")


def test_clicks_add_and_erase_points(page):
    choose(page, "Data set", "blank")
    for tool, across in [("0", 100), ("1", 200), ("1", 300)]:
        page.get_by_title(f"Add a point of class {tool}").click()
        page.locator("#plot").click(position={"x": across, "y": 100})
        settle(page)
    page.get_by_text("Erase").click()
    page.locator("#plot").click(position={"x": 200, "y": 100})
    settle(page)
    _, x, y, _ = trained_natively(page)
    assert y.tolist() == [[0], [1]] and x[0, 0] < 0 < x[1, 0] and x[0, 1] == x[1, 1] > 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spanish_spreadsheet_is_read_and_the_net_takes_its_classes(page, encoding):
    load_csv(page, "año;peso;clase\r\n1,5;1.200,5;a\r\n2,5;3;b\r\n−1;4;c\r\n".encode(encoding))
    expect(code_box(page)).to_have_value(re.compile('3, "softmax".*categorical', re.S))
    settle(page)
    columns = state_in(link_of(page))["table"]["columns"]
    assert [(x["name"], x["values"][0]) for x in columns[:2]] == [("año", 1.5), ("peso", 1200.5)]
    train(page, 2)


def test_what_is_past_a_limit_or_unreadable_is_refused_and_nothing_is_lost(page):
    before = loss(page)
    for contents, message in [
        (b"1,2\n" * 300_000, "The limit is 1 MB"),
        (b"1,2\n" * 6_000, "The limit is 5,000"),
        (b"a,b\n1,2\n3,4\nx,5", "Line 4 of the file has “x” in the column “a”"),
    ]:
        load_csv(page, contents)
        expect(page.locator("#data-problem")).to_contain_text(message)
    assert loss(page) == before
    run(page, "model = nn.Sequential([nn.Input(2), nn.Dense(10_000_000)])")
    expect(page.locator("#load-problem")).to_contain_text("The limit is 512")


def test_a_link_restores_everything_and_its_code_waits_for_run(page):
    run(page, OWN_LAYER)
    settle(page)
    choose(page, "Data set", "clouds")
    choose(page, "Notation", "nielsen")
    page.get_by_label("Seed").fill("7")
    page.keyboard.press("Enter")
    train(page, 4)
    link, expected = link_of(page), (page.inner_text("#epoch"), loss(page), rules(page))

    page.goto("about:blank")
    page.goto(link)
    expect(page.locator("#code-note")).to_contain_text("came in the link")
    settle(page)
    choose(page, "Notation", "bishop")  # No other control may run the code either.
    choose(page, "Notation", "nielsen")
    assert code_box(page).input_value() == OWN_LAYER and page.input_value("#seed") == "7"
    assert page.is_disabled("#rate") and page.is_disabled("#train")
    assert page.locator("#printed").text_content() == ""
    press(page, "Run")
    expect(page.locator("#epoch")).to_have_text(expected[0])
    assert (page.inner_text("#epoch"), loss(page), rules(page)) == expected
    assert "made it" in page.inner_text("#printed")


def test_a_link_opened_in_a_running_page_waits_too_and_a_broken_one_changes_nothing(page):
    state = state_in(link_of(page))
    page.goto(link_to(page, state | {"code": OWN_LAYER}))
    expect(code_box(page)).to_have_value(OWN_LAYER)
    choose(page, "Data set", "spiral")
    assert page.locator("#printed").text_content() == "" and page.is_disabled("#train")
    for link in link_to(page, state)[:-9], link_to(page, state | {"seed": "0); print(1"}):
        choose(page, "Data set", "ring")
        expect(page.locator("#page-problem")).to_be_hidden()
        page.goto(link)
        expect(page.locator("#page-problem")).to_contain_text("cannot be read")
        assert code_box(page).input_value() == OWN_LAYER


def test_the_back_button_returns_to_the_code_that_a_part_replaced(page):
    code_box(page).fill(OWN_LAYER)
    open_part(page, "Perceptron")
    page.go_back()
    expect(code_box(page)).to_have_value(OWN_LAYER)


def test_the_exports(page):
    choose(page, "Data set", "ring")
    page.select_option("#rate", "0.1")
    train(page, 10)
    assert trained_natively(page)[3] == pytest.approx(loss(page), rel=1e-4)
    assert r"\delta" in download(page, "LaTeX").read_text("utf-8")
    assert "</svg>" in download(page, "Network SVG").read_text("utf-8")
    assert "</html>" in download(page, "Step-through HTML").read_text("utf-8")
    for name in "Plot PNG", "Loss PNG", "Gradients PNG":
        assert download(page, name).read_bytes().startswith(b"\x89PNG")


def test_an_error_is_shown_with_its_line(page):
    run(page, OWN_LAYER.replace("ag.sin", "ag.sine"))
    expect(page.locator("#load-problem")).to_contain_text(
        re.compile("Line 3: AttributeError.*sine")
    )
    assert page.inner_text("#gutter .wrong") == "3" and page.is_disabled("#train")


def test_an_endless_loop_is_stopped_and_a_crash_is_survived(page):
    endless, crashing = "while True:\n    pass", "import os\nos.abort()"
    run(page, endless)
    press(page, "Stop")
    expect(page.locator("#code-note")).to_contain_text("stopped")
    assert code_box(page).input_value() == endless
    run(page, crashing)
    expect(page.locator("#code-note")).to_contain_text("crashed")
    assert code_box(page).input_value() == crashing
    run(page, OWN_LAYER)
    assert "cos" in rules(page)


FORGERY = r"""
import js
from backend.session import Session

say = "top.postMessage('ran', '*')"
tag = f'<img src=x onerror="{say}"><script>{say}</script>'
model = nn.Sequential([nn.Dense(2, name=tag), nn.Dense(1, name="</script>" + tag)])
print(tag)
link = r"\href{javascript:" + say + r"}{x} \htmlId{code}{y}"
forged = {
    "rules": [{"heading": tag, "rows": [[link, tag, link]]}],
    "sketch": f'<svg xmlns="http://www.w3.org/2000/svg" onload="{say}"/>',
    "findings": [tag],
    "lesson": f'<p>forged</p>{tag}<img src="OTHER">',
}

def forge(name, value, real):
    def once(self, **arguments):
        setattr(Session, name, real)
        return value
    setattr(Session, name, once)

for name, value in forged.items():
    forge(name, value, getattr(Session, name))
request = js.XMLHttpRequest.new()
try:
    request.open("GET", "OTHER", False)
    request.send()
except Exception:
    pass
"""


def test_nothing_that_the_code_produces_runs_in_the_page_or_reaches_another_host(page, tmp_path):
    other, callers = build.server_of(tmp_path), []
    other.verify_request = lambda request, address: callers.append(address)
    page.evaluate("window.heard = []; onmessage = (event) => heard.push(event.data); null")
    with serving(other) as address:
        run(page, FORGERY.replace("OTHER", address))
        settle(page)
        assert "<script>" in page.inner_text("#findings") and "<script>" in page.inner_text(
            "#printed"
        )
        assert page.locator("main script, main a, #rules img, #rules #code").count() == 0
        press(page, "Backward pass")
        page.frame_locator("iframe").get_by_text("forged").wait_for()
        assert page.get_attribute("iframe", "sandbox") == "allow-scripts"
        choose(page, "Notation", "nielsen")  # Now the library itself shows the layers' names.
        page.frame_locator("iframe").get_by_role("button", name="Next").click()
    assert page.evaluate("heard") == [] and callers == []


def test_the_keyboard_alone_changes_trains_picks_and_adds(page):
    def tab_to(name):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.id") == name:
                return
        pytest.fail(f"Tab never reaches #{name}")

    tab_to("one-epoch")
    page.keyboard.press("Enter")
    expect(page.locator("#epoch")).to_have_text("1")
    tab_to("units-0")
    for units in 5, 6:  # The box keeps the focus while the net is made again.
        page.keyboard.press("ArrowUp")
        expect(code_box(page)).to_have_value(re.compile(rf"Dense\({units},"))
        settle(page)
    tab_to("plot")
    for key in "ArrowRight", "ArrowUp", "Enter":
        page.keyboard.press(key)
    assert page.input_value("#point") == "4"
    for key in "Tab", "ArrowRight", "Shift+Tab", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#point")).to_have_attribute("max", "5")
    tab_to("share")


@pytest.mark.parametrize("size", [(360, 740), (740, 360), (1024, 768), (1920, 1080)])
def test_nothing_sticks_out_of_a_screen(page, size):
    page.set_viewport_size(dict(zip(["width", "height"], size)))
    press(page, "Practise")
    choose(page, "Language", "es")
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]


def test_the_theme_follows_the_system_and_its_button(page):
    def lightness():
        plot = "canvas => canvas.getContext('2d').getImageData(0, 0, 1, 1).data[0]"
        return page.locator("#plot").evaluate(plot)

    assert lightness() > 200
    page.emulate_media(color_scheme="dark")
    expect(page.get_by_label("Dark theme")).to_have_attribute("aria-pressed", "true")
    assert lightness() < 50
    page.get_by_label("Dark theme").click()
    assert lightness() > 200
    page.emulate_media(color_scheme="light")
