"""What a pod's own rules say about keeping its replicas apart."""

from __future__ import annotations

from dovetail.controllers.objects.labels import HOSTNAME, selects
from dovetail.controllers.objects.workloads import PodSpec, Spread


def own_spreads(pod: PodSpec) -> list[Spread]:
    """The spread constraints that count the pod's own replicas."""
    return [each for each in pod.spreads if each.selector and selects(each.selector, pod.labels)]


def apart_by(pod: PodSpec) -> set[str]:
    """The keys of its spreads and its anti-affinity."""
    return {each.topology_key for each in pod.spreads} | {each.topology_key for each in pod.anti_affinity}


def must_differ_in(pod: PodSpec) -> list[str]:
    """The node labels of which required anti-affinity lets no two replicas share a value."""
    return [each.topology_key for each in pod.anti_affinity if each.weight is None and each.selects(pod)]


def needs_own_node(pod: PodSpec) -> bool:
    """Whether no two replicas can ever share a node."""
    return bool(pod.host_ports) or HOSTNAME in must_differ_in(pod)


def prefers_own_node(pod: PodSpec) -> bool:
    return any(each.weight and each.topology_key == HOSTNAME and each.selects(pod) for each in pod.anti_affinity)
