"""Read the arrays of a .npz one at a time, or only their headers."""

from __future__ import annotations

import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from autograd_lite.core.floats import Array

_NPY: Any = np.lib.format  # NumPy 2.2 and earlier give it no types
_LONGEST_TEXT = 2**26  # bytes, unless the file itself is longer


class Damaged(Exception):
    """The bytes of the file are not what they claim to be."""


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's parser raise a dozen kinds between them
        raise Damaged(error) from error


class Archive:
    """An open .npz file. Each method raises `Damaged` if its bytes are not in order."""

    @_reading()
    def __init__(self, file: IO[bytes]) -> None:
        self.size = file.seek(0, os.SEEK_END)
        self.zip = zipfile.ZipFile(file)

    @property
    def is_compressed(self) -> bool:
        """We never compress a file, so a compressed one has been through another program."""
        return any(member.compress_type != zipfile.ZIP_STORED for member in self.zip.infolist())

    @_reading()
    def text(self, key: str) -> str:
        """Read the text with this key, or return "" if there is none."""
        if f"{key}.npy" not in self.zip.namelist():
            return ""
        if self.zip.getinfo(f"{key}.npy").file_size > max(_LONGEST_TEXT, self.size):
            raise ValueError(f"its {key} is too long to be a model's")
        self.blank(key, kinds="USbiuf")
        return str(self.array(key))

    @_reading()
    def blank(self, key: str, kinds: str = "biuf") -> Array:
        """Check an array's header, and return an array like it that takes no memory."""
        with self.zip.open(f"{key}.npy") as member:
            _NPY.read_magic(member)
            shape, _, dtype = _NPY.read_array_header_1_0(member)
            length = member.tell() + math.prod(shape) * dtype.itemsize
        if dtype.kind not in kinds or length != self.zip.getinfo(f"{key}.npy").file_size:
            raise ValueError(f"{key} does not hold {shape} numbers")
        return np.broadcast_to(np.zeros((), dtype), shape)

    @_reading()
    def array(self, key: str) -> Array:
        """Unpack an array whose header has been checked."""
        with self.zip.open(f"{key}.npy") as member:
            return np.asarray(_NPY.read_array(member, allow_pickle=False))
