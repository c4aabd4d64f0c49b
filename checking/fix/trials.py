"""Searching one set of behaviors, and learning which others could have changed the result.

A search is a function of what it reads. If it finds a violation and has never read some behavior, it finds the same
violation whatever that behavior's value is. So nobody has to keep a list of which behavior affects which property.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from attrs import evolve, frozen

from dovetail.checking.jobs import Search
from dovetail.controllers.catalog import possible
from dovetail.controllers.objects.behaviors import Behavior, Behaviors, Switch, V
from dovetail.controllers.objects.kinds import CLAIMS
from dovetail.controllers.objects.parts import Possibility
from dovetail.controllers.objects.possibilities import UNLISTED_SPECS
from dovetail.controllers.objects.scenario import Scenario
from dovetail.explorer.runtime.access import DELETE
from dovetail.explorer.runtime.values import Fixed
from dovetail.explorer.search.caps import Caps, Progress
from dovetail.reports.result import Run
from dovetail.scenarios.loaded import Loaded

Setting = tuple[str, bool | str]

_UNFORESEEN = Possibility(lambda _: False, {**UNLISTED_SPECS.through, CLAIMS: (DELETE, "finalizer")})
"""A controller changes what `Behavior.matters` judges from the scenario alone."""


@frozen
class Tried:
    run: Run
    read: frozenset[str]
    """The behaviors that the model or a property looked at, as users name them."""


@frozen
class WatchedSearch:
    """A job: the search of one scenario, which notes the behaviors that are read."""

    loaded: Loaded

    @property
    def title(self) -> str:
        return Search(self.loaded).title

    def run(self, caps: Caps, progress: Callable[[Progress], None]) -> Tried:
        watched = _Watched(self.loaded.scenario.behaviors)
        scenario = evolve(self.loaded.scenario, behaviors=cast(Behaviors, watched))
        run = Search(evolve(self.loaded, scenario=scenario)).run(caps, progress)
        return Tried(run, frozenset(watched.read))

    def not_started(self) -> Tried:
        return Tried(Search(self.loaded).not_started(), frozenset())


class _Watched(Fixed):
    """Stands in for `Behaviors`, and notes which are read.

    It equals only itself, so a result that an earlier search has cached cannot hide a read from it.
    """

    def __init__(self, behaviors: Behaviors) -> None:
        self._behaviors = behaviors
        self.read: set[str] = set()

    def __getitem__(self, switch: Switch[V]) -> V:
        if isinstance(switch, Behavior):
            self.read.add(switch.name)
        return self._behaviors[switch]


def alternatives(scenario: Scenario) -> list[Setting]:
    """Every value that a behavior does not have, and that could matter."""
    unforeseen = possible(scenario, _UNFORESEEN)
    return [
        (each.name, value)
        for each in scenario.registry.all(Behavior)
        for value in each.values
        if value != scenario.behaviors[each] and (unforeseen or each.matters(scenario, value))
    ]
