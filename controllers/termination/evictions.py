"""The eviction queue, and the deadline after which it stops asking.

Upstream: node/termination/terminator/eviction.go. Up to v1.14 the drain pass sends the forced deletes itself.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import frozen

from controllers.cluster.pods import is_protected
from controllers.objects.kinds import CLAIMS, KARPENTER, PODS, View
from controllers.objects.machines import Condition, NodeClaim
from controllers.objects.remarks import Because, Says, Stalls
from controllers.objects.subresources import Evict
from controllers.objects.workloads import Pod
from explorer.runtime.controllers import Mirror, per_object, poll, timer
from explorer.runtime.kinds import Home, Kind
from explorer.runtime.plans import Plan, Stage, Tier, do, remember
from explorer.runtime.view import WORLD
from explorer.runtime.writes import Assign, Delete, Result, Status, Write


@frozen(cache_hash=True)
class Eviction:
    deadline_of: str | None
    """The claim whose deadline applies."""


EVICTIONS: Kind[Eviction] = Kind("queued eviction", Home.MEMORY, process=KARPENTER)
OUT_OF_GRACE: Kind[bool] = Kind("spent grace period", Home.WORLD, follows=CLAIMS)
"""Claims whose deadline is so near that their pods must start to shut down."""


def must_go(view: View, pod: Pod, eviction: Eviction) -> bool:
    """Whether the pod needs all the time that is left to the deadline."""
    claim = view[CLAIMS].get(eviction.deadline_of or "")
    if claim is None or claim.template.grace_seconds is None or pod.deleting:
        return False
    return pod.spec.grace_seconds >= claim.template.grace_seconds or claim.name in view[OUT_OF_GRACE]


def evict(view: View, pod: Pod) -> Iterator[Plan]:
    eviction = view[EVICTIONS].get(pod.name)
    if eviction is None or not pod.active:
        return
    if must_go(view, pod, eviction):
        because = Because("terminationGracePeriod overrides PDBs and do-not-disrupt")
        yield do(Delete(PODS, pod.name), then=_Answered(pod.name), facts=[because])
    elif is_protected(view, pod):
        yield do(facts=[Stalls(f"does not evict {pod.name}", "it has do-not-disrupt")])
    else:
        yield do(Evict(PODS, pod.name), then=_Answered(pod.name))


@frozen(cache_hash=True)
class _Answered(Stage):
    pod: str

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        if result.ok_or_gone:
            yield remember(Assign(EVICTIONS, self.pod, None))
        elif result.status is Status.REFUSED:
            yield do(facts=[Stalls(f"will try {self.pod} again", "nothing limits these retries")])


def drop_ended(view: View, name: str) -> Iterator[Write]:
    """The queue does nothing more for a pod that is terminating, finished or gone."""
    pod = view[PODS].get(name)
    if pod is None or not pod.active:
        yield Assign(EVICTIONS, name, None)


def spend_grace(view: View, claim: NodeClaim) -> Iterator[Plan]:
    if claim.has_deadline and not claim.has(Condition.INSTANCE_TERMINATING):
        yield remember(Assign(OUT_OF_GRACE, claim.name, True), facts=[Says(f"runs out for {claim.name}")])


MIRRORS = (Mirror(PODS, drop_ended, queued=False),)
EVICTION_QUEUE = per_object("eviction queue", KARPENTER, PODS, evict, poll(Tier.A_SECOND))
GRACE_TIMER = per_object("grace period", WORLD, CLAIMS, spend_grace, timer(Tier.MINUTES))
