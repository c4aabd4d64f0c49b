"""The distinct clusters in which runs come to rest."""

from __future__ import annotations

from collections.abc import Iterable

from dovetail.controllers.objects.kinds import NODES, View
from dovetail.properties.base import workload_pods

SettledNode = tuple[str, str, str, tuple[str, ...]]
"""Its pool (empty if unmanaged), instance type and zone, and the owner of each workload pod."""
Settled = tuple[tuple[SettledNode, ...], tuple[str, ...]]
"""The nodes, and the owner of each pending pod."""


def settled_clusters(dead_ends: Iterable[View]) -> list[Settled]:
    """Smallest first. No name appears in them, so they are the same however the search renumbered things."""
    return sorted(set(map(_settled, dead_ends)), key=lambda each: (len(each[0]), each))


def _settled(truth: View) -> Settled:
    def owners(node: str | None) -> tuple[str, ...]:
        return tuple(sorted(pod.spec.workload for pod in workload_pods(truth, node)))

    machines = ((name, node.machine) for name, node in truth[NODES].items())
    return tuple(sorted((m.pool or "", m.type.name, m.zone, owners(name)) for name, m in machines)), owners(None)
