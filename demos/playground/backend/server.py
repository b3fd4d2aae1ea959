"""Answers the page. A request and its answer are each one text of JSON."""

from __future__ import annotations

import contextlib
import io
import json
import traceback
from collections.abc import Callable
from typing import TypedDict

from .controls import FILE_NAME, Change, Controls, Source
from .data import Table, examples_of
from .limits import MOST_PRINTED, Refusal
from .plots import View, view_of
from .program import Program
from .session import Session
from .spreadsheets import read_table


class Problem(TypedDict):
    """`key` names a sentence in `site/words.js`, and `values` fill its gaps."""

    key: str
    values: dict[str, str | int]
    line: int | None  # in the visitor's code


class Server:
    """Its own public methods, and those of the present session, are the requests."""

    def __init__(self) -> None:
        self._session: Session | None = None

    def __call__(self, request: str) -> str:
        """The answer has a `value` or a `problem`, and whatever the code `printed`."""
        name, arguments = json.loads(request)
        printed = _Printed()
        try:
            with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
                value = self._method(name)(**arguments)
            return json.dumps({"value": value, "printed": printed.text}, allow_nan=False)
        except BaseException as error:  # The visitor's code may even call sys.exit.
            return json.dumps({"problem": _problem(error), "printed": printed.text})

    def _method(self, name: str) -> Callable[..., object]:
        owner = self if hasattr(self, name) else self._session
        if owner is None:
            raise Refusal("not run")
        method: Callable[..., object] = getattr(owner, name)
        return method

    def view(self, table: Table) -> View:
        return view_of(examples_of(table))

    def load(self, code: str, table: Table, seed: int) -> View:
        """Runs the code. This is the only request that does."""
        self._session = None
        self._session = Session(Program(code, examples_of(table), seed))
        return self._session.view

    def controls(self, code: str) -> Controls:
        return Source(code).controls()

    def change(self, code: str, changes: list[Change]) -> str:
        for change in changes:
            code = Source(code).changed(change)
        return code

    def read_csv(self, text: str) -> Table:
        table = read_table(text)
        examples_of(table)  # A table that cannot be used is refused before the page takes it.
        return table


class _Printed(io.TextIOBase):
    """Keeps only the end, so that a loop that prints does not fill the memory."""

    text = ""

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-MOST_PRINTED:]
        return len(text)


def _problem(error: BaseException) -> Problem:
    if isinstance(error, Refusal):
        return Problem(key=error.key, values=error.values, line=None)
    frames = traceback.walk_tb(error.__traceback__)
    lines: list[int | None] = [line for x, line in frames if x.f_code.co_filename == FILE_NAME]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename == FILE_NAME:
        lines, message = [error.lineno], error.msg
    key = "out of memory" if isinstance(error, MemoryError) else "python"
    text = f"{type(error).__name__}: {message}"[:MOST_PRINTED]
    return Problem(key=key, values={"text": text}, line=lines[-1] if lines else None)
