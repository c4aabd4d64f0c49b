"""NodePools."""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum

from attrs import frozen

from dovetail.controllers.objects.behaviors import FeatureGate, VersionDifference
from dovetail.controllers.objects.labels import Labels, Selector, Taint
from dovetail.controllers.objects.node_classes import AUTO_MODE, AWS, Kubelet, NodeClass
from dovetail.controllers.objects.remarks import NONE, Fields, Phrase, listed, yes_or_no
from dovetail.controllers.objects.resources import Resources, amounts, spell
from dovetail.controllers.objects.workloads import Share
from dovetail.explorer.runtime.kinds import Resource
from dovetail.explorer.runtime.values import Fixed

SPOT_TO_SPOT_CONSOLIDATION = FeatureGate(
    "SpotToSpotConsolidation", "Consolidation may replace a spot node with a cheaper one.", False
)
HAS_BALANCED_POLICY = VersionDifference(
    "hasBalancedPolicy", "A NodePool's `consolidationPolicy` may be Balanced.", False, since="v1.14.0"
)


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

    def __str__(self) -> str:
        reasons = f" for {listed(self.reasons)}" if self.reasons else ""
        return f"{self.nodes}{reasons}{f' from {self.window.schedule}' if self.window else ''}"


@frozen(cache_hash=True, kw_only=True)
class NodeTemplate(Fixed):
    """A pool's `spec.template`. A duration of None is unset, or `Never`."""

    labels: Labels = Labels()
    """With the one that names its node class, which Karpenter adds."""
    annotations: Labels = Labels()
    requirements: Selector = ()
    taints: tuple[Taint, ...] = ()
    startup_taints: tuple[Taint, ...] = ()
    node_class: str = "default"
    class_group: str = AWS
    class_kind: str = "EC2NodeClass"
    kubelet: Kubelet | None = None
    """Before v1, the pool had these settings, and not its node class."""
    grace_seconds: int | None = None
    expire_seconds: int | None = 720 * 3600

    @property
    def filters_types(self) -> bool:
        """Whether the provider may pass over some of a claim's types. That of AWS does, unless it has `minValues`."""
        return self.class_group in (AWS, AUTO_MODE) and not any(each.min_values for each in self.requirements)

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

    @property
    def consolidates(self) -> bool:
        return self.consolidate_after is not None and self.replicas is None

    def trace_fields(self) -> Fields:
        return {
            "Ready": yes_or_no(self.ready),
            **({} if self.replicas is None else {"replicas": str(self.replicas)}),
            "limits": amounts(self.limits),
            "budgets": "; ".join(map(str, self.budgets)) or NONE,
            "usage": amounts(self.usage or {}),
        }

    @staticmethod
    def trace_lines(name: str, before: NodePool | None, after: NodePool | None) -> Iterator[Phrase]:
        if before and after and after.usage and after.usage != before.usage:
            yield Phrase(
                f"writes the usage of NodePool {name}", listed(f"{k} {spell(v)}" for k, v in after.usage.items())
            )
        elif before and after and after.ready != before.ready:
            yield Phrase(f"marks NodePool {name} {'Ready' if after.ready else 'not Ready'}")

    def implies(self) -> list[Resource]:
        return [NodeClass(self.template.node_class)]
