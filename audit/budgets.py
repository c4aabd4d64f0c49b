"""Checks that a pool's disruption budgets allow each kind of disruption at some time, and that each has an effect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache

from dovetail.audit.findings import BUDGET_APPLIES, BUDGET_OPENS, Diagnostic, several
from dovetail.audit.offerings import PoolOfferings
from dovetail.audit.timetable import first_gap
from dovetail.controllers.disruption.budgets import UNLIMITED
from dovetail.controllers.objects.cron import BadSchedule, parse_schedule
from dovetail.controllers.objects.pools import Budget, NodePool, Policy, Reason
from dovetail.controllers.objects.resources import NODES, ONE

_LOSSES = {
    Reason.DRIFTED: "replaced when it drifts",
    Reason.UNDERUTILIZED: "consolidated",
    Reason.EMPTY: "removed when it is empty",
}
_BUDGETS = ("disruption", "budgets")


def reasons_of(pool: NodePool) -> list[Reason]:
    """The reasons for which the pool's nodes can be disrupted, budgets aside."""
    if pool.consolidate_after is None or pool.replicas is not None:
        return [Reason.DRIFTED]
    return [Reason.DRIFTED, Reason.EMPTY] if pool.policy is Policy.WHEN_EMPTY else list(_LOSSES)


