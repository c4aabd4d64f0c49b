"""Simulating the removal of some nodes, and pricing what would replace them.

Upstream: `SimulateScheduling` in disruption/helpers.go, disruption/consolidation.go and disruption/balanced.go. Left
out: prices that differ by zone. `Balanced` counts the cost of every pod in a pool, where upstream forgets some whenever
a claim is refreshed.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from fractions import Fraction

from attrs import evolve

from dovetail.controllers.cluster.state import BINDINGS, STATE_NODES
from dovetail.controllers.disruption.candidates import Candidate, candidates, moving_cost, tiers
from dovetail.controllers.disruption.commands import Member, Proposal, nodes_of
from dovetail.controllers.objects.behaviors import VersionDifference
from dovetail.controllers.objects.fleet import cheapest
from dovetail.controllers.objects.instance_types import InstanceType, LaunchRequest, zones_left
from dovetail.controllers.objects.kinds import PODS, POOLS, View
from dovetail.controllers.objects.labels import ON_DEMAND, SPOT
from dovetail.controllers.objects.pools import SPOT_TO_SPOT_CONSOLIDATION, Policy, Reason
from dovetail.controllers.objects.remarks import Obstacle, in_pool
from dovetail.controllers.provisioning.creation import ClaimRequest, claim_requests
from dovetail.controllers.provisioning.provider import shortages
from dovetail.controllers.provisioning.simulation import can_simulate, pose, simulate
from dovetail.controllers.scheduling.min_values import meets_min_values
from dovetail.controllers.scheduling.problem import Solution
from dovetail.explorer.runtime.values import Bag

PRICES_ALLOWED_OFFERINGS = VersionDifference(
    "pricesAllowedOfferings",
    "The Balanced policy prices a replacement by an offering that it may launch as.",
    False,
    since="v1.14",
)


# Spot-to-spot needs this many cheaper types and offers no more, so that the next pass finds nothing to improve.
SPOT_CHOICES = 15
_BALANCED_THRESHOLD = Fraction(1, 2)
_TYPES = "spec.template.spec.requirements"

_NewNodes = tuple[frozenset[str], ...]
"""The instance types that would do for each node that a simulation adds."""


def simulate_scheduling(view: View, members: frozenset[Member], *, consolidating: bool) -> list[Solution | None]:
    """Each way that the simulation could go. None is a way in which some running pod has nowhere to move."""
    if not can_simulate(view):
        return [None]
    solutions = view.derived(simulate, nodes_of(members), consolidating)
    return [solution if _homes_everyone(view, solution) else None for solution in solutions]


def _homes_everyone(view: View, solution: Solution) -> bool:
    pods, states = view[PODS], view[STATE_NODES]
    # A node that is still booting counts only for pods that have to move anyway.
    unsafe = (pod for pod, node in solution.placed.items() if not states[node].initialized)
    homes = [pods[pod].node for pod in unsafe]
    if any(home is not None and not states[home].leaving for home in homes):
        return False
    return all(pods[pod].node is None for pod in solution.failed)


def proposal_of(reason: Reason, chosen: Iterable[Candidate], solution: Solution | None = None) -> Proposal:
    ranked = tiers(chosen)
    members = frozenset(each.member for tier in ranked for each in tier)
    proposal = Proposal(reason, members, frozenset(each.member for each in ranked[0]))
    if solution is None:
        return proposal
    return evolve(proposal, replacements=Bag(claim_requests(solution)), nominees=frozenset(solution.placed.values()))


def consolidate(view: View, chosen: frozenset[Candidate]) -> Iterator[Proposal | None]:
    """Delete the nodes if their pods fit elsewhere, or replace them with one node that costs less."""
    members = frozenset(each.member for each in chosen)
    solutions = simulate_scheduling(view, members, consolidating=True)
    needs = set(map(_new_nodes, solutions))
    for solution in solutions:
        appraisal = solution and appraise(view, chosen, solution)
        if not isinstance(appraisal, Proposal):
            yield None
        elif all(_provides(appraisal, each) for each in needs):
            yield appraisal
        else:
            yield evolve(appraisal, premises=_premises(view, members))


def simulate_again(view: View, proposal: Proposal) -> Iterator[Proposal | None]:
    """Each outcome of `validateCommand`: the proposal, or None if the simulation now needs other new nodes.

    Pods go by age and nodes by name. The model knows neither order, but each is the same in both simulations. So one
    that does not bear the proposal out is possible only if the pods or nodes have changed.
    """
    solutions = simulate_scheduling(view, proposal.members, consolidating=True)
    agreeing = [_provides(proposal, _new_nodes(each)) for each in solutions]
    if any(agreeing):
        yield evolve(proposal, premises=None)
    if not any(agreeing) or (not all(agreeing) and proposal.premises != _premises(view, proposal.members)):
        yield None


def _new_nodes(solution: Solution | None) -> _NewNodes | None:
    if solution is None:
        return None
    return tuple(frozenset(kind.name for kind in claim.request.types) for claim in solution.claims)


def _provides(proposal: Proposal, needed: _NewNodes | None) -> bool:
    planned = [{kind.name for kind in each.request.types} for each in proposal.replacements]
    return needed is not None and len(needed) == len(planned) and all(map(set.issubset, planned, needed))


def _premises(view: View, members: frozenset[Member]) -> Hashable:
    problem = pose(view, nodes_of(members), consolidating=True)
    pods = frozenset((pod.name, pod.spec) for pod in problem.pods)
    return pods, frozenset(evolve(each, pods=Bag(each.pods)) for each in problem.targets)


def appraise(view: View, chosen: frozenset[Candidate], solution: Solution) -> Proposal | Obstacle:
    """The command that a simulation leads to, or why it leads to none. Upstream: `computeConsolidation`."""
    if len(solution.claims) > 1:
        return Obstacle("its pods would need more than one new node")
    proposal = proposal_of(Reason.UNDERUTILIZED, chosen, solution)
    if proposal.replacements:
        cheaper = _cheaper(view, chosen, proposal.replacements[0])
        if isinstance(cheaper, Obstacle):
            return cheaper
        proposal = evolve(proposal, replacements=Bag([cheaper]))
    return _imbalance(view, chosen, proposal) or proposal


def _cheaper(view: View, chosen: frozenset[Candidate], replacement: ClaimRequest) -> ClaimRequest | Obstacle:
    """The replacement, held to the types that save money."""
    request = replacement.request
    machines = [each.claim.machine for each in chosen if each.claim.machine]
    # `WorstLaunchPrice` takes a type's spot price if it may be had as spot, and else its price on demand.
    offered = {kind: _on_offer(view, kind, request.capacity_types, request) for kind in request.types}
    prices = {kind: kind.price_as(SPOT if SPOT in ways else ON_DEMAND) for kind, ways in offered.items()}
    capacity_type = SPOT if SPOT in request.capacity_types else request.capacity_types[0]
    types = [kind for kind in request.types if prices[kind] < sum(each.price for each in chosen)]
    if len(chosen) > 1:
        # Replacing several nodes with the type of one of them is only deleting the others, at more cost in churn.
        kept = [machine.price for machine in machines if any(machine.type.name == kind.name for kind in types)]
        types = [kind for kind in types if all(prices[kind] < price for price in kept)]
    pool = view[POOLS][replacement.pool]
    if not types:
        return in_pool(pool.name, _TYPES, f"its pods need a new node, and NodePool {pool.name} has no cheaper one")
    if not meets_min_values(pool, types):
        return in_pool(pool.name, _TYPES, f"too few instance types are cheaper to meet the minValues of {pool.name}")
    if capacity_type == SPOT and all(machine.capacity_type == SPOT for machine in machines):
        if not SPOT_TO_SPOT_CONSOLIDATION(view):
            return Obstacle("a cheaper spot node would do, but the SpotToSpotConsolidation feature gate is off")
        if len(chosen) == 1:
            if (choices := len({kind.name for kind in types})) < SPOT_CHOICES:
                message = f"replacing spot with spot takes {SPOT_CHOICES} cheaper types, and there are {choices}"
                return in_pool(pool.name, _TYPES, message)
            lists = (cheapest(types, number) for number in range(SPOT_CHOICES, choices + 1))
            types = list(next(each for each in lists if meets_min_values(pool, each)))
    return evolve(replacement, request=evolve(request, types=tuple(types), capacity_types=(capacity_type,)))


def _on_offer(view: View, kind: InstanceType, capacity_types: Sequence[str], request: LaunchRequest) -> Sequence[str]:
    sold_out = shortages(view)
    return (
        [each for each in capacity_types if zones_left(kind, each, request.zones, sold_out)]
        if sold_out
        else capacity_types
    )


def _estimated_price(view: View, request: LaunchRequest) -> int:
    """`EstimatedSavings` takes the type's cheapest offering. In v1.14.0, even one that the claim may not launch as."""
    kind = request.types[0]
    allowed = request.capacity_types if PRICES_ALLOWED_OFFERINGS(view) else (ON_DEMAND, SPOT)
    return min(map(kind.price_as, _on_offer(view, kind, allowed, request)), default=0)


