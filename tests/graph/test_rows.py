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
        (lambda y, p: ag.sum(y - p) / (len(p) if len(p) != 32 else 1), 31),
        (lambda y, p: ag.sum(y - p) * (1 if len(p) == 37 else 0.5), 36),
        (lambda y, p: ag.sum(y - p) * (1 if len(p) == 256 else 0.5), 255),
    ],
)
def test_a_rule_that_holds_only_for_some_rows_says_for_how_many(loss, most):
    model, rows = line(), np.ones((most + 1, 1))
    rules = nn.derive(model, loss)
    assert str(rules).splitlines()[0] == f"Forward, for n ≤ {most}" + (
        f", as checked for n ≤ 64 and n = {most}" if most > 64 else ""
    )
    value, _ = backprop_of(rules)(rows[1:], rows[1:], model.get_weights())
    assert value == pytest.approx(loss(rows[1:], model(rows[1:])).item())
    with pytest.raises(ValueError, match=f"up to {most} rows"):
        backprop_of(rules)(rows, rows, model.get_weights())
    with pytest.raises(ValueError, match=f"at most {most}"):
        nn.explain(model, rows, rows, loss)


@pytest.mark.parametrize(
    ("loss", "heading"),
    [
        (
            lambda y, p: ag.sum(y - p) / min(len(p), 10**7),
            "Forward, as checked for n ≤ 64 and n = 100000",
        ),
        (
            lambda y, p: ag.sum(y - p) / max(len(p), 2),
            "Forward, for n ≥ 2, as checked for n ≤ 64 and n = 100000",
        ),
        (lambda y, p: ag.mean((y - p).squeeze()), "Forward"),
        (lambda y, p: ag.sum(y - p) if len(p) > 1 else ag.sum(abs(y - p)), "Forward, for n ≥ 2"),
        (lambda y, p: ag.sum(y - p) * (2 if len(p) == 4 else 1), "Forward, for n ≥ 5"),
    ],
)
def test_only_code_that_counts_the_rows_itself_gets_a_condition(loss, heading):
    assert str(nn.derive(line(), loss)).splitlines()[0] == heading


def test_code_that_counts_the_rows_refuses_more_than_were_checked():
    model, rows = line(), np.ones((300_000, 1))
    backprop = backprop_of(nn.derive(model, lambda y, p: ag.sum(y - p) / min(len(p), 200_000)))
    with pytest.raises(ValueError, match="checked on up to 100000 rows"):
        backprop(rows, rows, model.get_weights())
    backprop = backprop_of(nn.derive(model, lambda y, p: ag.mean(y - p)))
    assert backprop(rows, rows, model.get_weights())[1][1] == pytest.approx(-1)
    assert "as checked for n <= 64 and n = 100000" in backprop.__doc__


def test_explain_checks_the_very_number_of_rows_that_it_is_given():
    rows = np.ones((77, 1))
    with pytest.raises(ValueError, match=r"something else with 77 rows.*at most 64"):
        nn.explain(line(), rows, rows, lambda y, p: ag.sum(y - p) * (2 if len(p) == 77 else 1))
