import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import autograd_lite as ag
import nn
from nn.saving.format import FIELDS

X = np.linspace(-1, 1, 24).reshape(6, 2, 2)
Y = np.arange(6) % 3
RECORDED = Path(__file__).parent / "recorded"


def model_with_every_part():
    nn.utils.set_random_seed(3)
    shared = nn.Dense(4, "tanh", kernel_regularizer=nn.regularizers.L2(0.1), name='a"; import os #')
    layers = [nn.Input((2, 2)), nn.Flatten(), shared, nn.Dropout(0.2), nn.Residual(shared)]
    layers += [nn.Dense(3, None, False, kernel_initializer="he_normal"), nn.Activation("softmax")]
    model = nn.Sequential(layers)
    optimizer = nn.optimizers.Adam(nn.optimizers.schedules.CosineDecay(0.1, 10))
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model


def train(model, epochs=2):
    model.fit(X, Y, 4, epochs, verbose=0)
    return model


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def test_training_resumes_exactly_after_saving_or_pickling(path):
    expected = train(model_with_every_part(), 4).get_weights()
    half = train(model_with_every_part())
    half.save(path)
    for twin in nn.models.load_model(path), pickle.loads(pickle.dumps(half)):
        np.testing.assert_equal(train(twin).get_weights(), expected)


def test_a_file_of_format_1_loads_whole():
    """The file is `train(model_with_every_part())` as format 1 wrote it. Never write it again."""
    expected = json.loads((RECORDED / "format_1.json").read_text())
    model = nn.load_model(RECORDED / "format_1.npz")
    np.testing.assert_allclose(model.predict(X), expected["predictions"], rtol=1e-5)
    np.testing.assert_allclose(train(model).evaluate(X, Y), expected["resumed"], rtol=1e-4)


@pytest.mark.parametrize("optimizer", ["sgd", "rmsprop"])
@pytest.mark.parametrize("loss", ["huber", "mae", "half_squared_error"])
def test_an_unbuilt_model_saves_with_its_settings(path, optimizer, loss):
    model = nn.Sequential([nn.Dense(1, "elu", dtype="float64")])
    model.compile(optimizer, loss)
    model.save(path)
    loaded = nn.load_model(path)
    assert type(loaded.loss) is type(model.loss) and type(loaded.optimizer) is type(model.optimizer)
    assert loaded.predict([[1.0]]).dtype == "float64"


def wave(a):
    return ag.sin(a)


class Mine(nn.Model):
    def __init__(self):
        self.dense, self.scale = nn.Dense(1, wave), ag.Tensor(2.0)

    def call(self, x):
        return self.scale * self.dense(x)


def test_users_own_objects_are_asked_for_by_name(path):
    model = Mine()
    expected = model.predict(X)
    model.save(path)
    with pytest.raises(ValueError, match=r"custom_objects=\{'Mine'"):
        nn.load_model(path)
    np.testing.assert_equal(nn.load_model(path, {"Mine": Mine, "wave": wave}).predict(X), expected)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    model = model_with_every_part()
    model.save(path)
    before = path.read_bytes()

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        train(model).save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def rewritten(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **{**arrays, "description": change(str(arrays["description"]))})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "truncated"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: np.savez(path, weights=np.ones(3)), "another program"),
        (lambda path: path.write_bytes(pickle.dumps([1])), "another program"),
        (
            lambda path: rewritten(path, lambda x: x.replace('"version": 2', '"version": 3')),
            "later",
        ),
        (lambda path: rewritten(path, lambda x: x[:99]), "damaged"),
        (
            lambda path: rewritten(path, lambda x: x.replace("nn.Sequential", "os.system")),
            "not part",
        ),
    ],
)
def test_a_bad_file_is_named_with_what_is_wrong(path, spoil, message):
    model_with_every_part().save(path)
    spoil(path)
    with pytest.raises(ValueError, match=rf"model\.npz.*{message}"):
        nn.load_model(path)


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_keras_s_formats_point_to_get_weights(tmp_path, name):
    for action in model_with_every_part().save, nn.load_model:
        with pytest.raises(ValueError, match="get_weights"):
            action(tmp_path / name)


def objects_in(entry):
    if isinstance(entry, dict) and "object" in entry:
        yield entry["object"]
    if isinstance(entry, dict | list):
        for inner in entry.values() if isinstance(entry, dict) else entry:
            yield from objects_in(inner)


def test_no_attribute_enters_the_format_by_accident(path):
    train(model_with_every_part()).save(path)
    found = list(objects_in(json.loads(str(np.load(path)["description"]))))
    assert len(found) > 10
    for name, attributes in found:
        assert set(attributes) <= {field.rstrip("?") for field in FIELDS[name]}, name


def test_a_missing_field_is_named(path):
    model_with_every_part().save(path)
    rewritten(path, lambda x: x.replace('"units"', '"width"'))
    with pytest.raises(ValueError, match="Dense has no units"):
        nn.load_model(path)
