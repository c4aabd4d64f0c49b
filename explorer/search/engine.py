"""The search: every run with no departure, then every run with one, and so on, each level breadth-first."""

from __future__ import annotations

import gc
import heapq
import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Generic, cast

from attrs import frozen

from explorer.search.caps import Caps, Progress, Stop, StoppedError, Watchdog
from explorer.search.components import cyclic_components
from explorer.search.cycles import FIRST_UNFOLDING, Region, shapes_of
from explorer.search.graph import Graph
from explorer.search.inevitable import is_inevitable
from explorer.search.replay import Cost, Ending, Trace, Witness, replay
from explorer.search.system import Mark, S, Sign, System

if TYPE_CHECKING:
    from explorer.search.bulk import BulkGraph


# A level may be endless, so cycles are also looked for at this many states, and then at each doubling.
_FIRST_REVIEW = 2048
_FIRST_PART = 64
# Past this many states, a search goes on neither for a simpler trace nor when nothing can hold any more.
_PATIENCE = 16_000
_LEFT_OUT = -1


class Verdict(StrEnum):
    HOLDS = "holds"
    VIOLATED = "violated"
    INCONCLUSIVE = "inconclusive"


@frozen
class Finding(Generic[S]):
    """`inevitable` is None if there is no violation, or if the plain runs were not all searched."""

    verdict: Verdict
    trace: Trace[S] | None = None
    inevitable: bool | None = None


@frozen(kw_only=True)
class Exploration(Generic[S]):
    findings: dict[str, Finding[S]]
    exercised: frozenset[str]
    dead_ends: tuple[S, ...]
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


