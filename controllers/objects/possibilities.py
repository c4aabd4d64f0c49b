"""The possibilities that several parts, or properties, depend on. Any other stands beside the part that needs it."""

from __future__ import annotations

from collections.abc import Callable

from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, NODE_CLASSES, NODES, PDBS, PODS, POOLS, WORKLOADS
from dovetail.controllers.objects.labels import HOSTNAME, ZONE
from dovetail.controllers.objects.parts import Possibility
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.scenario import NodeEvent, NodeEventKind, PatchNodes, Put, Remove, Scenario
from dovetail.controllers.objects.workloads import DEFAULT_SCHEDULER, PodDisruptionBudget, PodSpec
from dovetail.explorer.runtime.access import ANYTHING, CREATE, DELETE, Writes

POD_SPEC_WRITES: Writes = {PODS: (CREATE, "spec"), WORKLOADS: (CREATE, "template")}
NODE_TEMPLATE_WRITES: Writes = {POOLS: (CREATE, "template"), CLAIMS: (CREATE, "template")}
# The disruption loop also clears any taint or condition of its own that it finds on an idle node.
_DISRUPTING_WRITES: Writes = {
    POOLS: (CREATE, "template", "consolidate_after", "replicas"),
    CLAIMS: (CREATE, "pool", "template", "machine", "provider_id", "conditions"),
    NODES: (CREATE, "taints"),
    INSTANCES: (CREATE, "drifted"),
    NODE_CLASSES: (CREATE, "revision", "settings"),
}


def some_pod(test: Callable[[PodSpec], object]) -> Possibility:
    """The possibility that a pod's spec passes `test`."""
    return Possibility(lambda scenario: any(test(each.template) for each in scenario.every_workload), POD_SPEC_WRITES)


def _scripts_drift(scenario: Scenario) -> bool:
    versions = {(each.name, each.revision, each.settings) for each in scenario.every_node_class}
    drifts = any(each.what is NodeEventKind.DRIFT for each in scenario.actions(NodeEvent))
    return drifts or len(versions) > len({name for name, _, _ in versions})


def _disrupts(scenario: Scenario) -> bool:
    return (
        any(pool.consolidates for pool in scenario.every_pool)
        or scenario.changes_in_some_pool(lambda pool: pool.template)
        or any(node.drifted or node.dumped for node in scenario.nodes)
        or _scripts_drift(scenario)
    )


def _disrupts_later(scenario: Scenario) -> bool:
    puts = (each for put in scenario.actions(Put) for each in put.objects)
    return _scripts_drift(scenario) or (any(isinstance(each, NodePool) for each in puts) and _disrupts(scenario))


def _removes_nodes(scenario: Scenario) -> bool:
    scripted = any(isinstance(event.action, NodeEvent | Remove) for event in scenario.events)
    return scripted or any(node.dumped for node in scenario.nodes)


def _reads_readiness(scenario: Scenario) -> bool:
    waits = any(each.ordered or each.template.ready_seconds is None for each in scenario.every_workload)
    return waits or bool(scenario.rolling_workloads) or SOME_PDB.in_scenario(scenario)


def _zones_allowed(pool: NodePool, zones: tuple[str, ...]) -> frozenset[str]:
    on_zones = [each for each in pool.template.requirements if each.key == ZONE]
    return frozenset(zone for zone in zones if all(each.matches({ZONE: zone}) for each in on_zones))


def _reads_zones(scenario: Scenario) -> bool:
    return (
        any(ZONE in each.template.node_keys for each in scenario.every_workload)
        or any("zone" in fault.where for fault in scenario.every_fault)
        or len({each.settings.zones for each in scenario.every_node_class}) > 1
        # A node can drift for its zone only if an event changes the zones that its pool allows.
        or scenario.changes_in_some_pool(lambda pool: _zones_allowed(pool, scenario.zones))
    )


def named_nodes(scenario: Scenario) -> set[str]:
    """The node names that an event, a fault, an invariant or a pod's selector mentions."""
    expressions = (each for workload in scenario.every_workload for each in workload.template.node_expressions)
    return {
        *(action.node for action in scenario.actions(NodeEvent)),
        *(each.node for action in scenario.actions(PatchNodes) for each in action.patches),
        *scenario.nodes_named_by_invariants,
        *(fault.where["name"] for fault in scenario.every_fault if "name" in fault.where),
        *(name for each in expressions if each.key == HOSTNAME for name in each.values),
    }


DISRUPTION = Possibility(_disrupts, _DISRUPTING_WRITES)
"""Some node is drifted or consolidatable."""
LATER_DISRUPTION = Possibility(_disrupts_later, _DISRUPTING_WRITES)
"""A node that is neither drifted nor in a pool that consolidates comes to be so."""
NODE_REMOVAL = Possibility(_removes_nodes, {CLAIMS: (DELETE,), NODES: (DELETE,), POOLS: (DELETE,), INSTANCES: ANYTHING})
"""A node that has come up is taken away."""
STATIC_POOLS = Possibility(lambda scenario: bool(scenario.static_pools), {POOLS: (CREATE, "replicas")})
SOME_PODS = some_pod(lambda _: True)
SOME_PDB = Possibility(
    lambda scenario: any(isinstance(each, PodDisruptionBudget) for each in scenario.every_object), {PDBS: (CREATE,)}
)
OTHER_SCHEDULERS = some_pod(lambda pod: not pod.is_daemon and pod.scheduler != DEFAULT_SCHEDULER)
UNLISTED_SPECS = Possibility(
    lambda _: False, {**POD_SPEC_WRITES, POOLS: (CREATE, DELETE, "template", "replicas", "limits")}
)
"""Pods or pools differ from all that the scenario lists, so nothing can be concluded from the manifests alone."""
MORE_MACHINES = Possibility(
    lambda _: False, {PODS: (CREATE,), WORKLOADS: (CREATE, "replicas"), POOLS: (CREATE, "replicas"), CLAIMS: (CREATE,)}
)
"""A controller asks for more machines than the scenario's objects do."""

POD_READINESS = Possibility(_reads_readiness, {PDBS: (CREATE,), WORKLOADS: (CREATE, "ordered")}, by_reading=True)
"""It matters whether a bound pod is Ready yet."""
ZONE_CHOICE = Possibility(_reads_zones, by_reading=True)
"""It matters in which zone the provider launches."""
NODE_NAMES = Possibility(lambda _: False, by_reading=True)
"""The name of any starting node matters, and not only those in `named_nodes`."""
