"""Shrinking one workload on one pool until it can be searched.

Percentages are worked out at the real size first. What is kept is each relation that decides a verdict: whether a PDB
allows no eviction, some or all; whether one node, or all that a budget lets go together, holds more replicas than may
be lost; and whether a budget opens. Rules that tie two workloads together are left to `neighbours`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from dovetail.audit.apps import App, own_affinity
from dovetail.audit.budgets import most_allowed, most_together, reasons_of
from dovetail.audit.drains import blockers_of
from dovetail.audit.exposure import Exposure, usable_offers
from dovetail.audit.guards import UNKNOWN_SIZE, Guard
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import Offer, PoolOfferings
from dovetail.audit.packing import per_node
from dovetail.audit.reduced_cluster import (
    ReducedCluster,
    ReducedNode,
    reduced_pool,
    reduced_workload,
    sites_for,
    slotted,
)
from dovetail.audit.spreading import apart_by
from dovetail.audit.workloads import SLOW_START_SECONDS
from dovetail.controllers.disruption.budgets import UNLIMITED
from dovetail.controllers.objects.labels import HOSTNAME
from dovetail.controllers.objects.pools import Budget, Reason
from dovetail.controllers.objects.remarks import counted
from dovetail.controllers.objects.resources import ONE, PODS, Resources
from dovetail.controllers.objects.workloads import (
    DEFAULT_SCHEDULER,
    POD_INDEX,
    POD_NAME,
    Owner,
    PodDisruptionBudget,
    PodSpec,
    Share,
    Workload,
)
from dovetail.volcano.objects import PodGroup


@frozen
class Shape:
    """The reduced workload's layout, and how many of its nodes may go together."""

    nodes: int
    per_node: int
    together: int

    @property
    def goes_at_once(self) -> bool:
        return self.together >= self.nodes


