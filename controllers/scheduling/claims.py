"""Adding a pod to a claim that the pass has planned, and what that claim finally asks the provider for.

Upstream: scheduling/nodeclaim.go. Left out: DRA. Like upstream, it knows no limit on the volumes of a new node. Where
upstream draws a random value for a custom label, this takes one fixed value that is allowed. A pass does not wait for
the next when a reservation is fully planned.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache
from itertools import count

from attrs import evolve, frozen

from dovetail.controllers.objects.fleet import cheapest, preferred
from dovetail.controllers.objects.instance_types import InstanceType, LaunchRequest
from dovetail.controllers.objects.labels import CAPACITY_TYPE, HOSTNAME, NODE_POOL, REGION, RESERVED, ZONE, untolerated
from dovetail.controllers.objects.node_classes import AWS, is_unknown_aws_label
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.remarks import Obstacle, counted, in_pool
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.workloads import HostPort
from dovetail.controllers.scheduling.catalog import Catalog, TypeSet, catalog_of
from dovetail.controllers.scheduling.existing import Load
from dovetail.controllers.scheduling.groups import TopologyGroup
from dovetail.controllers.scheduling.min_values import meets_min_values
from dovetail.controllers.scheduling.requirements import (
    ANYTHING,
    Requirement,
    Requirements,
    conflict,
    narrow,
    of_labels,
)
from dovetail.controllers.scheduling.shapes import PodShape, Relaxation
from dovetail.controllers.scheduling.templates import LIFECYCLE_LABELS, Template, template_of
from dovetail.controllers.scheduling.topology import Fit, Topology
from dovetail.explorer.runtime.values import FrozenMap

MOST_TYPES = 600

# Upstream numbers its placeholders. Here all claims share one and each keeps its own counts, so that claims with the
# same pods are equal whichever was opened first.
_PLACEHOLDER = of_labels({HOSTNAME: "a new node's"})

# Upstream draws a random number for a label that may have nearly any value. No manifest is likely to name this one.
_RANDOM_VALUE = 5_577_006_791

Narrowed = tuple[Requirements, TypeSet]


@frozen(cache_hash=True)
class Claim:
    template: Template
    requirements: Requirements
    types: TypeSet
    requests: Resources
    ports: frozenset[HostPort]
    host_counts: FrozenMap[TopologyGroup, int]
    load: Load

    @staticmethod
    def empty(template: Template, types: TypeSet) -> Claim:
        """Upstream: NewNodeClaim."""
        requirements = narrow(template.requirements, _PLACEHOLDER)
        return Claim(template, requirements, types, Resources(), frozenset(), FrozenMap(), ())

    def can_add(
        self, shape: PodShape, attempt: Relaxation, topology: Topology, taken: Collection[HostPort]
    ) -> Fit[Narrowed]:
        """What the claim's requirements and types would become, with the ports in `taken` in use. Upstream: CanAdd."""
        open_keys = self.template.catalog.well_known
        if taints := untolerated(self.template.taints, attempt.tolerations):
            return Fit(refusal=f"untolerated taint {taints[0].key}")
        if reason := conflict(self.requirements, attempt.requirements, open_keys):
            return Fit(refusal=reason)
        if shape.collides(taken):
            return Fit(refusal="a host port is taken")
        roomy = self.types & _with_room(self.template, self.requests, shape)
        narrowed = narrow(self.requirements, attempt.requirements)

        def with_volumes(wanted: Requirements) -> Fit[Narrowed]:
            if reason := conflict(narrowed, wanted, open_keys):
                return Fit(refusal=f"for the pod's volumes, {reason}")
            return Fit.of(
                each if isinstance(each, str) else self._filter_types(each, roomy)
                for each in topology.constrain(shape, attempt, narrow(narrowed, wanted), self.host_counts, open_keys)
            )

        return Fit.first_of(map(with_volumes, attempt.volumes))

    def _filter_types(self, requirements: Requirements, roomy: TypeSet) -> Narrowed | str:
        """Upstream: filterInstanceTypesByRequirements."""
        compatible = self.types & self.template.catalog.on_offer(requirements)
        if not compatible:
            return "no instance type meets the requirements"
        if not compatible & roomy:
            return "no instance type has room for the pod beside its DaemonSets"
        return self.template.too_uniform(compatible & roomy) or (requirements, compatible & roomy)

    def add(self, rank: int, shape: PodShape, narrowed: Narrowed, topology: Topology) -> tuple[Claim, Topology]:
        """Upstream: Add."""
        requirements, types = narrowed
        topology, counted = topology.record(shape, self.template.taints, requirements)
        here = {group: self.host_counts.get(group, 0) + 1 for group in counted if group.key == HOSTNAME}
        claim = evolve(
            self,
            requirements=requirements,
            types=types,
            requests=self.requests + shape.requests,
            ports=self.ports.union(shape.ports),
            host_counts=FrozenMap({**self.host_counts, **here}),
            load=tuple(sorted((*self.load, rank))),
        )
        return claim, topology

    def request(self) -> LaunchRequest | None:
        """What the provider may choose from, or None if keeping only the cheapest types breaks `minValues`."""
        daemons = [set(_asked(each.requests)) for each in self.template.overheads if each.types & self.types]
        # Of its daemons, a claim requests only what they would ask for on every type.
        asked = _asked(self.requests).union(set.intersection(*daemons) if daemons else ())
        return _request(self.template, self.requirements, self.types, asked)


