"""The five methods of disruption. Each gives every command that it might propose; None stands for proposing none.

Upstream: emptiness.go, drift.go, multinodeconsolidation.go, singlenodeconsolidation.go and validation.go, in
disruption. Left out: the time limits on the two searches, and the cap of 100 nodes. Static drift has a module of its
own. Validation reads at one instant, and a nomination made during its wait can run out before that ends, where
upstream's cannot.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from attrs import frozen

from dovetail.controllers.disruption import static_drift
from dovetail.controllers.disruption.budgets import start_gate
from dovetail.controllers.disruption.candidates import Candidate, candidates, prefixes, tiers, within_budgets
from dovetail.controllers.disruption.commands import Batch, Proposal
from dovetail.controllers.disruption.simulation import consolidate, proposal_of, simulate_again, simulate_scheduling
from dovetail.controllers.objects.behaviors import VersionDifference
from dovetail.controllers.objects.kinds import View
from dovetail.controllers.objects.machines import Condition
from dovetail.controllers.objects.pools import Policy, Reason
from dovetail.controllers.objects.remarks import Obstacle, in_pool

REJECTS_EMPTIED_NODES = VersionDifference(
    "rejectsEmptiedNodes",
    "A consolidation fails its validation if one of its nodes has become empty.",
    False,
    since="v1.14.0",
)

_WAIT = "spec.disruption.consolidateAfter"

Options = Iterator[Proposal | None]


@frozen
class Method:
    reason: Reason
    wants: Callable[[Candidate], bool]
    propose: Callable[[View, Sequence[Candidate]], Iterator[Proposal | Batch | None]]
    validate: Callable[[View, Proposal, Sequence[Candidate]], Options] | None
    """Run after a wait of 15 seconds, on the candidates of that moment."""
    static: bool = False
    """Which pools it is for. No method is for both."""

    def candidates(self, view: View) -> list[Candidate]:
        return self.among(view.derived(candidates))

    def among(self, offered: Iterable[Candidate]) -> list[Candidate]:
        return [each for each in offered if (each.pool.replicas is not None) == self.static and self.wants(each)]


def why_not_consolidatable(candidate: Candidate) -> Obstacle | None:
    """Upstream: `ShouldDisrupt` of emptiness and of consolidation."""
    pool = candidate.pool
    if pool.consolidate_after is None:
        return in_pool(pool.name, _WAIT, f"consolidateAfter is Never in NodePool {pool.name}")
    if pool.policy is Policy.WHEN_EMPTY and not candidate.empty:
        message = f"it is not empty, and the consolidationPolicy of NodePool {pool.name} is {pool.policy}"
        return in_pool(pool.name, "spec.disruption.consolidationPolicy", message)
    if candidate.pod_blocker is None and not candidate.claim.has(Condition.CONSOLIDATABLE):
        return in_pool(pool.name, _WAIT, "consolidateAfter has not passed since its last pod event")
    return candidate.pod_blocker


def drift_blocker(candidate: Candidate) -> Obstacle | None:
    """Drift overlooks what bars an eviction if the claim has a `terminationGracePeriod`."""
    return candidate.pod_blocker if candidate.claim.template.grace_seconds is None else None


def _is_empty(candidate: Candidate) -> bool:
    return candidate.empty and why_not_consolidatable(candidate) is None


def _propose_empty(view: View, among: Sequence[Candidate]) -> Options:
    for chosen in within_budgets(view, among, partial(start_gate, view, reason=Reason.EMPTY)):
        yield proposal_of(Reason.EMPTY, chosen) if chosen else None


def _validate_empty(view: View, proposal: Proposal, among: Sequence[Candidate]) -> Options:
    """Keep those that are still eligible and within budget. The fresh list is unsorted, so any may come first."""
    still = [each for each in among if each.member in proposal.members]
    for chosen in within_budgets(view, still, partial(start_gate, view, reason=Reason.EMPTY), key=lambda _: 0):
        members = frozenset(each.member for each in chosen)
        yield Proposal(Reason.EMPTY, members, members) if chosen else None


def _is_drifted(candidate: Candidate) -> bool:
    return candidate.claim.has(Condition.DRIFTED) and drift_blocker(candidate) is None


def _drift_order(candidate: Candidate) -> tuple[bool, float]:
    """Empty nodes first, then the longest drifted. Those that drift during the run tie."""
    return candidate.moves_pods, math.inf if candidate.claim.drift_rank is None else candidate.claim.drift_rank


def _propose_drift(view: View, among: Sequence[Candidate]) -> Options:
    slots = {pool: start_gate(view, pool, Reason.DRIFTED) for pool in dict.fromkeys(each.pool.name for each in among)}
    affordable = [each for each in among if slots[each.pool.name]]
    for tier in tiers(affordable, _drift_order):
        results = [(each, simulate_scheduling(view, frozenset({each.member}), consolidating=False)) for each in tier]
        for candidate, solutions in results:
            yield from (proposal_of(Reason.DRIFTED, [candidate], each) for each in solutions if each is not None)
        if not all(None in solutions for _, solutions in results):
            return
    yield None


def _is_underutilized(candidate: Candidate) -> bool:
    return not candidate.empty and why_not_consolidatable(candidate) is None


def _propose_multi(view: View, among: Sequence[Candidate]) -> Options:
    for chosen in within_budgets(view, among, partial(start_gate, view, reason=Reason.UNDERUTILIZED)):
        yield from _bisect(view, chosen, frozenset(), 2, len(chosen), None)


def _bisect(
    view: View, among: list[Candidate], worked: frozenset[Candidate], least: int, most: int, best: Proposal | None
) -> Options:
    """Upstream's binary search for a long prefix that can go. Ties are settled only as far as each probe needs."""
    if least > most:
        yield best
        return
    size = (least + most) // 2
    for prefix in view.config.enough_of(prefixes(tiers(among), size)):
        for proposal in dict.fromkeys(consolidate(view, prefix)) if worked <= prefix else ():
            if proposal is not None:
                yield from _bisect(view, among, prefix, size + 1, most, proposal)
            else:
                yield from _bisect(view, [each for each in among if each in prefix], worked, least, size - 1, best)


