"""Groups the pods of a pass into those that the simulation cannot tell apart.

Upstream: PodData in scheduling/scheduler.go, and the order of queue.go. Left out: DRA claims.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from attrs import field, frozen

from dovetail.controllers.objects.behaviors import Behaviors
from dovetail.controllers.objects.labels import PREFER_NO_SCHEDULE, Toleration
from dovetail.controllers.objects.resources import CPU, MEMORY, Resources
from dovetail.controllers.objects.volumes import Volume
from dovetail.controllers.objects.workloads import HostPort, PodSpec
from dovetail.controllers.scheduling.groups import TopologyGroup, TopologyType, groups_of, inverse_groups_of
from dovetail.controllers.scheduling.preferences import preferred_requirements, relaxations, strict_requirements
from dovetail.controllers.scheduling.problem import SchedulingProblem
from dovetail.controllers.scheduling.requirements import Requirements
from dovetail.controllers.scheduling.volumes import counted_volumes, with_volume_requirements
from dovetail.explorer.runtime.values import Bag

Replicas = tuple[str, ...]
"""The names of interchangeable pods: they have one spec, and are alike in being bound or displaced."""


@frozen(cache_hash=True)
class Relaxation:
    """What a pod asks for at one stage of relaxation."""

    requirements: Requirements
    strict: Requirements
    tolerations: tuple[Toleration, ...]
    groups: tuple[TopologyGroup, ...]
    volumes: tuple[Requirements, ...]
    """Its node must also meet one of these. They are tried in order."""


@frozen(cache_hash=True)
class PodShape:
    """All that the simulation reads of a pod. Pods of different workloads can share one."""

    requests: Resources
    ports: tuple[HostPort, ...]
    attempts: tuple[Relaxation, ...]
    selected_by: frozenset[TopologyGroup]
    """The identities of the groups whose selector matches it."""
    repels: tuple[TopologyGroup, ...]
    """Its own inverse groups."""
    must_move: bool
    """Unbound, or on a node that was already going away."""
    volumes: tuple[Volume, ...]
    """Those that count against a node's limit."""
    size: tuple[int, int] = field(init=False)

    @size.default
    def _cpu_and_memory(self) -> tuple[int, int]:
        return self.requests.get(CPU, 0), self.requests.get(MEMORY, 0)

    @property
    def follows_others(self) -> bool:
        """Whether placing other pods can open a domain to it."""
        return any(group.rule is not TopologyType.ANTI_AFFINITY for each in self.attempts for group in each.groups)

    def collides(self, ports: Iterable[HostPort]) -> bool:
        return bool(self.ports) and any(ours.collides(theirs) for theirs in ports for ours in self.ports)


def shapes_of(problem: SchedulingProblem) -> dict[PodShape, list[Replicas]]:
    """The pods by shape, largest first. The order owes nothing to their names. Upstream: byCPUAndMemoryDescending."""
    names: dict[tuple[PodSpec, bool, bool], list[str]] = {}
    for pod in problem.pods:
        names.setdefault((pod.spec, pod.node is None, pod.name in problem.displaced), []).append(pod.name)

    behaviors = problem.behaviors
    tolerate = any(taint.effect == PREFER_NO_SCHEDULE for pool in problem.pools for taint in pool.template.taints)
    groups = {group for spec, _, _ in names for each in _attempts(spec, tolerate, behaviors) for group in each.groups}
    groups.update(group for spec, _, _ in names for group in inverse_groups_of(spec))
    groups.update(group for spec, _ in problem.repelling for group in inverse_groups_of(spec))

    shapes: dict[PodShape, list[Replicas]] = {}
    for spec, unbound, displaced in Bag(names):
        shape = PodShape(
            requests=spec.requests,
            ports=spec.host_ports,
            attempts=_attempts(spec, tolerate, behaviors),
            selected_by=frozenset(group.identity for group in groups if group.selects(spec)),
            repels=inverse_groups_of(spec),
            must_move=unbound or displaced,
            volumes=counted_volumes(spec),
        )
        shapes.setdefault(shape, []).append(tuple(sorted(names[spec, unbound, displaced])))
    return {shape: shapes[shape] for shape in sorted(shapes, key=lambda shape: shape.size, reverse=True)}


@lru_cache(maxsize=1024)
def _attempts(pod: PodSpec, tolerate_preferences: bool, behaviors: Behaviors) -> tuple[Relaxation, ...]:
    pod, volumes = with_volume_requirements(pod, behaviors)
    return tuple(
        Relaxation(preferred_requirements(each), strict_requirements(each), each.tolerations, groups_of(each), volumes)
        for each in relaxations(pod, tolerate_preferences=tolerate_preferences)
    )
