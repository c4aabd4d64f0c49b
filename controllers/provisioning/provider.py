"""What a cloud provider has on offer, what it remembers of shortages, and its collection of stray instances.

Upstream, in aws/karpenter-provider-aws: `UnavailableOfferings` in pkg/cache, and `Reconcile` in
pkg/controllers/nodeclaim/garbagecollection. Left out: marking an offering after a spot interruption. A new shortage
renews the others, where upstream times each by itself. The collector reads claims from the cache; upstream's main
branch also asks the API server.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from attrs import evolve

from dovetail.controllers.objects.behaviors import behavior
from dovetail.controllers.objects.instance_types import LaunchRequest, Offerings, Shortage
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, KARPENTER, NODE_CLASSES, NODES, View, claim_of
from dovetail.controllers.objects.labels import RESERVED
from dovetail.controllers.objects.launching import TERMINATE_FIELDS, fault_scope, terminate
from dovetail.controllers.objects.machines import Instance, Machine, Phase
from dovetail.controllers.objects.node_classes import Reservation
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.pools import NodeTemplate
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.objects.scenario import NO_CAPACITY, RestartKarpenter, Scenario
from dovetail.explorer.runtime.access import DELETE
from dovetail.explorer.runtime.controllers import per_object, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, Reset, Tier, do, remember
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.writes import Assign, Delete, Write


def _could_leak_an_instance(scenario: Scenario, _: bool) -> bool:
    """An instance loses its claim only through a restart, a failed write or a forced delete."""
    return scenario.may_orphan_machines or bool(scenario.actions(RestartKarpenter))


COLLECT_INSTANCES = behavior(
    "collectInstances",
    "The cloud provider terminates an instance that no NodeClaim names, and deletes its Node. The AWS provider does"
    " this.",
    matters=_could_leak_an_instance,
)


SOLD_OUT: Kind[Shortage] = Kind("sold-out offering", Home.MEMORY, process=KARPENTER)


def shortages(view: View) -> frozenset[Shortage]:
    return frozenset(view[SOLD_OUT].values() if view.config.scenario.remembers_shortages else ())


def offerings_for(view: View, template: NodeTemplate) -> Offerings:
    scenario = view.config.scenario
    return scenario.offerings(template, view[NODE_CLASSES].get(template.node_class) if scenario.provider else None)


def reserved_instances(view: View) -> FrozenMap[Reservation, int]:
    """How many instances run in each reservation. Upstream's count can be a minute old."""
    if not any(each.settings.reservations for each in view.config.scenario.every_node_class):
        return FrozenMap()
    return FrozenMap(Counter(filter(None, (each.machine.type.reservation for each in view[INSTANCES].values()))))


def still_on_offer(view: View, template: NodeTemplate, request: LaunchRequest) -> LaunchRequest:
    """The claim's types as its node class now makes them, less those whose reservation is full."""
    types, scenario = request.types, view.config.scenario
    if len(set(scenario.every_offerings(template))) > 1:
        current = {(each.name, each.variant): each for each in offerings_for(view, template).types}
        types = tuple(filter(None, (current.get((each.name, each.variant)) for each in types)))
    if RESERVED in request.capacity_types:
        used = reserved_instances(view)
        types = tuple(t for t in types if not (t.reservation and t.reservation.is_full(used.get(t.reservation, 0))))
    return request if types is request.types else evolve(request, types=types)


def shortage_behind(view: View, request: LaunchRequest, failed: Machine) -> Shortage:
    """One launch tries every type and zone that the claim allows, so it learns all that the fault covers of them."""
    scope = fault_scope(failed)
    narrowed = {
        key for each in view.config.scenario.every_fault if each.matches(NO_CAPACITY, scope) for key in each.where
    }
    return Shortage(
        frozenset([failed.type.name] if "instanceType" in narrowed else (each.name for each in request.types)),
        frozenset([failed.zone] if "zone" in narrowed else request.zones),
        failed.capacity_type,
    )


def note_shortage(view: View, request: LaunchRequest, failed: Machine) -> tuple[Write | Reset, ...]:
    if not view.config.scenario.remembers_shortages:
        return ()
    shortage = shortage_behind(view, request, failed)
    # Failed retries make timers due, yet three minutes outlast a try of every other offering.
    return Assign(SOLD_OUT, shortage.key, shortage), *(Reset(_MEMORY, key) for key in view[SOLD_OUT])


def forget_shortage(view: View, shortage: Shortage) -> Iterator[Plan]:
    yield remember(Assign(SOLD_OUT, shortage.key, None))


def collect_instance(view: View, instance: Instance) -> Iterator[Plan]:
    """Terminate an instance that Karpenter launched and that no claim names. Its Node is not drained."""
    if instance.claim is None or instance.phase is Phase.STOPPING:
        return
    if claim_of(view, instance.name) is None:
        node = [Delete(NODES, instance.name)] if instance.name in view[NODES] else []
        yield do(terminate(instance.name), *node, facts=[Says(f"finds that no NodeClaim owns {instance.name}")])


_MEMORY = "provider"
SHORTAGE_TIMER = Part(
    controllers=(per_object(_MEMORY, KARPENTER, SOLD_OUT, forget_shortage, timer(Tier.A_MINUTE_OR_SO)),),
    tables=(SOLD_OUT,),
    exists=lambda scenario: scenario.remembers_shortages,
    enables=(),
    rank=310,
)
INSTANCE_COLLECTOR = Part(
    controllers=(
        per_object(
            "instance collector",
            KARPENTER,
            INSTANCES,
            collect_instance,
            timer(Tier.A_BOOT),
            watches=[CLAIMS, NODES],
            writes={INSTANCES: TERMINATE_FIELDS, NODES: [DELETE]},
        ),
    ),
    exists=lambda scenario: scenario.behaviors[COLLECT_INSTANCES],
    enables=(),
    rank=220,
)
