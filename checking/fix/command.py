"""`fix`: find the violations, then the sets that remove them, then what each of those breaks."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from attrs import evolve

from dovetail.checking.exits import Exit
from dovetail.checking.fix.sets import FixAttempt, Settings, attempts_from
from dovetail.checking.fix.trials import WatchedSearch, alternatives
from dovetail.checking.jobs import Search
from dovetail.checking.options import CheckOptions
from dovetail.checking.session import CommandSession
from dovetail.checking.side_effects import (
    checking,
    checking_everything,
    held_against,
    maybe_broken,
    own_checks,
    violated,
)
from dovetail.controllers.objects.scenario import Check
from dovetail.reports.comparison import Impact, changes_between, having
from dovetail.reports.console.fixes import fix_lines
from dovetail.reports.fixes import Fix, FixSearch, PartialFix, UndecidedSet
from dovetail.reports.report import Report
from dovetail.reports.result import Run, Verdict
from dovetail.reports.wording import setting
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.loaded import Loaded
from dovetail.scenarios.loader import load
from dovetail.scenarios.reading.suggestions import quoted


def fix(scenario: str, variant: str | None, properties: Sequence[str], options: CheckOptions) -> Exit:
    session = CommandSession(options)
    session.refuse_pipes([scenario])
    read = session.load(scenario, [variant])
    session.raise_problems()
    (given,) = read

    def with_(settings: Settings) -> Loaded:
        # As the user would type them, so that `explore --behavior` gives the very same run.
        behaviors = (*options.behaviors, *((name, setting(value)) for name, value in settings))
        return session.bounded(
            load(scenario, variant=variant, overrides=evolve(session.overrides, behaviors=behaviors))
        )

    runs, found = _find(session, given, _named_checks(given, properties), with_)
    session.deliver(
        Report(runs=tuple(runs), fix=found), lambda width: fix_lines(found, runs, width, all_steps=options.all_steps)
    )
    return Exit.of(failed=found.hopeless, undecided=not found.complete)


def _named_checks(given: Loaded, names: Sequence[str]) -> Sequence[Check]:
    known = {check.id: check for check in own_checks(checking_everything([given])[0])}
    if unknown := [name for name in names if name not in known]:
        remedy = f"name one of: {', '.join(known)}"
        raise BadInput(Problem(f"{quoted(name)} is not a property of this scenario", help=remedy) for name in unknown)
    return [known[name] for name in dict.fromkeys(names)] or own_checks(given)


def _find(
    session: CommandSession, given: Loaded, checks: Sequence[Check], with_: Callable[[Settings], Loaded]
) -> tuple[list[Run], FixSearch]:
    first = session.run([WatchedSearch(checking(given, checks))])
    (tried,) = first.results
    # Checking nothing else lets the search of a set that fails end at its first violation.
    targets = [check for check in checks if check.id in violated(tried.run)]
    start = FixAttempt.of((), tried, violated(tried.run))
    doubts = [UndecidedSet(behaviors={}, reason=reason) for reason in _doubts(tried.run)]
    found = FixSearch(violations=tuple(start.verdicts), undecided=tuple(doubts), interrupted=first.interrupted)
    if not targets or first.interrupted:
        return [held_against(tried.run, tried.run)], found

    pinned = dict(session.overrides.behaviors)
    choices = [each for each in alternatives(given.scenario) if each[0] not in pinned]
    batch = attempts_from(
        start, choices, lambda sets: session.run([WatchedSearch(checking(with_(s), targets)) for s in sets])
    )
    attempts = batch.results
    winners = [each for each in attempts if each.fixes]
    runs = [tried.run]
    if winners:
        sides = checking_everything([given, *(with_(each.settings) for each in winners)])
        runs = _in_full(session, sides, [start, *winners], interrupted=batch.interrupted)
    doubts += [
        UndecidedSet(behaviors=dict(each.settings), reason=_doubts(each.tried.run)[0])
        for each in attempts
        if not (each.fixes or each.fails)
    ]
    varied = {name for each in attempts for name, _ in each.settings}
    return [held_against(run, runs[0]) for run in runs], evolve(
        found,
        fixes=tuple(_with_side_effects(each, runs, index) for index, each in enumerate(winners, 1)),
        partial=() if winners else _partial(attempts),
        undecided=tuple(doubts),
        tried=len(attempts),
        varied=tuple(name for name in dict(choices) if name in varied),
        interrupted=batch.interrupted,
    )


def _doubts(run: Run) -> list[str]:
    return list(dict.fromkeys(each.message or "" for each in run.properties if each.verdict is Verdict.INCONCLUSIVE))


def _in_full(
    session: CommandSession, sides: Sequence[Loaded], attempts: Sequence[FixAttempt], *, interrupted: bool
) -> list[Run]:
    """The runs with every property. Where the larger search is cut short, what the smaller one decided still stands."""
    jobs = [Search(side) for side in sides]
    runs = [job.not_started() for job in jobs] if interrupted else session.run(jobs).results
    merged = []
    for run, attempt in zip(runs, attempts, strict=True):
        earlier = {each.name: each for each in attempt.tried.run.properties}
        results = (
            earlier.get(each.name, each) if each.verdict is Verdict.INCONCLUSIVE else each for each in run.properties
        )
        merged.append(evolve(run, properties=tuple(results)))
    return merged


def _with_side_effects(attempt: FixAttempt, runs: Sequence[Run], index: int) -> Fix:
    before, after = runs[0], runs[index]
    return Fix(
        behaviors=dict(attempt.settings),
        run=index,
        breaks=having(Impact.BREAKS, list(changes_between(before, after))),
        undecided=maybe_broken(before, after),
        unexercised=tuple(each.name for each in attempt.tried.run.properties if not each.exercised),
    )


def _partial(attempts: Sequence[FixAttempt]) -> tuple[PartialFix, ...]:
    kept: list[FixAttempt] = []
    for each in attempts:
        if each.removed and not any(
            smaller.within(each.settings) and set(each.removed) <= set(smaller.removed) for smaller in kept
        ):
            kept.append(each)
    return tuple(PartialFix(behaviors=dict(each.settings), removes=each.removed) for each in kept)
