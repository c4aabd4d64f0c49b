"""A reduced cluster: one pool, one workload of at most two replicas, and one or two instance types."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence

from attrs import evolve, frozen

from dovetail.audit.offerings import Offer, PoolOfferings
from dovetail.audit.spreading import apart_by, own_spreads
from dovetail.controllers.objects.instance_types import DOLLAR, InstanceType
from dovetail.controllers.objects.labels import (
    CAPACITY_TYPE,
    DISRUPTED,
    HOSTNAME,
    INSTANCE_TYPE,
    NODE_POOL,
    NOT_READY,
    UNREGISTERED,
    ZONE,
    Expression,
    Labels,
    Operator,
    Taint,
    untolerated,
)
from dovetail.controllers.objects.pools import Budget, NodePool
from dovetail.controllers.objects.resources import CPU, MEMORY, ONE, PODS, Resources
from dovetail.controllers.objects.waits import tier_of
from dovetail.controllers.objects.workloads import CRITICAL_PRIORITIES, Owner, PodDisruptionBudget, PodSpec, Workload
from dovetail.scenarios.manifests import writer
from dovetail.scenarios.manifests.admission import HIGHEST_USER_PRIORITY
from dovetail.scenarios.manifests.pods import DO_NOT_DISRUPT
from dovetail.scenarios.manifests.writer import Data, amounts, filled
from dovetail.volcano.manifests import write_pod_group
from dovetail.volcano.objects import PodGroup

_NODE = "node"
_ZONE_NAME = re.compile(r"[-A-Za-z0-9_.]+")
"""A placeholder cannot be listed under `zones`, which then come from the pool's requirements."""
_OF_STARTING_NODES = (ZONE, CAPACITY_TYPE)
"""The labels in which two starting nodes can differ."""


@frozen
class ReducedNode:
    type: str
    pods: int
    site: int = 0
    drifted: bool = False


@frozen(kw_only=True)
class ReducedCluster:
    pool: NodePool
    workload: Workload
    types: tuple[InstanceType, ...]
    sites: tuple[Labels, ...]
    daemons: tuple[Workload, ...] = ()
    guards: tuple[PodDisruptionBudget, ...] = ()
    group: PodGroup | None = None
    nodes: tuple[ReducedNode, ...] = ()
    boot_taints: tuple[Taint, ...] = ()

    def keys(self) -> Data:
        """The keys of the Scenario document that describe this cluster."""
        zones = list(dict.fromkeys(site[ZONE] for site in self.sites))
        return filled(
            zones=zones if all(map(_ZONE_NAME.fullmatch, zones)) else None,
            instanceTypes=[*map(_write_type, self.types)],
            bootTaints=[{"pool": self.pool.name} | writer.write_taint(each) for each in self.boot_taints],
            nodes=self._write_nodes(),
        )

    def _write_nodes(self) -> list[Data]:
        """Like nodes share one entry. Listed apart, they would have drifted in that order, which doubles the states."""
        nodes = [self._write_node(each) for each in self.nodes]
        if len(nodes) > 1 and all(each == nodes[0] for each in nodes):
            return [{"name": _NODE, "count": len(nodes), **nodes[0]}]
        return [{"name": node_name(number), **each} for number, each in enumerate(nodes)]

    def _write_node(self, node: ReducedNode) -> Data:
        site = self.sites[node.site % len(self.sites)]
        return filled(
            pool=self.pool.name,
            instanceType=node.type,
            zone=site[ZONE],
            capacityType=site[CAPACITY_TYPE],
            pods=[reference(self.workload)] * node.pods,
            drifted=node.drifted or None,
        )

    def manifests(self) -> Iterator[Data]:
        yield writer.write_pool(self.pool)
        written = [each for workload in (self.workload, *self.daemons) for each in writer.write_workload(workload)]
        yield from (each for at, each in enumerate(written) if each not in written[:at])
        yield from map(writer.write_disruption_budget, self.guards)
        if self.group:
            yield write_pod_group(self.group)

    def signature(self) -> Hashable:
        """A key that is equal for clusters that differ only in names, or in sizes that fit as many pods per node."""
        pod, pool, template = self.workload.template, self.pool, self.pool.template
        taints = (DISRUPTED, NOT_READY, UNREGISTERED, *template.taints, *template.startup_taints, *self.boot_taints)
        deadline = template.grace_seconds
        traits = (
            (pod.owner, self.workload.replicas, self.workload.ordered, pod.scheduler, bool(pod.host_ports)),
            (tier_of(pod.grace_seconds) is tier_of(0), _wait(deadline and max(deadline - pod.grace_seconds, 0))),
            (min(pod.priority, 0), min(pod.deletion_cost, 0), pod.priority_class in CRITICAL_PRIORITIES),
            (self.workload.job, self.workload.first_ordinal, _wait(pod.ready_seconds)),
            (pod.do_not_disrupt, pod.protected_seconds and tier_of(pod.protected_seconds)),
            (tuple(untolerated(taints, pod.tolerations)), pod.preferred_nodes),
            tuple((each.topology_key, each.weight is None) for each in pod.anti_affinity),
            tuple((each.topology_key, each.weight is None) for each in pod.affinity),
            tuple(evolve(each, selector=None) for each in pod.spreads),
        )
        names, capacity = [each.name for each in self.types], self.types[0].capacity
        ways = tuple(site[CAPACITY_TYPE] for site in self.sites)
        # Spot and on-demand differ only in what may replace what, and with one offering nothing is cheaper.
        one_offering = len(self.types) == len(set(ways)) == 1 and not self.types[0].is_reserved
        settings = (
            (pool.policy, _wait(pool.consolidate_after), pool.budgets, pool.replicas, pool.ready),
            tuple((name, limit / (capacity.get(name) or ONE)) for name, limit in sorted(pool.limits.items())),
            (template.annotations, bool(template.startup_taints), _wait(deadline), len(self.boot_taints)),
            (len({site[ZONE] for site in self.sites}), () if one_offering else ways),
        )
        return (
            (settings, traits, self.daemons, self.group and self.group.min_member),
            tuple((each.allocatable[PODS], pod.requests.fits(each.actual_allocatable)) for each in self.types),
            tuple(evolve(each, name="", namespace="", selector=None) for each in self.guards),
            tuple(evolve(each, type=str(names.index(each.type))) for each in self.nodes),
        )


