"""Bringing a static pool up to its `replicas`. No pod and no simulation plays a part.

Upstream: `Reconcile` in static/provisioning, and `NewNodeClaimTemplate` in provisioning/scheduling. This and
`scale_down` act as soon as the count is off. Upstream's wake when `replicas` changes or a claim comes or goes, and
otherwise each minute, so they can miss a count that is only briefly wrong.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve

from dovetail.controllers.cluster.pool_state import ClaimState, counted_as, granted, reserve, why_full
from dovetail.controllers.cluster.state import HAS_SYNCED
from dovetail.controllers.objects.behaviors import FeatureGate
from dovetail.controllers.objects.kinds import CLAIMS, KARPENTER, NODE_CLASSES, POOLS, View
from dovetail.controllers.objects.launching import offers
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.possibilities import STATIC_POOLS
from dovetail.controllers.objects.remarks import Says, Stalls, counted, listed
from dovetail.controllers.provisioning.creation import ClaimRequest, create_claims
from dovetail.controllers.provisioning.provider import offerings_for, shortages, still_on_offer
from dovetail.controllers.scheduling.claims import template_request
from dovetail.explorer.runtime.access import CREATE
from dovetail.explorer.runtime.controllers import CONDITION, Trigger, per_object, poll
from dovetail.explorer.runtime.plans import Plan, Tier, do

STATIC_CAPACITY = FeatureGate(
    "StaticCapacity",
    "Off by default upstream. It changes nothing without a static pool, and whoever has one has turned it on.",
    True,
)


def claim_request_for(view: View, pool: NodePool) -> ClaimRequest:
    """A claim that is the pool's template, and leaves the choice of a type to the provider."""
    offered = offerings_for(view, pool.template)
    return ClaimRequest(pool.name, pool.template, template_request(pool, offered.types, offered.zones))


def knows_every_claim(view: View) -> bool:
    """Only the first sync is waited for. A claim that has not launched holds back no static pool after that."""
    return bool(view[HAS_SYNCED])


def scale_up(view: View, pool: NodePool) -> Iterator[Plan]:
    if pool.replicas is None or not pool.ready or not knows_every_claim(view):
        return
    active = counted_as(view, pool.name, ClaimState.ACTIVE)
    if len(active) + len(counted_as(view, pool.name, ClaimState.PENDING_DISRUPTION)) >= pool.replicas:
        return
    number = granted(view, pool, pool.replicas - len(active))
    if not number:
        yield do(facts=[Stalls(f"adds no node to {pool.name}", why_full(view, pool))])
        return
    says = Says(
        f"plans {counted(number, 'node')} in {pool.name}",
        f"replicas is {pool.replicas}, and it counts {listed(active) or 'no claim'} as active",
    )
    creation = create_claims(view, [claim_request_for(view, pool)] * number)
    yield evolve(creation, at_once=reserve(view, pool, number), facts=(says,))


def _pace(view: View, pool: NodePool) -> Trigger:
    """With nothing on offer, claims are created and refused without a break. That must not keep time from passing."""
    request = still_on_offer(view, pool.template, claim_request_for(view, pool).request)
    offered = offers(view.config, pool.name, request, shortages(view))
    return CONDITION if any(offered) else poll(Tier.A_BOOT)


SCALE_UP = Part(
    controllers=(
        per_object(
            "static provisioning",
            KARPENTER,
            POOLS,
            scale_up,
            _pace,
            watches=[CLAIMS, NODE_CLASSES],
            writes={CLAIMS: [CREATE]},
        ),
    ),
    exists=lambda scenario: scenario.behaviors[STATIC_CAPACITY],
    needs=STATIC_POOLS,
    enables=(),
    rank=290,
)
