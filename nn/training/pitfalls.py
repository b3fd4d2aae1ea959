"""Checks on programs that would train without an error, but not as their authors meant."""

from __future__ import annotations

import difflib
import re
import warnings
from collections.abc import Iterable

import numpy as np

from autograd_lite.core.floats import Array
from nn.lookup import mentions
from nn.training.callbacks import Callback
from nn.training.optimizers import Optimizer

# The methods that Keras would call in each kind of work, on a model, an optimizer or a callback.
_SCORING = "compute_loss compute_metrics"
_HOOKS = {
    "train": f"train_step make_train_function update_step {_SCORING}",
    "test": f"""test_step make_test_function on_test_begin on_test_end on_test_batch_begin
        on_test_batch_end {_SCORING}""",
    "predict": """predict_step make_predict_function on_predict_begin on_predict_end
        on_predict_batch_begin on_predict_batch_end""",
}


def refuse_unused_hooks(owners: Iterable[object], loss: object, *kinds: str) -> None:
    """Raise if one of the `owners` has a hook for these kinds of work, since we never call one."""
    names = [name for kind in kinds for name in _HOOKS[kind].split()]
    for owner in owners:
        for name in names:
            if not hasattr(type(owner), name) and name not in getattr(owner, "__dict__", ()):
                continue
            hook = getattr(owner, name)
            if callable(hook) and hook != getattr(loss, "function", None):
                raise TypeError(
                    f"{type(owner).__name__}.{name} is one of Keras's hooks that nn never calls. "
                    "Give compile a loss function, use on_epoch_end, or write the loop with "
                    "backward and an optimizer. If you call it yourself, rename it."
                )


def refuse_misspelt_hooks(callbacks: Iterable[Callback]) -> None:
    """Raise for a method that is named nearly like a hook, and that its class never calls."""
    hooks = [name for name in vars(Callback) if name.startswith("on_")]
    for callback in callbacks:
        for name in set(dir(type(callback))) - set(hooks):
            is_near = name.startswith("on_") and difflib.get_close_matches(name, hooks, 1, 0.75)
            close = is_near or re.fullmatch(r"on_\w+_(start|begin|end)", name)
            if close and callable(getattr(callback, name)) and not mentions(type(callback), name):
                raise TypeError(
                    f"fit never calls {type(callback).__name__}.{name}. Its hooks are "
                    f"{', '.join(hooks)}. If you call this method yourself, rename it."
                )


def refuse_own_step(optimizer: Optimizer) -> None:
    """Raise if the optimizer overrides `apply_gradients`, which only a hand-written loop calls."""
    if getattr(optimizer.apply_gradients, "__func__", None) is not Optimizer.apply_gradients:
        raise TypeError(
            f"{type(optimizer).__name__} has its own apply_gradients, which fit never calls. "
            "Override update(w, g, rate, *state) instead, or write the loop with model.gradients."
        )


def warn_of_unseen_classes(trained: Array, held_out: Array) -> None:
    """Warn the caller of `fit` of a class that only the held-out rows have.

    This is no error, since a rare class, such as a rare word, may fall there by chance.
    """

    def classes(y: Array) -> Array:
        return y.ravel() if y.size == len(y) else np.flatnonzero(y.any(0))

    if held_out.ndim <= 2 and not np.any(held_out % 1):
        for unseen in np.setdiff1d(classes(held_out), classes(trained))[:1]:
            warnings.warn(
                f"Class {float(unseen):g} is never trained on: validation_split holds out the "
                "last rows, and they have all of its examples. Shuffle the rows first.",
                stacklevel=3,
            )
