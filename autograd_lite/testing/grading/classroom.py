"""Grade many files, each in a process of its own, and lay the results out as a table."""

from __future__ import annotations

import contextlib
import csv
import io
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL

from tqdm import tqdm

import autograd_lite
from autograd_lite.testing.grading.report import Grade

COLUMNS = ("file", "verdict", "class", "passed", "faults", "fragile", "detail")


@dataclass
class Row:
    """How one file did. Without a `report`, its process did not finish grading it."""

    verdict: str
    detail: str
    engine: str = ""
    passed: int = 0
    faults: int = 0
    fragile: int = 0
    report: str = ""

    @classmethod
    def of(cls, report: Grade) -> Row:
        faults = [x for x in report.findings if x.kind != "fragile"]
        details = [f"{x.op or 'graph'}: {x.cause or x.title}" for x in faults]
        if report.verdict == "unreadable":
            details = report.notes
        detail = " ".join(details + report.left_out)
        counts = len(report.passed), len(faults), len(report.findings) - len(faults)
        return cls(report.verdict, detail, report.engine, *counts, str(report))

    def cells(self, file: str) -> list[str]:
        counts = [str(x) for x in (self.passed, self.faults, self.fragile)]
        return [file, self.verdict, self.engine, *counts, self.detail]


def grade_files(files: Sequence[str], name: str | None, arrays: bool, timeout: float) -> list[Row]:
    """One row for each file, in their order. A bar on stderr shows the progress."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(min(cores or 1, 8))
    try:
        rows = pool.map(lambda file: _grade_file(file, name, arrays, timeout), files)
        return list(tqdm(rows, total=len(files), unit="file", disable=len(files) == 1))
    finally:
        pool.shutdown(cancel_futures=True)


def _grade_file(file: str, name: str | None, arrays: bool, timeout: float) -> Row:
    path = Path(file).absolute()
    if not os.path.isfile(path):
        folder = "It is a folder. Name the files in it, as in folder/*.py."
        return Row("unreadable", folder if os.path.isdir(path) else "There is no such file.")
    if path.suffix == ".ipynb":
        return Row("unreadable", "It is a notebook. Export it as a .py file, or use testing.grade.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        result = Path(scratch, "row.json")
        job = json.dumps([str(path), str(result), name, arrays])
        command = [sys.executable, "-m", "autograd_lite.testing.grading.worker", job]
        try:
            done = subprocess.run(
                command,
                stdin=DEVNULL,
                stdout=DEVNULL,
                stderr=DEVNULL,
                cwd=scratch,
                env=_environment(scratch),
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            return Row("timeout", f"It was stopped after {timeout:g} s. {_read(result).detail}")
        row = _read(result)
    if done.returncode:
        row.detail = f"Its process ended with status {done.returncode}. {row.detail}"
    return row


def _read(result: Path) -> Row:
    with contextlib.suppress(OSError, ValueError):
        return Row(**json.loads(result.read_text("ascii")))
    return Row("unreadable", "The grader had not yet started on it.")


def _environment(scratch: str) -> dict[str, str]:
    """The worker finds this package, opens no window for a plot, and leaves no cache behind."""
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    paths.append(str(Path(autograd_lite.__file__).parents[1]))
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(os.path.abspath(x) for x in paths if x),
        "PYTHONUTF8": "1",
        "MPLBACKEND": "agg",
        "HYPOTHESIS_STORAGE_DIRECTORY": scratch,
    }


def printable(text: str) -> str:
    """The text on one line, with no character that a terminal would obey."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in text)


def as_table(files: Sequence[str], rows: Sequence[Row]) -> str:
    table = [COLUMNS, *([printable(x) for x in row.cells(file)] for file, row in zip(files, rows))]
    widths = [max(len(cell) for cell in column) for column in zip(*table)]
    lines = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    return "\n".join([*lines, "", f"{sum(x.verdict == 'ok' for x in rows)} of {len(rows)} are ok."])


def as_csv(files: Sequence[str], rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    writer.writerows([_as_text(x) for x in row.cells(file)] for file, row in zip(files, rows))
    return text.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless a quote comes first."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
