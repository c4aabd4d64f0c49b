"""Which unbound pods Karpenter launches for, under each policy for a scheduler's nominations.

Upstream: `IsProvisionable` in pkg/utils/pod/scheduling.go, and `GetPendingPods` in provisioning/provisioner.go.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from attrs import evolve

from dovetail.controllers.objects.kinds import KARPENTER, PODS, View
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.possibilities import OTHER_SCHEDULERS
from dovetail.controllers.objects.remarks import Obstacle, Says, in_workload
from dovetail.controllers.objects.schedulers import PodScheduler, scheduler_of
from dovetail.controllers.objects.storage import with_current_volumes
from dovetail.controllers.objects.workloads import Pod, Unplaced
from dovetail.controllers.provisioning.validation import rejection
from dovetail.explorer.runtime.controllers import Informer, per_object, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, Tier, remember
from dovetail.explorer.runtime.writes import Assign, Write

SETTLED: Kind[bool] = Kind("settled nominee", Home.MEMORY, process=KARPENTER)
"""The nominees whose wait is over. A later nomination of the same pod does not start it again."""


def pending_pods(view: View) -> list[Pod]:
    return [pod for pod in refused_pods(view) if why_overlooked(view, pod) is None]


def refused_pods(view: View) -> Iterable[Pod]:
    return view.select(PODS, _if_refused).values()


def _if_refused(pod: Pod) -> Pod | None:
    return pod if pod.node is None and pod.unplaced and not pod.spec.is_daemon else None


def policy_for(view: View, pod: Pod) -> str:
    """kube-scheduler's nominations are always trusted."""
    return scheduler_of(view, pod).nomination_policy(view.config.scenario.behaviors)


def why_overlooked(view: View, pod: Pod) -> Obstacle | None:
    """Why Karpenter launches nothing for a pod that its scheduler could not bind. None if it would."""
    if invalid := rejection(pod.spec):
        by_selector = rejection(evolve(pod.spec, required_nodes=(), preferred_nodes=()))
        path = "spec.nodeSelector" if by_selector else "spec.affinity.nodeAffinity"
        return in_workload(pod.spec.workload, path, invalid)
    for volume in with_current_volumes(view, pod).spec.volumes:
        if volume.blocker:
            return in_workload(pod.spec.workload, "spec.volumes", volume.blocker)
    held = hidden_by_reason(view, pod) or (held_by_nomination(view, pod) if pod.nominated else None)
    return Obstacle(held, pod.spec.workload) if held else None


def hidden_by_reason(view: View, pod: Pod) -> str | None:
    if pod.unplaced is Unplaced.SCHEDULABLE and policy_for(view, pod) != "settle":
        return "Volcano's reason is Schedulable, and only Unschedulable counts"
    return None


def held_by_nomination(view: View, pod: Pod) -> str | None:
    match policy_for(view, pod):
        case "ignored":
            return None
        case "victimGate":
            seen = any(each.node == pod.nominated and each.deleting for each in view[PODS].values())
            return None if seen else f"nominated to {pod.nominated}, where no pod is terminating"
        case "settle":
            return None if pod.name in view[SETTLED] else f"the nomination to {pod.nominated} has yet to settle"
    return f"nominated to {pod.nominated}, and so taken as served"


def settle(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.node is None and pod.nominated and policy_for(view, pod) == "settle" and pod.name not in view[SETTLED]:
        yield remember(Assign(SETTLED, pod.name, True), facts=[Says(f"runs out for {pod.name}")])


def forget_settled(view: View, name: str) -> Iterator[Write]:
    pod = view[PODS].get(name)
    if pod is None or pod.node is not None:
        yield Assign(SETTLED, name, None)


SETTLE_TIMER = Part(
    controllers=(per_object("settle wait", KARPENTER, PODS, settle, timer(Tier.SECONDS)),),
    informers=(Informer(PODS, forget_settled, queued=False),),
    tables=(SETTLED,),
    exists=lambda scenario: any(
        each.nomination_policy(scenario.behaviors) == "settle" for each in scenario.registry.all(PodScheduler)
    ),
    needs=OTHER_SCHEDULERS,
    enables=(),
    rank=320,
)
