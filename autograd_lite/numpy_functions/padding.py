"""`np.pad`: along each axis in turn, join a margin to either side."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_lite.core.floats import as_operand, common_dtype
from autograd_lite.engine import Operand
from autograd_lite.numpy_functions.borrowed import entry_by_entry
from autograd_lite.numpy_functions.rearranging import moved, whole_numbers
from autograd_lite.numpy_functions.twins import TWINS, twin
from autograd_lite.ops.shapes import along, broadcast, concatenate

_MOVES = ("edge", "reflect", "symmetric", "wrap")
_STATISTICS = {"maximum": np.max, "minimum": np.min, "mean": np.mean, "median": np.median}
_OPTION = {"constant": "constant_values", "empty": "", "linear_ramp": "end_values"}
_OPTION |= dict.fromkeys(_STATISTICS, "stat_length")


@twin(np.pad)
def pad(x: Operand, widths: Any, mode: Any = "constant", **options: Any) -> Operand:
    if isinstance(widths, dict):  # by axis
        by_axis = {range(x.ndim)[axis]: sides for axis, sides in widths.items()}
        widths = [np.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(x.ndim)]
    if mode in _MOVES and options.get("reflect_type", "even") == "even":
        return moved(np.pad, x, widths, mode, **options)
    if mode not in _OPTION or set(options) - {_OPTION[mode]}:
        return entry_by_entry(np.pad, x, widths, mode, **options)  # or NumPy says what is wrong

    widths = np.broadcast_to(whole_numbers(widths), (x.ndim, 2))
    given = options.get(_OPTION[mode], None if mode in _STATISTICS else 0.0)
    if mode in _STATISTICS:
        settings = np.broadcast_to(whole_numbers(given), widths.shape)
    else:
        settings = broadcast(as_operand(given), np.zeros(widths.shape, common_dtype([x.raw])))
    if not widths.any():
        return np.copy(x)
    for axis in np.flatnonzero(widths.any(1)).tolist():
        before, after = (
            [_margin(x, mode, axis, side, width, settings[axis, side])] if width else []
            for side, width in enumerate(widths[axis])
        )
        x = concatenate([*before, x, *after], axis)
    return x


def _margin(x: Operand, mode: str, axis: int, side: int, width: int, setting: Any) -> Operand:
    """What goes before `x` if `side` is 0, and after it if 1."""

    def nearest(count: int | None) -> Operand:
        return along(x, axis, slice(-count, None) if side and count else slice(count))

    fill = setting
    if mode in _STATISTICS:
        fill = TWINS[_STATISTICS[mode]](nearest(setting), axis, keepdims=True)
    elif mode == "linear_ramp":
        ramp = (np.arange(width, dtype=common_dtype([x.raw])) / int(width))[:: -1 if side else 1]
        fill = setting + (nearest(1) - setting) * ramp.reshape(-1, *[1] * (x.ndim - 1 - axis))
    return broadcast(
        fill, np.zeros((*x.shape[:axis], width, *x.shape[axis + 1 :]), common_dtype([x.raw]))
    )
