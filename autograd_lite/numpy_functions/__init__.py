"""NumPy's functions on nodes. This folder is imported when NumPy first hands us a node."""

from autograd_lite.numpy_functions import contractions, matrices, ordering, padding, protocols  # noqa: F401  (Each adds its functions to the table.)
