"""Not built yet."""

from typing import Any


def draw(*args: Any) -> Any:
    raise NotImplementedError


def animate(*args: Any) -> Any:
    raise NotImplementedError
