"""The JSON report. It has every field of the result, under the same name in camelCase, so nothing is lost."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

import attrs

from reports.result import Run, TraceStep

FORMAT = 1


def render_json(runs: Sequence[Run]) -> str:
    return json.dumps({"format": FORMAT, "runs": _plain(tuple(runs))}, indent=2) + "\n"


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    kind = type(value)
    if not attrs.has(kind):
        return value
    record = {_camel_case(field.name): _plain(getattr(value, field.name)) for field in attrs.fields(kind)}
    if isinstance(value, TraceStep):
        # A plain string is what a filter wants: `select(.departure == "pause")`.
        record["departure"] = value.departure and value.departure.kind
        record["departureSummary"] = value.departure and value.departure.summary
    return record


def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)
