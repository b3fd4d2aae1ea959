"""Files that were changed after they were saved, and where files go."""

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
