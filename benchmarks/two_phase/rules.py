"""The protocol, on states packed into one integer, which is the quickest and smallest form for every checker.

Each manager has four bits: two for its phase, then `ANNOUNCED` and `HEARD`. The coordinator's decision is above them.
"""

from __future__ import annotations

from collections.abc import Iterator

WORKING, PREPARED, COMMITTED, ABORTED = range(4)
UNDECIDED = 0
PHASE, ANNOUNCED, HEARD = 3, 4, 8


class Rules:
    def __init__(self, managers: int) -> None:
        self.top = 4 * managers
        self.shifts = range(0, self.top, 4)
        self.ones = sum(1 << shift for shift in self.shifts)
        self.all_heard = HEARD * self.ones

    def successors(self, state: int) -> Iterator[int]:
        decision = state >> self.top
        if decision == UNDECIDED:
            yield state | ABORTED << self.top
            if state & self.all_heard == self.all_heard:
                yield state | COMMITTED << self.top
        for shift in self.shifts:
            manager = state >> shift
            if decision == UNDECIDED and manager & ANNOUNCED:
                yield state | HEARD << shift
            if manager & PHASE == WORKING:
                yield state | (PREPARED | ANNOUNCED) << shift
                yield state | ABORTED << shift
            if decision != UNDECIDED:
                yield state & ~(PHASE << shift) | decision << shift

    def disagree(self, state: int) -> bool:
        """Whether one manager has committed and another has aborted."""
        finished = state >> 1 & self.ones
        return bool(finished & ~state and finished & state)


def state_count(managers: int) -> int:
    return int(6**managers + 4**managers + 2**managers)
