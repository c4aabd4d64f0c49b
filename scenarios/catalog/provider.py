"""The instance types that the AWS provider, or EKS Auto Mode, lists for one pool and its node class.

Upstream: `List` in pkg/providers/instancetype of aws/karpenter-provider-aws, with its `offering` and `compatibility`
packages. Left out: placement groups, and zones in which EC2 does not sell a type.

Upstream gives a type several values for a label where its offerings differ. Here the type is listed once for each.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, count

from attrs import evolve, frozen

from dovetail.controllers.objects.instance_types import InstanceType, Offerings
from dovetail.controllers.objects.labels import CAPACITY_TYPE, OS, RESERVED, WINDOWS_BUILD, ZONE, Labels
from dovetail.controllers.objects.node_classes import (
    AUTO_MODE,
    AWS,
    DEDICATED,
    RESERVATION_KINDS,
    TENANCY,
    ZONE_ID,
    AmiFamily,
    NodeClass,
    NodeSettings,
    Reservation,
)
from dovetail.controllers.objects.pools import NodePool, NodeTemplate
from dovetail.controllers.objects.scenario import Manifest
from dovetail.controllers.objects.workloads import Workload
from dovetail.scenarios.catalog.aws import SPOT_PERCENT, built_in_types, price_of
from dovetail.scenarios.catalog.facts import Facts
from dovetail.scenarios.catalog.labels import WINDOWS_BUILDS, labels_of
from dovetail.scenarios.catalog.resources import allocatable_of, capacity_of
from dovetail.scenarios.catalog.storage import asks_for_storage, with_room_for_storage
from dovetail.scenarios.manifests.selectors import allows_only, conditions_of

AWS_BEHAVIORS: dict[str, bool | str] = {"rememberSoldOut": True, "collectInstances": True, "fleetLaunch": True}
"""On by default wherever the instance types are those of AWS."""

_TOO_SMALL_FOR_AUTO_MODE = ("nano", "micro", "small")
_RESERVED_DISCOUNT = 10_000
"""A reservation is paid for already, so the provider prices it at next to nothing, keeping the order of types."""


@frozen(cache_hash=True, kw_only=True)
class AwsProvider:
    described: tuple[Facts, ...]
    zones: tuple[str, ...] = ()
    dedicated: bool = False
    """Whether anything names that tenancy. If not, no launch is dedicated."""
    zone_ids: tuple[str, ...] | None = None
    """Those that are named. None if nothing reads the label, which is then left off."""
    reservations: tuple[Reservation, ...] | None = ()
    """What the scenario says of them, beyond a node class's status. None if the feature gate is off."""
    storage_is_asked: bool = False

    def serving(self, objects: Sequence[Manifest], zones: tuple[str, ...]) -> AwsProvider:
        """With the zones, labels and resources that these objects can tell apart."""
        named = _named_values(objects)
        return evolve(
            self,
            zones=zones,
            dedicated=any(DEDICATED in named.get(key, ()) for key in (TENANCY, TENANCY.replace(AWS, AUTO_MODE))),
            zone_ids=tuple(sorted(named[ZONE_ID])) if ZONE_ID in named else None,
            storage_is_asked=asks_for_storage(objects),
        )

    def offerings(self, template: NodeTemplate, node_class: NodeClass | None) -> Offerings:
        return _offerings(self, *_settings_of(template, node_class.settings if node_class else NodeSettings()))

    @property
    def default_types(self) -> tuple[InstanceType, ...]:
        """Under a node class that changes no default, cheapest first."""
        return _types(self.described, NodeSettings(), AWS)

    @property
    def type_keys(self) -> frozenset[str]:
        """The labels that some type can have, under any node class."""
        keys = {key for each in self.default_types for key in each.labels}
        return frozenset((*keys, *(key.replace(AWS, AUTO_MODE) for key in keys), ZONE_ID))


InstanceTypes = AwsProvider | tuple[InstanceType, ...]
"""EC2's types, or a list of the user's own."""


@cache
def built_in_provider() -> AwsProvider:
    return AwsProvider(described=built_in_types())


def _named_values(objects: Iterable[Manifest]) -> dict[str, set[str]]:
    """Each node label that a pool or a pod reads, with the values that it asks for."""
    named: dict[str, set[str]] = {}
    for each in objects:
        if isinstance(each, NodePool):
            expressions = conditions_of(each.template)
        elif isinstance(each, Workload):
            pod = each.template
            expressions = tuple(pod.node_expressions)
            named |= {key: set() for key in pod.node_keys - named.keys()}
        else:
            continue
        for expression in expressions:
            named.setdefault(expression.key, set()).update(expression.values)
    return named


@lru_cache(maxsize=256)
def _settings_of(template: NodeTemplate, settings: NodeSettings) -> tuple[NodeSettings, str]:
    """The settings that a pool's nodes get, and the domain of their labels."""
    if template.class_group == AUTO_MODE:
        return evolve(settings, family=AmiFamily.BOTTLEROCKET, uses_instance_store=True), AUTO_MODE
    if not settings.is_known:
        # The class is taken to provide what the pool would be of no use without.
        if allows_only(template, OS, "windows") and not settings.family.is_windows:
            settings = evolve(settings, family=_windows_for(template))
        if allows_only(template, CAPACITY_TYPE, RESERVED):
            settings = evolve(settings, reservations=settings.reservations or (Reservation(),))
    return evolve(settings, kubelet=template.kubelet or settings.kubelet), AWS


