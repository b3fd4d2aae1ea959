"""`Module`: a function of a node that owns weights."""

from __future__ import annotations

import functools
import inspect
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_lite import Tensor, no_grad
from autograd_lite.core.floats import Array, as_floats, holds_nodes
from autograd_lite.core.mode import switch
from autograd_lite.engine import Node, Operand, raw, serials
from nn.layers import initializers
from nn.layers.context import REHEARSAL, Call, context, within
from nn.layers.inputs import Input
from nn.lookup import no_attribute, refuse_others

_name_counts: dict[str, Iterator[int]] = defaultdict(itertools.count)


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
    reads_the_batch = False  # in training, each example's output depends on the others
    example_shape: tuple[int, ...] | None = None  # of one input row, once that is known
    _non_trainable: Sequence[Node] = ()
    _is_born_frozen = False  # made with trainable=False, before it had its layers

    def __init__(
        self,
        name: str | None = None,
        *,
        trainable: bool = True,
        dtype: Any = None,
        input_shape: Any = None,
        **others: Any,
    ) -> None:
        refuse_others(self, others)
        if isinstance(name, bool):
            raise TypeError(f"{name} is no name for a layer. Write trainable={name}.")
        if name is None:
            name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(self).__name__).lower()
            name += f"_{count}" if (count := next(_name_counts[name])) else ""
        self.name = str(name)
        if not trainable:
            self.trainable, self._is_born_frozen = False, True
        if dtype is not None:
            self._dtype = as_floats(0, dtype).dtype.name
        if input_shape is not None:
            self.example_shape = Input(input_shape).shape

    def __init_subclass__(cls) -> None:
        """Whoever calls a subclass's `build`, the first call must not make the weights again."""
        if (build := vars(cls).get("build")) is None:
            return

        @functools.wraps(build)
        def build_and_note(self: Module, *shapes: Any, **named: Any) -> None:
            earlier = set() if self.trainable else set(self.modules())
            build(self, *shapes, **named)
            if not self.trainable:
                _freeze(set(self.modules()) - earlier)
            input_shape = next(iter([*shapes, *named.values()]), None)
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
            vars(module).pop("_is_born_frozen", None)

    def _freeze_newcomers(self) -> None:
        if self._is_born_frozen:
            _freeze(self.modules())

    def build(self, input_shape: tuple[Any, ...]) -> None:
        """Make the weights, before the first call. For `call(x, y)` it may also take `y_shape`."""

    def call(self, x: Tensor) -> Operand:
        raise NotImplementedError(f"{type(self).__name__} must define call(self, x).")

    def __call__(self, *arguments: Any, training: Any = None, **options: Any) -> Tensor:
        """Hands any further arguments on to `call`. A bool in second place is `training`."""
        names = _parameter_names(self.call)
        if not arguments and not {*names[:1], "x"} & set(options):
            raise TypeError(f"{self.name} was called with no input.")
        x, *more = arguments or [options.pop("x" if "x" in options else names[0])]
        if len(more) == 1 and _is_training_flag(more[0], self.call):
            training = more.pop()
        training = dict(zip(names[1:], more)).get("training", training)
        if "**" not in names:
            refuse_others(self, {key: options.pop(key) for key in set(options) - set(names)})
        if isinstance(x, Input):
            raise TypeError(
                f"{self.name} was called on an Input, but nn has no functional API. List the "
                "layers in a Sequential, or subclass nn.Model and call them in its `call`."
            )
        if not isinstance(x, Tensor):
            x = Tensor(x, requires_grad=holds_nodes(x), dtype=self.dtype)
        with (
            within(training=context.training if training is None else training),
            switch(in_a_model=True),
        ):
            if not self.built:
                self._build_for(x, dict(zip(names[1:], more)) | options)
                self.built = True
            self._freeze_newcomers()
            if "training" in names[len(more) + 1 :]:
                options["training"] = context.training
            call = Call(self, x, next(serials))
            if context.calls is not None:
                context.calls.append(call)
            call.output = self.call(x, *more, **options)
        call.end = next(serials)
        call.left_out = "not training" if "training" in names else self.only_in_training
        if not isinstance(call.output, Tensor):
            raise TypeError(
                f"{type(self).__name__}.call returned a {type(call.output).__name__}, not a "
                "Tensor. Compute with ag functions, and join several results with ag.concatenate."
            )
        if self.example_shape is None:
            self.example_shape = x.shape[1:] if x.ndim > 1 else x.shape
        return call.output

    def _build_for(self, x: Tensor, others: dict[str, Any]) -> None:
        wanted = _parameter_names(self.build)[1:]
        shapes = {
            f"{name}_shape": (None, *np.shape(raw(other))[1:])
            for name, other in others.items()
            if f"{name}_shape" in wanted and other is not None
        }
        self.build((None, *x.shape[1:]) if x.ndim > 1 else (None, *x.shape), **shapes)

    def _check_raw_inputs(self, x: Array, name: str) -> None:
        """Raise if the data, which this module reads as it is, holds a value it cannot take."""

    def add_weight(
        self,
        shape: Sequence[int] = (),
        initializer: Any = "glorot_uniform",
        name: str | None = None,
        trainable: bool = True,
        *,
        dtype: Any = None,
        **others: Any,
    ) -> Tensor:
        """A new weight, to be assigned to an attribute."""
        refuse_others("add_weight", others)
        if name in ("float32", "float64", np.float32, np.float64):  # Keras has it in third place
            name, dtype = None, name
        values = initializers.get(initializer)(tuple(shape))
        if np.shape(values) != tuple(shape):
            raise ValueError(f"The initializer gave shape {np.shape(values)}, not {tuple(shape)}.")
        weight = Tensor(values, name, trainable, dtype or self.dtype)
        for call in context.calls or ():
            if call.module is self:
                call.made_weights += (weight,)
        if not trainable:
            self._non_trainable = [*self._non_trainable, weight]
        return weight

    def update_weight(self, weight: Tensor, change: Callable[[Tensor], Operand]) -> None:
        """From `call`, give a non-trainable weight the value `change(weight)` after this step."""
        with no_grad():
            if context.updates is None:
                weight.data = raw(change(weight))
            else:
                context.updates[weight] = change(context.updates.get(weight, weight))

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
                item = vars(item) | _MERE_NOTES if nested or item is self else ()
            if not isinstance(item, Node):
                inside = item.values() if isinstance(item, dict) else item
                pending += [x for x in reversed(inside) if isinstance(x, _SEARCHED)]
        return [item for item in found.values() if isinstance(item, (Node, Module))]

    def modules(self) -> list[Module]:
        return [part for part in self.parts() if isinstance(part, Module)]

    def parameters(self) -> list[Any]:
        """The weights, in the order assigned, but with a module's non-trainable ones after its own.

        Any other node that takes no gradient is not among them.
        """
        parts = self.parts()
        places: dict[Any, float] = {x: at for at, x in enumerate(parts) if _trains(x)}
        for at, module in enumerate(parts):
            if isinstance(module, Module) and module._non_trainable:
                own = set(module._weights_held())
                last = max([at, *(places[x] for x in own if _trains(x))])
                for weight in filter(own.__contains__, module._non_trainable):
                    places.setdefault(weight, last + 0.5)
        return sorted(places, key=places.__getitem__)

    def _weights_held(self) -> list[Any]:
        return [x for x in self.parts(nested=False) if isinstance(x, Node) and not x.op]

    @property
    def weights(self) -> list[Any]:
        return self.parameters()

    @property
    def trainable_weights(self) -> list[Any]:
        """The weights, less those of modules whose `trainable` is False."""
        for module in self.modules():
            module._freeze_newcomers()
        frozen = [module for module in self.modules() if not module.trainable]
        fixed = {part for module in frozen for part in module.parts(nested=False)}
        return [x for x in self.parameters() if x.requires_grad and x not in fixed]

    trainable_variables = trainable_weights

    @property
    def non_trainable_weights(self) -> list[Any]:
        trained = set(self.trainable_weights)
        return [weight for weight in self.parameters() if weight not in trained]

    @property
    def dtype(self) -> np.dtype[Any]:
        """float64 if any layer or weight is, and otherwise float32."""
        for part in self.parts():
            is_weight = isinstance(part, Tensor) and part.requires_grad
            if (part.dtype if is_weight else getattr(part, "_dtype", "float32")) == "float64":
                return np.dtype("float64")
        return np.dtype("float32")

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
        """Replace all the weights, or none if any does not fit. Non-trainable ones are optional."""
        parameters = self.parameters()
        if len(weights) == sum(map(_trains, parameters)):
            parameters = list(filter(_trains, parameters))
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

    if not TYPE_CHECKING:  # a checker would take every name for an attribute
        __getattr__ = no_attribute

    def __getstate__(self) -> dict[str, Any]:
        """The attributes that are saved, pickled and copied."""
        self._freeze_newcomers()
        return {name: x for name, x in vars(self).items() if name != "_is_born_frozen"}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)

    def require_built(self) -> None:
        if not self.built and any(
            type(module).build is not Module.build and not module.built for module in self.modules()
        ):
            raise ValueError(
                f"{self.name} is not built: its weights are made when it knows its input's shape. "
                "Start it with nn.Input(shape), or call it on some data first."
            )


