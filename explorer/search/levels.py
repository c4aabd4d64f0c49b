"""One search: every run with no departure, then every run with one, and so on, each level breadth-first."""

from __future__ import annotations

import heapq
from array import array
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Generic

from dovetail.explorer.search.caps import Stop, StoppedError
from dovetail.explorer.search.evidence import Evidence
from dovetail.explorer.search.graph import Graph
from dovetail.explorer.search.inevitable import is_inevitable
from dovetail.explorer.search.replay import Ending
from dovetail.explorer.search.system import Mark, S, Sign, Step, System

# A level may be endless, so cycles are also looked for at this many states, and then at each doubling.
_FIRST_CYCLE_CHECK = 2048
# From this many states on, a search stops if every property is violated, or if the state constraint has cut it.
_EARLY_STOP_STATES = 16_000
LEFT_OUT = -1
"""The number of a state beyond the state constraint."""


class LevelSearch(Generic[S]):
    def __init__(
        self, system: System[S], properties: Sequence[str], most_states: int | None, tick: Callable[[], None]
    ) -> None:
        self._system = system
        self._most_states = most_states
        self._tick = tick
        self.graph = Graph[S](edges=system.cycles_matter)
        self.evidence = Evidence(system, self.graph, properties, tick)
        self.searched: int | None = None
        """Every run with at most this many departures was searched."""
        self.transitions = 0
        self.inevitable: dict[str, bool] = {}
        self.constrained = False
        """Whether the state constraint has left a state out."""
        # For each later level, the states from which a departure enters it, in sorted runs by depth.
        self._entrances: dict[int, list[tuple[int, Sequence[int]]]] = {}
        self._harmless: set[frozenset[Mark]] = set()
        self._next_cycle_check = _FIRST_CYCLE_CHECK

    def run(self) -> Iterator[None]:
        """Search, and yield after each state so that another search can have a turn."""
        graph, evidence = self.graph, self.evidence
        for state in self._system.initial():
            self._tick()
            self.transitions += 1
            self._visit(state, -1)
        while True:
            transitions = self.transitions
            if not (yield from self._search_level()):
                return
            # A level that no departure enters does not count as searched.
            self._finish_level(counts=graph.level == 0 or self.transitions > transitions)
            if evidence.all_plainly_violated or (evidence.all_violated and self.constrained):
                return
            if level := self._departing_states():
                self._entrances.setdefault(graph.level + 1, []).append((1, level))
            if not self._entrances:
                break
            graph.begin_level()
        if self._system.departures_recur and not self.constrained:
            evidence.check_cycles(plain=False)

    def _departing_states(self) -> Sequence[int]:
        """Those of the last level that may have a departure."""
        system, states = self._system, self.graph.states
        level = range(self.graph.level_starts[-1], len(states)) if system.departs else ()
        return array("i", [number for number in level if system.may_depart(states[number])])

    def _finish_level(self, *, counts: bool) -> None:
        if self.constrained:
            self.evidence.check_partial_cycles()
            return
        self.evidence.check_cycles(plain=True)
        if counts:
            self.searched = self.graph.level
        if self.graph.level == 0:
            self._judge_inevitability()

    def _judge_inevitability(self) -> None:
        for name in self.evidence.witnesses:
            self.inevitable[name] = is_inevitable(self._system, self.graph, name, self._tick)

    def _search_level(self) -> Generator[None, None, bool]:
        """Merge the ways into this level with its own states, by depth. False if the search may end part-way."""
        graph = self.graph
        states, depths = graph.states, graph.depths
        runs = self._entrances.pop(graph.level, [])
        entrances = heapq.merge(*(zip(map(depths.__getitem__, each), each, repeat(cost)) for cost, each in runs))
        costlier: dict[int, list[int]] = {}
        entrance = next(entrances, None)
        while entrance is not None or graph.expanded < len(states):
            self._tick()
            if entrance is None or (graph.expanded < len(states) and depths[graph.expanded] <= entrance[0]):
                self._expand(graph.expanded)
                yield
            else:
                self._depart(entrance[1], entrance[2], costlier)
                entrance = next(entrances, None)
            if graph.level and self.evidence.is_final:
                return False
            if len(states) >= self._next_cycle_check and not self._should_continue():
                return False
        for cost, numbers in costlier.items():
            self._entrances.setdefault(graph.level - 1 + cost, []).append((cost, numbers))
        return True

    def _should_continue(self) -> bool:
        self._next_cycle_check = 2 * len(self.graph)
        self.evidence.check_partial_cycles()
        large = len(self.graph) >= _EARLY_STOP_STATES
        return not (self.constrained or large) if self.evidence.all_violated else not (self.constrained and large)

    def _expand(self, number: int) -> None:
        graph = self.graph
        targets, enabled = self._successors(number)
        graph.expand_next(targets)
        if not enabled:
            graph.deadlocks.append(number)
            self.evidence.note_deadlock(number)

    def _successors(self, number: int) -> tuple[set[int], bool]:
        """Visit the targets of a state's plain steps. Also says whether any actor is enabled."""
        state, harmless = self.graph.states[number], self._harmless
        targets = set()
        enabled = False
        for step in self._steps(number):
            self.transitions += 1
            if step.marks not in harmless:
                self._note_step(step.marks, number)
            if step.target != state:
                enabled = enabled or step.actor is not None
                targets.add(self._follow(number, step))
        targets.discard(LEFT_OUT)
        return targets, enabled

    def _depart(self, number: int, cost: int, costlier: dict[int, list[int]]) -> None:
        """Take the departures of this cost. On the first visit, note any higher costs for their own levels."""
        costs = set()
        for step in self._departures(number):
            costs.add(step.departures)
            if step.departures == cost:
                self.transitions += 1
                if step.marks not in self._harmless:
                    self._note_step(step.marks, number)
                target = self._follow(number, step)
                if self._system.departures_recur and self._system.cycles_matter and target != LEFT_OUT:
                    self.graph.add_departure(number, target)
        if cost == 1:
            for higher in sorted(costs - {1}):
                costlier.setdefault(higher, []).append(number)

    def _steps(self, number: int) -> Iterable[Step[S]]:
        return self._system.distinct_steps(self.graph.states[number])

    def _departures(self, number: int) -> Iterable[Step[S]]:
        return self._system.distinct_departures(self.graph.states[number])

    def _note_step(self, marks: frozenset[Mark], source: int) -> None:
        self.evidence.note(marks, Ending.BROKEN_STEP, source)
        if all(sign is not Sign.BROKEN for _, sign in marks):
            self._harmless.add(marks)

    def _follow(self, source: int, step: Step[S]) -> int:
        return self._visit(step.target, source)

    def _visit(self, state: S, parent: int) -> int:
        """Add a state if it is new. Returns its number, or that of a state that has all its runs."""
        state = self._system.representative(state)
        number = self.graph.numbers.get(state)
        if number is None and self.graph.level:
            number = next(self._subsuming(state), None)
        return self._add(state, parent) if number is None else number

    def _subsuming(self, state: S) -> Iterator[int]:
        """States of earlier levels that have every run of this one. Those runs were searched with fewer departures."""
        for other in self._system.subsuming(state):
            number = self.graph.numbers.get(other)
            if number is not None and number < self.graph.level_starts[-1]:
                yield number

    def _add(self, state: S, parent: int) -> int:
        graph = self.graph
        if self._system.exceeds_constraint(state, graph.level):
            self.constrained = True
            return LEFT_OUT
        if self._most_states is not None and len(graph) >= self._most_states:
            raise StoppedError(Stop.STATES)
        number = graph.add(state, parent)
        self.evidence.note(self._system.marks(state), Ending.BROKEN_STATE, number)
        return number
