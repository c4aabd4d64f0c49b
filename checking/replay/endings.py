"""Whether a run that follows a counterexample's moves is still a violation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dovetail.checking.replay.following import PartialRun
from dovetail.checking.replay.successors import Successors
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.cycles import Region
from dovetail.explorer.search.replay import Counterexample, Ending
from dovetail.explorer.search.system import Mark, Obligation, Sign, Step, System
from dovetail.narration.teller import speaker


class Endings:
    """Judges runs of an unreduced system by one property."""

    def __init__(self, system: System[State], steps: Successors, name: str, tick: Callable[[], None]) -> None:
        self._system = system
        self._steps = steps
        self._name = name
        self._tick = tick

    def violation(self, walk: PartialRun, *, whole: bool) -> Counterexample[State] | None:
        """The run as a counterexample, if it is one. A cycle counts only if it is `whole`, with no move left."""
        broken = Mark(self._name, Sign.BROKEN)
        if walk.steps and broken in walk.steps[-1].marks:
            return Counterexample(walk.initial, walk.steps, Ending.BROKEN_STEP)
        if broken in self._system.marks(walk.state):
            return Counterexample(walk.initial, walk.steps, Ending.BROKEN_STATE)
        open_ = self._open(walk.state)
        if open_ and not self.owed(walk.state):
            return Counterexample(walk.initial, walk.steps, Ending.DEADLOCK, obligation=open_[0])
        return self._cycle(walk) if whole and self._closes(walk) else None

    def owed(self, state: State) -> list[Step[State]]:
        """The steps that keep a state from being a dead end."""
        return [step for step in self._steps(state) if step.actor is not None and step.target != state]

    def excuse(self, walk: PartialRun, *, dead_end: bool) -> tuple[str, Step[State] | None]:
        """Why a run that follows every move is no violation, and the step that comes next if that is the reason."""
        onward = next(iter(self.owed(walk.state)), None)
        if walk.loop is None:
            if dead_end and onward:
                return "every step still fits, but the last is no longer a dead end", onward
            return "every step still fits, and the property is kept", None
        if not self._closes(walk):
            return "every step still fits, but the cycle no longer closes", None
        if starved := self._starved(walk.steps[walk.loop :]):
            return f"the cycle still closes, but it is unfair, since {speaker(starved[0])} never gets its turn", None
        return "the cycle still closes, and no longer breaks the property", None

    def _open(self, state: State) -> list[Obligation]:
        return [each for each in self._system.obligations(state) if each.property == self._name]

    def _closes(self, walk: PartialRun) -> bool:
        start = walk.cycle_start
        return start is not None and self._system.shape(start) == self._system.shape(walk.state)

    def _cycle(self, walk: PartialRun) -> Counterexample[State] | None:
        turn = walk.steps[walk.loop :]
        if walk.state != walk.cycle_start:
            return self._renamed_cycle(walk)
        if all(step.target == walk.state for step in turn) or self._starved(turn):
            return None
        open_ = self._open(walk.state)
        stuck = next((each for each in open_ if all(each in self._open(step.target) for step in turn)), None)
        non_progress = any(Mark(self._name, Sign.NON_PROGRESS) in step.marks for step in turn)
        return (
            Counterexample(walk.initial, walk.steps, Ending.LASSO, walk.loop, stuck) if stuck or non_progress else None
        )

    def _renamed_cycle(self, walk: PartialRun) -> Counterexample[State] | None:
        """Machines or replicas have changed places, so fairness takes more turns to judge, as it does in a search."""
        start, loop = walk.cycle_start, walk.loop
        assert start is not None
        turn = walk.steps[loop:]
        shapes = frozenset(self._system.shape(step.target) for step in turn)
        plain = not any(step.departures for step in turn)
        cycle = Region(self._system, [start], shapes, self._tick, plain=plain).violation(self._name)
        if cycle is None:
            return None
        return Counterexample(walk.initial, walk.steps[:loop] + cycle.steps, Ending.LASSO, loop, cycle.obligation)

    def _starved(self, turn: tuple[Step[State], ...]) -> list[str]:
        """The controllers that wait all round a turn."""
        waiting: list[set[Any]] = [
            {*(each.actor for each in self.owed(step.target)), *self._system.clocks(step.target)} for step in turn
        ]
        served = {actor for step in turn for actor in (step.actor, *step.serves)}
        return sorted(controller for controller, _ in set.intersection(*waiting) - served)
