"""How much of a workload disruption can take at once, at its real size. The reduction keeps exactly this."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from attrs import evolve, frozen

from dovetail.audit.apps import App
from dovetail.audit.guards import UNKNOWN_SIZE, Guards
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import Offer, PoolOfferings
from dovetail.audit.packing import nodes_in_one_pass, per_node, within
from dovetail.audit.placement import domains
from dovetail.audit.spreading import must_differ_in, own_spreads
from dovetail.controllers.objects.labels import HOSTNAME, Operator, Selector, selects
from dovetail.controllers.objects.workloads import PodSpec, Spread


@frozen
class PodLayout:
    """A workload as Karpenter packs it: on as few nodes as its size, its rules and the limits allow."""

    replicas: int
    per_node: int
    nodes: int
    despite_rules: bool = False
    """Karpenter plans more nodes, and the scheduler need not wait for them."""
    can_be_stranded: bool = False
    """The scheduler could put all on one node, and Karpenter could not plan at once the nodes to move them to."""

    def lost_with(self, nodes: int) -> int:
        return self.replicas if nodes >= self.nodes else min(self.per_node * nodes, self.replicas - self.nodes + nodes)


class Exposure:
    """Works out, once each, a workload's layout and PDBs and a pool's size."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self.pool_size = cache(self._find_pool_size)
        self.guards = Guards(inventory).of
        self.layout = cache(self._find_layout)

    def _find_layout(self, app: App, offerings: PoolOfferings) -> PodLayout:
        """How the workload is packed at its smallest size, when it has the fewest replicas to spare."""
        pod, replicas = app.pod, app.least or UNKNOWN_SIZE
        wished = self._layout(app, offerings, pod, replicas)
        if wished.nodes == 1:
            return wished
        hard = evolve(
            pod,
            spreads=tuple(each for each in pod.spreads if each.hard),
            anti_affinity=tuple(each for each in pod.anti_affinity if each.weight is None),
        )
        needed, planned = self._layout(app, offerings, hard, replicas), self.planned_nodes(app, wished.nodes)
        if self._inventory.installation.ignores_preferences:
            wished, planned = needed, min(planned, needed.nodes)
        packs = self._first_node_can_take_all(app, offerings, wished)
        if packs and planned >= needed.nodes:
            return PodLayout(replicas, replicas, 1, despite_rules=True)
        # Karpenter follows soft rules too, for as long as the limits let it plan another node.
        if planned == wished.nodes:
            return wished
        nodes = max(needed.nodes, planned)
        return PodLayout(
            replicas, min(needed.per_node, replicas - nodes + 1), nodes, can_be_stranded=packs and planned > 0
        )

    def _first_node_can_take_all(self, app: App, offerings: PoolOfferings, planned: PodLayout) -> bool:
        """The scheduler weighs a spread over the nodes that it sees, and a soft rule never makes a pod wait."""
        pod = app.pod
        if must_differ_in(pod):
            return False
        if hard := [each for each in own_spreads(pod) if each.hard]:
            waits = any((each.min_domains or 1) > 1 or not each.honors_node_affinity for each in hard)
            sees_another = any(self._sees_another_domain(app, offerings, each.topology_key) for each in hard)
            if waits or not offerings.is_dynamic or sees_another:
                return False
        holds = (per_node(each, pod) for each in usable_offers(app, offerings))
        return next(each for each in holds if each >= planned.per_node) >= planned.replicas

    def _sees_another_domain(self, app: App, offerings: PoolOfferings, key: str) -> bool:
        """Whether the scheduler is sure to count a second value of `key` when it weighs the workload's spread.

        Karpenter itself runs on nodes that are not its own, which count unless the workload selects Karpenter's. Other
        workloads help only if they cannot all be in one domain.
        """
        inventory, of_pool = self._inventory, offerings.pool.template.labels

        def selects_pool(term: Selector) -> bool:
            asked = (each.key for each in term if each.operator in (Operator.IN, Operator.EXISTS))
            return any(each in of_pool or each.startswith("karpenter.") for each in asked)

        if not all(selects_pool(app.pod.node_selector + term) for term in app.pod.required_nodes or ((),)):
            return True
        suitable = set(inventory.pools_for(app))
        return any(
            _must_span(each, pools, key)
            for each in inventory.apps
            if each is not app and each.long_running and (pools := inventory.pools_for(each)) and suitable >= set(pools)
        )

    def planned_nodes(self, app: App, wanted: int) -> int:
        """How many nodes the workload's pools can plan for it in one provisioning pass, up to the number wanted."""
        counts = (
            nodes_in_one_pass(pool.offers(app.pod), pool.limits, wanted) if pool.is_dynamic else pool.pool.replicas or 0
            for pool in self._inventory.pools_for(app)
        )
        return min(sum(counts), wanted)

    def _layout(self, app: App, offerings: PoolOfferings, pod: PodSpec, replicas: int) -> PodLayout:
        most, fewest = min(max(per_node(each, pod) for each in usable_offers(app, offerings)), replicas), 1
        rules = [(each.topology_key, each.max_skew + self._counterweight(app, each)) for each in own_spreads(pod)]
        if any(each.selects(pod) and self._domains(app, each.topology_key) for each in pod.anti_affinity):
            most = 1
        for key, skew in rules:
            if key == HOSTNAME:
                most = min(most, skew)
            elif (count := self._domains(app, key)) > 1 and replicas > skew:
                most = min(most, (replicas - skew) // count + skew)
                fewest = max(fewest, min(replicas, count) if skew == 1 else 2)
        return PodLayout(replicas, most, max(-(-replicas // most), fewest))

    def _counterweight(self, app: App, spread: Spread) -> int:
        """How far the pods of other workloads, which the spread counts too, can even out a heap of this one's."""
        others = (each for each in self._inventory.apps if each is not app and each.pod.namespace == app.pod.namespace)
        counted = sum(each.most for each in others if selects(spread.selector, each.pod.labels))
        if not counted or spread.topology_key == HOSTNAME:
            return 0
        return counted // max(self._domains(app, spread.topology_key) - 1, 1)

    def _domains(self, app: App, key: str) -> int:
        if key == HOSTNAME:
            return app.most or UNKNOWN_SIZE
        return self._inventory.likely_count(domains(self._inventory.pools_for(app), app.pod, key))

    def _find_pool_size(self, offerings: PoolOfferings) -> int:
        """The fewest nodes that hold the workloads which can go nowhere else. A percentage is taken of this."""
        if offerings.pool.replicas is not None:
            return offerings.pool.replicas
        apps = [
            app
            for app in self._inventory.apps
            if app.long_running and app.least and self._inventory.pools_for(app) == [offerings]
        ]
        filled: dict[str, float] = {}
        for app in apps:
            offers = usable_offers(app, offerings)
            for name, amount in app.pod.requests.items():
                filled[name] = filled.get(name, 0) + app.least * amount / max(each.room[name] for each in offers)
        return max((1, *map(int, filled.values()), *(self.layout(app, offerings).nodes for app in apps)))


def _must_span(app: App, pools: Sequence[PoolOfferings], key: str) -> bool:
    """Whether its replicas take two values of `key` or more, wherever they are put."""
    pod = app.pod
    apart = set(must_differ_in(pod))
    waiting = (each for each in own_spreads(pod) if (each.min_domains or 1) > 1)
    apart |= {each.topology_key for each in waiting if app.least > each.max_skew}
    if key != HOSTNAME:
        return app.least > 1 and key in apart
    largest = max(per_node(offer, pod) for pool in pools for offer in pool.offers(pod))
    return app.least > (1 if apart else largest)


def usable_offers(app: App, offerings: PoolOfferings) -> Sequence[Offer]:
    """The offers within the pool's limits, or all of them if none is: `check_capacity` reports that."""
    offers = offerings.offers(app.pod)
    return within(offerings.limits, offers) or offers
