"""Check what users pass: names and arguments, as Keras spells them, numbers, and entries."""

from __future__ import annotations

import difflib
import importlib
import inspect
import math
import os
import sys
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import numpy as np

from autograd_lite.core.floats import Array, abridged
from autograd_lite.core.hints import hint

T = TypeVar("T")

PART_OF_KERAS = "nn has only part of Keras: see docs/migrating.md."
OUR_MODULES = ("nn.", "autograd_lite.")
_BLOCK = 2**18  # entries checked at a time, so that a check needs little memory

# Arguments of Keras's that we lack, by the value with which each does nothing.
_IDLE_AT: dict[object, str] = {
    None: """activity_regularizer attention_axes batch_shape batch_size beta_constraint
        bias_constraint callbacks class_weight constraint data_format dtype ema_overwrite_frequency
        embeddings_constraint flash_attention gamma_constraint gradient_accumulation_steps
        ignore_class initial_state input_axes kernel_constraint key_mask label_smoothing layer_range
        layout line_length lora_alpha lora_rank loss_scale_factor loss_weights mask noise_shape
        output_axes output_shape positions quantization_config query_mask ragged
        recurrent_constraint regularizer renorm_clipping sample_weight seed sliding_window sparse
        steps steps_per_epoch tensor validation_batch_size validation_steps value_mask
        warmup_target weight_decay weighted_metrics weights zipped""",
    0: """amsgrad centered dropout expand_nested go_backwards label_smoothing mask_zero optional
        overwrite_with_gradient ragged recurrent_dropout renorm return_attention_scores return_state
        rms_scaling run_eagerly save_weights_only show_trainable sparse stateful synchronized unroll
        use_ema use_gate warmup_steps weight_decay""",
    1: """auto_scale_loss autocast compile groups overwrite rebuild safe_mode steps_per_execution
        unroll validation_freq""",
    "none": "aggregation",
    -1: "axis",
    0.99: "ema_momentum renorm_momentum",
    "auto": "jit_compile use_cudnn",
    "channels_last": "data_format",
    "epoch": "save_freq",
}


def takes(function: Callable[..., object], *arguments: object, **options: object) -> bool:
    """Whether a user's function can be called with these arguments."""
    try:
        inspect.signature(function).bind(*arguments, **options)
    except TypeError:
        return False
    except ValueError:  # Some built-in functions do not tell, and most of them take one argument.
        return len(arguments) + len(options) == 1
    return True


def is_ours(code: object) -> bool:
    """Whether one of our modules defines this very class or function, under its own name.

    A user's wrapper may copy the name of one of ours, but it is not the same object.
    """
    module = str(getattr(code, "__module__", ""))
    if not module.startswith(OUR_MODULES):
        return False
    return getattr(sys.modules.get(module), getattr(code, "__name__", ""), None) is code


def mentions(kind: type, name: str) -> bool:
    """Whether a method that a user wrote for this class has this name in it."""
    members = [x for base in kind.__mro__ if not is_ours(base) for x in vars(base).values()]
    for member in members:
        function = member.fget if isinstance(member, property) else member
        code = getattr(callable(function) and inspect.unwrap(function), "__code__", None)
        if code and name in (*code.co_names, *code.co_consts):
            return True
    return False


def by_name(kind: str, name: object, known: Mapping[str, T]) -> T:
    """The entry of `known` with this name. Letter case and underscores do not matter."""
    if not isinstance(name, str):
        raise TypeError(f"{name!r} is no {kind}. Give one of {', '.join(known)}, or your own.")
    spellings = {_plain(key): key for key in known}
    if _plain(name) in spellings:
        return known[spellings[_plain(name)]]
    close = difflib.get_close_matches(_plain(name), spellings, n=1)
    guess = f" Did you mean {spellings[close[0]]!r}?" if close else ""
    raise ValueError(f"Unknown {kind} {name!r}.{guess} The choices are {', '.join(known)}.")


def choice(kind: str, name: object, *known: str) -> str:
    """Return the one of `known` that the user meant by `name`."""
    if not isinstance(name, str):
        raise TypeError(f"{kind} must be {' or '.join(map(repr, known))}, not {name!r}.")
    return by_name(kind, name, {x: x for x in known})


def refuse_others(owner: object, others: Mapping[str, object]) -> None:
    """Raise for an argument that `owner`, an object or a function's name, does not take."""
    for name, value in others.items():
        is_plain = isinstance(value, str | int | float | None)
        if not (is_plain and name in _IDLE_AT.get(value, "").split()):
            who = owner if isinstance(owner, str) else type(owner).__name__
            fix = hint(name) or " Leave it out, or write what you need in a subclass."
            raise TypeError(f"{who} takes no argument {name!r}.{fix} {PART_OF_KERAS}")


def no_attribute(owner: object, name: str) -> object:
    """A `__getattr__` for a class that has Keras's name but not all of its attributes."""
    if name.startswith("_") or hasattr(type(owner), name):
        return object.__getattribute__(owner, name)  # This raises Python's error, or a property's.
    return lacking(f"{type(owner).__name__!r} object")(name)


def lacking(owner: str) -> Callable[[str], NoReturn]:
    """A `__getattr__` for a module that has Keras's name but not all of its contents."""

    def refuse(name: str) -> NoReturn:
        raise AttributeError(f"{owner} has no attribute {name!r}.{hint(name)} {PART_OF_KERAS}")

    return refuse


def import_on_first_use(package: dict[str, Any], names_by_module: Mapping[str, str]) -> None:
    """Let a package, given by its globals, import each of these names when it is first used."""
    homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    def find(name: str) -> object:
        if name not in homes:
            lacking(package["__name__"])(name)
        module = importlib.import_module(homes[name])
        is_the_module = homes[name].endswith(f".{name}")
        package[name] = module if is_the_module else getattr(module, name)
        return package[name]

    package.update(__getattr__=find, __dir__=lambda: sorted({*package, *homes}))


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Return `value` as an int, or raise an error that calls it `name`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    return int(value)


def number(name: str, value: object, below: float = math.inf, positive: bool = False) -> float:
    """Return `value` as a float from 0 up to `below`, or raise an error that calls it `name`."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value.item()
    if not isinstance(value, Real) or not 0 <= float(value) < below or (positive and value == 0):
        limits = "above 0" if positive else "at least 0"
        if below < math.inf:
            limits += f" and below {below:g}"
        raise ValueError(f"{name} must be a number, {limits}, not {value!r}.")
    return float(value)


def refuse_entries(array: Array, is_bad: Callable[[Array], Array], name: str, why: str) -> None:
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
            raise ValueError(f"{name} holds {abridged(block[row][tuple(rest)])} in {place}, {why}")


def is_no_index(entries: Array, length: int) -> Array:
    """Mark each entry that is not a whole number from 0 to `length` − 1."""
    is_whole = entries == np.floor(entries * 1.0)
    return np.asarray(~(is_whole & (entries >= 0) & (entries < length)))


def checked_path(path: str | os.PathLike[str]) -> Path:
    """Return the path of a model's file, unless it names a format that we do not have."""
    if Path(path).suffix.lower() in (".keras", ".h5", ".hdf5"):
        raise ValueError(
            f"{path} names one of Keras's formats, which nn neither reads nor writes. Use a .npz "
            "path; to move weights to or from Keras, use get_weights and set_weights, whose "
            "layout is the same."
        )
    return Path(path).expanduser()
