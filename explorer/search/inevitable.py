"""Whether any plain run avoids a violation."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dovetail.explorer.search.components import cyclic_components
from dovetail.explorer.search.cycles import Region, shapes_of
from dovetail.explorer.search.graph import Graph
from dovetail.explorer.search.system import Mark, S, Sign, System


def is_inevitable(system: System[S], graph: Graph[S], name: str, tick: Callable[[], None]) -> bool:
    """Look for a plain run that ends well, or goes on for ever without fault. All plain runs must be in `graph`."""
    broken = Mark(name, Sign.BROKEN)

    def sound(state: S) -> bool:
        return broken not in system.marks(state)

    def number_of(state: S) -> int:
        number = graph.numbers.get(state)
        return graph.numbers[system.representative(state)] if number is None else number

    def successors(number: int) -> Sequence[int]:
        if graph.keeps_edges:
            return graph.successors(number)
        state = graph.states[number]
        return [number_of(step.target) for step in system.distinct_steps(state) if step.target != state]

    deadlocks = set(graph.deadlocks)
    stack = [number for number, parent in enumerate(graph.parents) if parent < 0 and sound(graph.states[number])]
    reached = set(stack)
    while stack:
        tick()
        number = stack.pop()
        state = graph.states[number]
        if number in deadlocks and all(each.property != name for each in system.obligations(state)):
            # A reconcile that changes nothing still runs, so a violation in one is not avoided by stuttering.
            idle = (step for step in system.steps(state) if step.target == state)
            if not any(broken in step.marks for step in idle):
                return False
        for step in system.distinct_steps(state):
            target = number_of(step.target)
            if target not in reached and broken not in step.marks and sound(step.target):
                reached.add(target)
                stack.append(target)
    for component in cyclic_components(sorted(reached), len(graph), successors, tick):
        states = [graph.states[number] for number in component]
        if Region(system, states, shapes_of(system, states, tick), tick).satisfies(name, sound):
            return False
    return True
