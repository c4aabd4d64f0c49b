"""What a process learns when a watch or an informer catches up. Such a step leaves no record of any write."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from dovetail.controllers.objects.kinds import KARPENTER, View
from dovetail.explorer.runtime.controllers import Process
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.monitors import Change
from dovetail.narration import beliefs
from dovetail.narration.beliefs import Naming
from dovetail.narration.fields import differences, fields_of
from dovetail.reports.result import FieldChange, TracedWrite

_COPIES = {"cache": "cached {}", "clusterState": "copy of {}"}


def corrections(before: View, after: View, process: Process, names: Naming) -> Iterator[TracedWrite]:
    """The changes to the process's copies of objects."""

    def mistakes(truth: View) -> dict[tuple[str, str, str, str], tuple[str, str]]:
        found = beliefs.in_cache(truth, process, names)
        found += beliefs.in_cluster_state(truth, names) if process.name == KARPENTER else []
        return {(each.source, each.kind, each.name, each.field): (each.saw, each.true) for each in found}

    old, left = mistakes(before), mistakes(after)
    for (source, kind, name), keys in groupby(old, key=lambda key: key[:3]):
        seen = ((key[3], old[key][0], left[key][0] if key in left else old[key][1]) for key in keys)
        if fields := tuple(FieldChange(field=field, before=was, after=now) for field, was, now in seen if was != now):
            yield TracedWrite(store="memory", verb="patch", kind=_COPIES[source].format(kind), name=name, fields=fields)


def in_memory(before: View, after: View, kinds: Iterable[Kind[Any]]) -> list[Change]:
    """The changes to those rows in memory that have words of their own."""
    changes = (
        Change(kind, name, before[kind].get(name), after[kind].get(name))
        for kind in kinds
        if kind.home is Home.MEMORY
        for name in sorted({name for name, _ in before[kind].items() ^ after[kind].items()})
    )
    return [each for each in changes if hasattr(each.after or each.before, "trace_lines")]


def as_writes(changes: Iterable[Change], names: Naming) -> Iterator[TracedWrite]:
    for each in changes:
        if fields := tuple(differences(fields_of(each.before, names), fields_of(each.after, names))):
            yield TracedWrite(store="memory", verb="patch", kind=each.kind.name, name=names(each.name), fields=fields)


def consequence(changes: Iterable[Change]) -> str | None:
    """Such as "so it counts old as active in default"."""
    phrases = (
        line for each in changes for line in (each.after or each.before).trace_lines(each.name, each.before, each.after)
    )
    return next((f"so it {each.summary}" for each in phrases if not each.routine), None)
