"""Properties of workloads: rollouts finish, and Jobs outlive the nodes that they run on."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.objects.kinds import WORKLOADS, View
from dovetail.controllers.objects.remarks import counted
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.workloads import Pod, UpdateType, Workload
from dovetail.controllers.world.availability import pods_of
from dovetail.controllers.world.jobs import BATCH_JOBS, JOB_STATUSES
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.monitors import Breach, Change, Judgement
from dovetail.explorer.search.system import Mark
from dovetail.properties.base import Liveness, Property


class RolloutCompletes(Liveness):
    """After a change to its pod template, a workload ends with every replica, or every daemon, updated and Ready.

    A rollout stops if a new pod has nowhere to go, or is never Ready, while no old pod may make way. One that is
    paused, or that leaves pods alone through `OnDelete` or a partition, is asked for no more than that.
    """

    name = "rollout-completes"

    @classmethod
    def applies(cls, scenario: Scenario) -> bool:
        return bool(scenario.rolling_workloads)

    def open(self, truth: View) -> Iterator[str]:
        for name in sorted(truth.config.scenario.rolling_workloads):
            workload = truth[WORKLOADS].get(name)
            if workload is None or not self.covers_pod(workload.template) or _is_held(workload):
                continue
            pods = [pod for pod in pods_of(truth, workload) if pod.active]
            if not len(pods) == sum(_is_done(workload, pod) for pod in pods) == _wanted(truth, workload):
                yield name

    def blame(self, truth: View, subject: str) -> Breach:
        workload = truth[WORKLOADS][subject]
        done = sum(pod.active and _is_done(workload, pod) for pod in pods_of(truth, workload))
        wanted = counted(_wanted(truth, workload), "replica")
        message = f"The rollout of {subject} stops with {done} of {wanted} updated and Ready"
        return self.breach(subject, message, field="spec.template")


def _wanted(truth: View, workload: Workload) -> int:
    return len(pods_of(truth, workload)) if workload.template.is_daemon else workload.replicas


def _is_held(workload: Workload) -> bool:
    strategy = workload.strategy
    return strategy is None or strategy.paused or strategy.type is UpdateType.ON_DELETE


def _is_done(workload: Workload, pod: Pod) -> bool:
    index = (pod.spec.ordinal or 0) - (workload.first_ordinal or 0)
    exempt = workload.strategy is not None and index < workload.strategy.partition
    return pod.ready and (exempt or pod.spec.revision == workload.template.revision)


class JobsSurvive(Property):
    """No Job fails, or gives up an index, because a pod of it was evicted, preempted or lost with its node.

    Such a pod counts towards `backoffLimit` like one that crashed, unless a `podFailurePolicy` ignores the condition
    `DisruptionTarget`.
    """

    name = "jobs-survive"
    by_default = False
    kinds = (JOB_STATUSES,)

    def inspect(self, truth: View) -> Iterator[Mark]:
        if any(status.active for status in truth[JOB_STATUSES].values()):
            yield self.exercised

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        before, after = change.before, change.after
        if actor[0] != BATCH_JOBS.name or before is None or after is None:
            return
        gave_up = (before.failure, before.failed_indexes) != (after.failure, after.failed_indexes)
        if gave_up and self.covers_pod(truth[WORKLOADS][change.name].template):
            key = after.failure or "backoffLimitPerIndex"
            owner = "spec.jobTemplate.spec" if change.name.startswith("CronJob/") else "spec"
            message = f"{change.name} fails because it has lost a pod, and its {key} allows no retry"
            yield self.breach(change.name, message, field=f"{owner}.{key}")
