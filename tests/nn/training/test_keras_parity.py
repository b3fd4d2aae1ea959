import json

import numpy as np
import pytest

import nn
from tests.nn.training.keras_cases import CASES, RECORD, run

RECORDED = json.loads(RECORD.read_text())


def assert_matches_keras(name, backend):
    ours, theirs = run(nn, **CASES[name], backend=backend), RECORDED[name]
    assert ours.keys() == theirs.keys()
    # Keras compares a logit with 0.5, as if it were a probability.
    for key in [x for x in theirs if not (name == "loss binary logits" and "accuracy" in x)]:
        np.testing.assert_allclose(ours[key], theirs[key], rtol=1e-4, atol=1e-5, err_msg=key)


@pytest.mark.parametrize("backend", ["numpy", "eager"])
@pytest.mark.parametrize("name", CASES)
def test_history_and_weights_match_keras(name, backend):
    assert_matches_keras(name, backend)


@pytest.mark.parametrize("name", ["activation elu", "optimizer cosine", "loss sparse"])
def test_so_do_those_of_the_c_back_end(name, c_compiler):
    assert_matches_keras(name, "c")
