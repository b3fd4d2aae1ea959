"""Read the arrays of a .npz one at a time, and only those whose header is as expected."""

from __future__ import annotations

import math
import os
import zipfile
from collections.abc import Iterator, Sequence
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


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    _NPY.read_magic(member)
    shape, _, dtype = _NPY.read_array_header_1_0(member)
    return shape, dtype


class Archive:
    @_reading()
    def __init__(self, file: IO[bytes]) -> None:
        self.size = file.seek(0, os.SEEK_END)
        self.zip = zipfile.ZipFile(file)

    @_reading()
    def text(self, key: str) -> str:
        """Empty if there is none."""
        if f"{key}.npy" not in self.zip.namelist():
            return ""
        if self.zip.getinfo(f"{key}.npy").file_size > max(_LONGEST_TEXT, self.size):
            raise ValueError(f"its {key} is too long to be a model's")
        return str(self.array(key, None, kinds="USbiuf"))

    @_reading()
    def shape(self, key: str) -> tuple[int, ...]:
        with self.zip.open(f"{key}.npy") as member:
            return _header(member)[0]

    @_reading()
    def array(self, key: str, shape: Sequence[int | None] | None, kinds: str = "biuf") -> Array:
        """A shape or a length of None stands for any."""
        with self.zip.open(f"{key}.npy") as member:
            found, dtype = _header(member)
            wanted = found if shape is None else tuple(shape)
            if len(found) != len(wanted) or any(n not in (m, None) for n, m in zip(wanted, found)):
                raise ValueError(f"{key} has shape {found}, but its description needs {wanted}")
            length = member.tell() + math.prod(found) * dtype.itemsize
            if dtype.kind not in kinds or length != self.zip.getinfo(f"{key}.npy").file_size:
                raise ValueError(f"{key} does not hold {found} numbers")
            member.seek(0)
            return np.asarray(_NPY.read_array(member, allow_pickle=False))
