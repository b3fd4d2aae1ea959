"""A notation: the letters and conventions in which rules are printed. It is data only."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Notation:
    input: str = "x"
    target: str = "y"
    prediction: str = "ŷ"
    loss: str = "L"
    rate: str = "α"
    count: str = "n"
    weight: str = "W"
    recurrent_weight: str = "U"
    bias: str = "b"
    pre_activation: str = "a"
    activation: str = "z"
    output_signal: str = "δ"
    hidden_signal: str = "s"
    sign: int = -1
    indices: str = "ijmk"  # of an example, an input, a hidden unit and an output
