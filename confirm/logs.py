"""Real Karpenter's log lines, as a report shows them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from dovetail.confirm.protocol import Json
from dovetail.reports.confirmation import LogLine

Logs = Sequence[tuple[int | None, Json]]
"""Each entry with the index of its step in the model's run, or None if it came after the steps."""

_MOST_LATER_LOGS = 12
_CHATTER = ("Starting EventSource", "Starting Controller", "Starting workers")
_LOGGED_EVERYWHERE = {"logger", "ts", "level", "msg", "controller", "controllerGroup", "controllerKind", "reconcileID"}
_LOGGED_TWICE = {
    "namespace",
    "name",
    "command-id",
    "provider-id",
    "allocatable",
    "disrupted-nodes",
    "replacement-nodes",
}


def log_lines(logs: Logs, lines: Sequence[int]) -> Iterator[LogLine]:
    """`lines` has the trace's line for each step.

    A long free run says the same things again and again, so only the first few that differ are kept.
    """
    later: set[str] = set()
    for index, entry in logs:
        fields = (f"{k}={_logged(v)}" for k, v in entry.items() if k not in _LOGGED_EVERYWHERE | _LOGGED_TWICE and v)
        message = " ".join((entry["msg"], *fields)).strip()
        if entry["msg"] in _CHATTER or (index is None and (entry["msg"] in later or len(later) >= _MOST_LATER_LOGS)):
            continue
        if index is None:
            later.add(entry["msg"])
        step = None if index is None else lines[index]
        yield LogLine(step=step, time=entry["ts"], controller=entry.get("controller", ""), message=message)


def _logged(value: object) -> str:
    if isinstance(value, dict) and "name" in value and value.keys() <= {"name", "namespace"}:
        return str(value["name"])
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
