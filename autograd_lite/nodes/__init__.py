"""The entries that the package adds to the engine's tables, `METHODS` and `HOOKS`."""

from autograd_lite.core import pickling  # noqa: F401
from autograd_lite.nodes import guards, in_place, methods  # noqa: F401
