"""Build the playground as a static site: `python demos/playground/build.py OUT [--serve]`.

It needs Node.js with npm, and pip. It fetches the pinned packages of package-lock.json and
requirements.txt. The site then needs nothing but a server of files.
"""

from __future__ import annotations

import argparse
import base64
import contextlib
import functools
import hashlib
import http.server
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
# These belong to the version of Pyodide in package.json.
WHEEL_TAGS = ["--platform", "pyemscripten_2026_0_wasm32", "--python-version", "3.14"]
# For each folder of OUT/vendor: its npm package, and the files that the site needs.
VENDOR = {
    "pyodide": (
        "pyodide",
        ["pyodide.mjs", "pyodide.asm.*", "pyodide-lock.json", "python_stdlib.zip"],
    ),
    "viz": ("@viz-js/viz", ["dist/viz.js"]),
    "katex": ("katex", ["dist/katex.mjs", "dist/katex.min.css", "dist/fonts/*.woff2", "LICENSE"]),
}
# Tests, type stubs and tools for compilers would only slow the start.
UNNEEDED = shutil.ignore_patterns(
    "__pycache__",
    "tests",
    "*_tests.*",
    "f2py",
    "include",
    "_examples",
    "*.pyi",
    "*.pxd",
    "*.a",
    "*.d.ts",
)


def build(out: Path) -> None:
    """The site is made in a temporary folder, so a failure leaves `out` as it was."""
    if out.exists() and any(out.iterdir()) and not (out / "packages.zip").exists():
        sys.exit(f"{out} holds other files. Name an empty folder, or a new one.")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        site = work / "site"
        shutil.copytree(HERE / "site", site, ignore=UNNEEDED)
        fetch_javascript(work, site / "vendor")
        fetch_python(work)
        shutil.make_archive(str(site / "packages"), "zip", work / "packages")
        rehearse(work, site)
        shutil.copytree(site, out, dirs_exist_ok=True)
    print(f"Built {out / 'index.html'}")


def fetch_javascript(work: Path, vendor: Path) -> None:
    for name in "package.json", "package-lock.json":
        shutil.copy(HERE / name, work)
    run(
        "npm",
        "ci",
        "--prefix",
        work,
        "--omit=dev",
        "--ignore-scripts",
        "--no-audit",
        "--loglevel=error",
    )
    for name, (package, patterns) in VENDOR.items():
        source = work / "node_modules" / package
        for path in (path for pattern in patterns for path in source.glob(pattern)):
            target = vendor / name / path.relative_to(source).as_posix().removeprefix("dist/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)


def fetch_python(work: Path) -> None:
    """Gathers the wheels, this checkout's library and the playground's Python in work/packages."""
    options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--dest", str(work / "wheels")]
    run(
        sys.executable,
        "-m",
        "pip",
        "download",
        *options,
        *WHEEL_TAGS,
        "-r",
        HERE / "requirements.txt",
    )
    for wheel in (work / "wheels").glob("*.whl"):
        shutil.unpack_archive(wheel, work / "unpacked", "zip")
    shutil.copytree(work / "unpacked", work / "packages", ignore=UNNEEDED)
    for source in PROJECT / "autograd_lite", PROJECT / "nn", HERE / "backend":
        shutil.copytree(source, work / "packages" / source.name, ignore=UNNEEDED)


def rehearse(work: Path, site: Path) -> None:
    """Runs the site's Python once, and adds to the site what backend/rehearsal.py saved."""
    run("node", HERE / "rehearse.js", site, work)
    shutil.make_archive(str(site / "packages"), "zip", work / "packages")
    with zipfile.ZipFile(
        site / "vendor/pyodide/python_stdlib.zip", "a", zipfile.ZIP_DEFLATED
    ) as archive:
        for path in sorted((work / "standard").rglob("*.pyc")):
            archive.write(path, path.relative_to(work / "standard"))

    start = json.loads((work / "start.json").read_text("utf-8"))
    large = ["packages.zip", "vendor/pyodide/pyodide.asm.wasm", "vendor/pyodide/python_stdlib.zip"]
    start["bytes"] = sum((site / name).stat().st_size for name in large)  # for the progress bar
    (site / "start.json").write_text(json.dumps(start), "utf-8")

    # The page's policy lets no script run in a step-through page but the library's own player.
    scripts = json.loads((work / "scripts.json").read_text("utf-8"))
    digests = [base64.b64encode(hashlib.sha256(x.encode()).digest()).decode() for x in scripts]
    page = (site / "index.html").read_text("utf-8")
    page = page.replace("$player", " ".join(f"'sha256-{digest}'" for digest in digests))
    (site / "index.html").write_text(page, "utf-8")


def run(program: str, *arguments: str | Path) -> None:
    path = shutil.which(program)
    if path is None:
        sys.exit(f"The build needs {program}. Install Node.js 20 or later, from nodejs.org.")
    if subprocess.run([path, *arguments], check=False).returncode:
        sys.exit(f"The build stopped, since {Path(program).name} failed. Its message is above.")


class Files(http.server.SimpleHTTPRequestHandler):
    """Windows's registry may give scripts a wrong type, and a browser then refuses them."""

    extensions_map = {  # noqa: RUF012
        ".js": "text/javascript",
        ".mjs": "text/javascript",
        ".wasm": "application/wasm",
    }

    def log_message(self, format: str, *args: object) -> None:
        """One visit asks for dozens of files, so nothing is logged."""


def server_of(folder: Path, port: int = 0) -> http.server.ThreadingHTTPServer:
    """Only this computer can reach it. Port 0 takes any free port."""
    files = functools.partial(Files, directory=str(folder))
    return http.server.ThreadingHTTPServer(("127.0.0.1", port), files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder for the site")
    parser.add_argument("--serve", action="store_true", help="then serve it, until Ctrl+C")
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()
    build(options.out)
    if options.serve:
        try:
            server = server_of(options.out, options.port)
        except OSError as error:
            sys.exit(f"Port {options.port}: {error.strerror}. Choose another with --port.")
        print(f"Open http://127.0.0.1:{server.server_port}/ in a browser.", flush=True)
        with server, contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()
