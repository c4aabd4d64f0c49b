"""The findings of an earlier audit, which no longer fail a build."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from attrs import evolve, frozen

from dovetail.reports.findings import Finding, Severity
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.fields import Field, without_indices
from dovetail.scenarios.reading.files import read_trees
from dovetail.scenarios.reading.report import Diagnostics

_OBJECT_NAME = re.compile(r"\b[A-Z]\w+/[-\w./]*\w")
_UNNAMED = re.compile(r" and ([0-9]{1,9}) more\b")


@frozen
class BaselineEntry:
    """A recorded finding. Its file, line and list indices are left out, as they move with every edit."""

    property: str
    object: str
    field: str
    severity: Severity
    affects: frozenset[str]
    clusters: frozenset[str]
    unnamed: int = 0
    """How many more workloads it affected, each of them one of `candidates`."""
    candidates: frozenset[str] = frozenset()

    def covers(self, finding: Finding) -> bool:
        """False if a warning has become an error, or if the finding now affects another workload or cluster."""
        added = set(finding.affects) - self.affects - {self.object}
        return (
            (self.property, self.object, self.field)
            == (finding.property, finding.object, without_indices(finding.field))
            and self.severity in (Severity.ERROR, finding.severity)
            and (self.clusters.issuperset(finding.clusters) or (not self.clusters and len(finding.clusters) == 1))
            and len(added) <= self.unnamed
            and added <= self.candidates
        )


def against_baseline(findings: Iterable[Finding], baseline: Sequence[BaselineEntry]) -> tuple[Finding, ...]:
    """Mark the findings that the baseline has. Each entry excuses one, so a second in the same list is new."""
    unused = list(baseline)
    marked = []
    for finding in findings:
        entry = next((each for each in unused if each.covers(finding)), None)
        if entry:
            unused.remove(entry)
        marked.append(evolve(finding, in_baseline=entry is not None))
    return tuple(marked)


def read_baseline(file: Path) -> list[BaselineEntry]:
    """Raises `BadInput`."""
    report = Diagnostics()
    trees = read_trees(file)
    if len(trees) != 1 or trees[0].root.get("findings") is None:
        remedy = "make one with: dovetail audit PATH -o json=baseline.json"
        raise BadInput(Problem("this is not the JSON report of an audit", str(file), help=remedy))
    top = Field(trees[0].root, report)
    workloads = frozenset(each.text() for each in top["audit"]["workloads"].items())
    entries = [_read_entry(item, workloads) for item in top["findings"].items()]
    report.raise_problems()
    return entries


def _read_entry(item: Field, workloads: frozenset[str]) -> BaselineEntry:
    entry = BaselineEntry(
        item["property"].required().text(),
        item["object"].required().text(),
        without_indices(item["field"].text()),
        item["severity"].choice(tuple(Severity), Severity.ERROR),
        frozenset(each.text() for each in item["affects"].items()),
        frozenset(each.text() for each in item["clusters"].items()),
    )
    if entry.affects:
        return entry
    # A report from before `affects` has the workloads in its message, as in "a, b, c and 4 more".
    message = item["message"].text()
    unnamed = sum(map(int, _UNNAMED.findall(message)))
    return evolve(entry, affects=frozenset(_OBJECT_NAME.findall(message)), unnamed=unnamed, candidates=workloads)
