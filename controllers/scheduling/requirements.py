"""Sets of values that a label may take, and how they combine.

Upstream: pkg/scheduling/requirement.go and requirements.go. Left out: the aliases of beta labels. `minValues` is in
min_values.py, since only a pool can ask for it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from attrs import frozen

from dovetail.controllers.objects.labels import Expression, Operator, Selector
from dovetail.explorer.runtime.values import FrozenMap

_INTEGER = re.compile(r"[+-]?[0-9]+")


@frozen(cache_hash=True)
class Requirement:
    """Either the listed `values`, or with `complement` all others. Only a complement has bounds, both inclusive."""

    values: frozenset[str] = frozenset()
    complement: bool = False
    least: int | None = None
    most: int | None = None

    def has(self, value: str) -> bool:
        return (value in self.values) != self.complement and _within(value, self.least, self.most)

    @property
    def is_empty(self) -> bool:
        return not self.complement and not self.values

    @property
    def allows_absence(self) -> bool:
        """Whether upstream's `Operator` says NotIn or DoesNotExist.

        It judges by shape alone. So a contradiction reads as DoesNotExist, and Exists with NotIn reads as NotIn.
        """
        return self.complement == bool(self.values)

    def __and__(self, other: Requirement) -> Requirement:
        """Upstream: Intersection."""
        if not self.complement:
            return one_of(filter(other.has, self.values))
        if not other.complement:
            return other & self
        least = max((bound for bound in (self.least, other.least) if bound is not None), default=None)
        most = min((bound for bound in (self.most, other.most) if bound is not None), default=None)
        if least is not None and most is not None and least > most:
            return NOTHING
        excluded = frozenset(value for value in self.values | other.values if _within(value, least, most))
        return Requirement(excluded, True, least, most)

    def intersects(self, other: Requirement) -> bool:
        """Upstream: the test of one key in Requirements.Intersects."""
        return not (self & other).is_empty or (self.allows_absence and other.allows_absence)

    def __str__(self) -> str:
        listed = ", ".join(sorted(self.values))
        if not self.complement:
            return f"in [{listed}]" if listed else "absent"
        parts = [f"not in [{listed}]"] if listed else []
        parts += [f"at least {self.least}"] if self.least is not None else []
        parts += [f"at most {self.most}"] if self.most is not None else []
        return " and ".join(parts) or "present"


ANYTHING = Requirement(complement=True)
NOTHING = Requirement()


def one_of(values: Iterable[str]) -> Requirement:
    return Requirement(frozenset(values))


def _within(value: str, least: int | None, most: int | None) -> bool:
    if least is None and most is None:
        return True
    if not _INTEGER.fullmatch(value):
        return False
    return (least is None or least <= int(value)) and (most is None or int(value) <= most)


def _requirement_of(expression: Expression) -> Requirement:
    """Upstream: NewRequirementWithFlexibility."""
    match expression.operator:
        case Operator.IN:
            return one_of(expression.values)
        case Operator.NOT_IN:
            return Requirement(frozenset(expression.values), complement=True)
        case Operator.EXISTS:
            return ANYTHING
        case Operator.DOES_NOT_EXIST:
            return NOTHING
    # Like upstream, read a bound that is no number as 0.
    bound = int(expression.values[0]) if _INTEGER.fullmatch(expression.values[0]) else 0
    if expression.operator in (Operator.GT, Operator.GTE):
        return Requirement(complement=True, least=bound + (expression.operator is Operator.GT))
    return Requirement(complement=True, most=bound - (expression.operator is Operator.LT))


Requirements = FrozenMap[str, Requirement]
"""By label key."""


@lru_cache(maxsize=4096)
def of_selector(selector: Selector) -> Requirements:
    """Upstream: NewNodeSelectorRequirements."""
    by_key: dict[str, Requirement] = {}
    for expression in selector:
        by_key[expression.key] = by_key.get(expression.key, ANYTHING) & _requirement_of(expression)
    return FrozenMap(by_key)


def of_labels(labels: Mapping[str, str]) -> Requirements:
    """Upstream: NewLabelRequirements."""
    return FrozenMap({key: one_of([value]) for key, value in labels.items()})


@lru_cache(maxsize=16384)
def narrow(ours: Requirements, theirs: Requirements) -> Requirements:
    """Upstream: Requirements.Add."""
    return FrozenMap({**ours, **{key: ours.get(key, ANYTHING) & wanted for key, wanted in theirs.items()}})


@lru_cache(maxsize=16384)
def conflict(ours: Requirements, theirs: Requirements, open_keys: frozenset[str] = frozenset()) -> str | None:
    """Why a node or claim with `ours` cannot satisfy `theirs`, or None if it can.

    A key that `ours` lacks counts as an absent label, unless it is among the `open_keys` that a provider sets.

    Upstream: Requirements.Compatible.
    """
    for key in sorted(theirs):
        wanted = theirs[key]
        if key not in ours:
            if key not in open_keys and not wanted.allows_absence:
                return f"it does not define the label {key}"
        elif not ours[key].intersects(wanted):
            return f"{key} must be {wanted}, but is {ours[key]}"
    return None
