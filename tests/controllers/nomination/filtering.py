"""Asking kube-scheduler's filters about one pod."""

from dovetail.controllers.nomination.filters import SchedulingCycle


def refusal(pod, node, nodes, pods):
    """Why the pod cannot run on one of `nodes`, or None if it can."""
    found = SchedulingCycle(pod, nodes, pods).refusal(node)
    return found.reason if found else None


def feasible_nodes(pod, nodes, pods, *, resources=True):
    cycle = SchedulingCycle(pod, nodes, pods, resources=resources)
    return tuple(node.name for node in nodes if not cycle.refusal(node))
