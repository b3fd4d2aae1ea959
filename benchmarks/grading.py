"""`autograd-lite grade`, as a whole process: on one scalar engine, and on a class of 30."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.race import seconds
from tests.testing.engines.mutants import MUTANTS, source


def timed(files: list[Path], right: int) -> float:
    command = [sys.executable, "-m", "autograd_lite", "grade", *map(str, files)]
    start = time.perf_counter()
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    duration = time.perf_counter() - start
    assert (f"{right} of 30 are ok" if len(files) > 1 else "Value: ok") in printed, printed
    assert "timeout" not in printed and "unreadable" not in printed, printed
    return duration


def main() -> None:
    # Half of the class is right, and each of the others has one wrong line.
    texts = [source("closures")] * 15 + [source(*mutant[:3]) for mutant in MUTANTS[:45:3]]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"student{number}.py") for number in range(len(texts))]
        for file, text in zip(files, texts):
            file.write_text(text, "utf-8")
        one = statistics.median(timed(files[:1], 1) for _ in range(5))
        print(f"\n{__doc__}\n\n| | Time |\n|---|--:|\n| One, median of 5 | {seconds(one)} |")
        print(f"| A class of 30 | {seconds(timed(files, 15))} |")
