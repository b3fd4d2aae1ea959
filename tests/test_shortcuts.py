"""The quick backward loop leaves every node as the engine's own loop does."""

import operator
import random

import numpy as np
import pytest

import autograd_lite as ag
from autograd_lite import shortcuts
from autograd_lite.nodes import guards


class Subclass(ag.Value):
    pass


MOVES = [
    operator.add,
    operator.sub,
    operator.mul,
    lambda a, b: 0.5 * a,
    lambda a, b: Subclass(a) * b,
    lambda a, b: ag.sqrt(ag.relu(a)),
    lambda a, b: a / (2.0 + ag.sin(b)),
    lambda a, b: a.detach() + b,
    lambda a, b: ag.Value(ag.where(a, b, 1.0)),
    lambda a, b: ag.Value(ag.stack([a, b]).mean()),
]


def gradients_after_each_pass(seed):
    choose = random.Random(seed).choice
    nodes, found = [ag.Value(0.3), ag.Value(0.0), Subclass(-0.7), ag.Value(1.1)], []
    for _ in range(4):
        for _ in range(15):
            nodes.append(ag.tanh(choose(MOVES)(choose(nodes), choose(nodes[-5:]))))
        root = nodes[-1] + nodes[-2] * ag.Value(2.0)
        choose(nodes).requires_grad ^= True
        choose(nodes).data += 1.0
        choose(nodes).label = "x"
        root.backward()
        found += [x.grad for x in nodes]
    return found


@pytest.mark.parametrize("seed", range(40))
def test_both_loops_agree_while_nodes_are_frozen_changed_and_used_again(seed, monkeypatch):
    monkeypatch.setattr(guards, "unguarded_backward", shortcuts._general_backward)
    expected = gradients_after_each_pass(seed)
    monkeypatch.setattr(guards, "unguarded_backward", shortcuts._backward_on_floats)
    assert np.any(expected)
    np.testing.assert_array_equal(gradients_after_each_pass(seed), expected)
