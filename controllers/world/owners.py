"""The controllers that own pods. A new template applies to new pods only: rollouts are left out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dovetail.controllers.objects.kinds import CLAIMS, NODES, PODS, REPLICA, WORKLOADS, View
from dovetail.controllers.objects.labels import CORDONED, NOT_READY, PREFER_NO_SCHEDULE, Taint, selects, untolerated
from dovetail.controllers.objects.machines import Node
from dovetail.controllers.objects.parts import Part, Possibility
from dovetail.controllers.objects.remarks import Because
from dovetail.controllers.objects.resources import total
from dovetail.controllers.objects.workloads import Owner, Pod, PodSpec, Workload
from dovetail.explorer.runtime.access import CREATE, DELETE
from dovetail.explorer.runtime.controllers import per_object
from dovetail.explorer.runtime.plans import Plan, do
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Delete, create


def keep_replicas(view: View, workload: Workload) -> Iterator[Plan]:
    """Create or delete one pod at a time."""
    template = workload.template
    own = [pod for pod in view[PODS].values() if pod.spec.workload == workload.name]
    if template.is_daemon:
        yield from _cover_nodes(view, template, own)
        return
    active = [pod for pod in own if pod.active]
    # A StatefulSet reuses a pod's name, so it must wait until the old pod is gone.
    present = own if template.owner is Owner.STATEFUL_SET else active
    if len(present) < workload.replicas and (not workload.ordered or all(pod.ready and pod.active for pod in own)):
        yield do(create(PODS, Pod("", template), family=REPLICA))
    elif len(active) > workload.replicas:
        least = min(map(_worth, active))
        # A StatefulSet drops its highest ordinal, which could be any of them.
        any_may_go = template.owner is Owner.STATEFUL_SET
        yield from (do(Delete(PODS, pod.name)) for pod in active if any_may_go or _worth(pod) == least)


def _worth(pod: Pod) -> tuple[bool, bool, int]:
    return pod.node is not None, pod.ready, pod.spec.deletion_cost


def _cover_nodes(view: View, template: PodSpec, own: list[Pod]) -> Iterator[Plan]:
    """A daemon starts as soon as its node is registered, so it never loses its room to a pod that came with it."""
    covered = {pod.node for pod in own}
    for node in view[NODES].values():
        if node.name in covered or node.deleting or not (node.registered or node.machine.pool is None):
            continue
        others = [pod.spec for pod in view.where(PODS, "node", node.name).values() if not pod.finished]
        if runs_daemon(node, template, others, _passing_taints(view, node)):
            pod = Pod("", template, node=node.name, ready=node.ready and not view.config.tracks_readiness)
            yield do(create(PODS, pod, family=REPLICA))


def _passing_taints(view: View, node: Node) -> set[Taint]:
    claim = view[CLAIMS].get(node.name)
    startup = claim.template.startup_taints if claim else ()
    return {*startup, *view.config.scenario.boot_taints.get(node.machine.pool or "", ())}


def runs_daemon(node: Node, daemon: PodSpec, others: Iterable[PodSpec], passing: Iterable[Taint] = ()) -> bool:
    taints = (taint for taint in node.taints - {NOT_READY, CORDONED, *passing} if taint.effect != PREFER_NO_SCHEDULE)
    labels = node.labels
    return (
        not untolerated(taints, daemon.tolerations)
        and selects(daemon.node_selector, labels)
        and any(selects(term, labels) for term in daemon.required_nodes or ((),))
        and total(pod.requests for pod in (daemon, *others)).fits(node.machine.type.actual_allocatable)
    )


def collect_orphan(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.spec.owner is not Owner.POD and not pod.deleting and pod.spec.workload not in view[WORKLOADS]:
        yield do(Delete(PODS, pod.name), facts=[Because(f"{pod.spec.workload} is gone")])


OWNERS = Part(
    controllers=(
        per_object(
            "owner", WORLD, WORKLOADS, keep_replicas, watches=[PODS, NODES, CLAIMS], writes={PODS: [CREATE, DELETE]}
        ),
    ),
    enables=(),
    rank=110,
)
ORPHAN_COLLECTOR = Part(
    controllers=(
        per_object("pod collector", WORLD, PODS, collect_orphan, watches=[WORKLOADS], writes={PODS: [DELETE]}),
    ),
    needs=Possibility(
        lambda scenario: scenario.removes_objects, {WORKLOADS: [DELETE, "template"], PODS: [CREATE, "spec"]}
    ),
    enables=(),
    rank=150,
)
