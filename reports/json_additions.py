"""The keys that some commands add to the JSON report, beside `format` and `runs`."""

from __future__ import annotations

import attrs

from dovetail.reports.findings import Audit
from dovetail.reports.json_layout import camel_case
from dovetail.reports.report import Report


def added_keys(report: Report) -> dict[str, object]:
    """The values are still plain data of this package, to be spelled like the runs."""
    if report.audit:
        return _of_audit(report.audit)
    if report.fix:
        return {"fix": attrs.asdict(report.fix, recurse=False) | {"complete": report.fix.complete}}
    return {key: value for key in ("comparison", "why", "plan") if (value := getattr(report, key))}


def _of_audit(audit: Audit) -> dict[str, object]:
    rest = attrs.asdict(audit, recurse=False, filter=attrs.filters.exclude("findings", "runs"))
    return {"findings": audit.findings, "audit": {camel_case(name): value for name, value in rest.items()}}
