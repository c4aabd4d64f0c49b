"""Finalizing a Node. Each pass starts from the top, and goes as far as it can.

Upstream: node/termination/controller.go, and `Drain` in node/termination/terminator. Left out: errors from the
provider, and going on in the same pass when the claim has just gone.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from attrs import evolve, frozen

from dovetail.controllers.cluster.deadlines import OUT_OF_GRACE
from dovetail.controllers.cluster.pods import is_drainable, is_protected, pods_on
from dovetail.controllers.objects.behaviors import VersionDifference
from dovetail.controllers.objects.kinds import ATTACHMENTS, CLAIMS, INSTANCES, KARPENTER, NODES, PODS, View, claim_of
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.controllers.objects.launching import TERMINATE_FIELDS, terminate
from dovetail.controllers.objects.machines import Condition, Node, NodeClaim
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.remarks import Because, Says, Stalls, listed
from dovetail.controllers.objects.storage import attached_claims
from dovetail.controllers.objects.workloads import CRITICAL_PRIORITIES, Pod
from dovetail.controllers.termination.evictions import EVICTIONS, Eviction, force_out, must_go
from dovetail.explorer.runtime.access import ANYTHING, DELETE
from dovetail.explorer.runtime.controllers import per_object, poll, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.names import Version
from dovetail.explorer.runtime.plans import Effect, Plan, Stage, Tier, Together, do, remember
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, Delete, Result, Status, patch

MIN_DRAIN_TIME = VersionDifference(
    "minDrainTime", "A drain lasts a few seconds at least, so that pods which bind late are seen.", False, since="v1.10"
)
EVICTION_QUEUE_DECIDES = VersionDifference(
    "evictionQueueDecides",
    "The queue checks `do-not-disrupt` on each try and sends the forced deletes, and a pod that is forced out no "
    "longer holds back a later tier.",
    False,
    since="latest",
)


LONG_DRAINING: Kind[bool] = Kind("long drain", Home.WORLD, follows=CLAIMS)
"""Claims that have been draining for `MinDrainTime`."""


def finalize(view: View, node: Node) -> Iterator[Plan]:
    if not node.deleting or not node.finalizer:
        return
    claim = claim_of(view, node.name)
    effects: list[Effect] = [Delete(CLAIMS, claim.name)] if claim and not claim.deleting else []
    if not node.ready and node.name not in view[INSTANCES]:
        yield do(*effects, patch(NODES, node.name, finalizer=False), facts=[Because("its instance is gone")])
        return
    effects += _taint(view, node)
    # Upstream's delete does not refresh its copy of the claim, so a status patch in the same pass conflicts.
    lock = view.version(CLAIMS, claim.name) if claim else None
    drain = _Drain(
        node.name, claim, Version(CLAIMS, claim.name, current=False) if claim and not claim.deleting else lock
    )
    yield from [do(*effects, then=drain)] if effects else drain.resume(view, Result())


def _taint(view: View, node: Node) -> Iterator[Effect]:
    """The same patch labels the Node for load balancers, so it is sent even if the taint is there already."""
    changes: dict[str, Any] = {} if DISRUPTED in node.taints else {"taints": node.taints | {DISRUPTED}}
    if view.config.scenario.may_block_patches(NODES) and not node.excluded_from_balancers:
        changes["excluded_from_balancers"] = True
    if changes:
        yield patch(NODES, node.name, lock=view.version(NODES, node.name), **changes)


def drain_tier(pod: Pod) -> tuple[bool, bool]:
    """Ordinary pods, their DaemonSets', critical pods, theirs. Numeric priority plays no part."""
    return pod.spec.priority_class in CRITICAL_PRIORITIES, pod.spec.is_daemon


