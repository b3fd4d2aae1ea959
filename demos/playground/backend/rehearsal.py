"""The build runs this in Pyodide. It tries each part, and saves what speeds up the start."""

from __future__ import annotations

import json
import marshal
import re
import sys
from importlib import util
from pathlib import Path

from .controls import Source
from .data import examples_of
from .parts import PARTS, data_sets
from .program import Program
from .session import Reading, Session

_UNCHECKED = (1).to_bytes(4, "little") + bytes(8)  # PEP 552: do not compare with the source.


def rehearse(folder: str) -> None:
    """Writes `start.json` for the page, and `scripts.json` and the bytecode for the build."""
    tables, previews, scripts = data_sets(), {}, set()
    for name, part in PARTS.items():
        session = Session(Program(part["code"], examples_of(tables[part["data"]]), seed=0))
        for language in "en", "es":
            reading = Reading(
                language=language,
                notation=part["notation"],
                general=part["general"],
                steps=False,
                shapes=False,
            )
            if name == "xor":
                previews[language] = {
                    "controls": Source(part["code"]).controls(),
                    "view": session.view,
                    "rules": session.rules(reading),
                    "sketch": session.sketch(reading),
                }
        session.frame(until=1)
        session.findings(reading)
        scripts.update(re.findall("<script>(.*?)</script>", session.lesson(reading, 0), re.S))
    start = {"parts": PARTS, "tables": tables, "previews": previews}
    Path(folder, "start.json").write_text(json.dumps(start), "utf-8")
    Path(folder, "scripts.json").write_text(json.dumps(sorted(scripts)), "utf-8")
    _save_bytecode(Path(folder))


def _save_bytecode(folder: Path) -> None:
    """Without it, each visitor's browser would spend seconds on compiling the same modules."""
    for module in list(sys.modules.values()):
        spec = getattr(module, "__spec__", None)
        if not spec or not str(spec.origin).endswith(".py"):
            continue
        _, is_standard, inside = spec.origin.partition(".zip/")
        if is_standard:  # Python looks in a zip file for x.pyc beside x.py.
            path = folder / "standard" / f"{inside}c"
        else:
            path = (
                folder
                / "packages"
                / util.cache_from_source(spec.origin).partition("site-packages/")[2]
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        code = spec.loader.get_code(spec.name)
        path.write_bytes(util.MAGIC_NUMBER + _UNCHECKED + marshal.dumps(code))
