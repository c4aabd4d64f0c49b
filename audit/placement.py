"""Checks that each workload can be scheduled at its real size, the pools' limits aside."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from dovetail.audit.apps import App
from dovetail.audit.findings import SCHEDULABLE, Diagnostic, FieldPath, Location, several
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import LaunchObstacle, PoolOfferings
from dovetail.audit.spreading import own_spreads
from dovetail.controllers.objects.behaviors import Behaviors
from dovetail.controllers.objects.labels import (
    CAPACITY_TYPE,
    HOSTNAME,
    NO_SCHEDULE,
    NODE_POOL,
    Expression,
    Labels,
    Operator,
)
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.remarks import counted
from dovetail.controllers.objects.workloads import Pod, PodSpec
from dovetail.controllers.provisioning.validation import rejection
from dovetail.controllers.scheduling.problem import SchedulingProblem
from dovetail.controllers.scheduling.solve import solutions
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.reports.result import Ignored
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.containers import EPHEMERAL_STORAGE
from dovetail.scenarios.manifests.placement import REQUIRED
from dovetail.scenarios.reading.fields import is_placeholder

_OF_NODE_GROUPS = (
    *("eks.amazonaws.com/nodegroup", "eks.amazonaws.com/capacityType", "eks.amazonaws.com/compute-type"),
    *("alpha.eksctl.io/", "kops.k8s.io/", "node-role.kubernetes.io/", "agentpool"),
)
"""Labels that mark nodes outside Karpenter."""
_OF_OTHER_NODES = (
    *_OF_NODE_GROUPS,
    *("karpenter.sh/", "eks.amazonaws.com/", "kubernetes.azure.com/", "cloud.google.com/"),
    *("karpenter.k8s.aws/", "topology.k8s.aws/", HOSTNAME),
)
"""Those, and the labels that a provider sets and no instance type here describes."""
_IF_OUTSIDE = "If it runs outside Karpenter, accept this in .dovetail.yaml"
_MOST_SIMULATED = 60
_MOST_REASONS = 3


def check_placement(inventory: Inventory, behaviors: Behaviors) -> Iterator[Diagnostic]:
    for app in inventory.apps:
        if not inventory.known_pools or inventory.may_use_unknown_pool(app):
            continue
        if suitable := inventory.pools_for(app):
            if all(pool.is_dynamic for pool in suitable):
                yield from _refused_by_karpenter(app)
            yield from _too_few_zones(inventory, app)
            yield from _unmet_spread(inventory, app, behaviors)
        elif why_elsewhere(inventory, app) is None and not fits_but_for_volumes(inventory, app):
            yield _no_pool_fits(inventory, app)


def fits_but_for_volumes(inventory: Inventory, app: App) -> bool:
    return bool(app.pod.volumes) and any(pool.offers(evolve(app.pod, volumes=())) for pool in inventory.known_pools)


def passed_over(inventory: Inventory) -> Iterator[Ignored]:
    """Workloads that no pool can hold, and that may well have somewhere else to run."""
    for app in inventory.apps:
        # Karpenter's own Deployment is one that says outright that it keeps off Karpenter's nodes.
        if any(map(_avoids_karpenter, app.pod.node_expressions)):
            continue
        if inventory.known_pools and not inventory.pools_for(app) and (reason := why_elsewhere(inventory, app)):
            by_affinity = any(_names_other_nodes(each, inventory) for term in app.pod.required_nodes for each in term)
            location = app.locate(*_selector_path(evolve(app.pod, node_selector=()) if by_affinity else app.pod))
            yield location.unmodelled(reason, withholds=not runs_outside_karpenter(inventory, app))


def runs_outside_karpenter(inventory: Inventory, app: App) -> bool:
    """Whether no pool can hold the workload, and it is plainly meant for other nodes, such as a managed node group."""
    if inventory.pools_for(app) or inventory.may_use_unknown_pool(app):
        return False
    return _matches_other_node(inventory, app) or any(
        _avoids_karpenter(each) or (each.key.startswith(_OF_NODE_GROUPS) and _names_other_nodes(each, inventory))
        for each in evolve(app.pod, preferred_nodes=()).node_expressions
    )


def domains(pools: Sequence[PoolOfferings], pod: PodSpec, key: str) -> set[str]:
    """The values of a label among the nodes that could hold the pod."""
    groups = {offer.group for pool in pools for offer in pool.offers(pod)}
    return {site[key] for group in groups for site in group.sites if key in site}


def why_elsewhere(inventory: Inventory, app: App) -> str | None:
    required = evolve(app.pod, preferred_nodes=()).node_expressions
    if any(_names_other_nodes(each, inventory) for each in required):
        return "it asks for nodes that no pool here describes, so the workload is not audited"
    if _matches_other_node(inventory, app):
        return "it matches a Node outside Karpenter and no pool, so the workload is not audited"
    on_pools = [
        text
        for pool in inventory.known_pools
        for key, text in pool.pool.template.labels.items()
        if any(key == each.key for each in required)
    ]
    deciding = inventory.type_keys.union(each.key for each in required)
    rules = (each for pool in inventory.known_pools for each in pool.pool.template.requirements)
    on_pools += [text for each in rules if each.key in deciding for text in each.values]
    on_pools += [each.value for pool in inventory.known_pools for each in pool.barring_taints(app.pod)]
    texts = (*on_pools, *(text for each in required for text in each.values), *(t.value for t in app.pod.tolerations))
    if any(is_placeholder(text) for text in texts if text):
        return "a placeholder decides which pool takes the workload, so it is not audited"
    return None


def _matches_other_node(inventory: Inventory, app: App) -> bool:
    for node in inventory.documents(kinds.NODE):
        labels = {each.name: each.spelling for each in node.reopen()["metadata"]["labels"].entries()}
        if NODE_POOL not in labels and app.pod.suits(Labels(labels)):
            return True
    return False


def _avoids_karpenter(expression: Expression) -> bool:
    return expression.key.startswith("karpenter.sh/") and expression.operator is Operator.DOES_NOT_EXIST


def _names_other_nodes(expression: Expression, inventory: Inventory) -> bool:
    if expression.key in (CAPACITY_TYPE, NODE_POOL):
        return _avoids_karpenter(expression) or (expression.key, expression.values) == (CAPACITY_TYPE, ("reserved",))
    excludes = expression.operator in (Operator.NOT_IN, Operator.DOES_NOT_EXIST)
    asks = not excludes or expression.key.startswith("karpenter")
    return asks and expression.key not in inventory.type_keys and expression.key.startswith(_OF_OTHER_NODES)


def _selector_path(pod: PodSpec) -> FieldPath:
    if pod.required_nodes and not pod.node_selector:
        return "spec", "affinity", "nodeAffinity", REQUIRED
    return "spec", "nodeSelector"


def _no_pool_fits(inventory: Inventory, app: App) -> Diagnostic:
    """The pool that comes nearest decides which field to change."""
    obstacles = sorted(
        ((*pool.obstacle(evolve(app.pod, volumes=())), pool) for pool in inventory.known_pools),
        key=lambda each: each[0],
    )
    reasons = [f"{pool.name}: {reason}" for _, reason, pool in obstacles[:_MOST_REASONS]]
    if len(obstacles) > _MOST_REASONS:
        reasons.append(f"and {counted(len(obstacles) - _MOST_REASONS, 'more pool')}")
    obstacle, _, nearest = obstacles[0]
    location, remedy = _remedy(app, nearest, obstacle)
    message = f"no pool can hold a pod of {app.name} ({'; '.join(reasons)})"
    return Diagnostic(SCHEDULABLE, location, message, remedy, affected=(app.name,))


def _remedy(app: App, pool: PoolOfferings, obstacle: LaunchObstacle) -> tuple[Location, str]:
    pod = app.pod
    match obstacle:
        case LaunchObstacle.SIZE:
            larger = f"let {pool.name} launch a larger instance type"
            if not pool.is_dynamic:
                larger = f"allow only types that hold it in {pool.name}: a static pool does not size its nodes for pods"
            disk = max(each.room.get(EPHEMERAL_STORAGE, 0) for each in pool.shapes(pod))
            if pod.requests.get(EPHEMERAL_STORAGE, 0) > max(disk, 0):
                larger = f"give the nodes of {pool.name} a larger disk, as with blockDeviceMappings in its node class"
            return _largest_request(app, ()), f"lower the requests, or {larger}"
        case LaunchObstacle.DEVICE:
            missing = [name for name in pod.requests if not any(name in each.room for each in pool.shapes(pod))]
            remedy = f"let a pool launch a type that has {missing[0]}, or declare the resource in a NodeOverlay"
            return _largest_request(app, missing), remedy
        case LaunchObstacle.PORT:
            return app.locate("spec", "containers", 0, "ports"), "use another host port, or none"
        case LaunchObstacle.VARIETY:
            index = next(at for at, each in enumerate(pool.pool.template.requirements) if each.min_values)
            location = pool.locate("template", "spec", "requirements", index, "minValues")
            return location, "lower minValues, or allow more instance types that suit the pod"
        case LaunchObstacle.TAINT:
            taint = pool.barring_taints(pod)[0]
            if taint.key.endswith("not-ready"):
                location = pool.locate("template", "spec", "taints", pool.pool.template.taints.index(taint))
                return (
                    location,
                    f"move {taint.key} from `taints` to `startupTaints`: it is meant to last only for a boot",
                )
            toleration = f"{{key: {taint.key}, operator: Exists, effect: {taint.effect}}}"
            remedy = f"add the toleration {toleration} to run on {pool.name}, or add a pool for it. {_IF_OUTSIDE}"
            if taint.key in pod.requests and taint.effect == NO_SCHEDULE:
                remedy = (
                    f"add the toleration {toleration} to run on {pool.name}. If your API server adds it for you "
                    "(the ExtendedResourceToleration plugin, as on EKS), writing it down changes nothing"
                )
            return app.locate("spec", "tolerations"), remedy
    by_affinity = pod.required_nodes and pool.shapes(evolve(pod, required_nodes=()))
    path = _selector_path(evolve(pod, node_selector=()) if by_affinity else pod)
    return app.locate(*path), f"correct it, or give a pool the label or requirement that it asks for. {_IF_OUTSIDE}"


def _largest_request(app: App, missing: Sequence[str]) -> Location:
    """The resources of the container that asks for what is missing, or else for the most."""
    spec = app.template()["spec"]
    shares = {}
    for kind in ("containers", "initContainers"):
        for index, container in enumerate(spec[kind].items()):
            asked = {**container["resources"]["limits"].resources(), **container["resources"]["requests"].resources()}
            shares[kind, index] = sum(
                asked.get(name, 0) / app.pod.requests[name] for name in missing or app.pod.requests
            )
    return app.locate("spec", *max(shares, key=shares.__getitem__), "resources")


def _refused_by_karpenter(app: App) -> Iterator[Diagnostic]:
    if reason := rejection(app.pod):
        by_selector = rejection(evolve(app.pod, required_nodes=(), preferred_nodes=()))
        location = app.locate("spec", "nodeSelector") if by_selector else app.locate("spec", "affinity", "nodeAffinity")
        message = f"Karpenter never launches a node for {app.name}: {reason}"
        yield Diagnostic(SCHEDULABLE, location, message, f"remove that condition. {_IF_OUTSIDE}")


def _too_few_zones(inventory: Inventory, app: App) -> Iterator[Diagnostic]:
    """Required anti-affinity allows one replica in each zone, or whatever its key names."""
    for index, term in enumerate(app.pod.anti_affinity):
        if term.weight is None and term.topology_key != HOSTNAME and term.selects(app.pod) and app.long_running:
            values = domains(inventory.pools_for(app), app.pod, term.topology_key)
            if 0 < (found := len(values)) < app.most and not any(map(is_placeholder, values)):
                yield Diagnostic(
                    SCHEDULABLE,
                    app.locate("spec", "affinity", "podAntiAffinity", REQUIRED, index),
                    f"only {found} of the {app.most} replicas of {app.name} can be scheduled: each needs a value of "
                    f"{term.topology_key} to itself, and its pools have at most {found}",
                    "replace the rule with a topology spread constraint, or make it preferred",
                )


def _unmet_spread(inventory: Inventory, app: App, behaviors: Behaviors) -> Iterator[Diagnostic]:
    """Karpenter counts the domains of every pool, even of one that the pod cannot use. So ask its own simulation."""
    pod = app.pod
    spreads = [each for each in own_spreads(pod) if each.hard and each.topology_key != HOSTNAME]
    suitable = inventory.pools_for(app)
    if not spreads or not all(pool.is_dynamic for pool in suitable):
        return
    groups = {offer.group: offer.type for pool in suitable for offer in pool.offers(pod)}
    pools = [each.pool for each in inventory.known_pools if each.is_dynamic]
    for spread in spreads:
        alone = evolve(pod, spreads=(spread,), affinity=(), anti_affinity=(), preferred_nodes=(), host_ports=())
        usable = domains(suitable, pod, spread.topology_key)
        # One more than fills every domain to the skew shows whether an empty domain holds the rest back.
        wanted = sum(each.most for each in inventory.sharing(app, spread))
        count = min(max(wanted, 1), len(usable) * spread.max_skew + 1, _MOST_SIMULATED)
        problem = SchedulingProblem(
            pods=tuple(Pod(f"pod-{number}", alone) for number in range(count)),
            targets=(),
            pools=tuple(_without_conditions_on(inventory.type_keys - {spread.topology_key}, each) for each in pools),
            remaining=FrozenMap(),
            daemons=(),
            bound=(),
            repelling=(),
            instance_types=tuple(dict.fromkeys(groups.values())),
            zones=inventory.zones,
            behaviors=behaviors,
        )
        known = usable or not spread.topology_key.startswith(_OF_OTHER_NODES)
        known = known and not any(map(is_placeholder, usable))
        if known and (failed := next(solutions(problem)).failed):
            yield _spread_diagnostic(app, pod.spreads.index(spread), sorted(usable), count - len(failed), wanted)


def _without_conditions_on(keys: frozenset[str], pool: NodePool) -> NodePool:
    kept = (evolve(each, min_values=None) for each in pool.template.requirements if each.key not in keys)
    return evolve(pool, template=evolve(pool.template, requirements=tuple(kept)))


def _spread_diagnostic(app: App, index: int, usable: Sequence[str], placed: int, wanted: int) -> Diagnostic:
    spread = app.pod.spreads[index]
    key, path = spread.topology_key, ("spec", "topologySpreadConstraints", index)
    lead = f"Karpenter launches nodes for only {placed} of the {wanted} replicas of {app.name}"
    lead += " and the workloads that share its spread" * (wanted > app.most)
    if not usable:
        message = f"no pool can hold a pod of {app.name}: it must spread over {key}, which no pool gives its nodes"
        remedy = f"correct the key, or add a requirement on {key} to the pools"
        return Diagnostic(SCHEDULABLE, app.locate(*path, "topologyKey"), message, remedy)
    if len(usable) < (spread.min_domains or 0):
        found = counted(len(usable), "value")
        message = f"{lead}: minDomains is {spread.min_domains}, and its pools have at most {found} of {key}"
        return Diagnostic(
            SCHEDULABLE, app.locate(*path, "minDomains"), message, "lower it to the number that they have"
        )
    message = f"{lead}: it can run only where {key} is {several(usable)}, and its spread counts other pools' values too"
    remedy = f"add a required node affinity for the values of {key} that it can use, or let its pool offer the others"
    return Diagnostic(SCHEDULABLE, app.locate(*path), message, remedy)
