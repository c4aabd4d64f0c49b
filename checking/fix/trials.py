"""Searching one set of behaviors, and learning which others could have changed the result.

A search is a function of what it reads. If it finds a violation and has never read some behavior, it finds the same
violation whatever that behavior's value is. So nobody has to keep a list of which behavior affects which property.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from attrs import evolve, fields, frozen

from dovetail.checking.jobs import Search
from dovetail.controllers.objects.behaviors import SWITCHES, Behaviors
from dovetail.controllers.objects.resources import NODES
from dovetail.controllers.objects.scenario import CLOUD_FAULTS, NodeEvent, RestartKarpenter, Scenario
from dovetail.explorer.runtime.values import Fixed
from dovetail.explorer.search.caps import Caps, Progress
from dovetail.reports.result import Run
from dovetail.scenarios.loaded import Loaded

Setting = tuple[str, bool | str]

_ATTRIBUTES = {each.metadata["switch"].name: each.name for each in fields(Behaviors) if "switch" in each.metadata}


@frozen
class Tried:
    run: Run
    read: frozenset[str]
    """The behaviors that the model or a property looked at, as users name them."""


@frozen
class Trial:
    """A job: the search of one scenario, with its behaviors under watch."""

    loaded: Loaded

    @property
    def title(self) -> str:
        return Search(self.loaded).title

    def run(self, caps: Caps, progress: Callable[[Progress], None]) -> Tried:
        watched = _Watched(self.loaded.scenario.behaviors)
        scenario = evolve(self.loaded.scenario, behaviors=cast(Behaviors, watched))
        run = Search(evolve(self.loaded, scenario=scenario)).run(caps, progress)
        return Tried(run, frozenset(name for name, attribute in _ATTRIBUTES.items() if attribute in vars(watched)))

    def not_started(self) -> Tried:
        return Tried(Search(self.loaded).not_started(), frozenset())


class _Watched(Fixed):
    """Stands in for `Behaviors`, and copies each value on its first use.

    It equals only itself, so a result that an earlier search has cached cannot hide a read from it.
    """

    def __init__(self, behaviors: Behaviors) -> None:
        self._behaviors = behaviors

    def __getattr__(self, name: str) -> object:
        value = vars(self)[name] = getattr(self._behaviors, name)
        return value


def alternatives(scenario: Scenario) -> list[Setting]:
    """Every value that a behavior does not have, but for those about what the scenario lacks."""
    limited = {name for pool in scenario.every_pool for name in pool.limits}
    return [
        (name, value)
        for name, switch in SWITCHES.items()
        for value in switch.values
        if value != getattr(scenario.behaviors, _ATTRIBUTES[name])
        and not _changes_nothing(name, value, scenario, limited)
    ]


def _changes_nothing(name: str, value: bool | str, scenario: Scenario, limited: set[str]) -> bool:
    """These are read in every search, and then applied to limits or mishaps that may not be there."""
    match name:
        case "limitComparison" | "softLimits":
            return not limited
        case "nodeLimitInScheduler" | "countPlannedNodes":
            return NODES not in limited
        case "claimCreation":
            # With no limit on nodes there is nothing to reserve, which leaves `parallel`.
            unchanged = value == "reserved" or (value == "parallel" and scenario.behaviors.claim_creation == "reserved")
            return NODES not in limited and unchanged
        case "collectStrandedClaims":
            # A claim must be deleted while its creator is paused.
            deletes_early = scenario.every_fault or scenario.events or scenario.static_pools
            return scenario.bounds.pauses == 0 or not deletes_early
        case "collectInstances":
            # An instance loses its claim only through a restart, a failed write or a forced delete.
            actions = [event.action for event in scenario.events]
            return not (
                any(fault.name not in CLOUD_FAULTS for fault in scenario.every_fault)
                or any(
                    isinstance(each, RestartKarpenter) or (isinstance(each, NodeEvent) and each.force)
                    for each in actions
                )
            )
    return False
