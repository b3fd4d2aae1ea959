"""A saved model is one .npz of plain arrays, with a JSON description of the objects.

An object is stored as its class's name and its fields. Loading looks names up in the format's
table, or in the user's `custom_objects`, and sets the attributes: nothing from the file is run.
"""

from __future__ import annotations

import inspect
import json
import os
import shutil
import types
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from autograd_lite import Tensor, Value
from autograd_lite.core.floats import Shape
from autograd_lite.engine import Node, Op
from nn.layers.module import Module
from nn.migration import VERSION
from nn.saving.archive import Archive, Damaged
from nn.saving.format import FORMAT, built_ins, require_fields

_PLAIN_NEW = vars(object)["__new__"]  # other classes hold state that is not in their attributes


def save(model: Any, path: str | os.PathLike[str]) -> None:
    target = checked_path(path).resolve()
    writer = _Writer()
    description = {"format": FORMAT, "version": VERSION, "model": writer.encode(model, "model")}
    description["shapes"] = {key: array.shape for key, array in writer.arrays.items()}
    # Write beside the target and then rename, so that a failure leaves the old file whole.
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: there is no folder {target.parent}.")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            np.savez(file, description=np.array(json.dumps(description)), **writer.arrays)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str], custom: Mapping[str, Any]) -> Any:
    with checked_path(path).open("rb") as file:
        try:
            archive = Archive(file) if b"PK".startswith(file.read(2)) else None
            if archive is None or FORMAT not in (text := archive.text("description")):
                problem = "is not a model saved by autograd-lite: another program wrote it."
            elif (description := json.loads(text))["version"] > VERSION:
                problem = (
                    f"is in format version {description['version']}, which is later than this "
                    f"release reads ({VERSION}). Upgrade autograd-lite."
                )
            else:
                reader = _Reader(archive, description.get("shapes"), {**custom, **built_ins()})
                return reader.decode(description["model"])
        except Damaged as error:
            problem = f"is truncated or damaged ({error}). Use another copy."
        except _UnknownName as name:
            problem = (
                f"uses {name}, which is not part of nn. Pass it to load_model as "
                f"custom_objects={{{str(name)!r}: ...}}."
            )
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            problem = f"is damaged: its description cannot be read ({error!r})."
    raise ValueError(f"{path} {problem}")


def checked_path(path: str | os.PathLike[str]) -> Path:
    if Path(path).suffix.lower() in (".keras", ".h5", ".hdf5"):
        raise ValueError(
            f"{path} names one of Keras's formats, which nn neither reads nor writes. Use a .npz "
            "path; to move weights to or from Keras, use get_weights and set_weights, whose "
            "layout is the same."
        )
    return Path(path).expanduser()


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self.names = {id(item): name for name, item in reversed(built_ins().items())}
        self.custom: dict[str, Any] = {}
        self.numbers: dict[int, int] = {}  # of the objects written so far, which may be shared

    def encode(self, item: Any, where: str) -> Any:
        item = item.item() if isinstance(item, np.generic) else item
        if item is None or isinstance(item, bool | int | float | str):
            return item
        if type(item) in (list, tuple):
            return {type(item).__name__: [self.encode(x, where) for x in item]}
        if type(item) is dict:
            return {"dict": [[self.encode(x, where) for x in pair] for pair in item.items()]}
        if isinstance(item, np.ndarray) and item.dtype.kind in "biuf":
            self.arrays[key := f"array_{len(self.arrays)}"] = item
            return {"array": key}
        if isinstance(item, type | types.FunctionType | np.ufunc | Op):
            return {"named": self._name(item)}
        if id(item) in self.numbers:
            return {"again": self.numbers[id(item)]}
        self.numbers[id(item)] = len(self.numbers)
        if isinstance(item, Node):
            trains = item.requires_grad and item.op is None
            return {"node": [self.encode(item.raw, where), item.label, trains]}
        if isinstance(item, np.random.Generator) and type(item.bit_generator) is np.random.PCG64:
            return {"generator": item.bit_generator.state}
        if (
            not hasattr(item, "__dict__")
            or inspect.getattr_static(item, "__new__") is not _PLAIN_NEW
        ):
            raise TypeError(
                f"{where} holds a {type(item).__name__}, which cannot be saved. Use a function "
                "made with def, or an object whose attributes are numbers, text, arrays or layers."
            )
        state = item.__getstate__() if isinstance(item, Module) else vars(item)
        attributes = {key: self.encode(x, f"{where}.{key}") for key, x in state.items()}
        require_fields(name := self._name(type(item)), attributes)
        return {"object": [name, attributes]}

    def _name(self, item: Any) -> str:
        if id(item) in self.names:
            return self.names[id(item)]
        name = item.name if isinstance(item, Op) else item.__name__
        if self.custom.setdefault(name, item) is not item:
            raise ValueError(
                f"The model uses two things named {name!r}, which custom_objects could not tell "
                "apart on loading. Define each with def, under a name of its own."
            )
        return str(name)


