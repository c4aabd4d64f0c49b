"""What one pool can launch for a pod.

A catalog has over a thousand types, and a repository hundreds of workloads. So types are grouped by the labels that are
in use, placement is judged once for each group, and within a group only the cheapest type of each shape is kept.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum

from attrs import evolve, frozen

from dovetail.audit.findings import Location
from dovetail.audit.spreading import apart_by
from dovetail.controllers.objects.fleet import preferred, without_exotic
from dovetail.controllers.objects.instance_types import InstanceType
from dovetail.controllers.objects.labels import (
    ARCH,
    CAPACITY_TYPE,
    OS,
    SPOT,
    ZONE,
    Labels,
    Taint,
    selects,
)
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.resources import NODES, ONE, Resources, spell, total
from dovetail.controllers.objects.volumes import Volume
from dovetail.controllers.objects.workloads import Owner, PodSpec
from dovetail.controllers.scheduling.min_values import meets_min_values
from dovetail.controllers.scheduling.templates import LIFECYCLE_LABELS
from dovetail.properties.launchable import machines_for, why_not
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document

ANY_POD = PodSpec(workload="", owner=Owner.POD, requests=Resources())
_PRICE_ERROR = 1.1
"""Prices are estimates, so any type within this factor of the cheapest may be the cheapest."""


@frozen(eq=False)
class Group:
    """Types that the pod and the DaemonSets cannot tell apart by their labels."""

    types: tuple[InstanceType, ...]
    sites: tuple[Labels, ...]
    """The labels in use, for each node that suits the pod: in each zone, capacity type and so on."""
    daemons: tuple[PodSpec, ...]
    """The DaemonSets that run on all of those nodes."""


@frozen(eq=False)
class Offer:
    type: InstanceType
    group: Group
    room: Resources
    """Beside the DaemonSets, as Karpenter expects it."""
    price: int

    def holds(self, pod: PodSpec) -> int:
        return max(min(self.room.get(name, 0) // amount for name, amount in pod.requests.items()), 0)

    @property
    def true_room(self) -> Resources:
        return self.type.actual_allocatable - total(each.requests for each in self.group.daemons)

    def cost(self, limit: str) -> int:
        return ONE if limit == NODES else self.type.capacity.get(limit, 0)


class LaunchObstacle(IntEnum):
    """Why a pool cannot hold a pod. The lower the value, the nearer the pool comes to it."""

    SIZE = 0
    PORT = 1
    VARIETY = 2
    TAINT = 3
    DEVICE = 4
    LABELS = 5


class PoolOfferings:
    def __init__(
        self,
        pool: NodePool,
        document: Document,
        types: Sequence[InstanceType],
        type_keys: frozenset[str],
        zones: tuple[str, ...],
        daemons: Sequence[PodSpec],
        *,
        on_aws: bool = False,
    ) -> None:
        """`types` are those that the pool allows. `type_keys` are the labels that any type of its class has."""
        self.on_aws = on_aws
        self.pool = pool
        self.document = document
        self.types = tuple(types)
        self.type_keys = type_keys
        self.zones = zones
        self._daemons = [each for each in daemons if not self.barring_taints(each)]
        self._surveys: dict[PodSpec, tuple[list[Offer], str | None]] = {}
        self._offers: dict[PodSpec, tuple[Offer, ...]] = {}

    @property
    def name(self) -> str:
        return str(self.document.identity)

    @property
    def is_dynamic(self) -> bool:
        return self.pool.replicas is None

    @property
    def limits(self) -> Resources:
        """The pool's limits, or for a static pool its number of nodes."""
        if self.pool.replicas is None:
            return self.pool.limits
        wanted = self.pool.replicas * ONE
        return Resources({NODES: min(wanted, self.pool.limits.get(NODES, wanted))})

    def locate(self, *path: str | int) -> Location:
        """A field by its path in a NodePool's spec. A Provisioner keeps some elsewhere."""
        if self.document.kind is kinds.PROVISIONER and path[:1] == ("template",):
            path = path[2:]
        elif self.document.kind is kinds.PROVISIONER and path[:1] == ("limits",):
            path = ("limits", "resources", *path[1:])
        return Location.of(self.document, "spec", *path)

    def barring_taints(self, pod: PodSpec) -> list[Taint]:
        return pod.barring_taints(self.pool.template.taints)

    def shapes(self, pod: PodSpec = ANY_POD) -> list[Offer]:
        """The offers whose labels suit the pod, whatever its size and tolerations. Cheapest first."""
        return self._survey(pod)[0]

    def offers(self, pod: PodSpec) -> tuple[Offer, ...]:
        """The offers that can hold the pod, whatever the limits. Cheapest first."""
        if self.barring_taints(pod):
            return ()
        key = evolve(_placement(pod), requests=pod.requests, host_ports=pod.host_ports)
        if key not in self._offers:
            roomy = self._roomy(pod)
            self._offers[key] = tuple(roomy) if self._varied(roomy) else ()
        return self._offers[key]

    def obstacle(self, pod: PodSpec) -> tuple[LaunchObstacle, str]:
        """Why there are no offers."""
        shapes, mismatch = self._survey(pod)
        if mismatch:
            return LaunchObstacle.LABELS, mismatch
        if lacking := [name for name in pod.requests if not any(name in each.type.allocatable for each in shapes)]:
            if not self.is_dynamic and any(lacking[0] in each.allocatable for each in self.types):
                return (
                    LaunchObstacle.SIZE,
                    f"it is static, and launches {shapes[0].type.name}, which has no {lacking[0]}",
                )
            return LaunchObstacle.DEVICE, f"none of its instance types has {lacking[0]}"
        if taints := self.barring_taints(pod):
            return LaunchObstacle.TAINT, f"the pod does not tolerate its taint {taints[0].key}"
        if self._roomy(pod):
            return LaunchObstacle.VARIETY, "the instance types that could hold the pod are too few for its minValues"
        for each in shapes:
            if pod.requests.fits(each.room):
                return (
                    LaunchObstacle.PORT,
                    f"{_port_taker(pod, each.group.daemons)} takes the pod's host port on every node",
                )
        return LaunchObstacle.SIZE, _shortage(
            pod, shapes, "the roomiest type" if self._chooses else "its cheapest type"
        )

    def _roomy(self, pod: PodSpec) -> list[Offer]:
        fitting = (each for each in self.shapes(pod) if pod.requests.fits(each.room))
        return [each for each in fitting if not _port_taker(pod, each.group.daemons)]

    def _varied(self, offers: Sequence[Offer]) -> bool:
        if not self.is_dynamic or not any(each.min_values for each in self.pool.template.requirements):
            return True
        kept = {(each.group, _shape(each.type)) for each in offers}
        groups = {each.group for each in offers}
        return meets_min_values(self.pool, [t for group in groups for t in group.types if (group, _shape(t)) in kept])

    def _survey(self, pod: PodSpec) -> tuple[list[Offer], str | None]:
        placement = _placement(pod)
        if placement not in self._surveys:
            self._surveys[placement] = self._find_shapes(placement)
        return self._surveys[placement]

    def _find_shapes(self, pod: PodSpec) -> tuple[list[Offer], str | None]:
        keys = {ARCH, OS, ZONE, CAPACITY_TYPE, *apart_by(pod)}
        keys.update(each.key for spec in (pod, *self._daemons) for each in spec.node_expressions)
        members: dict[Labels, list[InstanceType]] = {}
        for kind in self._launched():
            members.setdefault(Labels({k: kind.labels[k] for k in keys if k in kind.labels}), []).append(kind)
        samples = [evolve(types[0], labels=labels) for labels, types in members.items()]
        # The types meet the pool's requirements on their own labels already.
        open_ = (each for each in self.pool.template.requirements if each.key in keys - self.type_keys)
        template = evolve(self.pool.template, requirements=tuple(evolve(e, min_values=None) for e in open_), taints=())
        question = (pod, evolve(self.pool, template=template), samples, self.zones, (), self.on_aws)
        sites: dict[Labels, list[Labels]] = {}
        for machine in machines_for(*question):
            sites.setdefault(machine.type.labels, []).append(machine.labels)
        groups = (Group(tuple(members[key]), tuple(at), self._daemons_at(at)) for key, at in sites.items())
        offers = sorted((each for group in groups for each in _cheapest_shapes(group)), key=_price_order)
        return offers, why_not(*question)

    @property
    def _chooses(self) -> bool:
        """A static pool pays no heed to pods, and gets the cheapest plain type. On spot, that depends on the day."""
        rules = [each for each in self.pool.template.requirements if each.key == CAPACITY_TYPE]
        return self.is_dynamic or selects(tuple(rules), {CAPACITY_TYPE: SPOT})

    def _launched(self) -> Sequence[InstanceType]:
        if self.is_dynamic or not self.types:
            return self.types
        types: Sequence[InstanceType] = preferred(self.types)
        types = without_exotic(types) if self.pool.template.filters_types else types
        most = min(each.price for each in types) * _PRICE_ERROR
        return [each for each in types if self._chooses or each.price <= most]

    def _daemons_at(self, sites: Sequence[Labels]) -> tuple[PodSpec, ...]:
        return tuple(each for each in self._daemons if all(each.suits(Labels(at | LIFECYCLE_LABELS)) for at in sites))


