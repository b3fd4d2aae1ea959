"""`Module`: a function of a node that owns weights."""

from __future__ import annotations

import functools
import inspect
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary, ref

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from autograd_lite import Tensor
from autograd_lite.core.floats import FLOAT32, FLOAT64, Array, Shape, as_floats, holds_nodes
from autograd_lite.core.mode import mode, switch
from autograd_lite.engine import Node, Operand, raw, serials
from nn.layers import arrivals, guards, initializers, statistics
from nn.layers.context import REHEARSAL, Call, context, within
from nn.layers.inputs import Input, InputShape
from nn.lookup import no_attribute, refuse_others

_name_counts: dict[str, Iterator[int]] = defaultdict(itertools.count)
# By serial, the leaves that a module has held while they required a gradient. Such a leaf stays a
# weight when it is frozen, whereas a Tensor that was always a constant is none.
_known_weights: WeakValueDictionary[int, Node] = WeakValueDictionary()


class Module:
    """Subclass it and write `call(self, x)`.

    A module finds the modules and `Tensor`s that it holds as attributes, or in lists, tuples and
    dicts. Make weights whose shape depends on the input in `build(self, input_shape)`.

    >>> class Scale(nn.Module):
    ...     def build(self, input_shape):
    ...         self.factors = self.add_weight(input_shape[1:], "ones")
    ...
    ...     def call(self, x):
    ...         return x * self.factors
    >>> layer = Scale()
    >>> layer([[2.0, 3.0]]).sum().backward()
    >>> layer.factors.grad.tolist()
    [2.0, 3.0]
    """

    # These are defaults of the class, so that a subclass works even if it skips our __init__.
    name = "module"
    built = False
    takes_any_width = False  # Its rules can be printed before it knows its input.
    only_in_training = ""  # See `Call.left_out`.
    reads_the_batch = False  # In training, each example's output depends on the others.
    example_shape: Shape | None = None  # The shape of one input row, once that is known.
    _dtype = "float32"
    _non_trainable: Sequence[Node] = ()  # The weights that `add_weight` made with trainable=False.
    _switched_off: Sequence[Node] = ()  # The weights that thawing this module lets train again.
    _arrivals: arrivals.Arrivals = {}  # noqa: RUF012  (A module that needs one gets its own.)
    _is_born_frozen = False  # It was made with trainable=False, before it had its layers.

    def __init__(
        self,
        name: str | None = None,
        *,
        trainable: bool = True,
        dtype: DTypeLike | None = None,
        input_shape: InputShape | int | None = None,
        **others: object,
    ) -> None:
        refuse_others(self, others)
        if isinstance(name, bool):
            raise TypeError(f"{name} is no name for a layer. Write trainable={name}.")
        self.name = _new_name(type(self)) if name is None else str(name)
        if not trainable:
            self.trainable = False
            self._is_born_frozen = True
        if dtype is not None:
            self._dtype = as_floats(0, dtype).dtype.name
        if input_shape is not None:
            self.example_shape = Input(input_shape).shape

    def __init_subclass__(cls) -> None:
        """Whoever calls a subclass's `build`, the first call must not make the weights again."""
        build = vars(cls).get("build")
        if build is None:
            return

        @functools.wraps(build)
        def build_and_note(self: Module, *shapes: InputShape, **named: InputShape) -> None:
            earlier = set() if self.trainable else set(self.modules())
            before = dict(vars(self))
            build(self, *shapes, **named)
            if build.__module__.startswith("nn.") and not before.get("built"):
                guards.check_build(self, before)
            if not self.trainable:
                _freeze_unless_set(set(self.modules()) - earlier)
                self._follow_trainable()
            self.built = True
            input_shape = next(iter([*shapes, *named.values()]), None)
            if self.example_shape is None and input_shape and None not in input_shape[1:]:
                self.example_shape = tuple(input_shape[1:])

        cls.build = build_and_note  # type: ignore[method-assign]

    # Computing

    def build(self, input_shape: InputShape) -> None:
        """Make the weights, before the first call. For `call(x, y)` it may also take `y_shape`."""

    def call(self, x: Tensor) -> Operand:
        """Compute the output. Run it as `module(x)`, which first builds the module."""
        raise NotImplementedError(f"{type(self).__name__} must define call(self, x).")

    def penalty(self) -> Operand | None:
        """What this module itself adds to the loss, if anything."""
        return None

    def __call__(
        self, *arguments: object, training: int | None = None, **options: object
    ) -> Tensor:
        """Run `call` on the arguments. `training` also reaches every module that `call` runs."""
        names = _parameter_names(self.call)
        if not arguments and not set(names[:1]) & set(options):
            raise TypeError(f"{self.name} was called with no input.")
        first, *more = arguments or [options.pop(names[0])]
        by_place = dict(zip(names[1:], more)) if more else {}
        if options and "**" not in names:
            refuse_others(self, {key: options.pop(key) for key in set(options) - set(names)})
        x = self._as_input(first)
        made = [] if context.made is None else context.made
        flag = by_place.get("training", training)
        flag = context.training if flag is None else flag
        if flag is REHEARSAL and context.updates is not None and self._non_trainable:
            flag = self.trainable or flag  # `gradients` wants the next values of its statistics.
        with within(training=flag, made=made), switch(in_a_model=True):
            if not self.built:
                earlier = len(made)
                self._build_for(x, by_place | options)
                # A build may try a layer out and drop it, since it runs only once.
                made[earlier:] = [(w, layer) for w, layer in made[earlier:] if layer() is not None]
                self.built = True
            self._follow_trainable()
            if self._non_trainable:
                is_users_loop = context.calls is None and (context.training or mode.recording)
                statistics.note_layer(self, has_run=bool(is_users_loop))
            if "training" in names[len(more) + 1 :]:
                options["training"] = context.training
            call = Call(self, x, next(serials), left_out=self.only_in_training)
            if context.calls is not None:
                context.calls.append(call)
            call.output = self.call(x, *more, **options)
        call.end = next(serials)
        if made and context.made is None and mode.recording:
            guards.check_layers_were_kept(self, made)
        if "training" in names and not self.call.__module__.startswith("nn."):
            call.left_out = "not training"
        if not isinstance(call.output, Tensor):
            raise TypeError(
                f"{type(self).__name__}.call returned a {type(call.output).__name__}, not a "
                "Tensor. Compute with ag functions, and join several results with ag.concatenate."
            )
        if self.example_shape is None:
            self.example_shape = x.shape[1:] if x.ndim > 1 else x.shape
        return call.output

    def _as_input(self, x: object) -> Tensor:
        if isinstance(x, Tensor):
            return x
        if isinstance(x, Input):
            raise TypeError(
                f"{self.name} was called on an Input, but nn has no functional API. List the "
                "layers in a Sequential, or subclass nn.Model and call them in its `call`."
            )
        return Tensor(x, requires_grad=holds_nodes(x), dtype=self.dtype)

    def _build_for(self, x: Tensor, others: dict[str, object]) -> None:
        wanted = _parameter_names(self.build)[1:]
        shapes = {
            f"{name}_shape": (None, *np.shape(raw(other))[1:])
            for name, other in others.items()
            if f"{name}_shape" in wanted and other is not None
        }
        example_shape = x.shape[1:] if x.ndim > 1 else x.shape
        # Making weights is no part of the pass, so `build` runs just as it would outside one.
        with switch(recording=True, in_a_model=False, nested=False, tracing=False):
            self.build((None, *example_shape), **shapes)

    def _check_raw_inputs(self, x: Array, name: str) -> None:
        """Raise if the data, which this module reads as it is, holds a value it cannot take."""

    def _lacks_weights(self) -> bool:
        return not self.built and any(x._makes_weights() and not x.built for x in self.modules())

    def _makes_weights(self) -> bool:
        return type(self).build is not Module.build

    def require_built(self) -> None:
        """Raise if some of the weights are still to be made."""
        if self._lacks_weights():
            raise ValueError(
                f"{self.name} is not built: its weights are made when it knows its input's shape. "
                "Start it with nn.Input(shape), or call it on some data first."
            )

    # Making and changing weights

    def add_weight(
        self,
        shape: Sequence[int] = (),
        initializer: initializers.Choice | None = None,
        *,
        name: str | None = None,
        trainable: bool = True,
        dtype: DTypeLike | None = None,
        **others: object,
    ) -> Tensor:
        """Make a new weight, which you then hold as an attribute."""
        refuse_others("add_weight", others)
        dtype = dtype or self.dtype
        values = initializers.draw(initializer or "glorot_uniform", tuple(shape), dtype)
        weight = Tensor(values, name, trainable, dtype)
        _note_weights([weight])
        for call in context.calls or ():
            if call.module is self:
                call.made_weights += (weight,)
        if context.made is not None:
            context.made.append((weight, ref(self)))
        if not trainable:
            self._non_trainable = [*self._non_trainable, weight]
        return weight

    def update_weight(self, weight: Tensor, change: Callable[[Tensor], Operand]) -> None:
        """From `call`, give a non-trainable weight the value `change(weight)` after this step."""
        with switch(recording=False):
            if context.updates is None:
                weight.data = raw(change(weight))
            else:
                context.updates[weight] = change(context.updates.get(weight, weight))

    def zero_grad(self) -> None:
        """Reset the gradient of every weight."""
        for weight in self.weights:
            weight.zero_grad()

    def get_weights(self) -> list[Array]:
        """Return copies of the weights, in Keras's order and layout."""
        return [np.array(weight.data) for weight in self.weights]

    def set_weights(self, weights: Sequence[ArrayLike]) -> None:
        """Replace all the weights, or none of them if any does not fit."""
        parameters = self.weights
        if len(weights) != len(parameters):
            self.require_built()
            raise ValueError(
                f"{self.name} has {len(parameters)} weights, but {len(weights)} came. Give one "
                "array for each of get_weights(), which includes those that do not train."
            )
        arrays = [as_floats(raw(weight), what=f"Weight {at}") for at, weight in enumerate(weights)]
        for at, (array, parameter) in enumerate(zip(arrays, parameters)):
            if array.shape != parameter.shape:
                raise ValueError(
                    f"Weight {at} of {self.name} has shape {parameter.shape}, but {array.shape} "
                    "came. A kernel is laid out as (inputs, units)."
                )
        for array, parameter in zip(arrays, parameters):
            parameter.data = array.copy()

    # Finding weights

    def parts(self, nested: bool = True) -> list[Module | Node]:
        """This module, and the modules and nodes within it, depth first and each once."""
        return _parts_in([self], opens=lambda module: nested or module is self)

    def modules(self) -> list[Module]:
        """This module, and all the modules within it."""
        return [part for part in self.parts() if isinstance(part, Module)]

    def parameters(self) -> list[Node]:
        """All the weights, frozen or not, in Keras's order: a module's own before its layers'."""
        if not self.built and self.modules()[1:]:
            self.require_built()  # A loop would train only the weights that there are so far.
        return self._weights_so_far()

    def _weights_so_far(self) -> list[Node]:
        weights: dict[Node, None] = {}
        for module in self.modules():
            module._follow_trainable()
            weights.update(dict.fromkeys(module._own_weights()))
        return list(weights)

    def _weights_held(self) -> list[Node]:
        """The leaves that this module holds itself, including constants."""
        return [x for x in self.parts(nested=False) if isinstance(x, Node) and x.op is None]

    def _own_weights(self) -> list[Node]:
        """This module's own weights in the order assigned, with the non-trainable ones last."""
        held = self._weights_held()
        _note_weights(held)
        last = set(self._non_trainable)
        first = [x for x in held if x not in last and self._is_a_weight(x)]
        return first + [x for x in held if x in last]

    def _is_a_weight(self, leaf: Node) -> bool:
        return _is_or_was_trainable(leaf)

    @property
    def weights(self) -> list[Node]:
        """As `parameters()`, but a model that is not built gives those that it has so far."""
        return self._weights_so_far() if self._lacks_weights() else self.parameters()

    @property
    def trainable_weights(self) -> list[Node]:
        """The weights that train. They are those that require a gradient, and no others."""
        return [weight for weight in self.weights if weight.requires_grad]

    @property
    def non_trainable_weights(self) -> list[Node]:
        return [weight for weight in self.weights if not weight.requires_grad]

    def count_params(self) -> int:
        """How many numbers all the weights hold."""
        self.require_built()
        return sum(weight.size for weight in self.parameters())

    @property
    def dtype(self) -> np.dtype[np.floating]:
        """It is float64 if any layer or weight is, and otherwise float32."""
        for part in self.parts():
            if isinstance(part, Module):
                if part._dtype == "float64":
                    return FLOAT64
            elif _is_wide(part) and _is_or_was_trainable(part):
                return FLOAT64
        return FLOAT32

    # Freezing

    @property
    def trainable(self) -> bool:
        """Set it to False to freeze this module and all the modules within it.

        Freezing switches off each weight's `requires_grad`, so no way of training can move it.
        """
        return bool(vars(self).get("trainable", True))

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        for module in self.modules():
            vars(module)["trainable"] = bool(trainable)
            vars(module).pop("_is_born_frozen", None)
            if not trainable:  # Any weight that the user has thawed by itself is frozen again.
                for weight in module._switched_off:
                    weight.requires_grad = False
            module._follow_trainable()

    def _follow_trainable(self) -> None:
        """Freeze or thaw this module's own weights, including any that it was given since."""
        for weight in self._non_trainable:
            if weight.requires_grad and statistics.keeps_some(self):
                weight.requires_grad = False  # A loop that thaws every weight has reached it.
        if self.trainable:
            for weight in vars(self).pop("_switched_off", ()):
                weight.requires_grad = True
            return
        if self._is_born_frozen:
            _freeze_unless_set(self.modules())
        for weight in self._own_weights():
            if weight.requires_grad and weight not in set(self._switched_off):
                weight.requires_grad, weight.raw_grad = False, None
                self._switched_off = [*self._switched_off, weight]

    # Attributes

    def __setattr__(self, name: str, value: object) -> None:
        guards.check_name(self, name)
        if name == "weights" and type(self).weights is Module.weights:
            raise AttributeError("A module's .weights lists all of them. Give yours another name.")
        old = vars(self).get(name)
        if (
            isinstance(old, Node)
            and self.built
            and not mode.in_a_model
            and _is_or_was_trainable(old)
        ):
            guards.check_replacement(name, old, value)
        if isinstance(value, (Node, list, tuple, dict)) and name not in _MERE_NOTES:
            _note_weights(_parts_in([value], opens=lambda module: False))
        is_new_part = isinstance(value, _SEARCHED) and old is None and name not in _MERE_NOTES
        if is_new_part:
            vars(self).pop(name, None)  # A None that held its place does not count as its arrival.
        super().__setattr__(name, value)
        vars(self).setdefault("_serial", next(serials))
        if is_new_part and arrivals.may_differ(holders := self._holders()):
            arrivals.note(vars(self).setdefault("_arrivals", {}), holders)

    def _holders(self) -> dict[str, object]:
        """The attributes that may hold layers or weights."""
        every = vars(self).items()
        return {k: x for k, x in every if isinstance(x, _SEARCHED) and k not in _MERE_NOTES}

    def _parts_by_arrival(self) -> Sequence[Module | Node]:
        """What those attributes hold, in the order of its arrival."""
        parts = {k: _parts_in([x], opens=lambda module: False) for k, x in self._holders().items()}
        dated = {name: list(map(_dated, found)) for name, found in parts.items()}
        return arrivals.in_order(self._arrivals, dated)

    if not TYPE_CHECKING:  # A checker would take every name for an attribute.
        __getattr__ = no_attribute

    def __getstate__(self) -> dict[str, object]:
        """The attributes that are saved, pickled and copied."""
        self._follow_trainable()
        passing = ("_is_born_frozen", "_serial", "_arrivals")
        state = {name: x for name, x in vars(self).items() if name not in passing}
        held = self._weights_held()
        if self._arrivals:
            state["_arrivals"] = arrivals.to_store(self._arrivals)
        frozen = [x for x in held if not x.requires_grad and x.serial in _known_weights]
        if frozen:
            state["_frozen_weights"] = frozen  # Nothing else would tell them from constants.
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for weight in vars(self).pop("_frozen_weights", ()):
            _known_weights[weight.serial] = weight
        _note_weights(self._weights_held())
        if self._non_trainable:
            statistics.note_layer(self)


