"""A search of the runs that take at most so many steps out of order, as `System.out_of_order` defines it.

This is delay-bounded scheduling (Emmi, Qadeer and Rakamarić, POPL 2011). It is a bound and no reduction: what it finds
is real, and what it does not find may need more reorderings.

An actor that loops while it is first in order would keep the others waiting for ever, in runs that fairness rules out,
and so hide all that follows. So every step from a state on a cycle is free.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Hashable, Iterable, Sequence

from dovetail.explorer.search.components import cyclic_components
from dovetail.explorer.search.levels import LEFT_OUT, LevelSearch
from dovetail.explorer.search.system import S, Step, System


class BoundedSearch(LevelSearch[S]):
    def __init__(
        self, system: System[S], properties: Sequence[str], most_states: int | None, tick: Callable[[], None], most: int
    ) -> None:
        super().__init__(system, properties, most_states, tick)
        self._most = most
        # The fewest reorderings known to reach each state. They are no part of it, so it is seldom stored twice.
        self._spent: dict[int, int] = {}
        self._on_cycles: set[int] = set()
        # The actors that are out of order in the state that is being expanded.
        self._late: Collection[Hashable] = ()

    def _judge_inevitability(self) -> None:
        """A run beyond the bound may avoid the violation, so it stays unknown."""

    def _search_level(self) -> Generator[None, None, bool]:
        graph = self.graph
        while (yield from super()._search_level()):
            level = range(graph.level_starts[-1], len(graph))
            components = cyclic_components(level, len(graph), graph.successors, self._tick)
            found = [number for each in components for number in each if number not in self._on_cycles]
            if not found:
                return True
            self._on_cycles.update(found)
            for number in found:
                self._tick()
                graph.expand_again(number, self._successors(number)[0])
        return False

    def _steps(self, number: int) -> Iterable[Step[S]]:
        return self._system.distinct_steps(self.graph.states[number], self._unaffordable(number))

    def _departures(self, number: int) -> Iterable[Step[S]]:
        return self._system.distinct_departures(self.graph.states[number], self._unaffordable(number))

    def _unaffordable(self, number: int) -> Collection[Hashable]:
        self._late = () if number in self._on_cycles else self._system.out_of_order(self.graph.states[number])
        return self._late if self._spent.get(number, 0) == self._most else ()

    def _follow(self, source: int, step: Step[S]) -> int:
        graph = self.graph
        spent = self._spent.get(source, 0) + (step.actor in self._late)
        state = step.target if step.target in graph.numbers else self._system.representative(step.target)
        known = graph.numbers.get(state)
        if known is not None and self._spent.get(known, 0) <= spent:
            return known
        for other in self._subsuming(state):
            if self._spent.get(other, 0) <= spent:
                return other
        if known is not None and known > graph.expanded:
            graph.parents[known] = source
        else:
            # One that was expanded with more reorderings spent has further runs now, and is stored again.
            known = self._add(state, source)
        if known != LEFT_OUT:
            self._spent[known] = spent
        return known
