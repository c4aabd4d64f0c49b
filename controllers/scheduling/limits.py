"""How a pass keeps the claims that it plans within what is left of a pool's limits.

Upstream: addToNewNodeClaim, filterByRemainingResources and subtractMax in scheduling/scheduler.go.
"""

from __future__ import annotations

from dovetail.controllers.objects.behaviors import Behaviors, behavior
from dovetail.controllers.objects.resources import NODES, ONE, Resources
from dovetail.controllers.scheduling.catalog import TypeSet
from dovetail.controllers.scheduling.templates import Template

NODE_LIMIT_IN_SCHEDULER = behavior(
    "nodeLimitInScheduler",
    "The scheduling simulation charges every existing node to limits.nodes, and skips a pool with none left. "
    "Without it, a pool takes new nodes until it is over its limit, and a booting node can go uncounted.",
    since="v1.11",
    matters=lambda scenario, _: NODES in scenario.limited_resources,
)
COUNT_PLANNED_NODES = behavior(
    "countPlannedNodes",
    "Each node that a pass plans is charged to limits.nodes for the rest of that pass.",
    matters=lambda scenario, _: NODES in scenario.limited_resources,
)


def affordable(template: Template, remaining: Resources, behaviors: Behaviors) -> TypeSet | str:
    """The types that a new claim may have, or why there are none.

    No type has a capacity of `nodes`, so by itself the filter closes a pool only once that remainder is negative.
    """
    nodes = remaining.get(NODES)
    if nodes is not None and (
        (behaviors[NODE_LIMIT_IN_SCHEDULER] and nodes == 0) or (behaviors[COUNT_PLANNED_NODES] and nodes < ONE)
    ):
        return "its limit on nodes is used up"
    return template.types & template.catalog.no_larger_than(remaining) or "all instance types exceed its limits"


def after_opening(template: Template, remaining: Resources, types: TypeSet, behaviors: Behaviors) -> Resources:
    """Charge a claim the most that it could launch as, given its first pod. Nothing is refunded later."""
    worst = {name: template.catalog.largest(name, types) for name in remaining}
    if behaviors[COUNT_PLANNED_NODES]:
        worst[NODES] = ONE
    return remaining.less(worst)
