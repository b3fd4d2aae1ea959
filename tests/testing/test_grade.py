import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import autograd_lite as ag
from autograd_lite import testing
from autograd_lite.testing.grading import random_programs
from autograd_lite.testing.grading.forms import catalogue
from autograd_lite.testing.grading.programs import Program, leaf
from tests.testing.engines import styles
from tests.testing.engines.mutants import MUTANTS, engine

SEEDS = range(20 if settings().max_examples > 100 else 1)  # The long profile tries 20.


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(random_programs, "_PROGRAMS", 3)


def faults(report):
    return [x for x in report.findings if x.kind != "fragile"]


def run(finding, cls):
    exec(finding.program, {cls.__name__: cls})


def assert_programs_fail(report, cls):
    for finding in report.findings:
        assert "assert" in finding.program
        with pytest.raises(Exception) as error:
            run(finding, cls)
        assert type(error.value) is AssertionError or "ai" in finding.title, finding


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("arrays", [False, True])
def test_our_own_engine_has_no_finding(arrays, seed):
    report = testing.grade(ag.Tensor if arrays else ag.Value, arrays=arrays, seed=seed)
    assert report.ok and not report.findings, report
    assert {"add", "power", "tanh", "leaky_relu"} <= set(report.passed)
    assert ({"sum", "matmul", "index"} <= set(report.passed)) == arrays


@pytest.mark.parametrize("seed", SEEDS)
def test_micrograd_is_ok_but_fragile(seed):
    value = pytest.importorskip("micrograd.engine").Value
    report = testing.grade(value, seed=seed)
    assert report.ok and "tanh" in report.absent
    assert report.passed == ["add", "multiply", "subtract", "divide", "negative", "power", "relu"]
    assert [x.op for x in report.findings] == ["power", None, None]
    assert_programs_fail(report, value)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("arrays", "dtype"), [(False, "float32"), (True, "float64")])
def test_pytorch_is_ok_through_the_four_functions(arrays, dtype, seed):
    torch = pytest.importorskip("torch")
    report = testing.grade(
        torch.Tensor,
        make=lambda x: torch.tensor(x, dtype=getattr(torch, dtype), requires_grad=True),
        value=lambda t: t.detach().numpy(),
        grad=lambda t: t.grad.numpy(),
        backward=torch.Tensor.backward,
        arrays=arrays,
        seed=seed,
    )
    assert report.ok and not report.findings and len(report.passed) > 20, report


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("file", ["closures", "slopes", "arrays"])
def test_the_originals_of_the_mutants_are_ok(file, seed):
    report = testing.grade(engine(file), arrays=file == "arrays", seed=seed)
    assert report.ok, report


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda x: f"{x.file}: {x.new[:40]}")
def test_a_mutant_gets_one_finding_that_names_its_fault(mutant, quickly):
    broken = engine(*mutant[:3])
    report = testing.grade(broken, arrays=mutant.file == "arrays")
    (finding,) = faults(report)
    assert not report.ok and finding is report.findings[0]
    assert (finding.kind, finding.op) == (mutant.kind, mutant.op), report
    assert mutant.cause in finding.cause if mutant.cause else finding.cause is None, report
    assert_programs_fail(report, broken)
    run(finding, engine(mutant.file))


@pytest.mark.parametrize("style", styles.RIGHT, ids=lambda x: x.__name__)
def test_a_right_engine_in_another_style_raises_no_alarm(style, quickly, capsys):
    cls, arrays, passed = style()
    report = testing.grade(cls, arrays=arrays)
    assert report.ok and set(passed.split()) <= set(report.passed), report
    assert capsys.readouterr() == ("", "")
    assert_programs_fail(report, cls)


@pytest.mark.parametrize("style", styles.FAULTY, ids=lambda x: x.__name__)
def test_a_faulty_engine_in_another_style_is_caught(style):
    cls, arrays, expected = style()
    report = testing.grade(cls, arrays=arrays)
    texts = [" ".join(str(x).split()) for x in faults(report)]
    assert len(texts) == len(expected), report
    assert all(re.search(*pair) for pair in zip(expected, texts)), report
    assert_programs_fail(report, cls)


@pytest.mark.parametrize(
    ("file", "old", "new", "title"),
    [
        ("closures", "math.tanh(self.data)", "1 - 2 / (math.exp(2 * self.data) + 1)", "at 400"),
        ("slopes", "math.copysign(1, self.data)", "self.data / abs(self.data)", "abs(a) at 0"),
        ("slopes", "1 if self.data >= 0", "2 if self.data == 0 else 1 if self.data > 0", "at 0"),
        ("slopes", "if node.links:", "if False:", "a second backward"),
        (
            "closures",
            "(self):\n        order, seen = [], set()",
            "(self, order=[], seen=set()):",
            "graph on",
        ),
        ("arrays", " - self.data.max()", "", "a.softmax() at 800"),
    ],
)
def test_a_hard_case_makes_an_engine_only_fragile(file, old, new, title, quickly):
    fragile = engine(file, old, new)
    report = testing.grade(fragile, arrays=file == "arrays")
    (finding,) = [x for x in report.findings if title in x.title]
    assert report.ok and finding.kind == "fragile"
    assert_programs_fail(report, fragile)
    run(finding, engine(file))


@pytest.mark.parametrize(
    ("file", "old", "new", "ops"),
    [
        ("slopes", "operand.grad += slope", "operand.grad = slope", 1),
        ("closures", "other.grad += self.data *", "other.grad = self.data *", 1),
        ("closures", "self.grad += (self.data > 0)", "self.grad = (self.data > 0)", 2),
        ("closures", "seen.add(node)", "pass", 3),
    ],
)
def test_a_program_has_one_leaf_and_no_op_to_spare(file, old, new, ops, quickly):
    broken = engine(file, old, new)
    program = testing.grade(broken).findings[0].program
    assert program.count(f"{broken.__name__}(") == 1, program
    assert program.count(" = ") == 1 + ops, program


