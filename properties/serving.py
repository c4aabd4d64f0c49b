"""Whether a pending pod could be served at all. It is what excuses a pod from `pods-scheduled`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from dovetail.controllers.objects.kinds import CLAIMS, NODE_CLASSES, NODES, PODS, POOLS, WORKLOADS, View
from dovetail.controllers.objects.launching import fault_scope
from dovetail.controllers.objects.machines import Machine, Node
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.resources import NODES as NODE_COUNT
from dovetail.controllers.objects.resources import ONE, total
from dovetail.controllers.objects.scenario import CLOUD_FAULTS
from dovetail.controllers.objects.schedulers import scheduler_of
from dovetail.controllers.objects.storage import with_current_volumes
from dovetail.controllers.objects.workloads import Pod
from dovetail.controllers.world.daemons import wants_daemon
from dovetail.explorer.runtime.layout import ALWAYS
from dovetail.properties.feasibility import broken_constraint
from dovetail.properties.launchable import machines_for


def could_serve(truth: View, pod: Pod, only_pool: str | None) -> str | None:
    """Where the pod could run, with the rest of its gang, in words. None if there is no such place."""
    if pod.pinned:
        node = truth[NODES].get(pod.pinned)
        counts = node and node.ready and not node.deleting and only_pool in (None, node.machine.pool)
        return f"{pod.spec.workload} should run on the node {pod.pinned}" if counts else None
    pod = with_current_volumes(truth, pod)
    pods = [with_current_volumes(truth, each) for each in truth[PODS].values() if not each.finished]
    group = pod.spec.group
    members = [each for each in truth[PODS].values() if group and each.spec.group == group and not each.deleting]
    fellows = [each for each in members if each.node is None and each != pod]
    missing = max(
        scheduler_of(truth, pod).gang_size(truth, pod) - sum(each.node is not None for each in members) - 1, 0
    )
    search = _ServingSearch(truth, only_pool)
    for place, nodes, placed in search.places(pod, list(truth[NODES].values()), pods):
        if search.can_place(fellows, missing, nodes, placed):
            return f"{place}, and there could be room for the rest of its gang" if missing else place
    return None


class _ServingSearch:
    """Tries pods on the nodes that exist, and on new ones that the pools could still launch."""

    def __init__(self, truth: View, only_pool: str | None) -> None:
        self._truth = truth
        self._only_pool = only_pool
        self._daemons = tuple(each.template for each in truth[WORKLOADS].values() if each.template.is_daemon)

    def can_place(self, waiting: Sequence[Pod], number: int, nodes: list[Node], pods: list[Pod]) -> bool:
        if number == 0 or len(waiting) < number:
            return number == 0
        first, *rest = waiting
        places = self.places(first, nodes, pods)
        if any(self.can_place(rest, number - 1, more, placed) for _, more, placed in places):
            return True
        return self.can_place([each for each in rest if each.spec != first.spec], number, nodes, pods)

    def places(self, pod: Pod, nodes: list[Node], pods: list[Pod]) -> Iterator[tuple[str, list[Node], list[Pod]]]:
        """Each place for the pod, with the nodes and pods that the cluster would then have."""
        others = [each for each in pods if each.name != pod.name]
        if not scheduler_of(self._truth, pod).allows(self._truth, pod, others):
            return
        for node in nodes:
            eligible = not node.deleting and self._only_pool in (None, node.machine.pool)
            if eligible and broken_constraint(pod.spec, node, nodes, others) is None:
                yield f"{node.name} has room for it", nodes, [*others, evolve(pod, node=node.name)]
        name = f"new node {len(nodes)}"
        for pool in self._truth[POOLS].values():
            for machine in self._launchable(pod, pool, nodes):
                node = Node(
                    name, machine, frozenset(pool.template.taints), ready=True, registered=True, initialized=True
                )
                # The simulation goes by what it expects of a type, so a pod that only fits on paper is not excused.
                weightless = evolve(pod.spec, requests=total(()))
                daemons = [Pod("", each, node=name) for each in self._daemons if wants_daemon(node, each)]
                if broken_constraint(weightless, node, [*nodes, node], [*others, *daemons]) is None:
                    placed = [*others, *daemons, evolve(pod, node=name)]
                    yield f"NodePool {pool.name} could launch a node for it", [*nodes, node], placed

    def _launchable(self, pod: Pod, pool: NodePool, nodes: list[Node]) -> Iterator[Machine]:
        if not pool.ready or self._only_pool not in (None, pool.name):
            return
        truth = self._truth
        scenario = truth.config.scenario
        # Nodes on their way in or out are left uncounted, or a loop of failed launches would excuse its own pod.
        leaving = {claim.provider_id for claim in truth[CLAIMS].values() if claim.deleting}
        kept = [
            n
            for n in nodes
            if n.machine.pool == pool.name and n.initialized and not n.deleting and n.name not in leaving
        ]
        room = pool.limits.less(total(node.machine.type.capacity + {NODE_COUNT: ONE} for node in kept))
        if pool.replicas is not None and len(kept) >= pool.replicas:
            return
        offered = scenario.offerings(pool.template, truth[NODE_CLASSES].get(pool.template.node_class))
        for machine in machines_for(pod.spec, pool, offered.types, offered.zones, self._daemons):
            reservation = machine.type.reservation
            if reservation and reservation.is_full(sum(each.machine.type.reservation == reservation for each in nodes)):
                continue
            needs = machine.type.capacity + {NODE_COUNT: ONE}
            doomed = any(
                fault.name in CLOUD_FAULTS and fault.matches(fault.name, fault_scope(machine))
                for fault in truth[ALWAYS].values()
            )
            if not doomed and all(needs.get(name, 0) <= left for name, left in room.items()):
                yield machine
