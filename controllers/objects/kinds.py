"""The tables that every part of the model shares, and the view through which each reads them."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from itertools import islice, product
from typing import Any, TypeVar

from attrs import frozen

from dovetail.controllers.objects.machines import Instance, Node, NodeClaim
from dovetail.controllers.objects.pools import NodeClass, NodePool
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.workloads import Pod, PodDisruptionBudget, PodGroup, Queue, Workload
from dovetail.explorer.runtime import view
from dovetail.explorer.runtime.kinds import Home, Kind

T = TypeVar("T")
_SAMPLED_ALTERNATIVES = 4

KARPENTER = "Karpenter"

# The families of generated names. A machine's claim, instance and Node share one name.
MACHINE = "machine"
REPLICA = "pod"

CLAIMS: Kind[NodeClaim] = Kind("NodeClaim", Home.API)
NODES: Kind[Node] = Kind("Node", Home.API)
PODS: Kind[Pod] = Kind("Pod", Home.API)
POOLS: Kind[NodePool] = Kind("NodePool", Home.API)
NODE_CLASSES: Kind[NodeClass] = Kind("NodeClass", Home.API)
WORKLOADS: Kind[Workload] = Kind("workload", Home.API)
PDBS: Kind[PodDisruptionBudget] = Kind("PodDisruptionBudget", Home.API)
POD_GROUPS: Kind[PodGroup] = Kind("PodGroup", Home.API)
QUEUES: Kind[Queue] = Kind("Queue", Home.API)

INSTANCES: Kind[Instance] = Kind("instance", Home.WORLD)
CLOCK: Kind[datetime] = Kind("clock", Home.WORLD)
"""One row, under the empty name. Only a scenario's events move it."""

SCHEDULING_INPUTS: tuple[Kind[Any], ...] = (CLAIMS, NODES, PODS, POOLS, NODE_CLASSES, WORKLOADS, PDBS)
"""What a controller must watch to run Karpenter's scheduling simulation."""
CLUSTER_KINDS: tuple[Kind[Any], ...] = (*SCHEDULING_INPUTS, POD_GROUPS, QUEUES, INSTANCES, CLOCK)


@frozen(kw_only=True, eq=False)
class Setup:
    """A scenario, and which details anything in it can tell apart. The model drops the others, to keep states few."""

    scenario: Scenario
    tracks_readiness: bool
    """If not, a pod is Ready as soon as it is bound."""
    tracks_zones: bool
    """If not, the provider always picks the first zone that it may."""
    tracks_nominations: bool = False
    """If not, only a node that is drifted, or whose pool consolidates, is ever nominated."""
    disrupts: bool = False
    """Whether any node could ever be drifted or consolidatable."""
    samples: bool = False
    """Whether runs are random. A few of a decision's alternatives then do, where all would be too many to list."""

    def enough_of(self, alternatives: Iterable[T]) -> Iterable[T]:
        return islice(alternatives, _SAMPLED_ALTERNATIVES) if self.samples else alternatives

    def enough_combinations(self, decisions: Iterable[Iterable[T]]) -> Iterable[tuple[T, ...]]:
        """Ways to take one alternative of each. A sample varies all the decisions, and not only the last."""
        listed = [list(self.enough_of(each)) for each in decisions]
        if not self.samples or not all(listed):
            return product(*listed)
        turns = range(max(map(len, listed), default=1))
        return (tuple(each[turn % len(each)] for each in listed) for turn in turns)


View = view.View[Setup]


def claim_of(view: View, node: str) -> NodeClaim | None:
    return next(iter(view.where(CLAIMS, "provider_id", node).values()), None)
