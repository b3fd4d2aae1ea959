import numpy as np
import pytest
from hypothesis import given

import autograd_lite as ag
from autograd_lite import testing


def test_a_right_gradient_holds_and_a_wrong_one_is_shrunk():
    testing.check_gradients(lambda a, b, c: ag.tanh(a @ b).sum() * c, (2, 3), (3,), ())
    testing.check_gradients(ag.log, (20, 20), low=0.1)
    with pytest.raises(ag.GradientError, match=r"arguments were \[1, 1, 1\]"):
        testing.check_gradients(lambda x: (x**3).sum(), (3,), gradient=lambda x: 2 * x**2)


def test_a_rule_that_is_wrong_only_below_zero_is_found():
    leaky = ag.define_op("leaky", lambda x: ag.maximum(x, 0.1 * x), lambda y, x: x > 0)
    with pytest.raises(ag.GradientError, match="op leaky"):
        testing.check_gradients(leaky, (2,))


def test_a_test_that_checked_nothing_does_not_pass():
    with pytest.raises(ValueError, match="Nothing was checked"):
        testing.check_gradients(ag.log, (), high=-1)


@given(testing.arrays((2, 2), -1, 2), testing.arrays(100), testing.broadcastable_shapes(3))
def test_drawn_inputs_are_as_promised(small, large, shapes):
    assert small.shape == (2, 2) and -1 <= small.min() <= small.max() <= 2
    assert np.abs(small).min() > 0.01 and len(set(large)) > 10
    assert len(shapes) == 3 and len(np.broadcast_shapes(*shapes)) <= 3


@given(testing.graphs(kinks=True))
def test_a_graph_prints_as_the_code_that_it_runs(graph):
    namespace = {"ag": ag}
    exec(repr(graph), namespace)
    assert namespace["f"](0.3, -1.2) == graph(0.3, -1.2)