def _windows_for(template: NodeTemplate) -> AmiFamily:
    named = {value for each in conditions_of(template) if each.key == WINDOWS_BUILD for value in each.values}
    return next((family for family, build in WINDOWS_BUILDS.items() if build in named), AmiFamily.WINDOWS_2022)


@lru_cache(maxsize=64)
def _offerings(provider: AwsProvider, settings: NodeSettings, domain: str) -> Offerings:
    zones = tuple(zone for zone in provider.zones if zone in settings.zones) or provider.zones
    types = _types(provider.described, evolve(settings, zones=Labels(), reservations=()), domain)
    types = with_room_for_storage(types) if provider.storage_is_asked and not settings.is_known else types
    types += tuple(chain.from_iterable(_reserved(types, each, domain) for each in _reservations(provider, settings)))
    if provider.dedicated:
        types += tuple(_labelled(each, {TENANCY.replace(AWS, domain): DEDICATED}) for each in types)
    if provider.zone_ids is not None:
        ids = _zone_ids(provider, settings)
        types = tuple(
            _labelled(each, {ZONE: zone, ZONE_ID: ids[zone]}) for each in types for zone in each.zones_among(zones)
        )
    return Offerings(types, zones)


@lru_cache(maxsize=32)
def _types(described: tuple[Facts, ...], settings: NodeSettings, domain: str) -> tuple[InstanceType, ...]:
    types = (_instance_type(each, settings, domain) for each in described if _is_compatible(each, settings, domain))
    return tuple(sorted(types, key=lambda each: (each.price, each.name)))


def _instance_type(facts: Facts, settings: NodeSettings, domain: str) -> InstanceType:
    capacity = capacity_of(facts, settings, auto_mode=domain == AUTO_MODE)
    allocatable = allocatable_of(facts, settings, capacity)
    price = price_of(facts)
    return InstanceType(
        name=facts.name,
        labels=labels_of(facts, settings.family, domain),
        capacity=capacity,
        allocatable=allocatable,
        actual_allocatable=allocatable,
        price=price,
        spot_price=price * SPOT_PERCENT // 100,
    )


def _is_compatible(facts: Facts, settings: NodeSettings, domain: str) -> bool:
    cards, indexes, efa_only = zip(*(settings.interfaces or [(0, 0, False)]), strict=True)
    return not (
        (settings.family.is_windows and facts.arch != "amd64")
        or (settings.family is AmiFamily.AL2023 and facts.family == "a1")
        or (domain == AUTO_MODE and (facts.cpu == 1 or facts.size in _TOO_SMALL_FOR_AUTO_MODE))
        or (settings.needs_nitro and facts.hypervisor != "nitro")
        or (settings.needs_nested_virtualization and not facts.nested_virtualization)
        or max(cards) >= facts.cards
        or max(indexes) >= facts.interfaces
        or sum(efa_only) > facts.efa
    )


def _reservations(provider: AwsProvider, settings: NodeSettings) -> list[Reservation]:
    """The class's own, each as the scenario describes it if it does. One with no ID is a selector by tags."""
    if (stated := provider.reservations) is None:
        return []
    found = ([each for each in stated if own.id in (None, each.id)] or [own] for own in settings.reservations)
    return list(dict.fromkeys(chain.from_iterable(found)))


def _reserved(types: Iterable[InstanceType], reservation: Reservation, domain: str) -> Iterator[InstanceType]:
    """A reservation whose type the input does not give could be for any, and of either kind."""
    known = {CAPACITY_TYPE: RESERVED, ZONE: reservation.zone, f"{domain}/capacity-reservation-id": reservation.id}
    labels = {key: value for key, value in known.items() if value}
    labels[f"{domain}/capacity-reservation-interruptible"] = str(reservation.interruptible).lower()
    for each in types:
        if reservation.instance_type in (None, each.name):
            price = each.price // _RESERVED_DISCOUNT if reservation.instance_type else each.price
            for kind in [reservation.kind] if reservation.kind else RESERVATION_KINDS:
                copy = _labelled(each, {**labels, f"{domain}/capacity-reservation-type": kind})
                yield evolve(copy, price=price, spot_price=price, reservation=reservation)


def _zone_ids(provider: AwsProvider, settings: NodeSettings) -> Mapping[str, str]:
    """Which ID a zone has differs by account. With no status to say, they are paired in order."""
    named = (each for each in provider.zone_ids or () if each not in settings.zones.values())
    spare = chain(named, (f"az{number}" for number in count(1)))
    return {zone: settings.zones.get(zone) or next(spare) for zone in provider.zones}


def _labelled(kind: InstanceType, labels: Mapping[str, str]) -> InstanceType:
    return evolve(kind, labels=Labels({**kind.labels, **labels}), variant=(*kind.variant, *labels.values()))
