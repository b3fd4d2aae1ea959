"""The catalogue of ops, by family. Importing it gives nodes their operators and methods."""

from typing import Any

import numpy as np

from autograd_lite.core.methods import FUNCTIONS, NUMPY_TWINS
from autograd_lite.core.node import raw
from autograd_lite.ops import activations, linalg, probabilities

__all__ = ["activations", "linalg", "probabilities"]


def _on_shape(function: Any) -> Any:
    return lambda x, *args, **kwargs: function(raw(x), *args, **kwargs)


# A function that shares its name with one of NumPy's also shares its meaning.
for _name, _function in FUNCTIONS.items():
    if _name in vars(np) and _name not in ("identity", "broadcast"):
        NUMPY_TWINS.setdefault(getattr(np, _name), _function)
for _twin, _name in [
    (np.positive, "identity"), (np.amax, "max"), (np.amin, "min"), (np.linalg.norm, "norm"),
    (np.logical_and, "&"), (np.logical_or, "|"), (np.logical_not, "~"),
    (np.bitwise_and, "&"), (np.bitwise_or, "|"),
]:  # fmt: skip
    NUMPY_TWINS[_twin] = FUNCTIONS[_name]
for _twin in (np.shape, np.ndim, np.size, np.zeros_like, np.ones_like):
    NUMPY_TWINS[_twin] = _on_shape(_twin)
