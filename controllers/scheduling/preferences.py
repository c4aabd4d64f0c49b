"""Preferences start as hard rules, and are given up one at a time.

Upstream: scheduling/preferences.go. Left out: the policy Ignore, and default spread constraints.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve

from dovetail.controllers.objects.labels import PREFER_NO_SCHEDULE, Toleration
from dovetail.controllers.objects.workloads import AffinityTerm, PodSpec
from dovetail.controllers.scheduling.requirements import Requirements, narrow, of_selector

TOLERATE_PREFERENCES = Toleration(effect=PREFER_NO_SCHEDULE)


def strict_requirements(pod: PodSpec) -> Requirements:
    """The node selector and the first required term alone. Upstream: NewStrictPodRequirements."""
    return of_selector(pod.node_selector + (pod.required_nodes[0] if pod.required_nodes else ()))


def preferred_requirements(pod: PodSpec) -> Requirements:
    """The strict ones and the heaviest preferred term. Upstream: NewPodRequirements."""
    if not pod.preferred_nodes:
        return strict_requirements(pod)
    heaviest = max(pod.preferred_nodes, key=lambda term: term.weight)
    return narrow(strict_requirements(pod), of_selector(heaviest.selector))


def relaxations(pod: PodSpec, *, tolerate_preferences: bool) -> Iterator[PodSpec]:
    """The pod as it is, then as each call of upstream's Relax leaves it."""
    yield pod
    while len(pod.required_nodes) > 1:
        yield (pod := evolve(pod, required_nodes=pod.required_nodes[1:]))
    while (terms := _without_heaviest(pod.affinity)) is not None:
        yield (pod := evolve(pod, affinity=terms))
    while (terms := _without_heaviest(pod.anti_affinity)) is not None:
        yield (pod := evolve(pod, anti_affinity=terms))
    while pod.preferred_nodes:
        lighter = sorted(pod.preferred_nodes, key=lambda term: -term.weight)[1:]
        yield (pod := evolve(pod, preferred_nodes=tuple(lighter)))
    while soft := [index for index, spread in enumerate(pod.spreads) if not spread.hard]:
        # The last constraint fills the gap, which decides the one to go next.
        spreads = list(pod.spreads)
        spreads[soft[0]] = spreads[-1]
        yield (pod := evolve(pod, spreads=tuple(spreads[:-1])))
    if tolerate_preferences and TOLERATE_PREFERENCES not in pod.tolerations:
        yield evolve(pod, tolerations=(*pod.tolerations, TOLERATE_PREFERENCES))


def _without_heaviest(terms: tuple[AffinityTerm, ...]) -> tuple[AffinityTerm, ...] | None:
    preferred = [index for index, term in enumerate(terms) if term.weight is not None]
    if not preferred:
        return None
    heaviest = max(preferred, key=lambda index: terms[index].weight or 0)
    return terms[:heaviest] + terms[heaviest + 1 :]
