"""How a pass keeps the claims that it plans within what is left of a pool's limits.

Upstream: addToNewNodeClaim, filterByRemainingResources and subtractMax in scheduling/scheduler.go.
"""

from __future__ import annotations

from dovetail.controllers.objects.behaviors import Behaviors
from dovetail.controllers.objects.resources import NODES, ONE, Resources
from dovetail.controllers.scheduling.catalog import TypeSet
from dovetail.controllers.scheduling.templates import Template


def affordable(template: Template, remaining: Resources, behaviors: Behaviors) -> TypeSet | str:
    """The types that a new claim may have, or why there are none.

    No type has a capacity of `nodes`, so by itself the filter closes a pool only once that remainder is negative.
    """
    nodes = remaining.get(NODES)
    if nodes is not None and (
        (behaviors.node_limit_in_scheduler and nodes == 0) or (behaviors.count_planned_nodes and nodes < ONE)
    ):
        return "its limit on nodes is used up"
    return template.types & template.catalog.no_larger_than(remaining) or "all instance types exceed its limits"


def after_opening(template: Template, remaining: Resources, types: TypeSet, behaviors: Behaviors) -> Resources:
    """Charge a claim the most that it could launch as, given its first pod. Nothing is refunded later."""
    worst = {name: template.catalog.largest(name, types) for name in remaining}
    if behaviors.count_planned_nodes:
        worst[NODES] = ONE
    return remaining.less(worst)