_SEARCHED = (Node, Module, list, tuple, dict)
_MERE_NOTES = {"_non_trainable": None, "_end": None}  # what only these name is no longer a part


def _freeze(modules: Iterable[Module]) -> None:
    """Those that were not set otherwise."""
    for module in modules:
        vars(module).setdefault("trainable", False)


def _trains(part: Any) -> bool:
    return isinstance(part, Node) and not part.op and part.requires_grad


def _is_training_flag(second: Any, call: Any) -> bool:
    if second is REHEARSAL or isinstance(second, bool | np.bool_):
        return True
    if not isinstance(second, int | None):
        return False
    names = _parameter_names(call)[1:2]
    if names in ((), ("training",), ("**",)):
        return True
    # A None that was meant for an optional parameter only leaves it at its default.
    parameter = inspect.signature(call).parameters[names[0]]
    return second is None and parameter.default is not parameter.empty


def _parameter_names(method: Any) -> tuple[str, ...]:
    """In order and without `self`; "**" stands for any keyword."""
    function = getattr(method, "__func__", method)
    return _names_in(function)[function is not method :]


@functools.lru_cache(maxsize=256)
def _names_in(function: Any) -> tuple[str, ...]:
    found = inspect.signature(function).parameters.values()
    return tuple("**" if x.kind is x.VAR_KEYWORD else x.name for x in found)
