"""Finding the runs of a model that have a counterexample's moves.

Several steps can look alike as moves, so this is a small search. It also bends a little. A move that writes nothing and
takes no departure is the model's own bookkeeping, such as a timer, which differs between versions of Karpenter and
between releases of dovetail. Where the next move does not fit, one of those may be passed over or put in. Every run
that comes of it is still a true run of the model.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from itertools import count

from attrs import evolve, frozen

from dovetail.checking.replay.successors import Successors
from dovetail.explorer.runtime.bounds import EARLY_TIMERS
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.runtime.writes import Status
from dovetail.explorer.search.system import Step
from dovetail.narration.moves import Labels, move_of
from dovetail.reports.moves import Effect, Move, Spent

# Bookkeeping steps can go in many orders, and trying them all would be a search of the whole model.
_MOST_DETOURS = 300
_MOST_PUT_IN_AT_ONCE = 4


@frozen(eq=False)
class PartialRun:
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
    """`steps` are those of an unreduced system."""

    def __init__(self, steps: Successors) -> None:
        self._steps = steps

    def walks(self, start: PartialRun, moves: Sequence[Move]) -> Iterator[PartialRun]:
        """Every run that follows the moves for some way, those with the fewest bends first."""
        order = count()
        waiting = [(0, 0, next(order), start)]
        seen = set()
        detours = furthest = 0
        while waiting and detours < _MOST_DETOURS:
            walk = heapq.heappop(waiting)[-1]
            marks = walk.steps[-1].marks if walk.steps else None
            place = (walk.next_move, walk.state, walk.labels, walk.cycle_start, marks)
            if place in seen:
                continue
            seen.add(place)
            detours += walk.bends > 0 and walk.next_move <= furthest
            furthest = max(furthest, walk.next_move)
            yield walk
            for each in self._onward(walk, moves):
                heapq.heappush(waiting, (each.bends, -each.next_move, next(order), each))

    def nearest(self, walk: PartialRun, wanted: Move) -> Step[State] | None:
        """The step of the same actor that is most like a move."""

        def distance(option: tuple[Step[State], Labels, Move]) -> tuple[bool, int]:
            step, _, move = option
            return step.target == walk.state, len(_whole(move) ^ _whole(wanted))

        options = list(self._options(walk, wanted))
        return min(options, key=distance)[0] if options else None

    def _options(self, walk: PartialRun, wanted: Move) -> Iterator[tuple[Step[State], Labels, Move]]:
        departing = self._steps(walk.state, departing=True) if wanted.departures else []
        for step in (*self._steps(walk.state), *departing):
            if step.label.actor[0] == wanted.controller:
                labels = walk.labels.after(step.label)
                move = move_of(step.label, labels)
                if move.key == wanted.key:
                    yield step, labels, move

    def _onward(self, walk: PartialRun, moves: Sequence[Move]) -> list[PartialRun]:
        fitting = list(self._fitting(walk, moves)) if walk.next_move < len(moves) else []
        exact = any(each.bends == walk.bends for each in fitting)
        return fitting if exact else [*fitting, *self._bending(walk, moves)]

    def _fitting(self, walk: PartialRun, moves: Sequence[Move]) -> Iterator[PartialRun]:
        wanted, done = moves[walk.next_move], walk.next_move + 1
        loop = len(walk.steps) if walk.loop is None and wanted.repeats else walk.loop
        moved = evolve(walk, next_move=done, fitted=done, loop=loop, just_put_in=0)
        for step, labels, move in self._options(walk, wanted):
            if _gist(move) == _gist(wanted):
                bends = walk.bends + (_whole(move) != _whole(wanted))
                yield evolve(moved, labels=labels, steps=(*walk.steps, step), bends=bends)

    def _bending(self, walk: PartialRun, moves: Sequence[Move]) -> Iterator[PartialRun]:
        bent = evolve(walk, bends=walk.bends + 1)
        if walk.next_move < len(moves) and _is_bookkeeping(moves[walk.next_move]):
            yield evolve(bent, next_move=walk.next_move + 1)
        for step in self._steps(walk.state) if walk.just_put_in < _MOST_PUT_IN_AT_ONCE else ():
            if step.target != walk.state and _is_bookkeeping(move_of(step.label, walk.labels)):
                yield evolve(bent, steps=(*walk.steps, step), just_put_in=walk.just_put_in + 1)


def _is_bookkeeping(move: Move) -> bool:
    return not move.effects and not move.departures


def _whole(move: Move) -> set[Effect | Spent]:
    return {*move.effects, *move.departures}


def _gist(move: Move) -> set[Effect | Spent]:
    """What any step with the same outcome must have.

    Of several ways to one state the model offers only one, so which requests failed on the way is arbitrary. And a
    timer that had to be early for a random run, or for another version, may be due here.
    """
    made = (each for each in move.effects if each.status == Status.OK)
    return {*made, *(each for each in move.departures if each.bound != EARLY_TIMERS)}
