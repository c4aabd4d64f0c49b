"""How a part of the model declares itself, and which parts a scenario needs.

Slicing leaves out the controllers and the details that can play no part in a scenario. What can happen follows from the
scenario and from what each controller may write, so a new controller brings back whatever its writes could set off.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any

from attrs import field, frozen

from dovetail.controllers.objects.decisions import Interceptor
from dovetail.controllers.objects.kinds import KARPENTER
from dovetail.controllers.objects.registry import Declaration
from dovetail.controllers.objects.scenario import CustomAction, Scenario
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
class Part(Declaration):
    """Some controllers, with all that they need. Binding one to a top-level name adds it to the model."""

    controllers: tuple[Controller, ...] = field()
    process: Process = KARPENTER_PROCESS
    """Runs the informers, and each controller that is not the world's. It watches what they do."""
    informers: tuple[Informer, ...] = ()
    tables: tuple[Kind[Any], ...] = ()
    start: Callable[[Scenario, Tables], Tables] = lambda _scenario, _cluster: {}
    """The first rows of its tables, given those of the cluster."""
    transforms: Callable[[Scenario], Mapping[Kind[Any], Callable[[Any], Any]]] = lambda _: {}
    """The `Model.transforms` of its process. They are used only if no controller can write a pod's spec or a pool."""
    monitors: tuple[Monitor, ...] = ()
    exists: Callable[[Scenario], bool] = lambda _: True
    """Whether the modelled software has this part at all, as a behavior may decide."""
    needs: Possibility | None = None
    """Without this it can never act, and slicing leaves it out."""
    enables: tuple[Possibility, ...] | None = None
    """By default, a part is taken to write any value that its `writes` allow.

    One that lists what it enables vouches that it brings about nothing else. A search with slicing off checks that.
    """
    reads_details: bool = True
    """Unless it lists what it `enables`: whether it may look at details that slicing drops, such as zones."""
    owns_timers: bool = False
    """Whether a trace tells its controllers in the world as part of its `process`. They are that process's waits, and
    run outside it because a restart does not stop their clocks."""
    rank: int = 1000
    """Informers run in this order, and of two equally simple traces the one whose actors rank first is shown."""

    @controllers.validator
    def _check_processes(self, _: object, controllers: tuple[Controller, ...]) -> None:
        for each in controllers:
            if each.process not in (WORLD, self.process.name):
                raise DeclarationError(each.name, f"runs in {each.process}, but its part declares {self.process.name}")

    @property
    def name(self) -> str:  # type: ignore[override]
        """That of its first controller."""
        return self.controllers[0].name

    def claims(self) -> Iterable[str]:
        return (f"controller {each.name}" for each in self.controllers)

    def may_enable(self, possibility: Possibility, patched: Container[str] = ()) -> bool:
        """What a part vouches for no longer holds once a plug-in has `patched` one of its controllers."""
        if self.enables is not None and not any(each.name in patched for each in self.controllers):
            return possibility in self.enables
        reads = possibility.by_reading and self.reads_details
        return reads or any(overlap(each.writes, possibility.through) for each in self.controllers)


class Slice:
    """The parts that can act in a scenario: the least set that has every part whose need the others can meet."""

    def __init__(self, scenario: Scenario, parts: Iterable[Part]) -> None:
        self._scenario = scenario
        self._patched = {each.point.controller for each in scenario.registry.all(Interceptor)}
        self.existing = [part for part in parts if part.exists(scenario)]
        self.active: list[Part] = []
        while True:
            needed = [part for part in self.existing if part.needs is None or self.allows(part.needs)]
            if needed == self.active:
                break
            self.active = needed

    def allows(self, possibility: Possibility) -> bool:
        scenario = self._scenario
        # Any code of a plug-in, be it only a property, may look at any detail.
        read = possibility.by_reading and bool(scenario.registry.plugins)
        return read or possibility.in_scenario(scenario) or self.is_enabled(possibility)

    def is_enabled(self, possibility: Possibility) -> bool:
        """Whether a controller, or an event with effects of its own, could bring it about."""
        actions = (event.action for event in self._scenario.events if isinstance(event.action, CustomAction))
        return any(part.may_enable(possibility, self._patched) for part in self.active) or any(
            overlap(action.writes, possibility.through) for action in actions
        )
