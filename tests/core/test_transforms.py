import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd_lite as ag


def test_results_are_plain_and_laid_out_like_the_argument():
    def f(p):
        return p["a"] * p["rest"][0].sum() + p["rest"][1]

    value, slopes = ag.value_and_grad(f)({"a": 2, "rest": (np.array([1, 2]), 5.0), "unused": 1.0})
    assert value == 11 and type(slopes["a"]) is float and type(slopes["rest"]) is tuple
    assert (slopes["a"], slopes["rest"][0].tolist(), slopes["unused"]) == (3, [2, 2], 0)
    assert ag.grad(lambda a, b: a * b * b, (1, 0))(2.0, 3.0) == (12, 9)


def test_they_nest_to_any_order():
    f = ag.sin
    for _ in range(5):
        f = ag.grad(f)
    assert f(0.3) == pytest.approx(np.cos(0.3))


def test_an_inner_derivative_by_the_same_node_is_kept_apart():
    assert ag.grad(lambda x: x * ag.grad(lambda y: x * y)(x))(3.0) == 6


def test_given_a_node_they_return_nodes_joined_to_what_f_closes_over():
    w, x = ag.Value(2), ag.Value(3)
    slope = ag.grad(lambda x: w * x * x)(x)
    assert (w.grad, x.grad) == (0, 0)
    slope.backward()
    assert (slope.data, w.grad, x.grad) == (12, 6, 4)


def test_they_work_inside_no_grad():
    with ag.no_grad():
        assert ag.hessian(lambda x: x**3)(2.0) == 12


@pytest.mark.parametrize("rows", [1, 20])  # a tall Jacobian is found column by column
def test_jacobian_jvp_and_vjp(rows):
    matrix, x = np.arange(2.0 * rows).reshape(rows, 2) / 20, np.array([0.1, 0.2])
    expected = np.cos(matrix @ x)[:, None] * matrix

    def f(x):
        return ag.sin(matrix @ x)

    assert_allclose(ag.jacobian(f)(x), expected)
    assert_allclose(ag.jvp(f, x, [1, 2])[1], expected @ [1, 2])
    assert_allclose(ag.vjp(f, x, np.ones(rows))[1], expected.sum(0))
    assert_allclose(ag.jacobian(lambda x: list(f(x)))(x), expected)


def test_misuse_is_explained():
    with pytest.raises(ValueError, match="jacobian"):
        ag.grad(ag.sin)(np.ones(2))
    with pytest.raises(TypeError, match="returned None"):
        ag.grad(lambda x: None)(1.0)
    with pytest.raises(ValueError, match="v has shape"):
        ag.jvp(ag.sin, np.ones(2), np.ones(3))


@pytest.mark.parametrize(
    "use",
    [
        np.linalg.norm,
        lambda g: g.dot(g),
        lambda g: np.einsum("i,i", g, g),
        lambda g: np.concatenate([g, g]),
        lambda g: np.where(g > 0, g, 0),
        lambda g: ag.mean([g[0], g[1]]),
    ],
)
def test_what_numpy_makes_of_a_plain_gradient_is_refused_too_unless_it_has_no_slope(use):
    w = ag.Value(3.0)
    g = ag.grad(lambda x: ag.sum(w * x * x))(np.ones(2))
    with pytest.raises(TypeError, match="No gradient will reach"):
        w + use(g)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        w + use(np.sign(g)), w + use(np.ones_like(g))


@pytest.mark.parametrize("point", [2.0, np.array([2.0]), np.float32([2.0])])
@pytest.mark.parametrize("use", [lambda g: g**2, lambda g: ag.sum(ag.square(1 - g)), np.tanh])
def test_a_plain_gradient_that_hides_a_weight_is_refused_when_it_joins_a_loss(point, use):
    w = ag.Value(3.0)
    slope = ag.grad(lambda x: ag.sum(w * x * x))
    with pytest.raises(TypeError, match=r"No gradient will reach.*ag\.Value"):
        w + use(slope(point))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert isinstance(slope(point), type(point)) and slope(point) == 12
        with ag.no_grad():
            constant = slope(point)
        w + use(constant), slope(point - 0.1 * slope(point))
    (w + slope(ag.Value(2.0)) ** 2).backward()
    assert w.grad == 97
