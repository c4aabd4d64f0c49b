"""How Karpenter counts the NodeClaims of a static pool.

Upstream: state/statenodepool.go. It counts dynamic pools too, but nothing reads those counts. Left out: the crash when
a reservation is released after the pool's last claim has gone. `keepPendingDisruption` follows the description of
kubernetes-sigs/karpenter#3251, and was not compared with its code.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum

from attrs import frozen

from dovetail.controllers.objects.behaviors import behavior
from dovetail.controllers.objects.kinds import KARPENTER, View
from dovetail.controllers.objects.machines import Condition, NodeClaim
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.remarks import Fields, Phrase
from dovetail.controllers.objects.resources import NODES, ONE
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.writes import Assign, Write

KEEP_PENDING_DISRUPTION = behavior(
    "keepPendingDisruption",
    "In a static pool, a NodeClaim with a DisruptionReason is not counted as active, so its replacement is not "
    "taken for a node too many. Proposed in kubernetes-sigs/karpenter#3251.",
)


class ClaimState(StrEnum):
    ACTIVE = "active"
    PENDING_DISRUPTION = "pending disruption"
    DELETING = "deleting"


@frozen(cache_hash=True)
class Counted:
    pool: str
    state: ClaimState

    @staticmethod
    def trace_lines(name: str, before: Counted | None, after: Counted | None) -> Iterator[Phrase]:
        if before and after:
            yield Phrase(f"counts {name} as {after.state} in {after.pool}", None, after.state is ClaimState.DELETING)
        elif after and after.state is not ClaimState.ACTIVE:
            yield Phrase(f"counts {name} as {after.state} in {after.pool}", "it had dropped out of the count")

    def trace_fields(self) -> Fields:
        return {"counted as": self.state}


COUNTED: Kind[Counted] = Kind("static claim", Home.MEMORY, process=KARPENTER)
RESERVED: Kind[int] = Kind("reserved nodes", Home.MEMORY, process=KARPENTER)
"""The places under `limits.nodes` that creates in progress hold: in a static pool, or by `claimCreation: reserved`."""


def is_counted(view: View, pool: str) -> bool:
    """Whether the pool is static, or a controller could make a static one of its name."""
    return view.config.counts_every_pool or pool in view.config.scenario.static_pools


def counted_as(view: View, pool: str, *states: ClaimState) -> list[str]:
    """Upstream: `GetNodeCount`."""
    return [name for name, each in view[COUNTED].items() if each.pool == pool and each.state in states]


def mark(view: View, pool: str, claim: str, state: ClaimState) -> list[Write]:
    """Upstream: `MarkNodeClaimActive`, `MarkNodeClaimPendingDisruption` and `MarkNodeClaimDeleting`.

    None asks whether the claim exists. One that is marked after the informer has seen it go is counted for good.
    """
    return [Assign(COUNTED, claim, Counted(pool, state))] if is_counted(view, pool) else []


def recount(view: View, claim: NodeClaim, *, leaving: bool) -> Counted:
    """Upstream: `UpdateNodeClaim`. It overwrites a pending disruption, and a deleting claim that never launched."""
    if leaving:
        return Counted(claim.pool, ClaimState.DELETING)
    kept = claim.has(Condition.DISRUPTION_REASON) and KEEP_PENDING_DISRUPTION(view)
    return Counted(claim.pool, ClaimState.PENDING_DISRUPTION if kept else ClaimState.ACTIVE)


def forget(view: View, pool: str, claim: str) -> Iterator[Write]:
    """Upstream: `Cleanup`. With a pool's last active or deleting claim go its pending ones and its reservations."""
    yield Assign(COUNTED, claim, None)
    if set(counted_as(view, pool, ClaimState.ACTIVE, ClaimState.DELETING)) <= {claim}:
        yield from (Assign(COUNTED, name, None) for name in counted_as(view, pool, ClaimState.PENDING_DISRUPTION))
        yield Assign(RESERVED, pool, None)


def granted(view: View, pool: NodePool, wanted: int) -> int:
    """The decision of `ReserveNodeCount`. A claim holds its place until it is gone."""
    if NODES not in pool.limits:
        return wanted
    taken = len(counted_as(view, pool.name, *ClaimState)) + view[RESERVED].get(pool.name, 0)
    return max(min(wanted, pool.limits[NODES] // ONE - taken), 0)


def reserve(view: View, pool: NodePool, number: int) -> tuple[Write, ...]:
    """Without a limit nothing reads the reservations, and those that leak would grow without bound."""
    return (Assign(RESERVED, pool.name, view[RESERVED].get(pool.name, 0) + number),) if NODES in pool.limits else ()


def release(view: View, pool: str) -> Write:
    """Upstream: `ReleaseNodeCount`."""
    return Assign(RESERVED, pool, max(view[RESERVED].get(pool, 0) - 1, 0) or None)


def why_full(view: View, pool: NodePool) -> str:
    claims, reserved = len(counted_as(view, pool.name, *ClaimState)), view[RESERVED].get(pool.name, 0)
    held = f" and {reserved} reserved" if reserved else ""
    return f"limits.nodes is {pool.limits[NODES] // ONE}, with {claims} counted{held}"
