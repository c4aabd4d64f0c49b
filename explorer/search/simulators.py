"""Skipping a state that another simulates, as `System.simulates` defines it.

A state is skipped only for one that is no deeper and took no more departures. So each run has a counterpart in the
graph that costs no more, with the same marks and the same deadlock, and safety and deadlocks are judged as before.

Each cycle has a counterpart too, which ends up in one component of the graph. If no step within that component was
redirected to a simulator, the counterpart is a true cycle there, and is fair if the original is. Otherwise fairness
cannot be judged, and the search must be made again. So must it if a lasso is found, as a skipped state may lie on a
shorter way to it.

Plain runs are all kept, since `inevitable` asks about each of them.
"""

from __future__ import annotations

from typing import Generic

from dovetail.explorer.search.graph import Graph
from dovetail.explorer.search.system import S, System


class CyclicError(Exception):
    """Skipped states may bear on a cycle, so the search must be made again with none skipped."""


class Simulators(Generic[S]):
    def __init__(self, system: System[S], graph: Graph[S], *, enabled: bool) -> None:
        self._system = system
        self._graph = graph
        self._enabled = enabled
        self._redirected: dict[int, list[int]] = {}
        self._by_key: dict[int, list[int]] = {}
        # For each state that is indexed so far, those that share its key.
        self._rivals: list[list[int]] = []
        self.skipped: set[int] = set()
        """The states that were stored before their simulator was found, and are never expanded."""

    def note_cycle(self, component: list[int], violates: bool) -> None:
        """Raises `CyclicError` unless this component was judged as it would be with no state skipped."""
        members = set(component)
        if any(not members.isdisjoint(self._redirected.get(number, ())) for number in component):
            raise CyclicError
        if violates and self._redirected:
            raise CyclicError

    def of_new(self, state: S, parent: int) -> int | None:
        """A stored state that simulates one that has just been reached. The search is breadth-first: none is deeper."""
        if not self._enabled:
            return None
        self._index()
        for other in self._by_key.get(self._system.simulation_key(state), ()):
            if self._system.simulates(self._graph.states[other], state):
                self._redirected.setdefault(parent, []).append(other)
                return other
        return None

    def of_stored(self, number: int) -> int | None:
        """A simulator that was found later, at the same depth, for a state whose turn it is to be expanded."""
        graph = self._graph
        if not (self._enabled and graph.level):
            return None
        self._index()
        state, depth = graph.states[number], graph.depths[number]
        for other in reversed(self._rivals[number]):
            if other == number:
                break
            if graph.depths[other] <= depth and self._system.simulates(graph.states[other], state):
                self._redirected[number] = [other]
                self.skipped.add(number)
                return other
        return None

    def _index(self) -> None:
        states = self._graph.states
        for number in range(len(self._rivals), len(states)):
            rivals = self._by_key.setdefault(self._system.simulation_key(states[number]), [])
            rivals.append(number)
            self._rivals.append(rivals)
