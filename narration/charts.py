"""The charts of a trace: the property's own, and each pool against its limits, its budget and its replicas."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

from dovetail.controllers.cluster.pool_state import ClaimState, counted_as
from dovetail.controllers.cluster.state import STATE_NODES, usage
from dovetail.controllers.disruption.budgets import consumers
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, POOLS, View
from dovetail.controllers.objects.machines import NodeClaim
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.objects.resources import NODES, ONE, Resources, total
from dovetail.controllers.provisioning.creation import SOFT_LIMITS
from dovetail.narration.figures import Figure
from dovetail.properties.budgets import budget_of, census
from dovetail.properties.limits import stays
from dovetail.reports.result import Chart, Series

_GIB = 2**30


_Line = tuple[str, str, Callable[[View], float | None]]


def pool_charts(moments: Sequence[View], reasons: Mapping[str, Reason], count: str, at_fault: str = "") -> list[Chart]:
    """The charts in which a figure changes, or else one of the pool `at_fault`. Those past their bound come first.

    `reasons` has each pool that a command disrupts, with the reason whose budget is to be drawn. `count` is
    the option that says which claims count against a limit.
    """
    pools = [pool for each in moments for pool in each[POOLS].values()]
    limited = {(pool.name, name) for pool in pools for name in pool.limits}
    static = {pool.name for pool in pools if pool.replicas is not None}
    charts = [
        *(_limit_chart(moments, pool, name, count) for pool, name in sorted(limited)),
        *(_replicas_chart(moments, pool) for pool in sorted(static)),
        *(_budget_chart(moments, pool, reason) for pool, reason in sorted(reasons.items())),
    ]
    moving = [chart for chart in charts if _moves(chart)] or [chart for chart in charts if chart.pool == at_fault][:1]
    return sorted(moving, key=lambda chart: (not _overshoots(chart), not _falls_short(chart), chart.pool != at_fault))


def own_chart(title: str, lines: Iterable[Sequence[Figure]]) -> Chart:
    """Each line has one figure for each moment. The first line is the main one."""
    series = (
        Series(name=line[-1].name, role=line[-1].role if index else "true", values=tuple(each.value for each in line))
        for index, line in enumerate(lines)
    )
    return Chart(title=title, pool=None, series=tuple(series))


def rises_towards_bound(chart: Chart) -> list[int]:
    """The index of each step that raises a figure which ends over its bound."""
    pairs = pairwise(value or 0 for value in chart.series[0].values)
    return [index for index, (before, after) in enumerate(pairs) if after > before] if _overshoots(chart) else []


def staying(truth: View, pool: str) -> list[NodeClaim]:
    """A pool's claims that are neither deleting nor marked for it."""
    marked = {name for name, state in truth[STATE_NODES].items() if state.marked}
    return [claim for claim in _claims(truth, pool) if not claim.deleting and claim.provider_id not in marked]


def counted_usage(truth: View, pool: str) -> Resources:
    """What Karpenter compares with the pool's limits."""
    if SOFT_LIMITS(truth) and pool in truth[POOLS]:
        return truth[POOLS][pool].usage or Resources()
    return usage(truth, pool)


def _claims(truth: View, pool: str) -> list[NodeClaim]:
    return [claim for claim in truth[CLAIMS].values() if claim.pool == pool]


def _live(truth: View, pool: str) -> list[NodeClaim]:
    return [claim for claim in _claims(truth, pool) if not claim.deleting]


_COUNTS = {"kept": staying, "live": _live, "all": _claims}


def _limit_chart(moments: Sequence[View], pool: str, resource: str, count: str) -> Chart:
    in_bytes = any(word in resource for word in ("memory", "storage", "hugepages"))
    unit = ONE * _GIB if in_bytes else ONE

    def size(claims_of: Callable[[View, str], list[NodeClaim]], truth: View) -> float:
        claims = claims_of(truth, pool)
        if resource == NODES:
            return len(claims)
        # An instance is launched a moment before its claim says so.
        launched = (claim if claim.machine else truth[INSTANCES].get(claim.name) for claim in claims)
        return total(each.machine.type.capacity for each in launched if each and each.machine).get(resource, 0) / unit

    def limit(truth: View) -> float | None:
        amount = truth[POOLS][pool].limits.get(resource) if pool in truth[POOLS] else None
        return None if amount is None else amount / unit

    kept, every, counted, bound = _series(
        moments,
        ("NodeClaims" if resource == NODES else "launched", "true", partial(size, _COUNTS[count])),
        ("with those leaving", "other", partial(size, _claims)),
        ("as Karpenter counts", "seen", lambda truth: counted_usage(truth, pool).get(resource, 0) / unit),
        ("limit", "bound", limit),
    )
    title = f"{'Nodes' if resource == NODES else resource}{' in GiB' if in_bytes else ''} against the limit"
    return Chart(title=title, pool=pool, series=(kept, *_unless_same(kept, every, counted), bound))


def _budget_chart(moments: Sequence[View], pool: str, reason: Reason) -> Chart:
    def budget(truth: View) -> float | None:
        most = budget_of(truth, pool, census(truth, pool).size, reason)
        return None if math.isinf(most) else most

    down, counted, pending, bound = _series(
        moments,
        ("deleting or NotReady", "true", lambda truth: len(census(truth, pool).down)),
        ("as Karpenter counts", "seen", lambda truth: len(consumers(truth, pool).terminating)),
        ("marked, not yet deleting", "other", lambda truth: len(consumers(truth, pool).pending)),
        ("budget", "bound", budget),
    )
    return Chart(
        title="Disruption against the budget", pool=pool, series=(down, *_unless_same(down, counted), pending, bound)
    )


def _replicas_chart(moments: Sequence[View], pool: str) -> Chart:
    kept, counted, replicas = _series(
        moments,
        ("neither deleting nor being disrupted", "true", lambda truth: sum(map(stays, _claims(truth, pool)))),
        ("counted as active", "seen", lambda truth: len(counted_as(truth, pool, ClaimState.ACTIVE))),
        ("replicas", "floor", lambda truth: truth[POOLS][pool].replicas if pool in truth[POOLS] else None),
    )
    return Chart(title="NodeClaims against replicas", pool=pool, series=(kept, *_unless_same(kept, counted), replicas))


def _series(moments: Sequence[View], *lines: _Line) -> Iterator[Series]:
    for name, role, figure in lines:
        yield Series(
            name=name,
            role=role,
            values=tuple(None if value is None else round(value, 3) for value in map(figure, moments)),
        )


def _unless_same(main: Series, *others: Series) -> list[Series]:
    return [each for each in others if each.values != main.values]


def _moves(chart: Chart) -> bool:
    return any(len(set(each.values)) > 1 for each in chart.series)


def _falls_short(chart: Chart) -> bool:
    first, last = chart.series[0], chart.series[-1]
    return last.role == "floor" and (first.values[-1] or 0) < (last.values[-1] or 0)


def _overshoots(chart: Chart) -> bool:
    first, last = chart.series[0], chart.series[-1]
    value, most = first.values[-1], last.values[-1]
    return last.role == "bound" and most is not None and (value or 0) > most
