"""The steps from each state, for those who ask about a few states again and again."""

from __future__ import annotations

from collections.abc import Callable

from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.system import Step, System


class Successors:
    """`tick` is called before each state is expanded, and may raise to give up."""

    def __init__(self, system: System[State], tick: Callable[[], None] = lambda: None) -> None:
        self._system = system
        self._tick = tick
        self._known: dict[tuple[State, bool], list[Step[State]]] = {}

    @property
    def expanded(self) -> int:
        return len(self._known)

    def __call__(self, state: State, *, departing: bool = False) -> list[Step[State]]:
        """The plain steps from a state, or its departures."""
        if (state, departing) not in self._known:
            self._tick()
            found = self._system.departures(state) if departing else self._system.steps(state)
            self._known[state, departing] = list(found)
        return self._known[state, departing]