class Reducer:
    def __init__(self, inventory: Inventory, exposure: Exposure, offerings: PoolOfferings, app: App) -> None:
        self._inventory, self._exposure, self._offerings, self._app = inventory, exposure, offerings, app
        self._offers = usable_offers(app, offerings)
        self.layout = exposure.layout(app, offerings)
        self.guards = exposure.guards(app) if app.long_running else []
        self.slack = min((self.layout.replicas, *(each.slack for each in self.guards)))
        self._pool_size = max(exposure.pool_size(offerings), self.layout.nodes)
        self.daemon_blockers = {
            each: blockers
            for each in inventory.daemons
            if not offerings.barring_taints(each.pod) and each.pod.suits(self._offers[0].group.sites[0])
            if (blockers := blockers_of(inventory, exposure, each))
        }

    @property
    def unguarded(self) -> bool:
        return self.slack >= self.layout.replicas

    @property
    def starts_slowly(self) -> bool:
        """Whether the time that its pods take to be Ready can matter. A PDB makes Karpenter wait for them."""
        return self.unguarded and (self._app.pod.ready_seconds or 0) >= SLOW_START_SECONDS

    def allowed(self, reason: Reason) -> int:
        return most_together(self._offerings.pool, reason, self._pool_size)

    def budget_in_words(self, reason: Reason) -> str:
        allowed = self.allowed(reason)
        count = "every node" if allowed == UNLIMITED else counted(allowed, "node")
        words = f"the budgets of {self._offerings.name} let {count} go together"
        if allowed > most_allowed(self._offerings.pool, reason, self._pool_size):
            words += " (a percentage counts the replacements too)"
        return words

    def shape(self, together: int) -> Shape:
        """The reduced layout for a disruption that takes this many of the real nodes at once."""
        layout = self.layout
        bearable = layout.replicas - 1 if self.unguarded else self.slack
        if layout.replicas == 1 or not bearable:
            return Shape(1, 1, 1)
        if layout.lost_with(1) > bearable:
            return Shape(1, 2, 1)
        return Shape(2, 1, 2 if layout.lost_with(together) > bearable else 1)

    def growing(self) -> ReducedCluster:
        """Two pending replicas, which can share a node if they really can."""
        app, offer = self._app, self._offers[0]
        # A skew that the real replicas exceed must be one that two exceed.
        most = app.most or UNKNOWN_SIZE
        spreads = tuple(evolve(each, max_skew=1) if most > each.max_skew else each for each in app.pod.spreads)
        if HOSTNAME not in apart_by(app.pod) and self._truly_fits(offer):
            offer = self._cheapest(2) or offer
        pod = evolve(app.pod, spreads=spreads)
        if HOSTNAME in apart_by(pod):
            # A wish for other zones keeps no pod pending, and would multiply the two nodes by every pair of zones.
            firm = (each for each in pod.anti_affinity if each.weight is None or each.topology_key == HOSTNAME)
            pod = evolve(pod, anti_affinity=tuple(firm))
        small = self._reduced([(offer, min(offer.holds(pod), 2))], 2, pod)
        return self._sized(small, small.workload.replicas)

    def at_limit(self, limits: Resources) -> ReducedCluster:
        """Two pods that need a node each, where each of these limits has room for one node."""
        pod = evolve(self._app.pod, spreads=(), affinity=(), anti_affinity=(), preferred_nodes=())
        offer = self._offers[0]
        small = self._reduced([(offer, 1)], 2, pod)
        if pod.owner is Owner.POD or small.workload.ordered:
            small = evolve(small, workload=_as_deployment(small.workload))
        scaled = Resources({name: min(offer.cost(name), limit) for name, limit in limits.items() if offer.cost(name)})
        return evolve(small, pool=evolve(small.pool, limits=scaled))

    def running(self, shape: Shape, *, drifted: bool = False) -> ReducedCluster:
        """A cluster in which the workload runs on full nodes."""
        offer = self._cheapest(shape.per_node) or self._offers[0]
        return self._started([(offer, shape.per_node)], shape, drifted=drifted)

    def half_empty(self, shape: Shape) -> ReducedCluster | None:
        """Nodes of twice the size, and a cheaper type if there is one. None if no type is so large."""
        small = self._cheapest(shape.per_node) or self._offers[0]
        roomy = [
            each for each in self._offers if each.group is small.group and each.holds(self._app.pod) > shape.per_node
        ]
        large = next((each for each in roomy if each.price > small.price), next(iter(roomy), None))
        if large is None:
            return None
        cheaper = [(small, shape.per_node)] if large.price > small.price else []
        return self._started([(large, min(large.holds(self._app.pod), 2 * shape.per_node)), *cheaper], shape)

    def changes(self, shape: Shape) -> Iterator[str]:
        app, layout = self._app, self.layout
        replicas = shape.nodes * shape.per_node
        if not app.least:
            yield f"{app.name}: {counted(replicas, 'replica')} in place of none"
        elif (replicas, shape.nodes) != (layout.replicas, layout.nodes):
            real = f"{counted(layout.replicas, 'replica')} on {counted(layout.nodes, 'node')}"
            yield f"{app.name}: {real} cut to {replicas} on {shape.nodes}"
        for guard in self.guards:
            if (kept := self._reduced_slack(guard, replicas)) != guard.slack:
                yield f"PodDisruptionBudget/{guard.budget.name}: {counted(guard.slack, 'eviction')} cut to {kept}"
        if (allowed := self.allowed(Reason.DRIFTED)) > shape.together:
            real = "any number of nodes" if allowed == UNLIMITED else counted(allowed, "node")
            yield f"budget for {app.name}: {real} cut to {shape.together}"

    def _truly_fits(self, offer: Offer) -> bool:
        return self._app.pod.requests.fits(offer.true_room)

    def _cheapest(self, pods: int) -> Offer | None:
        return next((each for each in self._offers if per_node(each, self._app.pod) >= pods), None)

    def _reduced_slack(self, guard: Guard, replicas: int) -> int:
        return replicas if guard.slack >= self.layout.replicas else min(guard.slack, 1)

    def _started(self, offers: Sequence[tuple[Offer, int]], shape: Shape, *, drifted: bool = False) -> ReducedCluster:
        replicas = shape.nodes * shape.per_node
        # Other DaemonSets only take room. One that blocks a drain is enough to show what they all do.
        daemons = [*self.daemon_blockers][:1]
        small = self._reduced(offers, replicas, self._app.pod, shape.together, len(daemons))
        guards = {each.budget.name: self._reduced_guard(each, replicas) for each in self.guards}
        guards |= {each.budget.name: each.budget for app in daemons for each in self._exposure.guards(app)}
        return evolve(
            self._sized(small, shape.nodes),
            nodes=tuple(ReducedNode(small.types[0].name, shape.per_node, at, drifted) for at in range(shape.nodes)),
            guards=tuple(guards.values()),
            daemons=tuple(_weightless(each.workload) for each in daemons),
        )

    def _reduced_guard(self, guard: Guard, replicas: int) -> PodDisruptionBudget:
        # One that picks some pods of a StatefulSet stands for them, whichever ordinals the reduced one has.
        selector = tuple(each for each in guard.budget.selector or () if each.key not in (POD_NAME, POD_INDEX))
        budget = evolve(guard.budget, selector=selector)
        if guard.blocks_at_any_size:
            return evolve(budget, min_available=None, max_unavailable=Share(0))
        least = Share(replicas - self._reduced_slack(guard, replicas))
        return evolve(budget, min_available=least, max_unavailable=None)

    def _sized(self, small: ReducedCluster, nodes: int) -> ReducedCluster:
        """A static pool keeps whether its limit has room for a replacement."""
        real = self._offerings.pool
        if real.replicas is None:
            return small
        spare = {name: nodes * ONE + max(min(most - real.replicas * ONE, ONE), 0) for name, most in real.limits.items()}
        return evolve(small, pool=evolve(small.pool, replicas=nodes, limits=Resources(spare)))

    def _reduced(
        self, offers: Sequence[tuple[Offer, int]], replicas: int, pod: PodSpec, together: int = 1, daemons: int = 0
    ) -> ReducedCluster:
        sites = sites_for(offers[0][0], pod)
        reasons = reasons_of(self._offerings.pool)
        budgets = tuple(Budget(Share(min(self.allowed(each), together)), (each,)) for each in reasons)
        if len({each.nodes for each in budgets}) == 1:
            budgets = (Budget(budgets[0].nodes),)
        # Affinity that another workload's pods can meet would bind the replicas to each other, were they alone.
        pod = evolve(pod, affinity=tuple(own_affinity(self._app, self._inventory.apps)) if pod.affinity else ())
        if pod.ready_seconds and not self.starts_slowly:
            pod = evolve(pod, ready_seconds=0)
        workload = reduced_workload(evolve(self._app.workload, template=pod), replicas, sites)
        group = self._inventory.groups.get(pod.group or "")
        return ReducedCluster(
            pool=reduced_pool(self._offerings, sites, budgets),
            workload=workload,
            types=tuple(slotted(offer, pod, slots, daemons) for offer, slots in offers),
            sites=sites,
            group=group and PodGroup(group.name, min_member=min(group.min_member, workload.replicas)),
        )


def _weightless(daemon: Workload) -> Workload:
    anywhere = evolve(daemon.template, node_selector=(), required_nodes=(), host_ports=())
    alone = evolve(anywhere, scheduler=DEFAULT_SCHEDULER, group=None)
    return evolve(daemon, template=evolve(alone, requests=Resources({PODS: ONE}), ready_seconds=0))


def _as_deployment(workload: Workload) -> Workload:
    name = "Deployment/" + workload.name.partition("/")[2]
    return Workload(name, evolve(workload.template, workload=name, owner=Owner.REPLICA_SET), 2)
