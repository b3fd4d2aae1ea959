"""The playground's Python, asked natively as the page asks it."""

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import nn
from demos.playground import build
from demos.playground.backend.parts import PARTS, data_sets
from demos.playground.backend.server import Server
from demos.playground.backend.sheets import sections_of

TABLES = data_sets()
READING = {"language": "en", "notation": "", "steps": False, "general": False, "shapes": False}
OWN_LAYER = """
class Gate(nn.Module):
    def build(self, shape):
        self.scale = self.add_weight((shape[-1],), "ones")

    def call(self, x):
        return x * ag.sigmoid(self.scale * x)
"""
MODELS = {
    "own layer": OWN_LAYER + "model = nn.Sequential([nn.Dense(3), Gate(), nn.Dense(1)])",
    "a bare layer": 'model = nn.Dense(1, "sigmoid")',
    "sigmoid perceptron": 'model = nn.Perceptron("sigmoid", 0.1)',
    "random and stateful": "model = nn.Sequential([nn.Dense(3), nn.BatchNormalization(), "
    'nn.Dropout(0.3), nn.Dense(1)])\nmodel.compile("adam", "mse", metrics=["mae"])',
    "sequences": "x = np.random.normal(size=(6, 3, 1))\ny = x.sum(1)\n"
    "model = nn.Sequential([nn.SimpleRNN(2), nn.Dense(1)])",
    "a flat x": "x = np.linspace(0, 1, 9)\ny = x**2\nmodel = nn.Sequential([nn.Dense(1)])",
    "an output for each of two classes": 'model = nn.Sequential([nn.Dense(2, "softmax")])\n'
    'model.compile("sgd", "categorical_crossentropy")',
    "sparse labels": "y = np.arange(len(x)) % 3\nmodel = nn.Sequential([nn.Dense(3)])\n"
    'model.compile("sgd", nn.losses.SparseCategoricalCrossentropy(from_logits=True))',
}


class Page:
    def __init__(self, code=None, table="clouds", seed=0):
        self.server = Server()
        if code:
            self.view = self.load(code=code, table=TABLES[table], seed=seed)

    def answer(self, name, **arguments):
        return json.loads(self.server(json.dumps([name, arguments])))

    def __getattr__(self, name):
        def ask(**arguments):
            answer = self.answer(name, **arguments)
            assert "problem" not in answer, answer
            return answer["value"]

        return ask

    def trained(self, epochs):
        while (frame := self.frame(until=epochs))["epoch"] < epochs:
            pass
        return frame


def part(name):
    return Page(PARTS[name]["code"], PARTS[name]["data"])


def problem(code, table="xor"):
    return Page().answer("load", code=code, table=TABLES[table], seed=0)["problem"]


@pytest.mark.parametrize("name", ["perceptron", "xor", "smallest"])
def test_a_part_learns_its_classes(name):
    page = part(name)
    assert page.frame(until=0)["accuracy"] < 0.8
    assert page.trained(40)["accuracy"] == 1


def test_the_curve_approaches_the_wave():
    page = part("approximation")
    (curve,) = page.trained(250)["field"]
    x = np.linspace(*page.view["bounds"][0], len(curve))
    assert np.abs(curve - np.sin(4 * x))[np.abs(x) <= 1].max() < 0.3


def test_the_deep_net_loses_its_signal():
    page = part("deep")
    sizes = [size for _, size in page.frame(until=0)["gradients"]]
    assert sizes == sorted(sizes) and sizes[0] < sizes[-1] / 1000
    assert "vanishing" in page.findings(reading=READING)[0]
    assert "señal" in page.findings(reading=READING | {"language": "es"})[0]


def test_the_plane_has_the_first_input_across_and_the_second_up():
    page = Page("model = nn.Perceptron()\nmodel.w = [-0.5, 1, 0]", "xor")
    grid = np.reshape(page.frame(until=0)["field"][1], (48, 48))
    assert ((grid > 0.5) == (np.linspace(*page.view["bounds"][0], 48) > 0.5)).all()


def test_a_perceptron_is_told_that_no_line_separates_xor():
    page = Page(PARTS["perceptron"]["code"], "xor")
    assert page.findings(reading=READING) == []
    page.trained(100)
    assert page.findings(reading=READING) == ["no line"]


def test_a_standardised_table_is_drawn_in_its_own_units():
    page = Page()
    table = page.read_csv(text="size;price\n" + "\n".join(f"{n};{n * 1000}" for n in range(50, 70)))
    view = page.load(code="model = nn.Dense(1)", table=table, seed=0)
    (curve,) = page.trained(20)["field"]
    assert view["points"][0][:2] == pytest.approx([50, 50_000])
    assert curve == pytest.approx(1000 * np.linspace(*view["bounds"][0], len(curve)), rel=1e-3)


@pytest.mark.parametrize("code", [PARTS["xor"]["code"], *MODELS.values()], ids=["xor", *MODELS])
def test_any_model_is_shown_and_its_script_gives_the_same_loss(code, tmp_path):
    page = Page(code, seed=3)
    for epoch in range(1, 4):  # Looking at the model between epochs must not change its training.
        frame = page.trained(epoch)
        page.findings(reading=READING)
    assert page.rules(reading=READING) and "<svg" in page.sketch(reading=READING)
    assert "<script" in page.lesson(reading=READING, point=1)
    assert page.exercise(reading=READING, point=1)["blanks"]
    assert all(size > 0 for _, size in frame["gradients"])
    script = tmp_path / "playground.py"
    script.write_text(page.script(), "utf-8")
    assert runpy.run_path(script)["loss"] == pytest.approx(frame["loss"], rel=1e-6)


