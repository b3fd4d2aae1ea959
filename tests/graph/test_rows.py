import numpy as np
import pytest

import autograd_lite as ag
import nn
from tests.nn.teaching.test_model_rules import backprop_of


def line():
    return nn.Sequential([nn.Input(1), nn.Dense(1, dtype="float64")])


@pytest.mark.parametrize(
    ("loss", "most"),
    [
        (lambda y, p: ag.sum(y - p) / min(len(p), 32), 32),
        (lambda y, p: ag.sum(y - p) / min(len(p), 1000), 1000),
        (lambda y, p: ag.sum(y - p) / max(len(p), 5000), 5000),
        (lambda y, p: ag.sum(y - p) if len(p) < 100 else ag.mean(y - p), 99),
    ],
)
def test_a_rule_that_holds_only_for_some_rows_says_for_how_many(loss, most):
    model, rows = line(), np.ones((most + 1, 1))
    rules = nn.derive(model, loss)
    assert str(rules).startswith(f"Forward, for n ≤ {most}\n")
    value, _ = backprop_of(rules)(rows[1:], rows[1:], model.get_weights())
    assert value == pytest.approx(loss(rows[1:], model(rows[1:])).item())
    with pytest.raises(ValueError, match=f"up to {most} rows"):
        backprop_of(rules)(rows, rows, model.get_weights())
    with pytest.raises(ValueError, match=f"at most {most}"):
        nn.explain(model, rows, rows, loss)


@pytest.mark.parametrize(
    ("loss", "heading"),
    [
        (lambda y, p: ag.sum(y - p) / min(len(p), 10**7), "Forward, as checked for n ≤ 100000"),
        (
            lambda y, p: ag.sum(y - p) / max(len(p), 2),
            "Forward, for n ≥ 2, as checked for n ≤ 100000",
        ),
        (lambda y, p: ag.mean((y - p).squeeze()), "Forward"),
    ],
)
def test_only_code_that_counts_the_rows_itself_gets_a_condition(loss, heading):
    assert str(nn.derive(line(), loss)).splitlines()[0] == heading
