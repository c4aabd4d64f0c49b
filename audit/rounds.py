"""Decides how deep each scenario is searched, and searches them: all to one depth, and then some further.

A violation that needs a departure is a race inside Karpenter, and a finding only if a field is suspected of it or the
user asked about it. So only those scenarios go beyond the depth that was asked for.

The depth depends only on the input and on earlier results, so every machine does the same work. A cap can stop that
work, and never changes what is due. A search cannot be resumed, so each round starts afresh; it is many times larger
than the last, so little is lost.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Mapping

from attrs import evolve, frozen

from dovetail.audit.plans import MOST_DEPARTURES, AuditPlan
from dovetail.audit.verdicts import could_add_a_finding
from dovetail.checking.check import with_bounds
from dovetail.checking.jobs import Search
from dovetail.checking.session import CommandSession
from dovetail.checking.side_effects import violated
from dovetail.explorer.search.caps import Caps, Progress
from dovetail.reports.result import Run
from dovetail.scenarios.loaded import Loaded


@frozen
class Searches:
    runs: dict[AuditPlan, Run]
    """The deepest run of each plan that was started."""
    unfinished: list[AuditPlan]
    """The plans that were not searched as deep as was due."""

    @property
    def departures(self) -> int | None:
        """Every run of every plan with at most this many departures was searched."""
        depths = [_depth(self.runs.get(plan)) for plan in (*self.runs, *self.unfinished)]
        return least if (least := min(depths, default=-1)) >= 0 else None


@frozen
class _SearchUntil:
    search: Search
    deadline: float | None
    """By the wall clock, which workers share."""

    @property
    def title(self) -> str:
        return self.search.title

    def run(self, caps: Caps, progress: Callable[[Progress], None]) -> Run | None:
        left = None if self.deadline is None else self.deadline - time.time()
        return self.search.run(evolve(caps, seconds=left), progress) if left is None or left > 0 else None

    def not_started(self) -> None:
        return None


def search_in_rounds(
    scenarios: Mapping[AuditPlan, Loaded],
    included: Collection[str],
    least: int,
    session: CommandSession,
    started: float,
) -> Searches:
    """Search every scenario with `least` departures, and with more while that could add a finding.

    `included` are the properties that `--include` names. `--max-time` counts from `started`.
    """
    deadline = None if session.caps.seconds is None else started + session.caps.seconds
    runs: dict[AuditPlan, Run] = {}

    def due(level: int) -> list[AuditPlan]:
        wanted = scenarios if level <= least else could_add_a_finding(runs, included)
        return [plan for plan in scenarios if (plan in wanted or plan not in runs) and _depth(runs.get(plan)) < level]

    # Against a deadline, the plain runs of all the scenarios come before the departures of any.
    first = least if deadline is None else 0
    for level in range(first, MOST_DEPARTURES + 1):
        plans = [plan for plan in due(level) if level == first or _depth(runs.get(plan)) == level - 1]
        # If time runs out, the likeliest findings have been looked for.
        plans.sort(key=lambda plan: not plan.suspects)
        batch = session.run([_SearchUntil(_search(scenarios[plan], level), deadline) for plan in plans])
        for plan, run in zip(plans, batch.results, strict=True):
            if run and (plan not in runs or run.complete or len(violated(run)) > len(violated(runs[plan]))):
                runs[plan] = run
        if batch.interrupted:
            break
    unfinished = [*dict.fromkeys((*due(least), *due(MOST_DEPARTURES)))]
    return Searches({plan: runs[plan] for plan in scenarios if plan in runs}, unfinished)


def _depth(run: Run | None) -> int:
    """The number of departures up to which every verdict of the run is known, or -1 if there is none."""
    if run is None:
        return -1
    if len(violated(run)) == len(run.properties):
        return MOST_DEPARTURES
    searched = run.bounds.total if run.complete else run.stats.departures
    return -1 if searched is None else searched


def _search(loaded: Loaded, departures: int) -> Search:
    return Search(with_bounds(loaded, total=departures))
