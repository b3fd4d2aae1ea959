"""Not built yet."""

from typing import Any


def gradcheck(*args: Any) -> Any:
    raise NotImplementedError


class GradientError(AssertionError):
    pass
