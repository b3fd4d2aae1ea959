"""Files that each release wrote, with the numbers that they must still give."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import nn

RELEASES = sorted((Path(__file__).parent / "released").iterdir())


def expected_of(release):
    return json.loads((release / "expected.json").read_text())


def unpickled(path):
    return pickle.loads(path.read_bytes())


class SelfAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiHeadAttention(2, 2)

    def call(self, x):
        return self.attention(x, x)


MODELS = [
    path for x in RELEASES for name in expected_of(x)["models"] for path in x.glob(f"{name}.*")
]


@pytest.mark.parametrize("path", sorted(MODELS), ids=lambda x: f"{x.parent.name}/{x.name}")
def test_a_model_predicts_evaluates_and_trains_on(path):
    expected = expected_of(path.parent)
    recorded = expected["models"][path.stem]
    x = recorded.get("x", expected["x"])
    if path.suffix == ".npz":
        model = nn.load_model(path, {"SelfAttention": SelfAttention})
    else:
        model = unpickled(path)
    assert model.backend == "auto"
    assert_allclose(model.predict(x), recorded["predictions"], rtol=1e-5, atol=1e-7)
    scores = model.evaluate(x, recorded["y"], return_dict=True)
    assert scores == pytest.approx(recorded["evaluation"], rel=1e-5)
    model.fit(x, recorded["y"], batch_size=4, epochs=2, verbose=0)
    later = recorded["weights_after_two_more_epochs"]
    for weight, right in zip(model.get_weights(), later, strict=True):
        assert_allclose(weight, right, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("release", RELEASES)
def test_a_graph_gives_its_gradients(release):
    v, t, root = unpickled(release / "graph.pickle")
    root.backward()
    recorded = expected_of(release)["graph"]
    assert (root.item(), v.grad) == pytest.approx((recorded["value"], recorded["v_grad"]))
    assert_allclose(t.grad, recorded["t_grad"])


@pytest.mark.parametrize("release", RELEASES)
def test_a_perceptron_keeps_its_weights(release):
    perceptron = unpickled(release / "perceptron.pickle")
    assert_allclose(perceptron.w, expected_of(release)["perceptron_w"])
    assert perceptron.predict(np.ones((1, len(perceptron.w) - 1))).shape == (1,)
