"""Pods are deleted from a node whose NoExecute taints they no longer tolerate. No PDB is asked.

Upstream: pkg/controller/tainteviction, the taint that pkg/controller/nodelifecycle puts on a node that is not Ready,
and the admission plug-in DefaultTolerationSeconds. Left out: the rate at which nodes are tainted.
"""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.objects.kinds import NODES, PODS, View
from dovetail.controllers.objects.labels import NO_EXECUTE, NOT_READY, Taint, Toleration
from dovetail.controllers.objects.parts import Part, Possibility
from dovetail.controllers.objects.possibilities import POD_SPEC_WRITES
from dovetail.controllers.objects.remarks import Because, Says
from dovetail.controllers.objects.scenario import NodeEvent, NodeEventKind, Scenario
from dovetail.controllers.objects.waits import tier_of
from dovetail.controllers.objects.workloads import Pod
from dovetail.controllers.world.machines import is_silent
from dovetail.explorer.runtime.access import CREATE, DELETE
from dovetail.explorer.runtime.controllers import Trigger, per_object, timer
from dovetail.explorer.runtime.plans import Plan, do
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Delete, patch

_NOT_READY = Taint(NOT_READY.key, NO_EXECUTE)
_DEFAULT_TOLERATION = Toleration(NOT_READY.key, NO_EXECUTE, seconds=300)
_STUCK_AFTER_SECONDS = 60
"""`IsStuckTerminating` in Karpenter's pkg/utils/pod."""


def _shortest_stay(view: View, pod: Pod) -> tuple[int, str] | None:
    """For how many seconds the pod may stay, and which taint says so. The first toleration of each taint counts."""
    node = view[NODES].get(pod.node or "")
    if node is None:
        return None
    taints = [each for each in node.taints if each.effect == NO_EXECUTE]
    if is_silent(view, node) and not pod.spec.is_daemon:
        taints.append(_NOT_READY)
    tolerations = (*pod.spec.tolerations, _DEFAULT_TOLERATION)
    used = ((next((each for each in tolerations if each.tolerates(taint)), None), taint) for taint in taints)
    return min(((each.seconds, taint.key) for each, taint in used if each and each.seconds is not None), default=None)


def evict(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.active and (stay := _shortest_stay(view, pod)):
        seconds, key = stay
        yield do(Delete(PODS, pod.name), facts=[Because(f"it tolerates the taint {key} for only {seconds} s")])


def _eviction_pace(view: View, pod: Pod) -> Trigger:
    seconds, _ = _shortest_stay(view, pod) or (0, "")
    return timer(tier_of(seconds))


def become_overdue(view: View, pod: Pod) -> Iterator[Plan]:
    node = view[NODES].get(pod.node or "")
    if pod.deleting and not pod.overdue and node is not None and is_silent(view, node):
        says = Says(f"runs out for {pod.name}", "no kubelet has stopped it, so a drain no longer waits for it")
        yield do(patch(PODS, pod.name, overdue=True), facts=[says])


def _overdue_pace(view: View, pod: Pod) -> Trigger:
    return timer(tier_of(pod.spec.grace_seconds + _STUCK_AFTER_SECONDS))


def _may_evict(scenario: Scenario) -> bool:
    tolerations = (each for workload in scenario.every_workload for each in workload.template.tolerations)
    return (
        any(not node.ready for node in scenario.nodes)
        or any(each.what is NodeEventKind.NOT_READY for each in scenario.actions(NodeEvent))
        or any(each.seconds is not None and not each.key.startswith("node.kubernetes.io/") for each in tolerations)
    )


TAINT_EVICTION = Part(
    controllers=(
        per_object("taint eviction", WORLD, PODS, evict, _eviction_pace, watches=[NODES], writes={PODS: [DELETE]}),
        per_object(
            "pod's grace period",
            WORLD,
            PODS,
            become_overdue,
            _overdue_pace,
            watches=[NODES],
            writes={PODS: ["overdue"]},
        ),
    ),
    needs=Possibility(_may_evict, {**POD_SPEC_WRITES, NODES: [CREATE, "ready"]}),
    enables=(),
)
