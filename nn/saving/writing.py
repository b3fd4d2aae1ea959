"""Write a model as one .npz of plain arrays, with a JSON description of its objects."""

from __future__ import annotations

import inspect
import json
import os
import types
from typing import Any

import numpy as np

from autograd_lite.core.files import replacing
from autograd_lite.engine import Node, Op
from nn.layers.module import Module
from nn.lookup import checked_path
from nn.migration import VERSION
from nn.saving.format import FORMAT, built_ins, require_fields
from nn.saving.shapes import resized_layers

_PLAIN_NEW = vars(object)["__new__"]  # other classes hold state that is not in their attributes


def save(model: Module, path: str | os.PathLike[str]) -> None:
    """Write the file, or leave any older one at `path` as it was."""
    target = checked_path(path)
    writer = _Writer()
    description = {"format": FORMAT, "version": VERSION, "model": writer.encode(model, "model")}
    description["shapes"] = {key: array.shape for key, array in writer.arrays.items()}
    if any(resized_layers(model)):
        description["resized"] = True  # The user has pruned or grown a layer through `.data`.
    with replacing(target) as file:
        np.savez(file, description=np.array(json.dumps(description)), **writer.arrays)


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self.names = {id(item): name for name, item in reversed(built_ins().items())}
        self.custom: dict[str, object] = {}
        self.numbers: dict[int, int] = {}  # of the objects written so far, which may be shared

    def encode(self, item: object, where: str) -> object:
        """Return the entry for `item` in the description. `where` is its place, for errors."""
        if isinstance(item, np.generic):
            item = item.item()
        if item is None or isinstance(item, bool | int | float | str):
            return item
        if type(item) is list or type(item) is tuple:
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

    def _name(self, item: type | types.FunctionType | np.ufunc | Op) -> str:
        if id(item) in self.names:
            return self.names[id(item)]
        name = item.name if isinstance(item, Op) else item.__name__
        if self.custom.setdefault(name, item) is not item:
            raise ValueError(
                f"The model uses two things named {name!r}, which custom_objects could not tell "
                "apart on loading. Define each with def, under a name of its own."
            )
        return str(name)
