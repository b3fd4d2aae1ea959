import pickle

import numpy as np
import pytest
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
