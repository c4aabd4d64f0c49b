"""The Job controller. A pod runs until a scenario's event ends it, or until it is taken away, which is a failure.

Upstream: `syncJob` and `manageJob` in pkg/controller/job, and pkg/controller/ttlafterfinished. Left out: success
policies, and the growth of the back-off from ten seconds to minutes.

For a `podFailurePolicy`, a pod that is taken away has the exit code 143, and the condition `DisruptionTarget` unless
Karpenter deletes it at the end of a `terminationGracePeriod`. One that a `fail` event ends has the code 1, whatever its
`restartPolicy`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from attrs import evolve, field, frozen

from dovetail.controllers.cluster.deadlines import is_out_of_time
from dovetail.controllers.objects.jobs import FailureAction, JobPolicy
from dovetail.controllers.objects.kinds import CLAIMS, PODS, QUOTAS, WORKLOADS, View, claim_of
from dovetail.controllers.objects.parts import Part, Possibility, Tables
from dovetail.controllers.objects.remarks import Because, Says, TimesOut, counted
from dovetail.controllers.objects.scenario import CustomAction, Scenario
from dovetail.controllers.objects.waits import tier_of
from dovetail.controllers.objects.workloads import Pod, Workload
from dovetail.controllers.world.admission import admit
from dovetail.controllers.world.availability import pods_of
from dovetail.explorer.runtime.access import ANYTHING, CREATE, DELETE
from dovetail.explorer.runtime.controllers import Trigger, per_object, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Effect, Plan, Tier, do, remember
from dovetail.explorer.runtime.values import Fixed
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, Delete, patch


class JobFailure(StrEnum):
    """Why a Job has failed, as the field that decided it."""

    BACKOFF_LIMIT = "backoffLimit"
    FAILURE_POLICY = "podFailurePolicy"
    FAILED_INDEXES = "maxFailedIndexes"
    DEADLINE = "activeDeadlineSeconds"


def _sorted(indexes: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(indexes))


@frozen(cache_hash=True, kw_only=True)
class JobStatus(Fixed):
    """A pod is listed as its completion index, which is 0 unless the Job is Indexed."""

    active: tuple[int, ...] = field(default=(), converter=_sorted)
    """It stands for the tracking finalizers: one of these that is no longer active has yet to be counted."""
    succeeded: tuple[int, ...] = field(default=(), converter=_sorted)
    failed: tuple[int, ...] = field(default=(), converter=_sorted)
    """Only those that count towards a limit."""
    failed_indexes: frozenset[int] = frozenset()
    backing_off: bool = False
    failure: JobFailure | None = None


JOB_STATUSES: Kind[JobStatus] = Kind("Job status", Home.WORLD, follows=WORKLOADS)


def _index(pod: Pod) -> int:
    return pod.spec.ordinal or 0


def _status(view: View, job: Workload) -> JobStatus:
    return view[JOB_STATUSES].get(job.name, JobStatus())


def _without(indexes: Iterable[int], removed: Iterable[int]) -> list[int]:
    return list((Counter(indexes) - Counter(removed)).elements())


def _wanted(job: Workload, policy: JobPolicy, status: JobStatus) -> int:
    """How many pods should be active."""
    if status.failure or job.finished:
        return 0
    if policy.completions is None:
        return min(job.replicas, len(status.active)) if status.succeeded else job.replicas
    return max(min(job.replicas, policy.completions - len(status.succeeded) - len(status.failed_indexes)), 0)


def _after_failures(policy: JobPolicy, status: JobStatus, indexes: Sequence[int], action: FailureAction) -> JobStatus:
    if not indexes or status.failure:
        return status
    if action is FailureAction.FAIL_JOB:
        return evolve(status, failure=JobFailure.FAILURE_POLICY)
    per_index = policy.backoff_limit_per_index
    counts = action is not FailureAction.IGNORE and (policy.backoff_limit, per_index) != (None, None)
    failed = (*status.failed, *indexes) if counts else status.failed
    failed_indexes = status.failed_indexes.union(
        index
        for index in indexes
        if action is FailureAction.FAIL_INDEX or (per_index is not None and failed.count(index) > per_index)
    )
    failure = None
    if policy.backoff_limit is not None and len(failed) > policy.backoff_limit:
        failure = JobFailure.BACKOFF_LIMIT
    elif policy.max_failed_indexes is not None and len(failed_indexes) > policy.max_failed_indexes:
        failure = JobFailure.FAILED_INDEXES
    return evolve(status, failed=failed, failed_indexes=failed_indexes, failure=failure, backing_off=not failure)


def sync(view: View, job: Workload) -> Iterator[Plan]:
    if job.job is None:
        return
    policy, status, pods = job.job, _status(view, job), pods_of(view, job)
    active = [pod for pod in pods if pod.active]
    if status.active != _sorted(map(_index, active)):
        yield _count_losses(view, job, policy, status, pods)
        return
    wanted = _wanted(job, policy, status)
    holding = [pod for pod in pods if not pod.finished] if policy.waits_for_exit else active
    if len(active) > wanted:
        yield from _stop_one(job, status, active)
    elif len(holding) < wanted and not status.backing_off:
        taken = {*map(_index, holding), *status.succeeded, *status.failed_indexes}
        index = 0 if job.first_ordinal is None else min(set(range(len(taken) + 1)) - taken)
        tracked = Assign(JOB_STATUSES, job.name, evolve(status, active=(*status.active, index)))
        yield admit(view, Pod("", job.replica(index)), tracked)


def _was_forced_out(view: View, pod: Pod) -> bool:
    """Whether Karpenter deleted the pod at its node's deadline. Losses are counted before more time can pass."""
    claim = claim_of(view, pod.node) if pod.deleting and pod.node else None
    return claim is not None and claim.has_deadline and is_out_of_time(view, pod, claim)


