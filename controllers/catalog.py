"""The parts that a scenario's model has."""

from __future__ import annotations

from dovetail.controllers.objects.parts import Part, Possibility, Slice
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.world.script import player


def slice_of(scenario: Scenario) -> Slice:
    parts = (*scenario.registry.all(Part), player(scenario.registry))
    return Slice(scenario, sorted(parts, key=lambda part: part.rank))


def possible(scenario: Scenario, possibility: Possibility) -> bool:
    return slice_of(scenario).allows(possibility)
