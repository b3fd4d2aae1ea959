import numpy as np
import pytest

import autograd_lite as ag
import nn


@pytest.mark.parametrize("name", ["backprop", "np", "lambda", "len", "times", "x", "n"])
def test_a_weight_may_have_a_name_that_the_printed_code_needs(name):
    class Scaled(nn.Module):
        def build(self, input_shape):
            self.scale = self.add_weight(shape=(1,), initializer="ones", name=name)

        def call(self, x):
            return ag.sqrt(x * self.scale)

    exec(nn.derive(nn.Sequential([nn.Input(1), Scaled()]), "mse").python(), module := {})
    loss, gradients = module["backprop"](np.array([[1.0], [3.0]]), np.zeros((2, 1)), [np.ones(1)])
    assert (loss, gradients[0].item()) == pytest.approx((2, 2))
