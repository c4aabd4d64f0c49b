"""Amounts of CPU, memory and anything else that is counted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from dovetail.controllers.objects.remarks import listed_or_none
from dovetail.explorer.runtime.values import Fixed, FrozenMap

CPU = "cpu"
MEMORY = "memory"
PODS = "pods"
NODES = "nodes"

ONE = 1000
"""Every amount is a whole number of thousandths, so one CPU, one byte, one pod and one node are each 1000."""

_BINARY_UNITS = (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))


class Resources(FrozenMap[str, int], Fixed):
    """Resource names to amounts. A missing name counts as 0, but for limits, where it is no limit."""

    __slots__ = ()

    def __add__(self, other: Mapping[str, int]) -> Resources:
        return Resources({name: self.get(name, 0) + other.get(name, 0) for name in {**self, **other}})

    def __sub__(self, other: Mapping[str, int]) -> Resources:
        return Resources({name: self.get(name, 0) - other.get(name, 0) for name in {**self, **other}})

    def less(self, used: Mapping[str, int]) -> Resources:
        """What is left of these limits. Unlike subtraction, it adds no names."""
        return Resources({name: amount - used.get(name, 0) for name, amount in self.items()})

    def fits(self, room: Mapping[str, int]) -> bool:
        return all(amount <= room.get(name, 0) for name, amount in self.items())


def total(amounts: Iterable[Mapping[str, int]]) -> Resources:
    summed: dict[str, int] = {}
    for each in amounts:
        for name, amount in each.items():
            summed[name] = summed.get(name, 0) + amount
    return Resources(summed)


def spell(amount: int) -> str:
    """Write an amount as a manifest would: `3`, `500m`, `16Gi`."""
    if amount % ONE:
        return f"{amount}m"
    whole = amount // ONE
    if abs(whole) >= 2**20:
        for suffix, size in _BINARY_UNITS:
            if whole % size == 0:
                return f"{whole // size}{suffix}"
    return str(whole)


def amounts(resources: Mapping[str, int]) -> str:
    return listed_or_none(f"{name} {spell(amount)}" for name, amount in resources.items())
