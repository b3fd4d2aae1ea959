import numpy as np
import pytest

import autograd_lite as ag
from autograd_lite.ops.singular import nuclear_norm

TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
TIED = [
    np.eye(2),
    np.diag([1, 1 + 1e-9]),
    TURN,
    TURN[:2],
    2 * TURN[:, :2],
    np.stack([TURN.T[:2]] * 2),
]


@pytest.mark.parametrize("a", TIED)
def test_the_nuclear_norm_is_smooth_where_singular_values_tie(a):
    def f(a):
        return ag.sum(nuclear_norm(a) ** 2)

    assert f(a) == pytest.approx(np.sum(np.linalg.norm(a, "nuc", (-2, -1)) ** 2))
    for function in f, ag.grad(f), ag.grad(lambda a: ag.sum(ag.sin(ag.grad(f)(a)))):
        assert ag.gradcheck(function, a).status == "ok"


def test_its_hessian_at_the_identity_is_exact():
    hessian = ag.hessian(lambda a: np.linalg.norm(a, "nuc"))(np.eye(2))
    np.testing.assert_allclose(hessian[0, 1], [[0, 0.5], [-0.5, 0]], atol=1e-15)
