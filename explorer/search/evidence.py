"""What a search has found so far: for each property, the simplest violation."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Generic

from attrs import evolve

from dovetail.explorer.search.components import cyclic_components
from dovetail.explorer.search.cycles import FIRST_UNFOLDING, Region, shapes_of
from dovetail.explorer.search.graph import Graph
from dovetail.explorer.search.replay import Cost, Ending, Witness
from dovetail.explorer.search.system import Coverage, Mark, S, Sign, System

# A partial check for cycles starts with this many states of the graph, and doubles that each time.
_FIRST_PART = 64
# A larger component is too costly for a partial check, and waits for the end of its level.
_LARGEST_IN_PARTIAL_CHECK = 2048
# The equally near deadlocks that replay may choose among. See `Witness.rivals`.
_MOST_RIVALS = 8


class Evidence(Generic[S]):
    def __init__(self, system: System[S], graph: Graph[S], properties: Sequence[str], tick: Callable[[], None]) -> None:
        self._system = system
        self._graph = graph
        self._properties = properties
        self._tick = tick
        self._partly_unfolded: set[tuple[int, int, bool]] = set()
        self._parts_checked: set[tuple[range, bool]] = set()
        self._unfolded: set[tuple[int, int, bool]] = set()
        self.witnesses: dict[str, Witness[S]] = {}
        self.exercised: set[str | Coverage] = set()
        self.stopped_clock: Hashable = None

    @property
    def all_violated(self) -> bool:
        return bool(self._properties) and len(self.witnesses) == len(self._properties)

    @property
    def all_plainly_violated(self) -> bool:
        """A cycle that departs on every turn does not count, as any other violation is simpler."""
        return self.all_violated and all(each.plain for each in self.witnesses.values())

    @property
    def is_final(self) -> bool:
        """Whether no simpler violation can be found. A lasso, looked for at the end of a level, may still be one."""
        return self.all_plainly_violated and all(
            each.departures < self._graph.level or each.ending not in (Ending.DEADLOCK, Ending.LASSO)
            for each in self.witnesses.values()
        )

    def note(self, marks: Collection[Mark], ending: Ending, number: int) -> None:
        for name, sign in marks:
            self.exercised.add(name)
            if sign is Sign.BROKEN and isinstance(name, str):
                self._violate(name, ending, number)

    def note_deadlock(self, number: int) -> None:
        graph = self._graph
        cost = Cost(False, graph.level, graph.depths[number])
        for name in dict.fromkeys(each.property for each in self._system.obligations(graph.states[number])):
            known = self.witnesses.get(name)
            if known and (known.ending, known.cost) == (Ending.DEADLOCK, cost) and len(known.rivals) < _MOST_RIVALS:
                self.witnesses[name] = evolve(known, rivals=(*known.rivals, tuple(graph.path_to(number))))
            else:
                self._violate(name, Ending.DEADLOCK, number)

    def _violate(self, name: str, ending: Ending, number: int) -> None:
        graph = self._graph
        steps = graph.depths[number] + (ending is Ending.BROKEN_STEP)
        if name in self._properties and self._is_simplest(name, Cost(False, graph.level, steps)):
            self.witnesses[name] = Witness(ending, graph.level, tuple(graph.path_to(number)))

    def _is_simplest(self, name: str, cost: Cost) -> bool:
        known = self.witnesses.get(name)
        return known is None or cost < known.cost

    def check_cycles(self, *, plain: bool) -> None:
        """Judge every plain cycle of the last level, or else every cycle of the whole graph."""
        self._look(self._scope(plain=plain), plain=plain, thorough=self._needs_cycles(plain=plain))

    def check_partial_cycles(self) -> None:
        """Look for cycles in a graph that may never be finished. What this finds is real, but it may miss some.

        It takes ever larger first parts of the graph, since a small part has few names, and so little to unfold.
        """
        for plain in (True, False) if self._system.departures_recur else (True,):
            scope, size = self._scope(plain=plain), _FIRST_PART
            while size <= max(2 * len(scope), _FIRST_PART) and self._needs_cycles(plain=plain):
                if (scope[:size], plain) not in self._parts_checked:
                    self._parts_checked.add((scope[:size], plain))
                    self._look(scope[:size], plain=plain, thorough=False)
                size *= 2

    def _needs_cycles(self, *, plain: bool) -> bool:
        return not (self.all_plainly_violated if plain else self.all_violated)

    def _scope(self, *, plain: bool) -> range:
        return range(self._graph.level_starts[-1] if plain else 0, self._graph.expanded)

    def _look(self, numbers: range, *, plain: bool, thorough: bool) -> None:
        graph = self._graph
        if not self._system.cycles_matter:
            return
        successors = graph.successors if plain else graph.all_successors
        for component in cyclic_components(numbers, len(graph), successors, self._tick):
            # A component can only grow, so one with the same start and size is the same one.
            identity = (component[0], len(component), plain)
            if identity in self._unfolded:
                continue
            if thorough or (identity not in self._partly_unfolded and len(component) <= _LARGEST_IN_PARTIAL_CHECK):
                whole = self._judge(component, plain, math.inf if thorough else FIRST_UNFOLDING * len(component))
                (self._unfolded if whole else self._partly_unfolded).add(identity)

    def _judge(self, component: list[int], plain: bool, most: float) -> bool:
        """Whether the component could be unfolded whole."""
        graph = self._graph
        states = [graph.states[number] for number in component]
        shapes = shapes_of(self._system, states, self._tick)
        region = Region(self._system, states, shapes, self._tick, plain=plain, most=most)

        def cost_from(entry: int) -> Cost:
            return Cost(not plain, graph.level_of(entry), graph.depths[entry])

        for name in self._properties:
            if self._is_simplest(name, cost_from(component[0])) and (cycle := region.violation(name)):
                entry = graph.numbers[cycle.start]
                if self._is_simplest(name, cost_from(entry)):
                    path = tuple(graph.path_to(entry))
                    self.witnesses[name] = Witness(Ending.LASSO, graph.level_of(entry), path, shapes, plain)
        if self.stopped_clock is None and not self.all_violated:
            self.stopped_clock = region.stopped_clock()
        return region.whole
