"""The calls that Karpenter makes to its cloud provider."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from attrs import evolve

from dovetail.controllers.objects.fleet import fleet_of, picks
from dovetail.controllers.objects.instance_types import InstanceType, LaunchRequest, Shortage, zones_left
from dovetail.controllers.objects.kinds import INSTANCES, MACHINE, Setup
from dovetail.controllers.objects.labels import CAPACITY_TYPE, NODE_POOL, ZONE, Labels
from dovetail.controllers.objects.machines import Instance, Machine, Phase
from dovetail.controllers.objects.node_classes import Revision
from dovetail.controllers.objects.scenario import LAUNCH_ERROR, NEVER_READY, NEVER_REGISTERS, NO_CAPACITY
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.writes import Create, Patch, Risk, create, patch


def machine_of(pool: str | None, kind: InstanceType, zone: str, capacity_type: str, custom: dict[str, str]) -> Machine:
    labels = {**kind.labels, ZONE: zone, CAPACITY_TYPE: capacity_type, **custom}
    if pool is not None:
        labels[NODE_POOL] = pool
    return Machine(pool=pool, type=kind, zone=zone, capacity_type=capacity_type, labels=Labels(labels))


def offers(setup: Setup, pool: str, request: LaunchRequest, sold_out: frozenset[Shortage]) -> Iterator[Machine]:
    """What the provider might launch: a type that the cloud may pick, in any zone and with any custom labels."""
    fleet = fleet_of(setup, request, sold_out)
    for kind in picks(setup, fleet):
        (capacity_type,) = fleet.capacity_types
        zones = zones_left(kind, capacity_type, request.zones, sold_out)
        lacks = frozenset(name for name in request.doubtful if not kind.actual_allocatable.get(name))
        for zone in zones if setup.tracks_zones else zones[:1]:
            for values in product(*request.labels.values()):
                machine = machine_of(pool, kind, zone, capacity_type, dict(zip(request.labels, values, strict=True)))
                yield evolve(machine, lacks=lacks) if lacks else machine


def fault_scope(machine: Machine) -> FrozenMap[str, str]:
    """What a scenario can narrow a fault of the cloud by."""
    scope = {"instanceType": machine.type.name, "zone": machine.zone, "capacityType": machine.capacity_type}
    return FrozenMap({"pool": machine.pool or "", **scope})


def launch(claim: str, machine: Machine, revision: Revision | None = None) -> Create:
    """The provider's `Create`. It is not idempotent: a second call starts a second instance."""
    instance = Instance(claim, machine, claim, revision=revision)
    scope = fault_scope(machine)
    risks = (
        Risk(NO_CAPACITY, scope),
        Risk(LAUNCH_ERROR, scope),
        Risk(NEVER_REGISTERS, scope, instead=evolve(instance, stalls_at=Phase.BOOTING)),
        Risk(NEVER_READY, scope, instead=evolve(instance, stalls_at=Phase.JOINED)),
    )
    return create(INSTANCES, instance, family=MACHINE, risks=risks)


TERMINATE_FIELDS = ("phase", "stalls_at", "interrupted")


def terminate(provider_id: str) -> Patch:
    """The provider's `Delete`. It answers not-found once the instance has shut down."""
    return patch(INSTANCES, provider_id, phase=Phase.STOPPING, stalls_at=None, interrupted=False)
