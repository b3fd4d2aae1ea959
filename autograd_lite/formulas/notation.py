"""A notation: the letters and conventions in which rules are printed. It is data only."""

from __future__ import annotations

import dataclasses
import itertools
from dataclasses import dataclass
from typing import Any

_BOOKS: dict[str, dict[str, Any]] = {
    "lecture": {"form": "index", "function": "g", "marks_examples": True, "iteration": "r"},
    # Neural Networks and Deep Learning, chapter 2
    "nielsen": {
        "pre_activation": "z", "activation": "a", "prediction": "aᴸ", "weight": "w", "loss": "C",
        "rate": "η", "hidden_signal": "δ", "sign": 1, "layers": "above", "last_layer": "L",
        "unit_first": True, "bias_in_weights": False, "indices": "xikj",
    },
    # Pattern Recognition and Machine Learning, section 5.3
    "bishop": {
        "form": "index", "prediction": "y", "target": "t", "loss": "E", "rate": "η", "count": "N",
        "hidden_signal": "δ", "sign": 1, "function": "h", "layers": "by letter", "unit_first": True,
        "indices": "nijk",
    },
}  # fmt: skip
_OF_WEIGHTS = "weight", "recurrent_weight", "bias"
_CHOICES = {
    "sign": (-1, 1),
    "form": ("matrix", "index"),
    "layers": ("after", "above", "by letter"),
}


@dataclass(frozen=True, init=False)
class Notation:
    """`Notation("nielsen", loss="J")` starts from a named notation, or another, and changes it."""

    input: str = "x"
    target: str = "y"
    prediction: str = "ŷ"
    loss: str = "L"
    rate: str = "α"
    count: str = "n"  # of examples
    weight: str = "W"
    recurrent_weight: str = "U"
    bias: str = "b"
    pre_activation: str = "a"
    activation: str = "z"
    output_signal: str = "δ"
    hidden_signal: str = "s"
    sign: int = -1  # a signal is this times ∂L/∂a
    form: str = "matrix"
    function: str = ""  # the letter of an activation that the layers share, if it gets one
    layers: str = "after"  # W2; "above" gives w²; "by letter" lets indices tell two layers apart
    last_layer: str = ""  # what a general rule calls it, if not by its number
    unit_first: bool = False  # a weight is indexed by unit and then input, and examples are columns
    # These only matter in index form.
    indices: str = "ijmk"  # of an example, an input, a hidden unit and an output
    bias_in_weights: bool = True  # as w₀
    marks_examples: bool = False  # with ⁽ⁱ⁾, and sums have limits
    iteration: str = ""  # a letter that counts updates, as in w[r+1] = w[r] + …

    def __init__(self, base: Notation | str | None = None, **changes: Any) -> None:
        if isinstance(base, str) and base.lower() in _BOOKS:
            vars(self).update(_BOOKS[base.lower()])
        elif isinstance(base, Notation):
            vars(self).update(vars(base))
        elif base is not None:
            raise ValueError(f"Unknown notation {base!r}. Give {', '.join(_BOOKS)} or a Notation.")
        for name, value in changes.items():
            _check(name, value)
        vars(self).update({"bias_in_weights": False} if "bias" in changes else {}, **changes)
        roles = [x for x in ROLES if x != "hidden_signal"]
        for first, second in itertools.combinations(roles, 2):
            if getattr(self, first) == getattr(self, second):
                letter = getattr(self, first)
                raise ValueError(f"{first} and {second} would both be {letter!r}. Change one.")

    @property
    def letters(self) -> list[str]:
        """Those that can stand with no number, so that no label may be the same."""
        letters = [getattr(self, role) for role in ROLES if role not in _OF_WEIGHTS]
        if self.layers == "by letter":
            letters.append(self.weight.lower())
            if not self.bias_in_weights:
                letters.append(self.bias)
        return letters


_FIELDS = [field.name for field in dataclasses.fields(Notation)]
ROLES = _FIELDS[: _FIELDS.index("sign")]


def _check(name: str, value: Any) -> None:
    if name not in _FIELDS:
        raise TypeError(f"A Notation has no {name!r}. Its fields are {', '.join(_FIELDS)}.")
    kind = type(getattr(Notation, name))
    if name in _CHOICES and value not in _CHOICES[name]:
        raise ValueError(f"{name} must be one of {_CHOICES[name]}, not {value!r}.")
    if name not in _CHOICES and (not isinstance(value, kind) or (name in ROLES and not value)):
        raise TypeError(f"{name} must be a {kind.__name__}, such as {getattr(Notation, name)!r}.")
    if name == "indices" and not (len(value) == len(set(value)) == 4 and value.isalpha()):
        raise ValueError(f"indices must be four different letters, such as 'ijmk', not {value!r}.")
