"""Not built yet."""

from typing import Any


def derive(*args: Any) -> Any:
    raise NotImplementedError
