"""One spread, affinity or anti-affinity rule, and the domains that it leaves open to a pod.

Upstream: scheduling/topologygroup.go and topologynodefilter.go.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property

from attrs import evolve, frozen

from dovetail.controllers.objects.labels import Selector, Taint, Toleration, selects, untolerated
from dovetail.controllers.objects.workloads import AffinityTerm, PodSpec, Spread
from dovetail.controllers.scheduling.requirements import (
    ANYTHING,
    Requirement,
    Requirements,
    conflict,
    of_selector,
    one_of,
)
from dovetail.explorer.runtime.values import FrozenMap


class TopologyType(StrEnum):
    SPREAD = "topology spread"
    AFFINITY = "pod affinity"
    ANTI_AFFINITY = "pod anti-affinity"
    INVERSE = "another pod's anti-affinity"
    """Counts the pods that have a required term, and constrains the pods that the term selects."""


@frozen(cache_hash=True)
class TopologyGroup:
    """Upstream: the fixed part of TopologyGroup. The fields after `selector` belong to a spread."""

    rule: TopologyType
    key: str
    namespaces: tuple[str, ...] | None
    selector: Selector | None
    max_skew: int = 0
    min_domains: int | None = None
    node_terms: tuple[Requirements, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    honors_affinity: bool = False
    honors_taints: bool = False

    @cached_property
    def identity(self) -> TopologyGroup:
        """Groups with one identity share one tally, and the first of them lays down the rule for all.

        Upstream: Hash. It misses `minDomains`, and all of a node requirement but its key, as the rest is unexported.
        """
        keys_only = tuple(FrozenMap(dict.fromkeys(term, ANYTHING)) for term in self.node_terms)
        return evolve(self, min_domains=None, node_terms=keys_only)

    def covers_namespace(self, pod: PodSpec) -> bool:
        return self.namespaces is None or pod.namespace in self.namespaces

    def selects(self, pod: PodSpec) -> bool:
        return self.covers_namespace(pod) and selects(self.selector, pod.labels)

    def includes(self, taints: Iterable[Taint], node: Requirements) -> bool:
        """Whether pods on this node or claim count. Upstream: TopologyNodeFilter.Matches, which leaves no key open."""
        if self.honors_affinity and all(conflict(node, term) for term in self.node_terms):
            return False
        return not (self.honors_taints and untolerated(taints, self.tolerations))


def groups_of(pod: PodSpec) -> tuple[TopologyGroup, ...]:
    """The rules that a pod sets for itself, preferred ones too. Upstream: newForTopologies and newForAffinities."""
    return (
        *(_spread_group(pod, spread) for spread in pod.spreads),
        *(_term_group(TopologyType.AFFINITY, term) for term in pod.affinity),
        *(_term_group(TopologyType.ANTI_AFFINITY, term) for term in pod.anti_affinity),
    )


def inverse_groups_of(pod: PodSpec) -> tuple[TopologyGroup, ...]:
    """The rules that a pod sets for others. Upstream: updateInverseAntiAffinity."""
    return tuple(_term_group(TopologyType.INVERSE, term) for term in pod.anti_affinity if term.weight is None)


def _term_group(rule: TopologyType, term: AffinityTerm) -> TopologyGroup:
    return TopologyGroup(rule, term.topology_key, term.namespaces, term.selector)


def _spread_group(pod: PodSpec, spread: Spread) -> TopologyGroup:
    return TopologyGroup(
        TopologyType.SPREAD,
        spread.topology_key,
        (pod.namespace,),
        spread.selector,
        max_skew=spread.max_skew,
        min_domains=spread.min_domains,
        node_terms=tuple(of_selector(pod.node_selector + term) for term in pod.required_nodes or ((),)),
        tolerations=pod.tolerations,
        honors_affinity=spread.honors_node_affinity,
        honors_taints=spread.honors_node_taints,
    )


@frozen(cache_hash=True)
class Tally:
    """A group with its count of pods in every domain that it knows. For hostnames, only those that have a pod.

    In the methods, `selected` says whether the group counts the pod being placed. `pod` is the domains that the pod's
    required rules allow, and `node` those that the node or claim could be in.
    """

    group: TopologyGroup
    counts: FrozenMap[str, int]

    def record(self, domains: Iterable[str]) -> Tally:
        added = {domain: self.counts.get(domain, 0) + 1 for domain in sorted(domains)}
        return Tally(self.group, FrozenMap({**self.counts, **added}))

    def admits_host(self, count: int, selected: bool, pod: Requirement) -> bool:
        """Whether a host with `count` pods may take another. Upstream: the hostname case of each nextDomain."""
        match self.group.rule:
            case TopologyType.SPREAD:
                # A new host could always be launched, so the least count is 0.
                return count + selected <= self.group.max_skew
            case TopologyType.AFFINITY:
                return count > 0 or self._may_start(selected, pod)
        return count == 0

    def next_domains(self, selected: bool, pod: Requirement, node: Requirement) -> list[Requirement]:
        """Each answer that upstream's Get could give, depending on map order. None at all means no domain will do."""
        reachable = {domain: count for domain, count in self.counts.items() if node.has(domain)}
        match self.group.rule:
            case TopologyType.SPREAD:
                return self._emptiest(reachable, selected, pod)
            case TopologyType.AFFINITY:
                return self._occupied(reachable, selected, pod)
        empty = [domain for domain, count in reachable.items() if count == 0 and pod.has(domain)]
        return [one_of(empty)] if empty else []

    def _emptiest(self, reachable: dict[str, int], selected: bool, pod: Requirement) -> list[Requirement]:
        """Upstream: nextDomainTopologySpread and domainMinCount."""
        eligible = [count for domain, count in self.counts.items() if pod.has(domain)]
        floor = 0 if len(eligible) < (self.group.min_domains or 0) else min(eligible, default=None)
        fewest = min(reachable.values(), default=0)
        if floor is not None and fewest + selected - floor > self.group.max_skew:
            return []
        return [one_of([domain]) for domain, count in reachable.items() if count == fewest]

    def _occupied(self, reachable: dict[str, int], selected: bool, pod: Requirement) -> list[Requirement]:
        """Upstream: nextDomainAffinity."""
        occupied = [domain for domain, count in reachable.items() if count > 0 and pod.has(domain)]
        if occupied:
            return [one_of(occupied)]
        if not self._may_start(selected, pod):
            return []
        # Upstream picks one domain that suits both node and pod, then another that suits the pod, and offers the two.
        # If they differ the claim is not pinned, so its pod is not counted and the next one starts afresh.
        firsts = [[domain] for domain in reachable if pod.has(domain)] or [[]]
        seconds = [domain for domain in self.counts if pod.has(domain)]
        return list(dict.fromkeys(one_of([*first, second]) for first in firsts for second in seconds))

    def _may_start(self, selected: bool, pod: Requirement) -> bool:
        """A pod that is drawn to its own kind may go anywhere while none of them is within its reach."""
        return selected and not any(count and pod.has(domain) for domain, count in self.counts.items())
