"""Spending a budget of time on many scenarios: the plain runs of all, then one departure in all, then two.

A search cannot be resumed, so each round starts afresh. It is many times larger than the last, so little is lost.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping

from attrs import define, evolve, frozen

from dovetail.audit.plans import MOST_DEPARTURES, Plan
from dovetail.checking.jobs import Search
from dovetail.checking.session import Session
from dovetail.explorer.search.caps import Caps, Progress
from dovetail.reports.result import Run, Verdict
from dovetail.scenarios.loaded import Loaded

_DEFAULT_SECONDS = 30
_DEFAULT_PLAIN_SECONDS = 50
"""Without the plain runs there is no verdict, so they may take most of a minute."""
_LEAST_GROWTH = 3
"""A round is not started if it has no time for this many times the last one."""
_FAIR_SHARES = 4
"""How many times its equal share one search may take, so that a huge one leaves time for the rest."""


@define
class Searched:
    """The run of one plan that says the most."""

    run: Run

    @property
    def departures(self) -> int | None:
        """Every run with at most this many was searched."""
        if all(each.verdict is Verdict.VIOLATED for each in self.run.properties):
            return MOST_DEPARTURES
        return self.run.bounds.total if self.run.complete else self.run.stats.departures


@frozen
class _Timed:
    search: Search
    deadline: float
    """By the wall clock, which workers share."""
    least_seconds: float
    most_seconds: float

    @property
    def title(self) -> str:
        return self.search.title

    def run(self, caps: Caps, progress: Callable[[Progress], None]) -> Run | None:
        left = self.deadline - time.time()
        if left <= self.least_seconds:
            return None
        return self.search.run(evolve(caps, seconds=min(left, self.most_seconds)), progress)

    def not_started(self) -> None:
        return None


def search_in_rounds(scenarios: Mapping[Plan, Loaded], session: Session, started: float) -> dict[Plan, Searched]:
    """A plan that was never started is left out."""
    searched: dict[Plan, Searched] = {}
    for level in range(MOST_DEPARTURES + 1):
        deadline = started + (session.caps.seconds or (_DEFAULT_SECONDS if level else _DEFAULT_PLAIN_SECONDS))
        due = [plan for plan in scenarios if _next_level(searched.get(plan)) == level]
        # At first, those in which a field is under suspicion; later, the smallest.
        due.sort(key=lambda plan: searched[plan].run.stats.states if plan in searched else not plan.suspects)
        # The second pass gives all the time that is left to those that ran out of their share.
        for shares in (_FAIR_SHARES * session.workers, len(due)):
            most = (deadline - time.time()) * shares / max(len(due), 1)
            jobs = [_job(scenarios[plan], level, deadline, searched.get(plan), most) for plan in due]
            batch = session.run(jobs)
            runs = {plan: run for plan, run in zip(due, batch.results, strict=True) if run}
            for plan, run in runs.items():
                if plan not in searched or run.complete or _violations(run) > _violations(searched[plan].run):
                    searched[plan] = Searched(run)
            if batch.interrupted:
                return searched
            due = [plan for plan, run in runs.items() if not run.complete and run.stats.seconds >= most]
    return searched


def _next_level(searched: Searched | None) -> int | None:
    if searched is None:
        return 0
    return None if searched.departures is None else searched.departures + 1


def _violations(run: Run) -> int:
    return sum(each.verdict is Verdict.VIOLATED for each in run.properties)


def _job(loaded: Loaded, level: int, deadline: float, last: Searched | None, most_seconds: float) -> _Timed:
    scenario = evolve(loaded.scenario, bounds=evolve(loaded.scenario.bounds, total=level))
    least_seconds = _LEAST_GROWTH * last.run.stats.seconds if last and last.run.complete else 0
    return _Timed(Search(evolve(loaded, scenario=scenario)), deadline, least_seconds, most_seconds)
