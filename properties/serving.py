"""Whether a pending pod could be served at all. It is what excuses a pod from `pods-scheduled`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from dovetail.controllers.objects.kinds import CLAIMS, NODES, POD_GROUPS, PODS, POOLS, QUEUES, WORKLOADS, View
from dovetail.controllers.objects.launching import fault_scope
from dovetail.controllers.objects.machines import Machine, Node
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.resources import CPU, MEMORY, ONE, Resources, total
from dovetail.controllers.objects.resources import NODES as NODE_COUNT
from dovetail.controllers.objects.resources import PODS as POD_COUNT
from dovetail.controllers.objects.scenario import CLOUD_FAULTS
from dovetail.controllers.objects.workloads import Pod, PodGroup, Queue
from dovetail.explorer.runtime.layout import ALWAYS
from dovetail.properties.feasibility import broken_constraint, machines_for


def could_serve(truth: View, pod: Pod, only_pool: str | None) -> str | None:
    """Where the pod could run, with the rest of its gang, in words. None if there is no such place."""
    pods = [each for each in truth[PODS].values() if not each.finished]
    group = truth[POD_GROUPS].get(pod.spec.group or "")
    members = [each for each in truth[PODS].values() if group and each.spec.group == group.name and not each.deleting]
    fellows = [each for each in members if each.node is None and each != pod]
    missing = max((group.min_member if group else 1) - sum(each.node is not None for each in members) - 1, 0)
    if pod.spec.group is not None and (group is None or not _queue_could_admit(truth, group)):
        return None
    search = _ServingSearch(truth, only_pool)
    for place, nodes, placed in search.places(pod, list(truth[NODES].values()), pods):
        if search.can_place(fellows, missing, nodes, placed):
            return f"{place}, and there could be room for the rest of its gang" if missing else place
    return None


def _queue_could_admit(truth: View, group: PodGroup) -> bool:
    """Whether the group's `minResources` fit the queue's capability, beside those of the groups that run in it."""
    if group.queue not in truth[QUEUES]:
        return False
    if group.enqueued or group.min_resources is None or "enqueue" not in truth.config.scenario.volcano.actions:
        return True
    running = {pod.spec.group for pod in truth[PODS].values() if pod.node and pod.active}
    others = (each for each in truth[POD_GROUPS].values() if each.queue == group.queue and each.name in running)
    taken = total(each.min_resources or {} for each in others if each != group)
    return _within_capability(truth[QUEUES][group.queue], taken, group.min_resources)


def _queue_has_room(truth: View, pod: Pod, others: Sequence[Pod]) -> bool:
    groups = truth[POD_GROUPS]
    group = groups.get(pod.spec.group or "")
    if group is None or not any(amount for name, amount in pod.spec.requests.items() if name != POD_COUNT):
        return True
    fellows = {name for name, each in groups.items() if each.queue == group.queue}
    taken = total(each.spec.requests for each in others if each.node and each.active and each.spec.group in fellows)
    return _within_capability(truth[QUEUES][group.queue], taken, pod.spec.requests)


def _within_capability(queue: Queue, taken: Resources, asked: Resources) -> bool:
    # Volcano reads a capability of no CPU or no memory as no limit.
    limits = ((name, most) for name, most in queue.capability.items() if most or name not in (CPU, MEMORY))
    return all(taken.get(name, 0) + asked[name] <= most for name, most in limits if asked.get(name))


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
        if not _queue_has_room(self._truth, pod, others):
            return
        for node in nodes:
            eligible = not node.deleting and self._only_pool in (None, node.machine.pool)
            if eligible and broken_constraint(pod.spec, node, nodes, others) is None:
                yield f"{node.name} has room for it", nodes, [*others, evolve(pod, node=node.name)]
        name = f"new node {len(nodes)}"
        for pool in self._truth[POOLS].values():
            for machine in self._launchable(pod, pool, nodes):
                node = Node(name, machine, frozenset(pool.template.taints), ready=True, initialized=True)
                # The simulation goes by what it expects of a type, so a pod that only fits on paper is not excused.
                weightless = evolve(pod.spec, requests=total(()))
                if broken_constraint(weightless, node, [*nodes, node], others) is None:
                    placed = [*others, evolve(pod, node=name)]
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
        for machine in machines_for(pod.spec, pool, scenario.instance_types, scenario.zones, self._daemons):
            needs = machine.type.capacity + {NODE_COUNT: ONE}
            doomed = any(
                fault.name in CLOUD_FAULTS and fault.matches(fault.name, fault_scope(machine))
                for fault in truth[ALWAYS].values()
            )
            if not doomed and all(needs.get(name, 0) <= left for name, left in room.items()):
                yield machine