def most_together(pool: NodePool, reason: Reason, nodes: int) -> int:
    """How many nodes of a pool of size `nodes` can be disrupted at once.

    A percentage is of every initialized node, so each replacement raises it while the old node still drains: 50% of
    two nodes lets one go, and then, as 50% of three, the other.
    """
    together = most_allowed(pool, reason, nodes)
    while together < nodes and (more := most_allowed(pool, reason, nodes + together)) > together:
        together = more
    if pool.replicas is not None and NODES in pool.limits:
        # A static pool's limit counts the old nodes too. With no room at all it is the limit that is to blame.
        together = min(together, max(pool.limits[NODES] // ONE - pool.replicas, 1))
    return together


@lru_cache(maxsize=1024)
def most_allowed(pool: NodePool, reason: Reason, nodes: int) -> int:
    """How many disruptions the budgets allow a pool of size `nodes`, at the time when they allow the most."""
    if _bad_schedule(pool):
        return 0
    budgets = [each for each in pool.budgets if _covers(each, reason)]
    for size in sorted({each.nodes.of(nodes) for each in budgets}):
        if first_gap(each.window for each in budgets if each.nodes.of(nodes) <= size) is None:
            return size
    return UNLIMITED


def check_budgets(offerings: PoolOfferings) -> Iterator[Diagnostic]:
    if bad := _bad_schedule(offerings.pool):
        yield Diagnostic(
            BUDGET_OPENS,
            offerings.locate(*_BUDGETS, bad[0], "schedule"),
            f"Karpenter cannot parse this schedule ({bad[1]}), "
            f"so it disrupts no node of {offerings.name}, for any reason",
            'correct it: a schedule has five fields, is in UTC, and has Sunday as 0, as in "0 9 * * mon-fri"',
        )
        return
    yield from _never_open(offerings)
    yield from _unlimited(offerings)
    yield from _overruled(offerings)


def _covers(budget: Budget, reason: Reason) -> bool:
    return budget.reasons is None or reason in budget.reasons


def _bad_schedule(pool: NodePool) -> tuple[int, BadSchedule] | None:
    for index, budget in enumerate(pool.budgets):
        try:
            if budget.window:
                parse_schedule(budget.window.schedule)
        except BadSchedule as error:
            return index, error
    return None


def _never_open(offerings: PoolOfferings) -> Iterator[Diagnostic]:
    pool = offerings.pool
    shut: dict[tuple[int, ...], list[Reason]] = {}
    for reason in reasons_of(pool):
        zeros = {
            at: each.window for at, each in enumerate(pool.budgets) if not each.nodes.number and _covers(each, reason)
        }
        if first_gap(zeros.values()) is None:
            alone = [at for at, window in zeros.items() if first_gap([window]) is None]
            shut.setdefault(tuple(alone[:1] or zeros), []).append(reason)
    for indexes, reasons in shut.items():
        window = pool.budgets[indexes[0]].window
        if len(indexes) > 1:
            key, cause = "duration", f"the schedules of its {len(indexes)} budgets of 0 together cover every minute"
            remedy = "shorten one of them, to leave a time in which nodes may be disrupted"
        elif window is None:
            key, cause = "nodes", "this budget of 0 applies at all times"
            remedy = 'set it to "1" or more, or give it a schedule and a duration'
            if Reason.DRIFTED not in reasons:
                setting = "consolidateAfter: Never" if Reason.EMPTY in reasons else "consolidationPolicy: WhenEmpty"
                remedy += f". To switch consolidation off, write {setting} instead"
        elif parse_schedule(window.schedule).first_after(datetime.fromisoformat("2024-01-01T00:00Z")) is None:
            key, cause = "schedule", "this budget of 0 is for a date that never comes, which Karpenter takes for always"
            remedy = "correct the date"
        else:
            key, cause = "duration", f'this budget of 0 starts again ("{window.schedule}") by the time that it ends'
            remedy = "shorten the duration, to leave a time in which nodes may be disrupted"
        if window and not _all_covered(reasons, [each for each in pool.budgets if each.window is None]):
            remedy += ', and add `- nodes: "10%"`, or there will be no limit at all outside the schedule'
        losses = " or ".join(_LOSSES[each] for each in reasons).replace(" or ", ", ", max(len(reasons) - 2, 0))
        message = f"no node of {offerings.name} is ever {losses}: {cause}"
        yield Diagnostic(BUDGET_OPENS, offerings.locate(*_BUDGETS, indexes[0], key), message, remedy)


def _unlimited(offerings: PoolOfferings) -> Iterator[Diagnostic]:
    """Any list of budgets replaces the default of 10%. Empty nodes lose no pods, so they may go without limit."""
    pool = offerings.pool
    gaps = {
        reason: gap
        for reason in reasons_of(pool)
        if reason is not Reason.EMPTY and (gap := first_gap(b.window for b in pool.budgets if _covers(b, reason)))
    }
    if gaps:
        phrases: dict[str, list[str]] = {}
        for reason, gap in gaps.items():
            scheduled = any(_covers(each, reason) for each in pool.budgets)
            when = (
                f"outside its schedules (such as on {gap:%A} {gap.day} {gap:%B at %H:%M} UTC)"
                if scheduled
                else "at any time"
            )
            phrases.setdefault(when, []).append(reason)
        holes = ", or ".join(f"{' or '.join(reasons)} {when}" for when, reasons in phrases.items())
        yield Diagnostic(
            BUDGET_APPLIES,
            offerings.locate(*_BUDGETS),
            f"{offerings.name} has no budget for {holes}, so Karpenter may then disrupt all its nodes at once",
            'add `- nodes: "10%"` with no schedule or reasons: a list of budgets replaces that default',
        )


def _overruled(offerings: PoolOfferings) -> Iterator[Diagnostic]:
    """Budgets only restrict, so one that is meant to allow more does nothing."""
    pool = offerings.pool
    for index, budget in enumerate(pool.budgets):
        reasons = [each for each in reasons_of(pool) if _covers(budget, each)]
        tighter = [each for each in pool.budgets if each.window is None and _is_tighter(each, budget)]
        meant_to_widen = budget.window is not None or budget.reasons is not None
        if reasons and meant_to_widen and _all_covered(reasons, tighter):
            other = next(each for each in tighter if _covers(each, reasons[0]))
            remedy = f"list the other reasons under `reasons` in the budget of {other.nodes}"
            if budget.window:
                remedy = f"schedule the budget of {other.nodes} for the other hours"
            yield Diagnostic(
                BUDGET_APPLIES,
                offerings.locate(*_BUDGETS, index, "nodes"),
                f"the budget of {budget.nodes} for {several(reasons)} in {offerings.name} has no effect: "
                f"the smallest active budget wins, and that of {other.nodes} is always active",
                f"{remedy}, or remove this one",
            )


def _is_tighter(one: Budget, other: Budget) -> bool:
    return one.nodes.percent == other.nodes.percent and 0 < one.nodes.number < other.nodes.number


def _all_covered(reasons: Sequence[Reason], budgets: Sequence[Budget]) -> bool:
    return all(any(_covers(each, reason) for each in budgets) for reason in reasons)
