"""Points at which other libraries return NaN or raise. Every way of running must agree on them."""

import shutil
from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd_lite as ag


def masked_root(x):
    return ag.where(x > 0, ag.sqrt(x), 0)


SCALAR = {
    "x**0": (lambda x: x**0, 0.0, 1, 0),
    "0**x": (lambda x: 0**x, 2.0, 0, 0),
    "x**2": (lambda x: x ** (0 * x + 2), 3.0, 9, 6),
    "3**x": (lambda x: (0 * x + 3) ** x, 2.0, 9, 9.887510598),
    "5**x": (lambda x: 5**x, 2.0, 25, 40.235947811),
    "cube root": (lambda x: x ** (1 / 3), -8.0, nan, nan),
    "negative base": (lambda x: x**3, -2.0, -8, 12),
    "log": (ag.log, 0.0, -inf, inf),
    "1/x": (lambda x: 1 / x, 0.0, inf, -inf),
    "exp": (ag.exp, 1000.0, inf, inf),
    "sigmoid high": (ag.sigmoid, 1000.0, 1, 0),
    "sigmoid low": (ag.sigmoid, -1000.0, 0, 0),
    "softplus high": (ag.softplus, 1000.0, 1000, 1),
    "softplus low": (ag.softplus, -1000.0, 0, 0),
    "tanh": (ag.tanh, -1000.0, -1, 0),
    "own sigmoid": (lambda x: 1 / (1 + ag.exp(-x)), -1000.0, 0, 0),
    "root of relu": (lambda x: ag.sqrt(ag.relu(x)), -1.0, 0, 0),
    "jvp of mask": (lambda x: ag.jvp(masked_root, x, x * 0 + 1)[1], -1.0, 0, 0),
    "curvature of mask": (ag.grad(lambda x: ag.sum(x * masked_root(x))), -1.0, 0, 0),
    "curvature at optimum": (ag.grad(lambda x: ag.sum((ag.sqrt(x) - 1) ** 2)), 1.0, 0, 0.5),
    "maximum(x, x)": (lambda x: ag.maximum(x, x), 2.0, 2, 1),
    "relu": (ag.relu, 0.0, 0, 0),
    "abs": (abs, 0.0, 0, 0),
    "step": (ag.step, 0.0, 1, 0),
    "nested": (lambda x: x * ag.grad(lambda y: ag.sum(x + y))(x * 0 + 1), 1.0, 1, 1),
}
ARRAY = {
    "mask": (masked_root, [-1, 0, 4], 2, [0, 0, 0.25]),
    "norm": (lambda x: ag.norm(x) ** 2, [0, 0], 0, [0, 0]),
    "prod, one zero": (ag.prod, [2, 0, 3], 0, [0, 6, 0]),
    "prod, two zeros": (ag.prod, [0, 0, 3], 0, [0, 0, 0]),
    "max": (ag.max, [3, 3, 1], 3, [0.5, 0.5, 0]),
    "repeated index": (lambda x: x[[0, 0, 2]], [1, 2, 3], 5, [2, 0, 1]),
    "logsumexp": (ag.logsumexp, [1000, -1000], 1000, [1, 0]),
    "softmax": (lambda x: ag.softmax(x)[0], [1000, -1000], 1, [0, 0]),
    "log_softmax": (lambda x: ag.log_softmax(x)[1], [1000, -1000], -2000, [-1, 1]),
    "masked logit": (lambda x: ag.softmax(x)[0], [0, -inf, 0], 0.5, [0.25, 0, -0.25]),
    "masked row": (lambda x: ag.where(x[:, 0] < 9, x @ x[0], 0), [[1.0], [inf]], 1, [[2], [0]]),
    "empty": (ag.exp, [], 0, []),
}


@pytest.fixture(params=["eager", "numpy", "c"])
def run(request):
    if request.param == "c" and not shutil.which("cc"):
        pytest.skip("there is no C compiler")

    def value_and_slope(f, x):
        both = ag.value_and_grad(lambda x: ag.sum(f(x)))
        if request.param == "eager":
            return both(x)
        compiled = ag.jit(both, request.param)
        compiled(np.ones_like(x) / 2 if np.shape(x) else 0.5)  # traced at an easy point
        return compiled(x)

    return value_and_slope


@pytest.mark.parametrize("case", SCALAR)
def test_scalar_cases(run, case):
    f, x, value, slope = SCALAR[case]
    assert_allclose(run(f, x), (value, slope), rtol=1e-9)
    assert_allclose(np.hstack(run(f, np.array([x]))), (value, slope), rtol=1e-9)


@pytest.mark.parametrize("case", ARRAY)
def test_array_cases(run, case):
    f, x, value, slope = ARRAY[case]
    result = run(f, np.array(x, float))
    assert_allclose(result[0], value)
    assert_allclose(result[1], np.array(slope, float), strict=True)


@pytest.mark.parametrize(
    "f", [ag.relu, ag.max, ag.step, lambda x: ag.clip(x, 0, 1), lambda x: ag.maximum(0, x)]
)
def test_a_nan_is_passed_on(run, f):
    assert np.isnan(run(f, nan)[0]) and np.isnan(run(f, np.array([1, nan, 2]))[0])
