import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
# What each demo must print, and how many files it writes.
FINDINGS = {
    "activations": (r"sigmoid +steepest slope 0.25", 1),
    "backprop": (r"XOR: 0.0\d+ 0.9\d+ 0.9\d+ 0.0.*s1 = \(s2 W2ᵀ\).*checked: ok", 2),
    "check_my_gradient": (r"layer 1.*kernel, entry \[1, 0\].*layer 1.*bias.*Corrected:\nok", 0),
    "data_parallel": (r"at most \d\.\de-0[6-9]", 0),
    "deeper_rules": (r"s = δ w⁽²⁾₁.*z2ᵀ s3 \+ z1ᵀ s2.*e1 \+ s2 W2ᵀ", 1),
    "exercise_sheet": (r"follows from the mistake.*arrastra el error", 4),
    "gaussian_process": (r"length scale 1\.\d+, signal \d\.\d+, noise 0\.(09|1[01])", 0),
    "gradient_descent": (r"x = -1.301.*x = 1.131", 1),
    "keras_program": (r"2 of 4 right.*outputs are dead.*4 of 4 right\nNo problem", 1),
    "lecture_net": (r"δ is (\S+) from the scalars, \1 .*s is (\S+) from the scalars, \2 ", 1),
    "perceptron": (r"step: converged True.*sigmoid: converged True", 1),
    "robot_arm": (r"hand is \d\.\de-0[5-9]", 2),
    "six_joint_arm": (r"within \d\.\de-1\d of the target pose", 0),
    "step_through": (r"\.html", 2),
    "stochastic_descent": (
        r"20 steps, test loss 0.1.*2000 steps, test loss 0.0[01].*loss 0.0[01]",
        1,
    ),
    "transformer": (r"e_S = A ⊙ .*reverse: (99\d|1000) of 1000 unseen", 0),
    "universal_approximation": (r"3 units.* 0\.[1-9].*40 units.* 0\.000", 2),
    "vanishing_gradients": (r"RNN.*e-(0[4-9]|1\d) .*LSTM.*e[-+]0[01] .*accuracy (9\d|100)%", 1),
    "xor": (r"not converged.*perceptron: [0-3] of 4.*hidden layer: 4 of 4", 1),
}


def run(name, folder, *arguments):
    command = [sys.executable, ROOT / "demos" / f"{name}.py", *arguments]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"}
    # No demo gets a warning, and each prints where Windows has redirected its output.
    environment |= {"PYTHONWARNINGS": "error", "PYTHONIOENCODING": "cp1252"}
    return subprocess.check_output(command, cwd=folder, env=environment, encoding="utf-8")


@pytest.mark.parametrize("name", FINDINGS)
def test_a_demo_prints_its_finding_and_saves_its_figures(name, tmp_path):
    finding, files = FINDINGS[name]
    printed = run(name, tmp_path)
    assert re.search(finding, printed, re.S), printed
    assert sum(path.stat().st_size > 500 for path in tmp_path.glob("figures/*")) == files


def test_a_physics_informed_net_solves_its_equation_alike_on_every_back_end(tmp_path, c_compiler):
    error, *gaps = map(float, re.findall(r"within (\S+) of", run("physics_informed", tmp_path)))
    assert error < 1e-2
    assert len(gaps) == 2 and max(gaps) < 1e-8


def test_the_first_demo_writes_nothing_on_stderr(tmp_path, capfd):
    run("backprop", tmp_path)
    assert capfd.readouterr().err == ""


def test_the_library_leaves_stdout_alone():
    code = "import sys, nn; nn.derive(nn.Sequential([nn.Dense(1)])); print(sys.stdout.encoding)"
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)
    assert printed.strip() == b"cp1252"


def test_the_mnist_demo_on_made_up_digits(tmp_path):
    digits = np.arange(2560, dtype="uint8") % 10
    images = np.random.default_rng(0).integers(256, size=(10, 28, 28), dtype="uint8")[digits]
    np.savez(
        tmp_path / "digits.npz",
        x_train=images,
        y_train=digits,
        x_test=images[:10],
        y_test=digits[:10],
    )
    printed = run("mnist", tmp_path, "--data", "digits.npz", "--epochs", "4")
    assert printed.count("636,010 parameters, 4 epochs, test error 0.00%") == 2


def test_one_epoch_on_real_digits(tmp_path, shared_data):
    printed = run(
        "mnist", tmp_path, "--data", shared_data / "mnist.npz", "--epochs=1", "--net=relu"
    )
    assert float(re.search(r"test error (.*)%", printed)[1]) < 6
