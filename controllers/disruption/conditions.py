"""The Drifted and Consolidatable conditions. The disruption loop trusts them as cluster state shows them.

Upstream: nodeclaim/disruption, nodeclaim/podevents and nodepool/hash. Left out: instance types that vanish, and the
delay before a pool's hash annotation follows its template, unless a fault could keep it from ever doing so.
`consolidateAfter` counts from initialization at the earliest, or from the patch that set it; upstream counts from the
last pod event.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve, frozen

from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, KARPENTER, NODE_CLASSES, PODS, POOLS, View, claim_of
from dovetail.controllers.objects.machines import Condition, NodeClaim
from dovetail.controllers.objects.parts import Part, Possibility, Tables
from dovetail.controllers.objects.pools import NodePool, NodeTemplate
from dovetail.controllers.objects.possibilities import DISRUPTION
from dovetail.controllers.objects.remarks import Because, Says
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.waits import tier_of
from dovetail.controllers.objects.workloads import Pod
from dovetail.controllers.scheduling.drift import meets_requirements, node_class_drift
from dovetail.explorer.runtime.access import ANYTHING, CREATE
from dovetail.explorer.runtime.bounds import LOST_REPLY
from dovetail.explorer.runtime.controllers import Informer, Trigger, per_object, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Atomically, Plan, Reset, Stage, Tier, do, remember
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, Result, Write, patch


def update_conditions(view: View, claim: NodeClaim) -> Iterator[Plan]:
    pool = view[POOLS].get(claim.pool)
    if claim.deleting or pool is None:
        return
    conditions = set(claim.conditions - {Condition.DRIFTED, Condition.CONSOLIDATABLE})
    drift = why_drifted(view, claim, pool)
    if drift:
        conditions.add(Condition.DRIFTED)
    if is_consolidatable(claim, pool):
        conditions.add(Condition.CONSOLIDATABLE)
    if conditions != claim.conditions:
        write = patch(CLAIMS, claim.name, lock=view.version(CLAIMS, claim.name), conditions=frozenset(conditions))
        yield do(write, facts=[Because(drift)] if drift and not claim.has(Condition.DRIFTED) else [])


def why_drifted(view: View, claim: NodeClaim, pool: NodePool) -> str | None:
    if claim.machine is None or not claim.has(Condition.LAUNCHED):
        return None
    annotated = view[POOL_HASHES].get(pool.name) if view.config.scenario.may_block_patches(POOLS) else pool.template
    if annotated and _hashed(claim.template) != _hashed(annotated):
        return "its pool's template has changed"
    if not meets_requirements(pool, claim.machine.labels):
        return "it no longer meets its pool's requirements"
    instance = view[INSTANCES].get(claim.provider_id or "")
    node_class = view[NODE_CLASSES].get(claim.template.node_class)
    if instance and instance.drifted:
        return "the provider says so"
    if instance is None or node_class is None:
        return None
    launched = instance.revision or view.config.scenario.first_revision(node_class.name)
    return node_class_drift(claim.machine, launched, node_class)


def _hashed(template: NodeTemplate) -> object:
    """Upstream: `NodePool.Hash`. It takes lists as sets, and leaves requirements out."""
    rest = evolve(template, requirements=(), taints=(), startup_taints=())
    return rest, set(template.taints), set(template.startup_taints)


POOL_HASHES: Kind[NodeTemplate] = Kind("hash annotation", Home.WORLD, follows=POOLS)
"""The template that each pool's annotation was made from. A new claim's own is made from the current one."""


def annotate_hash(view: View, pool: NodePool) -> Iterator[Plan]:
    annotated = view[POOL_HASHES].get(pool.name)
    if annotated is None or _hashed(annotated) != _hashed(pool.template):
        yield do(patch(POOLS, pool.name), then=_Recorded(Atomically([Assign(POOL_HASHES, pool.name, pool.template)])))


def is_consolidatable(claim: NodeClaim, pool: NodePool) -> bool:
    if not pool.consolidates or not claim.has(Condition.INITIALIZED):
        return False
    return pool.consolidate_after == 0 or claim.quiet


SEEN_PODS: Kind[bool] = Kind("pod as last seen", Home.MEMORY, process=KARPENTER)
"""Whether each bound pod was active. An event handler gets this as the old object."""
POD_EVENTS: Kind[bool] = Kind("node with a pod event", Home.MEMORY, process=KARPENTER)
RECENT_EVENTS: Kind[bool] = Kind("recent pod event", Home.WORLD, follows=CLAIMS)
"""Upstream skips a pod event within ten seconds of the last. That shows only if `consolidateAfter` is shorter, so
only such claims are listed."""
POD_EVENT_INTERVAL_SECONDS = 10


def counts_as_event(pod: Pod) -> bool:
    return pod.node is not None and not pod.spec.is_daemon


def notice_pod(view: View, name: str) -> Iterator[Write]:
    """A pod event is a binding, or the start of a pod's end. After a restart, every bound pod is one."""
    pod = view[PODS].get(name)
    if pod is None or pod.node is None or not counts_as_event(pod):
        yield Assign(SEEN_PODS, name, None)
    elif view[SEEN_PODS].get(name) != pod.active:
        yield Assign(SEEN_PODS, name, pod.active)
        claim = claim_of(view, pod.node)
        if claim is not None and not claim.deleting and _wait_of(view, claim):
            yield Assign(POD_EVENTS, claim.name, True)


