"""What a layer takes: `Input`, and the check on an input's axes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

from numpy.typing import DTypeLike

from nn.lookup import refuse_others, whole_number

# Each length is an int, or None where it varies. Only a layer knows which of its axes may vary.
InputShape: TypeAlias = tuple[Any, ...]


class Input:
    """Tells a `Sequential` the shape of one example, so that it makes its weights at once.

    A length that varies, such as a sequence's, is None. Layers convert any `dtype` to their own.
    """

    def __init__(
        self,
        shape: Iterable[int | None] | int,
        *,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        **others: object,
    ) -> None:
        refuse_others(self, others)
        lengths = shape if isinstance(shape, Iterable) else [whole_number("shape", shape)]
        self.shape: InputShape = tuple(
            n if n is None else whole_number("Each length of an input's shape", n) for n in lengths
        )
        self.name = name


def require_axes(layer: str, shape: InputShape, *axes: str) -> None:
    """Raise unless an input of this shape has the examples' axis and then these `axes`."""
    if len(shape) != len(axes) + 1:
        fix = "Reshape it, or put an nn.Reshape layer first."
        if len(shape) == len(axes):
            fix = f"If there is no axis of {axes[-1]}, add one with x[..., None]."
            if len(axes) == 2:
                fix += " A recurrent layer before this one needs return_sequences=True."
        raise ValueError(
            f"{layer} takes shape (examples, {', '.join(axes)}), but its input has shape "
            f"{(None, *shape[1:])}. {fix}"
        )
