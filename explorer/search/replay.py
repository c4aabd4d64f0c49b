"""Turning a path of the reduced graph into a run of the unreduced system, which must violate the same property."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum, auto
from typing import Generic, NamedTuple

from attrs import frozen

from dovetail.explorer.search.cycles import FIRST_UNFOLDING, Cycle, Region
from dovetail.explorer.search.system import Mark, Obligation, S, Sign, Step, System


class ReplayError(Exception):
    """A counterexample is no run of the unreduced system: a reduction is unsound, or the system is not pure."""


class Ending(Enum):
    """How a counterexample ends. The first two violate safety, and the last two liveness."""

    BROKEN_STATE = auto()
    BROKEN_STEP = auto()
    DEADLOCK = auto()
    LASSO = auto()


class Cost(NamedTuple):
    """Orders violations, simplest first. For a lasso, the departures and steps are those of its stem."""

    departs_for_ever: bool
    departures: int
    steps: int


@frozen
class Witness(Generic[S]):
    """A violation as the search found it. For a cycle, `path` leads into a region that has these `shapes`."""

    ending: Ending
    departures: int
    path: tuple[S, ...]
    shapes: frozenset[Hashable] = frozenset()
    plain: bool = True
    """Whether the cycle itself needs no departure."""
    rivals: tuple[tuple[S, ...], ...] = ()
    """Paths of the same cost to other deadlocks. Which was found first is an accident of renumbering, so replay takes
    the one that comes first in the order of the system's own steps."""

    @property
    def cost(self) -> Cost:
        return Cost(not self.plain, self.departures, len(self.path) - (self.ending is not Ending.BROKEN_STEP))


@frozen
class Counterexample(Generic[S]):
    """A run that violates a property. For a lasso, the steps from `loop` on repeat."""

    initial: S
    steps: tuple[Step[S], ...]
    ending: Ending
    loop: int | None = None
    obligation: Obligation | None = None

    @property
    def final(self) -> S:
        return self.steps[-1].target if self.steps else self.initial

    @property
    def departures(self) -> int:
        return sum(step.departures for step in self.steps)


def replay(reduced: System[S], name: str, witness: Witness[S]) -> Counterexample[S]:
    system = reduced.unreduced()
    broken = Mark(name, Sign.BROKEN)
    for initial, steps in _runs_like(system, reduced.shape, (witness.path, *witness.rivals), witness.departures):
        trace = Counterexample(initial, steps, witness.ending)
        match witness.ending:
            case Ending.BROKEN_STATE if broken in system.marks(trace.final):
                return trace
            case Ending.BROKEN_STEP:
                for step in (*system.steps(trace.final), *system.departures(trace.final)):
                    if broken in step.marks and trace.departures + step.departures <= witness.departures:
                        return Counterexample(initial, (*steps, step), witness.ending)
            case Ending.DEADLOCK if not _enabled_actors(system, trace.final):
                for obligation in system.obligations(trace.final):
                    if obligation.property == name:
                        return Counterexample(initial, steps, witness.ending, obligation=obligation)
            case Ending.LASSO if cycle := _cycle_from(reduced, trace.final, name, witness):
                turn = _retake(system, cycle.start, cycle.steps)
                _check_fair(system, turn)
                return Counterexample(initial, steps + turn, witness.ending, len(steps), cycle.obligation)
    raise ReplayError(f"the counterexample to {name} does not replay")


def _cycle_from(system: System[S], state: S, name: str, witness: Witness[S]) -> Cycle[S] | None:
    most = len(witness.shapes) * FIRST_UNFOLDING
    while True:
        region = Region(system, [state], witness.shapes, lambda: None, plain=witness.plain, most=most)
        cycle = region.violation(name)
        if cycle or region.whole:
            return cycle
        most *= 4


def _runs_like(
    system: System[S], shape: Callable[[S], Hashable], paths: Sequence[Sequence[S]], departures: int
) -> Iterator[tuple[S, tuple[Step[S], ...]]]:
    """The true runs whose states have the shapes of `paths`. States rarely share a shape, so the first usually fits."""
    shapes = [set(map(shape, states)) for states in zip(*paths, strict=True)]
    seen: set[tuple[int, S, int]] = set()
    starts = [state for state in system.initial() if shape(state) in shapes[0]]
    stack: list[tuple[S, tuple[Step[S], ...], int]] = [(state, (), departures) for state in reversed(starts)]
    while stack:
        initial, steps, left = stack.pop()
        if len(steps) + 1 == len(shapes):
            yield initial, steps
            continue
        state = steps[-1].target if steps else initial
        wanted = shapes[len(steps) + 1]
        fitting = [step for step in system.steps(state) if shape(step.target) in wanted]
        if left:
            fitting += [s for s in system.departures(state) if s.departures <= left and shape(s.target) in wanted]
        fresh = []
        for step in fitting:
            place = (len(steps), step.target, left - step.departures)
            if place not in seen:
                seen.add(place)
                fresh.append((initial, (*steps, step), left - step.departures))
        stack += reversed(fresh)


def _retake(system: System[S], state: S, steps: Sequence[Step[S]]) -> tuple[Step[S], ...]:
    retaken = []
    for step in steps:
        options = system.departures(state) if step.departures else system.steps(state)
        same = next((each for each in options if each._replace(label=None) == step._replace(label=None)), None)
        if same is None:
            raise ReplayError("a step of the cycle does not replay")
        retaken.append(same)
        state = same.target
    return tuple(retaken)


def _enabled_actors(system: System[S], state: S) -> set[Hashable]:
    return {step.actor for step in system.steps(state) if step.actor is not None and step.target != state}


def _check_fair(system: System[S], cycle: Sequence[Step[S]]) -> None:
    served = {actor for step in cycle for actor in (step.actor, *step.serves)}
    enabled = set.intersection(*(_enabled_actors(system, step.target) for step in cycle))
    running = set.intersection(*(set(system.clocks(step.target)) for step in cycle))
    if starved := (enabled | running) - served:
        raise ReplayError(f"the cycle is unfair to {starved}")
