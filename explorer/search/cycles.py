"""Finds the weakly fair cycles that violate liveness properties. With the path to it, such a cycle is a lasso.

Renumbering by symmetry shuffles the actors at every step, so fairness cannot be judged on the reduced graph: a cycle
there may serve "the first node" each turn, and yet a different node each time. The reduced graph only says where cycles
are. Each such place is unfolded into a `Region` of true states, where every actor keeps its name.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic

from attrs import frozen

from dovetail.explorer.search.components import cyclic_components
from dovetail.explorer.search.system import Mark, Obligation, S, Sign, Step, System

Edge = tuple[int, Step[int]]

FIRST_UNFOLDING = 6
"""How many true states a partial check unfolds for each reduced one: enough for every order of three names."""


@frozen
class Cycle(Generic[S]):
    """Steps that lead from `start` back to it. `obligation` is the one that stays open, if that is the violation."""

    start: S
    steps: tuple[Step[S], ...]
    obligation: Obligation | None


@frozen
class _Component:
    """Strongly connected states, and the steps among them that may be used."""

    edges: dict[int, list[Step[int]]]

    def all_edges(self) -> Iterator[Edge]:
        return ((source, step) for source, steps in self.edges.items() for step in steps)


def _served_by(step: Step[int]) -> tuple[Hashable, ...]:
    return (step.actor, *step.serves)


def shapes_of(system: System[S], states: Iterable[S], tick: Callable[[], None]) -> frozenset[Hashable]:
    shapes = set()
    for state in states:
        tick()
        shapes.add(system.shape(state))
    return frozenset(shapes)


class Region(Generic[S]):
    """The true states that can be reached from `seeds` without leaving `shapes`, and by plain steps if `plain`.

    Only cycles through a seed count. Any other is either a symmetric image of one that does, or belongs to states that
    merely share a shape with these, and to which the caller knows no way.

    There can be a true state for every order of the names, so `most` may cut the unfolding short. What is found in a
    part is real, but only a `whole` region can show that there is nothing to find.
    """

    def __init__(
        self,
        system: System[S],
        seeds: Iterable[S],
        shapes: frozenset[Hashable],
        tick: Callable[[], None],
        *,
        plain: bool = True,
        most: float = math.inf,
    ) -> None:
        self._tick = tick
        self.whole = True
        self.states = list(dict.fromkeys(seeds))
        self._seeds = len(self.states)
        self._edges: list[list[Step[int]]] = []
        self._enabled: list[dict[Hashable, None]] = []
        self._clocks: list[dict[Hashable, None]] = []
        self._open: list[dict[Obligation, None]] = []
        self._marks: set[Mark] = set()
        numbers = {state: number for number, state in enumerate(self.states)}
        for state in self.states:
            tick()
            steps = list(system.steps(state))
            self._enabled.append(dict.fromkeys(s.actor for s in steps if s.actor is not None and s.target != state))
            inside = []
            for step in steps if plain else (*steps, *system.departures(state)):
                if step.target == state or (step.target not in numbers and system.shape(step.target) not in shapes):
                    continue
                if step.target not in numbers:
                    if len(self.states) >= most:
                        self.whole = False
                        continue
                    numbers[step.target] = len(self.states)
                    self.states.append(step.target)
                inside.append(Step(numbers[step.target], *step[1:]))
            self._edges.append(inside)
            self._clocks.append(dict.fromkeys(system.clocks(state)))
            self._open.append(dict.fromkeys(system.obligations(state)))
            self._marks.update(*(step.marks for step in inside))

    def violation(self, name: str) -> Cycle[S] | None:
        """A fair cycle that violates a property, from the first seed that lies on one."""
        non_progress = Mark(name, Sign.NON_PROGRESS)
        found: list[tuple[int, _Component, Obligation | None, Edge | None]] = []
        for obligation in dict.fromkeys(each for open_ in self._open for each in open_ if each.property == name):
            within = [number for number, open_ in enumerate(self._open) if obligation in open_]
            found += [(min(each.edges), each, obligation, None) for each in self._fair_components(within)]
        for component in self._fair_components(range(len(self.states))) if non_progress in self._marks else ():
            edge = next((edge for edge in component.all_edges() if non_progress in edge[1].marks), None)
            if edge is not None:
                found.append((min(component.edges), component, None, edge))
        if not found:
            return None
        start, component, open_throughout, needed = min(found, key=lambda each: each[0])
        steps = self._tour(component, start, needed)
        return Cycle(self.states[start], tuple(Step(self.states[s.target], *s[1:]) for s in steps), open_throughout)

    def satisfies(self, name: str, allowed: Callable[[S], bool]) -> bool:
        """Whether some run can stay here for ever, among `allowed` states, and not violate a property."""
        within = [number for number, state in enumerate(self.states) if allowed(state)]
        bad = {Mark(name, Sign.BROKEN), Mark(name, Sign.NON_PROGRESS)}
        for component in self._components(within, lambda step: bad.isdisjoint(step.marks)):
            first, *rest = (self._open[number] for number in component.edges)
            stuck = any(each.property == name and all(each in other for other in rest) for each in first)
            if not stuck and not self._starves(component, self._enabled):
                return True
        return False

    def stopped_clock(self) -> Hashable:
        """A timer that can run throughout a fair cycle, or None."""
        for clock in dict.fromkeys(each for clocks in self._clocks for each in clocks):
            within = [number for number, clocks in enumerate(self._clocks) if clock in clocks]
            components = self._components(within, lambda step: clock not in _served_by(step))  # noqa: B023
            if any(not self._starves(component, self._enabled) for component in components):
                return clock
        return None

    def _fair_components(self, within: Iterable[int]) -> Iterator[_Component]:
        """The components that hold a fair cycle in which time passes.

        Under weak fairness, a tour of the whole component is fair if any cycle in it is.
        """
        for component in self._components(within, lambda _: True):
            if not self._starves(component, self._enabled) and not self._starves(component, self._clocks):
                yield component

    def _components(self, within: Iterable[int], usable: Callable[[Step[int]], bool]) -> list[_Component]:
        edges = {number: [step for step in self._edges[number] if usable(step)] for number in self._ticking(within)}
        connected = cyclic_components(
            list(edges), len(self.states), lambda number: (step.target for step in edges[number]), self._tick
        )
        components = []
        for members in connected:
            if members[0] < self._seeds:
                inside = set(members)
                kept = {n: [step for step in edges[n] if step.target in inside] for n in self._ticking(members)}
                components.append(_Component(kept))
        return components

    def _ticking(self, numbers: Iterable[int]) -> Iterator[int]:
        """Iterate, and check the caps at each item."""
        for number in numbers:
            self._tick()
            yield number

    def _starves(self, component: _Component, waiting: list[dict[Hashable, None]]) -> bool:
        """Whether some actor or clock waits in every state of the component, and no step in it serves that one."""
        starved = set(waiting[next(iter(component.edges))])
        for number in self._ticking(component.edges):
            starved.intersection_update(waiting[number])
            starved.difference_update(*map(_served_by, component.edges[number]))
            if not starved:
                return False
        return True

    def _tour(self, component: _Component, start: int, needed: Edge | None) -> list[Step[int]]:
        """A short cycle from `start` that takes `needed`, and on which no actor or clock waits throughout."""
        tour: list[Step[int]] = []

        def walk_until(done: Callable[[int, Step[int]], bool]) -> None:
            tour.extend(_shortest(component, tour[-1].target if tour else start, done, self._tick))

        if needed is not None:
            walk_until(lambda source, step: source == needed[0] and step is needed[1])
        for waiting in (self._enabled, self._clocks):
            for actor in waiting[start]:

                def relieves(_: int, step: Step[int]) -> bool:
                    return actor in _served_by(step) or actor not in waiting[step.target]  # noqa: B023

                if not any(relieves(start, step) for step in tour):
                    walk_until(relieves)
        if not tour or tour[-1].target != start:
            walk_until(lambda _, step: step.target == start)
        return tour


def _shortest(
    component: _Component, start: int, done: Callable[[int, Step[int]], bool], tick: Callable[[], None]
) -> list[Step[int]]:
    arrivals: dict[int, Edge] = {}
    queue = deque([start])
    while True:
        tick()
        source = queue.popleft()
        for step in component.edges[source]:
            if done(source, step):
                backwards = [step]
                while source != start:
                    source, earlier = arrivals[source]
                    backwards.append(earlier)
                return backwards[::-1]
            if step.target != start and step.target not in arrivals:
                arrivals[step.target] = (source, step)
                queue.append(step.target)
