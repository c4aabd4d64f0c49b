"""The ReplicaSet controller, which also stands for the owner of a Volcano Job's pods, and the collector of orphans.

Upstream: `manageReplicas` in pkg/controller/replicaset, and `ActivePodsWithRanks`. Pods have no age here, so where
that would break a tie, any of them may go.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from dovetail.controllers.objects.kinds import PODS, QUOTAS, WORKLOADS, View
from dovetail.controllers.objects.parts import Part, Possibility
from dovetail.controllers.objects.remarks import Because
from dovetail.controllers.objects.workloads import Owner, Pod, PodSpec, Workload
from dovetail.controllers.world.admission import admit
from dovetail.controllers.world.availability import pods_of
from dovetail.controllers.world.deployments import REPLICA_SETS, has_replica_sets
from dovetail.explorer.runtime.access import ANYTHING, CREATE, DELETE
from dovetail.explorer.runtime.controllers import per_object
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, do, remember
from dovetail.explorer.runtime.values import Bag
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, Delete

SCALING_DOWN: Kind[Bag[str]] = Kind("scale-down", Home.WORLD, follows=WORKLOADS)
"""The nodes of the pods that a scale-down has deleted so far. Upstream ranks the pods once, before it deletes any."""


def keep_replicas(view: View, workload: Workload) -> Iterator[Plan]:
    """Create or delete one pod at a time."""
    template = workload.template
    if workload.job or template.owner is Owner.STATEFUL_SET or template.is_daemon:
        return
    active = [pod for pod in pods_of(view, workload) if pod.active]
    shrinking = False
    for spec, replicas, pods in _replica_sets(view, workload, active):
        if len(pods) < replicas:
            yield admit(view, Pod("", spec))
        elif len(pods) > replicas:
            shrinking = True
            yield from _scale_down(view, workload, pods, active, last=len(pods) == replicas + 1)
    if not shrinking and workload.name in view[SCALING_DOWN]:
        yield remember(Assign(SCALING_DOWN, workload.name, None))


def _replica_sets(view: View, workload: Workload, active: list[Pod]) -> Iterator[tuple[PodSpec, int, list[Pod]]]:
    """The template of each, its size and its pods."""
    if not has_replica_sets(view.config.scenario, workload):
        yield workload.template, workload.replicas, active
    elif rolling := view[REPLICA_SETS].get(workload.name):
        templates = {
            each.revision: each for each in (*(pod.spec for pod in active), *(s.template for s in rolling.sets))
        }
        for revision, spec in sorted(templates.items()):
            yield spec, rolling.sizes.get(revision, 0), [pod for pod in active if pod.spec.revision == revision]


def _scale_down(view: View, workload: Workload, pods: list[Pod], related: list[Pod], *, last: bool) -> Iterator[Plan]:
    """Unbound pods go first, then those that are not Ready, the cheapest, and those that share a node with most others.

    The others are those of every revision. A ReplicaSet that has no Deployment does not count them.
    """
    earlier = view[SCALING_DOWN].get(workload.name, Bag())
    on_node = Counter([*(pod.node for pod in related if pod.node), *earlier] if workload.strategy else [])

    def worth(pod: Pod) -> tuple[bool, bool, int, int]:
        return pod.node is not None, pod.ready, pod.spec.deletion_cost, -on_node[pod.node or ""]

    least = min(map(worth, pods))
    for pod in (each for each in pods if worth(each) == least):
        so_far = Bag([*earlier, pod.node]) if workload.strategy and pod.node and not last else Bag()
        noted = (Assign(SCALING_DOWN, workload.name, so_far or None),) if so_far != earlier else ()
        yield Plan((Delete(PODS, pod.name),), at_once=noted)


def collect_orphan(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.spec.owner is not Owner.POD and not pod.deleting and pod.spec.workload not in view[WORKLOADS]:
        yield do(Delete(PODS, pod.name), facts=[Because(f"{pod.spec.workload} is gone")])


OWNERS = Part(
    controllers=(
        per_object(
            "owner",
            WORLD,
            WORKLOADS,
            keep_replicas,
            watches=[PODS, QUOTAS],
            writes={PODS: [CREATE, DELETE], SCALING_DOWN: ANYTHING},
        ),
    ),
    tables=(SCALING_DOWN,),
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
