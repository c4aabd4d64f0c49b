"""Every part of the model."""

from __future__ import annotations

from dovetail.controllers.cluster import informers, pods, stranded
from dovetail.controllers.disruption import conditions, loop, queue, scale_down
from dovetail.controllers.nomination import kube_scheduler, stale_marks
from dovetail.controllers.nomination.volcano import scheduler as volcano
from dovetail.controllers.objects.parts import Part, Possibility, Slice
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.provisioning import (
    demand,
    finalization,
    lifecycle,
    pool_status,
    provider,
    provisioner,
    static,
)
from dovetail.controllers.termination import evictions, nodes
from dovetail.controllers.world import machines, owners, script

# Informers run in this order, and of two equally simple traces the one whose actors come first is shown.
PARTS: tuple[Part, ...] = (
    volcano.VOLCANO_SCHEDULER,
    stale_marks.STALE_MARKS,
    kube_scheduler.DEFAULT_SCHEDULER,
    provisioner.PROVISIONER,
    lifecycle.LIFECYCLE,
    stranded.COLLECTOR,
    informers.CLUSTER_STATE,
    nodes.TERMINATION,
    evictions.EVICTION_QUEUE,
    finalization.GARBAGE_COLLECTOR,
    machines.MACHINES,
    owners.OWNERS,
    script.PLAYER,
    pool_status.READINESS,
    machines.ORPHAN_COLLECTOR,
    owners.ORPHAN_COLLECTOR,
    machines.NODE_COLLECTOR,
    conditions.CONDITIONS,
    loop.DISRUPTION_LOOP,
    queue.COMMAND_QUEUE,
    provisioner.NOMINATION_LEASE,
    pool_status.COUNTER,
    provider.INSTANCE_COLLECTOR,
    nodes.MIN_DRAIN_TIMER,
    machines.NODE_AGENTS,
    evictions.GRACE_TIMER,
    pods.PROTECTION_TIMER,
    conditions.CONSOLIDATE_AFTER,
    informers.RECOUNT,
    static.SCALE_UP,
    scale_down.SCALE_DOWN,
    provider.SHORTAGE_TIMER,
    demand.SETTLE_TIMER,
)


def slice_of(scenario: Scenario) -> Slice:
    return Slice(scenario, (*PARTS, *scenario.extra_parts))


def possible(scenario: Scenario, possibility: Possibility) -> bool:
    return slice_of(scenario).allows(possibility)
