"""Everything that one search needs: a cluster, what happens to it, and what to check."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeVar

from attrs import evolve, field, frozen

from dovetail.controllers.objects.behaviors import Behaviors, behavior
from dovetail.controllers.objects.instance_types import InstanceType, Offerings
from dovetail.controllers.objects.labels import Taint
from dovetail.controllers.objects.machines import Instance, Node, NodeClaim
from dovetail.controllers.objects.node_classes import NodeClass, Revision
from dovetail.controllers.objects.pools import NodePool, NodeTemplate, Reason, Window
from dovetail.controllers.objects.registry import Registry, built_in
from dovetail.controllers.objects.workloads import Pod, Share, Workload
from dovetail.explorer.runtime.access import Writes
from dovetail.explorer.runtime.bounds import LOST_REPLY, WRITE_ERROR, Bounds, Fault
from dovetail.explorer.runtime.kinds import Kind, Resource
from dovetail.explorer.runtime.plans import Effect
from dovetail.explorer.runtime.values import FrozenMap

if TYPE_CHECKING:
    from dovetail.controllers.objects.kinds import View

A = TypeVar("A")

REMEMBER_SOLD_OUT = behavior(
    "rememberSoldOut",
    "The cloud provider remembers for three minutes which offerings had no capacity, and nothing plans on them or "
    "launches them meanwhile. The AWS provider does this.",
)


Manifest = Resource
"""An object as a document defines it."""

# The cloud's faults. Each is narrowed by `pool`, `instanceType`, `zone` and `capacityType`.
NO_CAPACITY = "noCapacity"
LAUNCH_ERROR = "launchError"
NEVER_REGISTERS = "neverRegisters"
NEVER_READY = "neverReady"
CLOUD_FAULTS = (NO_CAPACITY, LAUNCH_ERROR, NEVER_REGISTERS, NEVER_READY)


@frozen(kw_only=True)
class DumpedNode:
    """A machine as a dump shows it. During a launch or a drain, its Node, claim or instance may be missing."""

    node: Node | None
    claim: NodeClaim | None
    instance: Instance | None
    claim_name: str | None
    drift_reason: str | None
    expires: datetime | None


@frozen(kw_only=True)
class StartingNode:
    """Unless it is `dumped`, it is old and initialized, and `pods` names a workload for each of its replicas."""

    name: str
    type: InstanceType
    pool: str | None
    zone: str
    capacity_type: str
    pods: tuple[str, ...] = ()
    drifted: bool = False
    ready: bool = True
    age_rank: int = 0
    """Its entry's place in the scenario's list, so the nodes of one `count` are equally old."""
    dumped: DumpedNode | None = None


@frozen
class Put:
    """Create objects (`apply`), or replace those that still exist (`patch`, `scale`). One document can give several."""

    objects: tuple[Manifest, ...]
    create: bool


@frozen
class Remove:
    objects: tuple[Manifest, ...]
    force: bool = False


@frozen
class Finish:
    """A bare pod succeeds. `workload` is `Pod/name`."""

    workload: str


class NodeEventKind(StrEnum):
    DRIFT = "drift"
    EXPIRE = "expire"
    INTERRUPT = "interrupt"
    NOT_READY = "notReady"
    READY = "ready"
    DELETE = "delete"


@frozen
class NodeEvent:
    what: NodeEventKind
    node: str
    force: bool = False
    of_claim: bool = False
    """A delete is of the NodeClaim, and not of the Node."""


@frozen
class NodePatch:
    """What an operator does to a Node by hand. None leaves that part alone."""

    node: str
    do_not_disrupt: bool | None = None
    cordoned: bool | None = None


@frozen
class PatchNodes:
    patches: tuple[NodePatch, ...]


@frozen
class SetClock:
    time: datetime


@frozen
class RestartKarpenter:
    pass


@frozen
class SwitchFault:
    fault: Fault
    on: bool


class CustomAction(ABC):
    """An event that brings its own effects. Slicing goes by its `writes`."""

    writes: ClassVar[Writes]

    @abstractmethod
    def effects(self, view: View) -> Iterable[Effect]: ...


@frozen
class Event:
    """`text` completes "the scenario ...", as in "scales Deployment/web to 2"."""

    action: Put | Remove | Finish | NodeEvent | PatchNodes | SetClock | RestartKarpenter | SwitchFault | CustomAction
    text: str
    settled: bool = False


@frozen(kw_only=True)
class Check:
    """A property with its options. `id` is its name unless the scenario gives another."""

    name: str
    id: str = field()
    pool: str | None = None
    workload: str | None = None
    count: Literal["kept", "live", "all"] = "kept"
    resource: str | None = None
    at_least: Share | None = None
    nodes: FrozenMap[str, int] = FrozenMap()
    pending: int | None = None
    reasons: tuple[Reason, ...] | None = None
    window: Window | None = None

    @id.default
    def _name(self) -> str:
        return self.name


@frozen(kw_only=True)
class Invariant:
    """A user's own property."""

    name: str
    message: str
    settled: bool
    test: Callable[[Mapping[str, object]], bool]
    """Takes the rows of each view. What it raises is the user's mistake, and must reach them as it is."""
    reads: FrozenMap[str, frozenset[str]]
    """The views that it needs, each with the fields that it needs."""
    nodes: frozenset[str]
    """The starting nodes that it names."""


class Provider(Protocol):
    """A cloud whose instance types depend on the pool and its node class."""

    def offerings(self, template: NodeTemplate, node_class: NodeClass | None) -> Offerings: ...


