"""Tests of gradients: for your own functions and ops, and for a whole engine of your own.

Each name is imported when it is first used, since `ag.gradcheck` needs none of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autograd_lite.testing.grading.examination import grade
    from autograd_lite.testing.grading.suite import EngineSuite
    from autograd_lite.testing.strategies import (
        arrays,
        broadcastable_shapes,
        check_gradients,
        graphs,
    )

__all__ = ["check_gradients", "arrays", "broadcastable_shapes", "graphs", "grade", "EngineSuite"]

_HOMES = {"grade": "grading.examination", "EngineSuite": "grading.suite"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'strategies')}"), name)


def __dir__() -> list[str]:
    return __all__
