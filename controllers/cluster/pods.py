"""How Karpenter classifies pods.

Upstream: pkg/utils/pod/scheduling.go and pkg/utils/pdb. Left out: mirror pods.
"""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.objects.behaviors import VersionDifference
from dovetail.controllers.objects.kinds import PDBS, PODS, WORKLOADS, View
from dovetail.controllers.objects.labels import DISRUPTED, untolerated
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.possibilities import some_pod
from dovetail.controllers.objects.remarks import Obstacle, Says, in_workload, listed
from dovetail.controllers.objects.subresources import disruptions_allowed, owner_without_scale
from dovetail.controllers.objects.waits import tier_of
from dovetail.controllers.objects.workloads import Owner, Pod, PodDisruptionBudget, Share
from dovetail.explorer.runtime.access import ANYTHING
from dovetail.explorer.runtime.controllers import Trigger, per_object, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, remember
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign

TIMED_DO_NOT_DISRUPT = VersionDifference(
    "timedDoNotDisrupt", "A pod's `do-not-disrupt` may be a duration.", False, since="v1.12"
)


OUTLIVED: Kind[bool] = Kind("outlived protection", Home.WORLD, follows=PODS)
"""Pods that are older than the duration in their `do-not-disrupt`."""


def pods_on(view: View, node: str) -> list[Pod]:
    return list(view.where(PODS, "node", node).values())


def is_reschedulable(pod: Pod) -> bool:
    # A StatefulSet replaces a pod only once it is gone, so room is kept for one that is terminating.
    return (pod.active or (pod.deleting and pod.spec.owner is Owner.STATEFUL_SET)) and not pod.spec.is_daemon


def is_drainable(pod: Pod) -> bool:
    return not pod.overdue and bool(untolerated([DISRUPTED], pod.spec.tolerations))


def is_protected(view: View, pod: Pod) -> bool:
    """Whether `do-not-disrupt` is in force."""
    timed = pod.spec.protected_seconds is not None and TIMED_DO_NOT_DISRUPT(view)
    return pod.active and (pod.spec.do_not_disrupt or (timed and pod.name not in view[OUTLIVED]))


def _budgets_over(view: View, pod: Pod) -> list[PodDisruptionBudget]:
    """The PDBs that an eviction of this pod would have to pass."""
    if not pod.active or not is_drainable(pod) or is_protected(view, pod):
        return []
    budgets = [budget for budget in view[PDBS].values() if budget.covers(pod.spec)]
    return [] if len(budgets) == 1 and budgets[0].always_evicts_unready and not pod.ready else budgets


def eviction_blocker(view: View, pod: Pod) -> Obstacle | None:
    """Why the pod cannot be evicted just now. The test is per pod, and reserves nothing."""
    workload = pod.spec.workload
    if is_protected(view, pod):
        return in_workload(workload, "metadata.annotations", f"{workload} has do-not-disrupt")
    budgets = _budgets_over(view, pod)
    if len(budgets) > 1:
        message = f"{workload} is under {len(budgets)} PDBs: {listed(each.name for each in budgets)}"
        return Obstacle(message, f"PodDisruptionBudget/{max(each.name for each in budgets)}", "spec.selector")
    for budget in (each for each in budgets if view.derived(_allows_none, each)):
        message = f"PDB {budget.name} allows no eviction of {workload}"
        if owner := owner_without_scale(budget, view[PODS].values(), view[WORKLOADS]):
            message += f", as it selects a pod of {owner}, which has no replica count"
        return Obstacle(message, f"PodDisruptionBudget/{budget.name}", budget.bound_field)
    return None


def _allows_none(view: View, budget: PodDisruptionBudget) -> bool:
    return disruptions_allowed(budget, view) == 0


def needs_new_home(view: View, pod: Pod) -> bool:
    """`IsCurrentlyReschedulable`: no capacity is launched for a pod that can never be evicted."""
    if not is_reschedulable(pod) or is_protected(view, pod):
        return False
    budgets = _budgets_over(view, pod)
    return len(budgets) < 2 and not any(map(_never_allows, budgets))


def _never_allows(budget: PodDisruptionBudget) -> bool:
    none_unavailable = budget.max_unavailable is not None and budget.max_unavailable.number == 0
    return none_unavailable or budget.min_available == Share(100, percent=True)


def _outlive(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.node is not None and not pod.spec.do_not_disrupt and is_protected(view, pod):
        yield remember(Assign(OUTLIVED, pod.name, True), facts=[Says(f"ends the do-not-disrupt period of {pod.name}")])


def _protection_pace(view: View, pod: Pod) -> Trigger:
    return timer(tier_of(pod.spec.protected_seconds or 0))


PROTECTION_TIMER = Part(
    controllers=(per_object("protection timer", WORLD, PODS, _outlive, _protection_pace, writes={OUTLIVED: ANYTHING}),),
    tables=(OUTLIVED,),
    needs=some_pod(lambda pod: pod.protected_seconds),
    enables=(),
    owns_timers=True,
    rank=260,
)
