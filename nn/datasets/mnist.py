"""MNIST's handwritten digits (LeCun and Cortes, CC BY-SA 3.0)."""

from __future__ import annotations

import hashlib
import os
import zipfile
import zlib
from pathlib import Path

import numpy as np

from autograd_lite.core.files import replacing
from autograd_lite.core.floats import Array

__all__ = ["load_data"]

URL = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz"
SHA256 = "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"


def load_data(
    path: str | os.PathLike[str] | None = None,
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """Return `(x_train, y_train), (x_test, y_test)`: 28 × 28 images and their digits, as uint8.

    Reads the file at `path` or, with no path, Keras's copy, which is downloaded once into
    `$XDG_CACHE_HOME/autograd-lite` or `~/.cache/autograd-lite`.
    """
    source = _cached() if path is None else Path(path).expanduser()
    if not source.exists():
        raise FileNotFoundError(
            f"There is no file {source}. Here `path` is a file that you already have, and not a "
            "name for the download, as it is in Keras. To download MNIST, call load_data()."
        )
    with source.open("rb") as file:
        try:
            data = np.load(file, allow_pickle=False)
            return (data["x_train"], data["y_train"]), (data["x_test"], data["y_test"])
        except (ValueError, LookupError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(
                f"{source} is not a whole .npz file with the arrays x_train, y_train, x_test and "
                f"y_test. Get one from {URL}."
            ) from error


def _cached() -> Path:
    from http.client import HTTPException
    from urllib.request import urlopen

    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "autograd-lite")
    cache = cache.expanduser()
    target = cache / "mnist.npz"
    if target.exists() and hashlib.sha256(target.read_bytes()).hexdigest() == SHA256:
        return target
    advice = "Try again, or fetch the file some other way and pass its path to load_data."
    try:
        with urlopen(URL, timeout=60) as response:
            content = response.read()
    except (OSError, HTTPException) as error:
        raise OSError(f"Could not download {URL} ({error}). {advice}") from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise OSError(f"The download from {URL} has the wrong checksum, and was not kept. {advice}")
    cache.mkdir(parents=True, exist_ok=True)
    with replacing(target) as file:
        file.write(content)
    return target
