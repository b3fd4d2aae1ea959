import numpy as np
import pytest

import autograd_lite as ag


@pytest.mark.parametrize(
    ("f", "is_joined"),
    [
        (lambda x: sum(ag.sin(x[:, t]) * x[:, t] for t in range(4)), True),
        (lambda x: ag.sin(x[:, :1]) * x[:, 1:3].sum(1, keepdims=True) * x[..., -1:] + x, True),
        (lambda x: ag.sin(x[:, :3]) * x[:, 1:], False),
        (lambda x: ag.sin(x[:, ::2]) * x[:, 1::2], False),
        (lambda x: ag.sin(x[0]) * x[:, 0].sum(), False),
    ],
)
def test_slices_that_cover_an_axis_have_their_gradients_joined(f, is_joined):
    slope, x = ag.grad(lambda x: ag.sum(f(x))), np.arange(8.0).reshape(2, 4)
    compiled = ag.jit(slope)
    np.testing.assert_allclose(compiled(x), slope(x))
    assert ("scatter" not in compiled.source) == is_joined
