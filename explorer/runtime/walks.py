"""One random run, the violations that it shows, and the moves that repeat it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from random import Random
from typing import Any, NamedTuple

from dovetail.explorer.runtime.activations import Opening
from dovetail.explorer.runtime.bounds import EARLY_TIMERS, RESTART
from dovetail.explorer.runtime.controllers import Actor, Cause
from dovetail.explorer.runtime.draft import Dice
from dovetail.explorer.runtime.monitors import Attempt
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.walker import Walker
from dovetail.explorer.search.replay import Counterexample, Ending
from dovetail.explorer.search.system import Coverage, Mark, Obligation, Sign, Step

# Races are between a write and what comes just after it, so a step near a recent write departs more readily.
_RECENT_WRITES = 6
_NEAR_A_WRITE = 4

Chances = Mapping[str, float]


class WalkChoice(NamedTuple):
    """One choice of a random run, in a form that can be repeated. A move with no actor lets time pass."""

    actor: Actor | None
    seed: int = 0
    chances: Chances = FrozenMap()


class Walk:
    def __init__(self, runtime: Runtime[Any], walker: Walker, initial: State, tick: Callable[[], None]) -> None:
        self._runtime = runtime
        self._walker = walker
        self._initial = self.state = initial
        self._tick = tick
        self._visited = {initial: 0}
        self._recent: deque[tuple[Actor, str]] = deque(maxlen=_RECENT_WRITES)
        self.steps: list[Step[State]] = []
        self.moves: list[WalkChoice] = []
        self.exercised: set[str | Coverage] = set()
        self.violations: dict[str, tuple[Counterexample[State], int]] = {}
        """For each property, its first violation and the number of moves that lead to it."""
        self.deadlocked = False
        self._note(runtime.marks(initial), Ending.BROKEN_STATE)

    def repeat(self, move: WalkChoice) -> None:
        """Make a move again, if it is still possible."""
        if move.actor is None:
            self._pass_time()
        elif opening := self._walker.opening_of(self.state, move.actor):
            self._follow(move, self._walker.take(self.state, opening, Dice(move.seed, move.chances)))

    def wander(self, luck: Random, chances: Chances, most_steps: int, done: Callable[[], bool]) -> None:
        """Go on at random until a deadlock, `most_steps` or `done`."""
        # A pause or a stale read is only interesting if others get to run meanwhile.
        patience = luck.uniform(0.5, 0.95)
        # Passing time means asking every controller, so a large cluster does it seldom unless it has to.
        hurry = luck.choice((0.1, 1.0)) * 40 / max(40, sum(len(table.cells) for table in self.state))
        while len(self.steps) < most_steps and not done():
            if luck.random() < hurry:
                self._pass_time()
            if luck.random() < chances.get(RESTART, 0) / _NEAR_A_WRITE:
                self.repeat(WalkChoice((RESTART, ""), 0, {RESTART: 1}))
            if not self._step(luck, chances, patience) and not (self._pass_time() and self._step(luck, chances, 0)):
                self._note_deadlock()
                return

    def _step(self, luck: Random, chances: Chances, patience: float) -> bool:
        walker = self._walker
        put_off = []
        early = luck.random() < chances.get(EARLY_TIMERS, 0)
        for opening in walker.openings(self.state, luck, timers=early):
            if not early and not walker.is_due(self.state, opening):
                continue
            slow = opening.trigger.cause in (Cause.RESUMPTION, Cause.EVENT) and luck.random() < patience
            if slow or opening.trigger.cause is Cause.SETTLED_EVENT:
                put_off.append(opening)
            elif self._try(opening, luck, chances):
                return True
        return any(self._try(opening, luck, chances) for opening in put_off)

    def _try(self, opening: Opening, luck: Random, chances: Chances) -> bool:
        near = any(actor != opening.actor and opening.actor[1] in ("", name) for actor, name in self._recent)
        weight = 1 if near else 1 / _NEAR_A_WRITE
        # Whether to try a timer early has been decided already.
        here = {bound: 1 if bound == EARLY_TIMERS else chance * weight for bound, chance in chances.items()}
        move = WalkChoice(opening.actor, luck.getrandbits(32), here)
        step = self._walker.take(self.state, opening, Dice(move.seed, move.chances))
        return self._follow(move, step)

    def _follow(self, move: WalkChoice, step: Step[State] | None) -> bool:
        """Take a step if it changes the state. One that does not can still break a property."""
        self._tick()
        if step is None:
            return False
        moves = step.actor is not None or step.departures > 0
        news = (name for name, sign in step.marks if sign is Sign.BROKEN and name not in self.violations)
        if not moves and not any(news):
            self.exercised.update(name for name, _ in step.marks)
            return False
        self.moves.append(move if step.departures else move._replace(chances={}))
        self.steps.append(step)
        self.state = step.target
        self._note(step.marks, Ending.BROKEN_STEP)
        self._note(self._runtime.marks(self.state), Ending.BROKEN_STATE)
        attempts = [entry for entry in step.label.entries if isinstance(entry, Attempt) and entry.change]
        self._recent.extend((step.label.actor, entry.write.name) for entry in attempts)
        start = self._visited.setdefault(step.target, len(self.steps))
        if moves and start < len(self.steps):
            self._judge_cycle(start)
        return moves

    def _pass_time(self) -> bool:
        before, self.state = self.state, self._walker.pass_time(self.state)
        if self.state != before:
            self.moves.append(WalkChoice(None))
        return self.state != before

    def _note(self, marks: Iterable[Mark], ending: Ending) -> None:
        for name, sign in marks:
            self.exercised.add(name)
            if sign is Sign.BROKEN and isinstance(name, str):
                self._violate(name, ending)

    def _violate(self, name: str, ending: Ending, loop: int | None = None, open_: Obligation | None = None) -> None:
        if name not in self.violations:
            self.violations[name] = (
                Counterexample(self._initial, tuple(self.steps), ending, loop, open_),
                len(self.moves),
            )

    def _note_deadlock(self) -> None:
        self.deadlocked = not any(self._walker.busy(self.state))
        for obligation in self._runtime.obligations(self.state) if self.deadlocked else ():
            self._violate(obligation.property, Ending.DEADLOCK, open_=obligation)

    def _judge_cycle(self, start: int) -> None:
        cycle = self.steps[start:]
        obligations = [self._runtime.obligations(step.target) for step in cycle]
        stuck = [each for each in obligations[0] if all(each in others for others in obligations)]
        non_progress = sorted({name for step in cycle for name, sign in step.marks if sign is Sign.NON_PROGRESS})
        if all(name in self.violations for name in (*non_progress, *(each.property for each in stuck))):
            return
        # An armed timer counts as waiting too, so a cycle in which time stops is no counterexample.
        waiting = set.intersection(*(set(self._walker.busy(step.target)) for step in cycle))
        if waiting <= {actor for step in cycle for actor in (step.actor, *step.serves)}:
            for obligation in stuck:
                self._violate(obligation.property, Ending.LASSO, start, obligation)
            for name in non_progress:
                self._violate(str(name), Ending.LASSO, start)
