import re
import shutil
import subprocess

import numpy as np
import pytest

import autograd_lite as ag
import nn
from tests.nn.teaching.complex_nets import NETS


def exercise(**options):
    model = nn.Sequential([nn.Input(2), nn.Dense(2, "sigmoid"), nn.Dense(1, "sigmoid")])
    model.set_weights([[[0.15, 0.25], [0.2, 0.3]], [0.35, -0.35], [[0.4], [-0.45]], [0.6]])
    return nn.explain(model, [0.5, 1.0], 1.0, learning_rate=0.5, **options)


def test_the_question_holds_the_givens_and_no_answer():
    worked = exercise(decimals=3)
    numbers = set(re.findall(r"\d\.\d{3}\b", str(worked.question())))
    assert "0.150" in numbers and "δ = ?" in str(worked.question())
    assert not numbers & {f"{abs(x):.3f}" for value in worked.values.values() for x in value.flat}
    assert not re.search(r"\.\d{4}", str(worked))
    assert re.search(r"σ′\(a1\) = \[\[0\.\d{3}, 0\.\d{3}\]\]", str(worked))


def by_hand(slip=0.0):
    """Every number is rounded as it is written down."""
    x, W1, W2 = np.array([0.5, 1.0]), np.array([[0.15, 0.25], [0.2, 0.3]]), np.array([0.4, -0.45])
    a1 = (x @ W1 + [0.35, -0.35]).round(4)
    z1 = (ag.sigmoid(a1) + slip).round(4)
    a2 = round(z1 @ W2 + 0.6, 4)
    y_hat = round(ag.sigmoid(a2), 4)
    delta = round((1 - y_hat) * y_hat * (1 - y_hat), 4)
    return {
        "a1": a1,
        "z1": z1,
        "a2": a2,
        "y_hat": y_hat,
        "delta": delta,
        "W2": (W2 + 0.5 * delta * z1).round(4),
    }


def test_a_slip_is_told_from_what_follows_from_it():
    worked = exercise()
    assert worked.check(by_hand()).ok
    marks = worked.check(by_hand(slip=np.array([0.1, 0])))
    assert (marks.ok, marks.wrong, marks.follows) == (False, ["z1"], ["a2", "y_hat", "delta", "W2"])
    assert "a2 follows from the mistake in z1" in str(marks)
    some = {name: by_hand(np.array([0.1, 0]))[name] for name in ("z1", "delta")}
    assert worked.check(some | {"b2": 0.0}).wrong == ["z1", "b2"]
    assert worked.check(some).follows == ["delta"]


def test_a_slope_may_be_worked_out_from_the_students_own_output():
    marks = exercise().check({"y_hat": 0.6, "delta": 0.4 * 0.6 * 0.4})
    assert (marks.wrong, marks.follows) == (["y_hat"], ["delta"])
    assert exercise().check({"y_hat": 0.6, "delta": 0.4 * 0.6}).wrong == ["y_hat", "delta"]


@pytest.mark.parametrize("seed", range(20))
def test_a_student_who_rounds_every_number_makes_no_mistake(seed):
    w, b = np.random.default_rng(seed).normal(size=2).round(1)
    model = nn.Sequential([nn.Input(1), nn.Dense(1, "sigmoid", dtype="float64")])
    model.set_weights([[[w]], [b]])
    y_hat = round(ag.sigmoid(w + b), 3)
    for slope in y_hat * (1 - y_hat), round(y_hat * (1 - y_hat), 3):
        answers = {"y_hat": y_hat, "delta": round((3 - y_hat) * slope, 3)}
        assert nn.explain(model, [1.0], 3.0).check(answers, decimals=3).ok


def test_bishops_sheet_gives_asks_and_marks_the_weights_in_one_layout():
    worked = exercise(notation="bishop", decimals=2)
    assert "wⱼᵢ = [[0.35, 0.15, 0.20], [−0.35, 0.25, 0.30]]" in str(worked.question())
    kernel, bias = worked.updated_weights[:2]
    table = np.vstack([bias, kernel]).T
    assert worked.check({"W1": table}).ok
    marks = worked.check({"W1": table + np.array([1, 0, 0])})
    assert marks.wrong == ["b1"] and "wⱼᵢ is right\nthe bias in wⱼᵢ is wrong" in str(marks)


def test_answers_come_in_the_notations_signs_and_layout():
    plain, worked = exercise(), exercise(notation="nielsen")
    assert worked.check({"delta": -plain.values["delta"], "W1": plain.updated_weights[0].T}).ok


