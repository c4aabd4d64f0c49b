"""Every property, by the name that scenarios use."""

from __future__ import annotations

from dovetail.controllers.objects.registry import Registry
from dovetail.controllers.objects.scenario import Check, Scenario
from dovetail.properties.base import DeclaredProperty, Property
from dovetail.properties.invariants import property_of


def properties_in(registry: Registry) -> dict[str, type[Property]]:
    """Safety properties, and then liveness properties, each in the order of their names."""
    return {
        each.name: each.judge for each in sorted(registry.all(DeclaredProperty), key=lambda each: each.judge.progress)
    }


def properties_for(scenario: Scenario, also: frozenset[str] = frozenset()) -> tuple[Property, ...]:
    """Those that the scenario names. If it names none: its invariants, the defaults that apply, and `also`."""
    own = {each.name: each for each in scenario.invariants}
    known, checks = properties_in(scenario.registry), scenario.checks
    if checks is None:
        chosen = (each for each in known.values() if each.by_default and (each.name in also or each.applies(scenario)))
        checks = tuple(Check(name=name) for name in (*(each.name for each in chosen), *own))
    return tuple(property_of(each, own[each.name]) if each.name in own else known[each.name](each) for each in checks)
