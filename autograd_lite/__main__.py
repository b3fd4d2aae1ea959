"""The command line: `autograd-lite grade FILE…`, or `python -m autograd_lite grade FILE…`."""

from __future__ import annotations

import argparse
import glob
import io
import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from autograd_lite.testing.grading import classroom
from autograd_lite.testing.strategies import load_hypothesis


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status: 0 only if every file is ok."""
    parser = _parser()
    options = parser.parse_args(arguments)
    if not 0 < options.timeout < math.inf:
        parser.error("--timeout must be a positive number of seconds.")
    if options.csv and (problem := _unwritable(options.csv)):
        parser.error(f"--csv cannot write {options.csv}: {problem}.")
    try:
        load_hypothesis()
    except ImportError as error:
        parser.exit(2, f"{error}\n")

    files = [file for pattern in options.files for file in _expanded(pattern)]
    rows = classroom.grade_files(files, options.name, options.arrays, options.timeout)
    if options.csv:
        options.csv.write_text(classroom.as_csv(files, rows), "utf-8", newline="")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A student's name may not fit its encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    if len(files) > 1:
        print(classroom.as_table(files, rows))
    else:
        text = rows[0].report or f"{files[0]}: {rows[0].verdict}\n\n{rows[0].detail}"
        print(*map(classroom.printable, text.split("\n")), sep="\n")
    return int(any(row.verdict != "ok" for row in rows))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("autograd-lite")
    add = parser.add_subparsers(dest="command", required=True).add_parser(
        "grade",
        help="test autodiff engines",
        description="Test the autodiff engine in each file. This runs the files' code, with your "
        "permissions: it is no sandbox.",
    ).add_argument  # fmt: skip
    add("files", nargs="+", metavar="FILE", help="one gets a report, and several get a table")
    add("--class", dest="name", help="the engine's class, if a file has several")
    add("--arrays", action="store_true", help="the engine holds NumPy arrays")
    add("--csv", type=Path, metavar="OUT", help="also write the table to this file")
    add("--timeout", type=float, default=30, metavar="SECONDS", help="for each file (default: 30)")
    return parser


def _unwritable(path: Path) -> str | None:
    """Say what is wrong before the work starts, and not after it."""
    if path.suffix in (".py", ".ipynb"):  # As in `--csv *.py`, where the name was forgotten.
        return "that would replace someone's code"
    if path.is_dir():
        return "it is a folder"
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        return "its folder does not exist, or you may not write there"
    return None


def _expanded(pattern: str) -> list[str]:
    """The shells of Windows pass `*.py` on as it is."""
    if os.path.exists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern)) or [pattern]


if __name__ == "__main__":
    sys.exit(main())