def _asked(requests: Resources) -> frozenset[str]:
    return frozenset(name for name, amount in requests.items() if amount)


@lru_cache(maxsize=16384)
def _with_room(template: Template, requests: Resources, shape: PodShape) -> TypeSet:
    """The types that hold `requests`, one more pod and their DaemonSets, whose ports the pod must leave alone."""
    types = 0
    for overhead in template.overheads:
        if not shape.collides(overhead.ports):
            types |= overhead.types & template.catalog.holding(requests + shape.requests + overhead.requests)
    return types


@lru_cache(maxsize=1024)
def _request(
    template: Template, requirements: Requirements, types: TypeSet, asked: frozenset[str] = frozenset()
) -> LaunchRequest | None:
    """Upstream: Results.TruncateInstanceTypes and ToNodeClaim. Types of one price go by name, not in any order."""
    catalog = template.catalog
    capacity_types = catalog.values(CAPACITY_TYPE, requirements.get(CAPACITY_TYPE, ANYTHING))
    by_price = sorted(catalog.members(types), key=lambda each: (min(map(each.price_as, capacity_types)), each.name))
    kept = cheapest(by_price, MOST_TYPES)
    if not meets_min_values(template.pool, kept):
        return None
    if RESERVED in capacity_types and kept and template.pool.replicas is None:
        # Upstream: FinalizeScheduling holds a claim to the reservations in which it has a place.
        kept = preferred(kept)
        capacity_types = tuple(each for each in capacity_types if each in kept[0].capacity_types)
    custom = requirements.keys() - catalog.keys - {HOSTNAME, NODE_POOL, *LIFECYCLE_LABELS}
    # Karpenter draws no value for a well-known label. The provider sets one that the claim names, and always a region.
    custom -= {key for key in catalog.well_known & custom - {REGION} if requirements[key].complement}
    return LaunchRequest(
        types=kept,
        zones=catalog.values(ZONE, requirements.get(ZONE, ANYTHING)),
        capacity_types=capacity_types,
        labels=FrozenMap({key: values for key in sorted(custom) if (values := _label_values(requirements[key]))}),
        doubtful=frozenset(name for name in asked if not all(each.actual_allocatable.get(name) for each in kept)),
        filtered=template.pool.template.filters_types,
        refusal=_refusal(template, requirements),
    )


def _refusal(template: Template, requirements: Requirements) -> Obstacle | None:
    """Why the NodeClaim CRD would refuse these requirements. The simulation checks none of this."""
    pool, lead = template.pool, "the API server refuses the claim"
    for key, wanted in template.min_values.items():
        if not requirements[key].complement and 0 < (found := len(requirements[key].values)) < wanted:
            reason = f"{lead}: its pods leave it {counted(found, 'value')} of {key}, and minValues is {wanted}"
            return in_pool(pool.name, "spec.template.spec.requirements", reason)
    for key in sorted(requirements.keys() - template.requirements.keys() - template.catalog.keys):
        if pool.template.class_group == AWS and is_unknown_aws_label(key):
            return Obstacle(f"{lead}: {key} is not a label of the AWS provider")
    return None


def template_request(pool: NodePool, types: tuple[InstanceType, ...], zones: tuple[str, ...]) -> LaunchRequest:
    """What a claim asks for if it has only its pool's requirements. It may allow no type at all."""
    return _template_request(pool, catalog_of(types, zones))


@lru_cache(maxsize=64)
def _template_request(pool: NodePool, catalog: Catalog) -> LaunchRequest:
    template = template_of(pool, catalog)
    request = _request(template, template.requirements, template.types)
    return request or LaunchRequest(types=(), zones=(), capacity_types=())


def _label_values(requirement: Requirement) -> tuple[str, ...]:
    """Upstream: Requirement.Any. One number that the requirement allows stands for all that it could draw."""
    if not requirement.complement:
        return tuple(sorted(requirement.values))
    if requirement.most is None:
        numbers = count(max(_RANDOM_VALUE, requirement.least or 0))
    else:
        numbers = count(requirement.most, -1)
    return (next(value for value in map(str, numbers) if value not in requirement.values),)
