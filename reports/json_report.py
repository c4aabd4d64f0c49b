"""The JSON report. It has every field of the result, under the same name in camelCase."""

from __future__ import annotations

import json

import attrs

from dovetail.reports.json_layout import camel_case, saved_fields
from dovetail.reports.report import Report
from dovetail.reports.result import Run, TraceStep

FORMAT = 1
"""Adding a key keeps the format. Give its field a default, or reports that were saved without it will not open."""


def render_json(report: Report) -> str:
    return json.dumps(_plain({"format": FORMAT, **_additions(report), "runs": report.runs}), indent=2) + "\n"


def _additions(report: Report) -> dict[str, object]:
    """The keys that some commands put beside `format` and `runs`."""
    if audit := report.audit:
        rest = attrs.asdict(audit, recurse=False, filter=attrs.filters.exclude("findings", "runs"))
        return {"findings": audit.findings, "audit": {camel_case(name): value for name, value in rest.items()}}
    if report.fix:
        return {"fix": attrs.asdict(report.fix, recurse=False) | {"complete": report.fix.complete}}
    return {key: value for key in ("comparison", "why", "plan") if (value := getattr(report, key))}


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    kind = type(value)
    if not attrs.has(kind):
        return value
    record = {camel_case(field.name): _plain(getattr(value, field.name)) for field in saved_fields(kind)}
    if isinstance(value, TraceStep):
        # A plain string is what a filter wants: `select(.departure == "pause")`.
        record["departure"] = value.departure and value.departure.kind
        record["departureSummary"] = value.departure and value.departure.summary
    if isinstance(value, Run) and not any(each.trace or each.replay for each in value.properties):
        # With nothing to replay, a report need not give away any manifests.
        record["input"] = None
    return record
