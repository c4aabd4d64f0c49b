"""What the rest of the model must know about a scheduler other than kube-scheduler."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from dovetail.controllers.objects.behaviors import Behaviors
from dovetail.controllers.objects.kinds import View
from dovetail.controllers.objects.registry import Declaration
from dovetail.controllers.objects.workloads import Pod, Workload
from dovetail.explorer.runtime.kinds import Resource


class PodScheduler(Declaration):
    """kube-scheduler leaves alone the pods whose `schedulerName` is this `name`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def admit(self, workload: Workload, manifest: Any, template: Any) -> Iterable[Resource]:
        """The objects that a workload becomes, given its `OpenManifest` and the `Field` of its pod template."""
        return [workload]

    def gang_size(self, truth: View, pod: Pod) -> int:
        """How many pods of its `group` must have a place before any is bound."""
        return 1

    def allows(self, truth: View, pod: Pod, others: Sequence[Pod]) -> bool:
        """False if a quota keeps the pod pending beside `others`. That excuses it from `pods-scheduled`."""
        return True

    def nomination_policy(self, behaviors: Behaviors) -> str:
        """How Karpenter treats a pod that it has nominated to a node: blocking, ignored, victimGate or settle."""
        return "blocking"

    def claims(self) -> Iterable[str]:
        return [f"scheduler {self.name}"]


def scheduler_of(view: View, pod: Pod) -> PodScheduler:
    known = view.config.scenario.registry.all(PodScheduler)
    return next((each for each in known if each.name == pod.spec.scheduler), None) or PodScheduler(pod.spec.scheduler)
