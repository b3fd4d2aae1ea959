import os
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import nn
from autograd_lite.ops.record import LOADED_LATER

# Several tests go through the whole catalogue of ops.
for module in LOADED_LATER:
    import_module(module)

# HYPOTHESIS_PROFILE=long runs a hundred times as many examples, and new ones each time.
COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=25, derandomize=True, **COMMON)
settings.register_profile("long", max_examples=2500, derandomize=False, print_blob=True, **COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def seeded():
    nn.utils.set_random_seed(0)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets that lies beside the project, and is no part of it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def c_compiler():
    return shutil.which("cc") or pytest.skip("there is no C compiler on the PATH")
