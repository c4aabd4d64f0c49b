"""`compare`: the same scenario, searched with one thing changed."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

from attrs import evolve, frozen

from dovetail.checking.exits import Exit
from dovetail.checking.jobs import Search
from dovetail.checking.options import CheckOptions
from dovetail.checking.session import CommandSession
from dovetail.checking.side_effects import checking_everything, held_against
from dovetail.controllers.objects.behaviors import VERSIONS
from dovetail.reports.comparison import Axis, ComparedRun, Comparison, ComparisonTable, Impact, changes_between
from dovetail.reports.console.comparison import comparison_lines
from dovetail.reports.console.diagnostics import warning_lines
from dovetail.reports.console.screen import Screen
from dovetail.reports.report import Report
from dovetail.reports.result import Run, Verdict
from dovetail.reports.wording import listed, title
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.loaded import Loaded
from dovetail.scenarios.loader import load

_RELEASED = tuple(each for each in VERSIONS if each != "latest")


@frozen
class _Plan:
    """A table that is yet to be searched."""

    title: str
    columns: Sequence[tuple[str, Loaded]]


def compare(
    paths: Sequence[str], by: Axis, variants: Sequence[str], versions: Sequence[str], options: CheckOptions
) -> Exit:
    session = CommandSession(options)
    planner = {Axis.VARIANT: _by_variant, Axis.VERSION: _by_version, Axis.BEHAVIOR: _by_behavior}[by]
    plans: list[_Plan] = []
    for file in session.find(paths):
        plans += planner(session, file, list(dict.fromkeys(variants)), list(dict.fromkeys(versions)))
    found = _search_each_once(session, [loaded for plan in plans for _, loaded in plan.columns])
    runs: list[Run] = []
    tables = []
    for plan in plans:
        own = found[len(runs) : len(runs) + len(plan.columns)]
        columns = tuple(ComparedRun(label=label, run=index) for index, (label, _) in enumerate(plan.columns, len(runs)))
        changes = tuple(changes_between(*own)) if by is Axis.BEHAVIOR else ()
        tables.append(ComparisonTable(title=plan.title, columns=columns, changes=changes))
        runs += [held_against(run, own[0]) for run in own] if by is Axis.BEHAVIOR else own
    change = {name: runs[-1].behaviors[name] for name, _ in options.behaviors if by is Axis.BEHAVIOR}
    comparison = Comparison(by=by, tables=tuple(tables), behaviors=change)
    session.deliver(
        Report(runs=tuple(runs), comparison=comparison),
        lambda width: comparison_lines(comparison, runs, width, all_steps=options.all_steps),
    )
    undecided = any(each.verdict is Verdict.INCONCLUSIVE for run in runs for each in run.properties)
    return Exit.of(failed=bool(comparison.count(Impact.BREAKS)), undecided=undecided)


def _by_variant(
    session: CommandSession, file: Path, variants: Sequence[str], versions: Sequence[str]
) -> Iterator[_Plan]:
    for version in _or_own(versions):
        overrides = evolve(session.overrides, karpenter=version)
        if sides := session.load(file, variants or session.variants(file), overrides):
            columns = [(each.variant or "(base)", each) for each in sides]
            yield _Plan(sides[0].name + _on(sides[0], versions), columns)


def _by_version(
    session: CommandSession, file: Path, variants: Sequence[str], versions: Sequence[str]
) -> Iterator[_Plan]:
    """One version is set beside the scenario's own."""
    for variant in _or_own(variants):
        wanted = [None, *versions] if len(versions) == 1 else versions or _releases_for(session, file, variant)
        sides = {
            loaded.karpenter: loaded
            for version in wanted
            for loaded in session.load(file, [variant], evolve(session.overrides, karpenter=version))
        }
        if sides:
            yield _Plan(title(next(iter(sides.values())).name, variant), list(sides.items()))


def _releases_for(session: CommandSession, file: Path, variant: str | None) -> Sequence[str]:
    """The releases from the first that accepts the scenario. The earlier ones are left out, with a warning."""
    refusing: dict[Problem, list[str]] = {}
    for at, version in enumerate(_RELEASED):
        try:
            load(file, variant=variant, overrides=evolve(session.overrides, karpenter=version))
        except BadInput as bad:
            refusing.setdefault(bad.problems[0], []).append(version)
            continue
        screen = Screen(sys.stderr)
        for problem, versions in refusing.items():
            message = f"the comparison leaves out {listed(versions)}"
            screen.show(warning_lines(message, problem.message, screen.width, file=problem.file, line=problem.line))
        return _RELEASED[at:]
    # The mistake is not one of version, and the newest has the fewest other complaints.
    return _RELEASED[-1:]


def _by_behavior(
    session: CommandSession, file: Path, variants: Sequence[str], versions: Sequence[str]
) -> Iterator[_Plan]:
    for variant, version in product(variants or session.variants(file), _or_own(versions)):
        changed = evolve(session.overrides, karpenter=version)
        sides = session.load(file, [variant], evolve(changed, behaviors=())) + session.load(file, [variant], changed)
        if len(sides) == 2:
            without, with_ = checking_everything(sides)
            yield _Plan(title(with_.name, variant) + _on(with_, versions), [("without", without), ("with", with_)])


def _or_own(given: Sequence[str]) -> Sequence[str | None]:
    return given or [None]


def _on(loaded: Loaded, versions: Sequence[str]) -> str:
    return f" on {loaded.karpenter}" if len(versions) > 1 else ""


def _search_each_once(session: CommandSession, scenarios: Sequence[Loaded]) -> list[Run]:
    """A variant that already has the behavior is the same with it as without."""
    distinct = [each for index, each in enumerate(scenarios) if scenarios.index(each) == index]
    runs = session.run([Search(each) for each in distinct]).results
    return [runs[distinct.index(each)] for each in scenarios]