def _is_the_layers_own(entry: Any, name: str) -> bool:
    """A weight that a user put in its place has another label, and may have any shape."""
    return isinstance(entry, dict) and "node" in entry and f".{name}" in str(entry["node"][1])


class _UnknownName(Exception):
    pass


class _Reader:
    def __init__(self, archive: Archive, shapes: Any, named: Mapping[str, Any]) -> None:
        self.archive, self.shapes, self.named = archive, shapes, named
        self.objects: list[Any] = []
        self._last_units: Any = None  # of the Dense layer that was read last
        self._is_resized = False  # some layer is not as described, so old slots may not fit it

    def decode(self, entry: Any, shape: Shape | None = None) -> Any:
        """`shape` is the one that the arrays in this entry must have, if that is implied."""
        if not isinstance(entry, dict):
            return entry
        ((kind, content),) = entry.items()
        match kind:
            case "list":
                return [self.decode(x, shape) for x in content]
            case "tuple":
                return tuple(self.decode(x) for x in content)
            case "dict":
                return {self.decode(key): self.decode(x) for key, x in content}
            case "array":
                shape = self.shapes[content] if self.shapes else shape
                return self.archive.array(content, shape)
            case "named":
                return self._named(content)
            case "again":
                return self.objects[content]
            case "node":
                data = self.decode(content[0], shape)
                node = self._new((Value if isinstance(data, float) else Tensor)(data, content[1]))
                node.requires_grad = content[2]
                return node
            case "generator":
                generator = self._new(np.random.default_rng())
                generator.bit_generator.state = content
                return generator
            case "object":
                require_fields(*content)
                item = self._new(object.__new__(self._named(content[0])))
                attributes = dict(self._attributes(*content))
                if isinstance(item, Module):
                    item.__setstate__(attributes)
                else:
                    vars(item).update(attributes)
                return item
        raise KeyError(kind)

    def _attributes(self, name: str, fields: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """In a file with no table of shapes, layers imply their weights', and those the slots'."""
        is_implied = name == "nn.layers.Dense" and not self.shapes
        implied = self._dense_shapes(fields) if is_implied else {}
        for key, entry in fields.items():
            if key == "slots" and name.startswith("nn.optimizers."):
                pairs = ((self.decode(weight), state) for weight, state in entry["dict"])
                is_free = self._is_resized
                yield key, {w: self.decode(x, None if is_free else w.shape) for w, x in pairs}
            else:
                yield key, self.decode(entry, implied.get(key))

    def _dense_shapes(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Pruning through `.data` leaves the description behind, so neighbours may overrule it."""
        inputs, units = (self.decode(fields.get("example_shape")) or [None])[-1], fields["units"]
        kernel, bias = (self._shape_in_file(fields.get(name)) for name in ("kernel", "bias"))
        described = inputs, units
        if len(kernel) == 2:
            inputs = kernel[0] if kernel[0] == self._last_units else inputs
            units = kernel[1] if bias[-1:] == kernel[1:] else units
        self._is_resized |= kernel == (inputs, units) != described
        self._last_units = units
        shapes = {"kernel": (inputs, units), "bias": (units,)}
        return {name: x for name, x in shapes.items() if _is_the_layers_own(fields.get(name), name)}

    def _shape_in_file(self, entry: Any) -> Shape:
        match entry:
            case {"node": [{"array": key}, *_]}:
                return self.archive.shape(key)
        return ()

    def _new(self, item: Any) -> Any:
        self.objects.append(item)
        return item

    def _named(self, name: str) -> Any:
        if name not in self.named:
            raise _UnknownName(name)
        return self.named[name]
