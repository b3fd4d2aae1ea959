"""The process that grades one file. It writes its row to a file, since stdout is the student's."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
import traceback
from pathlib import Path

from autograd_lite.testing.grading.classroom import Row
from autograd_lite.testing.grading.examination import grade
from autograd_lite.testing.grading.files import engine_in, imported, other_engines
from autograd_lite.testing.grading.subject import UnusableError
from autograd_lite.testing.strategies import load_hypothesis

_GUARD = 'Put the code that trains, asks or exits under `if __name__ == "__main__":`.'


def main(file: str, result: str, name: str | None, arrays: bool) -> None:
    def write(row: Row) -> None:
        Path(result).write_text(json.dumps(dataclasses.asdict(row)), "ascii")

    path = Path(file).absolute()
    load_hypothesis()  # A student's file may hide a module that Hypothesis imports.
    sys.dont_write_bytecode, sys.argv = True, [str(path)]
    # If the process ends or is stopped, the last row that it wrote says how far it got.
    write(Row("unreadable", f"It was still being imported. {_GUARD}"))
    try:
        os.chdir(path.parent)
        module = imported(path)
    except BaseException as error:
        return write(Row("unreadable", _why_not(error, path)))
    write(Row("crashes", "It was being graded."))
    try:
        engine = engine_in(module, name, arrays)
        report = grade(engine, arrays=arrays)
    except UnusableError as error:
        return write(Row("unreadable", str(error)))
    if others := ", ".join(other_engines(module, engine, arrays)):
        report.caveats.append(f"Not graded: {others}. Choose another class with --class.")
    write(Row.of(report))


def _why_not(error: BaseException, path: Path) -> str:
    frames = [x for x in traceback.extract_tb(error.__traceback__) if x.filename == str(path)]
    place = f" at line {frames[-1].lineno}" if frames else ""
    text = f"Importing it raises {type(error).__name__}{place}: {error}".rstrip(". ") + "."
    return f"{text} {_GUARD}" if isinstance(error, SystemExit | EOFError) else text


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
    os._exit(0)  # Do not wait for any thread that the file has started.
