"""NumPy programs differentiate as they are written."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from numpy.testing import assert_allclose

import autograd_lite as ag
from autograd_lite.core.floats import as_operand, holds_nodes
from autograd_lite.core.trees import flatten
from autograd_lite.engine import raw
from autograd_lite.numpy_functions.twins import TWINS
from tests.ops.cases import NOT_IN_C
from tests.ops.numpy_calls import CALLS, function

pytestmark = pytest.mark.filterwarnings("ignore:Arrays of 2-dimensional vectors")


def point(seed, shapes):
    random = np.random.default_rng(seed)
    return [random.uniform(0.1, 0.9, shape or None) for shape in shapes]


def numbers(results):
    return [raw(as_operand(x)) if holds_nodes(x) else x for x in flatten(results)[0]]


def assert_same(found, expected):
    for one, other in zip(numbers(found), numbers(expected), strict=True):
        assert_allclose(one, other, rtol=1e-9, atol=1e-12, strict=True)


def with_derivatives(f):
    """A scalar made from `f`, its gradient, and a function that gives all up to second order."""

    def scalar(*xs):
        parts = [as_operand(x) for x in flatten(f(*xs))[0]]
        return sum(ag.sum(ag.sin(x + np.arange(np.size(x)).reshape(np.shape(x)))) for x in parts)

    def slope(*xs):
        return sum(ag.sum(ag.sin(x + 1)) for x in ag.grad(scalar, (0, 1))(*xs))

    return scalar, slope, lambda *xs: [f(*xs), *(ag.grad(g, (0, 1))(*xs) for g in (scalar, slope))]


@pytest.mark.parametrize("text, shapes", CALLS, ids=[text for text, _ in CALLS])
@np.errstate(divide="ignore")
def test_value_and_two_derivatives_eager_and_compiled(text, shapes):
    f = function(text)
    scalar, slope, everything = with_derivatives(f)
    compiled = ag.jit(everything)
    compiled(*point(0, shapes))  # so that it is traced on other numbers, in another order
    for seed in range(1, 1 + settings().max_examples // 25):
        xs, direction = point(seed, shapes), point(1000 + seed, shapes)
        assert_same(f(*((ag.Tensor if np.ndim(x) else ag.Value)(x) for x in xs)), f(*xs))
        assert_same(compiled(*xs), found := everything(*xs))
        for g, gradients in zip((scalar, slope), found[1:]):
            ahead, behind = (g(*(x + h * d for x, d in zip(xs, direction))) for h in (1e-6, -1e-6))
            claimed = sum(map(np.vdot, gradients, direction))
            assert claimed == pytest.approx((ahead - behind) / 2e-6, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("shapes", dict.fromkeys(shapes for _, shapes in CALLS), ids=str)
@np.errstate(divide="ignore")
def test_each_prints_and_draws_and_its_printed_code_gives_its_gradient(shapes):
    for text in [text for text, own in CALLS if own == shapes]:
        xs, (scalar, *_) = point(0, shapes), with_derivatives(function(text))
        leaves = [(ag.Tensor if np.ndim(x) else ag.Value)(x, name) for x, name in zip(xs, "ab")]
        root = scalar(*leaves) + ag.sum(leaves[0]) + ag.sum(leaves[1])
        root.backward()
        rules = ag.derive(root)
        assert "∂L/∂a = " in str(rules) and r"\partial a" in rules.latex(), text
        assert "sum" in ag.draw(root).graph.source, text
        exec(rules.python(), module := {})
        value, gradients = module["backprop"](a=xs[0], b=xs[1])
        assert value == pytest.approx(root.item()), text
        for leaf in leaves:
            assert_allclose(gradients[leaf.label], leaf.grad, atol=1e-10, err_msg=text)


@pytest.mark.parametrize("shapes", dict.fromkeys(shapes for _, shapes in CALLS), ids=str)
@np.errstate(divide="ignore")
def test_c_agrees_or_refuses_by_name(shapes, c_compiler):
    emitted = []
    for text in [text for text, own in CALLS if own == shapes]:
        both = ag.value_and_grad(with_derivatives(function(text))[0], (0, 1))
        try:
            ag.to_c(both, *point(0, shapes))
            emitted.append(both)
        except NotImplementedError as error:
            name = re.search(r"The op '(\w+)' has no C form", str(error))[1]
            assert name in NOT_IN_C and re.search("sort|arg|linalg|median", text)
    for start in range(0, len(emitted), 20):
        some = emitted[start : start + 20]
        compiled = ag.jit(lambda *xs, some=some: [f(*xs) for f in some], "c")
        compiled(*point(0, shapes))
        assert_same(compiled(*point(1, shapes)), [f(*point(1, shapes)) for f in some])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_float32_stays_float32_where_numpy_keeps_it():
    for text, shapes in CALLS:
        xs = [np.asarray(x, "float32") for x in point(0, shapes)]
        f = function(text)
        pairs = zip(numbers(f(*map(ag.Tensor, xs))), numbers(f(*xs)))
        kept = [np.result_type(x) == y.dtype for x, y in pairs if np.result_type(y) == "float32"]
        assert all(kept), text


def named_in(text):
    return {eval(f"np.{name}") for name in re.findall(r"`([\w.]+)`", text)}


def test_the_manuals_table_and_the_calls_above_hold_every_supported_function():
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    table = page.partition("| NumPy's functions |")[2].partition("\n\n")[0]
    assert named_in(table) == set(TWINS)
    called = re.findall(r"np\.([\w.]+)\(", " ".join(text for text, _ in CALLS))
    called += re.findall(r"a\.(swapaxes)", " ".join(text for text, _ in CALLS))
    assert set(TWINS) <= {eval(f"np.{name}") for name in called}


def rotation(angle):
    c, s = np.cos(angle), np.sin(angle)
    return np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]])


@pytest.mark.parametrize(
    "use",
    [
        ag.tanh,
        ag.softmax,
        ag.norm,
        ag.Tensor,
        lambda m: ag.concatenate([m, m]),
        lambda m: ag.where(np.eye(3) > 0, m, 2.0),
        lambda m: ag.Tensor(np.ones(3)) @ m,
        lambda m: m @ ag.Tensor(np.ones(3)),
        lambda m: np.linalg.solve(m, ag.Tensor(np.ones(3))),
        lambda m: ag.Value(np.array(m[0, 1])),
        ag.jit(np.linalg.inv),
        ag.grad(lambda m: ag.sum(m**3)),
        ag.jacobian(ag.sin),
        lambda m: ag.vjp(ag.sin, np.ones((3, 3)), m)[1],
        lambda m: ag.grad(lambda k, m: ag.sum(ag.sin(k * m)))(2.0, m=m),
        lambda m: ag.jvp(ag.sin, np.ones((3, 3)), m)[1],
    ],
)
def test_an_array_of_nodes_is_taken_back(use):
    angle = ag.Value(0.3)
    ag.sum(use(rotation(angle))).backward()
    ahead, behind = (np.sum(raw(use(rotation(0.3 + step)))) for step in (1e-6, -1e-6))
    assert angle.grad == pytest.approx((ahead - behind) / 2e-6, abs=1e-8)


def test_an_array_of_nodes_can_be_added_to_in_place():
    def f(angle):
        matrix = rotation(angle)
        matrix *= angle
        matrix[2, 2] = angle**2
        return matrix

    assert_allclose(ag.jacobian(f)(0.0), [[1, 0, 0], [0, 1, 0], [0, 0, 0]])


def test_det_has_its_derivatives_at_a_singular_matrix():
    assert_allclose(ag.grad(np.linalg.det)(np.array([[1.0, 2], [2, 4]])), [[4, -2], [-2, 1]])
    for slopes in ag.grad(np.linalg.det), ag.jit(ag.grad(np.linalg.det)):
        assert_allclose(slopes(np.diag([0.0, *[2] * 11])), np.diag([2048, *[0] * 11]))
    curvature = ag.hessian(np.linalg.det)(np.zeros((2, 2))).reshape(4, 4)
    assert_allclose(curvature, np.fliplr(np.diag([1, -1, -1, 1])))


@pytest.mark.parametrize("f", [np.linalg.inv, np.linalg.cholesky])
def test_a_singular_matrix_raises_numpys_error_and_spoils_no_later_call(f):
    compiled = ag.jit(f)
    for call in compiled, lambda a: f(ag.Tensor(a)):
        with pytest.raises(np.linalg.LinAlgError):
            call(np.zeros((2, 2)))
    assert_allclose(compiled(np.eye(2)), np.eye(2))


@pytest.mark.parametrize(
    "f, words",
    [
        (lambda x: np.zeros((2, 3)).__setitem__(..., x), r"ag\.stack"),
        (lambda x: np.array([x, x], dtype=float), r"ag\.stack"),
        (lambda x: np.linalg.eigh(x), "eigh.*define_array_op"),
        (lambda x: x * 1j, "complex.*real and imaginary"),
        (lambda x: np.pad(x, 1, "mirror"), "'mirror' is not supported"),
        (lambda x: range(x[0, 0]), "cannot be a count"),
        (lambda x: x.sort(), r"np\.sort"),
        (lambda x: np.roll(x, x[0, 0]), "whole numbers"),
        (lambda x: np.einsum("ij,ij", x, x.T), r"\(2, 3\) and \(3, 2\)"),
        (lambda x: np.einsum("ii", x), "one length"),
        (lambda x: np.tensordot(x, x.T), r"\(2, 3\) and \(3, 2\)"),
        (lambda x: np.asarray(np.tile(x, 2000)), "10,000 entries"),
    ],
)
def test_bad_input_is_named(f, words):
    with pytest.raises((TypeError, ValueError), match=words):
        f(ag.Tensor(np.ones((2, 3))))


def written_into_floats(x):
    np.zeros(2)[0] = x[0]


def added_into_floats(x):
    total = np.zeros((3, 3))
    total += rotation(x[0])


@pytest.mark.parametrize("transform", [ag.grad, ag.jit])
@pytest.mark.parametrize(
    "f, words",
    [
        (written_into_floats, "dtype=object"),
        (added_into_floats, r"a = a \+ x"),
        (lambda x: np.linalg.inv(rotation(x[0])), r"ag\.stack.*'inv'"),
        (lambda x: np.sin(rotation(x[0])), r"ag\.stack"),
        (lambda x: np.hypot(rotation(x[0]), 1), r"ag\.stack"),
    ],
)
def test_where_numpy_words_the_error_a_transform_adds_the_mend(transform, f, words):
    with pytest.raises(TypeError, match=words):
        transform(f)(np.ones(2))


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x[: np.argmax(x)],
        lambda x: [1.0, 2.0][np.argmax(x)],
        lambda x: np.eye(2)[np.argsort(x)],
        lambda x: np.sort([x[0], x[1]]),
        lambda x: np.max(np.array([x[0], x[1]])),
    ],
)
def test_jit_refuses_an_order_that_it_cannot_find_anew(f):
    with pytest.raises(ag.TraceError):
        ag.jit(f)(np.array([1.0, 2.0]))


def test_solve_and_slogdet_print_as_in_a_matrix_cookbook():
    a, b = ag.Tensor([[2.0, 1.0], [0.0, 3.0]], "A"), ag.Tensor([1.0, 2.0], "b")
    x = np.linalg.solve(a, b)
    x.label = "x"
    solved, logarithm = (str(ag.derive(root)) for root in (x, np.linalg.slogdet(a)[1]))
    inverse_transposed = r"(A⁻ᵀ|\(A⁻¹\)ᵀ)"
    assert "x = A⁻¹ b" in solved and re.search(rf"= {inverse_transposed} ∂L/∂x\n", solved)
    assert re.search(r"∂L/∂A = −.* xᵀ", solved)
    assert "log(|det(A)|)" in logarithm and re.search(rf"∂L/∂A = {inverse_transposed}$", logarithm)
    halved = str(ag.derive(np.linalg.slogdet(a @ a.T)[1] / 2))
    assert "⁻¹" in halved and "ᵀ)ᵀ" not in halved


def test_an_array_of_nodes_is_derived_and_drawn():
    matrix = rotation(ag.Value(0.3, "t"))
    assert str(ag.derive(matrix)) == str(ag.derive(ag.stack(matrix)))
    assert ag.draw(matrix).graph.source == ag.draw(ag.stack(matrix)).graph.source
