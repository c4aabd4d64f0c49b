"""NodePools and their node classes."""

from __future__ import annotations

from enum import StrEnum

from attrs import frozen

from dovetail.controllers.objects.labels import Labels, Selector, Taint
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.workloads import Share
from dovetail.explorer.runtime.kinds import Resource
from dovetail.explorer.runtime.values import Fixed


class Reason(StrEnum):
    EMPTY = "Empty"
    DRIFTED = "Drifted"
    UNDERUTILIZED = "Underutilized"


class Policy(StrEnum):
    WHEN_EMPTY = "WhenEmpty"
    WHEN_EMPTY_OR_UNDERUTILIZED = "WhenEmptyOrUnderutilized"
    BALANCED = "Balanced"


@frozen(cache_hash=True)
class Window(Fixed):
    """The times within `seconds` after each firing of a cron schedule. The schedule may not parse."""

    schedule: str
    seconds: int


@frozen(cache_hash=True)
class Budget(Fixed):
    """`reasons` of None means every reason."""

    nodes: Share
    reasons: tuple[Reason, ...] | None = None
    window: Window | None = None


@frozen(cache_hash=True, kw_only=True)
class NodeTemplate(Fixed):
    """A pool's `spec.template`. A duration of None is unset, or `Never`."""

    labels: Labels = Labels()
    annotations: Labels = Labels()
    requirements: Selector = ()
    taints: tuple[Taint, ...] = ()
    startup_taints: tuple[Taint, ...] = ()
    node_class: str = "default"
    grace_seconds: int | None = None
    expire_seconds: int | None = 720 * 3600

    @property
    def do_not_disrupt(self) -> bool:
        return self.annotations.get("karpenter.sh/do-not-disrupt") == "true"


@frozen(cache_hash=True)
class NodePool(Resource):
    template: NodeTemplate = NodeTemplate()
    limits: Resources = Resources()
    weight: int = 0
    policy: Policy = Policy.WHEN_EMPTY_OR_UNDERUTILIZED
    consolidate_after: int | None = 0
    """In seconds; None is `Never`."""
    budgets: tuple[Budget, ...] = (Budget(Share(10, percent=True)),)
    replicas: int | None = None
    """Set for a static pool."""
    ready: bool = True
    usage: Resources | None = None
    """`status.resources`. Only the soft limits of 2021 read it, so only they keep it."""


@frozen(cache_hash=True)
class NodeClass(Resource):
    ready: bool = True