def explore(
    system: System[S],
    properties: Sequence[str],
    *,
    caps: Caps | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Exploration[S]:
    """Decide each property. A violation's trace has the fewest departures, and then the fewest steps.

    The search ends early once every property is violated. Unless that takes very long, it first finishes the plain
    runs, and any level in which a nearer cycle may lie. With no properties it visits everything. A cap, Ctrl-C or an
    outgrown state leaves inconclusive what is not yet violated.

    A cycle that needs a departure on every turn is the last resort, as it takes more of them than any other trace. A
    property that is broken by a mark is taken for an invariant: a dead end or a cycle with as many departures and
    fewer steps may go unseen.
    """
    with _collector_off():
        return _Search(system, properties, caps or Caps(), progress).run()


@contextmanager
def _collector_off() -> Iterator[None]:
    """A search keeps nearly all that it allocates, so the cycle collector would only walk it again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _bulk_graph(system: System[S]) -> BulkGraph | None:
    bulk = system.bulk()
    if bulk is None:
        return None
    from explorer.search.bulk import BulkGraph

    return BulkGraph(bulk, edges=system.cycles_matter)


class _Search(Generic[S]):
    def __init__(
        self, system: System[S], properties: Sequence[str], caps: Caps, progress: Callable[[Progress], None] | None
    ) -> None:
        self._system = system
        self._properties = properties
        self._most_states = caps.states
        self._tick = Watchdog(caps, lambda: progress(Progress(len(self._graph), self._level)) if progress else None)
        self._bulk = _bulk_graph(system)
        self._graph = Graph[S](edges=system.cycles_matter) if self._bulk is None else cast("Graph[S]", self._bulk)
        self._level = 0
        self._level_starts = [0]
        self._searched: int | None = None
        self._transitions = 0
        # For each later level, the states from which a departure enters it, in sorted runs by depth.
        self._entrances: dict[int, list[tuple[int, Sequence[int]]]] = {}
        # Departures between states, which close a cycle only where a bound is unlimited.
        self._returns: list[tuple[int, int]] = []
        self._witnesses: dict[str, Witness[S]] = {}
        self._inevitable: dict[str, bool] = {}
        self._exercised: set[str] = set()
        self._harmless: set[frozenset[Mark]] = set()
        self._stopped_clock: Hashable = None
        self._outgrown = False
        self._next_review = _FIRST_REVIEW
        self._part = _FIRST_PART
        self._unfolded: set[tuple[int, int, bool]] = set()

    def run(self) -> Exploration[S]:
        stopped = None
        try:
            self._search()
            stopped = Stop.GROWTH if self._outgrown and not self._all_violated else None
        except StoppedError as stop:
            stopped = stop.reason
        except MemoryError:
            stopped = Stop.MEMORY
        except KeyboardInterrupt:
            stopped = Stop.INTERRUPT
        graph = self._graph
        return Exploration(
            findings={name: self._finding(name, stopped) for name in self._properties},
            exercised=frozenset(self._exercised),
            dead_ends=tuple(graph.states[number] for number in graph.dead_ends),
            states=len(graph),
            transitions=self._transitions,
            depth=max(graph.depths, default=0),
            seconds=self._tick.seconds,
            departures=self._searched,
            stopped=stopped,
            stopped_clock=self._stopped_clock,
        )

    def _finding(self, name: str, stopped: Stop | None) -> Finding[S]:
        witness = self._witnesses.get(name)
        if witness is not None:
            inevitable = self._inevitable.get(name) if witness.departures == 0 and witness.plain else False
            return Finding(Verdict.VIOLATED, replay(self._system, name, witness), inevitable)
        return Finding(Verdict.HOLDS if stopped is None and self._stopped_clock is None else Verdict.INCONCLUSIVE)

    @property
    def _all_violated(self) -> bool:
        return bool(self._properties) and len(self._witnesses) == len(self._properties)

    @property
    def _nothing_simpler_left(self) -> bool:
        """Cycles are looked for when a level is complete, and one may be nearer than a dead end of the same level."""
        return self._all_violated and not any(
            each.ending in (Ending.DEAD_END, Ending.CYCLE) and each.departures == self._level
            for each in self._witnesses.values()
        )

    def _search(self) -> None:
        graph = self._graph
        for state in self._system.initial():
            self._tick()
            self._transitions += 1
            self._visit(state, -1)
        if self._bulk is not None:
            self._expand_in_bulk(self._bulk)
        while True:
            transitions = self._transitions
            if not self._search_level():
                return
            level = range(self._level_starts[-1], len(graph))
            if self._outgrown:
                self._review()
                if self._all_violated:
                    return
            self._check_cycles(level, plain=True, thorough=not self._outgrown)
            # The last level is only a look for departures that finds none.
            if (self._level == 0 or self._transitions > transitions) and not self._outgrown:
                self._searched = self._level
            if self._level == 0 and not self._outgrown:
                for name in self._witnesses:
                    self._inevitable[name] = is_inevitable(self._system, graph, name, self._tick)
            if self._all_violated:
                return
            if level:
                self._entrances.setdefault(self._level + 1, []).append((1, level))
            if not self._entrances:
                break
            self._level += 1
            self._part = _FIRST_PART
            self._level_starts.append(len(graph))
        if self._returns:
            graph.connect(self._returns)
            self._check_cycles(range(len(graph)), plain=False, thorough=not self._outgrown)

    def _search_level(self) -> bool:
        """Merge the ways into this level with its own states, by depth. False if the search may end part-way."""
        graph = self._graph
        runs = self._entrances.pop(self._level, [])
        entrances = heapq.merge(*([(graph.depths[n], n, cost) for n in numbers] for cost, numbers in runs))
        costlier: dict[int, list[int]] = {}
        entrance = next(entrances, None)
        while entrance is not None or graph.expanded < len(graph):
            self._tick()
            if entrance is None or (graph.expanded < len(graph) and graph.depths[graph.expanded] <= entrance[0]):
                self._expand(graph.expanded)
            else:
                self._depart(entrance[1], entrance[2], costlier)
                entrance = next(entrances, None)
            if self._level and self._nothing_simpler_left:
                return False
            if len(graph) >= self._next_review and not self._worth_going_on():
                return False
        for cost, numbers in costlier.items():
            self._entrances.setdefault(self._level - 1 + cost, []).append((cost, numbers))
        return True

    def _worth_going_on(self) -> bool:
        self._next_review = 2 * len(self._graph)
        self._review()
        impatient = len(self._graph) >= _PATIENCE
        return not (self._outgrown or impatient) if self._all_violated else not (self._outgrown and impatient)

    def _review(self) -> None:
        """Look for cycles in ever larger first parts of this level. A small part has little to unfold."""
        first = self._level_starts[-1]
        while first + self._part <= self._graph.expanded and not self._all_violated:
            self._check_cycles(range(first, first + self._part), plain=True, thorough=False)
            self._part *= 2

    def _expand_in_bulk(self, graph: BulkGraph) -> None:
        """A block that would pass the cap on states is left to `_expand`, which stops at the very state."""
        while graph.expanded < len(graph) and (block := graph.expand_block(self._most_states)):
            self._transitions += block.transitions
            for sighting in block.sightings:
                self._note(*sighting)
            for number in block.dead_ends:
                self._end_at(number)
            self._tick()

    def _expand(self, number: int) -> None:
        graph, harmless = self._graph, self._harmless
        state, number_of = graph.states[number], graph.numbers.get
        targets = set()
        owed = False
        # The hot loop. Most steps lead to a known state, and those cost no call of ours.
        for target, actor, marks, _, _, _ in self._system.distinct_steps(state):
            self._transitions += 1
            if marks and marks not in harmless:
                self._note_step(marks, number)
            known = number_of(target)
            if known != number:
                owed = owed or actor is not None
                targets.add(self._visit(target, number) if known is None else known)
        targets.discard(_LEFT_OUT)
        graph.expand_next(targets)
        if not owed:
            self._end_at(number)

    def _end_at(self, number: int) -> None:
        self._graph.dead_ends.append(number)
        for obligation in self._system.obligations(self._graph.states[number]):
            self._violate(obligation.property, Ending.DEAD_END, number)

    def _depart(self, number: int, cost: int, costlier: dict[int, list[int]]) -> None:
        """Take the departures of this cost. On the first visit, note any dearer ones for their own levels."""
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
                    self._returns.append((number, target))
        if cost == 1:
            for dearer in sorted(costs - {1}):
                costlier.setdefault(dearer, []).append(number)

    def _note_step(self, marks: frozenset[Mark], source: int) -> None:
        self._note(marks, Ending.BROKEN_STEP, source)
        if all(sign is not Sign.BROKEN for _, sign in marks):
            self._harmless.add(marks)

    def _visit(self, state: S, parent: int) -> int:
        """The number of a state, or of one that stands for it."""
        graph = self._graph
        state = self._system.representative(state)
        number = graph.numbers.get(state)
        if number is not None:
            return number
        if self._level:
            # What a covering state of an earlier level can do has been searched, and with fewer departures.
            for other in self._system.covers(state):
                number = graph.numbers.get(other)
                if number is not None and number < self._level_starts[-1]:
                    return number
        if self._system.outgrown(state, self._level):
            self._outgrown = True
            return _LEFT_OUT
        if self._most_states is not None and len(graph) >= self._most_states:
            raise StoppedError(Stop.STATES)
        number = graph.add(state, parent)
        self._note(self._system.marks(state), Ending.BROKEN_STATE, number)
        return number

    def _note(self, marks: Collection[Mark], ending: Ending, number: int) -> None:
        for name, sign in marks:
            self._exercised.add(name)
            if sign is Sign.BROKEN:
                self._violate(name, ending, number)

    def _violate(self, name: str, ending: Ending, number: int) -> None:
        steps = self._graph.depths[number] + (ending is Ending.BROKEN_STEP)
        if name in self._properties and self._is_simplest(name, Cost(False, self._level, steps)):
            self._witnesses[name] = Witness(ending, self._level, tuple(self._graph.path_to(number)))

    def _is_simplest(self, name: str, cost: Cost) -> bool:
        known = self._witnesses.get(name)
        return known is None or cost < known.cost

    def _cost_of_cycle(self, entry: int, *, plain: bool) -> Cost:
        return Cost(not plain, bisect_right(self._level_starts, entry) - 1, self._graph.depths[entry])

    def _check_cycles(self, numbers: range, *, plain: bool, thorough: bool) -> None:
        graph, system = self._graph, self._system
        if not system.cycles_matter:
            return
        for component in cyclic_components(numbers, len(graph), graph.successors, self._tick):
            # A component can only grow, so one of the same size is the same one.
            identity = (component[0], len(component), plain)
            thorough = thorough and not self._all_violated
            if identity in self._unfolded or (not thorough and len(component) > _FIRST_REVIEW):
                continue
            states = [graph.states[number] for number in component]
            shapes = shapes_of(system, states, self._tick)
            most = math.inf if thorough else FIRST_UNFOLDING * len(states)
            region = Region(system, states, shapes, self._tick, plain=plain, most=most)
            if region.whole:
                self._unfolded.add(identity)
            for name in self._properties:
                promising = self._is_simplest(name, self._cost_of_cycle(component[0], plain=plain))
                if promising and (cycle := region.violation(name)):
                    entry = graph.numbers[cycle.start]
                    cost = self._cost_of_cycle(entry, plain=plain)
                    if self._is_simplest(name, cost):
                        path = tuple(graph.path_to(entry))
                        self._witnesses[name] = Witness(Ending.CYCLE, cost.departures, path, shapes, plain)
            if self._stopped_clock is None:
                self._stopped_clock = region.stopped_clock()
