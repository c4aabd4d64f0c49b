"""How much of the cluster each queue deserves.

Upstream: the proportion plugin, whose rounds converge on this division. Left out: guarantees and queue priorities.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from dovetail.model import Resources
from dovetail.volcano.objects import CPU, MEMORY, Queue

Deserved = Mapping[str, Fraction]


def ceiling(queue: Queue, cluster: Resources, resource: str) -> int:
    """A queue can never have more than the nodes that exist. A capability of no CPU or no memory is no limit."""
    everything = cluster.get(resource, 0)
    capability = queue.capability.get(resource, everything)
    return everything if capability <= 0 and resource in (CPU, MEMORY) else min(capability, everything)


def divide(cluster: Resources, requests: Mapping[Queue, Resources]) -> dict[str, Deserved]:
    """Share each resource out by weight. What one queue does not want, or may not have, goes to the others."""
    deserved: dict[str, dict[str, Fraction]] = {queue.name: {} for queue in requests}
    for resource, amount in cluster.items():
        wants = {
            queue: min(asked.get(resource, 0), ceiling(queue, cluster, resource)) for queue, asked in requests.items()
        }
        left, weight = Fraction(amount), sum(queue.weight for queue in wants)
        for queue, wanted in sorted(wants.items(), key=lambda item: Fraction(item[1], item[0].weight)):
            share = deserved[queue.name][resource] = min(Fraction(wanted), left * queue.weight / weight)
            left -= share
            weight -= queue.weight
    return dict(deserved)


def within(used: Resources, deserved: Deserved) -> bool:
    return all(amount <= deserved.get(resource, 0) for resource, amount in used.items())


def share_used(used: Resources, deserved: Deserved) -> Fraction:
    return max((used.get(resource, 0) / amount for resource, amount in deserved.items() if amount), default=Fraction(0))
