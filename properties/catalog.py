"""Every property, by the name that scenarios use."""

from __future__ import annotations

from dovetail.controllers.objects.scenario import Check, Scenario
from dovetail.properties import budgets, commands, drains, launches, limits, placement
from dovetail.properties.base import Property
from dovetail.properties.invariants import property_of

_ALL: tuple[type[Property], ...] = (
    limits.NodesWithinLimit,
    limits.ResourcesWithinLimit,
    limits.ReplicasKept,
    placement.PodsSchedulable,
    budgets.BudgetRespected,
    budgets.DrainWithinBudget,
    commands.ReplaceBeforeDelete,
    commands.TaintBeforeDelete,
    commands.TruthfulOutcome,
    budgets.StartSlotReleased,
    drains.EmptyMeansEmpty,
    drains.ProtectedPodsStay,
    drains.MinAvailable,
    placement.PlacementValid,
    drains.DrainOrder,
    launches.OneInstancePerClaim,
    launches.NoSurplusLaunch,
    budgets.NoDisruption,
    commands.NoStuckCommand,
    placement.PodsScheduled,
    commands.DriftCompletes,
    drains.TerminationCompletes,
    commands.NoStaleTaint,
    launches.NoLeakedInstance,
    launches.StateSyncs,
    launches.ClusterSettles,
    launches.SettlesAt,
)
PROPERTIES: dict[str, type[Property]] = {each.name: each for each in _ALL}


def properties_for(scenario: Scenario, also: frozenset[str] = frozenset()) -> tuple[Property, ...]:
    """Those that the scenario names. If it names none: its invariants, the defaults that apply, and `also`."""
    own = {each.name: each for each in scenario.invariants}
    checks = scenario.checks
    if checks is None:
        chosen = (each for each in _ALL if each.by_default and (each.name in also or each.applies(scenario)))
        checks = tuple(Check(name=name) for name in (*(each.name for each in chosen), *own))
    return tuple(
        property_of(each, own[each.name]) if each.name in own else PROPERTIES[each.name](each) for each in checks
    )
