"""`Rules.successors`, for an array of states."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.two_phase.rules import ABORTED, ANNOUNCED, COMMITTED, HEARD, PHASE, PREPARED, UNDECIDED, WORKING, Rules
from dovetail.explorer.search.bulk import Bulk, Integers, Mask, Move
from dovetail.explorer.search.system import Mark


class CommitInBulk(Bulk):
    def __init__(self, rules: Rules, disagreement: Mark) -> None:
        self._rules = rules
        self._disagreement = disagreement

    def moves(self, states: Integers) -> Iterator[Move]:
        top, all_heard = self._rules.top, self._rules.all_heard
        decision = states >> top
        undecided = decision == UNDECIDED
        yield Move(undecided, states | ABORTED << top, owed=True)
        yield Move(undecided & (states & all_heard == all_heard), states | COMMITTED << top, owed=True)
        for shift in self._rules.shifts:
            manager = states >> shift
            working = manager & PHASE == WORKING
            yield Move(undecided & (manager & ANNOUNCED != 0), states | HEARD << shift, owed=True)
            yield Move(working, states | (PREPARED | ANNOUNCED) << shift, owed=True)
            yield Move(working, states | ABORTED << shift, owed=True)
            yield Move(~undecided, states & ~(PHASE << shift) | decision << shift, owed=True)

    def marks(self, states: Integers) -> list[tuple[Mark, Mask]]:
        return [(self._disagreement, self._rules.disagree(states))]
