"""The loops over batches and epochs."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.core.mode import TraceError, mode
from nn.training import metrics
from nn.training.callbacks import (
    Callback,
    EarlyStopping,
    History,
    Logs,
    ModelCheckpoint,
    watches_batches,
)

if TYPE_CHECKING:
    from tqdm import tqdm

    from nn.training.models import Model

Examples = tuple[Array, Array]

_OUR_CALLBACKS = (History, EarlyStopping, ModelCheckpoint)  # These change no setting.
_WORTH_TRACING = 30  # So many eager steps take as long as one trace.


def run_batches(
    model: Model,
    examples: Examples,
    batch_size: int,
    backend: str,
    training: bool = False,
    order: Array | None = None,
    listeners: Sequence[Callback] = (),
    progress: Callable[[int], object] = lambda steps: None,
) -> Logs:
    """One pass over the examples. Returns the loss and the metrics, weighted by batch size."""
    if mode.origins is not None:
        backend = "eager"  # Only eager ops can name the first NaN.
    stepper, dtype, count = model._stepper, model._stepper.dtype, len(examples[0])
    totals = dict.fromkeys(["loss", *model.metrics], 0.0)
    scorer = metrics.Scorer(model.loss, examples[1])
    logs: Logs = {}
    done, error = 0, 0.0
    stepper.start_pass(count, batch_size)

    def batches(steps: int, size: int) -> list[Array]:
        rows = slice(done, done + steps * size)
        picked = [data[rows] if order is None else data.take(order[rows], 0) for data in examples]
        return [np.ascontiguousarray(x, dtype).reshape(steps, size, *x.shape[1:]) for x in picked]

    while done < count:
        size, number = min(batch_size, count - done), done // batch_size
        for listener in listeners:
            listener.on_train_batch_begin(number, {})
            if stepper.refresh(model) and done and backend == "auto":
                backend = "numpy"  # A setting may change at every batch, and C is slow to build.
        xs, ys = batches(1, size)
        if not listeners and count - done >= 2 * size:
            most = stepper.chunk_length(model, xs[0], ys[0], training, backend)
            xs, ys = batches(min(most, (count - done) // size), size)
        errors, penalties, *predictions = stepper.run(model, xs, ys, training, backend)
        done += len(xs) * size

        error += float(errors.sum(dtype=float)) * (1 if model.loss.is_total else size)
        totals["loss"] += float(penalties.sum(dtype=float)) * size
        for name, metric in model.metrics.items():
            totals[name] += scorer.mean(metric, ys, predictions[0]) * len(xs) * size
        logs = {name: total / done for name, total in totals.items()}
        logs["loss"] += error if model.loss.is_total else error / done
        progress(len(xs))
        for listener in listeners:
            listener.on_train_batch_end(number, logs)
        if training and (not math.isfinite(logs["loss"]) or (listeners and model.stop_training)):
            break
    return logs


def train_safely(model: Model, when: str, train: Callable[[], Logs]) -> Logs:
    """Run `train`. If it meets bad data, or a number that is not finite, undo it and raise."""
    optimizer, weights = model.optimizer, model._stepper.weights
    nodes = [*weights, *(slot for weight in weights for slot in optimizer.state_of(weight))]
    nodes += model._stepper.others
    before, iterations = [node.raw for node in nodes], optimizer.iterations
    random_state = model._generator.bit_generator.state
    try:
        logs = train()
        if math.isfinite(logs["loss"]) and all(np.isfinite(node.raw).all() for node in nodes):
            return logs
        raise FloatingPointError(
            f"Training diverged in {when}: the loss or a weight became infinite or NaN. The "
            "weights from before it are kept. Lower the learning rate, or scale the inputs and "
            "targets; ag.detect_anomaly() names the op."
        )
    except (ArithmeticError, IndexError, TraceError, ValueError):
        for node, value in zip(nodes, before):
            node.raw = value
        optimizer.iterations = iterations
        model._generator.bit_generator.state = random_state
        raise


def run_epochs(
    model: Model,
    examples: Examples,
    validation: Examples | None,
    epochs: range,
    batch_size: int,
    shuffle: bool,
    callbacks: list[Callback],
    verbose: int,
) -> None:
    """Train for these epochs, and tell the callbacks how it goes."""
    count = len(examples[0])
    steps = math.ceil(count / batch_size)
    listeners = [callback for callback in callbacks if watches_batches(callback)]
    model.stop_training = False
    for callback in callbacks:
        # An override of either hook need not call ours.
        callback.model = model
        callback.params = {"verbose": verbose, "epochs": epochs.stop, "steps": steps}
        callback.set_model(model)
        callback.set_params(callback.params)
        callback.on_train_begin({})
    model._stepper.refresh(model, user_ran=True)
    backend = model.backend
    is_steered = any(type(callback) not in _OUR_CALLBACKS for callback in callbacks)
    if is_steered and model._stepper.users_code and (listeners or steps < _WORTH_TRACING):
        backend = "eager"  # It would be traced anew after every callback.

    logs: Logs = {}
    with _progress_bar(len(epochs) * steps, shown=verbose == 1) as bar:

        def train() -> Logs:
            order = model._generator.permutation(count) if shuffle else None
            if steps == 1 and model._stepper.users_code:
                order = None  # That code may hold an array with a row for each example.
            progress = bar.update if bar is not None else lambda steps: None
            logs = run_batches(
                model, examples, batch_size, backend, True, order, listeners, progress
            )
            if validation is not None:
                scores = run_batches(model, validation, batch_size, backend)
                logs.update({f"val_{name}": value for name, value in scores.items()})
            return logs

        for epoch in epochs:
            for callback in callbacks:
                callback.on_epoch_begin(epoch, {})
            if is_steered:
                model._stepper.refresh(model, user_ran=True)
            title = f"epoch {epoch + 1}/{epochs.stop}"
            if bar is not None:
                bar.set_description_str(title, refresh=False)
            logs = train_safely(model, f"epoch {epoch + 1}", train)
            for callback in callbacks:
                callback.on_epoch_end(epoch, logs)
            if bar is not None:
                bar.set_postfix_str(logs_text(logs), refresh=False)
            elif verbose:
                print(f"{title}: {logs_text(logs)}")
            if model.stop_training:
                break
    for callback in callbacks:
        callback.on_train_end(logs)


def logs_text(logs: Logs) -> str:
    return ", ".join(
        f"{name} {value:.4g}" for name, value in logs.items() if isinstance(value, Real)
    )


@contextmanager
def _progress_bar(steps: int, shown: bool) -> Iterator[tqdm[NoReturn] | None]:
    if not shown or sys.stderr is None:  # A windowed program has no stderr.
        yield None
        return
    from tqdm import tqdm

    with tqdm(total=steps, unit="step") as bar:
        yield bar
