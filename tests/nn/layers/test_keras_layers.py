import json
import pickle

import numpy as np
import pytest

import nn
from nn.saving.format import FIELDS
from tests.nn.layers.keras_cases import CASES, RECORD, problem, run
from tests.nn.saving.test_saving import objects_in

RECORDED = json.loads(RECORD.read_text())


@pytest.mark.parametrize("name", CASES)
def test_predictions_losses_and_weights_match_keras(name, backend):
    ours, theirs = run(nn, name, backend=backend), RECORDED[name]
    assert ours.keys() == theirs.keys()
    for key in theirs:
        np.testing.assert_allclose(ours[key], theirs[key], rtol=1e-4, atol=1e-5, err_msg=key)


@pytest.mark.parametrize("name", CASES)
def test_training_resumes_exactly_after_saving_or_pickling(name, tmp_path):
    def train(model):
        model.fit(x, y, 4, verbose=0)
        return model.get_weights()

    model, x, y = problem(nn, name, backend="eager")
    train(model)
    model.save(path := tmp_path / "model.npz")
    own = {"Attending": type(model.layers[-3])} if "attention" in name else {}
    twins = [nn.load_model(path, own)] + ([] if own else [pickle.loads(pickle.dumps(model))])
    expected = train(model)
    for twin in twins:
        np.testing.assert_equal(train(twin), expected)
    for kind, attributes in objects_in(json.loads(str(np.load(path)["description"]))):
        assert kind in own or set(attributes) <= {x.rstrip("?") for x in FIELDS[kind]}, kind
