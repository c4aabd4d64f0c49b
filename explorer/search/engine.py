"""The search: every run with no departure, then every run with one, and so on, each level breadth-first."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Hashable, Sequence
from enum import StrEnum
from itertools import repeat
from typing import Generic

from attrs import frozen

from dovetail.explorer.collector import collector_off
from dovetail.explorer.search.caps import Caps, Progress, Stop, StoppedError, Watchdog
from dovetail.explorer.search.evidence import Evidence
from dovetail.explorer.search.graph import Graph
from dovetail.explorer.search.inevitable import is_inevitable
from dovetail.explorer.search.replay import Counterexample, Ending, replay
from dovetail.explorer.search.system import Coverage, Mark, S, Sign, System

# A level may be endless, so cycles are also looked for at this many states, and then at each doubling.
_FIRST_CYCLE_CHECK = 2048
# From this many states on, a search stops if every property is violated, or if the state constraint has cut it.
_EARLY_STOP_STATES = 16_000
_LEFT_OUT = -1


class Conclusion(StrEnum):
    HOLDS = "holds"
    VIOLATED = "violated"
    INCONCLUSIVE = "inconclusive"


@frozen
class PropertyOutcome(Generic[S]):
    """`inevitable` is None if there is no violation, or if the plain runs were not all searched."""

    verdict: Conclusion
    trace: Counterexample[S] | None = None
    inevitable: bool | None = None


@frozen(kw_only=True)
class Exploration(Generic[S]):
    findings: dict[str, PropertyOutcome[S]]
    exercised: frozenset[str | Coverage]
    deadlocks: tuple[S, ...]
    states: int
    transitions: int
    depth: int
    """The most steps that any state took to reach."""
    seconds: float
    departures: int | None
    """Every run with at most this many was searched."""
    stopped: Stop | None
    stopped_clock: Hashable
    """A timer that never fires in some fair cycle. What lies beyond it was not searched, so nothing holds."""
    runs: int | None = None
    """The random runs that were taken, if this was a simulation and no search."""

    def covered(self, category: str) -> set[Hashable]:
        return {each.item for each in self.exercised if isinstance(each, Coverage) and each.category == category}


def explore(
    system: System[S],
    properties: Sequence[str],
    *,
    caps: Caps | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Exploration[S]:
    """Decide each property. A violation's trace has the fewest departures, and then the fewest steps.

    The search ends early once every property is violated. Unless that takes very long, it first finishes the plain
    runs, and any level in which a nearer cycle may lie. With no properties it visits everything. A cap, Ctrl-C or a
    state beyond the state constraint leaves inconclusive what is not yet violated.

    A cycle that needs a departure on every turn is the last resort, as it takes more of them than any other trace. A
    property that is broken by a mark is treated as a safety property: a deadlock or a cycle with as many departures and
    fewer steps may go unseen.
    """
    with collector_off():
        return _Search(system, properties, caps or Caps(), progress).run()


class _Search(Generic[S]):
    def __init__(
        self, system: System[S], properties: Sequence[str], caps: Caps, progress: Callable[[Progress], None] | None
    ) -> None:
        self._system = system
        self._properties = properties
        self._most_states = caps.states
        self._tick = Watchdog(caps, lambda: progress(Progress(len(graph), graph.level)) if progress else None)
        self._graph = graph = Graph[S](edges=system.cycles_matter)
        self._evidence = Evidence(system, graph, properties, self._tick)
        self._searched: int | None = None
        self._transitions = 0
        # For each later level, the states from which a departure enters it, in sorted runs by depth.
        self._entrances: dict[int, list[tuple[int, Sequence[int]]]] = {}
        self._inevitable: dict[str, bool] = {}
        self._harmless: set[frozenset[Mark]] = set()
        self._constrained = False
        self._next_cycle_check = _FIRST_CYCLE_CHECK

    def run(self) -> Exploration[S]:
        stopped = None
        try:
            with self._tick.watching():
                self._search()
            stopped = Stop.GROWTH if self._constrained and not self._evidence.all_violated else None
        except StoppedError as stop:
            stopped = stop.reason
        except MemoryError:
            stopped = Stop.MEMORY
        except KeyboardInterrupt:
            stopped = Stop.INTERRUPT
        graph = self._graph
        return Exploration(
            findings={name: self._finding(name, stopped) for name in self._properties},
            exercised=frozenset(self._evidence.exercised),
            deadlocks=tuple(graph.states[number] for number in graph.deadlocks),
            states=len(graph),
            transitions=self._transitions,
            depth=max(graph.depths, default=0),
            seconds=self._tick.seconds,
            departures=self._searched,
            stopped=stopped,
            stopped_clock=self._evidence.stopped_clock,
        )

    def _finding(self, name: str, stopped: Stop | None) -> PropertyOutcome[S]:
        witness = self._evidence.witnesses.get(name)
        if witness is not None:
            avoided = self._searched is not None and (witness.departures > 0 or not witness.plain)
            inevitable = False if avoided else self._inevitable.get(name)
            return PropertyOutcome(Conclusion.VIOLATED, replay(self._system, name, witness), inevitable)
        return PropertyOutcome(
            Conclusion.HOLDS if stopped is None and self._evidence.stopped_clock is None else Conclusion.INCONCLUSIVE
        )

    def _search(self) -> None:
        graph, evidence = self._graph, self._evidence
        for state in self._system.initial():
            self._tick()
            self._transitions += 1
            self._visit(state, -1)
        while True:
            transitions = self._transitions
            if not self._search_level():
                return
            # A level that no departure enters does not count as searched.
            self._finish_level(counts=graph.level == 0 or self._transitions > transitions)
            if evidence.all_plainly_violated or (evidence.all_violated and self._constrained):
                return
            if self._system.departs and (level := range(graph.level_starts[-1], len(graph))):
                self._entrances.setdefault(graph.level + 1, []).append((1, level))
            if not self._entrances:
                break
            graph.begin_level()
        if self._system.departures_recur and not self._constrained:
            evidence.check_cycles(plain=False)

    def _finish_level(self, *, counts: bool) -> None:
        graph, evidence = self._graph, self._evidence
        if self._constrained:
            evidence.check_partial_cycles()
            return
        evidence.check_cycles(plain=True)
        if counts:
            self._searched = graph.level
        if graph.level == 0:
            for name in evidence.witnesses:
                self._inevitable[name] = is_inevitable(self._system, graph, name, self._tick)

    def _search_level(self) -> bool:
        """Merge the ways into this level with its own states, by depth. False if the search may end part-way."""
        graph = self._graph
        runs = self._entrances.pop(graph.level, [])
        depth_of = graph.depths.__getitem__
        entrances = heapq.merge(*(zip(map(depth_of, numbers), numbers, repeat(cost)) for cost, numbers in runs))
        costlier: dict[int, list[int]] = {}
        entrance = next(entrances, None)
        while entrance is not None or graph.expanded < len(graph):
            self._tick()
            if entrance is None or (graph.expanded < len(graph) and graph.depths[graph.expanded] <= entrance[0]):
                self._expand(graph.expanded)
            else:
                self._depart(entrance[1], entrance[2], costlier)
                entrance = next(entrances, None)
            if graph.level and self._evidence.is_final:
                return False
            if len(graph) >= self._next_cycle_check and not self._should_continue():
                return False
        for cost, numbers in costlier.items():
            self._entrances.setdefault(graph.level - 1 + cost, []).append((cost, numbers))
        return True

    def _should_continue(self) -> bool:
        self._next_cycle_check = 2 * len(self._graph)
        self._evidence.check_partial_cycles()
        large = len(self._graph) >= _EARLY_STOP_STATES
        return not (self._constrained or large) if self._evidence.all_violated else not (self._constrained and large)

    def _expand(self, number: int) -> None:
        graph, harmless = self._graph, self._harmless
        state, number_of = graph.states[number], graph.numbers.get
        targets = set()
        enabled = False
        # The hot loop. Most steps lead to a known state, and those cost no call of ours.
        for target, actor, marks, _, _, _ in self._system.distinct_steps(state):
            self._transitions += 1
            if marks and marks not in harmless:
                self._note_step(marks, number)
            known = number_of(target)
            if known != number:
                enabled = enabled or actor is not None
                targets.add(self._visit(target, number) if known is None else known)
        targets.discard(_LEFT_OUT)
        graph.expand_next(targets)
        if not enabled:
            graph.deadlocks.append(number)
            self._evidence.note_deadlock(number)

    def _depart(self, number: int, cost: int, costlier: dict[int, list[int]]) -> None:
        """Take the departures of this cost. On the first visit, note any higher costs for their own levels."""
        costs = set()
        for step in self._system.distinct_departures(self._graph.states[number]):
            costs.add(step.departures)
            if step.departures == cost:
                self._transitions += 1
                if step.marks not in self._harmless:
                    self._note_step(step.marks, number)
                known = self._graph.numbers.get(step.target)
                target = self._visit(step.target, number) if known is None else known
                if self._system.departures_recur and self._system.cycles_matter and target != _LEFT_OUT:
                    self._graph.add_departure(number, target)
        if cost == 1:
            for higher in sorted(costs - {1}):
                costlier.setdefault(higher, []).append(number)

    def _note_step(self, marks: frozenset[Mark], source: int) -> None:
        self._evidence.note(marks, Ending.BROKEN_STEP, source)
        if all(sign is not Sign.BROKEN for _, sign in marks):
            self._harmless.add(marks)

    def _visit(self, state: S, parent: int) -> int:
        """Add a state if it is new. Returns its number, or that of a symmetric or subsuming state."""
        graph = self._graph
        state = self._system.representative(state)
        number = graph.numbers.get(state)
        if number is not None:
            return number
        if graph.level:
            # Subsumption: every run of this state was searched at an earlier level, with fewer departures.
            for other in self._system.subsuming(state):
                number = graph.numbers.get(other)
                if number is not None and number < graph.level_starts[-1]:
                    return number
        if self._system.exceeds_constraint(state, graph.level):
            self._constrained = True
            return _LEFT_OUT
        if self._most_states is not None and len(graph) >= self._most_states:
            raise StoppedError(Stop.STATES)
        number = graph.add(state, parent)
        self._evidence.note(self._system.marks(state), Ending.BROKEN_STATE, number)
        return number
