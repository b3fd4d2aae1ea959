"""The dependencies. They are not in pyproject.toml, where no marker can name the C library."""

import platform
import sys

from setuptools import setup

# These wheels carry Graphviz itself. Elsewhere, pictures use a `dot` on the PATH.
PYGRAPHVIZ = (
    "pygraphviz>=2,<3; sys_platform == 'darwin'"
    " or (sys_platform == 'win32' and platform_machine == 'AMD64')"
    " or (sys_platform == 'linux' and platform_machine in 'x86_64 aarch64')"
)


def can_use_the_wheels() -> bool:
    """The wheels for Linux need glibc 2.28 or later. Alpine has musl instead."""
    if sys.platform != "linux":
        return True
    library, version = platform.libc_ver()
    return library == "glibc" and tuple(map(int, version.split(".")[:2])) >= (2, 28)


requirements = ["numpy>=2.0", "graphviz>=0.20", "tqdm>=4.60"]
if can_use_the_wheels():
    requirements.append(PYGRAPHVIZ)
setup(install_requires=requirements)