# What only these attributes name is no longer a part of the module.
_MERE_NOTES = {
    "_non_trainable", "_switched_off", "_end", "example_shape", "_column_names", "_arrivals",
}  # fmt: skip
_SEARCHED = (Node, Module, list, tuple, dict)


def _parts_in(roots: list[object], opens: Callable[[Module], bool]) -> list[Module | Node]:
    """The modules and nodes in `roots`, in their containers, and in the modules that we open."""
    found: list[Module | Node] = []
    seen: set[int] = set()
    while roots:
        item = roots.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, Node):
            found.append(item)
        elif isinstance(item, Module):
            found.append(item)
            if opens(item) and item._arrivals:
                roots += reversed(item._parts_by_arrival())
            elif opens(item):
                roots += reversed(item._holders().values())
        elif isinstance(item, (list, tuple, dict)):
            inside = item.values() if isinstance(item, dict) else item
            roots += [x for x in reversed(inside) if isinstance(x, _SEARCHED)]
    return found


def _dated(part: Module | Node) -> tuple[int, Module | Node]:
    """The serial at which a part was made, and the part. That of a loaded module is not known."""
    return part.serial if isinstance(part, Node) else vars(part).get("_serial", 0), part


def _is_wide(node: Node) -> bool:
    """A `Value` does not count, since it takes the dtype of the array that it meets."""
    return isinstance(node, Tensor) and node.raw.dtype == FLOAT64


