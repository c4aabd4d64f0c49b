"""Instance types, and the three faces of one machine: its NodeClaim, its cloud instance and its Node.

An instance's name is its provider ID, and its Node has that name too. So has its claim, unless it was launched twice.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum

from attrs import field, frozen

from dovetail.controllers.objects.labels import HOSTNAME, INITIALIZED, REGISTERED, SPOT, Labels, Taint
from dovetail.controllers.objects.pools import NodeTemplate
from dovetail.controllers.objects.resources import Resources
from dovetail.explorer.runtime.kinds import Resource
from dovetail.explorer.runtime.values import Fixed, FrozenMap


@frozen(cache_hash=True, kw_only=True)
class InstanceType(Fixed):
    """A type that is offered in every zone, on demand and as spot. Its name identifies it within a scenario."""

    name: str
    labels: Labels = field(eq=False, repr=False)
    """All that the type itself decides: its name, architecture, operating system and the provider's labels."""
    capacity: Resources = field(repr=False)
    allocatable: Resources = field(repr=False)
    """What Karpenter expects."""
    actual_allocatable: Resources = field(repr=False)
    """What the kubelet reports."""
    price: int = field(repr=False)
    """In millionths an hour. Whole numbers keep two small nodes exactly as dear as one of double size."""
    spot_price: int = field(repr=False)

    def price_as(self, capacity_type: str) -> int:
        return self.spot_price if capacity_type == SPOT else self.price


@frozen(cache_hash=True, kw_only=True)
class LaunchRequest(Fixed):
    """What a claim's requirements leave for the provider to choose from."""

    types: tuple[InstanceType, ...]
    """Cheapest first."""
    zones: tuple[str, ...]
    capacity_types: tuple[str, ...]
    labels: FrozenMap[str, tuple[str, ...]] = FrozenMap()
    """The values that each custom label may take, the template's own labels included."""
    doubtful: frozenset[str] = frozenset()
    """The resources that it requests and that some type's kubelet never reports. The others need no waiting for."""


@frozen(cache_hash=True)
class Shortage(Fixed):
    """Offerings that the provider believes to be sold out."""

    types: frozenset[str]
    zones: frozenset[str]
    capacity_type: str

    @property
    def key(self) -> str:
        return " ".join((self.capacity_type, *sorted(self.types), "in", *sorted(self.zones)))


def zones_left(kind: InstanceType, capacity_type: str, zones: Iterable[str], sold_out: Iterable[Shortage]) -> list[str]:
    """Those of `zones` in which a type is still on offer."""
    gone = [each.zones for each in sold_out if each.capacity_type == capacity_type and kind.name in each.types]
    return [zone for zone in zones if not any(zone in each for each in gone)]


@frozen(cache_hash=True, kw_only=True)
class Machine(Fixed):
    """What was launched."""

    pool: str | None
    type: InstanceType
    zone: str
    capacity_type: str
    labels: Labels
    """Every label but the hostname."""
    lacks: frozenset[str] = frozenset()
    """The resources that its claim requests and that its kubelet never reports."""

    @property
    def price(self) -> int:
        return self.type.price_as(self.capacity_type)

    def labels_as(self, hostname: str | None, *, registered: bool = False, initialized: bool = False) -> Labels:
        added = {HOSTNAME: hostname, REGISTERED: registered and "true", INITIALIZED: initialized and "true"}
        return Labels({**self.labels, **{key: value for key, value in added.items() if value}})


class Condition(StrEnum):
    LAUNCHED = "Launched"
    REGISTERED = "Registered"
    INITIALIZED = "Initialized"
    DRIFTED = "Drifted"
    CONSOLIDATABLE = "Consolidatable"
    DISRUPTION_REASON = "DisruptionReason"
    DRAINING = "Draining"
    """`Drained=Unknown`."""
    INSTANCE_TERMINATING = "InstanceTerminating"


@frozen(cache_hash=True)
class NodeClaim(Resource):
    pool: str
    template: NodeTemplate
    request: LaunchRequest | None = None
    """Dropped at launch: nothing reads it again, and claims that launched alike become interchangeable."""
    provider_id: str | None = None
    machine: Machine | None = None
    conditions: frozenset[Condition] = frozenset()
    """Those that are True. They are one list upstream, so a patch replaces them all."""
    drift_rank: int | None = None
    """For a claim that is Drifted at the start: the lower, the longer it has been so."""
    quiet: bool = False
    """`consolidateAfter` has passed since `lastPodEventTime`, or since it was initialized. It stands for both times."""
    has_deadline: bool = False
    """The annotation that `terminationGracePeriod` puts on a deleting claim."""

    def has(self, condition: Condition) -> bool:
        return condition in self.conditions


@frozen(cache_hash=True)
class Node(Resource):
    machine: Machine
    taints: frozenset[Taint] = frozenset()
    ready: bool = False
    registered: bool = False
    initialized: bool = False
    do_not_disrupt: bool = False

    @property
    def labels(self) -> Labels:
        return self.machine.labels_as(self.name, registered=self.registered, initialized=self.initialized)


class Phase(StrEnum):
    BOOTING = "booting"
    JOINED = "joined"
    """Its Node exists, and has not yet been Ready."""
    RUNNING = "running"
    STOPPING = "stopping"


@frozen(cache_hash=True)
class Instance:
    name: str
    machine: Machine
    claim: str | None
    phase: Phase = Phase.BOOTING
    stalls_at: Phase | None = None
    """The phase that a faulty instance never leaves by itself."""
    drifted: bool = False
    """What the provider's `IsDrifted` answers."""
    interrupted: bool = False
    """The cloud will take it back, whatever runs on it."""
