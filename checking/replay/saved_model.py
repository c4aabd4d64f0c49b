"""The model on which a saved run's counterexamples are followed."""

from __future__ import annotations

from collections.abc import Callable

from attrs import evolve

from dovetail.checking.assembly.model import assemble
from dovetail.checking.replay.endings import Endings
from dovetail.checking.replay.following import Follower, PartialRun
from dovetail.checking.replay.successors import Successors
from dovetail.controllers.objects.scenario import Check, Scenario
from dovetail.explorer.runtime.system import Runtime
from dovetail.narration.moves import Labels
from dovetail.properties.base import Property
from dovetail.properties.catalog import properties_for, properties_in
from dovetail.reports.result import Run


def judges_of(saved: Run, scenario: Scenario) -> dict[str, Property]:
    """The properties of a saved run. `compare` and `fix` check more of them than their scenario names."""
    known = {
        name: Check(name=name)
        for name in (*properties_in(scenario.registry), *(each.name for each in scenario.invariants))
    }
    known |= {check.id: check for check in scenario.checks or ()}
    checks = tuple(known[each.name] for each in saved.properties if each.name in known)
    return {each.check.id: each for each in properties_for(evolve(scenario, checks=checks))}


class SavedModel:
    """`tick` is called for each state, and may raise to give up."""

    def __init__(self, saved: Run, scenario: Scenario, tick: Callable[[], None] = lambda: None) -> None:
        self.judges = judges_of(saved, scenario)
        assembled = assemble(scenario, list(self.judges.values()))
        self.starting_nodes = assembled.labels
        # A cluster that took random runs may be too large for its controllers to offer every alternative.
        config = evolve(assembled.model.config, samples=saved.stats.runs is not None)
        self.runtime = Runtime(evolve(assembled.model, config=config))
        self._system, self._tick = self.runtime.unreduced(), tick
        self.successors = Successors(self._system, tick)
        self.follower = Follower(self.successors)
        (initial,) = self._system.initial()
        self.start = PartialRun(initial, Labels.at_start(self._system.truth(initial), assembled.labels))

    def endings(self, name: str) -> Endings:
        return Endings(self._system, self.successors, name, self._tick)
