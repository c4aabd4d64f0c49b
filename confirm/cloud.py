"""The cloud provider's side of the host's calls. It launches by the model's own rule."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from dovetail.confirm.objects import Context, provider_id
from dovetail.confirm.protocol import Json
from dovetail.controllers.objects.fleet import FLEET_LAUNCH
from dovetail.controllers.objects.instance_types import DOLLAR, Offerings, zones_left
from dovetail.controllers.objects.kinds import View
from dovetail.controllers.objects.labels import CAPACITY_TYPE, ON_DEMAND, SPOT, ZONE
from dovetail.controllers.objects.machines import Instance
from dovetail.controllers.objects.pools import NodeTemplate
from dovetail.controllers.objects.scenario import NO_CAPACITY, Scenario
from dovetail.controllers.provisioning.provider import shortages
from dovetail.scenarios.manifests.writer import amounts


def _offerings_of(scenario: Scenario) -> Offerings:
    """The host has one list for every pool, so they must agree."""
    return scenario.every_offerings(next((each.template for each in scenario.every_pool), NodeTemplate()))[0]


def why_not_hosted(scenario: Scenario) -> str | None:
    """What the scenario needs of the AWS provider that the host's own does not have."""
    offered = _offerings_of(scenario)
    if any(each is not offered for pool in scenario.every_pool for each in scenario.every_offerings(pool.template)):
        return "its node classes give different instance types, and the host has one list"
    if any(each.variant or each.is_reserved for each in offered.types):
        return "the host has no reservations, tenancies or zone IDs"
    if any(each.revision != scenario.first_revision(each.name) for each in scenario.every_node_class):
        return "the host drifts no node when its class changes"
    partial = (each for each in scenario.every_fault if each.where.keys() & {"instanceType", "zone"})
    if scenario.behaviors[FLEET_LAUNCH] and any(each.name == NO_CAPACITY for each in partial):
        return "the host does not fall back within a launch; set fleetLaunch to false"
    return None


def catalog(truth: View) -> Iterator[Json]:
    """The instance types, with the offerings that the provider believes to be available."""
    scenario, sold_out = truth.config.scenario, shortages(truth)
    offered = _offerings_of(scenario)
    keys = sorted({key for each in offered.types for key in each.labels})
    for kind in offered.types:
        yield {
            "name": kind.name,
            "labels": {key: [kind.labels[key]] if key in kind.labels else [] for key in keys}
            | {ZONE: offered.zones, CAPACITY_TYPE: (ON_DEMAND, SPOT)},
            "capacity": amounts(kind.capacity),
            "overhead": amounts(kind.capacity - kind.allocatable),
            "offerings": [
                {
                    "labels": {ZONE: zone, CAPACITY_TYPE: capacity_type},
                    "price": kind.price_as(capacity_type) / DOLLAR,
                    "available": bool(zones_left(kind, capacity_type, [zone], sold_out)),
                }
                for zone, capacity_type in product(offered.zones, (ON_DEMAND, SPOT))
            ],
        }


def write_instance(context: Context, instance: Instance) -> Json:
    machine = instance.machine
    return {
        "providerID": provider_id(context, instance.name),
        "labels": dict(machine.labels),
        "capacity": amounts(machine.type.capacity),
        "allocatable": amounts(machine.type.allocatable),
        "drifted": instance.drifted,
    }
