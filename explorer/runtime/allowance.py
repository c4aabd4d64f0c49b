"""Counts the departures of a run against its bounds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from dovetail.explorer.runtime.bounds import EARLY_TIMERS, PAUSES, STALE_READS, Bounds
from dovetail.explorer.runtime.draft import Draft
from dovetail.explorer.runtime.layout import ALWAYS, HELD, LEFT, TASKS
from dovetail.explorer.runtime.monitors import Departed
from dovetail.explorer.runtime.plans import PausePoint
from dovetail.explorer.search.system import Coverage, Mark, Sign

STRUCK = "fault"
"""The category of coverage for faults that struck."""
_TOTAL = "total"


class Allowance:
    """What is left of each bound is a table of the state, in which a bound with nothing left has no row."""

    def __init__(self, bounds: Bounds) -> None:
        self._faults = bounds.faults
        limits = {PAUSES: bounds.pauses, STALE_READS: bounds.stale_reads, EARLY_TIMERS: bounds.early_timers}
        self.unlimited = frozenset(bound for bound, limit in limits.items() if limit is None)
        limits |= {fault.name: fault.times for fault in bounds.faults}
        self.initial = _capped({bound: limit for bound, limit in limits.items() if limit}, bounds.total)

    def depart(self, draft: Draft, departure: Departed) -> Iterator[Draft]:
        """A fork of the draft that has taken this departure, if it can afford to."""
        bound = departure.bound
        if not draft.may_depart or (draft.dice and not draft.dice.dares(bound)):
            return
        if bound in self.unlimited:
            if _outstanding(draft, bound):
                return
            draft = draft.fork()
        else:
            left = draft[LEFT]
            if bound not in left:
                return
            draft = draft.fork()
            draft.replace(LEFT, _capped({**left, bound: left[bound] - 1}, left[_TOTAL] - 1))
        draft.departures += 1
        draft.record(departure)
        yield draft

    def strikes_always(self, draft: Draft, fault: str, operation: Mapping[str, str]) -> bool:
        """Whether an `always` fault strikes this operation. If so, the draft notes it."""
        if not any(each.matches(fault, operation) for each in draft[ALWAYS].values()):
            return False
        draft.marks |= {_struck(fault)}
        draft.record(Departed(fault, always=True))
        return True

    def strike(
        self, draft: Draft, fault: str, operation: Mapping[str, str], at: tuple[PausePoint, ...] = ()
    ) -> Iterator[Draft]:
        """A fork in which a counted fault strikes this operation, if one can."""
        if draft.may_depart and any(each.times and each.matches(fault, operation) for each in self._faults):
            for struck in self.depart(draft, Departed(fault, at=at)):
                struck.marks |= {_struck(fault)}
                yield struck


def _struck(fault: str) -> Mark:
    return Mark(Coverage(STRUCK, fault), Sign.EXERCISED)


def _capped(left: Mapping[str, int], total: int) -> dict[str, int]:
    """Keep only what can still be spent, so that runs which spent their allowance differently meet again."""
    usable = {bound: min(count, total) for bound, count in left.items() if bound != _TOTAL and min(count, total)}
    return {**usable, _TOTAL: min(total, sum(usable.values()))} if usable else {}


def _outstanding(draft: Draft, bound: str) -> bool:
    if bound == PAUSES:
        return any(not task.sleep for task in draft[TASKS].values())
    return bool(draft[HELD]) or any(draft[backlog] for backlog in draft.layout.backlogs.values())
