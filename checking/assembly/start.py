"""The cluster at the start: a dump's nodes and pods as they are, and a scenario's own old and initialized."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from itertools import count
from typing import Any

from attrs import evolve

from dovetail.controllers.disruption.conditions import is_consolidatable
from dovetail.controllers.objects.kinds import (
    CLAIMS,
    CLOCK,
    INSTANCES,
    MACHINE,
    NODE_CLASSES,
    NODES,
    PODS,
    POOLS,
    REPLICA,
)
from dovetail.controllers.objects.labels import NOT_READY, Operator
from dovetail.controllers.objects.launching import machine_of
from dovetail.controllers.objects.machines import Condition, Instance, Node, NodeClaim, Phase
from dovetail.controllers.objects.node_classes import NodeClass
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.scenario import DumpedNode, Scenario, StartingNode
from dovetail.controllers.objects.workloads import Owner, Pod, PodSpec, Workload
from dovetail.controllers.provisioning.creation import SOFT_LIMITS
from dovetail.controllers.provisioning.pool_status import counted_usage
from dovetail.controllers.world.daemons import has_room, wants_daemon
from dovetail.controllers.world.script import as_stored, pod_name
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.names import generated

_UP = frozenset({Condition.LAUNCHED, Condition.REGISTERED, Condition.INITIALIZED})


class Start:
    """`rows` is the first state. `labels` gives back the scenario's name for each object that took a generated one.

    Only the nodes in `named` keep their own names. With None, every node and every dumped pod does.
    """

    def __init__(self, scenario: Scenario, named: Container[str] | None) -> None:
        self._scenario = scenario
        self.rows: defaultdict[Kind[Any], dict[str, Any]] = defaultdict(dict)
        self.labels: dict[str, str] = {}
        self._workloads = {each.name: each for each in scenario.objects if isinstance(each, Workload)}
        self._replicas = 0
        taken = {(pod.workload, pod.spec.ordinal) for pod in scenario.pods}
        self._specs = {name: _free_specs(each, taken) for name, each in self._workloads.items()}
        self.rows[CLOCK][""] = scenario.clock
        for manifest in scenario.objects:
            kind, row = as_stored(scenario.registry, manifest)
            self.rows[kind][row.name] = row
        names = {
            node.name: node.name if named is None or node.name in named else self._anonymous(node.name)
            for node in scenario.nodes
        }
        for node in scenario.nodes:
            if node.dumped:
                self._add_dumped_node(node, node.dumped, names[node.name])
            else:
                self._add_node(node, names[node.name])
        for pod in scenario.pods:
            name = pod.name if named is None or pod.spec.owner is Owner.POD else self._next_replica()
            self.labels |= {name: pod.name} if name != pod.name else {}
            host, nominated, pinned = (names.get(each or "") for each in (pod.node, pod.nominated, pod.pinned))
            self.rows[PODS][name] = evolve(pod, name=name, node=host, nominated=nominated, pinned=pinned)
        self._add_pending_pods()
        self._settle_pools()

    def _anonymous(self, label: str) -> str:
        """Nodes that nothing refers to by name are interchangeable if they are alike."""
        name = generated(MACHINE, len(self.labels))
        self.labels[name] = label
        return name

    def _next_replica(self) -> str:
        self._replicas += 1
        return generated(REPLICA, self._replicas - 1)

    def _add_dumped_node(self, start: StartingNode, dumped: DumpedNode, name: str) -> None:
        if dumped.node:
            self.rows[NODES][name] = evolve(dumped.node, name=name)
        if dumped.instance:
            self.rows[INSTANCES][name] = evolve(dumped.instance, name=name, claim=dumped.instance.claim and name)
        if claim := dumped.claim:
            # The model has no expiration controller, as its clock stands still. Karpenter's would act at once.
            deleting = claim.deleting or (dumped.expires is not None and dumped.expires <= self._scenario.clock)
            self.rows[CLAIMS][name] = evolve(
                claim,
                name=name,
                provider_id=claim.provider_id and name,
                drift_rank=start.age_rank if start.drifted and not deleting else None,
                deleting=deleting,
                finalizer=claim.finalizer or deleting,
            )

    def _add_node(self, start: StartingNode, name: str) -> None:
        pool: NodePool | None = self.rows[POOLS].get(start.pool or "")
        machine = machine_of(start.pool, start.type, start.zone, start.capacity_type, {})
        taints = frozenset(() if start.ready else {NOT_READY})
        node = Node(name, machine, taints, ready=start.ready)
        if pool is not None:
            machine = evolve(machine, labels=type(machine.labels)({**_custom_labels(pool), **machine.labels}))
            node = Node(
                name,
                machine,
                taints | set(pool.template.taints),
                ready=start.ready,
                registered=True,
                initialized=True,
                do_not_disrupt=pool.template.do_not_disrupt,
                finalizer=True,
            )
            self.rows[CLAIMS][name] = self._claim(start, node, pool)
        self.rows[NODES][name] = node
        self.rows[INSTANCES][name] = Instance(
            name, machine, name if pool else None, Phase.RUNNING, drifted=start.drifted
        )
        specs = [next(self._specs[workload]) for workload in start.pods]
        for daemon in (each.template for each in self._workloads.values() if each.template.is_daemon):
            if wants_daemon(node, daemon) and has_room(node, daemon, specs) and not daemon.refusal:
                specs.append(daemon)
        for spec in specs:
            self._add_pod(spec, node=name, ready=start.ready)

    @staticmethod
    def _claim(start: StartingNode, node: Node, pool: NodePool) -> NodeClaim:
        claim = NodeClaim(
            node.name,
            pool.name,
            pool.template,
            provider_id=node.name,
            machine=node.machine,
            conditions=_UP | {Condition.DRIFTED} if start.drifted else _UP,
            drift_rank=start.age_rank if start.drifted else None,
            quiet=bool(pool.consolidate_after) and pool.replicas is None,
            finalizer=True,
        )
        return (
            evolve(claim, conditions=claim.conditions | {Condition.CONSOLIDATABLE})
            if is_consolidatable(claim, pool)
            else claim
        )

    def _add_pod(self, spec: PodSpec, *, node: str | None = None, ready: bool = False) -> None:
        name = pod_name(spec.workload) if spec.owner is Owner.POD else self._next_replica()
        finished = self._workloads[spec.workload].finished
        ready = ready and not finished and spec.ready_seconds is not None
        self.rows[PODS][name] = Pod(name, spec, node=node, ready=ready, finished=finished)

    def _add_pending_pods(self) -> None:
        running = Counter(pod.spec.workload for pod in self.rows[PODS].values())
        for name, workload in self._workloads.items():
            # An ordered StatefulSet adds each pod when the last is Ready, and admission may refuse some.
            left_to_owner = workload.ordered or workload.template.charges or workload.template.refusal
            if workload.template.owner not in (Owner.POD, Owner.DAEMON_SET) and not left_to_owner:
                for _ in range(workload.replicas - running[name]):
                    self._add_pod(next(self._specs[name]))

    def _settle_pools(self) -> None:
        scenario, classes = self._scenario, self.rows[NODE_CLASSES]
        given = {each.name for each in scenario.every_object if isinstance(each, NodeClass)}
        for pool in scenario.every_pool:
            if pool.template.node_class not in given:
                classes[pool.template.node_class] = NodeClass(pool.template.node_class)
        for name, pool in self.rows[POOLS].items():
            node_class = classes.get(pool.template.node_class)
            usage = counted_usage(name, self.rows[NODES].values()) if scenario.behaviors[SOFT_LIMITS] else None
            self.rows[POOLS][name] = evolve(pool, ready=node_class is not None and node_class.ready, usage=usage)


def _free_specs(workload: Workload, taken: Container[tuple[str, int | None]]) -> Iterator[PodSpec]:
    """The specs of its pods, lowest ordinal first."""
    specs = map(workload.replica, count())
    return (each for each in specs if each.ordinal is None or (workload.name, each.ordinal) not in taken)


def _custom_labels(pool: NodePool) -> dict[str, str]:
    """The template's labels, and a value that its requirements allow for each other key that they demand."""
    labels = {}
    for requirement in pool.template.requirements:
        if requirement.operator not in (Operator.NOT_IN, Operator.DOES_NOT_EXIST):
            same_key = [each for each in pool.template.requirements if each.key == requirement.key]
            bounds = (int(value) for each in same_key for value in each.values if value.isdecimal())
            nearby = (str(bound + step) for bound in bounds for step in (0, 1, -1))
            for value in (*requirement.values, *nearby, "any"):
                if all(each.matches({each.key: value}) for each in same_key):
                    labels[requirement.key] = value
                    break
    return {**labels, **pool.template.labels}
