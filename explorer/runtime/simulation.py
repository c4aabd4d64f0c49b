"""Seeded random runs, for models too large to search. They can show a violation, and never that there is none."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from random import Random
from typing import Any

from dovetail.explorer.runtime.bounds import EARLY_TIMERS, PAUSES, STALE_READS
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.runtime.walks import Walk, WalkChoice
from dovetail.explorer.search.caps import Caps, Progress, Stop, StoppedError, Watchdog
from dovetail.explorer.search.engine import Conclusion, Exploration, PropertyOutcome
from dovetail.explorer.search.replay import Counterexample, Ending
from dovetail.explorer.search.system import Coverage

# A run that has reached no deadlock after this many steps for each row at the start is given up.
_STEPS_PER_ROW = 40
# The work that shrinking one counterexample may take, in steps times rows. A count keeps the result reproducible.
_SHRINKING_WORK = 150_000
# A step has a fixed cost too, so a small cluster's is charged as this many rows.
_LEAST_ROWS = 50
# The chance that a run tries a given kind of departure at all.
_SHARE_OF_KINDS = 0.6


def simulate(
    runtime: Runtime[Any],
    properties: Sequence[str],
    *,
    seeds: Sequence[int],
    caps: Caps | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Exploration[State]:
    """One run for each seed, until every property is violated. Each counterexample is shrunk."""
    return _Simulation(runtime, properties, caps or Caps(), progress).run(seeds)


def _cost(trace: Counterexample[State]) -> tuple[int, int]:
    return trace.departures, len(trace.steps)


class _Simulation:
    def __init__(
        self, runtime: Runtime[Any], properties: Sequence[str], caps: Caps, progress: Callable[[Progress], None] | None
    ) -> None:
        self._runtime = runtime
        self._walker = runtime.walker()
        self._properties = properties
        self._most_states = caps.states
        self._steps = self._runs = 0
        self._tick = Watchdog(caps, lambda: progress(Progress(self._steps, 0)) if progress else None)
        self._found: dict[str, Counterexample[State]] = {}
        self._exercised: set[str | Coverage] = set()
        self._deadlocks: dict[State, None] = {}

    @cached_property
    def _initial(self) -> State:
        """Built by the first run, so within the caps."""
        (state,) = self._runtime.initial()
        return state

    @cached_property
    def _rows(self) -> int:
        return sum(len(table.cells) for table in self._initial)

    def run(self, seeds: Sequence[int]) -> Exploration[State]:
        stopped = Stop.RUNS
        try:
            with self._tick.watching():
                for seed in seeds:
                    self._run_one(seed)
                    if self._properties and len(self._found) == len(self._properties):
                        break
        except StoppedError as stop:
            stopped = stop.reason
        except KeyboardInterrupt:
            stopped = Stop.INTERRUPT
        unknown: PropertyOutcome[State] = PropertyOutcome(Conclusion.INCONCLUSIVE)
        return Exploration(
            findings={
                name: PropertyOutcome(Conclusion.VIOLATED, self._found[name]) if name in self._found else unknown
                for name in self._properties
            },
            exercised=frozenset(self._exercised),
            deadlocks=tuple(self._deadlocks),
            states=self._steps,
            transitions=self._steps,
            depth=0,
            seconds=self._tick.seconds,
            departures=None,
            stopped=stopped,
            stopped_clock=None,
            runs=self._runs,
        )

    def _walk(self) -> Walk:
        return Walk(self._runtime, self._walker, self._initial, self._tick)

    def _run_one(self, seed: int) -> None:
        walk, luck = self._walk(), Random(seed)
        wanted = [name for name in self._properties if name not in self._found]
        before = self._steps

        def done() -> bool:
            self._steps = before + len(walk.steps)
            if self._most_states is not None and self._steps >= self._most_states:
                raise StoppedError(Stop.STATES)
            return bool(wanted) and all(name in walk.violations for name in wanted)

        try:
            walk.wander(luck, self._chances(luck), self._rows * _STEPS_PER_ROW, done)
        finally:
            self._steps = before + len(walk.steps)
            self._exercised |= walk.exercised
            broken = [name for name in wanted if name in walk.violations]
            self._found |= {name: walk.violations[name][0] for name in broken}
        self._runs += 1
        if walk.deadlocked:
            self._deadlocks[walk.state] = None
        for name in broken:
            self._shrink(name, walk.moves[: walk.violations[name][1]])

    def _chances(self, luck: Random) -> dict[str, float]:
        """Each run tries its own few kinds of departure, at its own rates: some spend them at once, and some late.

        With every kind on in every run, the commonest would use up the total before a rare one had its chance.
        """
        bounds = self._runtime.model.bounds
        limits = {PAUSES: bounds.pauses, STALE_READS: bounds.stale_reads, EARLY_TIMERS: bounds.early_timers}
        chances = {bound: 2 ** -luck.uniform(0.5, 6) for bound, limit in limits.items() if limit != 0}
        chances |= {fault.name: 2 ** -luck.uniform(0, 3) for fault in bounds.faults if fault.times}
        return {bound: chance for bound, chance in chances.items() if luck.random() < _SHARE_OF_KINDS}

    def _shrink(self, name: str, moves: list[WalkChoice]) -> None:
        """Keep any edit to the moves that still breaks the property, with fewer departures or else fewer steps."""
        # However large the run, there is time to see whether it needed its departures.
        work = max(_SHRINKING_WORK, len(moves) * self._rows)
        shrunk = True
        while shrunk:
            shrunk = False
            for edited in _edits(moves):
                if work < len(edited) * self._rows:
                    return
                walk = self._retry(name, edited)
                work -= (len(walk.steps) + 1) * max(self._rows, _LEAST_ROWS)
                if name in walk.violations and _cost(walk.violations[name][0]) < _cost(self._found[name]):
                    self._found[name], used = walk.violations[name]
                    moves, shrunk = walk.moves[:used], True
                    break

    def _retry(self, name: str, moves: list[WalkChoice]) -> Walk:
        walk, best = self._walk(), self._found[name]
        for move in moves:
            if name not in walk.violations:
                walk.repeat(move)
        if best.ending in (Ending.DEADLOCK, Ending.LASSO):
            walk.wander(Random(0), {}, 2 * len(best.steps), lambda: name in walk.violations)
        return walk


def _edits(moves: list[WalkChoice]) -> Iterator[list[WalkChoice]]:
    """Simpler runs to try: drop all departures, each one, all moves of one key, then ever shorter stretches."""
    if sum(bool(move.chances) for move in moves) > 1:
        yield [move._replace(chances={}) for move in moves]
    for index, move in enumerate(moves):
        if move.chances:
            yield [*moves[:index], move._replace(chances={}), *moves[index + 1 :]]
    for key in dict.fromkeys(move.actor[1] for move in reversed(moves) if move.actor and move.actor[1]):
        yield [move for move in moves if move.actor is None or move.actor[1] != key]
    size = len(moves) // 2
    while size:
        for start in reversed(range(0, len(moves), size)):
            yield moves[:start] + moves[start + size :]
        size //= 2
