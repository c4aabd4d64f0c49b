"""Scenarios that would pass because they check less than they say."""

from __future__ import annotations

from dovetail.controllers.objects.scenario import Scenario, SetClock, SwitchFault
from dovetail.explorer.runtime.bounds import EARLY_TIMERS
from dovetail.properties.catalog import properties_for
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import quoted


def refuse_vacuous(top: Field, variant: Field, scenario: Scenario, expected: frozenset[str]) -> None:
    """Report what can have no effect in a scenario that was read without a problem.

    `variant` has the keys that the variant itself wrote. It may switch off what it inherits, as the base checks that.
    """
    if not (scenario.every_object or scenario.nodes or top.report.unmodelled):
        top.reject(
            "has no NodePool, workload or node, so there is nothing to check",
            "list files under `manifests`, or add --plugin FILE for kinds of your own",
        )
    elif not properties_for(scenario, expected):
        top.reject("has nothing that a default property applies to", "name a property under `check`")
    _refuse_idle_events(top["events"], scenario)
    if scenario.bounds.total == 0:
        _refuse_cancelled_bounds(top["bounds"], variant["bounds"])
    if scenario.checks is not None and (variant["invariants"].given or not variant["check"].given):
        checked = {check.name for check in scenario.checks}
        for item in top["invariants"].items():
            if (name := item["name"].word()) not in checked:
                item["name"].reject(f"is {quoted(name)}, which `check` leaves out", "add it to `check`, or remove it")


def _refuse_idle_events(field: Field, scenario: Scenario) -> None:
    striking = [fault for fault in scenario.bounds.faults if fault.times is None]
    now = scenario.clock
    for item, event in zip(field.items(), scenario.events, strict=True):
        match event.action:
            case SwitchFault(fault, on=True):
                striking.append(fault)
            case SwitchFault(fault, on=False):
                left = [each for each in striking if not fault.matches(each.name, each.where)]
                if left == striking:
                    remedy = "put a `startFault` that is no wider before it, or make the fault `always` under `bounds`"
                    item["stopFault"].reject("ends no fault", remedy)
                striking = left
            case SetClock(time):
                if time < now:
                    remedy = "put the events in order, or start earlier with the scenario's own `clock`"
                    item["clock"].reject(f"goes back from {now:%Y-%m-%d %H:%M} UTC", remedy)
                now = time


def _refuse_cancelled_bounds(bounds: Field, of_variant: Field) -> None:
    written = of_variant if of_variant["total"].given else bounds
    for field in (written[EARLY_TIMERS], *written["faults"].entries()):
        count = field["times"] if field.is_map else field
        # A fault that is `always` is outside the total.
        if count.node and isinstance(count.node.value, int | float) and count.node.value > 0:
            field.reject("can never happen, as `total` is 0", "raise `total`, or remove one of the two")
