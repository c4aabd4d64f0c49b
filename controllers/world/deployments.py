"""The Deployment controller, which sizes one ReplicaSet for each revision of the pod template.

Upstream: `syncDeployment`, rolling.go, recreate.go and `scale` in pkg/controller/deployment. Left out: the progress
deadline, which only sets a condition.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from attrs import frozen

from dovetail.controllers.objects.kinds import PODS, WORKLOADS, View
from dovetail.controllers.objects.parts import Part, Possibility, Tables
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.workloads import Owner, Pod, PodSpec, UpdateStrategy, UpdateType, Workload
from dovetail.controllers.world.availability import is_available, pods_of
from dovetail.explorer.runtime.access import ANYTHING
from dovetail.explorer.runtime.controllers import per_object
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, remember
from dovetail.explorer.runtime.values import Fixed
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign

Sizes = dict[int, int]
"""The replicas of each ReplicaSet by its revision, oldest first."""


@frozen(cache_hash=True)
class ReplicaSet(Fixed):
    template: PodSpec
    replicas: int


@frozen(cache_hash=True)
class ReplicaSets(Fixed):
    sets: tuple[ReplicaSet, ...]
    """Oldest first."""
    desired: int
    """The Deployment's replicas when they were last sized."""

    @property
    def sizes(self) -> Sizes:
        return {each.template.revision: each.replicas for each in self.sets}


REPLICA_SETS: Kind[ReplicaSets] = Kind("ReplicaSets", Home.WORLD, follows=WORKLOADS)
"""Only of the Deployments that roll out. Any other is its own one ReplicaSet."""


def has_replica_sets(scenario: Scenario, workload: Workload) -> bool:
    return workload.template.owner is Owner.REPLICA_SET and workload.name in scenario.rolling_workloads


def sync(view: View, workload: Workload) -> Iterator[Plan]:
    strategy = workload.strategy
    if strategy is None or not has_replica_sets(view.config.scenario, workload):
        return
    pods = pods_of(view, workload)
    before = view[REPLICA_SETS].get(workload.name)
    if before is None:
        yield remember(Assign(REPLICA_SETS, workload.name, _adopting(workload, pods)))
        return
    available = Counter(pod.spec.revision for pod in pods if is_available(view, workload, pod))
    if strategy.paused or (before.desired != workload.replicas and any(before.sizes.values())):
        sizes = _rescaled(workload, strategy, before, available)
    elif strategy.type is UpdateType.RECREATE:
        sizes = _recreated(workload, before.sizes, pods)
    else:
        sizes = _rolled(workload, strategy, before.sizes, available)
    templates = {each.revision: each for each in (*(old.template for old in before.sets), workload.template)}
    sets = [ReplicaSet(templates[revision], size) for revision, size in sizes.items()]
    after = ReplicaSets(tuple(each for each in sets if each.replicas) or (sets[-1],), workload.replicas)
    if after != before:
        yield remember(Assign(REPLICA_SETS, workload.name, after), facts=_told(workload, before.sizes, sizes))


def _adopting(workload: Workload, pods: Iterable[Pod]) -> ReplicaSets:
    """The ReplicaSets that these pods imply."""
    by_revision: dict[int, list[PodSpec]] = {}
    for pod in (each for each in pods if each.active):
        by_revision.setdefault(pod.spec.revision, []).append(pod.spec)
    current = by_revision.pop(workload.template.revision, [])
    old = [ReplicaSet(specs[0], len(specs)) for _, specs in sorted(by_revision.items())]
    new = ReplicaSet(workload.template, len(current) if old else workload.replicas)
    return ReplicaSets((*old, new), workload.replicas)


def _recreated(workload: Workload, sizes: Sizes, pods: Iterable[Pod]) -> Sizes:
    """The new pods wait until the old ones have shut down."""
    new = workload.template.revision
    stopped = {revision: size * (revision == new) for revision, size in sizes.items()}
    if stopped != sizes or any(pod.spec.revision != new and not pod.finished for pod in pods):
        return stopped
    return stopped | {new: workload.replicas}


