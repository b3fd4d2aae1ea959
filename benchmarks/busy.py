"""The default back end against NumPy, while other programs keep every core busy."""

import os
import subprocess
import sys

from benchmarks import architectures, training
from benchmarks.race import race


def main() -> None:
    dense = training.Task([784, 800, 10], 128, steps=60)
    nets = [
        ("784-800-10", 60, {"default fit": dense.fit, **dense.other_fits()}),
        ("the convnet", 8, architectures.convnet_entrants(0.5, 8)),
        ("LSTM(32)", 60, architectures.recurrent_entrants("LSTM", 60)),
    ]
    spin = [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(spin) for _ in range(os.cpu_count() or 1)]
    try:
        for name, steps, entrants in nets:
            pair = {key: entrants[key] for key in ("default fit", "fit in NumPy")}
            race(f"One step of {name}, on busy cores.", pair, 3, steps, tolerance=None)
    finally:
        for process in others:
            process.kill()
            process.wait()
