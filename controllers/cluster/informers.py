"""Filling cluster state from the cache, one object at a time.

Upstream: state/informer, and `UpdateNodeClaim`, `UpdateNode` and `UpdatePod` in state/cluster.go.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from attrs import evolve

from dovetail.controllers.cluster import pool_state
from dovetail.controllers.cluster.pods import pods_on
from dovetail.controllers.cluster.pool_state import COUNTED, Counted
from dovetail.controllers.cluster.state import (
    BINDINGS,
    HAS_SYNCED,
    KNOWN_CLAIMS,
    STATE_NODES,
    Binding,
    KnownClaim,
    StateNode,
)
from dovetail.controllers.objects.behaviors import VersionDifference
from dovetail.controllers.objects.kinds import CLAIMS, KARPENTER, NODES, PODS, View
from dovetail.controllers.objects.machines import Condition, NodeClaim
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.possibilities import STATIC_POOLS
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.scheduling.limits import NODE_LIMIT_IN_SCHEDULER
from dovetail.explorer.runtime.controllers import Informer, per_object, poll, singleton, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, Tier, remember
from dovetail.explorer.runtime.values import Bag
from dovetail.explorer.runtime.writes import Assign, Write

MERGES_REQUEUES = VersionDifference(
    "mergesRequeues",
    "An event takes the place of a pending requeue, so the informer never comes back to a claim that has gone.",
    False,
    since="v1.13",
)
REVISITS: Kind[str] = Kind("claim to visit again", Home.MEMORY, process=KARPENTER)
"""The informer's requeues, but only of claims that it has seen before their creator has entered them."""


def refresh_claim(view: View, name: str) -> Iterator[Write]:
    claim = view[CLAIMS].get(name)
    known = view[KNOWN_CLAIMS].get(name)
    provider_id = claim.provider_id if claim else None
    if known and known.provider_id and (claim is None or provider_id not in (None, known.provider_id)):
        former = view[STATE_NODES][known.provider_id]
        yield Assign(STATE_NODES, former.name, evolve(former, claim=None) if former.node else None)
    if claim and provider_id:
        state = view[STATE_NODES].get(provider_id, StateNode(provider_id))
        yield Assign(STATE_NODES, provider_id, _stamped(view, evolve(state, claim=claim), "claim"))
    if claim and not (known or provider_id or MERGES_REQUEUES(view)):
        yield Assign(REVISITS, name, name)
    yield Assign(KNOWN_CLAIMS, name, claim and KnownClaim(claim.pool, provider_id))
    if claim and pool_state.is_counted(view, claim.pool):
        yield Assign(COUNTED, name, _counted(view, claim))
    elif claim is None and known and pool_state.is_counted(view, known.pool):
        yield from pool_state.forget(view, known.pool, name)


def _counted(view: View, claim: NodeClaim) -> Counted:
    state = view[STATE_NODES].get(claim.provider_id, StateNode(claim.provider_id)) if claim.provider_id else None
    return pool_state.recount(view, claim, leaving=state is not None and evolve(state, claim=claim).leaving)


def refresh_node(view: View, name: str) -> Iterator[Write]:
    node, charged = view[NODES].get(name), view.where(BINDINGS, "node", name)
    state = view[STATE_NODES].get(name, StateNode(name))
    if node is not None:
        state = evolve(state, left_behind=Bag())
    elif state.node and not state.deleted:
        state = evolve(state, left_behind=Bag(each.spec for each in charged.values()))
    updated = _stamped(view, evolve(state, node=node), "node") if node or state.claim else None
    yield Assign(STATE_NODES, name, updated)
    # A Node's pods are listed afresh from the cache.
    yield from (Assign(BINDINGS, pod, None) for pod in charged)
    if node is not None:
        for pod in pods_on(view, name):
            if not pod.finished:
                yield Assign(BINDINGS, pod.name, Binding(name, pod.spec))