def _rolled(workload: Workload, strategy: UpdateStrategy, sizes: Sizes, available: Mapping[int, int]) -> Sizes:
    """Grow the new ReplicaSet if the surge has room, or else shrink the old ones as far as availability allows."""
    new, replicas = workload.template.revision, workload.replicas
    sizes = sizes | {new: sizes.get(new, 0)}
    room = max(replicas + strategy.surge(replicas) - sum(sizes.values()), 0)
    if (grown := min(sizes[new] + room, replicas)) != sizes[new]:
        return sizes | {new: grown}
    healthy = {revision: min(available.get(revision, 0), size) for revision, size in sizes.items()}
    floor = replicas - strategy.unavailable(replicas)
    old = [revision for revision in sizes if revision != new]
    # Pods that are not available go first, as that costs nothing.
    spare = max(sum(sizes[revision] for revision in old) + healthy[new] - floor, 0)
    for revision in old:
        taken = min(spare, sizes[revision] - healthy[revision])
        sizes[revision] -= taken
        spare -= taken
    spare = max(sum(healthy.values()) - floor, 0)
    for revision in old:
        taken = min(spare, sizes[revision])
        sizes[revision] -= taken
        spare -= taken
    return sizes


def _rescaled(workload: Workload, strategy: UpdateStrategy, before: ReplicaSets, available: Mapping[int, int]) -> Sizes:
    """Share a change of `replicas` among the ReplicaSets, in proportion to their sizes."""
    new, replicas, sizes = workload.template.revision, workload.replicas, before.sizes
    active = [revision for revision, size in sizes.items() if size]
    if len(active) <= 1:
        return sizes | {(active or [*sizes])[-1]: replicas}
    if sizes.get(new) == available.get(new, 0) == replicas == before.desired:
        return dict.fromkeys(sizes, 0) | {new: replicas}
    if strategy.type is not UpdateType.ROLLING_UPDATE:
        return sizes
    most, most_before = (count and count + strategy.surge(count) for count in (replicas, before.desired))
    left = most - sum(sizes.values())
    growing = left > 0
    # Of two that are equally large, the newer grows first and the older shrinks first.
    largest_first = sorted(active[::-1] if growing else active, key=lambda revision: -sizes[revision])
    for revision in largest_first:
        if left:
            change = int(sizes[revision] * most / (most_before or most or 1) + 0.5) - sizes[revision]
            change = min(change, left) if growing else max(change, left)
            sizes[revision] += change
            left -= change
    return sizes | {largest_first[0]: max(sizes[largest_first[0]] + left, 0)}


def _told(workload: Workload, before: Sizes, after: Sizes) -> Iterator[Says]:
    for revision, size in after.items():
        if size != before.get(revision, 0):
            which = "the new" if revision == workload.template.revision else "an old"
            direction = "up" if size > before.get(revision, 0) else "down"
            yield Says(f"scales {which} ReplicaSet of {workload.name} {direction} to {size}")


def _start(scenario: Scenario, cluster: Tables) -> Tables:
    rolling = (each for each in cluster[WORKLOADS].values() if has_replica_sets(scenario, each))
    pods = cluster[PODS].values()
    return {
        REPLICA_SETS: {
            each.name: _adopting(each, (pod for pod in pods if pod.workload == each.name)) for each in rolling
        }
    }


DEPLOYMENTS = Part(
    controllers=(per_object("Deployment", WORLD, WORKLOADS, sync, watches=[PODS], writes={REPLICA_SETS: ANYTHING}),),
    tables=(REPLICA_SETS,),
    start=_start,
    needs=Possibility(lambda scenario: any(has_replica_sets(scenario, each) for each in scenario.every_workload)),
    enables=(),
)
