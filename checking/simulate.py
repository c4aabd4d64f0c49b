"""`simulate`: random runs of one scenario, shared among the workers."""

from __future__ import annotations

import math
from collections.abc import Sequence

from attrs import evolve

from dovetail.checking.check import MOST_OUTCOMES
from dovetail.checking.exits import Exit
from dovetail.checking.jobs import Search
from dovetail.checking.options import CheckOptions
from dovetail.checking.session import CommandSession
from dovetail.checking.verdicts import conclude
from dovetail.reports.result import PropertyResult, Run
from dovetail.reports.wording import counted

# The runs are split the same way whatever the number of workers, so that the report is the same too.
_MOST_JOBS = 8
_SEEDS_APART = 1 << 32


def simulate(scenario: str, variant: str | None, runs: int, seed: int, options: CheckOptions) -> Exit:
    session = CommandSession(options)
    loaded = session.load(scenario, [variant])
    session.raise_problems()
    seeds = range(seed * _SEEDS_APART, seed * _SEEDS_APART + runs)
    size = math.ceil(runs / _MOST_JOBS)
    jobs = [Search(loaded[0], seeds[start : start + size]) for start in range(0, runs, size)]
    # The caps are for the whole command, and each job takes them as its own.
    caps, rounds = session.caps, math.ceil(len(jobs) / session.workers)
    session.caps = evolve(
        caps, states=caps.states and math.ceil(caps.states / len(jobs)), seconds=caps.seconds and caps.seconds / rounds
    )
    return conclude(session, _combined(session.run(jobs).results), options)


def _combined(parts: Sequence[Run]) -> Run:
    runs = sum(part.stats.runs or 0 for part in parts)
    stats = evolve(
        parts[0].stats,
        states=sum(part.stats.states for part in parts),
        transitions=sum(part.stats.transitions for part in parts),
        seconds=sum(part.stats.seconds for part in parts),
        runs=runs,
    )
    outcomes = dict.fromkeys(outcome for part in parts for outcome in part.outcomes)
    return evolve(
        parts[0],
        stats=stats,
        properties=tuple(_simplest(each, runs) for each in zip(*(part.properties for part in parts), strict=True)),
        outcomes=tuple(outcomes)[:MOST_OUTCOMES],
        actors=tuple(sorted({actor for part in parts for actor in part.actors})),
        faults_struck=tuple(sorted({fault for part in parts for fault in part.faults_struck})),
    )


def _simplest(results: Sequence[PropertyResult], runs: int) -> PropertyResult:
    traced = [(each, each.trace.steps) for each in results if each.trace]
    if traced:
        return min(traced, key=lambda pair: (sum(bool(step.departure) for step in pair[1]), len(pair[1])))[0]
    message = f"Not broken in {counted(runs, 'random run')}, which cannot show that it holds"
    return evolve(results[0], exercised=any(each.exercised for each in results), message=message)
