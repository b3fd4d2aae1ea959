"""What `grade` returns."""

from __future__ import annotations

import html
import textwrap
from dataclasses import dataclass, field

_MOST_NAMED = 30


@dataclass(frozen=True, repr=False)
class Finding:
    """One fault of an engine."""

    kind: str  # This is "wrong", "crashes" or "fragile".
    op: str | None  # A fault of the graph has no op.
    cause: str | None  # Making this mistake on purpose gives the engine's numbers.
    program: str  # This fails until the fault is fixed.
    title: str
    evidence: tuple[str, ...]
    check: str = ""

    def __repr__(self) -> str:
        lines = [f"{self.kind}, in {self.op or 'the graph'}: {self.title}", ""]
        lines += [textwrap.indent(self.program, "    "), "", *self.evidence]
        if self.cause:
            lines.append(textwrap.fill(f"Cause: {self.cause}", 96))
        return "\n".join(lines)


@dataclass(repr=False)
class Grade:
    """The findings, with the most basic first, and the names of the ops by how they did."""

    engine: str
    findings: list[Finding] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)  # These ops depend on a faulty part.
    checked: list[str] = field(default_factory=list)  # These checks were run and passed.
    untested: list[str] = field(default_factory=list)  # These methods and functions never ran.
    caveats: list[str] = field(default_factory=list)  # These say what else the verdict leaves out.
    notes: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        """This is "ok", "wrong" or "crashes". If nothing could be tested, it is "unreadable"."""
        kinds = {finding.kind for finding in self.findings}
        for kind in "wrong", "crashes":
            if kind in kinds:
                return kind
        return "ok" if self.passed else "unreadable"

    @property
    def ok(self) -> bool:
        return self.verdict == "ok"

    @property
    def left_out(self) -> list[str]:
        """Sentences on all that the verdict does not cover."""
        names = self.untested[:_MOST_NAMED]
        if more := self.untested[_MOST_NAMED:]:
            names.append(f"and {len(more)} more, which are in report.untested")
        return [f"Not tested: {', '.join(names)}.", *self.caveats] if names else self.caveats

    def __bool__(self) -> bool:
        return self.ok  # So `assert grade(Value)` cannot pass by accident.

    def __repr__(self) -> str:
        lists = {"Passed": self.passed, "Waiting for a fix": self.blocked, "Absent": self.absent}
        summary = [f"{title}: {', '.join(ops)}." for title, ops in lists.items() if ops]
        summary += self.left_out + self.notes
        summary = [textwrap.fill(x, 96, subsequent_indent="  ") for x in summary]
        findings = [f"{number}. {x}" for number, x in enumerate(self.findings, 1)]
        return "\n\n".join([f"{self.engine}: {self.verdict}", *findings, "\n".join(summary)])

    def _repr_html_(self) -> str:
        title, _, rest = html.escape(repr(self)).partition("\n\n")
        return f'<p><b>{title}</b></p><pre style="white-space: pre-wrap">{rest}</pre>'
