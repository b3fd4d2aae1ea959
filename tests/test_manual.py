import doctest
import importlib.util
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import nbclient
import nbformat
import numpy as np
import pytest

import autograd_lite as ag
import nn

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.S)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_says_and_links_lead_somewhere(
    page, tmp_path, monkeypatch, capsys
):
    text, namespace = page.read_text("utf-8"), {"__name__": "example"}
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    for code, shown in EXAMPLE.findall(text):
        if "import keras" in code:
            continue
        exec(compile(code, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        matches = doctest.OutputChecker().check_output(
            shown.strip(), printed.strip(), doctest.ELLIPSIS
        )
        assert matches or not shown, printed
    for target in re.findall(r"\]\(([\w./]+)(?:#[\w-]+)?\)", EXAMPLE.sub("", text)):
        assert (page.parent / target).exists()


def test_the_examples_that_use_keras_run_on_keras():
    backends = [x for x in ("jax", "tensorflow", "torch") if importlib.util.find_spec(x)]
    if not (importlib.util.find_spec("keras") and backends):
        pytest.skip("Keras is not installed, with one of its back ends")
    texts = (page.read_text("utf-8") for page in PAGES)
    (code,) = [
        code for text in texts for code, _ in EXAMPLE.findall(text) if "import keras" in code
    ]
    environment = {**os.environ, "KERAS_BACKEND": backends[0]}
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=environment, check=True)


@pytest.mark.parametrize("package", [ag, nn], ids=["autograd_lite", "nn"])
def test_the_examples_in_docstrings_print_what_they_say(package, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    results = []
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        module = importlib.import_module(found.name)
        names = {"np": np, "ag": ag, "nn": nn}
        results.append(doctest.testmod(module, extraglobs=names, optionflags=doctest.ELLIPSIS))
    assert sum(x.attempted for x in results) > 10 and not any(x.failed for x in results)


def test_the_api_page_names_every_export():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in ag.__all__ + nn.__all__ if not re.search(rf"`{name}\b", text)] == []


def test_the_notebook_runs_and_is_stored_without_outputs(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "demos" / "tour.ipynb", 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.execute(notebook, cwd=tmp_path, timeout=120)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if "Warning" in output.get("text", "")] == []
    kinds = {kind for output in outputs for kind in output.get("data", {})}
    assert {"text/latex", "image/svg+xml", "text/html"} <= kinds
    assert "op signed_square is at fault" in outputs[-1].text
