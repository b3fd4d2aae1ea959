"""The names and attributes that stored models and users' imports have, and what they mean today."""

from __future__ import annotations

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

from numpy.random import Generator

VERSION = 2  # of the saved format, and of the attributes in a model's pickle

OTHER_NAMES = {
    # These are the public paths, as Keras has them. The first release's pickles name them too.
    "nn.activations": "nn.layers.activations",
    "nn.initializers": "nn.layers.initializers",
    "nn.regularizers": "nn.layers.regularizers",
    "nn.callbacks": "nn.training.callbacks",
    "nn.losses": "nn.training.losses",
    "nn.metrics": "nn.training.metrics",
    "nn.models": "nn.training.models",
    "nn.optimizers": "nn.training.optimizers",
    "nn.optimizers.schedules": "nn.training.optimizers.schedules",
    "nn.plot": "nn.teaching.plot",
    # Only pickles name these.
    "nn.module": "nn.layers.module",
    "nn.diagnosis": "nn.teaching.diagnosis",
    "nn.perceptron": "nn.teaching.perceptron",
    "nn.training.perceptron": "nn.teaching.perceptron",
}


def add_other_names() -> None:
    """Let `import` and `pickle` find our modules under their other names."""
    for name, path in OTHER_NAMES.items():
        if path in sys.modules:
            sys.modules[name] = sys.modules[path]
    sys.meta_path.append(_ByOtherName())


class _ByOtherName(MetaPathFinder, Loader):
    """Python asks this for a module that has no file, so an outer ring loads only when needed."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in OTHER_NAMES else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(OTHER_NAMES[module.__name__])


def upgraded(attributes: dict[str, object]) -> dict[str, object]:
    """A stored model's attributes, as this release has them."""
    attributes = dict(attributes)
    version = attributes.pop("_version", 1)
    if version == 1 and attributes.get("backend") == "numpy":
        attributes["backend"] = "auto"  # The default of that time becomes today's default.
    if "_generator" not in attributes and isinstance(attributes.get("generator"), Generator):
        attributes["_generator"] = attributes["generator"]  # Users need the plain name for a layer.
    return attributes
