import pytest

import autograd_lite as ag
import nn


@pytest.mark.parametrize(
    "loss",
    [
        lambda y, p: ag.sum(y - p) / min(len(p), 32),
        lambda y, p: ag.sum(y - p) if len(p) < 100 else ag.mean(y - p),
    ],
)
def test_no_rule_is_printed_that_holds_only_for_a_few_rows(loss):
    with pytest.raises(ValueError, match="changes with the number of rows"):
        nn.derive(nn.Sequential([nn.Input(1), nn.Dense(1)]), loss)
