"""Choosing the controllers that a scenario needs. One that could never act in it is left out, which saves time only."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import frozen

from dovetail.checking.assembly.horizon import most_machines
from dovetail.checking.assembly.start import Start
from dovetail.controllers.cluster import informers as state_informers
from dovetail.controllers.cluster import pods, pool_state, state, stranded
from dovetail.controllers.disruption import commands, conditions, loop, queue, scale_down
from dovetail.controllers.nomination import kube_scheduler, stale_marks
from dovetail.controllers.nomination.volcano import cache as volcano_cache
from dovetail.controllers.nomination.volcano import scheduler as volcano
from dovetail.controllers.objects import kinds
from dovetail.controllers.objects.kinds import KARPENTER, MACHINE, REPLICA, Setup
from dovetail.controllers.objects.labels import ZONE
from dovetail.controllers.objects.scenario import NodeEvent, Remove, Scenario
from dovetail.controllers.objects.workloads import VOLCANO, PodDisruptionBudget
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
from dovetail.explorer.runtime.controllers import Controller, Process
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.model import Model
from dovetail.properties.base import Property

_WATCHED_BY_KARPENTER = (
    kinds.CLAIMS,
    kinds.NODES,
    kinds.PODS,
    kinds.POOLS,
    kinds.NODE_CLASSES,
    kinds.WORKLOADS,
    kinds.PDBS,
)
_KINDS: tuple[Kind[Any], ...] = (
    *_WATCHED_BY_KARPENTER,
    kinds.POD_GROUPS,
    kinds.QUEUES,
    kinds.INSTANCES,
    kinds.CLOCK,
    script.SCRIPT,
    state.STATE_NODES,
    state.KNOWN_CLAIMS,
    state.BINDINGS,
    state.HAS_SYNCED,
    pods.OUTLIVED,
    pool_state.RESERVED,
    lifecycle.LAUNCHES,
    lifecycle.OVERDUE,
    nodes.LONG_DRAINING,
    evictions.EVICTIONS,
    evictions.OUT_OF_GRACE,
    commands.COMMANDS,
)


@frozen(eq=False)
class Assembled:
    model: Model[Setup]
    labels: Mapping[str, str]
    """The scenario's names for its starting nodes."""


def assemble(scenario: Scenario, properties: Sequence[Property]) -> Assembled:
    start = Start(scenario)
    tables = [*_KINDS, *(ghost for each in properties for ghost in each.ghost_state)]
    informers = [*state_informers.INFORMERS, *lifecycle.INFORMERS, *evictions.INFORMERS]
    controllers = list(_controllers(scenario))
    if any(pool.consolidate_after and pool.replicas is None for pool in scenario.every_pool):
        tables += [conditions.SEEN_PODS, conditions.POD_EVENTS]
        informers += conditions.POD_EVENT_INFORMERS
        controllers += conditions.POD_EVENT_CONTROLLERS
    if scenario.static_pools:
        tables.append(pool_state.COUNTED)
        controllers.append(state_informers.RECOUNT)
        if scenario.behaviors.static_capacity:
            controllers += (static.SCALE_UP, scale_down.SCALE_DOWN)
    if scenario.behaviors.collect_stranded_claims:
        tables.append(stranded.QUEUED)
        informers.insert(0, stranded.INFORMER)
        controllers.append(stranded.COLLECTOR)
    if scenario.remembers_shortages:
        tables.append(provider.SOLD_OUT)
        controllers.append(provider.SHORTAGE_TIMER)
    schedulers = []
    scheduled = [each.template for each in scenario.every_workload if not each.template.is_daemon]
    if any(each.scheduler != VOLCANO for each in scheduled):
        tables += kube_scheduler.KINDS
        schedulers.append(kube_scheduler.PROCESS)
        controllers.insert(0, kube_scheduler.CONTROLLER)
    if any(each.scheduler == VOLCANO for each in scheduled):
        tables += volcano_cache.KINDS
        schedulers.append(volcano_cache.PROCESS)
        controllers[:0] = (*volcano.CONTROLLERS, stale_marks.CONTROLLER)
        if scenario.behaviors.volcano_nominations == "settle":
            tables.append(demand.SETTLED)
            informers.append(demand.SETTLE_INFORMER)
            controllers.append(demand.SETTLE_TIMER)
    model = Model(
        config=_setup(scenario, properties),
        rows={kind: start.rows[kind] for kind in tables},
        processes=(Process(KARPENTER, _WATCHED_BY_KARPENTER, tuple(informers), restarts=True), *schedulers),
        controllers=tuple(controllers),
        monitors=(*properties, script.Playback()),
        families=(MACHINE, REPLICA),
        bounds=scenario.bounds,
        horizon={MACHINE: most_machines(scenario)},
    )
    return Assembled(model, start.labels)


def _setup(scenario: Scenario, properties: Sequence[Property]) -> Setup:
    templates = [each.template for each in scenario.every_workload]
    keys = [expression.key for each in templates for expression in each.node_expressions]
    keys += [term.topology_key for each in templates for term in (*each.affinity, *each.anti_affinity)]
    keys += [spread.topology_key for each in templates for spread in each.spreads]
    zoned_pools = {
        (pool.name, each) for pool in scenario.every_pool for each in pool.template.requirements if each.key == ZONE
    }
    return Setup(
        scenario=scenario,
        tracks_readiness=any(isinstance(each, PodDisruptionBudget) for each in scenario.every_object)
        or any(each.ordered for each in scenario.every_workload)
        or any(each.reads_readiness for each in properties),
        tracks_zones=ZONE in keys
        or any(each.reads_zones for each in properties)
        or any("zone" in fault.where for fault in scenario.every_fault)
        or (bool(zoned_pools) and len(scenario.every_pool) > len({pool.name for pool in scenario.every_pool})),
    )


def _controllers(scenario: Scenario) -> Iterator[Controller]:
    behaviors = scenario.behaviors
    templates = [pool.template for pool in scenario.every_pool]
    yield from (provisioner.PROVISIONER, *lifecycle.CONTROLLERS, *state_informers.CONTROLLERS)
    yield from (nodes.TERMINATION, evictions.EVICTION_QUEUE, finalization.GARBAGE_COLLECTOR)
    yield from (*machines.CONTROLLERS, owners.OWNERS)
    if scenario.events:
        yield from (script.CONTROLLER, pool_status.READINESS)
    if any(isinstance(event.action, Remove) for event in scenario.events):
        yield from (machines.ORPHAN_COLLECTOR, owners.ORPHAN_COLLECTOR)
    if any(isinstance(event.action, NodeEvent) and event.action.force for event in scenario.events):
        yield machines.NODE_COLLECTOR
    if scenario.disrupts:
        yield from (conditions.CONDITIONS, loop.CONTROLLER, *queue.CONTROLLERS, provisioner.NOMINATION_LEASE)
    if behaviors.soft_limits:
        yield pool_status.COUNTER
    if behaviors.collect_instances:
        yield provider.INSTANCE_COLLECTOR
    if behaviors.min_drain_time:
        yield nodes.MIN_DRAIN_TIMER
    if scenario.boot_taints or any(template.startup_taints for template in templates):
        yield machines.NODE_AGENTS
    if any(template.grace_seconds is not None for template in templates):
        yield evictions.GRACE_TIMER
    if any(each.template.protected_seconds for each in scenario.every_workload):
        yield pods.PROTECTION_TIMER
