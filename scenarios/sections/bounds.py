"""`bounds`, and the faults within them."""

from __future__ import annotations

from dovetail.controllers.objects.kinds import ApiKind
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.registry import Registry
from dovetail.controllers.objects.scenario import CLOUD_FAULTS
from dovetail.controllers.objects.workloads import Owner, Workload
from dovetail.explorer.runtime.bounds import (
    EARLY_TIMERS,
    LOST_REPLY,
    PAUSES,
    RESTART,
    STALE_READS,
    WRITE_ERROR,
    Bounds,
    Fault,
)
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.view import WORLD
from dovetail.scenarios.manifests.selectors import CAPACITY_TYPES
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.sections.names import Names

_WRITE_FAULTS = (WRITE_ERROR, LOST_REPLY)
WRITE_VERBS = ("create", "patch", "update", "delete", "bind", "evict")
_MOST_DEPARTURES = 1000


def read_bounds(field: Field, names: Names) -> Bounds:
    field.only((PAUSES, STALE_READS, "lag", EARLY_TIMERS, "faults", "total", "reorderings"), "a bound")
    default = Bounds()
    pauses = _read_count(field[PAUSES], default.pauses, "unlimited")
    stale_reads = _read_count(field[STALE_READS], default.stale_reads, "unlimited")
    early_timers = field[EARLY_TIMERS].integer(default.early_timers, most=_MOST_DEPARTURES)
    stated = field["faults"].only((RESTART, *_WRITE_FAULTS, *CLOUD_FAULTS), "a fault").entries()
    faults = tuple(fault for entry in stated if (fault := _read_fault(entry, names)).times != 0)
    enough = max(default.total, pauses or 0, stale_reads or 0, early_timers, sum(each.times or 0 for each in faults))
    return Bounds(
        pauses=pauses,
        stale_reads=stale_reads,
        lag=field["lag"].integer(default.lag, least=1, most=_MOST_DEPARTURES),
        early_timers=early_timers,
        faults=faults,
        total=field["total"].integer(enough, most=_MOST_DEPARTURES),
        reorderings=_read_count(field["reorderings"], None, "unlimited"),
    )


def _read_count(field: Field, default: int | None, endless: str) -> int | None:
    """None for the word `endless`."""
    if field.spelling == endless:
        return None
    if field.spelling[:1].isalpha():
        field.must_be(f"a whole number or `{endless}`")
    return field.integer(default, most=_MOST_DEPARTURES)


def _read_fault(entry: Field, names: Names) -> Fault:
    if entry.is_map:
        times, where = entry["times"].required("write a count, or `always`"), _read_where(entry, names, "times")
    else:
        times, where = entry, FrozenMap()
    fault = Fault(entry.name, _read_count(times, 0, "always"), where)
    if fault.name == RESTART and fault.times is None:
        times.reject("cannot be `always`: Karpenter would never run", "write a count")
    return fault


def read_switched_fault(field: Field, names: Names) -> Fault:
    """The fault of a `startFault` or `stopFault` event: a name, or a map of one name to what narrows it."""
    switchable = (*_WRITE_FAULTS, *CLOUD_FAULTS)
    if not field.is_map:
        return Fault(field.choice(switchable, ""), None)
    entries = field.only(switchable, "a fault that can be switched").entries()
    if len(entries) != 1:
        field.reject("must name exactly one fault")
        return Fault("", None)
    return Fault(entries[0].name, None, _read_where(entries[0], names))


def _read_where(entry: Field, names: Names, *other_keys: str) -> FrozenMap[str, str]:
    if entry.name in _WRITE_FAULTS:
        where = _read_write(entry, names)
    elif entry.name in CLOUD_FAULTS:
        where = {
            "pool": names.pool(entry["pool"]),
            "instanceType": names.instance_type(entry["instanceType"]),
            "zone": names.zone(entry["zone"]),
            "capacityType": entry["capacityType"].choice(CAPACITY_TYPES, None),
        }
    else:
        where = {}
    entry.only((*where, *other_keys), f"an option of {entry.name}")
    return FrozenMap({key: value for key, value in where.items() if value})


def written_kinds(registry: Registry) -> dict[str, type]:
    """The kinds whose writes can fail, each with its class: those that a controller in some process writes."""
    controllers = [each for part in registry.all(Part) for each in part.controllers if each.process != WORLD]
    return {kind.name: kind.row for kind in registry.all(ApiKind) if any(kind in each.writes for each in controllers)}


def _read_write(entry: Field, names: Names) -> dict[str, str | None]:
    written = written_kinds(entry.report.registry)
    verb, kind = entry["verb"].choice(WRITE_VERBS, None), entry["kind"].choice(written, None)
    if verb in ("bind", "evict") and kind not in (None, "Pod"):
        entry["kind"].must_be(f"Pod for the verb {verb}")
    workloads = (each for each in names.cluster.every_object if isinstance(each, Workload))
    by_kind = {name: names.of(row) for name, row in written.items()} | {
        "Pod": [each.name.removeprefix("Pod/") for each in workloads if each.template.owner is Owner.POD],
        "Node": list(names.nodes),
        "NodeClaim": list(names.nodes),
    }
    known = by_kind[kind] if kind else {name for group in by_kind.values() for name in group}
    name = entry["name"].choice(known, None, f"the name of {f'a {kind}' if kind else 'an object'} in this scenario")
    return {"verb": "patch" if verb == "update" else verb, "kind": kind, "name": name}
