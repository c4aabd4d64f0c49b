"""`explore` and `gate`: verdicts against what their scenarios expect."""

from __future__ import annotations

from collections.abc import Sequence

from dovetail.checking.exits import Exit
from dovetail.checking.jobs import Search
from dovetail.checking.options import CheckOptions
from dovetail.checking.session import CommandSession
from dovetail.reports.console.gate import gate_lines
from dovetail.reports.console.run import run_lines
from dovetail.reports.expectations import Standing, worst_standing
from dovetail.reports.report import Report
from dovetail.reports.result import Run
from dovetail.scenarios.loaded import Loaded

_EXITS = {
    Standing.AS_EXPECTED: Exit.AS_EXPECTED,
    Standing.INCONCLUSIVE: Exit.INCONCLUSIVE,
    Standing.SURPRISE: Exit.SURPRISE,
}


def explore(scenario: str, variant: str | None, options: CheckOptions) -> Exit:
    session = CommandSession(options)
    return conclude(session, _checked(session, session.load(scenario, [variant])).runs[0], options)


def conclude(session: CommandSession, run: Run, options: CheckOptions) -> Exit:
    session.deliver(Report(runs=(run,)), lambda width: run_lines(run, width, all_steps=options.all_steps))
    return _EXITS[worst_standing([run])]


def gate(paths: Sequence[str], options: CheckOptions) -> Exit:
    session = CommandSession(options)
    scenarios = [each for file in session.find(paths) for each in session.load(file, session.variants(file))]
    report = _checked(session, scenarios)
    session.deliver(report, lambda width: gate_lines(report.runs, width, all_steps=options.all_steps))
    return _EXITS[worst_standing(report.runs)]


def _checked(session: CommandSession, scenarios: Sequence[Loaded]) -> Report:
    return Report(runs=tuple(session.run([Search(each) for each in scenarios]).results))
