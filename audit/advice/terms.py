"""What several rules ask about a workload or a pool."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable

from dovetail.audit.apps import App
from dovetail.audit.budgets import reasons_of
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import Offer, PoolOfferings
from dovetail.audit.placement import domains
from dovetail.controllers.objects.labels import CAPACITY_TYPE, DISRUPTED, SPOT, Operator, Selector
from dovetail.controllers.objects.pools import Reason
from dovetail.scenarios.reading.suggestions import nearest

HOUR = 3600
ON_DEMAND_ONLY = f"add {CAPACITY_TYPE}: on-demand to its nodeSelector"


def span(seconds: int) -> str:
    """A duration as a manifest spells it, such as 1h30m."""
    parts = ((seconds // HOUR, "h"), (seconds % HOUR // 60, "m"), (seconds % 60, "s"))
    return "".join(f"{number}{unit}" for number, unit in parts if number) or "0s"


def longest_run(app: App) -> int | None:
    """The seconds for which one of its pods may run, if `activeDeadlineSeconds` tells."""
    template = app.template()
    specs = (template["spec"], *filter(None, [template.parent]))
    return min(filter(None, (each["activeDeadlineSeconds"].integer(None) for each in specs)), default=None)


def is_annotated(app: App) -> bool:
    """Whether its pods have `do-not-disrupt`, for good or for a time."""
    return app.pod.do_not_disrupt or app.pod.protected_seconds is not None


def has_pdb(inventory: Inventory, app: App) -> bool:
    return any(each.covers(app.workload.replica(0)) for each in inventory.disruption_budgets)


def is_never_evicted(app: App) -> bool:
    """A drain passes over pods that tolerate its taint."""
    return any(each.tolerates(DISRUPTED) for each in app.pod.tolerations)


def moves_pods(pool: PoolOfferings) -> bool:
    """Whether consolidation takes nodes that are not empty."""
    return Reason.UNDERUTILIZED in reasons_of(pool.pool)


def names_spot(conditions: Selector) -> bool:
    """Whether they ask for spot by name. A pool that names no capacity type gets it too, but shows no such intent."""
    return any(
        each.key == CAPACITY_TYPE and each.operator is Operator.IN and SPOT in each.values for each in conditions
    )


def spot_pool(inventory: Inventory, app: App) -> PoolOfferings | None:
    """A pool of AWS that can put the workload on spot, unless the workload itself asks for that."""
    pools = (each for each in inventory.pools_for(app) if each.on_aws and names_spot(each.pool.template.requirements))
    found = (each for each in pools if SPOT in domains([each], app.pod, CAPACITY_TYPE))
    return None if names_spot(app.pod.node_expressions) else next(found, None)


def packed_price(apps: Iterable[App], offers: Iterable[Offer]) -> float:
    """What the workloads cost on demand at their largest, perfectly packed on the one type that suits them best."""
    demand: Counter[str] = Counter()
    for app in apps:
        demand.update({name: amount * max(app.most, 1) for name, amount in app.pod.requests.items()})
    prices = (
        each.type.price * max(math.ceil(amount / each.room[name]) for name, amount in demand.items())
        for each in offers
        if all(each.room.get(name, 0) > 0 for name in demand)
    )
    return min(prices, default=math.inf)


def nearest_labels(selector: Selector, apps: Iterable[App]) -> str | None:
    """A remedy for a selector that is one slip away from the labels of a workload's pods."""
    for app in apps:
        match [each for each in selector if not each.matches(app.pod.labels)]:
            case [slip] if slip.operator is Operator.IN:
                for key, value in app.pod.labels.items():
                    same_key = key == slip.key and nearest(value, slip.values, likeness=0.8)
                    if same_key or value in slip.values:
                        return f"did you mean `{key}: {value}`, as on the pods of {app.name}?"
    return None
