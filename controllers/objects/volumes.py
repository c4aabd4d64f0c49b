"""Persistent volumes, reduced to what decides where a pod can run and when its node can go."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from dovetail.controllers.objects.labels import ARCH, ZONE, Expression, Operator, Selector, selects
from dovetail.controllers.objects.remarks import NONE, Fields, Phrase, listed, routine
from dovetail.controllers.objects.resources import CPU, ONE
from dovetail.explorer.runtime.kinds import Resource
from dovetail.explorer.runtime.values import Fixed

if TYPE_CHECKING:
    from dovetail.controllers.objects.instance_types import InstanceType

EBS = "ebs.csi.aws.com"
EBS_DRIVERS = (EBS, "ebs.csi.eks.amazonaws.com")
DISK_DRIVERS = (*EBS_DRIVERS, "pd.csi.storage.gke.io", "disk.csi.azure.com")
"""A volume of one of these is created in one zone, and must be attached to a node before a pod can use it."""

_LIMIT_PREFIX = "attachable-volumes-csi-"
# What the EBS driver reports for a new node: EC2's limit, less the root volume and, where they share it, one interface.
_EBS_ON_XEN, _EBS_SHARED = 39, 26
_EBS_DEDICATED_BY_CPUS = ((128, 87), (96, 63), (64, 47), (0, 31))


class VolumeScope(StrEnum):
    SHARED = "shared"
    """A claim that the pod names. Every replica uses the same one."""
    REPLICA = "replica"
    """From a StatefulSet's `volumeClaimTemplates`. Each ordinal has a claim, which outlives its pod."""
    POD = "pod"
    """A generic ephemeral volume, which comes and goes with its pod."""


class VolumeBinding(StrEnum):
    BOUND = "Bound"
    WAITS = "WaitForFirstConsumer"
    IMMEDIATE = "Immediate"
    """Not bound yet, and to be bound without regard to any pod."""
    MISSING = "Missing"
    """The claim does not exist."""


class AccessMode(StrEnum):
    ONE_NODE = "ReadWriteOnce"
    ONE_POD = "ReadWriteOncePod"
    MANY = "ReadWriteMany"


@frozen(cache_hash=True)
class Volume(Fixed):
    """A claim, with what its StorageClass or its PersistentVolume says."""

    claim: str
    """In a StatefulSet's template it lacks the ordinal. An ephemeral volume has its name within the pod."""
    scope: VolumeScope = VolumeScope.SHARED
    driver: str = EBS
    binding: VolumeBinding = VolumeBinding.WAITS
    topology: tuple[Selector, ...] = ()
    """The node must match one of these, if there are any: `allowedTopologies`, or once bound the node affinity."""
    access: AccessMode = AccessMode.ONE_NODE

    @property
    def is_disk(self) -> bool:
        return self.driver in DISK_DRIVERS

    @property
    def attaches_to_one_node(self) -> bool:
        return self.is_disk and self.access is not AccessMode.MANY and self.scope is not VolumeScope.POD

    @property
    def blocker(self) -> str | None:
        """Why neither kube-scheduler nor Karpenter will consider a pod that uses it."""
        if self.binding is VolumeBinding.MISSING:
            return f"its claim {self.claim} does not exist"
        return f"its claim {self.claim} is not bound yet" if self.binding is VolumeBinding.IMMEDIATE else None

    @property
    def zones(self) -> list[str]:
        """Those that its topology names."""
        on_zone = (each for term in self.topology for each in term if each.key == ZONE and each.operator is Operator.IN)
        return sorted({zone for each in on_zone for zone in each.values})

    def reaches(self, labels: Mapping[str, str]) -> bool:
        return not self.topology or any(selects(term, labels) for term in self.topology)

    def of_replica(self, ordinal: int | None) -> Volume:
        return evolve(self, claim=f"{self.claim}-{ordinal or 0}")

    def created_in(self, zone: str) -> Volume:
        """A disk stays in that zone. Any other volume stays as widely available as its class allows."""
        topology = ((Expression(ZONE, Operator.IN, (zone,)),),) if self.is_disk else self.topology
        return evolve(self, binding=VolumeBinding.BOUND, topology=topology)


@frozen(cache_hash=True)
class VolumeClaim(Resource):
    """A PersistentVolumeClaim, and the volume behind it."""

    volume: Volume

    def trace_fields(self) -> Fields:
        return {"volume's zone": (self.volume.binding is VolumeBinding.BOUND and listed(self.volume.zones)) or NONE}

    @staticmethod
    def trace_lines(name: str, before: VolumeClaim | None, after: VolumeClaim | None) -> Iterator[Phrase]:
        if before and after and after.volume.binding is VolumeBinding.BOUND is not before.volume.binding:
            if after.volume.is_disk:
                zone = listed(after.volume.zones)
                yield Phrase(f"has the volume for {name} created in zone {zone}", "it cannot leave that zone")
            else:
                yield routine(f"has the volume for {name} created")


@frozen(cache_hash=True)
class VolumeAttachment(Resource):
    """It has the name of its claim."""

    node: str

    def trace_fields(self) -> Fields:
        return {"node": self.node}

    @staticmethod
    def trace_lines(name: str, before: VolumeAttachment | None, after: VolumeAttachment | None) -> Iterator[Phrase]:
        if after:
            yield routine(f"attaches the volume of {name} to {after.node}")
        elif before:
            yield routine(f"detaches the volume of {name} from {before.node}")


def attachment_limit(kind: InstanceType, driver: str) -> int | None:
    """How many of a driver's volumes a node can have, as its CSINode says. An instance type may state the figure."""
    if (stated := kind.capacity.get(_LIMIT_PREFIX + driver)) is not None:
        return stated // ONE
    if driver not in EBS_DRIVERS:
        return None
    if kind.labels.get("karpenter.k8s.aws/instance-hypervisor") == "xen":
        return _EBS_ON_XEN
    generation = kind.labels.get("karpenter.k8s.aws/instance-generation", "")
    first_dedicated = 8 if kind.labels.get(ARCH) == "arm64" else 7
    if not generation.isdecimal() or int(generation) < first_dedicated:
        return _EBS_SHARED
    return next(limit for cpus, limit in _EBS_DEDICATED_BY_CPUS if kind.capacity[CPU] >= cpus * ONE)


def volumes_by_driver(volumes: Iterable[Volume]) -> Counter[str]:
    """Count the volumes of some pods. A claim that several of them share counts once."""
    listed = list(volumes)
    shared = {(each.driver, each.claim) for each in listed if each.scope is VolumeScope.SHARED}
    own = (each.driver for each in listed if each.scope is not VolumeScope.SHARED)
    return Counter([*(driver for driver, _ in shared), *own])


def over_limit(kind: InstanceType, added: Iterable[Volume], present: Iterable[Volume]) -> str | None:
    """Why a node that has the volumes in `present` cannot take those in `added`. Upstream: NodeVolumeLimits."""
    present = list(present)
    before = volumes_by_driver(present)
    for driver, count in volumes_by_driver([*present, *added]).items():
        limit = attachment_limit(kind, driver)
        if limit is not None and count > max(limit, before[driver]):
            return f"it can have only {limit} volumes of {driver}"
    return None
