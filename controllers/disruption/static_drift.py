"""Replacing the drifted nodes of static pools: a command for each, all started at once, and no simulation.

Upstream: `ComputeCommands` in disruption/staticdrift.go.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from dovetail.controllers.cluster.pool_state import ClaimState, counted_as, granted, reserve, why_full
from dovetail.controllers.disruption.budgets import start_gate
from dovetail.controllers.disruption.candidates import Candidate, within_budgets
from dovetail.controllers.disruption.commands import Batch, Proposal
from dovetail.controllers.objects.kinds import POOLS, View
from dovetail.controllers.objects.pools import NodePool, Reason
from dovetail.controllers.objects.remarks import Obstacle, in_pool
from dovetail.controllers.provisioning.static import claim_request_for
from dovetail.explorer.runtime.values import Bag


def propose(view: View, among: Sequence[Candidate]) -> Iterator[Batch | None]:
    """The candidates are not sorted, so any may come first."""
    for chosen in within_budgets(view, among, partial(_slots, view), key=lambda _: 0):
        pools = [each.pool for each in chosen]
        reservations = Bag(write for pool in set(pools) for write in reserve(view, pool, pools.count(pool)))
        yield Batch(Bag(_replacing(view, each) for each in chosen), reservations) if chosen else None


def _replacing(view: View, candidate: Candidate) -> Proposal:
    members = frozenset({candidate.member})
    return Proposal(Reason.DRIFTED, members, members, Bag([claim_request_for(view, candidate.pool)]))


def _slots(view: View, name: str) -> int:
    pool = view[POOLS][name]
    return 0 if _is_oversized(view, pool) else granted(view, pool, start_gate(view, name, Reason.DRIFTED))


def _is_oversized(view: View, pool: NodePool) -> bool:
    return len(counted_as(view, pool.name, ClaimState.ACTIVE, ClaimState.PENDING_DISRUPTION)) > (pool.replicas or 0)


def why_held(view: View, pool: NodePool) -> Obstacle:
    """Why a pool whose budget is open replaces no node."""
    if _is_oversized(view, pool):
        return in_pool(pool.name, "spec.replicas", "its pool counts more nodes than its replicas")
    if granted(view, pool, 1):
        return Obstacle("it waits its turn")
    return in_pool(pool.name, "spec.limits.nodes", f"no room for a replacement: {why_full(view, pool)}")
