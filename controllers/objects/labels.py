"""Labels, the expressions that select by them, and taints."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum

from attrs import frozen

from dovetail.explorer.runtime.values import Fixed, FrozenMap

Labels = FrozenMap[str, str]

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"
WINDOWS_BUILD = "node.kubernetes.io/windows-build"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
NODE_POOL = "karpenter.sh/nodepool"
REGISTERED = "karpenter.sh/registered"
INITIALIZED = "karpenter.sh/initialized"
EXCLUDE_FROM_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"

ON_DEMAND = "on-demand"
SPOT = "spot"
RESERVED = "reserved"

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


class Operator(StrEnum):
    IN = "In"
    NOT_IN = "NotIn"
    EXISTS = "Exists"
    DOES_NOT_EXIST = "DoesNotExist"
    GT = "Gt"
    LT = "Lt"
    GTE = "Gte"
    LTE = "Lte"


@frozen(cache_hash=True)
class Expression(Fixed):
    """One condition on one label, as a manifest writes it. Only a pool's requirements have `min_values`."""

    key: str
    operator: Operator
    values: tuple[str, ...] = ()
    min_values: int | None = None

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case Operator.IN:
                return value in self.values
            case Operator.NOT_IN:
                return value not in self.values
            case Operator.EXISTS:
                return value is not None
            case Operator.DOES_NOT_EXIST:
                return value is None
        if value is None or not _INTEGER.fullmatch(value) or not _INTEGER.fullmatch(self.values[0]):
            return False
        excess = int(value) - int(self.values[0])
        passes = {Operator.GT: excess > 0, Operator.LT: excess < 0, Operator.GTE: excess >= 0}
        return passes.get(self.operator, excess <= 0)


Selector = tuple[Expression, ...]
"""Expressions that must all match. An empty selector matches everything; where None is allowed, it matches nothing."""


def selects(selector: Selector | None, labels: Mapping[str, str]) -> bool:
    return selector is not None and all(expression.matches(labels) for expression in selector)


NO_SCHEDULE = "NoSchedule"
PREFER_NO_SCHEDULE = "PreferNoSchedule"
NO_EXECUTE = "NoExecute"


@frozen(cache_hash=True, order=True)
class Taint(Fixed):
    key: str
    effect: str
    value: str = ""

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


@frozen(cache_hash=True)
class Toleration(Fixed):
    """An empty `key` or `effect` matches any. A `value` of None is the operator Exists."""

    key: str = ""
    effect: str = ""
    value: str | None = None
    seconds: int | None = None
    """How long a pod may stay on a node with a NoExecute taint that this tolerates. None is for ever."""

    def tolerates(self, taint: Taint) -> bool:
        return self.key in ("", taint.key) and self.effect in ("", taint.effect) and self.value in (None, taint.value)


def untolerated(taints: Iterable[Taint], tolerations: tuple[Toleration, ...]) -> list[Taint]:
    return sorted(taint for taint in taints if not any(each.tolerates(taint) for each in tolerations))


DISRUPTED = Taint("karpenter.sh/disrupted", NO_SCHEDULE)
CORDONED = Taint("node.kubernetes.io/unschedulable", NO_SCHEDULE)
UNREGISTERED = Taint("karpenter.sh/unregistered", NO_EXECUTE)
NOT_READY = Taint("node.kubernetes.io/not-ready", NO_SCHEDULE)
