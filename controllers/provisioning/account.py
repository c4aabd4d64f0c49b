"""Trace messages of the provisioner, and its reasons for launching nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from dovetail.controllers.cluster.state import STATE_NODES, synced, unlaunched
from dovetail.controllers.cluster.taints import lasting_taints
from dovetail.controllers.objects.kinds import PODS, POOLS, View
from dovetail.controllers.objects.labels import untolerated
from dovetail.controllers.objects.machines import Condition
from dovetail.controllers.objects.remarks import Says, Stalls, counted, listed
from dovetail.controllers.objects.resources import NODES, spell
from dovetail.controllers.provisioning.creation import SOFT_LIMITS, limit_refusal
from dovetail.controllers.provisioning.demand import pending_pods, refused_pods, why_overlooked
from dovetail.controllers.provisioning.provider import shortages
from dovetail.controllers.provisioning.simulation import can_simulate, in_blind_window, simulate, why_no_simulation
from dovetail.controllers.scheduling.limits import COUNT_PLANNED_NODES, NODE_LIMIT_IN_SCHEDULER
from dovetail.controllers.scheduling.problem import PlannedClaim, Solution


def account(view: View, solution: Solution) -> Iterator[Says]:
    for pool in sorted({claim.pool.name for claim in solution.claims}):
        claims = [claim for claim in solution.claims if claim.pool.name == pool]
        pods = listed(pod for claim in claims for pod in claim.pods)
        why = _miscount(view, pool, len(claims)) or min(_surprises(view, pool, claims), default=None)
        yield Says(f"plans {counted(len(claims), 'node')} in {pool} for {pods}", why)
    yield from _not_launched_for(view, solution)


def why_no_launch(view: View) -> Iterator[Stalls]:
    """Why each unschedulable pod gets no new node. The search never calls this."""
    for pod in refused_pods(view):
        if obstacle := why_overlooked(view, pod):
            yield Stalls("launches nothing for {}", (obstacle,), subjects=[pod.name])
    if not (pending := [pod.name for pod in pending_pods(view)]):
        return
    if not synced(view):
        yield evolve(not_synced(view), subjects=pending)
    elif not can_simulate(view):
        yield Stalls("launches nothing for {}", why_no_simulation(view), subjects=pending)
    else:
        solution = simulate(view)[0]
        yield from _not_launched_for(view, solution)
        for claim in solution.claims:
            if refusal := limit_refusal(view, claim.pool):
                yield Stalls(f"creates no NodeClaim in {claim.pool.name}", (refusal,), subjects=claim.pods)


def not_synced(view: View) -> Stalls:
    waiting = listed(unlaunched(view)) or "the first sync"
    return Stalls("skips its pass", f"cluster state is not synced: it waits for {waiting} to launch")


def _not_launched_for(view: View, solution: Solution) -> Iterator[Stalls]:
    for obstacles in sorted(set(solution.failed.values())):
        pods = (pod for pod, why in solution.failed.items() if why == obstacles)
        yield Stalls("finds no place for {}", obstacles, subjects=pods)
    for node in sorted(set(solution.placed.values())):
        pods = (pod for pod, there in solution.placed.items() if there == node)
        state = view[STATE_NODES][node]
        lost = state.node is None and state.claim is not None and state.claim.has(Condition.REGISTERED)
        why = "it has a NodeClaim and no Node, as if booting" if lost else None
        yield Stalls(f"counts on {node} for {{}}", why, subjects=pods)


def _surprises(view: View, pool: str, claims: Sequence[PlannedClaim]) -> Iterator[str]:
    """Reasons for a launch that a reader would not guess."""
    specs = [view[PODS][pod].spec for claim in claims for pod in claim.pods]
    types = {claim.request.types[0] for claim in claims}
    declared = view[POOLS][pool].template.taints
    for state in view[STATE_NODES].values():
        if state.pool != pool or state.node is None or state.claim is None:
            continue
        kind = state.machine.type
        foreign = lasting_taints(view, state) & set(view.config.scenario.boot_taints.get(pool, ())) - set(declared)
        for taint in (taint for spec in specs for taint in untolerated(foreign, spec.tolerations)):
            yield f"{state.name} has the taint {taint.key}, which is not a startup taint, and so is taken to stay"
        for name, expected in kind.allocatable.items() if kind in types else ():
            if (actual := kind.actual_allocatable.get(name, 0)) < expected:
                yield f"it expects {spell(expected)} {name} of a {kind.name}, though {state.name} has {spell(actual)}"
    if len(claims) > 1 and any(not spread.hard for spec in specs for spread in spec.spreads):
        yield "it honours a preferred spread as if it were required"
    if shortages(view):
        yield f"the cheapest that fits and is not sold out is {listed(kind.name for kind in types)}"


def _miscount(view: View, pool: str, planned: int) -> str | None:
    """What the simulation overlooked about the pool's limits, if anything."""
    behaviors = view.config.scenario.behaviors
    limits = view[POOLS][pool].limits
    if limits and behaviors[SOFT_LIMITS]:
        return "planning ignores the pool's limits"
    if NODES not in limits:
        return None
    own = [state for state in view[STATE_NODES].values() if state.pool == pool]
    if blind := [state.name for state in own if not state.leaving and in_blind_window(view, state)]:
        return f"{listed(blind)} is registered but not initialized, and so is not charged to limits.nodes"
    if planned > 1 and not behaviors[COUNT_PLANNED_NODES]:
        return "a planned node is not charged to limits.nodes"
    if leaving := [state.name for state in own if state.leaving]:
        return f"{listed(leaving)} is on its way out, and no longer charged to limits.nodes"
    if not behaviors[NODE_LIMIT_IN_SCHEDULER] and not behaviors[COUNT_PLANNED_NODES]:
        return "a pool stays open until it is over limits.nodes"
    return None