def test_a_program_is_not_shortened_into_another_fault(quickly):
    edits = [("other.data * product.grad", "other.data"), ("other.grad += s", "other.grad = s")]
    finding = testing.grade(styles.changed("closures", "Value", *edits)).findings[0]
    assert "forgotten" in finding.cause
    run(finding, styles.changed("closures", "Value", edits[1]))


def test_a_fault_that_shows_on_some_runs_gets_a_program_that_always_fails(quickly):
    cls = styles.unordered()
    (finding,) = faults(testing.grade(cls))
    assert "A set has no order" in finding.cause
    for _ in range(20):
        with pytest.raises(AssertionError):
            run(finding, cls)


def test_a_report_says_what_it_assumed_and_what_it_left_out(quickly):
    renamed = testing.grade(engine("slopes", "def backward", "def backprop"))
    assert "taken to be y.backprop()" in str(renamed)
    edit = "order = {}", "order = {}; assert self.data.size == 1"
    cls = styles.changed("arrays", "Tensor", edit, *styles.NO_REDUCTION)
    report = testing.grade(cls, arrays=True)
    assert "add .sum()" in str(report) and "matmul" in report.blocked


@pytest.mark.parametrize("data", ["data", "data.copy()"])
def test_an_engine_of_arrays_that_is_graded_on_numbers_gets_a_hint(data, quickly):
    cls = engine("arrays", "np.array(data, float)", data)
    assert "arrays=True" in str(testing.grade(cls))


def test_a_report_shows_both_numbers_the_chain_rule_and_the_line(quickly):
    report = testing.grade(engine("closures", "(1 - t.data**2) * t.grad", "1 - t.data**2"))
    assert re.search(r"a.grad is [\d.]+, but should be -[\d.]+\. By the chain rule", str(report))
    assert "dy/da = dy/dt1 * dt1/da = -1.5 * 0." in str(report)
    assert re.search(r"Look at tanh, which starts at line \d+ of closures.py", str(report))
    assert not report and "tanh" not in report.passed + report.absent


def test_the_same_seed_gives_the_same_report(quickly):
    broken = engine("closures", "1 - t.data**2", "1 + t.data**2")
    first, again, other = (str(testing.grade(broken, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_an_errors_text_stays_text_in_a_notebook(quickly):
    broken = engine("closures", "math.exp(self.data)", "int('<script>')")
    page = testing.grade(broken)._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_a_program_carries_the_functions_that_were_given(quickly):
    cls = engine("slopes", "(other, -1)", "(other, 1)")

    def start(root: ag.Value) -> None:
        root.backward()

    functions = {"value": lambda v: np.float64(v.data), "grad": lambda v: v.grad}
    report = testing.grade(cls, make=lambda x: cls(x), backward=start, **functions)
    assert "grad = lambda v: v.grad" in report.findings[0].program
    assert_programs_fail(report, cls)
    run(report.findings[0], engine("slopes"))


@pytest.mark.parametrize(
    ("body", "note"),
    [
        ({}, "cannot be made"),
        ({"__init__": lambda self, x: None}, "has no .data"),
        ({"__init__": lambda self, x: None, "data": 1 / 3}, "has no .backward()"),
        ({"__init__": lambda self, x: None, "data": 1, "grad": 0, "backward": print}, "none of"),
    ],
)
def test_what_cannot_be_tested_is_not_ok(body, note):
    report = testing.grade(type("Empty", (), body))
    assert not report.ok and not report.findings and note in str(report)


def test_a_backward_pass_that_is_still_to_be_written_is_not_ok(quickly):
    stub = "raise NotImplementedError"
    assert not testing.grade(engine("closures", "self.grad = 1.0", stub)).ok
    report = testing.grade(engine("closures", "self.grad += (1 - t.data**2) * t.grad", stub))
    assert report.ok and "tanh" in report.absent


def test_every_form_can_be_derived_in_symbols():
    for form in catalogue(arrays=False) + catalogue(arrays=True):
        for meaning in form.meanings:
            program, point = Program(), next(form.points(np.random.default_rng(0)))
            program.apply(replace(form, meaning=meaning.format(k=0.1)), *map(leaf, point))
            assert "/∂a" in program.derivation()


def test_an_instance_is_refused():
    with pytest.raises(TypeError, match="engine must be a class"):
        testing.grade(ag.Value(1.0))


def test_a_suite_has_a_test_for_each_op_and_property(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "from autograd_lite import testing\n"
        "from tests.testing.engines.mutants import engine\n"
        "class TestMine(testing.EngineSuite):\n"
        "    engine = engine('closures', 'e.data * e.grad', 'e.data')\n"
        "    grad = lambda node: node.grad\n"
    )
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    for line in [
        "test_op[exp] FAILED", "test_op[tanh] PASSED", "test_op[sin] SKIPPED", "1 failed",
        "test_op[sigmoid] SKIPPED", "[in a random program] PASSED", "test_hard_cases XFAIL",
        "incoming gradient is forgotten",
    ]:  # fmt: skip
        assert line in done.stdout, done.stdout


def test_methods_that_share_their_code_with_tested_ones_are_named_as_untested():
    report = testing.grade(ag.Value)
    assert "log1p" in report.untested and not {"exp", "backward"} & set(report.untested)
    assert "Not tested: " in str(report) and "more, which are in" in " ".join(report.left_out)
