"""A new op is one record, which every reader can use."""

import numpy as np
import pytest

import autograd_lite as ag
import nn
from autograd_lite.engine import OPS
from autograd_lite.ops.record import FUNCTIONS, elementwise, structural


@pytest.fixture
def catalogue():
    """Takes back the ops that a test adds."""
    before = set(OPS)
    yield
    for name in set(OPS) - before:
        del OPS[name], FUNCTIONS[name]


def test_one_record_is_enough_to_print_draw_and_compile(catalogue, c_compiler):
    cube_root = elementwise("cbrt", None, np.cbrt, lambda y, x: 1 / (3 * y * y), c="cbrt{f}({0})")
    root = cube_root(ag.Value(8.0, "x"))
    assert "∂L/∂x = 1 / (3 L²)" in str(ag.derive(root))
    assert "cbrt(x)" in ag.draw(root).graph.source
    for backend in "numpy", "c":
        assert ag.jit(ag.grad(cube_root), backend)(8.0) == pytest.approx(1 / 12)


def mean_square(x):
    return np.mean(x * x)


@pytest.mark.parametrize(
    "define",
    [
        lambda: ag.define_array_op("ms", mean_square, lambda g, y, x: 2 * g * x / x.size),
        lambda: ag.define_array_op("total", np.sum, lambda g, y, x: g * np.ones(x.shape)),
        lambda: structural(
            "ms", mean_square, lambda g, y, x: 2 * g * x / x.size, definition=mean_square
        ),
    ],
)
def test_a_rule_that_counts_rows_is_printed_for_any_number_of_them(define, catalogue):
    op, module = define(), {}
    model = nn.Sequential([nn.Input(2), nn.Dense(3, lambda a: a * op(a)), nn.Dense(1)])
    model.compile("sgd", "mse")
    exec(nn.derive(model).python(), module)
    x = np.random.default_rng(0).normal(size=(7, 2))
    found = module["backprop"](x, x[:, :1], model.get_weights())[1]
    np.testing.assert_allclose(found[0], model.gradients(x, x[:, :1])[0], rtol=1e-3, atol=1e-4)


def test_a_kernel_may_be_a_ufunc_of_another_library(catalogue):
    from scipy import special

    erf = elementwise("erf", None, special.erf, lambda y, x: 2 * ag.exp(-x * x) / np.pi**0.5)
    x = np.linspace(-1, 1, 5)
    np.testing.assert_allclose(ag.jit(lambda x: erf(x) * 2)(x), 2 * special.erf(x))
    with pytest.raises(NotImplementedError, match="`python` spelling"):
        ag.derive(erf(ag.Value(1.0, "x"))).python()


def test_c_refuses_a_kernel_that_gives_no_floats(catalogue, c_compiler):
    positive = elementwise("positive", None, lambda x: x > 0, None, c="{0} > 0")
    with pytest.raises(TypeError, match="Make it give floats"):
        ag.jit(positive, "c")(np.arange(4.0))
