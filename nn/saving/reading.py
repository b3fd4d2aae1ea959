"""Read a saved model.

An object is stored as its class's name and its fields. Loading looks names up in the format's
table, or in the user's `custom_objects`, and sets the attributes: nothing from the file is run.
The description is read twice. The first time its arrays are blanks, so that a file is checked
before any of them is unpacked.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from autograd_lite import Tensor, Value
from autograd_lite.core.floats import Array, Shape
from autograd_lite.engine import Node
from nn.layers.module import Module
from nn.lookup import checked_path
from nn.migration import VERSION
from nn.saving.archive import Archive, Damaged
from nn.saving.format import FORMAT, built_ins, require_fields
from nn.saving.shapes import resized_layers

T = TypeVar("T")

# The arrays may unpack to this many bytes, or to this many times the size of the file.
_ALWAYS_ALLOWED, _MOST_GROWTH = 2**22, 100


class _Refusal(Exception):
    """What is wrong with the file, in words that follow its name."""


def load(path: str | os.PathLike[str], custom: Mapping[str, object]) -> object:
    """Return what the file holds, or raise a `ValueError` that names it and its fault."""
    with checked_path(path).open("rb") as file:
        try:
            archive = Archive(file) if b"PK".startswith(file.read(2)) else None
            if archive is None or FORMAT not in (text := archive.text("description")):
                raise _Refusal("is not a model saved by autograd-lite: another program wrote it.")
            description, named = json.loads(text), {**custom, **built_ins()}
            _Checker(archive, named, description).check()
            return _Reader(archive, named).decode(description["model"])
        except _Refusal as refusal:
            problem = str(refusal)
        except Damaged as error:
            problem = f"is truncated or damaged ({error}). Use another copy."
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            problem = f"is damaged: its description cannot be read ({error!r})."
    raise ValueError(f"{path} {problem}")


class _Reader:
    """Turns the entries of a description into objects."""

    def __init__(self, archive: Archive, named: Mapping[str, Any]) -> None:
        self.archive, self.named = archive, named
        self.objects: list[object] = []  # An "again" entry gives a place in this list.

    def decode(self, entry: object) -> Any:
        if not isinstance(entry, dict):
            return entry
        ((kind, content),) = entry.items()
        match kind:
            case "list":
                return [self.decode(x) for x in content]
            case "tuple":
                return tuple(self.decode(x) for x in content)
            case "dict":
                return {self.decode(key): self.decode(x) for key, x in content}
            case "array":
                return self._array(content)
            case "named":
                return self._named(content)
            case "again":
                return self.objects[content]
            case "node":
                data, label, trains = content
                node = self._new(self._node(data))
                node.label, node.requires_grad = label, trains
                return node
            case "generator":
                generator = self._new(np.random.default_rng())
                generator.bit_generator.state = content
                return generator
            case "object":
                name, fields = content
                require_fields(name, fields)
                item = self._new(object.__new__(self._named(name)))
                self._fill(item, {key: self.decode(x) for key, x in fields.items()})
                return item
        raise KeyError(kind)

    def _array(self, key: str) -> Array:
        return self.archive.array(key)

    def _node(self, entry: Any) -> Node:
        data = self.decode(entry)
        return Value(data) if isinstance(data, float) else Tensor(data)

    def _fill(self, item: object, attributes: dict[str, object]) -> None:
        if isinstance(item, Module):
            item.__setstate__(attributes)
        else:
            vars(item).update(attributes)

    def _new(self, item: T) -> T:
        self.objects.append(item)
        return item

    def _named(self, name: str) -> Any:
        if name not in self.named:
            raise _Refusal(
                f"uses {name}, which is not part of nn. Pass it to load_model as "
                f"custom_objects={{{name!r}: ...}}."
            )
        return self.named[name]


class _Checker(_Reader):
    """Reads the description with blank arrays, and refuses a file that does not match it."""

    def __init__(self, archive: Archive, named: Mapping[str, object], description: Any) -> None:
        super().__init__(archive, named)
        self.description = description
        self.keys: dict[Node, str] = {}  # The name of each node's array.
        self.bytes = 0

    def check(self) -> None:
        if self.description["version"] > VERSION:
            raise _Refusal(
                f"is in format version {self.description['version']}, which is later than this "
                f"release reads ({VERSION}). Upgrade autograd-lite."
            )
        model = self.decode(self.description["model"])
        if isinstance(model, Module):
            self._check_weights(model)
        if self.bytes > max(_ALWAYS_ALLOWED, _MOST_GROWTH * self.archive.size):
            raise _Refusal(
                f"would unpack to {self.bytes:,} bytes, over {_MOST_GROWTH} times its size. If you "
                "trust it, unpack it first, with np.savez(new_path, **np.load(path))."
            )

    def _check_weights(self, model: Module) -> None:
        resized = list(resized_layers(model))
        for layer, stated in resized:
            if not self._was_saved_resized(stated):
                for weight, shape in stated.items():
                    self._require_shape(weight, shape, f"the layer {layer.name}")
        if not resized and "shapes" not in self.description:
            slots = getattr(vars(model).get("optimizer"), "slots", {})
            for weight, state in slots.items():
                for slot in state:
                    self._require_shape(slot, weight.shape, "its weight")

    def _was_saved_resized(self, stated: dict[Node, Shape]) -> bool:
        """Whether a layer that differs from its settings was like that when it was saved."""
        if self.description["version"] > 1:
            return bool(self.description.get("resized"))
        # Format 1 did not say so. We trust a file that is packed as we pack them, if it has a table
        # of shapes or if the layer's weights agree on its number of units.
        same_ranks = all(weight.ndim == len(shape) for weight, shape in stated.items())
        agree = same_ranks and len({weight.shape[-1:] for weight in stated}) == 1
        return not self.archive.is_compressed and ("shapes" in self.description or agree)

    def _require_shape(self, node: Node, shape: Shape, source: str) -> None:
        if node.shape != shape:
            raise Damaged(f"{self.keys[node]} has shape {node.shape}, but {source} needs {shape}")

    def _array(self, key: str) -> Array:
        blank = self.archive.blank(key)
        shape = tuple(self.description.get("shapes", {}).get(key, blank.shape))
        if blank.shape != shape:
            raise Damaged(f"{key} has shape {blank.shape}, but its description needs {shape}")
        self.bytes += blank.nbytes
        return blank

    def _node(self, entry: Any) -> Node:
        if not isinstance(entry, dict):
            return super()._node(entry)
        node = Tensor(0.0)
        node.raw, self.keys[node] = self._array(entry["array"]), entry["array"]
        return node

    def _fill(self, item: object, attributes: dict[str, object]) -> None:
        vars(item).update(attributes)  # A user's `__setstate__` must not see blanks.
