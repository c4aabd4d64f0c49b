"""Kubernetes takes `DisruptionTarget` off a pod that has not been deleted two minutes later.

Upstream: `syncStalePodDisruption` in pkg/controller/disruption.
"""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.objects.kinds import PODS, View
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.controllers import per_object, timer
from dovetail.explorer.runtime.plans import Plan, Tier, do
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import patch


def unmark(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.preempted and pod.active:
        remark = Says(f"no longer marks {pod.name} as a victim", "it was never deleted")
        yield do(patch(PODS, pod.name, preempted=False), facts=[remark])


CONTROLLER = per_object("controller manager", WORLD, PODS, unmark, timer(Tier.MINUTES))
