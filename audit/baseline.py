"""The findings of an earlier audit, which no longer fail a build."""

from __future__ import annotations

import re
from pathlib import Path

from attrs import frozen

from dovetail.reports.findings import Finding, Severity
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.files import read_trees
from dovetail.scenarios.reading.report import Report


@frozen
class Known:
    """Files, lines and places in a list are left out, as they move with every edit."""

    property: str
    object: str
    field: str
    severity: Severity

    def covers(self, finding: Finding) -> bool:
        """A warning that has become an error is new."""
        same = (self.property, self.object) == (finding.property, finding.object)
        return (
            same
            and self.field in ("", _unnumbered(finding.field))
            and self.severity in (Severity.ERROR, finding.severity)
        )


def _unnumbered(field: str) -> str:
    return re.sub(r"\[[0-9]+\]", "[]", field)


def read_baseline(file: Path) -> list[Known]:
    """Raises `BadInput`."""
    report = Report()
    trees = read_trees(file)
    if len(trees) != 1 or trees[0].root.get("findings") is None:
        remedy = "make one with: dovetail audit PATH -o json=baseline.json"
        raise BadInput(Problem("this is not the JSON report of an audit", str(file), help=remedy))
    known = [
        Known(
            item["property"].required().text(),
            item["object"].required().text(),
            _unnumbered(item["field"].text()),
            item["severity"].choice(tuple(Severity), Severity.ERROR),
        )
        for item in Field(trees[0].root, report)["findings"].items()
    ]
    report.raise_problems()
    return known
