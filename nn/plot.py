"""Not built yet."""

from typing import Any


def history(*args: Any) -> Any:
    raise NotImplementedError