def _placement(pod: PodSpec) -> PodSpec:
    """The pod, with only the fields that select nodes or read their labels."""
    return evolve(
        ANY_POD,
        node_selector=pod.node_selector,
        required_nodes=pod.required_nodes,
        volumes=tuple(Volume("", topology=each.topology) for each in pod.volumes if each.topology),
        anti_affinity=tuple(evolve(each, selector=None, namespaces=None, weight=None) for each in pod.anti_affinity),
        spreads=tuple(evolve(each, selector=None) for each in pod.spreads),
    )


def _shape(kind: InstanceType) -> object:
    return kind.capacity, kind.allocatable


def _price_order(offer: Offer) -> tuple[int, str]:
    return offer.price, offer.type.name


def _cheapest_shapes(group: Group) -> Iterable[Offer]:
    overhead = total(each.requests for each in group.daemons)
    capacity_types = {site[CAPACITY_TYPE] for site in group.sites}
    shapes: dict[object, Offer] = {}
    prices = {kind: min(map(kind.price_as, capacity_types)) for kind in group.types}
    for kind in sorted(prices, key=lambda each: (prices[each], each.name)):
        if _shape(kind) not in shapes:
            shapes[_shape(kind)] = Offer(kind, group, kind.allocatable - overhead, prices[kind])
    return shapes.values()


def _port_taker(pod: PodSpec, daemons: Sequence[PodSpec]) -> str | None:
    takers = (each for port in pod.host_ports for each in daemons if any(map(port.collides, each.host_ports)))
    return next((each.workload for each in takers), None)


def _shortage(pod: PodSpec, shapes: Sequence[Offer], which: str) -> str:
    for name, amount in pod.requests.items():
        best = max(shapes, key=lambda each: each.room.get(name, 0))
        if amount > (free := max(best.room.get(name, 0), 0)):
            beside = " beside the DaemonSets" if best.group.daemons else ""
            roomiest = f"{best.type.name}, {which}, has {spell(free)}{beside}"
            return f"the pod asks for {spell(amount)} {name}, and {roomiest}"
    return "no one instance type has room for all that the pod asks for"
