"""What the scheduling simulation is given, and what it answers."""

from __future__ import annotations

from attrs import field, frozen

from dovetail.controllers.objects.behaviors import Behaviors
from dovetail.controllers.objects.instance_types import InstanceType, LaunchRequest, Offerings, Shortage
from dovetail.controllers.objects.labels import Labels, Taint
from dovetail.controllers.objects.machines import Node
from dovetail.controllers.objects.node_classes import Reservation
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.remarks import Obstacle
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.workloads import Pod, PodSpec
from dovetail.explorer.runtime.values import FrozenMap


@frozen(cache_hash=True, kw_only=True)
class Target:
    """An existing or launched node, as cluster state shows it."""

    name: str
    labels: Labels
    """Every label but the hostname, which is `name`."""
    taints: frozenset[Taint]
    """Without those that Karpenter expects a booting node to lose."""
    allocatable: Resources
    pods: tuple[PodSpec, ...]
    """The pods that hold room on it, terminating ones included."""
    initialized: bool
    has_node: bool
    """Whether its Node has been seen. Until then it adds no topology domain."""
    settling: bool = False
    """Within its `consolidateAfter`, so it takes only the pods in `SchedulingProblem.displaced` and unbound ones."""
    volume_limits: FrozenMap[str, int] = FrozenMap()
    """By driver, from its CSINode. A limit that the cluster's volumes could not reach is left out."""


@frozen(cache_hash=True, kw_only=True)
class SchedulingProblem:
    pods: tuple[Pod, ...]
    """To be placed: unbound pods, and pods on nodes that are going away."""
    displaced: frozenset[str] = frozenset()
    """The names of those `pods` whose node was already marked or deleting."""
    targets: tuple[Target, ...]
    pools: tuple[NodePool, ...]
    """Those that can take new claims, in any order."""
    remaining: FrozenMap[str, Resources]
    """What is left of each pool's limits after its existing nodes. A pool that is missing is unlimited."""
    daemons: tuple[PodSpec, ...]
    bound: tuple[tuple[PodSpec, Node], ...]
    """For topology counts: the cache's bound, active pods with their cached Nodes, less those being placed."""
    repelling: tuple[tuple[PodSpec, Node], ...]
    """Cluster state's bound pods that have required anti-affinity, less those being placed."""
    instance_types: tuple[InstanceType, ...] = field(hash=False)
    zones: tuple[str, ...]
    behaviors: Behaviors
    sold_out: frozenset[Shortage] = frozenset()
    offerings: FrozenMap[str, Offerings] = FrozenMap()
    """By pool. One that is missing gets `instance_types` in `zones`."""
    reserved: FrozenMap[Reservation, int] = FrozenMap()
    """How many instances run in each reservation."""


@frozen(cache_hash=True)
class PlannedClaim:
    pool: NodePool
    request: LaunchRequest
    pods: tuple[str, ...]


@frozen(cache_hash=True)
class Solution:
    claims: tuple[PlannedClaim, ...]
    placed: FrozenMap[str, str]
    """The target of each pod that needs no new claim."""
    failed: FrozenMap[str, tuple[Obstacle, ...]]
    """Each pool's reason against each remaining pod."""
