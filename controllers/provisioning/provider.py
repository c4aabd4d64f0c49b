"""Two things that a cloud provider may do for Karpenter, and that its core does not.

Upstream, in aws/karpenter-provider-aws: `UnavailableOfferings` in pkg/cache, and `Reconcile` in
pkg/controllers/nodeclaim/garbagecollection. Left out: marking an offering after a spot interruption.
"""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.objects.behaviors import behavior
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, KARPENTER, NODES, View
from dovetail.controllers.objects.launching import TERMINATE_FIELDS, fault_scope, terminate
from dovetail.controllers.objects.machines import Instance, LaunchRequest, Machine, Phase, Shortage
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.objects.scenario import CLOUD_FAULTS, NO_CAPACITY, NodeEvent, RestartKarpenter, Scenario
from dovetail.explorer.runtime.access import DELETE
from dovetail.explorer.runtime.controllers import per_object, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, Reset, Tier, do, remember
from dovetail.explorer.runtime.writes import Assign, Delete, Write


def _could_leak_an_instance(scenario: Scenario, _: bool) -> bool:
    """An instance loses its claim only through a restart, a failed write or a forced delete."""
    actions = [event.action for event in scenario.events]
    return any(fault.name not in CLOUD_FAULTS for fault in scenario.every_fault) or any(
        isinstance(each, RestartKarpenter) or (isinstance(each, NodeEvent) and each.force) for each in actions
    )


COLLECT_INSTANCES = behavior(
    "collectInstances",
    "The cloud provider terminates an instance that no NodeClaim names, and deletes its Node. The AWS provider does"
    " this.",
    matters=_could_leak_an_instance,
)


SOLD_OUT: Kind[Shortage] = Kind("sold-out offering", Home.MEMORY, process=KARPENTER)


def shortages(view: View) -> frozenset[Shortage]:
    return frozenset(view[SOLD_OUT].values() if view.config.scenario.remembers_shortages else ())


def note_shortage(view: View, request: LaunchRequest, failed: Machine) -> tuple[Write | Reset, ...]:
    """One launch tries every type and zone that the claim allows, so it learns all that the fault covers of them."""
    if not view.config.scenario.remembers_shortages:
        return ()
    scope = fault_scope(failed)
    narrowed = {
        key for each in view.config.scenario.every_fault if each.matches(NO_CAPACITY, scope) for key in each.where
    }
    shortage = Shortage(
        frozenset([failed.type.name] if "instanceType" in narrowed else (each.name for each in request.types)),
        frozenset([failed.zone] if "zone" in narrowed else request.zones),
        failed.capacity_type,
    )
    # Failed retries make timers due, yet three minutes outlast a try of every other offering.
    return Assign(SOLD_OUT, shortage.key, shortage), *(Reset(_MEMORY, key) for key in view[SOLD_OUT])


def forget_shortage(view: View, shortage: Shortage) -> Iterator[Plan]:
    yield remember(Assign(SOLD_OUT, shortage.key, None))


def collect_instance(view: View, instance: Instance) -> Iterator[Plan]:
    """Terminate an instance that Karpenter launched and that no claim names. Its Node is not drained."""
    if instance.claim is None or instance.phase is Phase.STOPPING:
        return
    if all(claim.provider_id != instance.name for claim in view[CLAIMS].values()):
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
