"""A notation: the letters and conventions in which rules are printed. It is data only."""

from __future__ import annotations

import dataclasses
import itertools
from dataclasses import dataclass

from autograd_lite.formulas.typography import raised

_BOOKS: dict[str, dict[str, str | int]] = {
    "lecture": {"form": "index", "function": "g", "marks_examples": True, "iteration": "r"},
    # Neural Networks and Deep Learning, chapter 2
    "nielsen": {
        "pre_activation": "z", "activation": "a", "prediction": "aᴸ", "weight": "w", "loss": "C",
        "rate": "η", "hidden_signal": "δ", "sign": 1, "layers": "above", "last_layer": "L",
        "first_layer": 2, "unit_first": True, "bias_in_weights": False, "indices": "xikj",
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
    """The letters and conventions of a book. Start from one, and change what you like.

    >>> mine = nn.Notation("nielsen", loss="J")
    >>> mine.loss, mine.rate
    ('J', 'η')
    """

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
    first_layer: int = 1  # the number of the first layer that has weights
    last_layer: str = "D"  # what a general rule calls the number of the last one
    unit_first: bool = False  # a weight is indexed by unit and then input, and examples are columns
    # These only matter in index form.
    indices: str = "ijmk"  # of an example, an input, a hidden unit and an output
    bias_in_weights: bool = True  # as w₀
    marks_examples: bool = False  # with ⁽ⁱ⁾, and sums have limits
    iteration: str = ""  # a letter that counts updates, as in w[r+1] = w[r] + …

    def __init__(self, base: Notation | str | None = None, **changes: str | int) -> None:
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
        if self.last_layer in ["", *self.letters]:  # It may not be the loss's letter, say.
            free = next(x for x in "DKJPQRS" if x not in self.letters)
            if self.names_the_last_layer:
                vars(self)["prediction"] = self.activation + raised(free)
            vars(self)["last_layer"] = free

    @property
    def names_the_last_layer(self) -> bool:
        """Whether the prediction is called as the last layer's activation is, such as aᴸ."""
        return self.prediction == self.activation + raised(self.last_layer)

    @property
    def time(self) -> str:
        """The letter for the steps of a loop."""
        return "τ" if "t" in [*self.letters, *self.indices, self.iteration] else "t"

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


def _check(name: str, value: object) -> None:
    if name not in _FIELDS:
        raise TypeError(f"A Notation has no {name!r}. Its fields are {', '.join(_FIELDS)}.")
    kind = type(getattr(Notation, name))
    if name in _CHOICES and value not in _CHOICES[name]:
        raise ValueError(f"{name} must be one of {_CHOICES[name]}, not {value!r}.")
    if name not in _CHOICES and (not isinstance(value, kind) or (name in ROLES and not value)):
        raise TypeError(f"{name} must be a {kind.__name__}, such as {getattr(Notation, name)!r}.")
    if name == "first_layer" and value not in range(1, 10):
        raise ValueError(f"first_layer must be a small whole number from 1 up, not {value!r}.")
    if (
        name == "indices"
        and isinstance(value, str)
        and not (len(value) == len(set(value)) == 4 and value.isalpha())
    ):
        raise ValueError(f"indices must be four different letters, such as 'ijmk', not {value!r}.")
