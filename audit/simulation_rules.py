"""Known ways in which a manifest misleads Karpenter's simulation, so that it launches nodes that it does not need."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.apps import App
from dovetail.audit.exposure import Exposure, usable_offers
from dovetail.audit.findings import SCHEDULED, SURPLUS, Diagnostic, Location
from dovetail.audit.guards import UNKNOWN_SIZE
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import PoolOfferings
from dovetail.audit.packing import per_node
from dovetail.audit.spreading import own_spreads, prefers_own_node
from dovetail.audit.user_data import hidden_cpu, registered_taints
from dovetail.controllers.objects.labels import HOSTNAME, NO_SCHEDULE, UNREGISTERED, Taint
from dovetail.controllers.objects.resources import CPU, spell
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document

_CONFIG_MAP = kinds.ManifestKind("ConfigMap", "", known=False)
_CILIUM_TAINT = "node.cilium.io/agent-not-ready"
_EXPECTED = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "readiness.k8s.io/", UNREGISTERED.key)
"""Taints that Karpenter knows a booting node to lose."""


def undeclared_taints(inventory: Inventory, offerings: PoolOfferings) -> dict[Taint, Diagnostic]:
    """Taints that the manifests put on the pool's new nodes, and that the pool does not list."""
    template = offerings.pool.template
    declared = {each.key for each in (*template.taints, *template.startup_taints)}
    return {
        taint: Diagnostic(
            SURPLUS,
            location := offerings.locate("template", "spec", "startupTaints"),
            f"{source.identity} taints new nodes with {taint.key}, which {offerings.name} does not declare. "
            "Karpenter takes such a node for useless, and launches another for the same pods",
            f"add {{key: {taint.key}, effect: {taint.effect}}} to startupTaints, or to taints if it stays",
            cause=(location, taint.key),
        )
        for taint, source in _boot_taints(inventory, offerings)
        if taint.key not in declared and not taint.key.startswith(_EXPECTED)
    }


def _boot_taints(inventory: Inventory, offerings: PoolOfferings) -> Iterator[tuple[Taint, Document]]:
    for config in inventory.documents(_CONFIG_MAP):
        if config.root.spelling("data", "set-cilium-node-taints") == "true":
            yield Taint(config.root.spelling("data", "agent-not-ready-taint-key") or _CILIUM_TAINT, NO_SCHEDULE), config
    if node_class := inventory.node_class(offerings.pool):
        yield from ((taint, node_class) for taint in registered_taints(node_class))


def overestimated_room(inventory: Inventory, app: App, offerings: PoolOfferings) -> Diagnostic | None:
    """The type that Karpenter launches for one pod holds it on paper only.

    It takes `actualAllocatable` in the user's own types to see this, or a reservation in `userData`.
    """
    offer, node_class = offerings.offers(app.pod)[0], inventory.node_class(offerings.pool)
    for name, amount in app.pod.requests.items():
        if amount > (true := max(offer.true_room.get(name, 0), 0)):
            location = app.locate("spec", "containers", 0, "resources")
            remedy = f"ask for at most {spell(true)} {name}, or exclude {offer.type.name} from {offerings.name}"
            if node_class and name == CPU and (hidden := hidden_cpu(node_class)):
                location = Location.of(node_class, "spec", "userData")
                remedy = f"Karpenter does not read userData: set spec.kubelet.systemReserved.cpu to {spell(hidden)} too"
            return Diagnostic(
                SCHEDULED,
                location,
                f"a pod of {app.name} can stay pending for ever: it asks for {spell(amount)} {name}, and Karpenter "
                f"expects {offer.type.name} to have {spell(offer.room[name])} free where the kubelet has {spell(true)}",
                remedy,
                affected=(app.name,),
            )
    return None


def soft_spread(exposure: Exposure, offerings: PoolOfferings, app: App, *, thorough: bool) -> Diagnostic | None:
    """What to blame if a search finds a surplus node. Preferred anti-affinity is in most charts, so it is opt-in."""
    pod = app.pod
    for spread in own_spreads(pod):
        soft = spread.topology_key == HOSTNAME and not spread.hard
        if soft and (effect := _surplus(exposure, offerings, app, spread.max_skew)):
            return Diagnostic(
                SURPLUS,
                app.locate("spec", "topologySpreadConstraints", pod.spreads.index(spread)),
                f"Karpenter treats the soft spread of {app.name} over hostnames as a rule, {effect}",
                "remove this constraint. To keep the pods apart, spread them over zones or use required anti-affinity",
            )
    if thorough and prefers_own_node(pod) and (effect := _surplus(exposure, offerings, app, 1)):
        return Diagnostic(
            SURPLUS,
            app.locate("spec", "affinity", "podAntiAffinity"),
            f"Karpenter treats the preferred anti-affinity of {app.name} as a rule, {effect}",
            "make it required if it matters, and remove it if it does not",
        )
    return None


def _surplus(exposure: Exposure, offerings: PoolOfferings, app: App, together: int) -> str | None:
    """What comes of planning so many pods to a node, if at the real size the others have room for one node's pods."""
    replicas = app.most or UNKNOWN_SIZE
    nodes = exposure.planned_nodes(app, -(-replicas // together))
    holds = (per_node(each, app.pod) for each in usable_offers(app, offerings))
    if (nodes - 1) * next((each for each in holds if each >= together), 0) < replicas:
        return None
    return (
        f"and launches {nodes} nodes for {replicas} pods; but the scheduler may pack the pods onto the nodes that are "
        "ready first, and leave the others unused"
    )
