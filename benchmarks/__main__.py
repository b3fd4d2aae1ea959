"""Run the benchmarks beside whichever peers are installed: `python -m benchmarks [name ...]`."""

import os
import platform
import sys
from importlib import metadata

from benchmarks import (
    architectures,
    busy,
    cold_start,
    grading,
    pictures,
    playground,
    scalar_net,
    scaling,
    simulation,
    training,
)

BENCHMARKS = {
    "scalars": scalar_net.main,
    "small": training.small_nets,
    "large": training.large_nets,
    "convnet": architectures.convnet,
    "recurrent": architectures.recurrent,
    "busy": busy.main,
    "simulation": simulation.main,
    "cold": cold_start.main,
    "scaling": scaling.main,
    "pictures": pictures.main,
    "grading": grading.main,
    "playground": playground.main,
}
PACKAGES = ["numpy", "torch", "jax", "keras", "micrograd", "casadi", "autograd"]

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"No benchmark is named {unknown.pop()}. Choose from {', '.join(BENCHMARKS)}.")
os.environ.setdefault("KERAS_BACKEND", "jax")
installed = {x.name.lower(): x.version for x in metadata.distributions()}
print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}")
print(", ".join(f"{name} {installed.get(name, 'absent')}" for name in PACKAGES))
if "threadpoolctl" in installed:
    import threadpoolctl

    for pool in threadpoolctl.threadpool_info():
        print(f"{pool['internal_api']}: {pool.get('architecture')}, {pool['num_threads']} threads")
for name in sys.argv[1:] or BENCHMARKS:
    BENCHMARKS[name]()