def _imbalance(view: View, chosen: frozenset[Candidate], proposal: Proposal) -> Obstacle | None:
    """Under the Balanced policy, the share of a pool's cost that is saved must be worth the share that is disturbed."""
    balanced = sorted({each.pool.name for each in chosen if each.pool.policy is Policy.BALANCED})
    spent = sum(each.price for each in chosen)
    saved = spent - sum(_estimated_price(view, each.request) for each in proposal.replacements)
    for pool in balanced:
        own = [each for each in chosen if each.pool.name == pool]
        price, cost = _pool_totals(view, pool)
        saving = Fraction(saved * sum(each.price for each in own), spent * price) if price and spent else None
        if saving is None or saving < _BALANCED_THRESHOLD * sum(each.cost for each in own) / cost:
            message = f"under the Balanced policy of NodePool {pool}, it saves too little for the pods that it moves"
            return in_pool(pool, "spec.disruption.consolidationPolicy", message)
    return None


def _pool_totals(view: View, pool: str) -> tuple[int, Fraction]:
    states = [state for state in view[STATE_NODES].values() if state.pool == pool]
    known = {each.member.node: each.cost for each in view.derived(candidates)}
    movable = [binding for binding in view[BINDINGS].values() if not binding.spec.is_daemon]
    costs = (known.get(s.name) or moving_cost(each.spec for each in movable if each.node == s.name) for s in states)
    return sum(state.machine.price for state in states), sum(costs, Fraction())
