"""Checks the `minValues` of a pool's requirements.

Upstream: pkg/cloudprovider/types.go, SatisfiesMinValues. Left out: the policy BestEffort.
"""

from __future__ import annotations

from collections.abc import Sequence

from dovetail.controllers.objects.labels import CAPACITY_TYPE, ZONE
from dovetail.controllers.objects.machines import InstanceType
from dovetail.controllers.objects.pools import NodePool, NodeTemplate


def min_values_of(template: NodeTemplate) -> dict[str, int]:
    wanted: dict[str, int] = {}
    for expression in template.requirements:
        if expression.min_values:
            wanted[expression.key] = max(expression.min_values, wanted.get(expression.key, 0))
    return wanted


def types_needed(pool: NodePool, types: Sequence[InstanceType]) -> int | None:
    """How many of `types`, counted from the front, it takes to meet the pool's `minValues`. None if all are too few.

    Zones and capacity types are not counted. Dropping some of a claim's types is taken to lose none of them.
    """
    wanted = {key: count for key, count in min_values_of(pool.template).items() if key not in (ZONE, CAPACITY_TYPE)}
    if not wanted:
        return 0
    seen: dict[str, set[str]] = {key: set() for key in wanted}
    for taken, each in enumerate(types, start=1):
        for key in wanted.keys() & each.labels.keys():
            seen[key].add(each.labels[key])
        if all(len(seen[key]) >= count for key, count in wanted.items()):
            return taken
    return None


def meets_min_values(pool: NodePool, types: Sequence[InstanceType]) -> bool:
    """Whether what is left of a claim's types is varied enough. As upstream, an empty list passes."""
    return not types or types_needed(pool, types) is not None
