"""Asking kube-scheduler's filters about one pod."""

from dovetail.controllers.nomination.filters import Cycle


def refusal(pod, node, nodes, pods):
    """Why the pod cannot run on one of `nodes`, or None if it can."""
    found = Cycle(pod, nodes, pods).refusal(node)
    return found.reason if found else None


def feasible_nodes(pod, nodes, pods, *, resources=True):
    cycle = Cycle(pod, nodes, pods, resources=resources)
    return tuple(node.name for node in nodes if not cycle.refusal(node))
