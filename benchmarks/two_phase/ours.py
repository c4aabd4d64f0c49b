"""The protocol as a `System`."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.cases import CaseResult, Clock
from benchmarks.two_phase.rules import Rules
from dovetail.explorer.search.engine import explore
from dovetail.explorer.search.system import Mark, Sign, Step, System

DISAGREEMENT = Mark("agreement", Sign.BROKEN)


class Commit(System[int]):
    cycles_matter = False

    def __init__(self, managers: int) -> None:
        self._rules = Rules(managers)

    def initial(self) -> list[int]:
        return [0]

    def steps(self, state: int) -> Iterator[Step[int]]:
        return (Step(target, "anyone") for target in self._rules.successors(state))

    def marks(self, state: int) -> tuple[Mark, ...]:
        return (DISAGREEMENT,) if self._rules.disagree(state) else ()


def search(managers: int) -> CaseResult:
    system = Commit(managers)
    clock = Clock()
    name = str(DISAGREEMENT.property)
    found = explore(system, [name])
    return clock.result(found.states, found.findings[name].verdict)
