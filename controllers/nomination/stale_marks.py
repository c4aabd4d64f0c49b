"""Kubernetes takes `DisruptionTarget` off a pod that has not been deleted two minutes later.

Upstream: `syncStalePodDisruption` in pkg/controller/disruption.
"""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.objects.kinds import PODS, View
from dovetail.controllers.objects.parts import Part, Possibility
from dovetail.controllers.objects.possibilities import OTHER_SCHEDULERS, POD_SPEC_WRITES
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.access import CREATE
from dovetail.explorer.runtime.controllers import per_object, timer
from dovetail.explorer.runtime.plans import Plan, Tier, do
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import patch


def unmark(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.preempted and pod.active:
        remark = Says(f"no longer marks {pod.name} as a victim", "it was never deleted")
        yield do(patch(PODS, pod.name, preempted=False), facts=[remark])


def _preempts(scenario: Scenario) -> bool:
    priorities = {each.template.priority for each in scenario.every_workload}
    return len(priorities) > 1 or OTHER_SCHEDULERS.in_scenario(scenario)


STALE_MARKS = Part(
    controllers=(
        per_object("controller manager", WORLD, PODS, unmark, timer(Tier.MINUTES), writes={PODS: ["preempted"]}),
    ),
    needs=Possibility(_preempts, {**POD_SPEC_WRITES, PODS: [CREATE, "spec", "preempted"]}),
    enables=(),
    rank=10,
)
