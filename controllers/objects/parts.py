"""How a part of the model declares itself, and which parts a scenario needs.

Slicing leaves out the controllers and the details that can play no part in a scenario. What can happen follows from the
scenario and from what each controller may write, so a new controller brings back whatever its writes could set off.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from attrs import field, frozen

from dovetail.controllers.objects.kinds import KARPENTER
from dovetail.controllers.objects.scenario import Scenario
from dovetail.explorer.runtime.access import Writes, overlap
from dovetail.explorer.runtime.controllers import Controller, Informer, Process
from dovetail.explorer.runtime.errors import DeclarationError
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.monitors import Monitor
from dovetail.explorer.runtime.view import WORLD

Tables = Mapping[Kind[Any], Mapping[str, Any]]

KARPENTER_PROCESS = Process(KARPENTER, restarts=True)


@frozen(eq=False)
class Possibility:
    """Something that happens, or matters, in some scenarios and not in others."""

    in_scenario: Callable[[Scenario], bool]
    """Whether the scenario's own objects, events and faults allow it."""
    through: Writes = field(factory=dict)
    """The writes by which a controller could bring it about in any scenario."""
    by_reading: bool = False
    """It is a detail that matters as soon as a controller looks at it."""


@frozen(kw_only=True, eq=False)
class Part:
    """Some controllers, with all that they need. The model is assembled from a list of these."""

    controllers: tuple[Controller, ...] = field()
    process: Process = KARPENTER_PROCESS
    """Runs the informers, and each controller that is not the world's. It watches what they do."""
    informers: tuple[Informer, ...] = ()
    tables: tuple[Kind[Any], ...] = ()
    start: Callable[[Scenario, Tables], Tables] = lambda _scenario, _cluster: {}
    """The first rows of its tables, given those of the cluster."""
    monitors: tuple[Monitor, ...] = ()
    exists: Callable[[Scenario], bool] = lambda _: True
    """Whether the modelled software has this part at all, as a behavior may decide."""
    needs: Possibility | None = None
    """Without this it can never act, and slicing leaves it out."""
    enables: tuple[Possibility, ...] | None = None
    """By default, a part is taken to write any value that its `writes` allow, and to look at every detail.

    One that lists what it enables vouches that it brings about nothing else. A search with slicing off checks that.
    """

    @controllers.validator
    def _check_processes(self, _: object, controllers: tuple[Controller, ...]) -> None:
        for each in controllers:
            if each.process not in (WORLD, self.process.name):
                raise DeclarationError(each.name, f"runs in {each.process}, but its part declares {self.process.name}")

    @property
    def name(self) -> str:
        """That of its first controller."""
        return self.controllers[0].name

    def may_enable(self, possibility: Possibility) -> bool:
        if self.enables is not None:
            return possibility in self.enables
        return possibility.by_reading or any(overlap(each.writes, possibility.through) for each in self.controllers)


class Slice:
    """The parts that can act in a scenario: the least set that has every part whose need the others can meet."""

    def __init__(self, scenario: Scenario, parts: Iterable[Part]) -> None:
        self._scenario = scenario
        self.existing = [part for part in parts if part.exists(scenario)]
        self.active: list[Part] = []
        while True:
            needed = [part for part in self.existing if part.needs is None or self.allows(part.needs)]
            if needed == self.active:
                break
            self.active = needed

    def allows(self, possibility: Possibility) -> bool:
        return possibility.in_scenario(self._scenario) or any(part.may_enable(possibility) for part in self.active)
