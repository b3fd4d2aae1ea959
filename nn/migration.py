"""How what earlier releases saved or pickled is read today."""

from __future__ import annotations

VERSION = 2  # of the saved format, and of the attributes in a model's pickle


def upgraded(attributes: dict[str, object]) -> dict[str, object]:
    """A stored model's attributes, as this release has them."""
    attributes = dict(attributes)
    version = attributes.pop("_version", 1)
    if version == 1 and attributes.get("backend") == "numpy":
        attributes["backend"] = "auto"  # The default of that time becomes today's default.
    return attributes
