"""Labels that a program numbered, which a picture numbers afresh."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable


class Counted(str):
    """A label such as dense_11.kernel, whose number counts all that the program has made."""

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)  # A pickle must not depend on this class.


def recounted(labels: Iterable[str]) -> list[str]:
    """The labels, with dense1, dense2, … for the owners of those that are `Counted`."""
    owners: dict[str, dict[str, int]] = defaultdict(dict)  # by their kind
    found = []
    for label in labels:
        if isinstance(label, Counted):
            owner, dot, part = label.partition(".")
            kind = re.sub(r"_\d+$", "", owner)
            number = owners[kind].setdefault(owner, len(owners[kind]) + 1)
            label = f"{kind}{number}{dot}{part}"
        found.append(label)
    return found
