"""Checks the `minValues` of a pool's requirements.

Upstream: pkg/cloudprovider/types.go, SatisfiesMinValues. Left out: the policy BestEffort.
"""

from __future__ import annotations

from collections.abc import Sequence

from dovetail.controllers.objects.instance_types import InstanceType
from dovetail.controllers.objects.labels import CAPACITY_TYPE, ZONE
from dovetail.controllers.objects.pools import NodePool, NodeTemplate


def min_values_of(template: NodeTemplate) -> dict[str, int]:
    wanted: dict[str, int] = {}
    for expression in template.requirements:
        if expression.min_values:
            wanted[expression.key] = max(expression.min_values, wanted.get(expression.key, 0))
    return wanted


def meets_min_values(pool: NodePool, types: Sequence[InstanceType]) -> bool:
    """Whether what is left of a claim's types is varied enough. As upstream, an empty list passes.

    Zones and capacity types are not counted. Dropping some of a claim's types is taken to lose none of them.
    """
    return not types or all(
        len({each.labels[key] for each in types if key in each.labels}) >= wanted
        for key, wanted in min_values_of(pool.template).items()
        if key not in (ZONE, CAPACITY_TYPE)
    )
