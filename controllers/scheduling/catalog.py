"""The instance types, indexed so that filtering a thousand of them takes a few operations on integers.

Upstream walks the list for each pod and claim, in scheduling/nodeclaim.go (`compatible` and `fits`). Left out:
offerings that have a capacity of their own.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, product
from operator import or_

from dovetail.controllers.objects.instance_types import InstanceType, Shortage
from dovetail.controllers.objects.labels import (
    ARCH,
    CAPACITY_TYPE,
    INSTANCE_TYPE,
    NODE_POOL,
    ON_DEMAND,
    OS,
    REGION,
    SPOT,
    WINDOWS_BUILD,
    ZONE,
)
from dovetail.controllers.objects.node_classes import Reservation
from dovetail.controllers.scheduling.requirements import ANYTHING, Requirement, Requirements

TypeSet = int
"""Bit `n` stands for the catalog's type `n`."""

_WELL_KNOWN = frozenset({NODE_POOL, ZONE, REGION, INSTANCE_TYPE, ARCH, OS, CAPACITY_TYPE, WINDOWS_BUILD})


class _Ladder:
    """The types in order of how much they have of one resource."""

    def __init__(self, amounts: Sequence[int]) -> None:
        by_amount: dict[int, TypeSet] = defaultdict(int)
        for index, amount in enumerate(amounts):
            by_amount[amount] |= 1 << index
        self._rungs = sorted(by_amount)
        self._from_rung = [*accumulate((by_amount[rung] for rung in reversed(self._rungs)), or_, initial=0)][::-1]

    def at_least(self, amount: int) -> TypeSet:
        return self._from_rung[bisect_left(self._rungs, amount)]

    def most_among(self, types: TypeSet) -> int:
        return next(rung for rung in reversed(self._rungs) if self.at_least(rung) & types)


class Catalog:
    def __init__(self, types: tuple[InstanceType, ...], zones: tuple[str, ...], sold_out: frozenset[Shortage]) -> None:
        self.types = types
        self.everything: TypeSet = (1 << len(types)) - 1
        self._by_label: dict[str, dict[str, TypeSet]] = {}
        for index, each in enumerate(types):
            for key, value in each.labels.items():
                self._by_label.setdefault(key, defaultdict(int))[value] |= 1 << index
        zonal = self._by_label.get(ZONE, {})
        everywhere = self.everything - sum(zonal.values())
        self._by_label[ZONE] = {zone: everywhere | zonal.get(zone, 0) for zone in zones}
        reserved = self._by_label.get(CAPACITY_TYPE, {})
        self._by_label[CAPACITY_TYPE] = (
            dict.fromkeys((ON_DEMAND, SPOT), self.everything - sum(reserved.values())) | reserved
        )
        self.reservations: dict[Reservation, TypeSet] = defaultdict(int)
        """Those whose size is known."""
        for index, each in enumerate(types if reserved else ()):
            if each.reservation and each.reservation.size is not None:
                self.reservations[each.reservation] |= 1 << index
        self._sold_out: dict[tuple[str, ...], TypeSet] = {}
        for shortage in sold_out:
            lacking = sum(1 << index for index, each in enumerate(types) if each.name in shortage.types)
            for offering in product(shortage.zones, [shortage.capacity_type]):
                self._sold_out[offering] = self._sold_out.get(offering, 0) | lacking

        self.keys = frozenset(self._by_label)
        """The labels that follow from the choice of a type and an offering."""
        self.well_known = _WELL_KNOWN | self.keys

        names = {name for each in types for name in (*each.capacity, *each.allocatable)}
        self._allocatable = {name: _Ladder([each.allocatable.get(name, 0) for each in types]) for name in names}
        self._capacity = {name: _Ladder([each.capacity.get(name, 0) for each in types]) for name in names}
        self._absent = _Ladder([0] * len(types))
        self._allowed_by = lru_cache(maxsize=1024)(self._find_allowed)

    def members(self, types: TypeSet) -> list[InstanceType]:
        return [each for each, bit in zip(self.types, reversed(f"{types:b}"), strict=False) if bit == "1"]

    def compatible(self, requirements: Requirements) -> TypeSet:
        """The types that meet these requirements in some zone, on demand or as spot."""
        types = self.everything
        for key in self.keys.intersection(requirements):
            types &= self._allowed_by(key, requirements[key])
        return types

    def on_offer(self, requirements: Requirements) -> TypeSet:
        """The compatible types, less those that are sold out wherever and however the requirements allow them."""
        if not self._sold_out:
            return self.compatible(requirements)
        offered = 0
        for zone, way in product(*(self.values(key, requirements.get(key, ANYTHING)) for key in (ZONE, CAPACITY_TYPE))):
            offered |= (
                self._by_label[ZONE][zone] & self._by_label[CAPACITY_TYPE][way] & ~self._sold_out.get((zone, way), 0)
            )
        return self.compatible(requirements) & offered

    def _find_allowed(self, key: str, requirement: Requirement) -> TypeSet:
        allowed = labelled = 0
        for value, types in self._by_label[key].items():
            labelled |= types
            if requirement.has(value):
                allowed |= types
        # A provider declares DoesNotExist for a label of its own that a type lacks, such as the name of a GPU.
        may_lack = requirement.allows_absence and key not in (ZONE, CAPACITY_TYPE)
        return allowed | (self.everything & ~labelled) if may_lack else allowed

    def holding(self, requests: Mapping[str, int]) -> TypeSet:
        types = self.everything
        for name, amount in requests.items():
            types &= self._allocatable.get(name, self._absent).at_least(amount)
        return types

    def no_larger_than(self, capacity: Mapping[str, int]) -> TypeSet:
        types = self.everything
        for name, amount in capacity.items():
            types &= ~self._capacity.get(name, self._absent).at_least(amount + 1)
        return types

    def largest(self, name: str, types: TypeSet) -> int:
        """The greatest capacity for one resource among some types, of which there must be at least one."""
        return self._capacity.get(name, self._absent).most_among(types)

    def values(self, key: str, requirement: Requirement = ANYTHING) -> tuple[str, ...]:
        return tuple(filter(requirement.has, self._by_label.get(key, ())))

    def variety(self, key: str, types: TypeSet) -> int:
        """How many values some types have for a label."""
        return sum(1 for having in self._by_label.get(key, {}).values() if having & types)


@lru_cache(maxsize=64)
def catalog_of(
    types: tuple[InstanceType, ...], zones: tuple[str, ...], sold_out: frozenset[Shortage] = frozenset()
) -> Catalog:
    return Catalog(types, zones, sold_out)
