"""Kubernetes takes `DisruptionTarget` off a pod that has not been deleted two minutes later.

Upstream: `syncStalePodDisruption` in pkg/controller/disruption.
"""

from __future__ import annotations

from collections.abc import Iterator

from controllers.objects.kinds import PODS, View
from controllers.objects.remarks import Says
from controllers.objects.workloads import Pod
from explorer.runtime.controllers import per_object, timer
from explorer.runtime.plans import Plan, Tier, do
from explorer.runtime.view import WORLD
from explorer.runtime.writes import patch


def unmark(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.preempted and pod.active:
        remark = Says(f"no longer marks {pod.name} as a victim", "it was never deleted")
        yield do(patch(PODS, pod.name, preempted=False), facts=[remark])


CONTROLLER = per_object("controller manager", WORLD, PODS, unmark, timer(Tier.MINUTES))
