"""Not built yet."""

from typing import Any


def explain(*args: Any) -> Any:
    raise NotImplementedError
