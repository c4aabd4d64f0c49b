from __future__ import annotations

from collections.abc import Iterator, Sequence

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import packed_price
from dovetail.audit.apps import App
from dovetail.audit.findings import Diagnostic, several
from dovetail.audit.offerings import PoolOfferings
from dovetail.controllers.objects.instance_types import ACCELERATORS
from dovetail.controllers.objects.resources import CPU, ONE

_WASTE = 4
_SMALL_NODE = 8 * ONE
"""Up to so many CPUs, a pool's smallest size is a choice about overhead, and the sums are small."""


class NodesSuitTheirPods(AdviceRule):
    """Small workloads do not get a very large or bare-metal node when another pool has one of their size.

    Karpenter takes the first pool that suits a pod, by weight and then by name from z to a. It does not compare the
    prices of pools. So a pool of large types that has no taint serves every pod, if it comes first.

    This is reported if the pool's smallest node has over 8 CPUs, and costs over four times what all those workloads
    would cost in their next pool. Capacity that is paid for already is let pass: a reservation, or a pool with both a
    weight and limits, which is how a Savings Plan is used.

        taints: [{key: large, effect: NoSchedule}]   # in the pool, and tolerated only by pods that need its nodes
    """

    name = "nodes-suit-their-pods"

    def check(self) -> Iterator[Diagnostic]:
        for pool in self.inventory.known_pools:
            is_prepaid = (pool.pool.weight and pool.pool.limits) or any(each.is_reserved for each in pool.types)
            tenants = [app for app in self.apps if self.inventory.first_pool(app) is pool]
            free_to_go = [app for app in tenants if app.most and len(self.inventory.launch_order(app)) > 1]
            # A workload that can go nowhere else pays for the node, and the rest then ride along.
            if tenants and free_to_go == tenants and not is_prepaid:
                yield from self._compare(pool, tenants)

    def _compare(self, pool: PoolOfferings, tenants: Sequence[App]) -> Iterator[Diagnostic]:
        smallest = min((pool.offers(app.pod)[0].type for app in tenants), key=lambda each: each.price)
        if smallest.capacity[CPU] <= _SMALL_NODE or any(map(smallest.capacity.get, ACCELERATORS)):
            return
        others = {app: self.inventory.launch_order(app)[1] for app in tenants}
        if not all(map(self.inventory.has_known_sizes, tenants)):
            return
        elsewhere = sum(packed_price([app], other.offers(app.pod)) for app, other in others.items())
        if smallest.price > _WASTE * elsewhere > 0:
            other = others[tenants[0]]
            yield self.warning(
                pool.locate("weight"),
                f"{pool.name} comes before {other.name}, so it buys a {smallest.name} for "
                f"{several([app.name for app in tenants])}, at about {smallest.price / elsewhere:.0f} times the price",
                f"give {other.name} the higher weight, or taint {pool.name}",
                *tenants,
            )
