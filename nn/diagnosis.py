"""Not built yet."""

from typing import Any


def diagnose(*args: Any) -> Any:
    raise NotImplementedError