def forget_claim(view: View, name: str) -> Iterator[Write]:
    if name not in view[CLAIMS]:
        yield Assign(POD_EVENTS, name, None)


def _wait_of(view: View, claim: NodeClaim) -> int | None:
    pool = view[POOLS].get(claim.pool)
    return pool.consolidate_after if pool and pool.replicas is None else None


def record_pod_event(view: View, claim: NodeClaim) -> Iterator[Plan]:
    if claim.name not in view[POD_EVENTS]:
        return
    handled = Assign(POD_EVENTS, claim.name, None)
    if claim.name in view[RECENT_EVENTS]:
        yield remember(handled, facts=[Says(f"skips a pod event on {claim.name}", "the last is under 10 s old")])
        return
    brief = 0 < (_wait_of(view, claim) or 0) < POD_EVENT_INTERVAL_SECONDS
    recent = [Assign(RECENT_EVENTS, claim.name, True)] if brief else []
    updates = Atomically([handled, Reset(_QUIET, claim.name), *recent])
    yield do(patch(CLAIMS, claim.name, quiet=False), then=_Recorded(updates))


@frozen(cache_hash=True)
class _Recorded(Stage):
    """What follows from a patch that was made, even if its reply was lost. Upstream's retry then has nothing to do."""

    updates: Atomically

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        if result.ok or result.fault == LOST_REPLY:
            yield do(self.updates)


def end_interval(view: View, claim: NodeClaim) -> Iterator[Plan]:
    if claim.name in view[RECENT_EVENTS]:
        yield remember(Assign(RECENT_EVENTS, claim.name, None))


def grow_quiet(view: View, claim: NodeClaim) -> Iterator[Plan]:
    if claim.has(Condition.INITIALIZED) and not claim.quiet and not claim.deleting and _wait_of(view, claim):
        yield do(patch(CLAIMS, claim.name, quiet=True))


def _quiet_pace(view: View, claim: NodeClaim) -> Trigger:
    return timer(tier_of(_wait_of(view, claim) or 0))


def _pods_at_start(scenario: Scenario, cluster: Tables) -> Tables:
    return {SEEN_PODS: {name: True for name, pod in cluster[PODS].items() if counts_as_event(pod)}}


_QUIET = "consolidateAfter"
CONDITIONS = Part(
    controllers=(
        per_object(
            "claim conditions",
            KARPENTER,
            CLAIMS,
            update_conditions,
            watches=[POOLS, NODE_CLASSES],
            writes={CLAIMS: ["conditions"]},
        ),
    ),
    needs=DISRUPTION,
    enables=(),
    rank=170,
)
POOL_HASH = Part(
    controllers=(per_object("pool hash", KARPENTER, POOLS, annotate_hash, writes={POOLS: [], POOL_HASHES: ANYTHING}),),
    tables=(POOL_HASHES,),
    start=lambda _, cluster: {POOL_HASHES: {name: pool.template for name, pool in cluster[POOLS].items()}},
    exists=lambda scenario: scenario.may_block_patches(POOLS),
    enables=(),
    rank=165,
)
CONSOLIDATE_AFTER = Part(
    controllers=(
        per_object(
            "pod events",
            KARPENTER,
            CLAIMS,
            record_pod_event,
            watches=[POOLS],
            writes={CLAIMS: ["quiet"], RECENT_EVENTS: ANYTHING},
        ),
        per_object(
            "pod event interval", WORLD, CLAIMS, end_interval, timer(Tier.SECONDS), writes={RECENT_EVENTS: ANYTHING}
        ),
        per_object(_QUIET, WORLD, CLAIMS, grow_quiet, _quiet_pace, watches=[POOLS], writes={CLAIMS: ["quiet"]}),
    ),
    informers=(Informer(PODS, notice_pod, queued=False), Informer(CLAIMS, forget_claim, queued=False)),
    tables=(SEEN_PODS, POD_EVENTS, RECENT_EVENTS),
    start=_pods_at_start,
    needs=Possibility(
        lambda scenario: any(pool.consolidate_after and pool.replicas is None for pool in scenario.every_pool),
        {POOLS: [CREATE, "consolidate_after", "replicas"]},
    ),
    enables=(),
    owns_timers=True,
    rank=270,
)