@frozen(kw_only=True)
class Scenario:
    registry: Registry = field(factory=built_in)
    """First, since a worker must load the plug-ins before it can unpickle their objects."""
    behaviors: Behaviors
    instance_types: tuple[InstanceType, ...]
    zones: tuple[str, ...]
    provider: Provider | None = None
    """Without one, every pool gets `instance_types` in `zones`."""
    objects: tuple[Manifest, ...]
    """Those that exist at the start."""
    nodes: tuple[StartingNode, ...] = ()
    pods: tuple[Pod, ...] = ()
    """Those of a dump, under their own names."""
    events: tuple[Event, ...] = ()
    bounds: Bounds = Bounds()
    checks: tuple[Check, ...] | None = None
    """None is every default property that applies, and every invariant."""
    invariants: tuple[Invariant, ...] = ()
    clock: datetime = datetime(2024, 1, 1, 12, tzinfo=UTC)
    sections: FrozenMap[str, Any] = FrozenMap()
    """What was read from the keys that plug-ins add to a scenario file."""
    boot_taints: FrozenMap[str, tuple[Taint, ...]] = FrozenMap()
    """By pool."""

    def actions(self, sort: type[A]) -> list[A]:
        """The actions of its events that have this type, in order."""
        return [event.action for event in self.events if isinstance(event.action, sort)]

    def changes_in_some_pool(self, aspect: Callable[[NodePool], Hashable]) -> bool:
        """Whether two versions of one pool differ in `aspect`."""
        pools = self.every_pool
        return len({(pool.name, aspect(pool)) for pool in pools}) > len({pool.name for pool in pools})

    @property
    def every_object(self) -> tuple[Manifest, ...]:
        """Every version of every object that the cluster can come to hold."""
        return self.objects + tuple(each for put in self.actions(Put) for each in put.objects)

    @property
    def every_pool(self) -> list[NodePool]:
        return [each for each in self.every_object if isinstance(each, NodePool)]

    @cached_property
    def every_node_class(self) -> list[NodeClass]:
        return [each for each in self.every_object if isinstance(each, NodeClass)]

    @cached_property
    def _same_for_every_pool(self) -> Offerings:
        return Offerings(self.instance_types, self.zones)

    def offerings(self, template: NodeTemplate, node_class: NodeClass | None) -> Offerings:
        return self.provider.offerings(template, node_class) if self.provider else self._same_for_every_pool

    def every_offerings(self, template: NodeTemplate) -> list[Offerings]:
        """Under each version of its node class."""
        versions = [each for each in self.every_node_class if each.name == template.node_class]
        return [self.offerings(template, each) for each in versions] or [self.offerings(template, None)]

    def first_revision(self, node_class: str) -> Revision:
        return next((each.revision for each in self.every_node_class if each.name == node_class), Revision())

    @cached_property
    def every_workload(self) -> list[Workload]:
        """A dumped pod that differs from its template stands for one more version of its workload."""
        stated = [each for each in self.every_object if isinstance(each, Workload)]
        by_name = {each.name: each for each in stated}
        specs = dict.fromkeys(pod.spec for pod in self.pods if pod.spec != by_name[pod.spec.workload].template)
        return stated + [evolve(by_name[spec.workload], template=spec) for spec in specs]

    @property
    def every_fault(self) -> tuple[Fault, ...]:
        return (*self.bounds.faults, *(each.fault for each in self.actions(SwitchFault)))

    @cached_property
    def _always_failing_patches(self) -> set[str | None]:
        standing = (each for each in self.every_fault if each.times is None and each.name in (WRITE_ERROR, LOST_REPLY))
        return {each.where.get("kind") for each in standing if each.where.get("verb", "patch") == "patch"}

    def may_block_patches(self, kind: Kind[Any]) -> bool:
        """Whether a fault could make every patch of an object of this kind return an error.

        Some of upstream's patches change nothing that is read. An error now and then only delays what comes after one,
        so the model sends them only if this is true.
        """
        return not self._always_failing_patches.isdisjoint((None, kind.name))

    @property
    def limited_resources(self) -> set[str]:
        return {name for pool in self.every_pool for name in pool.limits}

    @property
    def removes_objects(self) -> bool:
        return bool(self.actions(Remove))

    @property
    def may_orphan_machines(self) -> bool:
        """Whether a forced delete, or a fault other than the cloud's, could leave a machine with no claim."""
        forced = any(each.force for each in self.actions(NodeEvent))
        return forced or any(fault.name not in CLOUD_FAULTS for fault in self.every_fault)

    @property
    def nodes_named_by_invariants(self) -> frozenset[str]:
        """These must keep their names in the model."""
        return frozenset(name for each in self.invariants for name in each.nodes)

    @cached_property
    def rolling_workloads(self) -> frozenset[str]:
        """The Deployments and StatefulSets whose pod template changes, or that a dump shows in the middle of that."""
        outdated = {pod.workload for pod in self.pods if pod.spec.revision}
        rolling = (each for each in self.every_workload if each.template.revision or each.name in outdated)
        return frozenset(each.name for each in rolling if each.strategy)

    @cached_property
    def static_pools(self) -> frozenset[str]:
        """No pool can change between static and dynamic."""
        return frozenset(pool.name for pool in self.every_pool if pool.replicas is not None)

    @cached_property
    def remembers_shortages(self) -> bool:
        return any(fault.name == NO_CAPACITY for fault in self.every_fault) and self.behaviors[REMEMBER_SOLD_OUT]
