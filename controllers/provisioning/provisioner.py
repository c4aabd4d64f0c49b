"""The provisioner: each pass solves all pending pods afresh, nominates the nodes that it counts on, and creates claims.

Upstream: provisioning/provisioner.go, controller.go and batcher.go. The batch only decides when a pass runs, so it is
this controller's timer.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from controllers.cluster.state import STATE_NODES, StateNode, synced, unlaunched
from controllers.fit.problem import Solution
from controllers.objects.kinds import KARPENTER, NODES, POOLS, View
from controllers.objects.labels import DISRUPTED
from controllers.objects.machines import Condition
from controllers.objects.remarks import Says, Stalls, counted, listed
from controllers.objects.resources import NODES as NODE_COUNT
from controllers.provisioning.creation import Order, create_claims
from controllers.provisioning.demand import pending_pods
from controllers.provisioning.simulation import in_blind_window, simulate
from explorer.runtime.controllers import per_object, singleton, timer
from explorer.runtime.plans import Atomically, Plan, Reset, Tier, do, remember
from explorer.runtime.writes import Write, patch


def provision(view: View) -> Iterator[Plan]:
    if not _triggered(view):
        return
    if not synced(view):
        waiting = listed(unlaunched(view)) or "the first sync"
        yield do(facts=[Stalls("skips its pass", f"cluster state is not synced: it waits for {waiting} to launch")])
        return
    for solution in view.derived(_solutions):
        nominations = nominate(view, frozenset(solution.placed.values()))
        first = (Atomically(nominations),) if nominations else ()
        orders = [Order(claim.pool.name, claim.pool.template, claim.request) for claim in solution.claims]
        creation = create_claims(view, orders)
        yield do(*first, *creation.effects, then=creation.then, facts=_account(view, solution))


def _triggered(view: View) -> bool:
    """A node that is marked but not tainted triggers nothing."""
    return bool(pending_pods(view)) or any(DISRUPTED in node.taints for node in view[NODES].values())


def can_simulate(view: View) -> bool:
    """With no pool to use, `NewScheduler` fails, even if every pod would fit on a node that exists."""
    return any(pool.ready and not pool.deleting and pool.replicas is None for pool in view[POOLS].values())


def _solutions(view: View) -> tuple[Solution, ...]:
    return simulate(view) if can_simulate(view) else ()


def _account(view: View, solution: Solution) -> Iterator[Says]:
    for pool, number in sorted(Counter(claim.pool.name for claim in solution.claims).items()):
        pods = listed(pod for claim in solution.claims if claim.pool.name == pool for pod in claim.pods)
        yield Says(f"plans {counted(number, 'node')} in {pool} for {pods}", _miscount(view, pool, number))
    for reason in sorted(set(solution.failed.values())):
        yield Stalls(
            f"finds no place for {listed(pod for pod, why in solution.failed.items() if why == reason)}", reason
        )
    for node in sorted(set(solution.placed.values())):
        yield Stalls(f"counts on {node} for {listed(pod for pod, there in solution.placed.items() if there == node)}")


def _miscount(view: View, pool: str, planned: int) -> str | None:
    """What the simulation overlooked about the pool's limits, if anything."""
    behaviors = view.config.scenario.behaviors
    limits = view[POOLS][pool].limits
    if limits and behaviors.soft_limits:
        return "planning ignores the pool's limits"
    if NODE_COUNT not in limits:
        return None
    own = [state for state in view[STATE_NODES].values() if state.pool == pool]
    if blind := [state.name for state in own if not state.leaving and in_blind_window(view, state)]:
        return f"{listed(blind)} is registered but not initialized, and so is not charged to limits.nodes"
    if planned > 1 and not behaviors.count_planned_nodes:
        return "a planned node is not charged to limits.nodes"
    if leaving := [state.name for state in own if state.leaving]:
        return f"{listed(leaving)} is on its way out, and no longer charged to limits.nodes"
    if not behaviors.node_limit_in_scheduler and not behaviors.count_planned_nodes:
        return "a pool stays open until it is over limits.nodes"
    return None


def nominate(view: View, nodes: frozenset[str]) -> list[Write | Reset]:
    """Bar these nodes from disruption for a while. Upstream: `Results.Record`."""
    exposed = (node for node in nodes if view.config.scenario.disrupts and _could_be_disrupted(view, node))
    return [each for node in exposed for each in (patch(STATE_NODES, node, nominated=True), Reset(_LEASE, node))]


def _could_be_disrupted(view: View, node: str) -> bool:
    """Nothing reads the nomination of a node that no method could ever want, so the model keeps none."""
    state = view[STATE_NODES].get(node)
    if state is None or state.claim is None:
        return False
    pool = view[POOLS].get(state.claim.pool)
    consolidates = pool is not None and pool.consolidate_after is not None and pool.replicas is None
    return consolidates or state.claim.has(Condition.DRIFTED) or view.config.scenario.drifts_later


def lapse(view: View, state: StateNode) -> Iterator[Plan]:
    """A nomination is a lease. It runs down only while no pass would renew it, or renewals would keep time still."""
    if state.nominated and state.name not in view.derived(_renewed):
        yield remember(patch(STATE_NODES, state.name, nominated=False), facts=[Says(f"ends for {state.name}")])


def _renewed(view: View) -> frozenset[str]:
    solutions = view.derived(_solutions) if _triggered(view) else ()
    return frozenset(node for solution in solutions for node in solution.placed.values())


_LEASE = "nomination"
PROVISIONER = singleton("provisioner", KARPENTER, provision, timer(Tier.A_SECOND))
NOMINATION_LEASE = per_object(_LEASE, KARPENTER, STATE_NODES, lapse, timer(Tier.SECONDS))
