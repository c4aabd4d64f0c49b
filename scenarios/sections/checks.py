"""`check` and `expect`."""

from __future__ import annotations

from dovetail.controllers.objects.cron import BadSchedule, parse_schedule
from dovetail.controllers.objects.pools import NodePool, Window
from dovetail.controllers.objects.resources import CPU, MEMORY, PODS
from dovetail.controllers.objects.scenario import Check
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.properties.catalog import properties_in
from dovetail.scenarios.manifests.kinds import is_relevant
from dovetail.scenarios.manifests.pools import read_reasons, read_window
from dovetail.scenarios.manifests.shares import read_share
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import nearest, quoted, suggest
from dovetail.scenarios.sections.names import Names

COMMON_OPTIONS = ("id", "pool", "workload")
"""Every property takes these."""


def read_checks(field: Field, names: Names, invariants: frozenset[str]) -> tuple[Check, ...] | None:
    if not field.given:
        return None
    if not field.filled:
        field.reject("names no property", "remove it to check every property that applies")
    checks: dict[str, Check] = {}
    for item in field.items():
        if check := _read_check(item, names, invariants):
            if check.id in checks:
                item.reject(f"repeats {quoted(check.id)}", "give one of them an `id` of its own")
            checks[check.id] = check
    return tuple(checks.values())


def _read_check(item: Field, names: Names, invariants: frozenset[str]) -> Check | None:
    properties = properties_in(item.report.registry)
    known = invariants.union(properties)
    skips_kinds = not all(is_relevant(each.kind) for each in names.cluster.documents)
    if skips_kinds and item.spelling and item.spelling not in known and not nearest(item.spelling, known):
        remedy = "if a plug-in declares it, add --plugin FILE"
        item.reject(f"names {quoted(item.spelling)}, which is not a property", remedy)
    if not item.is_map:
        name, options = item.choice(known, None, "a property"), Field(None, item.report)
    elif len(entries := item.entries()) == 1:
        item.only(known, "a property")
        name, options = entries[0].name, entries[0]
    else:
        item.reject("must be a property's name, or a map of one name to its options", "indent the options further")
        return None
    if name is None or name not in known:
        return None
    if name not in properties:
        return Check(name=name, id=options.only(("id",), "an option of an invariant")["id"].word() or name)
    own_options = properties[name].options
    options.only((*COMMON_OPTIONS, *own_options), f"an option of {name}")
    if "pending" in own_options and not options["nodes"].filled and not options["pending"].given and item.sound:
        item.reject("expects nothing", f"write `{name}: {{nodes: {{POOL: COUNT}}, pending: COUNT}}`")
    return _read_options(name, options, names)


def _read_options(name: str, options: Field, names: Names) -> Check:
    workload = names.workload(options["workload"])
    counts = options["nodes"].only(names.of(NodePool), "a pool of this scenario").entries()
    limited = {key for each in names.cluster.every_object if isinstance(each, NodePool) for key in each.limits}
    if options["reasons"].given and not options["reasons"].filled:
        options["reasons"].reject("names no reason", "remove it to mean every reason")
    return Check(
        name=name,
        id=options["id"].word() or name,
        pool=names.pool(options["pool"]),
        workload=workload.name if workload else None,
        count=options["count"].choice(("kept", "live", "all"), "kept"),
        resource=options["resource"].choice(limited | {CPU, MEMORY, PODS}, None, "a resource that a pool limits"),
        at_least=read_share(options["atLeast"]),
        nodes=FrozenMap({entry.name: entry.integer(0) for entry in counts if entry.given}),
        pending=options["pending"].integer(None),
        reasons=read_reasons(options["reasons"]),
        window=_read_valid_window(options),
    )


def _read_valid_window(options: Field) -> Window | None:
    """A pool may hold a schedule that Karpenter cannot parse. A check may not: it would mean nothing."""
    window = read_window(options)
    try:
        if window:
            parse_schedule(window.schedule)
    except BadSchedule as error:
        options["schedule"].reject(f"is not a cron schedule: {error}")
    return window


def read_expectations(top: Field, checks: tuple[Check, ...] | None, invariants: frozenset[str]) -> frozenset[str]:
    """The ids of the checks that are expected to be violated."""
    properties = properties_in(top.report.registry)
    if checks is None:
        checked = invariants.union(name for name, each in properties.items() if each.by_default)
    else:
        checked = frozenset(check.id for check in checks)
    violated = set()
    for entry in top["expect"].entries():
        if entry.name not in checked and top["check"].sound:
            ids = [check.id for check in checks or () if check.name == entry.name]
            if ids:
                entry.reject("is checked under another id", f"write {' or '.join(ids)}")
            elif entry.name in properties or entry.name in invariants:
                entry.reject("is not checked", "add it to `check`")
            else:
                entry.reject("is not a property that is checked", suggest(entry.name, checked))
        if entry.required().choice(("holds", "violated"), None) == "violated":
            violated.add(entry.name)
    return frozenset(violated)