def refresh_pod(view: View, name: str) -> Iterator[Write]:
    pod = view[PODS].get(name)
    if pod is None or pod.finished:
        yield Assign(BINDINGS, name, None)
    elif pod.node is not None and (state := view[STATE_NODES].get(pod.node)) and state.node:
        yield Assign(BINDINGS, name, Binding(pod.node, pod.spec))


def _stamped(view: View, state: StateNode, refreshed: str) -> StateNode:
    """Track where `nodes: 1` is written. Before v1.11 the scheduler sees it only if usage accounting left it behind.

    Accounting writes it into whatever map `Capacity` returns. That is a stored object's own map, except while a claim
    has a Node that is not initialized: then it is a copy, and a stamp lasts only until its object is refreshed.
    """
    if NODE_LIMIT_IN_SCHEDULER(view) or (state.initialized and state.claim):
        return evolve(state, stamp=None)
    if state.node is None:
        return evolve(state, stamp="claim")
    if state.claim is None:
        return evolve(state, stamp="node")
    return evolve(state, stamp=None) if state.stamp == refreshed else state


def finish_first_sync(view: View) -> Iterator[Plan]:
    """Upstream: the first half of `Synced`, which waits until every cached claim and Node is known by name."""
    if not view[HAS_SYNCED]:
        known, states = view[KNOWN_CLAIMS], view[STATE_NODES]
        claims_known = all(name in known and known[name].provider_id for name in view[CLAIMS])
        if claims_known and all(name in states and states[name].node for name in view[NODES]):
            yield remember(Assign(HAS_SYNCED, "", True))


def revisit(view: View, claim: NodeClaim) -> Iterator[Plan]:
    """The informer copies each claim again every minute. That mends an entry which a slow creator has overwritten."""
    known = view[KNOWN_CLAIMS].get(claim.name)
    if claim.provider_id and known and not known.provider_id:
        yield remember(*refresh_claim(view, claim.name), facts=[Says(f"sees that {claim.name} has launched")])


def recount(view: View, claim: NodeClaim) -> Iterator[Plan]:
    """The informer's requeue, a minute after a claim's last write, overwrites any mark in a static pool's count."""
    if pool_state.is_counted(view, claim.pool) and claim.name in view[COUNTED]:
        yield remember(Assign(COUNTED, claim.name, _counted(view, claim)))


_READ = frozenset({Condition.DRIFTED, Condition.CONSOLIDATABLE, Condition.INSTANCE_TERMINATING})
"""Every condition that some controller reads of `StateNode.claim`."""


def _as_read(state: StateNode) -> StateNode:
    """Without the parts of its claim that controllers read only from the cache."""
    claim = state.claim and evolve(state.claim, conditions=state.claim.conditions & _READ, has_deadline=False)
    return evolve(state, claim=claim)


def _transforms(scenario: Scenario) -> dict[Kind[Any], Callable[[Any], Any]]:
    """Empty if a late copy of a claim could overwrite a static pool's count or a stamp, or be read by a plug-in."""
    stamps = "nodes" in scenario.limited_resources and not scenario.behaviors[NODE_LIMIT_IN_SCHEDULER]
    return {} if scenario.static_pools or stamps or scenario.registry.plugins else {STATE_NODES: _as_read}


CLUSTER_STATE = Part(
    controllers=(
        singleton("first sync", KARPENTER, finish_first_sync, watches=[CLAIMS, NODES]),
        per_object("cluster state", KARPENTER, CLAIMS, revisit, poll(Tier.A_BOOT)),
    ),
    informers=(Informer(CLAIMS, refresh_claim), Informer(NODES, refresh_node), Informer(PODS, refresh_pod)),
    tables=(STATE_NODES, KNOWN_CLAIMS, BINDINGS, HAS_SYNCED, pool_state.RESERVED, COUNTED),
    transforms=_transforms,
    start=lambda _scenario, _cluster: {HAS_SYNCED: {"": True}},
    enables=(),
    rank=60,
)
RECOUNT = Part(
    controllers=(per_object("cluster state's count", KARPENTER, CLAIMS, recount, timer(Tier.A_MINUTE_OR_SO)),),
    needs=STATIC_POOLS,
    enables=(),
    rank=280,
)
