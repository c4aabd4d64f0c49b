"""Finding the runs of a model that have a counterexample's moves.

Several steps can look alike as moves, so this is a small search. It also bends a little. A move that writes nothing and
takes no departure is the model's own bookkeeping, such as a timer, which differs between versions of Karpenter and
between releases of dovetail. Where the next move does not fit, one of those may be passed over or put in. Every run
that comes of it is still a true run of the model.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import count

from attrs import evolve, frozen

from dovetail._replay.moves import Labels, move_of
from explorer.runtime.tables import State
from explorer.search.system import Step, System
from reports.moves import Move

# Bookkeeping steps can go in many orders, and trying them all would be a search of the whole model.
_MOST_BENT_RUNS = 300
_MOST_PUT_IN_AT_ONCE = 4


@frozen(eq=False)
class Walk:
    """A run that follows the moves up to `next_move`."""

    initial: State
    labels: Labels
    steps: tuple[Step[State], ...] = ()
    next_move: int = 0
    fitted: int = 0
    """How many moves lie behind it, not counting any that it has only just passed over."""
    loop: int | None = None
    """The index in `steps` of the first one that stands for a move of the cycle."""
    bends: int = 0
    just_put_in: int = 0

    @property
    def state(self) -> State:
        return self.steps[-1].target if self.steps else self.initial

    @property
    def cycle_start(self) -> State | None:
        if self.loop is None:
            return None
        return self.steps[self.loop - 1].target if self.loop else self.initial


class Follower:
    """`system` is unreduced. `tick` is called for each state, and may raise to give up."""

    def __init__(self, system: System[State], tick: Callable[[], None]) -> None:
        self._system = system
        self._tick = tick
        self._steps: dict[tuple[State, bool], list[Step[State]]] = {}

    @property
    def states(self) -> int:
        return len(self._steps)

    def walks(self, start: Walk, moves: Sequence[Move]) -> Iterator[Walk]:
        """Every run that follows the moves for some way, those with the fewest bends first."""
        order = count()
        waiting = [(0, 0, next(order), start)]
        seen = set()
        bent = 0
        while waiting and bent < _MOST_BENT_RUNS:
            walk = heapq.heappop(waiting)[-1]
            marks = walk.steps[-1].marks if walk.steps else None
            place = (walk.next_move, walk.state, walk.labels, walk.cycle_start, marks)
            if place in seen:
                continue
            seen.add(place)
            bent += walk.bends > 0
            yield walk
            for each in list(self._fitting(walk, moves)) or self._bending(walk, moves):
                heapq.heappush(waiting, (each.bends, -each.next_move, next(order), each))

    def steps(self, state: State, *, departing: bool = False) -> list[Step[State]]:
        if (state, departing) not in self._steps:
            self._tick()
            found = self._system.departures(state) if departing else self._system.steps(state)
            self._steps[state, departing] = list(found)
        return self._steps[state, departing]

    def nearest(self, walk: Walk, wanted: Move) -> Step[State] | None:
        """The step of the same actor that is most like a move."""

        def distance(option: tuple[Step[State], Labels, Move]) -> tuple[bool, int]:
            step, _, move = option
            differing = {*move.effects, *move.departures} ^ {*wanted.effects, *wanted.departures}
            return step.target == walk.state, len(differing)

        options = [*self._options(walk, wanted, departing=False)]
        if wanted.departures:
            options += self._options(walk, wanted, departing=True)
        return min(options, key=distance)[0] if options else None

    def _options(self, walk: Walk, wanted: Move, *, departing: bool) -> Iterator[tuple[Step[State], Labels, Move]]:
        for step in self.steps(walk.state, departing=departing):
            if step.label.actor[0] == wanted.controller:
                labels = walk.labels.after(step.label)
                move = move_of(step.label, labels)
                if move.key == wanted.key:
                    yield step, labels, move

    def _fitting(self, walk: Walk, moves: Sequence[Move]) -> Iterator[Walk]:
        if walk.next_move == len(moves):
            return
        wanted, done = moves[walk.next_move], walk.next_move + 1
        loop = len(walk.steps) if walk.loop is None and wanted.repeats else walk.loop
        for step, labels, move in self._options(walk, wanted, departing=bool(wanted.departures)):
            if (set(move.effects), set(move.departures)) == (set(wanted.effects), set(wanted.departures)):
                steps = (*walk.steps, step)
                yield evolve(walk, labels=labels, steps=steps, next_move=done, fitted=done, loop=loop, just_put_in=0)

    def _bending(self, walk: Walk, moves: Sequence[Move]) -> Iterator[Walk]:
        bent = evolve(walk, bends=walk.bends + 1)
        if walk.next_move < len(moves) and _is_bookkeeping(moves[walk.next_move]):
            yield evolve(bent, next_move=walk.next_move + 1)
        for step in self.steps(walk.state) if walk.just_put_in < _MOST_PUT_IN_AT_ONCE else ():
            if step.target != walk.state and _is_bookkeeping(move_of(step.label, walk.labels)):
                yield evolve(bent, steps=(*walk.steps, step), just_put_in=walk.just_put_in + 1)


def _is_bookkeeping(move: Move) -> bool:
    return not move.effects and not move.departures
