"""Node classes: what the provider makes of an instance, and which changes make it replace one."""

from __future__ import annotations

from enum import StrEnum
from fractions import Fraction

from attrs import frozen

from dovetail.controllers.objects.behaviors import FeatureGate
from dovetail.controllers.objects.remarks import Fields, yes_or_no
from dovetail.controllers.objects.resources import Resources
from dovetail.explorer.runtime.kinds import Resource
from dovetail.explorer.runtime.values import Fixed, FrozenMap

AWS = "karpenter.k8s.aws"
AUTO_MODE = "eks.amazonaws.com"
"""The API groups of the AWS provider and of EKS Auto Mode. Each is also the domain of its labels."""

RESERVED_CAPACITY = FeatureGate("ReservedCapacity", "Nodes may launch into capacity reservations.", True)

TENANCY = f"{AWS}/instance-tenancy"
DEDICATED = "dedicated"
RESERVATION_KINDS = ("default", "capacity-block")
ZONE_ID = "topology.k8s.aws/zone-id"

_OF_TYPES = """category family generation size cpu cpu-manufacturer cpu-sustained-clock-speed-mhz memory hypervisor
    local-nvme ebs-bandwidth network-bandwidth encryption-in-transit-supported capability-flex tenancy gpu-name
    gpu-manufacturer gpu-count gpu-memory accelerator-name accelerator-manufacturer accelerator-count"""
_OF_NODES = """ec2nodeclass nitro-sandbox capacity-reservation-id capacity-reservation-type
    capacity-reservation-interruptible placement-group-id placement-group-partition"""
AWS_LABELS = frozenset(
    (*(f"{AWS}/instance-{name}" for name in _OF_TYPES.split()), *(f"{AWS}/{name}" for name in _OF_NODES.split()))
)


def class_label(group: str, kind: str) -> str:
    """The key under which Karpenter labels a node with the name of its class."""
    return f"{group}/{kind.lower()}"


def is_unknown_aws_label(key: str) -> bool:
    """The provider keeps its domain to itself: its CRDs refuse any other key in it."""
    return key.partition("/")[0].endswith(AWS) and key not in AWS_LABELS


class AmiFamily(StrEnum):
    AL2 = "AL2"
    AL2023 = "AL2023"
    BOTTLEROCKET = "Bottlerocket"
    CUSTOM = "Custom"
    WINDOWS_2019 = "Windows2019"
    WINDOWS_2022 = "Windows2022"
    WINDOWS_2025 = "Windows2025"

    @property
    def is_windows(self) -> bool:
        return self.startswith("Windows")


@frozen(cache_hash=True, kw_only=True)
class Kubelet(Fixed):
    """The settings that decide how much room a node has."""

    max_pods: int | None = None
    pods_per_core: int | None = None
    kube_reserved: Resources = Resources()
    system_reserved: Resources = Resources()
    eviction_hard: FrozenMap[str, int | Fraction] = FrozenMap()
    """By resource: an amount, or a fraction of the capacity."""


@frozen(cache_hash=True, kw_only=True)
class Reservation(Fixed):
    """A capacity reservation. What the input does not say of it is None."""

    id: str | None = None
    instance_type: str | None = None
    zone: str | None = None
    kind: str | None = None
    interruptible: bool = False
    size: int | None = None

    def is_full(self, instances: int) -> bool:
        return self.size is not None and instances >= self.size


@frozen(cache_hash=True, kw_only=True)
class NodeSettings(Fixed):
    """What a node class of AWS says about the instances that it can launch."""

    family: AmiFamily = AmiFamily.AL2023
    kubelet: Kubelet = Kubelet()
    disk: int | None = None
    uses_instance_store: bool = False
    interfaces: tuple[tuple[int, int, bool], ...] = ()
    """Each network interface's card, its index on the card, and whether it is only for EFA."""
    needs_nitro: bool = False
    needs_nested_virtualization: bool = False
    zones: FrozenMap[str, str] = FrozenMap()
    """Those of its subnets, each with its ID. Empty if it has no status."""
    reservations: tuple[Reservation, ...] = ()

    @property
    def is_known(self) -> bool:
        """False if the class is not in the input, or a placeholder hides its system or its disk."""
        return self.disk is not None

    @property
    def named_zones(self) -> tuple[str, ...]:
        return *self.zones, *(each.zone for each in self.reservations if each.zone)


@frozen(cache_hash=True, kw_only=True)
class Revision(Fixed):
    """Stand-ins for the parts of a node class whose change drifts a node. They matter only by being equal or not."""

    static: str = ""
    """All that upstream's `Hash` covers."""
    images: str = ""
    security_groups: str = ""
    subnets: tuple[str, ...] = ()
    """One for each selector term."""


@frozen(cache_hash=True)
class NodeClass(Resource):
    ready: bool = True
    settings: NodeSettings = NodeSettings()
    revision: Revision = Revision()

    def trace_fields(self) -> Fields:
        return {"Ready": yes_or_no(self.ready)}
