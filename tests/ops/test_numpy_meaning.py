"""The functions mean what NumPy's and SciPy's do, on plain arrays and through NumPy's own names."""

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose

import autograd_lite as ag

RANDOM = np.random.default_rng(0)
CUBE = RANDOM.uniform(0.1, 0.9, (2, 3, 2))


def assert_like_numpy(f, *arrays, reference=None):
    expected = (reference or f)(*arrays)
    result = f(*map(ag.Tensor, arrays))
    assert result.shape == np.shape(expected)
    assert_allclose(result.data, expected, rtol=1e-12)
    assert f(*(ag.Tensor(x, dtype="float32") for x in arrays)).dtype == np.float32
    assert ag.gradcheck(f, *arrays).status == "ok"


@pytest.mark.parametrize(
    "name",
    "exp log log1p expm1 sqrt square abs sin cos tan arcsin arccos arctan sinh cosh tanh".split(),  # noqa: SIM905
)
def test_elementwise_functions(name):
    assert_like_numpy(getattr(np, name), CUBE[0])
    assert getattr(ag.Value(0.3), name)().data == pytest.approx(getattr(np, name)(0.3))
    assert type(getattr(ag, name)(0.3)) is float and type(getattr(ag, name)(CUBE)) is np.ndarray


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "max", "min", "var", "std", "logsumexp"])
@pytest.mark.parametrize("axis", [None, 1, -1, (0, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_reductions(name, axis, keepdims):
    theirs = getattr(np, name, scipy.special.logsumexp)
    options = {"axis": axis, "keepdims": keepdims}
    assert_like_numpy(
        lambda x: getattr(x, name)(**options), CUBE, reference=lambda x: theirs(x, **options)
    )


@pytest.mark.parametrize(
    "f",
    [
        lambda x: np.linalg.norm(x),
        lambda x: np.linalg.norm(x, 1, axis=1),
        lambda x: np.linalg.norm(x, 3, axis=0, keepdims=True),
        lambda x: np.linalg.norm(x[0], np.inf),
        lambda x: np.var(x, ddof=1),
        lambda x: np.clip(x, 0.3, 0.6),
        lambda x: np.where(x > 0.5, x, -x),
        lambda x: np.arctan2(x[0], x[1, 0]),
        lambda x: np.minimum(x[0], x[1]) ** x[0, 0, 0],
        lambda x: np.outer(x[0], x[1, 0]),
        lambda x: np.stack([x[0], x[1]], -1),
        lambda x: np.concatenate([x, x[:, :1]], 1),
        lambda x: np.concatenate([x, x[0]], None),
        lambda x: np.transpose(x, (2, 0, 1)).reshape(4, -1).T,
        lambda x: x[1, ::-1],
        lambda x: x[..., None, -1],
        lambda x: x[[0, 0, 1], :, [1, 1, 0]],
        lambda x: x[CUBE > 0.5],
        lambda x: x[:, np.array([True, False, True])],
        lambda x: 2**x / (1 - x) + abs(-x),
    ],
)
def test_shapes_indices_and_compositions(f):
    assert_like_numpy(f, CUBE)


@pytest.mark.parametrize("product", [np.matmul, np.dot])
@pytest.mark.parametrize("left", [(3,), (2, 3), (2, 1, 3)])
@pytest.mark.parametrize("right", [(3,), (3, 2), (2, 3, 2)])
def test_products(product, left, right):
    assert_like_numpy(product, RANDOM.random(left), RANDOM.random(right))


def test_softmaxes_and_activations():
    assert_like_numpy(ag.softmax, CUBE, reference=lambda x: scipy.special.softmax(x, -1))
    assert_like_numpy(ag.log_softmax, CUBE, reference=lambda x: scipy.special.log_softmax(x, -1))
    assert_like_numpy(ag.sigmoid, CUBE, reference=scipy.special.expit)
    assert (ag.leaky_relu(-1.0), ag.elu(-1.0)) == (-0.2, pytest.approx(np.expm1(-1)))


def test_stack_takes_nested_lists_of_nodes_and_numbers():
    v = ag.Value(2.0)
    matrix = ag.stack([[v, 1], [0.5, v * v]])
    matrix.sum().backward()
    assert matrix.data.tolist() == [[2, 1], [0.5, 4]] and v.grad == 5


@pytest.mark.parametrize(
    "f, words",
    [
        (lambda x: x + ag.Tensor(np.ones(4)), r"add.*\(2, 3\) and \(4,\)"),
        (lambda x: x @ x, r"matmul.*\(2, 3\) and \(2, 3\)"),
        (lambda x: x.reshape(4), r"reshape.*\(2, 3\)"),
        (lambda x: x.sum(axis=2), r"sum of shape \(2, 3\)"),
        (lambda x: ag.concatenate([x, x.T]), r"concatenate.*\(2, 3\) and \(3, 2\)"),
    ],
)
def test_shape_errors_name_the_op_and_the_shapes(f, words):
    with pytest.raises(ValueError, match=words):
        f(ag.Tensor(np.ones((2, 3))))
