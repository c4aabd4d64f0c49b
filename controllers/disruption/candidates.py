"""Which nodes may be disrupted at all, and the orders in which the methods might meet them.

Upstream: `NewCandidate` in disruption/types.go, and pkg/utils/disruption. Left out: the discount on a node's cost as it
nears expiry, since nodes have no age here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, groupby
from operator import attrgetter
from typing import Any, TypeVar

from attrs import frozen

from dovetail.controllers.cluster.pods import eviction_blocker, is_reschedulable, pods_on
from dovetail.controllers.cluster.state import STATE_NODES, StateNode
from dovetail.controllers.disruption.commands import COMMANDS, Member
from dovetail.controllers.objects.behaviors import VersionDifference
from dovetail.controllers.objects.kinds import POOLS, View
from dovetail.controllers.objects.machines import NodeClaim
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.remarks import Obstacle, in_pool
from dovetail.controllers.objects.workloads import PodSpec

CONSOLIDATES_BY_SAVINGS = VersionDifference(
    "consolidatesBySavings",
    "Candidates go by price over disruption cost, and a node whose pods cost nothing to move is empty.",
    False,
    since="v1.14.0",
)


T = TypeVar("T")


@frozen(cache_hash=True)
class Candidate:
    member: Member
    claim: NodeClaim
    pool: NodePool
    price: int
    moves_pods: bool
    cost: Fraction
    """The cost of moving its pods, plus one for the node itself."""
    empty: bool
    rank: Fraction
    """Consolidation takes the lowest first."""
    pod_blocker: Obstacle | None
    """What about its pods bars a disruption. Drift overlooks it if the claim has a grace period."""


def blocker(view: View, state: StateNode) -> Obstacle | None:
    """What bars every method from a node. Readiness is not checked: a NotReady node can be a candidate."""
    if state.claim is None or state.node is None or not state.initialized:
        return Obstacle("it is not an initialized node with a claim")
    if state.leaving or any(state.name == each.node for command in view[COMMANDS].values() for each in command.members):
        return Obstacle("it is already on its way out")
    if state.nominated:
        return Obstacle("it is nominated for a pod")
    if state.node.do_not_disrupt:
        if state.claim.template.do_not_disrupt:
            return in_pool(state.claim.pool, "spec.template.metadata.annotations", "it has do-not-disrupt")
        return Obstacle("it has do-not-disrupt", f"Node/{state.name}", "metadata.annotations")
    return None if state.pool in view[POOLS] else Obstacle("its pool is gone")


def candidates(view: View) -> tuple[Candidate, ...]:
    states = view.select(STATE_NODES, _if_settled).values()
    return tuple(
        view.derived(candidate_of, each, each.claim) for each in states if each.claim and not blocker(view, each)
    )


def _if_settled(state: StateNode) -> StateNode | None:
    """Skips nodes that `blocker` would refuse, so that their frequent changes do not recompute the candidates."""
    return state if state.initialized and not state.leaving and not state.nominated else None


def candidate_of(view: View, state: StateNode, claim: NodeClaim) -> Candidate:
    pods = pods_on(view, state.name)
    moving = [pod.spec for pod in pods if is_reschedulable(pod)]
    cost = moving_cost(moving)
    by_savings = CONSOLIDATES_BY_SAVINGS(view)
    return Candidate(
        member=Member(state.name, claim.name, claim.pool),
        claim=claim,
        pool=view[POOLS][claim.pool],
        price=state.machine.price,
        moves_pods=bool(moving),
        cost=cost,
        empty=cost == 1 if by_savings else not moving,
        rank=-state.machine.price / cost if by_savings else sum((eviction_cost(pod.spec) for pod in pods), Fraction()),
        pod_blocker=next(filter(None, (eviction_blocker(view, pod) for pod in pods)), None),
    )


def moving_cost(pods: Iterable[PodSpec]) -> Fraction:
    return sum((max(eviction_cost(pod), Fraction()) for pod in pods), Fraction(1))


def eviction_cost(pod: PodSpec) -> Fraction:
    cost = 1 + Fraction(pod.deletion_cost, 2**27) + Fraction(pod.priority, 2**25)
    return max(Fraction(-10), min(cost, Fraction(10)))


_Order = Callable[[Candidate], Any]
_BY_RANK = attrgetter("rank")


def tiers(among: Iterable[Candidate], key: _Order = _BY_RANK) -> list[list[Candidate]]:
    """Sorted, with ties together. Within a tier upstream follows the order of a Go map, so any order can occur."""
    return [list(tied) for _, tied in groupby(sorted(among, key=key), key=key)]


def prefixes(ranked: Sequence[Sequence[T]], size: int) -> Iterator[frozenset[T]]:
    """Every set that the first `size` candidates could be."""
    certain: list[T] = []
    for tier in ranked:
        if len(certain) + len(tier) > size:
            yield from (frozenset((*certain, *some)) for some in combinations(tier, size - len(certain)))
            return
        certain += tier
    yield frozenset(certain)


def within_budgets(
    view: View, among: Sequence[Candidate], slots: Callable[[str], int], key: _Order = _BY_RANK
) -> Iterator[list[Candidate]]:
    """Every set that is left when each pool keeps only as many of its first candidates as it has slots."""
    pools = sorted({each.pool.name for each in among})
    choices = (prefixes(tiers((each for each in among if each.pool.name == pool), key), slots(pool)) for pool in pools)
    for choice in view.config.enough_combinations(choices):
        yield [each for each in among if any(each in kept for kept in choice)]
