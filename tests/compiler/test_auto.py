"""The default back end uses C where an epoch repays the build, and NumPy wherever it cannot."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile

import numpy as np
import pytest

import autograd_lite as ag
import nn
from autograd_lite.compiler import native
from autograd_lite.compiler.building import build_threads

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the default is always NumPy"),
]
X = np.random.default_rng(0).random((3001, 4), "float32")


def net(width=3):
    nn.utils.set_random_seed(0)
    model = nn.Sequential([nn.Input(4), nn.Dense(width, "tanh"), nn.Dropout(0.1), nn.Dense(1)])
    model.compile("adam", "mse")
    return model


def back_end(model):
    lines = []
    model.summary(print_fn=lines.append)
    return "\n".join(lines).splitlines()[-1]


def test_a_small_fit_starts_no_program_however_many_epochs_it_has(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    model = net()
    model.fit(X[:64], X[:64, 0], epochs=300, verbose=0)
    assert back_end(model) == "Back end: numpy, because an epoch is too light to repay building C."


def test_a_heavy_fit_in_c_resumes_exactly_on_another_number_of_threads(c_compiler, tmp_path):
    limit = ctypes.c_long.in_dll(build_threads(os.getenv("CC") or "cc"), "thread_limit")
    x = np.tile(X, (12, 1))  # The last batch is short, and runs in NumPy.
    options = {"x": x, "y": x[:, 0], "batch_size": 128, "verbose": 0}
    whole, half, before = net(700), net(700), limit.value
    try:
        limit.value = 1
        whole.fit(**options, epochs=2)
        limit.value = 3
        half.fit(**options)
        half.save(tmp_path / "half.npz")
        resumed = nn.load_model(tmp_path / "half.npz")
        resumed.fit(**options)
    finally:
        limit.value = before
    assert back_end(resumed).startswith("Back end: c, because an epoch is heavy")
    for found, expected in zip(resumed.get_weights(), whole.get_weights(), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_a_setting_that_changes_at_every_batch_is_not_built_each_time(c_compiler, monkeypatch):
    class Anneal(nn.callbacks.Callback):
        def on_train_batch_begin(self, batch, logs=None):
            self.model.layers[-2].rate = 0.5 / (batch + 1)
            self.model.stop_training = batch == 4

    builds, build = [], native.build_program
    monkeypatch.setattr(native, "build_program", lambda body: builds.append(1) or build(body))
    model = net()
    model.fit(X, X[:, 0], batch_size=2, verbose=0, callbacks=[Anneal()])
    assert (len(builds), model.optimizer.iterations) == (1, 5)


def refuse(*args, **options):
    raise OSError("Operation not permitted")


@pytest.mark.parametrize(
    ("hinder", "reason"),
    [
        (lambda patch: patch.setenv("CC", "no-such-cc"), "no C compiler was found"),
        (lambda patch: patch.setenv("CC", "'unclosed"), "no C compiler was found"),
        (lambda patch: patch.setenv("CC", "false"), "the C compiler 'false' failed"),
        (lambda patch: patch.setenv("CC", "true"), "the C compiler 'true' failed"),
        (lambda patch: patch.setattr(subprocess, "Popen", refuse), "no C compiler was found"),
        (lambda patch: patch.setattr(ctypes, "CDLL", refuse), "in the temporary folder"),
        (lambda patch: patch.setattr(tempfile, "tempdir", "/no/such"), "in the temporary folder"),
        (lambda patch: patch.setattr(sys, "platform", "emscripten"), "only on Linux"),
    ],
)
def test_where_c_cannot_run_numpy_does_with_no_fuss(hinder, reason, monkeypatch, capfd):
    monkeypatch.setenv("CC", f"{shutil.which('cc') or 'true'} -DNOT_BUILT_BEFORE")
    model = net()
    with monkeypatch.context() as patch:
        hinder(patch)
        model.fit(X, X[:, 0], batch_size=2, verbose=0)
    assert capfd.readouterr() == ("", "")
    assert back_end(model).startswith("Back end: numpy, because") and reason in back_end(model)


class Curvature(nn.Module):
    def call(self, x):
        slope = ag.grad(lambda x: (abs(x) ** 2).sum())
        return ag.grad(lambda x: slope(x).sum())(x)


@pytest.mark.parametrize("backend", ["eager", "numpy"])
def test_a_compiled_step_refuses_a_kink_that_comes_in_a_later_batch(backend):
    model = nn.Sequential([nn.Input(1), Curvature(), nn.Dense(1)])
    model.compile("sgd", "mse", backend=backend)
    x = np.arange(-20.0, 4.0)
    model.fit(x[:20], x[:20], batch_size=2, verbose=0)
    before = model.get_weights()
    with pytest.raises(ArithmeticError, match="without the root"):
        model.fit(x, x, batch_size=2, shuffle=False, verbose=0)
    np.testing.assert_equal(model.get_weights(), before)