def _propose_single(view: View, among: Sequence[Candidate]) -> Options:
    """Pools take turns, in any order, each offering its next candidate. The first that works is proposed."""
    found: list[tuple[int, Proposal]] = []
    last_turn = math.inf
    for pool in sorted({each.pool.name for each in among}):
        if not start_gate(view, pool, Reason.UNDERUTILIZED):
            continue
        turn = 0
        for tier in tiers(each for each in among if each.pool.name == pool):
            results = [list(consolidate(view, frozenset({each}))) for each in tier]
            found += [(turn, proposal) for options in results for proposal in options if proposal is not None]
            may_fail = sum(None in options for options in results)
            turn += may_fail
            if may_fail < len(tier):
                last_turn = min(last_turn, turn)
                break
    yield from (proposal for turn, proposal in found if turn <= last_turn)
    if last_turn == math.inf:
        yield None


def _validate_consolidation(view: View, proposal: Proposal, among: Sequence[Candidate]) -> Options:
    """All or nothing, and the copies from before the wait go forward."""
    needed = Counter(member.pool for member in proposal.members)
    if not REJECTS_EMPTIED_NODES(view):
        among = [*among, *(each for each in _EMPTINESS.candidates(view) if each.pool.policy is not Policy.WHEN_EMPTY)]
    eligible = proposal.members <= {each.member for each in among}
    if eligible and all(number <= start_gate(view, pool, proposal.reason) for pool, number in sorted(needed.items())):
        yield from simulate_again(view, proposal)
    else:
        yield None


_EMPTINESS = Method(Reason.EMPTY, _is_empty, _propose_empty, _validate_empty)
METHODS = (
    _EMPTINESS,
    Method(Reason.DRIFTED, _is_drifted, static_drift.propose, None, static=True),
    Method(Reason.DRIFTED, _is_drifted, _propose_drift, None),
    Method(Reason.UNDERUTILIZED, _is_underutilized, _propose_multi, _validate_consolidation),
    Method(Reason.UNDERUTILIZED, _is_underutilized, _propose_single, _validate_consolidation),
)
