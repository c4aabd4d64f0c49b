"""A slow checker that shares no code or method with the search: it relaxes distances and walks every cycle."""

from __future__ import annotations

from functools import cache

from dovetail.explorer.search.replay import Counterexample, Ending
from dovetail.explorer.search.system import Mark, Sign, System


class NaiveChecker:
    def __init__(self, system: System) -> None:
        self._system = system
        self._moves, self._owed = cache(self._moves), cache(self._owed)
        self._clocks, self._open = cache(self._clocks), cache(self._open)
        self.distances = dict.fromkeys(system.initial(), (0, 0))
        """For each reachable state, the fewest departures that lead to it, and then the fewest steps."""
        improved = list(self.distances)
        while improved:
            state = improved.pop(0)
            departures, steps = self.distances[state]
            for step in self._moves(state):
                distance = (departures + step.departures, steps + 1)
                if step.target not in self.distances or distance < self.distances[step.target]:
                    self.distances[step.target] = distance
                    improved.append(step.target)
        self._marks = {mark for state in self.distances for step in self._moves(state) for mark in step.marks}

    def simplest_violation(self, name: str) -> tuple[bool, int, int] | None:
        """Whether it needs departures for ever, then its departures and steps (for a cycle, on the way to it)."""
        broken, non_progress = Mark(name, Sign.BROKEN), Mark(name, Sign.NON_PROGRESS)
        costs = []
        for state, (departures, steps) in sorted(self.distances.items(), key=lambda item: item[1]):
            if costs and min(costs) <= (False, departures, steps):
                break
            if broken in self._system.marks(state) or (self.is_dead_end(state) and self._open(state, name)):
                costs.append((False, departures, steps))
            costs += [(False, departures + s.departures, steps + 1) for s in self._moves(state) if broken in s.marks]
            if not self._open(state, name) and non_progress not in self._marks:
                continue
            costs += [
                (departs, departures, steps)
                for clocks, stuck, marked, departs in self._fair_cycles(state, name, lambda _: True)
                if not clocks and (stuck or non_progress in marked)
            ]
        return min(costs, default=None)

    def time_can_stop(self) -> bool:
        return any(
            cycle[0]
            for state in filter(self._clocks, self.distances)
            for cycle in self._fair_cycles(state, "", lambda _: True)
        )

    def is_dead_end(self, state) -> bool:
        return not self._owed(state)

    def is_inevitable(self, name: str) -> bool:
        broken = Mark(name, Sign.BROKEN)

        def harmless(step) -> bool:
            return not step.departures and broken not in {*step.marks, *self._system.marks(step.target)}

        reached = [state for state in self._system.initial() if broken not in self._system.marks(state)]
        for state in reached:
            steps = list(self._system.steps(state))
            idles_well = all(harmless(step) for step in steps if step.target == state)
            if self.is_dead_end(state) and not self._open(state, name) and idles_well:
                return False
            if any(not stuck and not marked for _, stuck, marked, _ in self._fair_cycles(state, name, harmless)):
                return False
            reached += {step.target for step in steps if harmless(step)}.difference(reached)
        return True

    def confirm(self, name: str, trace: Counterexample) -> None:
        """Fail unless the trace is a run of the system, and one that violates the property."""
        states = [trace.initial, *(step.target for step in trace.steps)]
        assert trace.initial in self._system.initial()
        assert all(step in self._moves(state) for state, step in zip(states, trace.steps, strict=False))
        match trace.ending:
            case Ending.BROKEN_STATE:
                assert Mark(name, Sign.BROKEN) in self._system.marks(trace.final)
            case Ending.BROKEN_STEP:
                assert Mark(name, Sign.BROKEN) in trace.steps[-1].marks
            case Ending.DEADLOCK:
                assert self.is_dead_end(trace.final)
                assert trace.obligation in self._open(trace.final, name)
            case Ending.LASSO:
                turn = trace.steps[trace.loop :]
                assert turn
                assert states[trace.loop] == trace.final
                served = {actor for step in turn for actor in (step.actor, *step.serves)}
                for waiting in (self._owed, self._clocks):
                    assert frozenset.intersection(*(waiting(step.target) for step in turn)) <= served
                if trace.obligation is None:
                    assert any(Mark(name, Sign.NON_PROGRESS) in step.marks for step in turn)
                else:
                    assert all(trace.obligation in self._open(step.target, name) for step in turn)

    def _fair_cycles(self, start, name, usable):
        """For each kind of walk back to `start` that starves no actor: the clocks and the obligations that last
        throughout, whether it is non_progress, and whether it departs."""
        non_progress = frozenset({Mark(name, Sign.NON_PROGRESS)})
        queue = [(start, self._owed(start), self._clocks(start), self._open(start, name), frozenset(), False)]
        seen = set()
        for state, starved, clocks, stuck, marked, departs in queue:
            for step in self._moves(state):
                if step.target == state or not usable(step):
                    continue
                served = {step.actor, *step.serves}
                walk = (
                    step.target,
                    (starved & self._owed(step.target)) - served,
                    (clocks & self._clocks(step.target)) - served,
                    stuck & self._open(step.target, name),
                    marked | (step.marks & non_progress),
                    departs or step.departures > 0,
                )
                if walk not in seen:
                    seen.add(walk)
                    queue.append(walk)
        return [walk[2:] for walk in seen if walk[0] == start and not walk[1]]

    def _moves(self, state):
        return [*self._system.steps(state), *self._system.departures(state)]

    def _owed(self, state):
        return frozenset(step.actor for step in self._system.steps(state) if step.target != state) - {None}

    def _clocks(self, state):
        return frozenset(self._system.clocks(state))

    def _open(self, state, name):
        return frozenset(each for each in self._system.obligations(state) if each.property == name)