def _wait(seconds: int | None) -> Hashable:
    """A duration, reduced to what the model can tell apart."""
    return (tier_of(seconds),) if seconds else seconds


def node_name(number: int) -> str:
    return f"{_NODE}-{number + 1}"


def reference(workload: Workload) -> str:
    """The workload as `Kind/namespace/name`, which is never ambiguous."""
    kind, _, name = workload.name.partition("/")
    return workload.name if "/" in name else f"{kind}/{workload.template.namespace}/{name}"


def _write_type(kind: InstanceType) -> Data:
    changed = {name: amount for name, amount in kind.allocatable.items() if amount != kind.capacity.get(name)}
    short = {name: amount for name, amount in kind.actual_allocatable.items() if amount != kind.allocatable[name]}
    return filled(
        name=kind.name,
        **amounts({name: kind.capacity[name] for name in (CPU, MEMORY)}),
        price=kind.price / DOLLAR,
        spotPrice=kind.spot_price / DOLLAR,
        labels={key: value for key, value in sorted(kind.labels.items()) if key != INSTANCE_TYPE},
        resources=amounts({name: amount for name, amount in kind.capacity.items() if name not in (CPU, MEMORY)}),
        allocatable=amounts(changed),
        actualAllocatable=amounts(short),
    )


def slotted(offer: Offer, pod: PodSpec, slots: int, daemons: int = 0) -> InstanceType:
    """The type with its DaemonSets' share taken off, and room for so many pods: two of them can then fill a node."""
    room = {name: max(offer.room[name], 0) for name in offer.type.allocatable} | {PODS: (slots + daemons) * ONE}
    true = {name: max(min(offer.true_room[name], amount), 0) for name, amount in room.items()}
    keys = {*offer.group.sites[0], *(each.key for each in pod.node_expressions)} - {ZONE}
    return evolve(
        offer.type,
        labels=Labels({key: value for key, value in offer.type.labels.items() if key in keys}),
        allocatable=Resources(room),
        actual_allocatable=Resources(room if pod.requests.fits(true) else true),
    )


def sites_for(offer: Offer, pod: PodSpec) -> tuple[Labels, ...]:
    """The cheapest place for a node, and one more if the pod's rules keep its replicas apart by zone or the like."""
    sites = sorted(offer.group.sites, key=lambda site: offer.type.price_as(site[CAPACITY_TYPE]))
    keys = apart_by(pod).intersection(_OF_STARTING_NODES)

    def differences(site: Labels) -> set[str]:
        return {key for key in {*site, *sites[0]} if site.get(key) != sites[0].get(key)}

    second = max((each for each in sites if differences(each) <= keys), key=lambda each: len(differences(each)))
    return tuple(dict.fromkeys((sites[0], second)))


def reduced_pool(offerings: PoolOfferings, sites: Sequence[Labels], budgets: tuple[Budget, ...]) -> NodePool:
    """The pool with no limits, restricted to these sites. The types that are kept meet its other requirements."""
    pool, template = offerings.pool, offerings.pool.template
    keys = sites[0].keys() - offerings.type_keys - template.labels.keys() - {NODE_POOL}
    requirements = (Expression(key, Operator.IN, tuple(dict.fromkeys(s[key] for s in sites))) for key in sorted(keys))
    template = evolve(
        template,
        labels=Labels({key: value for key, value in template.labels.items() if not key.startswith("karpenter.sh/")}),
        annotations=Labels({key: value for key, value in template.annotations.items() if key == DO_NOT_DISRUPT}),
        requirements=tuple(requirements),
    )
    return evolve(pool, template=template, limits=Resources(), budgets=budgets)


def reduced_workload(workload: Workload, replicas: int, sites: Sequence[Labels]) -> Workload:
    """The pod with only the rules about its own replicas, over labels in which these nodes can differ.

    Its gates are lifted, as whatever sets them will do, and a Job runs on for as long as the scenario does.
    """
    pod = workload.template
    keys = {HOSTNAME, *(key for key in _OF_STARTING_NODES if len({site[key] for site in sites}) > 1)}
    # A pod in a dump can have a higher priority than a PriorityClass may state.
    highest = pod.priority if pod.priority_class in CRITICAL_PRIORITIES else HIGHEST_USER_PRIORITY
    kept = evolve(
        pod,
        priority=min(pod.priority, highest),
        gated=False,
        tolerations=tuple(evolve(each, seconds=None) for each in pod.tolerations),
        affinity=tuple(each for each in pod.affinity if each.topology_key in keys),
        anti_affinity=tuple(each for each in pod.anti_affinity if each.selects(pod) and each.topology_key in keys),
        spreads=tuple(evolve(each, min_domains=None) for each in own_spreads(pod) if each.topology_key in keys),
    )
    completions = None if workload.first_ordinal is None else replicas
    return evolve(
        workload,
        template=kept,
        replicas=1 if pod.owner is Owner.POD else replicas,
        first_ordinal=workload.first_ordinal and 0,
        min_ready_seconds=0,
        job=workload.job and evolve(workload.job, completions=completions, deadline_seconds=None, ttl_seconds=None),
    )
