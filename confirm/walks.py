"""Random runs of the model in lockstep with real Karpenter, and shrinking those that end in a difference."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from random import Random

from attrs import evolve, field, frozen

from dovetail.checking.replay.successors import Successors
from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.driver import Difference
from dovetail.confirm.excuses import Excuse, ExcusingSteps
from dovetail.confirm.lockstep import Lockstep, is_forced_alike
from dovetail.confirm.logs import Logs
from dovetail.confirm.obstacles import clock_leap, why_not_forced
from dovetail.confirm.protocol import Host, HostError, Json
from dovetail.controllers.objects.kinds import Setup
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.system import Step
from dovetail.narration.moment import departures_of

_MOST_STEPS = 80
# A loop shows nothing new after two turns, and Karpenter backs off from one that fails for up to 1,000 seconds.
_MOST_VISITS = 3
# Each try at a shorter walk starts a host.
MOST_SHRINKS = 24
# A walk takes a few hundred. Karpenter can retry a call for ever with no time passing.
_MOST_COMMANDS = 8000
_MOST_DRAWS = 4
_DEPARTURE_RATES = (0.0, 0.1, 0.3)

Pick = Callable[[Lockstep], Step[State] | None]
"""Chooses the next step, or None to end the walk."""
_Omission = Callable[[Step[State]], bool]


@frozen(kw_only=True)
class ComparedWalk:
    seed: int
    steps: Sequence[Step[State]]
    """The last is the one that Karpenter did not take, unless the difference is `idle`."""
    difference: Difference | None = None
    obstacle: str | None = None
    """Why it was not compared to its end."""
    end: State | None = None
    """The state in which it came to rest, if it did."""
    logs: Logs = field(default=(), repr=False)
    transcript: Sequence[Json] = field(default=(), repr=False)

    @property
    def departs(self) -> bool:
        return any(step.departures for step in self.steps)

    @property
    def symptom(self) -> Hashable:
        """Equal for differences that are likely to have one cause."""
        found = self.difference
        return found and (found.actor, bool(found.model), bool(found.real))


class LockstepWalker:
    """`tick` is called before each step, and may raise to stop the walk."""

    def __init__(
        self,
        program: Path,
        runtime: Runtime[Setup],
        starting_nodes: Mapping[str, str],
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        self._tick = tick
        self._program, self._runtime, self._starting_nodes = program, runtime, starting_nodes
        self._system = runtime.unreduced()

    def walk(self, seed: int) -> ComparedWalk:
        """The seed fixes the model's choices. Karpenter's own, among ties, can still vary."""
        pick = partial(_at_random, Random(seed), _DEPARTURE_RATES[seed % len(_DEPARTURE_RATES)])
        for _ in range(_MOST_DRAWS):
            if not isinstance((walk := self._follow(seed, pick)).obstacle, Excuse):
                break
        return walk

    def shrunk(self, walk: ComparedWalk) -> ComparedWalk:
        """A walk with fewer departures or steps in which the same actor differs, or else this one."""
        tries = 0
        successors = Successors(self._system)
        for is_left_out in _omissions(walk.steps):
            if tries < MOST_SHRINKS and (steps := self._without(walk, is_left_out, successors)) is not None:
                tries += 1
                other = self._follow(walk.seed, partial(_following, iter(steps)))
                if other.symptom == walk.symptom and _size(other.steps) < _size(walk.steps):
                    walk = other
        return walk

    def _follow(self, seed: int, pick: Pick) -> ComparedWalk:
        with Host(self._program, _MOST_COMMANDS) as host:
            cluster = RealCluster(host, self._runtime.model, self._starting_nodes, seed)
            lockstep = Lockstep(self._system, cluster, may_decline=True)
            excusing = ExcusingSteps(lockstep, cluster)
            logs: list[tuple[int | None, Json]] = []
            walk = ComparedWalk(seed=seed, steps=(), logs=logs, transcript=host.transcript)
            try:
                self._tick()
                difference = lockstep.start()
                while not (difference or self._is_long_enough(walk.steps)) and (step := _next(lockstep, pick)):
                    self._tick()
                    if obstacle := why_not_forced(self._runtime.model, step.label):
                        return evolve(walk, obstacle=obstacle)
                    index, intended = len(walk.steps), (*lockstep.path, step)
                    host.transcript.append({"note": f"{step.label.actor[0]} takes step {index + 1} of the model"})
                    if isinstance(outcome := excusing.take(intended), Excuse):
                        return evolve(walk, obstacle=outcome)
                    difference = outcome
                    walk = evolve(walk, steps=intended if difference and len(lockstep.path) <= index else lockstep.path)
                    if len(walk.steps) > index:
                        logs += ((index, each) for each in cluster.logs)
                    cluster.logs.clear()
                if not difference and not lockstep.driver.busy:
                    difference, walk = lockstep.rest(), evolve(walk, end=lockstep.states[0])
            except HostError as error:
                return evolve(walk, obstacle=f"the host has stopped, as {error}")
            logs += ((None, each) for each in cluster.logs)
            return evolve(walk, difference=difference)

    def _is_long_enough(self, steps: Sequence[Step[State]]) -> bool:
        """Like a search, a walk does not follow nodes that keep piling up."""
        if not steps:
            return False
        last = steps[-1].target
        loops = sum(each.target == last for each in steps) >= _MOST_VISITS
        return loops or len(steps) >= _MOST_STEPS or self._system.exceeds_constraint(last, _size(steps)[0])

    def _without(self, walk: ComparedWalk, is_left_out: _Omission, successors: Successors) -> list[Step[State]] | None:
        """What the model can still take of a walk. None if that is no shorter, or lacks the step that differs."""
        forced = walk.steps[-1] if walk.difference and not walk.difference.idle else None
        (state,), run = self._system.initial(), []
        for each in (each for each in walk.steps if each is forced or not is_left_out(each)):
            offered = successors(state, departing=bool(each.departures))
            if step := _most_like(each, [step for step in offered if step.target != state]):
                state = step.target
                run.append(step)
            elif each is forced:
                return None
        return run if _size(run) < _size(walk.steps) else None


def _next(lockstep: Lockstep, pick: Pick) -> Step[State] | None:
    """The model leaves open when a due timer fires or a pause ends, and Karpenter may have settled that already."""
    late = lockstep.driver.overtaken() or lockstep.driver.overdue()
    return next((step for step in lockstep.choices() if step.label.actor in late), None) or pick(lockstep)


def _at_random(random: Random, departure_rate: float, lockstep: Lockstep) -> Step[State] | None:
    plain = lockstep.choices()
    # The model's timers stand still while its clock leaps, and real ones cannot. So a leap waits for them.
    plain = [step for step in plain if not clock_leap(step.label)] or plain
    departing = lockstep.choices(departing=True) if random.random() < departure_rate else ()
    if departing := [step for step in departing if not clock_leap(step.label)]:
        return _evenly(random, departing, lambda step: tuple(each.bound for each in departures_of(step.label)))
    return _evenly(random, plain, lambda step: step.label.actor) if plain else None


def _evenly(random: Random, steps: Sequence[Step[State]], group: Callable[[Step[State]], Hashable]) -> Step[State]:
    """Each group has the same chance, however many steps it has."""
    groups = defaultdict(list)
    for step in steps:
        groups[group(step)].append(step)
    return random.choice(random.choice(list(groups.values())))


def _following(steps: Iterator[Step[State]], lockstep: Lockstep) -> Step[State] | None:
    state = lockstep.states[0]
    alike = (_most_like(each, lockstep.steps(state, departing=bool(each.departures))) for each in steps)
    return next(filter(None, alike), None)


def _most_like(wanted: Step[State], offered: Sequence[Step[State]]) -> Step[State] | None:
    record = wanted.label
    alike = (step for step in offered if is_forced_alike(step.label, record.actor, departures_of(record)))
    return max(alike, key=lambda step: step.label == record, default=None)


def _omissions(steps: Sequence[Step[State]]) -> Iterator[_Omission]:
    """Each actor's departures, then each actor, and then each step. Later ones come first, as less rests on them."""
    backwards = [step.label for step in reversed(steps)]
    for actor in dict.fromkeys(record.actor for record in backwards if departures_of(record)):
        yield lambda step: step.label.actor == actor and bool(step.departures)  # noqa: B023
    for actor in dict.fromkeys(record.actor for record in backwards):
        yield lambda step: step.label.actor == actor  # noqa: B023
    for record in backwards:
        yield lambda step: step.label == record  # noqa: B023


def _size(steps: Sequence[Step[State]]) -> tuple[int, int]:
    return sum(step.departures for step in steps), len(steps)
