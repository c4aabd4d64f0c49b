"""Chooses the victims that kube-scheduler would preempt for a pod that fits on no node.

Upstream: the DefaultPreemption plugin of Kubernetes 1.34, and pkg/scheduler/framework/preemption. Start times are
unknown, so whatever they would decide is an alternative. Left out: the sampling of candidates in clusters of more than
100 nodes, extenders, and a budget's `disruptedPods`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, product

from attrs import evolve, frozen

from dovetail.controllers.nomination.filters import SchedulingCycle
from dovetail.controllers.objects.machines import Node
from dovetail.controllers.objects.workloads import Pod, PodDisruptionBudget

Counts = tuple[int, ...]
"""How many pods there are of each class of look-alikes on one node."""


@frozen(order=True)
class Preemption:
    """`victims` are sorted by name. Some may be terminating already."""

    node: str
    victims: tuple[str, ...]


@frozen(order=True)
class _Harm:
    """What makes one candidate worse than another, weightiest first. Upstream: pickOneNodeForPreemption."""

    violations: int
    top_priority: int
    priority_sum: int
    victims: int


def may_preempt(pod: Pod, nodes: Sequence[Node], pods: Sequence[Pod]) -> bool:
    """False if its policy is Never, or while it waits for victims to leave a nominated node that could still take it.

    A pod that may not preempt keeps its nomination. Upstream: PodEligibleToPreemptOthers.
    """
    if not pod.spec.preempts:
        return False
    nominated = next((node for node in nodes if node.name == pod.nominated), None)
    if nominated is None:
        return True
    cycle = SchedulingCycle(pod, nodes, pods)
    if (refusal := cycle.refusal(nominated)) and refusal.final:
        return True
    return not any(other.deleting and other.preempted for other in _outranked(pod, cycle.residents(nominated)))


def preemptions(
    pod: Pod, nodes: Sequence[Node], pods: Sequence[Pod], allowed: Mapping[PodDisruptionBudget, int]
) -> tuple[Preemption, ...]:
    """Every choice that the scheduler could make for a pod that `may_preempt` and has no feasible node.

    `allowed` is each budget's `disruptionsAllowed`. If there is no choice, the scheduler clears the pod's nomination.
    """
    cycle = SchedulingCycle(pod, nodes, pods)
    candidates = []
    for node in nodes:
        refusal = cycle.refusal(node)
        lower = _outranked(pod, cycle.residents(node))
        if refusal and not refusal.final and lower and not cycle.refusal(node, without=lower):
            candidate = _Candidate(cycle, node, lower, allowed)
            candidates.append((candidate, candidate.outcomes()))
    if not candidates:
        return ()
    # Start times on one node say nothing of another, so an outcome can win unless some node is certain to do better.
    bar = min(max(harm for harm, _ in outcomes) for _, outcomes in candidates)
    best = {
        preemption
        for candidate, outcomes in candidates
        for harm, victims in outcomes
        if harm <= bar
        for preemption in candidate.named(victims)
    }
    return tuple(sorted(best))


def outranked_nominees(pod: Pod, node: str, pods: Sequence[Pod]) -> tuple[str, ...]:
    """The pods that lose their nomination when `pod` preempts on `node`. Upstream: getLowerPriorityNominatedPods."""
    return tuple(other.name for other in _outranked(pod, pods) if other.node is None and other.nominated == node)


def _outranked(pod: Pod, others: Sequence[Pod]) -> list[Pod]:
    return [other for other in others if other.spec.priority < pod.spec.priority]


class _Candidate:
    """A node that would take the pod if all its pods of lower priority left. Upstream: SelectVictimsOnNode."""

    def __init__(
        self, cycle: SchedulingCycle, node: Node, lower: Sequence[Pod], allowed: Mapping[PodDisruptionBudget, int]
    ) -> None:
        self._cycle = cycle
        self._node = node
        self._allowed = allowed
        # Counting look-alikes, where upstream sorts pods, keeps ten replicas from costing every order of ten.
        alike: dict[Pod, list[Pod]] = {}
        for pod in lower:
            alike.setdefault(evolve(pod, name=""), []).append(pod)
        self._classes = list(alike.values())
        self._specs = [pod.spec for pod in alike]
        self._everyone = tuple(map(len, self._classes))
        self._nobody = (0,) * len(alike)
        self._fits: dict[Counts, bool] = {}

    def outcomes(self) -> set[tuple[_Harm, Counts]]:
        """Start with all gone and let back each that still leaves room, first those whose loss would break a budget."""
        outcomes = set()
        for protected in self._protected():
            others = tuple(count - some for count, some in zip(self._everyone, protected, strict=True))
            for gone in self._reprieve(protected, self._everyone):
                violations = sum(gone) - sum(others)
                outcomes |= {(self._harm(victims, violations), victims) for victims in self._reprieve(others, gone)}
        return outcomes

    def named(self, victims: Counts) -> Iterator[Preemption]:
        for chosen in product(*map(combinations, self._classes, victims)):
            yield Preemption(self._node.name, tuple(sorted(pod.name for pod in chain(*chosen))))

    def _protected(self) -> set[Counts]:
        """The pods that come after their budget is spent. Upstream: filterPodsWithPDBViolation."""
        # Here a budget with an empty selector covers nothing, and no budget covers a pod without labels.
        budgets = [
            [budget for budget in self._allowed if budget.selector and spec.labels and budget.covers(spec)]
            for spec in self._specs
        ]
        covered = tuple(count if own else 0 for count, own in zip(self._everyone, budgets, strict=True))
        states = {(covered, self._nobody)}
        for _ in range(sum(covered)):
            following = set()
            for waiting, protected in states:
                spent: Counter[PodDisruptionBudget] = Counter()
                for own, count, left in zip(budgets, covered, waiting, strict=True):
                    spent.update(dict.fromkeys(own, count - left))
                for index in self._most_important(waiting):
                    breaks = any(spent[budget] >= self._allowed[budget] for budget in budgets[index])
                    following.add((_adding(waiting, index, -1), _adding(protected, index, breaks)))
            states = following
        return {protected for _, protected in states}

    def _reprieve(self, pleading: Counts, gone: Counts) -> set[Counts]:
        """Who can still be gone after each of the `pleading` has been tried back on the node. Upstream: reprievePod."""
        states = {(pleading, gone)}
        for _ in range(sum(pleading)):
            states = {
                (_adding(waiting, index, -1), back if self._fits_without(back := _adding(out, index, -1)) else out)
                for waiting, out in states
                for index in self._most_important(waiting)
            }
        return {out for _, out in states}

    def _most_important(self, waiting: Counts) -> list[int]:
        """Upstream: MoreImportantPod, which goes on to compare start times."""
        priorities = {index: self._specs[index].priority for index, count in enumerate(waiting) if count}
        top = max(priorities.values())
        return [index for index, priority in priorities.items() if priority == top]

    def _fits_without(self, gone: Counts) -> bool:
        if gone not in self._fits:
            pods = [pod for alike, count in zip(self._classes, gone, strict=True) for pod in alike[:count]]
            self._fits[gone] = self._cycle.refusal(self._node, without=pods) is None
        return self._fits[gone]

    def _harm(self, victims: Counts, violations: int) -> _Harm:
        priorities = [spec.priority for spec, count in zip(self._specs, victims, strict=True) for _ in range(count)]
        # The offset makes every term positive, so that more victims of negative priority are not less harm.
        return _Harm(violations, max(priorities), sum(each + 2**31 for each in priorities), len(priorities))


def _adding(counts: Counts, index: int, change: int) -> Counts:
    return (*counts[:index], counts[index] + change, *counts[index + 1 :])
