"""What a pod's volumes ask of a node in the simulation.

Upstream: scheduling/volumetopology.go, and pkg/scheduling/volumeusage.go.
"""

from __future__ import annotations

from functools import reduce
from itertools import product

from attrs import evolve

from dovetail.controllers.objects.behaviors import Behaviors, VersionDifference
from dovetail.controllers.objects.labels import HOSTNAME, Selector
from dovetail.controllers.objects.volumes import Volume, VolumeScope
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.controllers.scheduling.requirements import Requirements, narrow, of_selector

VOLUMES_SPARE_SPREADS = VersionDifference(
    "volumesSpareSpreads",
    "A volume's zone constrains the node, and no longer narrows the domains that a spread counts.",
    False,
    since="v1.9",
)
TRIES_EVERY_VOLUME_TERM = VersionDifference(
    "triesEveryVolumeTerm",
    "Each term of a volume's topology is tried, and not only the first.",
    False,
    since="v1.12",
)

NO_VOLUMES = (Requirements(),)


def with_volume_requirements(pod: PodSpec, behaviors: Behaviors) -> tuple[PodSpec, tuple[Requirements, ...]]:
    """The pod as the simulation has it, and the alternatives of which its node must meet one."""
    terms = [_terms(each, behaviors) for each in pod.volumes if each.topology]
    if not terms:
        return pod, NO_VOLUMES
    if not behaviors[VOLUMES_SPARE_SPREADS]:
        injected = tuple(expression for first, *_ in terms for expression in first)
        return evolve(pod, required_nodes=tuple(term + injected for term in pod.required_nodes or ((),))), NO_VOLUMES
    return pod, tuple(reduce(narrow, map(of_selector, chosen)) for chosen in product(*terms))


def _terms(volume: Volume, behaviors: Behaviors) -> list[Selector]:
    terms = volume.topology if behaviors[TRIES_EVERY_VOLUME_TERM] else volume.topology[:1]
    # Karpenter takes a pod with a local volume to be able to leave its host.
    return [tuple(each for each in term if volume.driver or each.key != HOSTNAME) for term in terms]


def counted_volumes(pod: PodSpec) -> tuple[Volume, ...]:
    """Its volumes, with only what counts against a node's limit, so that replicas stay alike."""
    return tuple(
        Volume(each.claim if each.scope is VolumeScope.SHARED else "", each.scope, each.driver)
        for each in pod.volumes
        if each.driver
    )