@frozen(cache_hash=True)
class _Drain(Stage):
    node: str
    claim: NodeClaim | None
    lock: Version | None

    pause_point = "list the Node's pods"

    def pauses_after(self, result: Result) -> bool:
        return result.ok

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        if not result.ok:
            return
        claim = self.claim
        waiting = [pod for pod in pods_on(view, self.node) if not pod.finished and is_drainable(pod)]
        if waiting or self._too_soon(view):
            yield self._drain(view, waiting)
        elif attached := self._awaited_volumes(view):
            waits = Stalls(f"waits for the volume of {{}} to detach from {self.node}", subjects=attached)
            drained = self._replace_conditions(claim, set()) if claim and claim.has(Condition.DRAINING) else ()
            yield do(*drained, facts=[waits])
        elif claim is None:
            yield do(patch(NODES, self.node, finalizer=False))
        else:
            yield do(terminate(self.node), then=_AfterTerminate(self))

    def _awaited_volumes(self, view: View) -> list[str]:
        """Not those of undrained pods, nor any once the deadline has come. Upstream: awaitVolumeDetachment."""
        attached = view.where(ATTACHMENTS, "node", self.node)
        if not attached or (self.claim and view[OUT_OF_GRACE].get(self.claim.name) == 0):
            return []
        staying = (pod for pod in pods_on(view, self.node) if not is_drainable(pod))
        return sorted(attached.keys() - {name for pod in staying for name in attached_claims(pod.spec)})

    def _too_soon(self, view: View) -> bool:
        claim = self.claim
        if claim is None or claim.has(Condition.INSTANCE_TERMINATING):
            return False
        return MIN_DRAIN_TIME(view) and claim.name not in view[LONG_DRAINING]

    def _drain(self, view: View, waiting: list[Pod]) -> Plan:
        """Force out the pods that the deadline leaves no time, and queue the first tier of the rest.

        A blocked pod holds back the later tiers. Up to v1.14 the pass sends the forced deletes itself.
        """
        eviction = Eviction(self.claim.name if self.claim and self.claim.has_deadline else None)
        forced = [pod for pod in waiting if must_go(view, pod, eviction)]
        others = [pod for pod in waiting if pod not in forced]
        queue_decides = EVICTION_QUEUE_DECIDES(view)
        first = min(map(drain_tier, others if queue_decides else waiting), default=None)
        chosen = [pod for pod in others if drain_tier(pod) == first]
        if queue_decides:
            queued, deletes = _queue(view, forced + chosen, eviction), []
        else:
            queued, deletes = _queue(view, chosen, Eviction(None)), [force_out(pod) for pod in forced]
        says = [Says(f"queues {listed(each.name for each in queued)} for eviction")] if queued else []
        effects = (*([Together(deletes)] if deletes else []), *self.status_patch({Condition.DRAINING}))
        return Plan(effects, at_once=queued, facts=tuple(says))

    def status_patch(self, conditions: set[Condition]) -> tuple[Effect, ...]:
        claim = self.claim
        if claim is None or claim.has(Condition.INSTANCE_TERMINATING) or conditions <= claim.conditions:
            return ()
        return self._replace_conditions(claim, conditions)

    def _replace_conditions(self, claim: NodeClaim, conditions: set[Condition]) -> tuple[Effect, ...]:
        return (
            patch(CLAIMS, claim.name, lock=self.lock, conditions=claim.conditions - {Condition.DRAINING} | conditions),
        )


def _queue(view: View, pods: list[Pod], eviction: Eviction) -> tuple[Assign, ...]:
    # The queue would only drop a terminating pod again, and that loop would keep time from passing.
    assigned = []
    for pod in (pod for pod in pods if not pod.deleting):
        queued = view[EVICTIONS].get(pod.name)
        held = is_protected(view, pod) and (queued is None or queued.heeds_protection)
        queue_decides = EVICTION_QUEUE_DECIDES(view)
        entry = evolve(eviction, heeds_protection=queue_decides or held, passed_over=held and not queue_decides)
        assigned += [Assign(EVICTIONS, pod.name, entry)] if entry != queued else []
    return tuple(assigned)


@frozen(cache_hash=True)
class _AfterTerminate(Stage):
    """The provider's call comes before the record of it."""

    drain: _Drain

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        release = [patch(NODES, self.drain.node, finalizer=False)] if result.status is Status.NOT_FOUND else []
        yield do(*self.drain.status_patch({Condition.INSTANCE_TERMINATING}), *release)


def outlast_minimum(view: View, claim: NodeClaim) -> Iterator[Plan]:
    if claim.has(Condition.DRAINING):
        yield remember(Assign(LONG_DRAINING, claim.name, True), facts=[Says(f"runs out for {claim.name}")])


TERMINATION = Part(
    controllers=(
        per_object(
            "termination",
            KARPENTER,
            NODES,
            finalize,
            poll(Tier.A_SECOND),
            watches=[CLAIMS, PODS, ATTACHMENTS],
            writes={
                CLAIMS: [DELETE, "conditions"],
                NODES: ["finalizer", "taints", "excluded_from_balancers"],
                PODS: [DELETE],
                INSTANCES: TERMINATE_FIELDS,
            },
        ),
    ),
    enables=(),
    rank=70,
)
MIN_DRAIN_TIMER = Part(
    controllers=(
        per_object(
            "minimum drain time", WORLD, CLAIMS, outlast_minimum, timer(Tier.SECONDS), writes={LONG_DRAINING: ANYTHING}
        ),
    ),
    tables=(LONG_DRAINING,),
    exists=lambda scenario: scenario.behaviors[MIN_DRAIN_TIME],
    enables=(),
    owns_timers=True,
    rank=230,
)
