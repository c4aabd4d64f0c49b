"""A workload's pods, and which of them are available: Ready for its `minReadySeconds`."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.objects.kinds import PODS, WORKLOADS, View
from dovetail.controllers.objects.parts import Part, Possibility, Tables
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.waits import tier_of
from dovetail.controllers.objects.workloads import Pod, Workload
from dovetail.explorer.runtime.access import ANYTHING
from dovetail.explorer.runtime.controllers import CONDITION, Trigger, per_object, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, remember
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign

AVAILABLE: Kind[bool] = Kind("available pod", Home.WORLD, follows=PODS)


def pods_of(view: View, workload: Workload) -> list[Pod]:
    return list(view.where(PODS, "workload", workload.name).values())


def _waits(scenario: Scenario, workload: Workload | None) -> bool:
    """Only a rollout or an ordered start waits for `minReadySeconds`. A PDB does not."""
    if workload is None or not workload.min_ready_seconds:
        return False
    return workload.ordered or workload.name in scenario.rolling_workloads


def is_available(view: View, workload: Workload, pod: Pod) -> bool:
    return pod.ready and pod.active and (not _waits(view.config.scenario, workload) or pod.name in view[AVAILABLE])


def track(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.name in view[AVAILABLE]:
        if not pod.ready:
            yield remember(Assign(AVAILABLE, pod.name, None))
    elif pod.ready and pod.active and _waits(view.config.scenario, view[WORKLOADS].get(pod.workload)):
        yield remember(Assign(AVAILABLE, pod.name, True), facts=[Says(f"runs out for {pod.name}")])


def _pace(view: View, pod: Pod) -> Trigger:
    return timer(tier_of(view[WORKLOADS][pod.workload].min_ready_seconds)) if pod.ready else CONDITION


def _start(scenario: Scenario, cluster: Tables) -> Tables:
    ready = (pod for pod in cluster[PODS].values() if pod.ready)
    return {AVAILABLE: {pod.name: True for pod in ready if _waits(scenario, cluster[WORKLOADS].get(pod.workload))}}


MIN_READY_TIMER = Part(
    controllers=(
        per_object("minReadySeconds", WORLD, PODS, track, _pace, watches=[WORKLOADS], writes={AVAILABLE: ANYTHING}),
    ),
    tables=(AVAILABLE,),
    start=_start,
    needs=Possibility(
        lambda scenario: any(_waits(scenario, each) for each in scenario.every_workload),
        {WORKLOADS: ["min_ready_seconds", "ordered"]},
    ),
    enables=(),
)
