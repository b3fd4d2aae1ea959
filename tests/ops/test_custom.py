import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.special

import autograd_lite as ag

erf = ag.define_op("erf_op", scipy.special.erf, lambda y, x: 2 / np.sqrt(np.pi) * ag.exp(-x * x))
hypot = ag.define_op(
    "hypot_op", lambda a, b: ag.sqrt(a * a + b * b), lambda y, a, b: a / y, lambda y, a, b: b / y
)


def test_a_users_op_differentiates_twice_broadcasts_and_compiles():
    x = np.array([0.3, -1.0])
    f = ag.grad(lambda x: hypot(erf(x), x[0]).sum())
    assert ag.gradcheck(f, x).status == "ok"
    np.testing.assert_allclose(ag.jit(f)(x), f(x))
    assert "sqrt" in ag.to_c(hypot, 1.0, 2.0)


def test_c_refuses_an_opaque_op_by_name():
    with pytest.raises(NotImplementedError, match="erf_op"):
        ag.to_c(erf, 1.0)


def test_a_graph_pickles_a_users_op_by_name():
    x, y = pickle.loads(pickle.dumps([x := ag.Value(0.0), erf(x)]))
    y.backward()
    assert x.grad == pytest.approx(2 / np.sqrt(np.pi))


def test_mistakes_in_a_definition_are_named():
    with pytest.raises(TypeError, match="one partial"):
        ag.define_op("bare", np.sin)
    with pytest.raises(ValueError, match="must return shape"):
        ag.define_op("total", lambda x: x.sum(), lambda y, x: 1.0)(ag.Tensor([1.0, 2.0]))
    with pytest.raises(TypeError, match="op short"):
        ag.define_op("short", np.sin, lambda x: x)(ag.Value(1.0)).backward()


def solve_lower(a, b):
    return scipy.linalg.solve_triangular(a, b, lower=True)


lower = ag.define_array_op(
    "lower",
    solve_lower,
    lambda g, x, a, b: -np.tril(np.outer(np.linalg.solve(np.tril(a).T, g), x)),
    lambda g, x, a, b: np.linalg.solve(np.tril(a).T, g),
)
SYSTEM = np.array([[2.0, 9.0], [0.5, 3.0]]), np.array([1.0, -2.0])


def test_an_array_op_differentiates_twice_compiles_and_pickles():
    f = ag.grad(lambda a, b: ag.sum(ag.sin(lower(a, b))), (0, 1))
    assert ag.gradcheck(lower, *SYSTEM).status == ag.gradcheck(f, *SYSTEM).status == "ok"
    for found, expected in zip(ag.jit(f)(*SYSTEM), f(*SYSTEM)):
        np.testing.assert_allclose(found, expected)
    assert pickle.loads(pickle.dumps(lower)) is lower
    with pytest.raises(NotImplementedError, match="'lower'"):
        ag.to_c(lower, *SYSTEM)
    assert "lower(A, b)" in str(ag.derive(lower(*map(ag.Tensor, SYSTEM, "Ab"))))


def test_an_array_op_that_works_on_nodes_has_a_c_form(c_compiler):
    energy = ag.define_array_op("energy", lambda x: x @ x, lambda g, y, x: 2 * g * x)
    value, slope = ag.jit(ag.value_and_grad(energy), "c")(np.array([1.0, 2.0]))
    assert value == 5 and slope.tolist() == [2, 4]


def test_mistakes_in_an_array_op_are_named():
    x = np.array([1.0, 2.0])
    with pytest.raises(TypeError, match="one pullback"):
        ag.define_array_op("bare", np.sum)
    with pytest.raises(TypeError, match="takes 2 operand"):
        lower(x)
    with pytest.raises(ValueError, match=r"pullback of flat.*shape, \(2,\)"):
        ag.grad(ag.define_array_op("flat", np.sum, lambda g, y, x: g))(x)
    with pytest.raises(ag.GradientError, match="op halved"):
        ag.gradcheck(ag.define_array_op("halved", lambda x: x @ x, lambda g, y, x: g * x), x)


def test_an_array_ops_pullback_may_index_the_gradient_by_a_traced_order():
    ranks = ag.define_array_op("sorted", np.sort, lambda g, out, x: g[np.argsort(np.argsort(x))])
    compiled = ag.jit(ag.jacobian(ranks))
    for x in np.array([3.0, 1.0, 2.0]), np.array([1.0, 3.0, 2.0]):
        assert np.array_equal(compiled(x), np.eye(3)[np.argsort(x)])
    with pytest.raises(TypeError, match="no options"):
        ranks(x, axis=0)


def test_a_pullback_that_takes_no_nodes_gives_a_tall_jacobian_and_says_what_it_cannot():
    expm = ag.define_array_op(
        "expm", scipy.linalg.expm, lambda g, y, a: scipy.linalg.expm_frechet(a.T, g)[1]
    )
    assert np.allclose(ag.jacobian(lambda t: expm(t * np.eye(3)))(1.0), np.e * np.eye(3))
    with pytest.raises(TypeError, match=r"expm failed on nodes.*second derivatives"):
        ag.hessian(lambda t: expm(t * np.eye(3)).sum())(1.0)


def test_compiled_code_refuses_a_shape_that_values_have_changed():
    positive = ag.define_array_op("positive", lambda x: x[x > 0], None)
    mean = ag.jit(lambda x: ag.mean(positive(x)))
    assert (mean(np.array([1.0, -1, 2])), mean(np.array([-1.0, 3, 5]))) == (1.5, 4)
    with pytest.raises(ValueError, match=r"positive gave shape \(3,\), but \(2,\)"):
        mean(np.ones(3))