def _count_losses(view: View, job: Workload, policy: JobPolicy, status: JobStatus, pods: Sequence[Pod]) -> Plan:
    active = [_index(pod) for pod in pods if pod.active]
    lost = _without(status.active, active)
    disrupted = _without(lost, (_index(pod) for pod in pods if _was_forced_out(view, pod)))
    after = _after_failures(policy, status, disrupted, policy.on_disruption)
    after = evolve(_after_failures(policy, after, _without(lost, disrupted), policy.on_deletion), active=active)
    if after.failure is not status.failure:
        says = Says(f"marks {job.name} Failed", f"it has lost a pod, and its {after.failure} allows no retry")
    elif after.failed_indexes != status.failed_indexes:
        says = Says(f"gives up an index of {job.name}", "it has lost its pod, and may not retry")
    else:
        says = Says(f"notices that {job.name} has lost {counted(len(lost), 'pod')}")
    return remember(Assign(JOB_STATUSES, job.name, after), facts=[says] if lost else [])


def _stop_one(job: Workload, status: JobStatus, active: Sequence[Pod]) -> Iterator[Plan]:
    """A pod that the Job itself deletes is no failure. Those that have got least far go first."""
    least = min((pod.node is not None, pod.ready) for pod in active)
    for pod in (each for each in active if (each.node is not None, each.ready) == least):
        untracked = Assign(JOB_STATUSES, job.name, evolve(status, active=_without(status.active, [_index(pod)])))
        facts = (Because(f"{job.name} has failed"),) if status.failure else ()
        yield Plan((Delete(PODS, pod.name),), at_once=(untracked,), facts=facts)


def end_back_off(view: View, job: Workload) -> Iterator[Plan]:
    status = _status(view, job)
    if status.backing_off:
        ended = Assign(JOB_STATUSES, job.name, evolve(status, backing_off=False))
        yield remember(ended, facts=[Says(f"runs out for {job.name}")])


def miss_deadline(view: View, job: Workload) -> Iterator[Plan]:
    status = _status(view, job)
    if job.job and job.job.deadline_seconds is not None and _wanted(job, job.job, status):
        failed = Assign(JOB_STATUSES, job.name, evolve(status, failure=JobFailure.DEADLINE))
        yield remember(failed, facts=[TimesOut(f"runs out for {job.name}, which fails")])


def clean_up(view: View, job: Workload) -> Iterator[Plan]:
    """The Job itself stays in the model, since all that matters is that its pods go."""
    status = _status(view, job)
    if job.job is None or job.job.ttl_seconds is None or _wanted(job, job.job, status):
        return
    finished = [Delete(PODS, pod.name) for pod in pods_of(view, job) if pod.finished and not pod.deleting]
    if finished and (job.finished or status.succeeded or status.failure or status.failed_indexes):
        yield do(*finished, facts=[Because(f"the ttlSecondsAfterFinished of {job.name} has run out")])


def _deadline_pace(view: View, job: Workload) -> Trigger:
    return timer(tier_of((job.job and job.job.deadline_seconds) or 0))


def _ttl_pace(view: View, job: Workload) -> Trigger:
    return timer(tier_of((job.job and job.job.ttl_seconds) or 0))


@frozen
class EndJobPods(CustomAction):
    """An event: each pod of a Job that is running succeeds, or fails."""

    writes = {PODS: ("finished", "ready")}  # noqa: RUF012
    workload: str
    succeeded: bool

    def effects(self, view: View) -> Iterator[Effect]:
        job = view[WORKLOADS].get(self.workload)
        if job is None or job.job is None:
            return
        running = [pod for pod in pods_of(view, job) if pod.active and pod.node is not None]
        ended, status = [*map(_index, running)], _status(view, job)
        status = evolve(status, active=_without(status.active, ended))
        if not self.succeeded:
            status = _after_failures(job.job, status, ended, job.job.on_error)
        elif ended:
            status = evolve(status, succeeded=(*status.succeeded, *ended), backing_off=False)
        yield from (patch(PODS, pod.name, finished=True, ready=False) for pod in running)
        yield Assign(JOB_STATUSES, job.name, status)


def _start(_: Scenario, cluster: Tables) -> Tables:
    active = [pod for pod in cluster[PODS].values() if pod.active]
    jobs = (name for name, each in cluster[WORKLOADS].items() if each.job)
    return {
        JOB_STATUSES: {job: JobStatus(active=[_index(pod) for pod in active if pod.workload == job]) for job in jobs}
    }


_STATUS = {JOB_STATUSES: ANYTHING}
BATCH_JOBS = Part(
    controllers=(
        per_object(
            "Job", WORLD, WORKLOADS, sync, watches=[CLAIMS, PODS, QUOTAS], writes={PODS: [CREATE, DELETE], **_STATUS}
        ),
        per_object("Job back-off", WORLD, WORKLOADS, end_back_off, timer(Tier.SECONDS), writes=_STATUS),
        per_object("Job deadline", WORLD, WORKLOADS, miss_deadline, _deadline_pace, writes=_STATUS),
        per_object("TTL controller", WORLD, WORKLOADS, clean_up, _ttl_pace, watches=[PODS], writes={PODS: [DELETE]}),
    ),
    tables=(JOB_STATUSES,),
    start=_start,
    needs=Possibility(lambda scenario: any(each.job for each in scenario.every_workload), {WORKLOADS: [CREATE]}),
    enables=(),
    rank=112,
)
