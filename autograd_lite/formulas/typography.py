"""Subscripts, superscripts, signs and gaps: what every printer needs to know of characters."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping

BELOW = dict(zip("0123456789+−=,aehijklmnoprstuvx′", "₀₁₂₃₄₅₆₇₈₉₊₋₌,ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ′"))
ABOVE = dict(zip("0123456789+−()ijklmnprtuvxDKLMNT′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁱʲᵏˡᵐⁿᵖʳᵗᵘᵛˣᴰᴷᴸᴹᴺᵀ′"))
# A row may break before a sign, between two entries, and between two values of a list.
_BREAK = re.compile(r" (?=[+−·=] )|(?<=\]) (?=[\w\[])(?![a-z]{2,} )|(?<=,) (?=∂)")


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def scripts(stem: str) -> tuple[str, str, str]:
    """A label such as `w⁽¹⁾ⱼ`, `W_Q` or `h2` as its base, its superscript and its subscript."""
    above = below = ""
    while len(stem) > 1 and (kind := unicodedata.decomposition(stem[-1])[:4]) in ("<sup", "<sub"):
        plain, stem = unicodedata.normalize("NFKC", stem[-1]), stem[:-1]
        above, below = (plain + above, below) if kind == "<sup" else (above, plain + below)
    if match := re.fullmatch(r"([^\W\d_]\u0302?)(?:_([\w\u0302]+)|([0-9]+))", stem):
        return match[1], above, (match[2] or match[3]) + below
    return stem, above, below


def lowered(text: str) -> str:
    """Unicode has no subscript for some letters, such as T."""
    return _scripted(text, BELOW, "_")


def raised(text: str) -> str:
    return _scripted(text, ABOVE, "^")


def _scripted(text: str, table: Mapping[str, str], mark: str) -> str:
    if set(text) <= set(table):
        return "".join(map(table.__getitem__, text))
    return mark + (text if text.isalnum() else f"({text})")


def quoted(label: str) -> str:
    """A label such as `a*b` gets quotes, so that it is not read as a formula."""
    label = printable(label)
    return label if re.fullmatch(r"…|\?|(?!\d)[\w.′\u0300-\u036f⁽⁾⁺⁻₊₋]+", label) else f"“{label}”"


def with_gaps(count: int, most: int, wanted: int | None = None) -> list[int | None]:
    """Which of so many places to show, `wanted` among them, with None for each gap."""
    if count <= most:
        return [*range(count)]
    kept = {*range(max(1, min(most - 3, 3) - (wanted is not None))), wanted or 0, count - 1}
    return [at if at in kept else None for at in sorted(kept | {at + 1 for at in kept})[:-1]]


def with_minus_signs(numbers: str) -> str:
    return numbers.replace("-", "−").replace("e−", "e-")


def wrapped(formula: str, width: int) -> list[str]:
    """A long formula in rows. Each row after the first starts with the sign that joins it on."""
    rows: list[str] = []
    while len(formula) > width:
        places = []
        for space in _BREAK.finditer(formula[:width], width // 4):
            depth, sign = _depth("".join(rows) + formula[: space.start()]), formula[space.end()]
            if depth < (1 if sign == "=" else 100):
                places.append((depth, sign not in "+−", -space.start()))
        if not places:
            break
        at = -min(places)[-1]
        rows.append(formula[:at])
        is_a_product = formula[at - 1] == "]" and formula[at + 1] not in "+−·="
        formula = "· " * is_a_product + formula[at + 1 :]
    return [*rows, formula]


def _depth(text: str) -> int:
    """How many brackets are open at its end. Nothing may break within square ones."""
    return text.count("(") - text.count(")") + 100 * (text.count("[") - text.count("]"))
