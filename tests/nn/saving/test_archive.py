"""Files that were changed after they were saved, and where files go."""

import json
import shutil
import stat
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import nn

RELEASED = Path(__file__).parent / "released" / "b6b1aae"


class Scale(nn.Module):
    def build(self, input_shape):
        self.factors = self.add_weight(input_shape[1:], "ones")

    def call(self, x):
        return x * self.factors


def load(path):
    return nn.load_model(path, {"Scale": Scale})


@pytest.fixture
def model():
    model = nn.Sequential([nn.Input(3), nn.Dense(2), Scale()])
    model.compile("adam", "mse")
    model.fit(np.eye(3), np.ones((3, 2)), verbose=0)
    return model


@pytest.fixture(params=["new", "released"])
def path(request, model, tmp_path):
    path = tmp_path / "model.npz"
    if request.param == "new":
        model.save(path)
    else:
        shutil.copy(RELEASED / "adam.npz", path)
    return path


def arrays_in(path):
    with np.load(path) as archive:
        return dict(archive)


@pytest.mark.parametrize(
    "change", [lambda a: a[None], lambda a: np.append(a, a, -1), lambda a: a.astype(str)]
)
def test_every_array_is_checked_against_the_description(path, change):
    arrays = arrays_in(path)
    for key in arrays.keys() - {"description"}:
        np.savez(path, **{**arrays, key: change(arrays[key])})
        with pytest.raises(ValueError, match=rf"model\.npz.*{key}"):
            load(path)


@pytest.mark.parametrize("key", ["array_1", "unused"])
def test_an_array_of_the_wrong_size_is_never_read(path, key):
    np.savez_compressed(path, **{**arrays_in(path), key: np.zeros(2_000_000)})
    load(RELEASED / "adam.npz")  # so that first imports are not counted
    tracemalloc.start()
    try:
        if key == "unused":
            load(path)
        else:
            with pytest.raises(ValueError, match="shape"):
                load(path)
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()


def rewrite(path, arrays, change=lambda description: None, save=np.savez):
    """Replace some arrays, and make the table of shapes agree with them."""
    old = arrays_in(path)
    description = json.loads(str(old["description"]))
    description["shapes"] |= {key: array.shape for key, array in arrays.items()}
    change(description)
    save(path, **old | arrays | {"description": json.dumps(description)})


def refused_in_little_memory(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            load(path)
        return tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "layer", [nn.Dense(1), nn.Embedding(2, 1), nn.Conv1D(1, 1), nn.LSTM(1), nn.LayerNormalization()]
)
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_weight_is_checked_against_its_layer_before_it_is_unpacked(layer, save, tmp_path):
    nn.Sequential([nn.Input((2, 2)), layer]).save(path := tmp_path / "model.npz")
    load(path)
    rewrite(path, {"array_0": np.zeros((2000, 1000), "float32")}, save=save)
    assert refused_in_little_memory(path, f"the layer {layer.name} needs")


def test_a_file_of_format_1_is_checked_against_its_layers_too(tmp_path):
    path = shutil.copy(RELEASED.parent / "fa91343" / "adam.npz", tmp_path)
    load(path)
    rewrite(path, {"array_0": np.zeros((2000, 1000), "float32")}, save=np.savez_compressed)
    assert refused_in_little_memory(path, "the layer")


def test_any_other_array_may_not_unpack_to_far_more_than_the_file(model, tmp_path):
    model.save(path := tmp_path / "model.npz")
    load(path)
    rewrite(path, {"array_2": np.zeros(2_000_000)}, save=np.savez_compressed)
    assert refused_in_little_memory(path, "would unpack to 16,")


def as_format_1(description):
    description.update(version=1, resized=None)


def as_the_first_release(description):
    del description["shapes"]
    as_format_1(description)


@pytest.mark.parametrize("width", [2, 6])
@pytest.mark.parametrize("change", [len, as_format_1, as_the_first_release])
def test_a_model_that_was_pruned_or_grown_opens_whole(width, change, tmp_path):
    model = nn.Sequential([nn.Input(3), first := nn.Dense(4), last := nn.Dense(1)])
    model.compile("adam", "mse")
    model.fit(np.eye(3), np.ones(3), verbose=0)
    kept = np.arange(width) % 4
    first.kernel.data, first.bias.data = first.kernel.data[:, kept], first.bias.data[kept]
    last.kernel.data = last.kernel.data[kept]
    model.save(path := tmp_path / "model.npz")
    rewrite(path, {}, change)
    np.testing.assert_equal(load(path).get_weights(), model.get_weights())


def test_a_damaged_byte_is_noticed_or_does_no_harm(path):
    expected = load(path).get_weights()
    np.savez_compressed(path, **arrays_in(path))
    whole = path.read_bytes()
    for at in range(0, len(whole), 23):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        try:
            np.testing.assert_equal(load(path).get_weights(), expected)
        except ValueError as error:
            assert "model.npz" in str(error)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_over_a_file_keeps_its_mode(model, tmp_path, mode):
    path = tmp_path / "model.npz"
    path.touch()
    path.chmod(mode)
    model.save(path)
    assert stat.S_IMODE(path.stat().st_mode) == mode


def test_a_tilde_is_the_home_folder(model, tmp_path, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    model.save("~/model.npz")
    np.testing.assert_equal(load("~/model.npz").get_weights(), model.get_weights())
    checkpoint = nn.callbacks.ModelCheckpoint("~/runs/{epoch}.npz")
    model.fit(np.eye(3), np.ones((3, 2)), verbose=0, callbacks=[checkpoint])
    assert (tmp_path / "model.npz").exists() and (tmp_path / "runs" / "1.npz").exists()
    np.savez(tmp_path / "digits.npz", x_train=[1], y_train=[2], x_test=[3], y_test=[4])
    assert nn.datasets.mnist.load_data("~/digits.npz")[1] == ([3], [4])
