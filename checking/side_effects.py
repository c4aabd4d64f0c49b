"""Checking every property before and after a change of behaviors, which may break one that no scenario names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from attrs import evolve

from dovetail.controllers.objects.scenario import Check
from dovetail.properties.catalog import properties_for
from dovetail.reports.comparison import Impact, changes_between, having
from dovetail.reports.result import Run, Verdict
from dovetail.scenarios.loaded import Loaded


def own_checks(loaded: Loaded) -> tuple[Check, ...]:
    return tuple(each.check for each in properties_for(loaded.scenario, loaded.expect_violated))


def checking(loaded: Loaded, checks: Iterable[Check]) -> Loaded:
    return evolve(loaded, scenario=evolve(loaded.scenario, checks=tuple(checks)))


def checking_everything(sides: Sequence[Loaded]) -> list[Loaded]:
    """Give them all the same checks: their own, and each default one that applies to any of them."""
    unnamed = (evolve(side, scenario=evolve(side.scenario, checks=None)) for side in sides)
    checks: dict[str, Check] = {}
    for side in (*sides, *unnamed):
        for check in own_checks(side):
            checks.setdefault(check.id, check)
    return [checking(side, checks.values()) for side in sides]


def held_against(run: Run, before: Run) -> Run:
    """A scenario's `expect` says nothing about changed behaviors. A violation is expected if it was there before."""
    known = violated(before) & violated(run)
    results = (
        evolve(each, expected=Verdict.VIOLATED if each.name in known else Verdict.HOLDS) for each in run.properties
    )
    return evolve(run, properties=tuple(results))


def violated(run: Run) -> frozenset[str]:
    return frozenset(each.name for each in run.properties if each.verdict is Verdict.VIOLATED)


def maybe_broken(before: Run, after: Run) -> tuple[str, ...]:
    """The undecided properties. One that was violated before, or holds afterwards, is known not to be broken."""
    safe = violated(before) | {each.name for each in after.properties if each.verdict is Verdict.HOLDS}
    return tuple(name for name in having(Impact.UNDECIDED, list(changes_between(before, after))) if name not in safe)
