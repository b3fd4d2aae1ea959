"""Not built yet."""

from typing import Any


def check_backprop(*args: Any) -> Any:
    raise NotImplementedError
