"""Every heading, reason and control that the product prints, in each language that it speaks."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

LANGUAGES = ("en", "es")

# {0}, {1}, … stand for mathematics, or for more words.
_TABLE = {
    "list": ("{0}, {1}", "{0}, {1}"),
    "given": ("Given", "Datos"),
    "forward": ("Forward", "Hacia delante"),
    "backward": ("Backward", "Hacia atrás"),
    "gradients": ("Gradients", "Gradientes"),
    "update": ("Update", "Actualización"),
    "where": ("where {0}", "donde {0}"),
    "signals": ("where {0} and {1} are {2}", "donde {0} y {1} son {2}"),
    "signal": ("where {0} is {1}", "donde {0} es {1}"),
    "any scalar": (
        "from the gradient of any scalar that is computed from the result",
        "desde el gradiente de cualquier escalar calculado a partir del resultado",
    ),
    "each example": ("for each example {0}", "para cada ejemplo {0}"),
    "one-hot": ("with {0} as one-hot rows", "con {0} en codificación one-hot"),
    "no dropout": ("with dropout off", "sin dropout"),
    "not training": (
        "with training=False: what a layer does only in training is left out",
        "con training=False: se omite lo que una capa solo hace al entrenar",
    ),
    "enough rows": ("for {0}", "para {0}"),
    "plain descent": ("by plain gradient descent", "por descenso de gradiente simple"),
}


@dataclass(frozen=True)
class Words:
    """An entry of the table, with what fills its gaps: terms, lines, names, numbers or words."""

    key: str
    parts: tuple[Any, ...] = ()

    def pattern(self, language: str) -> str:
        return _TABLE[self.key][LANGUAGES.index(language)]


def say(key: str, *parts: Any) -> Words:
    return Words(key, parts)


def listed(*phrases: Words) -> Words:
    return functools.reduce(lambda first, second: say("list", first, second), phrases)


def checked_language(language: Any) -> str:
    if language not in LANGUAGES:
        raise ValueError(f"language must be {' or '.join(map(repr, LANGUAGES))}, not {language!r}.")
    return str(language)