@pytest.mark.parametrize("notation", [None, "lecture", "nielsen", "bishop"])
@pytest.mark.parametrize("name", ["dense", "recurrent"])
def test_a_sheets_own_key_is_right_when_typed_back_as_text(name, notation):
    for seed in range(3):
        nn.utils.set_random_seed(seed)
        model = nn.Sequential([nn.Input((3, 2)), nn.SimpleRNN(2), nn.Dense(1)])
        if name == "dense":
            model = nn.Sequential([nn.Input(2), nn.Dense(3, "tanh"), nn.Dense(2)])
        x = np.random.default_rng(seed).normal(size=(1, *model.example_shape))
        worked = nn.explain(model, x, model.predict(x) + 1, decimals=2, notation=notation)
        assert worked.check({key: x.round(2) for key, x in worked.values.items()}).ok
        typed = {}
        for row in str(worked).partition("Forward")[2].splitlines():
            if match := re.match(r" +([^\s(]\S*) [=←] ", row):
                symbol = match[1]
            elif match := re.match(r" +=([−\d\[\]., ]+)(at step \d)?( +n ex.*)?$", row):
                typed[symbol] = typed.get(symbol, "") + match[1] if match[2] else match[1]
        marks = worked.check(typed)
        assert marks.ok and len(marks.right) >= len(typed) > 10


def test_answers_are_read_as_people_type_them_and_marked_in_the_sheets_symbols():
    worked = exercise(decimals=4)
    delta, (first, second) = worked.values["delta"].item(), worked.values["s1"][0]
    comma = [f"{x:.4f}".replace(".", ",").replace("-", "−") for x in (delta, first, second)]
    for s1 in comma[1:], "; ".join(comma[1:]), f"[{first:.4f},{second:.4f}]":
        marks = worked.check({"δ": comma[0], "s1": s1, "y\u0302": None, "L": " "})
        assert (marks.ok, marks.right, marks.unanswered) == (True, ["δ", "s1"], ["y\u0302", "L"])
    assert str(worked.check({"y_hat": 9})).startswith("ŷ is wrong")
    assert exercise(notation="lecture").check({"δ": delta, "ŷ⁽ⁱ⁾": 9}).wrong == ["ŷ⁽ⁱ⁾"]


def test_a_blank_sheet_is_not_ok():
    worked = exercise(notation="bishop")
    keys = [blank.key for blank in worked.blanks]
    for answers in {}, dict.fromkeys(keys, ""):
        assert not worked.check(answers).ok and worked.check(answers).unanswered == keys
    assert len(keys) == str(worked.question()).count("?")
    assert worked.blanks[-1] == ("W1", "w_{ji}", (2, 3))


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        ({"s2": 1}, "no 's2'.*δ, s1"),
        ({"z1": 1}, "shape"),
        ({"δ": "1/2"}, "δ, '1/2', is not a number"),
        ({"z1": ["1", ""]}, "empty entry"),
        ({"δ": 1, "delta": 1}, "same blank"),
    ],
)
def test_an_answer_that_cannot_be_marked_is_named(answers, words):
    with pytest.raises(ValueError, match=words):
        exercise().check(answers)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex on the PATH")
def test_the_latex_compiles_and_breaks_across_pages(tmp_path):
    deep = nn.Sequential([nn.Input(2), *(nn.Dense(2, "tanh") for _ in range(40))])
    deep.compile("adam", "mse")
    labels = ["w⁽¹⁾", "x²", "h^2", "señal δ", "x̂_1", "a_b^{c}$%\\x", "θ′", "W_Q", "xᵀ"]
    labels += ["λογος", "Α", "ΥΚ", "Łódź", "ș€"]
    root = sum(ag.Tensor(np.eye(2), label).T ** 2 for label in labels).sum()
    pages = [
        nn.derive(deep),
        ag.derive(root, steps=True),
        *(nn.derive(make(6)) for make in NETS.values()),
    ]
    for name in "convolutional", "stacked":
        pages += [nn.derive(NETS[name](4), form="index", steps=True, shapes=True, language="es")]
    for notation in "lecture", "nielsen", "bishop":
        pages += [nn.derive(deep, notation=notation, steps=True, general=True, language="es")]
        pages += [worked := exercise(notation=notation, steps=True, decimals=2), worked.question()]
    for at, page in enumerate(pages):
        page.save(tmp_path / "page.tex")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
        )
        assert done.returncode == 0, done.stdout[-1500:]
        assert "Overfull \\hbox" not in done.stdout
        assert at or re.search(r"\([2-9] pages", done.stdout)


def test_latex_says_where_a_loop_ends():
    rows = nn.derive(NETS["recurrent"](6)).latex().splitlines()
    assert rows[rows.index(r"& \text{and then} \\") + 1].startswith("a^{(2)} &= h_{T}")


def test_one_bare_sequence_may_have_a_target_for_each_step():
    model = nn.Sequential([nn.Input((3, 2)), nn.SimpleRNN(2, return_sequences=True), nn.Dense(1)])
    x, y = np.ones((3, 2)), np.ones((3, 1))
    assert nn.explain(model, x, y).values["L"] == nn.explain(model, x[None], y[None]).values["L"]
