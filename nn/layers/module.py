"""`Module`: a function of a node that owns weights."""

from __future__ import annotations

import functools
import inspect
import itertools
import math
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd_lite import Tensor
from autograd_lite.interface import (
    FLOAT32,
    FLOAT64,
    Array,
    Node,
    Operand,
    as_floats,
    holds_nodes,
    serials,
)
from nn.layers import initializers


@dataclass(eq=False)
class Call:
    """One use of a module in a forward pass."""

    module: Module
    input: Node
    start: int  # the nodes that it made have serials from this one to `end`
    end: int = 0
    output: Any = None
    left_out: str = ""  # the key of the words for what it would do otherwise in training


class _Context(threading.local):
    """What modules need to know of the pass that they are in, without `call` handing it down."""

    training = False
    generator: np.random.Generator | None = None  # for dropout
    calls: list[Call] | None = None  # if a list, every call is added to it as it starts


context = _Context()
_name_counts: dict[str, Iterator[int]] = defaultdict(itertools.count)


@contextmanager
def within(**settings: Any) -> Iterator[None]:
    before = {key: getattr(context, key) for key in settings}
    try:
        vars(context).update(settings)
        yield
    finally:
        vars(context).update(before)


class Module:
    """Subclass it and write `call(self, x)`.

    Modules and `Tensor`s held as attributes, or in lists, tuples and dicts, are found in the order
    assigned. Weights whose shape depends on the input can be made in `build(self, input_shape)`.
    """

    # Class-level defaults, so that a subclass works even if it skips super().__init__().
    name = "module"
    built = False
    takes_any_width = False  # its rules can be printed before it knows its input
    only_in_training = ""  # see `Call.left_out`
    example_shape: tuple[int, ...] | None = None  # of one input row, once that is known

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(self).__name__).lower()
            name += f"_{count}" if (count := next(_name_counts[name])) else ""
        self.name = str(name)

    def __init_subclass__(cls) -> None:
        """Whoever calls a subclass's `build`, the first call must not make the weights again."""
        if (build := vars(cls).get("build")) is None:
            return

        @functools.wraps(build)
        def build_and_note(self: Module, input_shape: tuple[Any, ...]) -> None:
            build(self, input_shape)
            self.built = True
            if self.example_shape is None and input_shape and None not in input_shape[1:]:
                self.example_shape = tuple(input_shape[1:])

        cls.build = build_and_note  # type: ignore[method-assign]

    @property
    def trainable(self) -> bool:
        """Setting it also sets it for every module within this one."""
        return bool(vars(self).get("trainable", True))

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        for module in self.modules():
            vars(module)["trainable"] = bool(trainable)

    def build(self, input_shape: tuple[Any, ...]) -> None:
        """Make the weights. Runs once, before the first call."""

    def call(self, x: Tensor) -> Operand:
        raise NotImplementedError(f"{type(self).__name__} must define call(self, x).")

    def __call__(self, x: Any, training: bool | None = None) -> Tensor:
        if training is not None and training != context.training:
            with within(training=training):
                return self(x)
        if not isinstance(x, Tensor):
            x = Tensor(x, requires_grad=holds_nodes(x), dtype=self.dtype)
        if not self.built:
            self.build((None, *x.shape[1:]) if x.ndim > 1 else (None, *x.shape))
            self.built = True
        call = Call(self, x, next(serials))
        if context.calls is not None:
            context.calls.append(call)
        method: Any = self.call
        asks = "training" in _parameter_names(getattr(method, "__func__", method))
        call.output = method(x, training=context.training) if asks else method(x)
        call.end, call.left_out = next(serials), "not training" if asks else self.only_in_training
        if not isinstance(call.output, Tensor):
            raise TypeError(
                f"{type(self).__name__}.call returned a {type(call.output).__name__}, not a "
                "Tensor. Compute with ag functions, and join several results with ag.concatenate."
            )
        if self.example_shape is None:
            self.example_shape = x.shape[1:] if x.ndim > 1 else x.shape
        return call.output

    def add_weight(
        self,
        shape: Sequence[int],
        initializer: Any = "glorot_uniform",
        name: str | None = None,
        trainable: bool = True,
    ) -> Tensor:
        """A new weight, to be assigned to an attribute."""
        values = initializers.get(initializer)(tuple(shape))
        if np.shape(values) != tuple(shape):
            raise ValueError(f"The initializer gave shape {np.shape(values)}, not {tuple(shape)}.")
        return Tensor(values, name, trainable, self.dtype)

    def penalty(self) -> Operand | None:
        """What this module itself adds to the loss, if anything."""
        return None

    def parts(self, nested: bool = True) -> list[Any]:
        """This module, and the modules and nodes within it, depth first and each once."""
        found: dict[int, Any] = {}
        pending: list[Any] = [self]
        while pending:
            item = pending.pop()
            if id(item) in found:
                continue
            found[id(item)] = item
            if isinstance(item, Module):
                item = vars(item) if nested or item is self else ()
            if not isinstance(item, Node):
                inside = item.values() if isinstance(item, dict) else item
                pending += [x for x in reversed(inside) if isinstance(x, _SEARCHED)]
        return [item for item in found.values() if isinstance(item, (Node, Module))]

    def modules(self) -> list[Module]:
        return [part for part in self.parts() if isinstance(part, Module)]

    def parameters(self) -> list[Any]:
        """The weights, in the order assigned. A node that takes no gradient is not among them."""
        return [x for x in self.parts() if isinstance(x, Node) and not x.op and x.requires_grad]

    def own_weights(self) -> list[Any]:
        return [x for x in self.parts(nested=False) if isinstance(x, Node) and not x.op]

    @property
    def weights(self) -> list[Any]:
        return self.parameters()

    @property
    def trainable_weights(self) -> list[Any]:
        """The weights, less those of modules whose `trainable` is False."""
        frozen = [module for module in self.modules() if not module.trainable]
        fixed = {part for module in frozen for part in module.parts(nested=False)}
        return [weight for weight in self.parameters() if weight not in fixed]

    trainable_variables = trainable_weights

    @property
    def dtype(self) -> np.dtype[Any]:
        """float64 if any layer or weight is, and otherwise float32."""
        for part in self.parts():
            is_weight = isinstance(part, Tensor) and part.requires_grad
            if (part.dtype if is_weight else getattr(part, "_dtype", FLOAT32)) == FLOAT64:
                return FLOAT64
        return FLOAT32

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.zero_grad()

    def count_params(self) -> int:
        self.require_built()
        return sum(math.prod(parameter.shape) for parameter in self.parameters())

    def get_weights(self) -> list[Array]:
        """Copies of the weights, in Keras's order and layout."""
        return [np.array(parameter.data) for parameter in self.parameters()]

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Replace all the weights or, if any does not fit, none."""
        parameters = self.parameters()
        if len(weights) != len(parameters):
            self.require_built()
            raise ValueError(f"{self.name} has {len(parameters)} weights, but {len(weights)} came.")
        arrays = [as_floats(weight, what=f"Weight {at}") for at, weight in enumerate(weights)]
        for at, (array, parameter) in enumerate(zip(arrays, parameters)):
            if array.shape != parameter.shape:
                raise ValueError(
                    f"Weight {at} of {self.name} has shape {parameter.shape}, but {array.shape} "
                    "came. A kernel is laid out as (inputs, units)."
                )
        for array, parameter in zip(arrays, parameters):
            parameter.data = array.copy()

    def __getstate__(self) -> dict[str, Any]:
        """The attributes that are saved, pickled and copied."""
        return dict(vars(self))

    def require_built(self) -> None:
        if not self.built and any(
            type(module).build is not Module.build and not module.built for module in self.modules()
        ):
            raise ValueError(
                f"{self.name} is not built: its weights are made when it knows its input's shape. "
                "Start it with nn.Input(shape), or call it on some data first."
            )


_SEARCHED = (Node, Module, list, tuple, dict)


@functools.lru_cache(maxsize=256)
def _parameter_names(function: Any) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)