def _is_or_was_trainable(node: Node) -> bool:
    return node.op is None and (node.requires_grad or node.serial in _known_weights)


def _note_weights(parts: Iterable[Module | Node]) -> None:
    for part in parts:
        if isinstance(part, Node) and part.op is None and part.requires_grad:
            _known_weights.setdefault(part.serial, part)


def _freeze_unless_set(modules: Iterable[Module]) -> None:
    """Freeze these modules, except any whose `trainable` the user has set."""
    for module in modules:
        if "trainable" not in vars(module):
            vars(module)["trainable"] = False
            module._follow_trainable()


def _new_name(kind: type) -> str:
    """Keras's name for the next module of this class, such as "dense" and then "dense_1"."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind.__name__).lower()
    count = next(_name_counts[name])
    return f"{name}_{count}" if count else name


def has_default_name(module: Module) -> bool:
    """Such a name counts all the layers that the program has made, as dense_11 does."""
    kind = type(module).__name__.lower().replace("_", "")
    return re.sub(r"_\d+$|_", "", module.name) in (kind, Module.name)


def _parameter_names(method: Callable[..., object]) -> tuple[str, ...]:
    """The names in order, without `self`. The name "**" stands for any keyword."""
    if inspect.ismethod(method):
        return _names_in(method.__func__)[1:]
    return _names_in(method)


@functools.lru_cache(maxsize=256)
def _names_in(function: Callable[..., object]) -> tuple[str, ...]:
    found = inspect.signature(function).parameters.values()
    return tuple("**" if x.kind is x.VAR_KEYWORD else x.name for x in found)
