"""Which of a claim's instance types go into one launch, and which of them may come out.

Upstream: `filterInstanceTypes` and `getCapacityType` in pkg/providers/instance of aws/karpenter-provider-aws, and the
allocation strategies that it gives to EC2's CreateFleet. Left out: the choice between kinds of reservation.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from attrs import evolve

from dovetail.controllers.objects.behaviors import behavior
from dovetail.controllers.objects.instance_types import InstanceType, LaunchRequest, Shortage, zones_left
from dovetail.controllers.objects.kinds import Setup
from dovetail.controllers.objects.labels import CAPACITY_TYPE, ON_DEMAND, SPOT, selects
from dovetail.controllers.objects.lookalikes import representatives
from dovetail.controllers.objects.node_classes import DEDICATED
from dovetail.controllers.objects.scenario import NO_CAPACITY, Scenario

_MOST_IN_A_FLEET = 60


def _has_a_choice(scenario: Scenario, _: bool) -> bool:
    """Either a launch can fail for want of capacity, or some pool may take spot."""
    rules = ([e for e in pool.template.requirements if e.key == CAPACITY_TYPE] for pool in scenario.every_pool)
    on_spot = any(selects(tuple(each), {CAPACITY_TYPE: SPOT}) for each in rules)
    return on_spot or any(fault.name == NO_CAPACITY for fault in scenario.every_fault)


FLEET_LAUNCH = behavior(
    "fleetLaunch",
    "One launch tries up to 60 types in turn. It takes spot wherever it may, and then any of those types and not only "
    "the cheapest. The AWS provider does this.",
    matters=_has_a_choice,
)


def preferred(types: Iterable[InstanceType]) -> tuple[InstanceType, ...]:
    """A reservation goes first. One that the input does not describe is counted on only if nothing else will do."""

    def rank(kind: InstanceType) -> int:
        if not kind.is_reserved:
            return 1
        return 2 if kind.reservation and kind.reservation.instance_type is None else 0

    listed = list(types)
    best = min(map(rank, listed), default=0)
    return tuple(each for each in listed if rank(each) == best)


def without_exotic(types: Sequence[InstanceType]) -> Sequence[InstanceType]:
    """Upstream: ExoticInstanceTypeFilter."""
    return [each for each in types if not each.is_exotic] or types


def fleet_of(setup: Setup, request: LaunchRequest, sold_out: frozenset[Shortage]) -> LaunchRequest:
    """The request, cut down to one capacity type and to the types that are asked for. They may be none.

    AWS takes spot wherever it may. Any other provider takes the capacity type of the cheapest offering.
    """
    aws = setup.scenario.behaviors[FLEET_LAUNCH]
    offered = [
        (kind, way)
        for kind in request.types
        for way in request.capacity_types
        if zones_left(kind, way, request.zones, sold_out)
    ]
    types: Sequence[InstanceType] = preferred(dict.fromkeys(kind for kind, _ in offered))
    kept = set(without_exotic(types) if request.filtered else types)
    offered = [(kind, way) for kind, way in offered if kind in kept]
    if not offered:
        return evolve(request, types=())
    on_demand = [kind.price for kind, way in offered if way == ON_DEMAND]
    if aws and request.filtered and on_demand:
        least = min(on_demand)
        offered = [(kind, way) for kind, way in offered if way != SPOT or kind.spot_price <= least]
    _, chosen = min(offered, key=lambda each: (aws and each[1] != SPOT, each[0].price_as(each[1]), each[1] != SPOT))
    types = sorted((kind for kind, way in offered if way == chosen), key=lambda kind: kind.price_as(chosen))
    return evolve(request, types=cheapest(types, _MOST_IN_A_FLEET), capacity_types=(chosen,))


def cheapest(types: Sequence[InstanceType], most: int) -> tuple[InstanceType, ...]:
    """The first so many of a sorted list. A type that is listed once for each variant counts once."""
    names = set([*dict.fromkeys(each.name for each in types)][:most])
    return tuple(each for each in types if each.name in names)


def picks(setup: Setup, fleet: LaunchRequest) -> list[InstanceType]:
    """The types that the cloud may choose from a fleet: the cheapest, or on AWS's spot market any."""
    types = [each for each in fleet.types if DEDICATED not in each.variant] or fleet.types
    any_type = fleet.capacity_types == (SPOT,) and setup.scenario.behaviors[FLEET_LAUNCH]
    names = representatives(setup, tuple(types)) if any_type and types else {each.name for each in types[:1]}
    return [each for each in types if each.name in names]
