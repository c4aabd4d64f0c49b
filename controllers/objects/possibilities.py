"""The possibilities that several parts, or properties, depend on. Any other stands beside the part that needs it."""

from __future__ import annotations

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


def scheduled_pods(scenario: Scenario) -> list[PodSpec]:
    return [each.template for each in scenario.every_workload if not each.template.is_daemon]


def _scripts_drift(scenario: Scenario) -> bool:
    actions = (event.action for event in scenario.events)
    versions = {(each.name, each.revision, each.settings) for each in scenario.every_node_class}
    return len(versions) > len({name for name, _, _ in versions}) or any(
        isinstance(each, NodeEvent) and each.what is NodeEventKind.DRIFT for each in actions
    )


def _disrupts(scenario: Scenario) -> bool:
    pools = scenario.every_pool
    return (
        any(pool.consolidate_after is not None and pool.replicas is None for pool in pools)
        or len({(pool.name, pool.template) for pool in pools}) > len({pool.name for pool in pools})
        or any(node.drifted or node.dumped for node in scenario.nodes)
        or _scripts_drift(scenario)
    )


def _disrupts_later(scenario: Scenario) -> bool:
    puts = (each for event in scenario.events if isinstance(event.action, Put) for each in event.action.objects)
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
    pools = scenario.every_pool
    # A node can drift for its zone only if an event changes the zones that its pool allows.
    zonings = {(pool.name, _zones_allowed(pool, scenario.zones)) for pool in pools}
    return (
        any(ZONE in each.template.node_keys for each in scenario.every_workload)
        or any("zone" in fault.where for fault in scenario.every_fault)
        or len({each.settings.zones for each in scenario.every_node_class}) > 1
        or len(zonings) > len({pool.name for pool in pools})
    )


def named_nodes(scenario: Scenario) -> set[str]:
    """The node names that an event, a fault, an invariant or a pod's selector mentions."""
    actions = [event.action for event in scenario.events]
    expressions = (each for workload in scenario.every_workload for each in workload.template.node_expressions)
    return {
        *(action.node for action in actions if isinstance(action, NodeEvent)),
        *(each.node for action in actions if isinstance(action, PatchNodes) for each in action.patches),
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
SOME_PODS = Possibility(lambda scenario: bool(scenario.every_workload), POD_SPEC_WRITES)
SOME_PDB = Possibility(
    lambda scenario: any(isinstance(each, PodDisruptionBudget) for each in scenario.every_object), {PDBS: (CREATE,)}
)
OTHER_SCHEDULERS = Possibility(
    lambda scenario: any(each.scheduler != DEFAULT_SCHEDULER for each in scheduled_pods(scenario)), POD_SPEC_WRITES
)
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
