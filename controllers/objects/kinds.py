"""The tables that every part of the model shares, and the view through which each reads them."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from itertools import islice, product
from typing import Any, TypeVar

from attrs import frozen

from dovetail.controllers.objects.machines import Instance, Node, NodeClaim
from dovetail.controllers.objects.node_classes import NodeClass
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.quotas import ResourceQuota
from dovetail.controllers.objects.registry import Declaration, Registry
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.volumes import VolumeAttachment, VolumeClaim
from dovetail.controllers.objects.workloads import Pod, PodDisruptionBudget, Workload
from dovetail.explorer.runtime import view
from dovetail.explorer.runtime.kinds import Home, Kind, Resource

T = TypeVar("T")
R = TypeVar("R", bound=Resource)
_SAMPLED_ALTERNATIVES = 4

KARPENTER = "Karpenter"

# The families of generated names. A machine's claim, instance and Node share one name.
MACHINE = "machine"
REPLICA = "pod"


class ApiKind(Kind[R], Declaration):
    """A kind of object in the API server. `status` names the fields that applying a manifest leaves alone."""

    def __init__(self, name: str, row: type[R], *, status: Iterable[str] = ()) -> None:
        super().__init__(name, Home.API)
        self.row = row
        self.status = tuple(status)

    def claims(self) -> Iterable[str]:
        return [f"kind {self.name}"]


CLAIMS = ApiKind("NodeClaim", NodeClaim)
NODES = ApiKind("Node", Node)
PODS = ApiKind("Pod", Pod)
POOLS = ApiKind("NodePool", NodePool, status=("ready", "usage"))
NODE_CLASSES = ApiKind("NodeClass", NodeClass)
WORKLOADS = ApiKind("workload", Workload)
PDBS = ApiKind("PodDisruptionBudget", PodDisruptionBudget)
VOLUME_CLAIMS = ApiKind("PersistentVolumeClaim", VolumeClaim, status=("volume",))
ATTACHMENTS = ApiKind("VolumeAttachment", VolumeAttachment)
QUOTAS = ApiKind("ResourceQuota", ResourceQuota)

INSTANCES: Kind[Instance] = Kind("instance", Home.WORLD)
CLOCK: Kind[datetime] = Kind("clock", Home.WORLD)
"""One row, under the empty name. Only a scenario's events move it."""

SCHEDULING_INPUTS: tuple[Kind[Any], ...] = (CLAIMS, NODES, PODS, POOLS, NODE_CLASSES, WORKLOADS, PDBS, VOLUME_CLAIMS)
"""What a controller must watch to run Karpenter's scheduling simulation."""


def cluster_kinds(registry: Registry) -> tuple[Kind[Any], ...]:
    """The tables that belong to no process. Symmetry reduction weighs the first ones most."""
    return (*dict.fromkeys((*SCHEDULING_INPUTS, *registry.all(ApiKind))), INSTANCES, CLOCK)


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
    counts_every_pool: bool = False
    """Whether a controller could make a static pool. If not, only the scenario's own are counted as static."""
    open_pools: frozenset[str] = frozenset()
    """The pools that never have limits or replicas, and are never deleted. They admit every claim."""
    samples: bool = False
    """Whether runs are random. A few of a decision's alternatives then do, where all would be too many to list."""
    takes_first: bool = False
    """Whether the run only ever takes a decision's first alternative."""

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
