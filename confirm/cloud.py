"""The cloud provider's side of the host's calls. It launches by the model's own rule."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from dovetail.confirm.objects import Context, provider_id
from dovetail.confirm.protocol import Json
from dovetail.controllers.objects.kinds import View
from dovetail.controllers.objects.labels import CAPACITY_TYPE, ON_DEMAND, SPOT, ZONE
from dovetail.controllers.objects.machines import Instance, zones_left
from dovetail.controllers.provisioning.provider import shortages
from dovetail.scenarios.manifests.writer import amounts

_MILLIONTHS = 10**6


def catalog(truth: View) -> Iterator[Json]:
    """The instance types, with the offerings that the provider believes to be available."""
    scenario, sold_out = truth.config.scenario, shortages(truth)
    keys = sorted({key for each in scenario.instance_types for key in each.labels})
    for kind in scenario.instance_types:
        yield {
            "name": kind.name,
            "labels": {key: [kind.labels[key]] if key in kind.labels else [] for key in keys}
            | {ZONE: scenario.zones, CAPACITY_TYPE: (ON_DEMAND, SPOT)},
            "capacity": amounts(kind.capacity),
            "overhead": amounts(kind.capacity - kind.allocatable),
            "offerings": [
                {
                    "labels": {ZONE: zone, CAPACITY_TYPE: capacity_type},
                    "price": kind.price_as(capacity_type) / _MILLIONTHS,
                    "available": bool(zones_left(kind, capacity_type, [zone], sold_out)),
                }
                for zone, capacity_type in product(scenario.zones, (ON_DEMAND, SPOT))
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
