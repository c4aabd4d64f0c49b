"""The protocol as a `System`, one step at a time and in bulk."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from benchmarks.cases import Clock, Result
from benchmarks.two_phase.rules import Rules
from dovetail.explorer.search.engine import explore
from dovetail.explorer.search.system import Mark, Sign, Step, System

if TYPE_CHECKING:
    from dovetail.explorer.search.bulk import Bulk

DISAGREEMENT = Mark("agreement", Sign.BROKEN)


class Commit(System[int]):
    cycles_matter = False

    def __init__(self, managers: int, *, in_bulk: bool) -> None:
        self._rules = Rules(managers)
        self._in_bulk = in_bulk

    def initial(self) -> list[int]:
        return [0]

    def steps(self, state: int) -> Iterator[Step[int]]:
        return (Step(target, "anyone") for target in self._rules.successors(state))

    def marks(self, state: int) -> tuple[Mark, ...]:
        return (DISAGREEMENT,) if self._rules.disagree(state) else ()

    def bulk(self) -> Bulk | None:
        if not self._in_bulk:
            return None
        from benchmarks.two_phase.arrays import CommitInBulk

        return CommitInBulk(self._rules, DISAGREEMENT)


def search(managers: int, in_bulk: bool) -> Result:
    system = Commit(managers, in_bulk=in_bulk)
    system.bulk()  # No checker's imports are timed.
    clock = Clock()
    found = explore(system, [DISAGREEMENT.property])
    return clock.result(found.states, found.findings[DISAGREEMENT.property].verdict)
