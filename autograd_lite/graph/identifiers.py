"""Names for generated code. A user's label gives a name its look, and never reaches code as is."""

from __future__ import annotations

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable

PYTHON_WORDS = frozenset([*keyword.kwlist, *dir(builtins), "np", "math"])


class Identifiers:
    """Hands out distinct ASCII identifiers, none of them among `reserved`."""

    def __init__(self, reserved: Iterable[str] = PYTHON_WORDS) -> None:
        self._taken = set(reserved)
        self._counts: dict[str, int] = {}

    def like(self, label: object) -> str:
        """The label itself if it will do, else something close: δ becomes delta."""
        spelled = "".join(map(_spell, unicodedata.normalize("NFKD", str(label)[:40])))
        name = re.sub(r"[^A-Za-z0-9]+", "_", spelled).strip("_")
        name = name if name[:1].isalpha() else f"v{name}"
        if name in self._taken:
            return self.numbered(f"{name}_")
        self._taken.add(name)
        return name

    def numbered(self, stem: str) -> str:
        name = None
        while name is None or name in self._taken:
            self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}{self._counts[stem]}"
        self._taken.add(name)
        return name


def _spell(character: str) -> str:
    words = unicodedata.name(character, "").split()
    if words[:1] == ["GREEK"]:
        return words[-1].lower()
    return "_hat" if "CIRCUMFLEX" in words else "" if "COMBINING" in words else character
