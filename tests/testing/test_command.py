import csv
import runpy
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

from autograd_lite.__main__ import main
from autograd_lite.testing.grading import files
from autograd_lite.testing.grading.subject import UnusableError
from tests.testing.engines.mutants import source

ROOT = Path(__file__).parents[2]
GOOD = source("slopes")
NOISY = "import os, threading, time\nprint('ok'); os.write(1, b'ok')\n"
NOISY += "threading.Thread(target=time.sleep, args=[99]).start()\n"


def written(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def test_each_file_spoils_only_its_own_row(tmp_path, monkeypatch, capsys):
    rows = {
        "random.py": ("\ufeff" + (NOISY + GOOD).replace("\n", "\r\n"), "ok"),
        "José v1.2.py": (source("slopes", "(other, -1)", "(other, 1)"), "wrong"),
        "crash.py": (source("slopes", "math.sin(self.data),", "math.sine(1),"), "crashes"),
        "=1+1.py": ("raise ValueError('a,\"b\\n=c\\x1b[2J')", "unreadable"),
        "exits.py": (GOOD + "raise SystemExit(0)", "unreadable"),
        "dies.py": ("import os; os._exit(0)", "unreadable"),
        "asks.py": (GOOD + "input()", "unreadable"),
        "syntax.py": ("def (", "unreadable"),
        "empty.py": ("", "unreadable"),
        "exported.py": ("get_ipython().system('pip install x')\ndisplay(1)\n" + GOOD, "ok"),
        "ana/grad/engine.py": ("from .maths import math\nimport tools\n" + GOOD, "ok"),
    }
    written(tmp_path, {name: text for name, (text, _) in rows.items()})
    written(tmp_path, {"ana/grad/maths.py": "import math", "ana/grad/tools.py": ""})
    before = set(tmp_path.rglob("*"))
    monkeypatch.chdir(tmp_path)
    assert main(["grade", *rows, "missing.py", "ana", "--csv", "marks.csv"]) == 1
    header, *table = csv.reader(Path("marks.csv").read_text("utf-8").splitlines())
    assert header[:2] == ["file", "verdict"]
    assert [row[1] for row in table] == [x for _, x in rows.values()] + ["unreadable"] * 2
    assert [row[0] for row in table[1:4]] == ["José v1.2.py", "crash.py", "'=1+1.py"]
    assert "sign" in table[1][-1] and "__main__" in table[6][-1] and "line 1" in table[7][-1]
    printed = capsys.readouterr()
    assert "3 of 13 are ok" in printed.out and "\x1b" not in printed.out and "13/13" in printed.err
    assert set(tmp_path.rglob("*")) - before <= {tmp_path / "marks.csv", tmp_path / ".hypothesis"}


def test_a_file_that_hangs_is_stopped(tmp_path, capsys):
    written(tmp_path, {"hangs.py": "while True: pass"})
    assert main(["grade", str(tmp_path / "hangs.py"), "--timeout", "1"]) == 1
    assert "hangs.py: timeout" in capsys.readouterr().out


def test_one_file_gets_its_report():
    command = [sys.executable, "-m", "autograd_lite", "grade", "--arrays", "--class", "Tensor"]
    printed = subprocess.check_output([*command, "tests/testing/engines/arrays.py"], cwd=ROOT)
    assert printed.startswith(b"Tensor: ok") and b"matmul" in printed


@pytest.mark.parametrize(
    "options", [["--csv", "ana.py"], ["--csv", "no/such/folder.csv"], ["--timeout", "0"]]
)
def test_bad_options_are_refused_before_any_work(options, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["grade", "bob.py", *options])
    assert options[0] in capsys.readouterr().err


@pytest.mark.parametrize(
    ("more", "chosen"),
    [
        ("from fractions import Fraction\nclass Neuron: pass", "Scalar"),
        ("class Parameter(Scalar): pass", "Scalar"),
        ("class Better(Scalar):\n def tanh(self): pass", "Better"),
        ("class Vector:\n def __add__(self, other): pass", "Scalar"),
        (GOOD.replace("Scalar", "Value"), "several engines: Scalar, Value"),
    ],
)
def test_the_engine_is_found_among_other_classes(more, chosen, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    written(tmp_path, {"submission.py": GOOD + more})
    module = files.imported(tmp_path / "submission.py")
    try:
        found = files.engine_in(module, None, arrays=False).__name__
    except UnusableError as error:
        found = str(error)
    finally:
        del sys.modules["submission"]
    assert chosen in found


def test_an_engine_whose_ops_are_functions_is_found():
    module, text = ModuleType("submission"), GOOD.replace("def __add__", "def unused")
    layer = "class Layer:\n def backward(self): pass"
    exec(text.replace("def __mul__", "def unused") + layer, vars(module))
    assert files.engine_in(module, None, arrays=False).__name__ == "Scalar"


def test_without_hypothesis_and_pytest_only_grading_is_refused():
    code = (
        "import sys; sys.modules.update(hypothesis=None, pytest=None)\n"
        "import autograd_lite as ag; from autograd_lite.testing import EngineSuite, grade\n"
        "print(ag.gradcheck(ag.sin, 1.0).status)\n"
        "from autograd_lite.__main__ import main; main(['grade', 'mine.py'])"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("ok\n", 2)
    assert "autograd-lite[grade]" in done.stderr and "Traceback" not in done.stderr
    assert 'pip install ".[grade]"' in done.stderr and 'install "autograd' not in done.stderr


def test_each_stage_of_the_demo_passes_and_the_last_is_not_fragile(capsys):
    runpy.run_path(str(ROOT / "demos" / "your_own_engine.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.count("  ok: add") == 4 and printed.count("-0.7864 0.3932") == 2
    assert "fragile" in printed and "fragile" not in printed.partition("Visit each")[2]


def test_the_table_says_what_a_verdict_leaves_out(tmp_path, monkeypatch):
    whole = source("arrays").replace("def sum", "def _sum").replace("def mean", "def _mean")
    refuses = "    def backward(self):\n        assert self.data.size == 1\n        first(self)\n"
    texts = {
        "more.py": GOOD + "def selu(a): pass\nScalar.log1p = lambda a: a\n",
        "two.py": GOOD + "class Fast:\n def __add__(a, b): pass\n def backward(a): pass",
        "magic.py": "%matplotlib inline\nif 1:\n    !ls\nassert (7\n  % 4) == 3\n" + GOOD,
        "small.py": f"{whole}first = Tensor.backward\nclass Patch:\n{refuses}"
        "Tensor.backward = Patch.backward\n",
    }
    written(tmp_path, texts)
    monkeypatch.chdir(tmp_path)

    def details(*options):
        assert main(["grade", *options, "--csv", "marks.csv"]) == 0
        return [x["detail"] for x in csv.DictReader(Path("marks.csv").read_text().splitlines())]

    more, two, magic = details("more.py", "two.py", "magic.py")
    assert (more, magic) == ("Not tested: log1p, selu.", "") and "Not graded: Fast." in two
    assert "Only arrays of one entry" in details("small.py", "--arrays")[0]
