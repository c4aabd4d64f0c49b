"""The provisioner: each pass solves all pending pods afresh, nominates the nodes that it counts on, and creates claims.

Upstream: provisioning/provisioner.go, controller.go and batcher.go. The batch only decides when a pass runs, so it is
this controller's timer.
"""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.cluster.state import STATE_NODES, StateNode, synced
from dovetail.controllers.objects.kinds import CLAIMS, KARPENTER, NODES, POOLS, SCHEDULING_INPUTS, View
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.controllers.objects.machines import Condition, Node
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.possibilities import DISRUPTION
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.provisioning.account import account, not_synced
from dovetail.controllers.provisioning.creation import claim_requests, create_claims
from dovetail.controllers.provisioning.demand import pending_pods
from dovetail.controllers.provisioning.simulation import can_simulate, simulate
from dovetail.controllers.scheduling.problem import Solution
from dovetail.explorer.runtime.access import CREATE
from dovetail.explorer.runtime.controllers import per_object, singleton, timer
from dovetail.explorer.runtime.plans import Atomically, Plan, Reset, Tier, do, remember
from dovetail.explorer.runtime.writes import Write, patch


def provision(view: View) -> Iterator[Plan]:
    if not _triggered(view):
        return
    if not synced(view):
        yield do(facts=[not_synced(view)])
        return
    for solution in view.derived(_solutions):
        nominations = nominate(view, frozenset(solution.placed.values()))
        first = (Atomically(nominations),) if nominations else ()
        creation = create_claims(view, claim_requests(solution))
        yield do(*first, *creation.effects, then=creation.then, facts=account(view, solution))


def _triggered(view: View) -> bool:
    """A node that is marked but not tainted triggers nothing."""
    return bool(pending_pods(view)) or bool(view.select(NODES, _is_tainted))


def _is_tainted(node: Node) -> bool:
    return DISRUPTED in node.taints


def _solutions(view: View) -> tuple[Solution, ...]:
    """One for each set of nodes to nominate and of claims to create. Which pod goes where shows only in the trace."""
    distinct: dict[object, Solution] = {}
    for each in simulate(view) if can_simulate(view) else ():
        distinct.setdefault((frozenset(each.placed.values()), *claim_requests(each)), each)
    return tuple(distinct.values())


def nominate(view: View, nodes: frozenset[str]) -> list[Write | Reset]:
    """Bar these nodes from disruption for a while. Upstream: `Results.Record`."""
    exposed = (node for node in nodes if _could_be_disrupted(view, node))
    return [each for node in exposed for each in (patch(STATE_NODES, node, nominated=True), Reset(_LEASE, node))]


def _could_be_disrupted(view: View, node: str) -> bool:
    """Nothing reads the nomination of a node that no method could ever want, so the model keeps none."""
    state = view[STATE_NODES].get(node)
    if state is None or state.claim is None:
        return False
    pool = view[POOLS].get(state.claim.pool)
    consolidates = pool is not None and pool.consolidates
    return consolidates or state.claim.has(Condition.DRIFTED) or view.config.tracks_nominations


def lapse(view: View, state: StateNode) -> Iterator[Plan]:
    """End a nomination. Its timer runs only while passes need not renew it: endless renewals would stop the clock."""
    if not state.nominated:
        return
    ends = remember(patch(STATE_NODES, state.name, nominated=False), facts=[Says(f"ends for {state.name}")])
    passes = view.derived(_counted_on)
    if all(state.name not in nodes for nodes in passes):
        yield ends
    elif any(state.name not in nodes and _are_nominated(view, nodes) for nodes in passes):
        # Pods and nodes keep their order, so every pass may break a tie for those other nodes.
        yield from (ends, do())


def _are_nominated(view: View, nodes: frozenset[str]) -> bool:
    return all(view[STATE_NODES][node].nominated for node in nodes if _could_be_disrupted(view, node))


def _counted_on(view: View) -> frozenset[frozenset[str]]:
    """The nodes that a pass would now count on, in each way that it could go."""
    return frozenset(frozenset(each.placed.values()) for each in (view.derived(_solutions) if _triggered(view) else ()))


def nominees(view: View) -> set[str]:
    """The nodes that some pass would now nominate."""
    return {node for nodes in _counted_on(view) for node in nodes if _could_be_disrupted(view, node)}


_LEASE = "nomination"
PROVISIONER = Part(
    controllers=(
        singleton(
            "provisioner",
            KARPENTER,
            provision,
            timer(Tier.A_SECOND),
            watches=SCHEDULING_INPUTS,
            writes={CLAIMS: [CREATE]},
        ),
    ),
    enables=(),
    rank=30,
)
NOMINATION_LEASE = Part(
    controllers=(per_object(_LEASE, KARPENTER, STATE_NODES, lapse, timer(Tier.SECONDS), watches=SCHEDULING_INPUTS),),
    needs=DISRUPTION,
    enables=(),
    rank=200,
)
