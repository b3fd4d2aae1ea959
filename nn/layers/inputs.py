"""What a layer takes: `Input`, and the check on an input's axes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from nn.lookup import refuse_others, whole_number


class Input:
    """Tells a `Sequential` the shape of one example, so that it makes its weights at once.

    A length that varies, such as a sequence's, is None. Layers convert any `dtype` to their own.
    """

    def __init__(
        self, shape: Any, name: str | None = None, *, dtype: Any = None, **others: Any
    ) -> None:
        if isinstance(name, int):  # Keras has the batch size in second place
            others["batch_size"] = name
        refuse_others(self, others)
        lengths = shape if isinstance(shape, Iterable) else [whole_number("shape", shape)]
        self.shape: tuple[Any, ...] = tuple(
            n if n is None else whole_number("Each length of an input's shape", n) for n in lengths
        )
        self.name = name


def require_axes(layer: str, shape: tuple[Any, ...], *axes: str) -> None:
    """Raise unless an input of this shape has the examples' axis and then these `axes`."""
    if len(shape) != len(axes) + 1:
        mend = "Reshape it, or put an nn.Reshape layer first."
        if len(shape) == len(axes):
            mend = f"If there is no axis of {axes[-1]}, add one with x[..., None]."
            if len(axes) == 2:
                mend += " A recurrent layer before this one needs return_sequences=True."
        raise ValueError(
            f"{layer} takes shape (examples, {', '.join(axes)}), but its input has shape "
            f"{(None, *shape[1:])}. {mend}"
        )
