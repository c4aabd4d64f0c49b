"""Whether a pod may run on a node.

Properties judge the schedulers by this, so it must not call them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dovetail.controllers.objects.labels import (
    PREFER_NO_SCHEDULE,
    Expression,
    Labels,
    Taint,
    selects,
    untolerated,
)
from dovetail.controllers.objects.machines import Node
from dovetail.controllers.objects.resources import Resources, spell, total
from dovetail.controllers.objects.volumes import AccessMode, Volume, VolumeScope, over_limit
from dovetail.controllers.objects.workloads import Pod, PodSpec

BoundPods = Sequence[tuple[Pod, Node]]


def broken_constraint(pod: PodSpec, node: Node, nodes: Sequence[Node], pods: Sequence[Pod]) -> str | None:
    """The first hard constraint that binding a pod to one of `nodes` would break, or None.

    `pods` must not show the pod as bound yet. Unbound and finished ones are ignored.
    """
    by_name = {each.name: each for each in nodes}
    placed = [(other, by_name[other.node]) for other in pods if other.node in by_name and not other.finished]
    neighbours = [other.spec for other in pods if other.node == node.name and not other.finished]
    return (
        bad_taint(pod, node.taints)
        or bad_labels(pod, node.labels)
        or no_room(pod, neighbours, node.machine.type.actual_allocatable)
        or _bad_volumes(pod, node, placed)
        or _bad_affinity(pod, node, placed)
        or _bad_anti_affinity(pod, node, placed)
        or _bad_spread(pod, node, nodes, placed)
    )


def bad_taint(pod: PodSpec, taints: Iterable[Taint]) -> str | None:
    hard = [taint for taint in untolerated(taints, pod.tolerations) if taint.effect != PREFER_NO_SCHEDULE]
    return f"untolerated taint {hard[0].key}" if hard else None


def bad_labels(pod: PodSpec, labels: Labels) -> str | None:
    for expression in pod.node_selector:
        if not expression.matches(labels):
            return f"unmet node selector {in_words([expression])}"
    if pod.required_nodes and not any(selects(term, labels) for term in pod.required_nodes):
        return f"unmet node affinity {' or '.join(map(in_words, pod.required_nodes))}"
    for volume in pod.volumes:
        if not volume.reaches(labels):
            return out_of_reach(volume)
    return None


def out_of_reach(volume: Volume) -> str:
    return f"the volume of {volume.claim} needs {' or '.join(map(in_words, volume.topology))}"


def _bad_volumes(pod: PodSpec, node: Node, placed: BoundPods) -> str | None:
    if not pod.volumes:
        return None
    in_use = {each.claim for other, _ in placed for each in other.spec.volumes if each.scope is not VolumeScope.POD}
    for volume in pod.volumes:
        if volume.blocker or (volume.access is AccessMode.ONE_POD and volume.claim in in_use):
            return volume.blocker or f"another pod uses its claim {volume.claim}"
    present = (each for other, host in placed if host.name == node.name for each in other.spec.volumes)
    return over_limit(node.machine.type, pod.volumes, present)


def in_words(term: Sequence[Expression]) -> str:
    words = [f"{each.key} {each.operator} [{', '.join(each.values)}]".removesuffix(" []") for each in term]
    return " and ".join(words)


def no_room(pod: PodSpec, neighbours: Sequence[PodSpec], allocatable: Resources) -> str | None:
    for port in pod.host_ports:
        for other in neighbours:
            if any(map(port.collides, other.host_ports)):
                return f"host port {port.port} is taken by {other.workload}"
    used = total(other.requests for other in neighbours)
    for name, amount in sorted(pod.requests.items()):
        free = max(allocatable.get(name, 0) - used.get(name, 0), 0)
        if amount > free:
            return f"not enough {name}: {spell(amount)} wanted, {spell(free)} free"
    return None


def _share(key: str, one: Node, other: Node) -> bool:
    return key in one.labels and one.labels[key] == other.labels.get(key)


def _bad_affinity(pod: PodSpec, node: Node, placed: BoundPods) -> str | None:
    terms = [term for term in pod.affinity if term.weight is None]
    wanted = [
        host
        for other, host in placed
        if all(term.selects(other.spec) for term in terms) and any(term.topology_key in host.labels for term in terms)
    ]
    is_first_of_its_kind = not wanted and all(term.selects(pod) for term in terms)
    for key in (term.topology_key for term in terms):
        if not any(_share(key, node, host) for host in ([node] if is_first_of_its_kind else wanted)):
            return f"no pod that it has affinity for shares its {key}"
    return None


def _bad_anti_affinity(pod: PodSpec, node: Node, placed: BoundPods) -> str | None:
    for other, host in placed:
        for owner, subject in ((pod, other.spec), (other.spec, pod)):
            for term in owner.anti_affinity:
                if term.weight is None and term.selects(subject) and _share(term.topology_key, node, host):
                    return f"anti-affinity with a pod of {other.spec.workload} that shares its {term.topology_key}"
    return None


def _bad_spread(pod: PodSpec, node: Node, nodes: Sequence[Node], placed: BoundPods) -> str | None:
    spreads = [spread for spread in pod.spreads if spread.hard]
    for spread in spreads:
        if spread.topology_key not in node.labels:
            return f"the node lacks the label {spread.topology_key}, which the pod spreads over"
    for spread in spreads:
        domain_of = {
            each.name: each.labels[spread.topology_key]
            for each in nodes
            if all(other.topology_key in each.labels for other in spreads)
            and not (spread.honors_node_affinity and bad_labels(pod, each.labels))
            and not (spread.honors_node_taints and bad_taint(pod, each.taints))
        }
        # Kubernetes counts no bound pod for an empty selector.
        peers = [
            domain_of.get(host.name)
            for other, host in placed
            if other.active and other.spec.namespace == pod.namespace
            if selects(spread.selector or None, other.spec.labels)
        ]
        domains = set(domain_of.values())
        fewest = min(map(peers.count, domains)) if len(domains) >= (spread.min_domains or 1) else 0
        skew = peers.count(node.labels[spread.topology_key]) + selects(spread.selector, pod.labels) - fewest
        if skew > spread.max_skew:
            return f"the skew over {spread.topology_key} is {skew}, and maxSkew is {spread.max_skew}"
    return None
