import ctypes
import subprocess

import numpy as np
import pytest

import autograd_lite as ag
import nn


@pytest.fixture
def build(c_compiler, tmp_path):
    def build(text):
        assert "alloc" not in text and text.count("#include") == 1
        (tmp_path / "f.c").write_text(text, encoding="ascii")
        flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2", "-shared", "-fPIC"]
        subprocess.run([c_compiler, *flags, "f.c", "-o", "f.so", "-lm"], cwd=tmp_path, check=True)
        return ctypes.CDLL(str(tmp_path / "f.so"))

    return build


def test_a_jacobian_is_exported(build):
    def hand(angles, length, unused):
        return length * ag.stack([ag.sum(ag.cos(angles)), ag.sin(angles[0] * angles[1])])

    library = build(ag.to_c(ag.jacobian(hand), np.ones(2), 1.0, 1.0, name="arm"))
    angles, found = np.array([0.3, -2.0]), np.empty((2, 2))
    library.arm(angles.ctypes, ctypes.c_double(1.5), ctypes.c_double(0), found.ctypes)
    np.testing.assert_allclose(found, ag.jacobian(hand)(angles, 1.5, 0.0))


def test_exported_c_gives_nan_where_python_would_refuse(build):
    library = build(ag.to_c(ag.hessian(lambda x: ag.norm(x) ** 2), np.ones(2)))
    found = np.empty((2, 2))
    library.f(np.array([1.0, 0.0]).ctypes, found.ctypes)
    np.testing.assert_allclose(found, 2 * np.eye(2))
    library.f(np.zeros(2).ctypes, found.ctypes)
    assert np.isnan(found).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("activation", nn.activations.BY_NAME)
def test_a_net_is_exported(build, activation, dtype):
    hidden = nn.Dense(4, activation, dtype=dtype, name='*/ a"; import os #')
    layers = [nn.Input((2, 2)), nn.Flatten(), nn.Dropout(0.5), nn.Residual(hidden)]
    model = nn.Sequential([*layers, nn.Dense(3, "softmax", dtype=dtype)])
    text = nn.to_c(model)
    assert "void model_predict(const float *x, float *y)" in text
    x, y = np.array([[0.5, -1], [2, 0.1]], "float32"), np.empty(3, "float32")
    build(text).model_predict(x.ctypes, y.ctypes)
    np.testing.assert_allclose(y, model.predict([x])[0], rtol=1e-5)


@pytest.mark.parametrize("name", ["int", "sin", "roundf", "NAN", "a b", "f(); //", "", "δ"])
def test_a_name_that_c_cannot_take_is_refused(name):
    with pytest.raises(ValueError, match="cannot name a C function"):
        ag.to_c(ag.sin, 1.0, name=name)


@pytest.mark.parametrize("example", [2, [1.5, 0]])
def test_an_int_that_was_meant_as_an_input_is_refused(example):
    with pytest.raises(TypeError, match=r"2\.0"):
        ag.to_c(ag.sum, example)
