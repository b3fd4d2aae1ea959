import functools
import hashlib
import http.server
import threading

import numpy as np
import pytest

from nn.datasets import mnist

ARRAYS = {
    name: np.full(3, at, "uint8")
    for at, name in enumerate(["x_train", "y_train", "x_test", "y_test"])
}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A small stand-in for the file, behind a server on loopback."""
    np.savez(path := tmp_path / "mnist.npz", **ARRAYS)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(mnist, "URL", f"http://127.0.0.1:{server.server_port}/mnist.npz")
        monkeypatch.setattr(mnist, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield path
        server.shutdown()


def test_it_is_downloaded_once_and_again_if_the_cache_is_damaged(served):
    expected = np.reshape(list(ARRAYS.values()), (2, 2, 3))
    np.testing.assert_array_equal(mnist.load_data(served), expected)
    np.testing.assert_array_equal(mnist.load_data(), expected)
    (served.parent / "cache" / "autograd-lite" / "mnist.npz").write_bytes(b"PK")
    np.testing.assert_array_equal(mnist.load_data(), expected)
    served.unlink()
    np.testing.assert_array_equal(mnist.load_data(), expected)


def test_a_wrong_or_failed_download_is_not_kept(served):
    served.write_bytes(b"something else")
    with pytest.raises(OSError, match="checksum"):
        mnist.load_data()
    with pytest.raises(ValueError, match="x_train"):
        mnist.load_data(served)
    served.unlink()
    with pytest.raises(OSError, match="404"):
        mnist.load_data()
    assert not (served.parent / "cache").exists()


def test_a_path_to_no_file_says_how_to_download(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"call load_data\(\)"):
        mnist.load_data(path=tmp_path / "mnist.npz")
