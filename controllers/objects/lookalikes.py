"""Instance types that a scenario cannot tell apart.

A spot launch may give any of 60 types, and trying them all would multiply the states by 60 for every node. Types are
alike if they agree in each label that is read, hold the same sets of pods, and count alike against each limit that
could be reached. That leaves price: where it could decide a replacement, the dearest stands beside the cheapest.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache

from dovetail.controllers.objects.instance_types import InstanceType
from dovetail.controllers.objects.kinds import Setup
from dovetail.controllers.objects.pools import SPOT_TO_SPOT_CONSOLIDATION
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.scenario import Scenario

_MOST_SUMS = 4096
_SAMPLED_STEP = 15
_COLUMNS_OF_A_TYPE = frozenset({"instanceType", "labels", "cpu", "memory", "capacity"})


@lru_cache(maxsize=256)
def representatives(setup: Setup, types: tuple[InstanceType, ...]) -> set[str]:
    """The names of those that stand for the rest of `types`, which are sorted by price."""
    if setup.samples:
        return {each.name for each in types[::_SAMPLED_STEP]}
    scenario = setup.scenario
    if any(_COLUMNS_OF_A_TYPE & columns for each in scenario.invariants for columns in each.reads.values()):
        return {each.name for each in types}
    pods = list(_every_pod(scenario))
    sums = {name: _subset_sums([pod.get(name, 0) for pod in pods]) for name in {name for pod in pods for name in pod}}
    most_nodes = len(scenario.nodes) + len(pods) + 1
    limited = [
        name
        for pool in scenario.every_pool
        for name, limit in pool.limits.items()
        if limit < most_nodes * max(each.capacity.get(name, 0) for each in types)
    ]
    keys = list(_labels_read(scenario))
    faulty = {fault.where.get("instanceType") for fault in scenario.every_fault}
    alike: dict[Hashable, list[str]] = {}
    for kind in types:
        rooms = (kind.allocatable, kind.actual_allocatable)
        looks = (
            kind.name in faulty and kind.name,
            tuple(kind.labels.get(key) for key in keys),
            tuple(kind.capacity.get(name) for name in limited),
            tuple(_usable(room.get(name, 0), sums[name]) for name in sums for room in rooms),
        )
        alike.setdefault(looks, []).append(kind.name)
    last = -1 if _may_replace_spot(scenario) else 0
    return {name for names in alike.values() for name in (names[0], names[last])}


def _every_pod(scenario: Scenario) -> Iterator[Resources]:
    """The requests of all that could share a node, with one more of each workload for a pod and its successor."""
    for workload in scenario.every_workload:
        yield from [workload.template.requests] * (1 if workload.template.is_daemon else workload.replicas + 1)


def _labels_read(scenario: Scenario) -> Iterator[str]:
    for workload in scenario.every_workload:
        yield from workload.template.node_keys
    # All of a fleet meets its pool's requirements, so they tell types apart only by changing.
    if scenario.changes_in_some_pool(lambda pool: pool.template.requirements):
        yield from (each.key for pool in scenario.every_pool for each in pool.template.requirements)


def _may_replace_spot(scenario: Scenario) -> bool:
    """Without the feature gate, a spot node gives way only to an on-demand one, which takes another pool or node."""
    pools = scenario.every_pool
    others = len(pools) > 1 or bool(scenario.nodes) or bool(scenario.every_fault)
    consolidates = any(pool.consolidate_after is not None for pool in pools)
    return consolidates and (scenario.behaviors[SPOT_TO_SPOT_CONSOLIDATION] or others)


def _subset_sums(amounts: Sequence[int]) -> list[int] | None:
    """What any set of pods could ask for together. None if there are too many sums to list."""
    sums = {0}
    for amount in amounts:
        sums |= {each + amount for each in sums}
        if len(sums) > _MOST_SUMS:
            return None
    return sorted(sums)


def _usable(room: int, sums: list[int] | None) -> int:
    return room if sums is None else sums[bisect_right(sums, room) - 1]
