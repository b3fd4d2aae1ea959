"""What holds for every graph, tested with the tools that users get."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import autograd_lite as ag
from autograd_lite import testing

CLOSE = {"rtol": 1e-9, "atol": 1e-10}
shapes = testing.broadcastable_shapes(2)


def arrays_of(shapes):
    return st.tuples(*map(testing.arrays, shapes))


points = shapes.flatmap(arrays_of)
point_pairs = shapes.flatmap(lambda drawn: st.tuples(arrays_of(drawn), arrays_of(drawn)))


def loss_and_gradients(graph):
    return ag.value_and_grad(lambda a, b: ag.sum(graph(a, b)), (0, 1))


def assert_same(ours, theirs):
    for one, other in zip([ours[0], *ours[1]], [theirs[0], *theirs[1]]):
        assert np.shape(one) == np.shape(other)
        assert_allclose(one, other, **CLOSE)


@given(testing.graphs(), points)
def test_gradients_agree_with_finite_differences(graph, point):
    assert ag.gradcheck(graph, *point).status == "ok"


@given(testing.graphs(kinks=True, elementwise=True), testing.arrays((2, 3)))
def test_values_tensors_and_compiled_scalars_agree(graph, rows):
    f = loss_and_gradients(graph)
    compiled = ag.jit(f)
    on_tensors = np.array(f(*rows)[1])
    for a, b, expected in zip(*rows.tolist(), on_tensors.T):
        assert_allclose(f(a, b)[1], expected, **CLOSE)
        assert_same(compiled(a, b), f(a, b))


@given(testing.graphs(kinks=True), point_pairs)
def test_numpy_code_agrees_with_eager_away_from_the_traced_point(graph, pair):
    f = loss_and_gradients(graph)
    compiled = ag.jit(f)
    for point in pair:
        assert_same(compiled(*point), f(*point))


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
@settings(max_examples=settings().max_examples // 2)
@given(testing.graphs(kinks=True), point_pairs)
def test_c_code_agrees_with_eager_away_from_the_traced_point(graph, pair):
    f = loss_and_gradients(graph)
    compiled = ag.jit(f, backend="c")
    for point in pair:
        assert_same(compiled(*point), f(*point))


@settings(max_examples=settings().max_examples // 2)
@given(testing.graphs(kinks=True), testing.arrays((2, 2, 120)), st.booleans())
def test_batched_scalars_agree_with_eager(graph, pair, as_lists):
    f = ag.value_and_grad(lambda a, b: sum(map(graph, a, b)), (0, 1))
    compiled = ag.jit(f)
    for point in pair.tolist() if as_lists else pair:
        assert_same(compiled(*point), f(*point))


@given(testing.graphs(1), testing.graphs(1), testing.arrays(3), testing.arrays(2))
def test_the_gradient_is_linear(f, g, x, factors):
    a, b = factors
    slope_f, slope_g = (ag.grad(lambda x, h=h: ag.sum(h(x)))(x) for h in (f, g))
    both = ag.grad(lambda x: a * ag.sum(f(x)) + b * ag.sum(g(x)))(x)
    assert_allclose(both, a * slope_f + b * slope_g, **CLOSE)


@given(testing.graphs(kinks=True), point_pairs, st.data())
def test_pushing_forward_is_the_transpose_of_pulling_back(graph, pair, data):
    x, v = pair
    value, pushed = ag.jvp(lambda x: graph(*x), x, v)
    u = data.draw(testing.arrays(np.shape(value)))
    pulled = ag.vjp(lambda x: graph(*x), x, u)[1]
    assert_allclose(np.vdot(u, pushed), sum(map(np.vdot, pulled, v)), **CLOSE)


@given(testing.graphs(), testing.arrays((2, 2)))
def test_hessians_are_symmetric(graph, x):
    hessian = ag.hessian(lambda x: ag.sum(graph(*x)))(x).reshape(4, 4)
    assert_allclose(hessian, hessian.T, **CLOSE)


@given(testing.graphs(kinks=True), points)
def test_inputs_are_never_changed(graph, point):
    before = [array.copy() for array in point]
    nodes = [ag.Tensor(array) for array in point]
    ag.sum(graph(*nodes)).backward()
    ag.jit(loss_and_gradients(graph))(*point)
    for array, node, original in zip(point, nodes, before):
        assert_array_equal(array, original)
        assert_array_equal(node.data, original)
