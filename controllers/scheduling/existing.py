"""Adding a pod to a node that exists or has been launched.

Upstream: scheduling/existingnode.go. Left out: DRA.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from attrs import evolve, frozen

from dovetail.controllers.objects.labels import HOSTNAME, Taint, untolerated
from dovetail.controllers.objects.resources import Resources, total
from dovetail.controllers.objects.volumes import Volume, volumes_by_driver
from dovetail.controllers.objects.workloads import HostPort, PodSpec
from dovetail.controllers.scheduling.preferences import strict_requirements
from dovetail.controllers.scheduling.problem import Target
from dovetail.controllers.scheduling.requirements import Requirements, conflict, narrow, of_labels
from dovetail.controllers.scheduling.shapes import PodShape, Relaxation
from dovetail.controllers.scheduling.topology import Fit, Topology
from dovetail.controllers.scheduling.volumes import NO_VOLUMES, counted_volumes
from dovetail.explorer.runtime.values import Bag, FrozenMap

Load = tuple[int, ...]
"""The pods that a pass has put in one place, each as the rank of its shape. Sorted."""

_REFUSED: Fit[Requirements] = Fit(refusal="the node cannot take the pod")
"""Upstream reports no reasons for existing nodes."""


@frozen(cache_hash=True)
class ExistingNode:
    name: str
    initialized: bool
    settling: bool
    taints: frozenset[Taint]
    requirements: Requirements
    room: Resources | None
    """None if it is overcommitted in any resource, which closes it even to pods that ask for none of that."""
    ports: frozenset[HostPort]
    volume_limits: FrozenMap[str, int]
    volumes: Bag[Volume]
    """It is kept only under a limit."""
    load: Load = ()

    def can_add(self, shape: PodShape, attempt: Relaxation, topology: Topology) -> Fit[Requirements]:
        """What the node's requirements would become. Upstream: CanAdd.

        A pod's NotIn defines a label that the node lacks, and a later pod can then ask for a value of it.
        """
        if not self._has_place(shape, attempt) or conflict(self.requirements, attempt.requirements):
            return _REFUSED
        narrowed = narrow(self.requirements, attempt.requirements)
        if not topology and attempt.volumes is NO_VOLUMES:
            return Fit((narrowed,))
        return Fit.first_of(
            _REFUSED
            if conflict(narrowed, wanted)
            else Fit.of(topology.constrain(shape, attempt, narrow(narrowed, wanted), topology.host_counts(self.name)))
            for wanted in attempt.volumes
        )

    def add(
        self, rank: int, shape: PodShape, requirements: Requirements, topology: Topology
    ) -> tuple[ExistingNode, Topology]:
        """Upstream: Add."""
        assert self.room is not None
        node = evolve(
            self,
            requirements=requirements,
            room=self.room.less(shape.requests),
            ports=self.ports.union(shape.ports),
            volumes=Bag((*self.volumes, *shape.volumes)) if self.volume_limits else self.volumes,
            load=tuple(sorted((*self.load, rank))),
        )
        return node, topology.record(shape, self.taints, requirements)[0]

    def is_closed_to(self, shapes: Iterable[PodShape], topology: Topology) -> bool:
        """True only if none of these pods can be added, whatever else the pass does."""
        return not any(
            self._has_place(shape, attempt) and not topology.bars_for_good(shape, attempt, self.name)
            for shape in shapes
            for attempt in shape.attempts
        )

    def _has_place(self, shape: PodShape, attempt: Relaxation) -> bool:
        return (
            self.room is not None
            and shape.requests.fits(self.room)
            and (shape.must_move or not self.settling)
            and not (self.taints and untolerated(self.taints, attempt.tolerations))
            and not shape.collides(self.ports)
            and not (self.volume_limits and self._exceeds_volume_limits(shape))
        )

    def _exceeds_volume_limits(self, shape: PodShape) -> bool:
        counts = volumes_by_driver((*self.volumes, *shape.volumes))
        return any(counts[driver] > limit for driver, limit in self.volume_limits.items())


@lru_cache(maxsize=4096)
def existing_node(target: Target, daemons: tuple[PodSpec, ...], keys: frozenset[str]) -> ExistingNode:
    """Keep only the labels in `keys`, so that nodes which differ only in others are seen to be alike.

    Upstream: NewExistingNode, and getCompatibleDaemonPods in scheduler.go.
    """
    labels = of_labels({**target.labels, HOSTNAME: target.name})
    expected = total(
        daemon.requests
        for daemon in daemons
        if not untolerated(target.taints, daemon.tolerations) and not conflict(labels, strict_requirements(daemon))
    )
    # Totals are compared, not DaemonSets: one that is bound but not expected stands in for one that is yet to come.
    to_come = expected.less(total(pod.requests for pod in target.pods if pod.is_daemon))
    reserved = {name: amount for name, amount in to_come.items() if amount > 0}
    room = target.allocatable - total([reserved, *(pod.requests for pod in target.pods)])
    return ExistingNode(
        name=target.name,
        initialized=target.initialized,
        settling=target.settling,
        taints=target.taints,
        requirements=Requirements({key: value for key, value in labels.items() if key in keys}),
        room=room if all(amount >= 0 for amount in room.values()) else None,
        ports=frozenset(port for pod in target.pods for port in pod.host_ports),
        volume_limits=target.volume_limits,
        volumes=Bag(each for pod in target.pods if target.volume_limits for each in counted_volumes(pod)),
    )
