"""The eviction queue, and the deadline after which it stops asking.

Upstream: node/termination/terminator/eviction.go. Left out: back-off, and a 409 from an eviction, after which releases
never queue that pod again.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import frozen

from dovetail.controllers.cluster.deadlines import OUT_OF_GRACE, is_out_of_time, time_left
from dovetail.controllers.cluster.pods import is_drainable, is_protected, pods_on
from dovetail.controllers.objects.kinds import ATTACHMENTS, CLAIMS, KARPENTER, PODS, View
from dovetail.controllers.objects.machines import NodeClaim
from dovetail.controllers.objects.parts import Part, Possibility
from dovetail.controllers.objects.possibilities import NODE_TEMPLATE_WRITES
from dovetail.controllers.objects.remarks import Because, Says, Stalls, in_workload, listed
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.subresources import Evict
from dovetail.controllers.objects.waits import tier_of
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.access import ANYTHING, DELETE
from dovetail.explorer.runtime.controllers import Informer, Trigger, per_object, poll, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, Stage, Tier, do, remember
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, Delete, Result, Status, Write


@frozen(cache_hash=True)
class Eviction:
    deadline_of: str | None
    """The claim whose deadline applies."""
    heeds_protection: bool = True
    """Up to v1.14 only the drain pass reads `do-not-disrupt`, so it comes too late for a pod that is queued."""
    passed_over: bool = False
    """Up to v1.14 a protected pod is not really queued. Once it loses its protection, it waits for the next pass."""


EVICTIONS: Kind[Eviction] = Kind("queued eviction", Home.MEMORY, process=KARPENTER)


def must_go(view: View, pod: Pod, eviction: Eviction) -> bool:
    return not pod.deleting and is_out_of_time(view, pod, view[CLAIMS].get(eviction.deadline_of or ""))


def force_out(pod: Pod, then: Stage | None = None) -> Plan:
    because = Because("terminationGracePeriod overrides PDBs and do-not-disrupt")
    return do(Delete(PODS, pod.name), then=then, facts=[because])


def evict(view: View, pod: Pod) -> Iterator[Plan]:
    eviction = view[EVICTIONS].get(pod.name)
    if eviction is None or not pod.active:
        return
    if must_go(view, pod, eviction):
        yield force_out(pod, then=_Answered(pod.name))
    elif eviction.heeds_protection and is_protected(view, pod):
        protection = in_workload(pod.spec.workload, "metadata.annotations", "it has do-not-disrupt")
        yield do(facts=[Stalls("does not evict {}", (protection,), subjects=[pod.name])])
    elif not eviction.passed_over:
        yield do(Evict(PODS, pod.name), then=_Answered(pod.name))


@frozen(cache_hash=True)
class _Answered(Stage):
    pod: str

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        if result.ok_or_gone:
            yield remember(Assign(EVICTIONS, self.pod, None))
        elif result.status is Status.REFUSED:
            yield do(facts=[Stalls("will try {} again", "nothing limits these retries", subjects=[self.pod])])


def drop_ended(view: View, name: str) -> Iterator[Write]:
    """The queue does nothing more for a pod that is terminating, finished or gone."""
    pod = view[PODS].get(name)
    if pod is None or not pod.active:
        yield Assign(EVICTIONS, name, None)


def _next_to_go(view: View, claim: NodeClaim) -> list[Pod]:
    """Of the pods that still have time to spare, those that take longest to shut down."""
    if not claim.has_deadline or claim.provider_id is None:
        return []
    running = (pod for pod in pods_on(view, claim.provider_id) if pod.active and is_drainable(pod))
    spared = [pod for pod in running if not must_go(view, pod, Eviction(claim.name))]
    longest = max((pod.spec.grace_seconds for pod in spared), default=None)
    return [pod for pod in spared if pod.spec.grace_seconds == longest]


def spend_grace(view: View, claim: NodeClaim) -> Iterator[Plan]:
    if pods := _next_to_go(view, claim):
        says = Says(
            f"runs out for {claim.name}", f"what is left is for {listed(pod.name for pod in pods)} to shut down"
        )
        yield remember(Assign(OUT_OF_GRACE, claim.name, pods[0].spec.grace_seconds), facts=[says])
    elif claim.has_deadline and time_left(view, claim) and view.where(ATTACHMENTS, "node", claim.provider_id):
        says = Says(f"runs out for {claim.name}", "its volumes are no longer waited for")
        yield remember(Assign(OUT_OF_GRACE, claim.name, 0), facts=[says])


def _grace_pace(view: View, claim: NodeClaim) -> Trigger:
    needed = max((pod.spec.grace_seconds for pod in _next_to_go(view, claim)), default=0)
    return timer(tier_of((time_left(view, claim) or 0) - needed))


def _has_grace_period(scenario: Scenario) -> bool:
    templates = [pool.template for pool in scenario.every_pool]
    templates += [node.dumped.claim.template for node in scenario.nodes if node.dumped and node.dumped.claim]
    return any(each.grace_seconds is not None for each in templates)


EVICTION_QUEUE = Part(
    controllers=(
        per_object(
            "eviction queue", KARPENTER, PODS, evict, poll(Tier.A_SECOND), watches=[CLAIMS], writes={PODS: [DELETE]}
        ),
    ),
    informers=(Informer(PODS, drop_ended, queued=False),),
    tables=(EVICTIONS,),
    enables=(),
    rank=80,
)
GRACE_TIMER = Part(
    controllers=(
        per_object(
            "grace period",
            WORLD,
            CLAIMS,
            spend_grace,
            _grace_pace,
            watches=[PODS, ATTACHMENTS],
            writes={OUT_OF_GRACE: ANYTHING},
        ),
    ),
    tables=(OUT_OF_GRACE,),
    needs=Possibility(_has_grace_period, NODE_TEMPLATE_WRITES),
    enables=(),
    owns_timers=True,
    rank=250,
)
