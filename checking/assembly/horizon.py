"""The state constraint: the most machines that a scenario could use. Beyond it, launches feed on each other."""

from __future__ import annotations

from collections import defaultdict

from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.workloads import Workload

# Departures under an unlimited bound are not in the total, and must not raise the horizon for ever.
_UNCOUNTED = 2
# No exhaustive search gets through the launches of this many more replicas.
_ADDED_BY_CONTROLLERS = 8


def most_machines(scenario: Scenario, *, grows: bool = False) -> tuple[int, ...]:
    """By the number of departures taken. Too low a figure makes a verdict inconclusive, and never wrong.

    Each pod and each static replica may get a node, have it replaced and have that merged, all before the first has
    shut down. Every event and every departure may cause one more. If the cluster `grows`, a controller adds replicas.
    """
    wanted: defaultdict[tuple[type, str], int] = defaultdict(int)
    for each in scenario.every_object:
        match each:
            case Workload() if not each.template.is_daemon:
                wanted[Workload, each.name] = max(wanted[Workload, each.name], each.replicas)
            case NodePool(replicas=int(replicas)):
                wanted[NodePool, each.name] = max(wanted[NodePool, each.name], replicas)
    replicas = sum(wanted.values()) + grows * _ADDED_BY_CONTROLLERS
    rounds = 3 + len(scenario.events)
    departures = range(scenario.bounds.total + _UNCOUNTED + 1)
    return tuple(len(scenario.nodes) + (rounds + taken) * replicas + 1 for taken in departures)