def test_a_sparse_loss_gets_the_classes_as_numbers():
    code = 'model = nn.Sequential([nn.Dense(3, "softmax")])\nmodel.compile("sgd", "{}")'
    sparse = Page(code.format("sparse_categorical_crossentropy"), "spiral").trained(1)
    one_hot = Page(code.format("categorical_crossentropy"), "spiral").trained(1)
    assert sparse["loss"] == pytest.approx(one_hot["loss"], rel=1e-5)
    assert sparse["accuracy"] == one_hot["accuracy"]


def test_the_seed_decides_the_weights():
    losses = [Page(PARTS["xor"]["code"], seed=seed).trained(2)["loss"] for seed in (1, 1, 2)]
    assert losses[0] == losses[1] != losses[2]


def test_a_model_that_does_not_fit_the_data_still_has_rules():
    page = Page("model = nn.Sequential([nn.Input((4, 1)), nn.Conv1D(1, 2), nn.Flatten()])")
    assert page.rules(reading=READING)
    assert "shape" in page.answer("frame", until=0)["problem"]["values"]["text"]


def test_an_empty_plane_has_rules_and_asks_for_points():
    page = Page(PARTS["xor"]["code"], "blank")
    assert page.rules(reading=READING) and page.frame(until=0)["loss"] is None
    assert page.answer("frame", until=1)["problem"]["key"] == "no examples"


def test_an_exercise_is_marked_from_typed_text():
    page = Page(
        'model = nn.Sequential([nn.Input(2), nn.Dense(1, "sigmoid")])\n'
        "model.set_weights([[[2], [-1]], [1]])",
        "xor",
    )
    keys = [blank["key"] for blank in page.exercise(reading=READING, point=1)["blanks"]]
    answers = dict(zip(keys, [["0"], ["0,6"], ["0.08"], [""]]))
    verdicts = page.mark(reading=READING, point=1, answers=answers)["verdicts"]
    assert verdicts == dict(zip(keys, ["right", "wrong", "follows"]))


@pytest.mark.parametrize(
    ("code", "line", "text"),
    [
        ("a = 1\nmodel = (\n", 2, "SyntaxError"),
        ("\n\nmodel = nn.Dense(2, 'tahn')", 3, "tahn"),
        (OWN_LAYER.replace("ag.sig", "no.sig") + "model = nn.Sequential([Gate()])", 7, "NameError"),
        ("import sys\nsys.exit(1)", 2, "SystemExit"),
        ("def f():\n    f()\nf()", 2, "RecursionError"),
    ],
)
def test_an_error_comes_with_its_line(code, line, text):
    found = problem(code)
    assert found["line"] == line and text in found["values"]["text"]


@pytest.mark.parametrize(
    ("code", "key"),
    [
        ("net = nn.Dense(1)", "no model"),
        ("model = nn.Dense(1)\nbatch_size = 0", "bad batch size"),
        ("model = nn.Sequential([nn.Input(2), nn.Dense(10**6), nn.Dense(1)])", "too many units"),
        ("raise Exception\nwide = 100_000\nnn.Dense(wide)", "too many units"),
        ("model = nn.Sequential([nn.Dense(300), nn.Dense(300)])", "too many weights"),
        ("model = nn.Sequential([nn.Dense(1) for _ in range(41)])", "too many layers"),
        ("x = y = np.zeros(6000)", "too many rows"),
        ("x = np.zeros(3)", "uneven examples"),
    ],
)
def test_what_is_past_a_limit_is_refused(code, key):
    assert problem(code)["key"] == key


def test_what_the_code_prints_comes_back_and_is_bounded():
    answer = Page().answer("load", code="print('a' * 10**6, 'end')", table=TABLES["xor"], seed=0)
    assert answer["printed"].endswith("a end\n") and len(answer["printed"]) == 10_000


def test_only_load_runs_code():
    page, code = Page(), "print('ran')\nmodel = nn.Dense(print('ran'))"
    assert page.answer("controls", code=code)["printed"] == ""
    assert page.answer("change", code=code, changes=[{"control": "add"}])["printed"] == ""


def test_a_sheet_keeps_every_row_of_the_librarys_latex():
    latex = nn.derive(nn.Sequential([nn.Dense(2, "tanh"), nn.Dense(1)]), steps=True).latex()
    sections = sections_of(latex)
    assert len(sections) + sum(len(x["rows"]) for x in sections) == len(latex.splitlines()) - 2
    assert "Backward" in sections[1]["heading"] and sections[1]["rows"][0].left == r"\delta"
    assert any("reaches" in row.remark for row in sections[1]["rows"])


def test_the_page_has_a_sentence_for_each_refusal():
    code = "".join(path.read_text("utf-8") for path in build.HERE.glob("backend/*.py"))
    words = (build.HERE / "site" / "words.js").read_text("utf-8")
    keys = re.findall(r'Refusal\(\s*"(.+?)"', code)
    assert keys and [key for key in keys if f'"{key}": [' not in words] == []


def test_the_build_leaves_a_folder_of_other_files_alone(tmp_path):
    Path(tmp_path, "index.html").write_text("mine")
    with pytest.raises(SystemExit, match="holds other files"):
        build.build(tmp_path)
    assert Path(tmp_path, "index.html").read_text() == "mine"
