"""Instance types, and which of their offerings a launch can choose from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from attrs import field, frozen

from dovetail.controllers.objects.labels import (
    CAPACITY_TYPE,
    ON_DEMAND,
    RESERVED,
    SPOT,
    ZONE,
    Labels,
)
from dovetail.controllers.objects.node_classes import Reservation
from dovetail.controllers.objects.remarks import Obstacle, Phrase, counted, listed
from dovetail.controllers.objects.resources import Resources
from dovetail.explorer.runtime.values import Fixed, FrozenMap

ACCELERATORS = (
    "nvidia.com/gpu",
    "amd.com/gpu",
    "habana.ai/gaudi",
    "aws.amazon.com/neuron",
    "aws.amazon.com/neuroncore",
)

DOLLAR = 10**6
"""Prices are in millionths of a dollar an hour."""


@frozen(cache_hash=True, kw_only=True)
class InstanceType(Fixed):
    """A type that is offered in every zone, on demand and as spot, unless its labels fix the one or the other."""

    name: str
    labels: Labels = field(hash=False, repr=False)
    """All that the type itself decides: its name, architecture, operating system and the provider's labels."""
    capacity: Resources = field(repr=False)
    allocatable: Resources = field(repr=False)
    """What Karpenter expects."""
    actual_allocatable: Resources = field(repr=False)
    """What the kubelet reports."""
    price: int = field(repr=False)
    """In millionths an hour. Whole numbers keep two small nodes exactly as dear as one of double size."""
    spot_price: int = field(repr=False)
    variant: tuple[str, ...] = field(default=(), repr=False)
    """Tells apart the copies of a type that differ only in their labels."""
    reservation: Reservation | None = field(default=None, repr=False)

    @property
    def is_reserved(self) -> bool:
        return self.labels.get(CAPACITY_TYPE) == RESERVED

    @property
    def is_exotic(self) -> bool:
        """Bare metal, or with an accelerator."""
        return "metal" in self.name.partition(".")[2] or any(map(self.capacity.get, ACCELERATORS))

    @property
    def capacity_types(self) -> tuple[str, ...]:
        return (RESERVED,) if self.is_reserved else (ON_DEMAND, SPOT)

    def zones_among(self, zones: Iterable[str]) -> list[str]:
        return [zone for zone in zones if self.labels.get(ZONE, zone) == zone]

    def price_as(self, capacity_type: str) -> int:
        return self.spot_price if capacity_type == SPOT else self.price


@frozen(eq=False)
class Offerings(Fixed):
    """What the provider lists for one pool. Upstream: `GetInstanceTypes`."""

    types: tuple[InstanceType, ...]
    zones: tuple[str, ...]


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
    filtered: bool = False
    """Whether the provider may pass over exotic types, and spot offerings that cost more than on demand."""
    refusal: Obstacle | None = None
    """Why the API server would refuse the claim."""


@frozen(cache_hash=True)
class Shortage(Fixed):
    """Offerings that the provider believes to be sold out."""

    types: frozenset[str]
    zones: frozenset[str]
    capacity_type: str

    @property
    def key(self) -> str:
        return " ".join((self.capacity_type, *sorted(self.types), "in", *sorted(self.zones)))

    @staticmethod
    def trace_lines(name: str, before: Shortage | None, after: Shortage | None) -> Iterator[Phrase]:
        if shortage := after or before:
            types = listed(shortage.types) if len(shortage.types) < 4 else counted(len(shortage.types), "type")
            where = f"{shortage.capacity_type}, zone {listed(shortage.zones)}"
            yield Phrase(f"notes {types} as sold out" if after else f"offers {types} again, after 3 minutes", where)


def zones_left(kind: InstanceType, capacity_type: str, zones: Iterable[str], sold_out: Iterable[Shortage]) -> list[str]:
    """Those of `zones` in which a type is still on offer."""
    gone = [each.zones for each in sold_out if each.capacity_type == capacity_type and kind.name in each.types]
    offered = kind.zones_among(zones) if capacity_type in kind.capacity_types else []
    return [zone for zone in offered if not any(zone in each for each in gone)] if gone else offered
