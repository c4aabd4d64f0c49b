"""What counts as the same in the model and on real Karpenter, and words for what is not."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import attrs

from dovetail.confirm.objects import BY_KIND
from dovetail.controllers.objects.instance_types import LaunchRequest
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, View
from dovetail.controllers.objects.labels import Taint
from dovetail.controllers.objects.machines import Machine
from dovetail.controllers.objects.workloads import Workload
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.monitors import Change

COMPARED = (*BY_KIND, INSTANCES)
"""Only what a translation reads of an object is compared, so messages, times and counters are not."""

IGNORED_FIELDS = {
    (CLAIMS, "quiet"): "it stands for a time having passed, and the Consolidatable condition shows the outcome",
    (CLAIMS, "drift_rank"): "it stands for the time of the Drifted condition, and the order of commands shows it",
    (CLAIMS, "template"): "a real claim has only a hash of it, and the Drifted condition shows when that differs",
}
_TYPES_SHOWN = 4


@lru_cache(maxsize=4096)
def fields_of(kind: Kind[Any], row: Any) -> dict[str, Any] | None:
    """The fields that are compared. None if there is no row, or none that Karpenter could see."""
    if row is None or (isinstance(row, Workload) and not row.template.is_daemon):
        return None
    fields = attrs.asdict(row, recurse=False)
    return {name: _value(value) for name, value in fields.items() if (kind, name) not in IGNORED_FIELDS}


def _value(value: Any) -> Any:
    if not isinstance(value, LaunchRequest):
        return value
    # Upstream does not break ties in price, and it draws the value of a custom label at once, not at the launch.
    types, zones, capacity_types = [each.name for each in value.types], value.zones, value.capacity_types
    return tuple(map(frozenset, (types, zones, capacity_types)))


def is_visible(change: Change | None) -> bool:
    if change is None or change.kind not in COMPARED:
        return False
    return fields_of(change.kind, change.before) != fields_of(change.kind, change.after)


def differences(first: View, second: View) -> Iterator[Change]:
    for kind in COMPARED:
        one, other = first[kind], second[kind]
        for name in sorted({*one, *other}):
            if is_visible(change := Change(kind, name, one.get(name), other.get(name))):
                yield change


def describe(change: Change) -> str:
    """Such as "patches Node a: taints = karpenter.sh/disrupted"."""
    before, after = (fields_of(change.kind, row) for row in (change.before, change.after))
    subject = f"{change.kind.name} {change.name}"
    if after is None:
        return f"removes {subject}"
    changed = {name: value for name, value in after.items() if (value != before[name] if before else value)}
    if before and changed == {"deleting": True}:
        return f"deletes {subject}"
    shown = "; ".join(f"{name} = {_spell(value)}" for name, value in changed.items() if name != "name")
    return f"{'changes' if before else 'creates'} {subject}: {shown}"


def _spell(value: Any) -> str:
    match value:
        case Machine():
            return f"{value.type.name} in {value.zone}, {value.capacity_type}"
        case Taint():
            return value.key
        case frozenset():
            items = sorted(map(_spell, value))
            more = f" and {len(items) - _TYPES_SHOWN} more" if len(items) > _TYPES_SHOWN + 1 else ""
            return ", ".join(items[:_TYPES_SHOWN] if more else items) + more or "none"
        case tuple():
            return " / ".join(map(_spell, value))
        case bool() | None:
            return str(value).lower()
    return str(value)
