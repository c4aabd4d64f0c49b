"""Bringing a static pool down to its `replicas`. No budget applies, and the sync gate is not consulted.

Upstream: `Reconcile` and `getDeprovisioningCandidates` in static/deprovisioning. Left out: the discount on a node's
cost as it nears expiry.
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import groupby

from attrs import frozen

from dovetail.controllers.cluster.pods import is_protected, pods_on
from dovetail.controllers.cluster.pool_state import COUNTED, ClaimState, counted_as, mark
from dovetail.controllers.cluster.state import KNOWN_CLAIMS, STATE_NODES, StateNode
from dovetail.controllers.disruption.candidates import eviction_cost, prefixes
from dovetail.controllers.objects.behaviors import VersionDifference
from dovetail.controllers.objects.kinds import CLAIMS, KARPENTER, PODS, POOLS, View
from dovetail.controllers.objects.machines import Condition
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.possibilities import NODE_REMOVAL, STATIC_POOLS
from dovetail.controllers.objects.remarks import Says, counted, listed
from dovetail.controllers.objects.resources import NODES
from dovetail.controllers.provisioning.static import STATIC_CAPACITY
from dovetail.explorer.runtime.access import DELETE
from dovetail.explorer.runtime.controllers import per_object
from dovetail.explorer.runtime.plans import Atomically, Plan, Stage, Together, do, remember
from dovetail.explorer.runtime.writes import Delete, Result, patch

DROPS_UNLAUNCHED_FIRST = VersionDifference(
    "dropsUnlaunchedFirst",
    "A static pool that scales down deletes the claims that have not launched.",
    False,
    since="v1.8",
)


def scale_down(view: View, pool: NodePool) -> Iterator[Plan]:
    if pool.replicas is None:
        return
    active = counted_as(view, pool.name, ClaimState.ACTIVE)
    surplus = len(active) - pool.replicas
    if surplus <= 0:
        return
    says = Says(f"finds {counted(surplus, 'node')} too many in {pool.name}", _account(view, pool, active))
    # Without a limit a second stranded entry changes nothing, and a loop would add them without bound.
    stranded = (name for name in counted_as(view, pool.name, ClaimState.DELETING) if name not in view[KNOWN_CLAIMS])
    may_strand = NODES in pool.limits or not any(stranded)
    for chosen in view.config.enough_of(prefixes(_ranked(view, pool), surplus)):
        deletes = (do(Delete(CLAIMS, each), then=_MarkDeleting(pool.name, each, may_strand)) for each in chosen)
        if chosen:
            yield do(Together(deletes), facts=[says])


@frozen(cache_hash=True)
class _MarkDeleting(Stage):
    """A claim with no finalizer goes at once, so the mark races with the informer. If it loses, its entry stays."""

    pool: str
    claim: str
    may_strand: bool

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        # The model's informer has run by now. A mark that came before it is one that skips an entry which has gone.
        early = patch(COUNTED, self.claim, state=ClaimState.DELETING)
        if result.ok:
            yield remember(early)
        if result.ok_or_gone:
            yield do(Atomically(mark(view, self.pool, self.claim, ClaimState.DELETING) if self.may_strand else [early]))


def _ranked(view: View, pool: NodePool) -> list[list[str]]:
    """The claims in the order in which they go, with ties together."""
    unlaunched = []
    if DROPS_UNLAUNCHED_FIRST(view):
        own = (claim for claim in view[CLAIMS].values() if claim.pool == pool.name)
        unlaunched = [claim.name for claim in own if claim.provider_id is None and not claim.deleting]
    states = (each for each in view[STATE_NODES].values() if each.pool == pool.name and not each.leaving)
    worth = {state.claim.name: _worth(view, state) for state in states if state.claim}
    return [unlaunched, *(list(tied) for _, tied in groupby(sorted(worth, key=worth.__getitem__), worth.__getitem__))]


def _worth(view: View, state: StateNode) -> tuple[bool, bool, Fraction]:
    """Empty nodes go first, and those with a do-not-disrupt pod last. Otherwise the cheapest to empty does."""
    pods = pods_on(view, state.name) if state.node else []
    protected = any(is_protected(view, pod) for pod in pods)
    if not protected and all(pod.spec.is_daemon for pod in pods):
        return False, False, Fraction()
    return True, protected, sum((eviction_cost(pod.spec) for pod in pods), Fraction())


def _account(view: View, pool: NodePool, active: list[str]) -> str:
    account = f"replicas is {pool.replicas}, and it counts {listed(active)} as active"
    claims = view[CLAIMS]
    if reset := [name for name in active if name in claims and claims[name].has(Condition.DISRUPTION_REASON)]:
        return f"{account}; {listed(reset)} is being disrupted, but a watch event made it active again"
    return account


SCALE_DOWN = Part(
    controllers=(
        per_object(
            "static deprovisioning", KARPENTER, POOLS, scale_down, watches=[CLAIMS, PODS], writes={CLAIMS: [DELETE]}
        ),
    ),
    exists=lambda scenario: scenario.behaviors[STATIC_CAPACITY],
    needs=STATIC_POOLS,
    enables=(NODE_REMOVAL,),
    rank=300,
)
