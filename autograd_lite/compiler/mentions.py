"""The names that a function's code reads, as its bytecode gives them."""

from __future__ import annotations

import dis
import functools
import itertools
from types import CodeType
from typing import NamedTuple

_LOADS_OF_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM")


class Mentions(NamedTuple):
    variables: list[str]  # These are global, or built in.
    attributes: set[str]  # A string counts too, since `getattr` may be given it.
    modules: list[str]  # The function imports these itself.
    stores: set[str]  # The function assigns to these attributes.
    logs: set[str]  # The function does nothing with these names but call their `append`.


@functools.lru_cache(maxsize=4096)
def mentions(code: CodeType) -> Mentions:
    """What this code reads, with the lambdas and comprehensions inside it."""
    found = Mentions([], set(), [], set(), set())
    codes, used = [code], set()
    for inner in codes:  # The list grows as the loop finds more code.
        codes += [x for x in inner.co_consts if isinstance(x, CodeType)]
        for this, following in itertools.pairwise(dis.get_instructions(inner)):
            values = this.argval if isinstance(this.argval, tuple | frozenset) else [this.argval]
            names = [x for x in values if isinstance(x, str)]
            if following.opname in _LOADS_OF_ATTRIBUTES and following.argval == "append":
                found.logs.update(names[-1:])
                used.update(names[:-1])
            else:
                used.update(names)

            if this.opname in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"):
                found.variables.extend(names)
            elif this.opname == "STORE_ATTR":
                found.stores.update(names)
            elif this.opname == "IMPORT_NAME":
                found.modules.extend(names)
            elif this.opname in _LOADS_OF_ATTRIBUTES or this.opname == "LOAD_CONST":
                found.attributes.update(names)
    found.logs.difference_update(used)
    return found
