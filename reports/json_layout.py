"""Which keys each record of the JSON report has. The reader and the schema both go by this, so they cannot disagree."""

from __future__ import annotations

import re
from functools import cache
from typing import Any, NamedTuple, get_type_hints

import attrs

from dovetail.reports.comparison import Comparison
from dovetail.reports.findings import Audit, Finding
from dovetail.reports.fixes import FixSearch
from dovetail.reports.forecast import Explanation, Preview
from dovetail.reports.result import UNSAVED, TraceStep

ADDITIONS: dict[str, Any] = {
    "findings": tuple[Finding, ...],
    "audit": Audit,
    "comparison": Comparison,
    "fix": FixSearch,
    "why": Explanation,
    "plan": Preview,
}
"""What some commands put beside `format` and `runs`."""


class Key(NamedTuple):
    name: str
    attribute: str
    type: Any
    required: bool
    """A field with a default may be absent. That is what lets a later release read a report from before it existed."""


def camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def saved_fields(record: type) -> list[attrs.Attribute[Any]]:
    return [each for each in attrs.fields(record) if each.metadata != UNSAVED]


@cache
def keys_of(record: type) -> tuple[Key, ...]:
    # networkx is not imported for the sake of a field that is never saved.
    hints = get_type_hints(record, localns={"MultiDiGraph": list})
    keys = {
        each.name: Key(camel_case(each.name), each.name, hints[each.name], each.default is attrs.NOTHING)
        for each in saved_fields(record)
    }
    if record is TraceStep:
        # Its departure is written as two plain strings.
        for name in ("departure", "departure_summary"):
            keys[name] = Key(camel_case(name), name, str | None, required=False)
    if record is Audit:
        # These two stand at the top of the report.
        del keys["findings"], keys["runs"]
    return tuple(keys.values())
