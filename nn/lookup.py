"""Check what users pass: names and arguments, as Keras spells them, numbers, and entries."""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from autograd_lite.interface import Array, abridged

T = TypeVar("T")

PART_OF_KERAS = "nn has only part of Keras: see docs/migrating.md."
_BLOCK = 2**18  # entries checked at a time, so that a check needs little memory

# Arguments of Keras's that we lack, by the value with which each does nothing.
_IDLE_AT: dict[Any, str] = {
    None: """activity_regularizer attention_axes batch_size beta_constraint bias_constraint
        class_weight data_format embeddings_constraint gamma_constraint initial_state
        kernel_constraint loss_weights mask noise_shape output_shape recurrent_constraint
        sample_weight steps_per_epoch weight_decay weighted_metrics""",
    0: """amsgrad centered dropout go_backwards label_smoothing mask_zero recurrent_dropout
        return_attention_scores return_state run_eagerly save_weights_only stateful unroll use_ema
        weight_decay""",
    1: "groups steps_per_execution",
    "auto": "jit_compile use_cudnn",
    "channels_last": "data_format",
    "epoch": "save_freq",
}
_MENDS = {
    "data_format": "Put the channels last, as x.transpose(0, 2, 3, 1) does",
    "dropout": "Put a Dropout layer before it",
    "go_backwards": "Give it x[:, ::-1]",
    "input_length": "Start the model with nn.Input((length,))",
    "lr": "Write learning_rate",
    "run_eagerly": 'Write backend="eager"',
    "weight_decay": "Give the layers a kernel_regularizer",
    "weights": "Call set_weights once the model is built",
}


def by_name(kind: str, name: Any, known: Mapping[str, T]) -> T:
    """The entry of `known` with this name. Letter case and underscores do not matter."""
    if not isinstance(name, str):
        raise TypeError(f"{name!r} is no {kind}. Give one of {', '.join(known)}, or your own.")
    spellings = {_plain(key): key for key in known}
    if _plain(name) in spellings:
        return known[spellings[_plain(name)]]
    close = difflib.get_close_matches(_plain(name), spellings, n=1)
    guess = f" Did you mean {spellings[close[0]]!r}?" if close else ""
    raise ValueError(f"Unknown {kind} {name!r}.{guess} The choices are {', '.join(known)}.")


def choice(kind: str, name: Any, *known: str) -> str:
    return by_name(kind, name, {x: x for x in known})


def refuse_others(owner: Any, others: Mapping[str, Any]) -> None:
    """Raise for an argument that `owner`, an object or a function's name, does not take."""
    for name, value in others.items():
        is_plain = isinstance(value, str | int | float | None)
        if not (is_plain and name in _IDLE_AT.get(value, "").split()):
            who = owner if isinstance(owner, str) else type(owner).__name__
            mend = _MENDS.get(name, "Leave it out, or write what you need in a subclass")
            raise TypeError(f"{who} takes no argument {name!r}. {mend}. {PART_OF_KERAS}")


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, below: float = math.inf, positive: bool = False) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < below or (positive and value == 0):
        low, high = "above 0" if positive else "at least 0", f" and below {below:g}"
        raise ValueError(
            f"{name} must be a number, {low}{high if below < math.inf else ''}, not {value!r}."
        )
    return float(value)


def refuse_entries(array: Array, is_bad: Callable[[Array], Any], name: str, why: str) -> None:
    """Raise an error that names the first bad entry or row, if there is one."""
    rows = max(1, _BLOCK * len(array) // max(array.size, 1))
    for start in range(0, len(array), rows):
        block = array[start : start + rows]
        bad = is_bad(block)
        if bad.any():
            row, *rest = np.argwhere(bad)[0].tolist()
            place = f"row {start + row}"
            if rest and array[0].size > 1:
                place += f", column {rest[0]}" if len(rest) == 1 else f", entry {rest}"
            raise ValueError(f"{name} holds {abridged(block[(row, *rest)])} in {place}, {why}")


def is_no_index(entries: Array, length: int) -> Any:
    return ~((entries >= 0) & (entries < length) & (entries == np.floor(entries * 1.0)))
