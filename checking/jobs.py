"""The jobs that commands hand to workers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

from attrs import frozen

from dovetail.checking.check import check, unsearched
from dovetail.controllers.objects.workloads import Workload
from dovetail.explorer.search.caps import Caps, Progress, machine_memory
from dovetail.reports.result import Run
from dovetail.reports.wording import title
from dovetail.scenarios.loaded import Loaded

Result = TypeVar("Result", covariant=True)


class Job(Protocol[Result]):
    """One search. It and its result are pickled, and it reads no file: a worker may be on another machine.

    It may be run more than once, as when its worker dies.
    """

    @property
    def title(self) -> str: ...

    def run(self, caps: Caps, progress: Callable[[Progress], None]) -> Result:
        """When `progress` raises `KeyboardInterrupt` or `StoppedError`, return what is known so far."""

    def not_started(self) -> Result:
        """The result if Ctrl-C comes before its turn."""


@frozen
class Search:
    """The exhaustive search of one scenario or, with `seeds`, a random run for each."""

    loaded: Loaded
    seeds: range | None = None

    @property
    def title(self) -> str:
        return title(self.loaded.name, self.loaded.variant)

    @property
    def size(self) -> int:
        """A guess at the order of its cost: each of these multiplies the states, and a drifted node does so most."""
        scenario, bounds = self.loaded.scenario, self.loaded.scenario.bounds
        pods = sum(each.replicas for each in scenario.objects if isinstance(each, Workload))
        nodes = sum(3 if each.drifted else 1 for each in scenario.nodes)
        allowed = (bounds.pauses, bounds.stale_reads, bounds.early_timers, *(each.times for each in bounds.faults))
        return pods + nodes + len(scenario.events) + min(bounds.total, sum(filter(None, allowed)))

    def run(self, caps: Caps, progress: Callable[[Progress], None]) -> Run:
        return check(self.loaded, caps=caps, progress=progress, seeds=self.seeds).run

    def not_started(self) -> Run:
        return unsearched(self.loaded, "Interrupted before its search began")


@frozen
class JobResults(Generic[Result]):
    results: Sequence[Result]
    """One for each job, in their order."""
    interrupted: bool


def default_memory_cap() -> int | None:
    memory = machine_memory()
    return memory and memory // 2
