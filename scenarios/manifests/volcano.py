"""Volcano's Jobs, PodGroups and Queues, and the groups that it makes for other pods."""

from __future__ import annotations

from attrs import evolve, frozen

from dovetail.controllers.objects.resources import Resources, total
from dovetail.controllers.objects.workloads import VOLCANO, Owner, PodGroup, Queue, Workload
from dovetail.scenarios.manifests.admission import Admission
from dovetail.scenarios.manifests.documents import Document, qualified, read_name
from dovetail.scenarios.manifests.pods import VOLUMES_UNMODELLED, read_annotated_number, read_pod
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.limits import MOST_REPLICAS

GROUP_NAME = "scheduling.k8s.io/group-name"
_QUEUE_NAME = "scheduling.volcano.sh/queue-name"
_MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
_PREEMPTABLE = "volcano.sh/preemptable"

# For each kind: the fields that are read or do not matter, and those that would change the scheduling.
_GROUP_FIELDS = words("minMember minResources queue priorityClassName")
_GROUP_UNMODELLED = words("minTaskMember networkTopology subGroupPolicy")
_QUEUE_FIELDS = words("weight capability reclaimable type extendClusters")
_QUEUE_UNMODELLED = words("guarantee deserved affinity parent priority dequeueStrategy")
_JOB_FIELDS = words(
    """tasks minAvailable queue schedulerName priorityClassName volumes policies plugins maxRetry minSuccess
    runningEstimate ttlSecondsAfterFinished"""
)
_JOB_UNMODELLED = words("networkTopology")
_TASK_FIELDS = words("name replicas minAvailable template policies maxRetry")
_TASK_UNMODELLED = words("dependsOn topologyPolicy partitionPolicy")


def _checked(spec: Field, known: frozenset[str], unmodelled: frozenset[str]) -> Field:
    for entry in spec.only(known | unmodelled).entries():
        if entry.name in unmodelled and entry.filled:
            entry.unmodelled("the model of Volcano leaves this out")
    return spec


def read_queue(document: Document, top: Field) -> Queue:
    spec = _checked(top["spec"], _QUEUE_FIELDS, _QUEUE_UNMODELLED)
    return Queue(
        document.name,
        weight=spec["weight"].integer(1, most=65535) or 1,
        capability=spec["capability"].resources(),
        reclaimable=spec["reclaimable"].flag(True),
    )


def read_pod_group(document: Document, top: Field, admission: Admission) -> PodGroup:
    spec = _checked(top["spec"], _GROUP_FIELDS, _GROUP_UNMODELLED)
    return PodGroup(
        document.name,
        min_member=spec["minMember"].integer(1),
        priority=admission.priority_class(spec["priorityClassName"]).value,
        queue=admission.queue(spec["queue"]),
        min_resources=spec["minResources"].resources() if spec["minResources"].given else None,
    )


def with_group(
    workload: Workload, document: Document, top: Field, template: Field, admission: Admission
) -> tuple[Workload] | tuple[Workload, PodGroup]:
    """Put the pods of a Kubernetes workload in the group that they name, or in a new one, if Volcano schedules them."""
    pod = workload.template
    if pod.scheduler != VOLCANO:
        return (workload,)
    _note_preemptable(template)
    annotations, owner_annotations = template["metadata"]["annotations"], top["metadata"]["annotations"]
    if named := annotations[GROUP_NAME].text():
        name = qualified(document.namespace, named)
        if name in admission.pod_groups:
            return (evolve(workload, template=evolve(pod, group=name)),)
        annotations[GROUP_NAME].dangling("PodGroup", admission.pod_groups, "its pods are taken to form no gang")
    members = 1 if pod.owner is Owner.POD else read_annotated_number(owner_annotations[_MIN_MEMBER], 1, least=0)
    group = PodGroup(
        qualified(document.namespace, f"podgroup-{document.kind.name.lower()}-{document.identity.name}"),
        min_member=members,
        priority=pod.priority,
        queue=admission.queue((annotations if annotations[_QUEUE_NAME].given else owner_annotations)[_QUEUE_NAME]),
        min_resources=_times(members, pod.requests),
    )
    return evolve(workload, template=evolve(pod, group=group.name)), group


def _note_preemptable(template: Field) -> None:
    for field in (template["metadata"][part][_PREEMPTABLE] for part in ("annotations", "labels")):
        if field.spelling.lower() == "false":
            field.unmodelled("the pod is taken to be preemptable like any other")


def _times(count: int, requests: Resources) -> Resources:
    return Resources({name: count * amount for name, amount in requests.items()})


@frozen
class _Task:
    workload: Workload
    min_available: int


def read_job(document: Document, top: Field, admission: Admission) -> tuple[PodGroup | Workload, ...]:
    """A group named as the Job is, and for each task a workload named `Job/<job>-<task>`, as its pods are."""
    spec = _checked(top["spec"].required(), _JOB_FIELDS, _JOB_UNMODELLED)
    if spec["volumes"].filled:
        spec["volumes"].unmodelled(VOLUMES_UNMODELLED)
    if spec["tasks"].required().given and not spec["tasks"].filled:
        spec["tasks"].reject("must hold at least one task")
    queue = admission.queue(spec["queue"])
    fields = spec["tasks"].items()
    tasks = [_read_task(document, spec, field, queue, admission) for field in fields]
    replicas = sum(task.workload.replicas for task in tasks)
    min_member = spec["minAvailable"].integer(0) or sum(task.min_available for task in tasks)
    if min_member > replicas and tasks and spec["tasks"].sound:
        spec["minAvailable"].reject(f"is {min_member}, but the tasks have only {replicas} replicas in all", "lower it")
    if len(tasks) > 1:
        for field in fields:
            if field["minAvailable"].given and min_member < replicas:
                field["minAvailable"].unmodelled("only the Job's own minAvailable decides when the gang can start")
    group = PodGroup(
        document.name,
        min_member=min_member,
        priority=admission.priority_class(spec["priorityClassName"]).value,
        queue=queue,
        min_resources=_first_members_need(min_member, tasks),
    )
    return group, *(task.workload for task in tasks)


def _read_task(document: Document, job: Field, task: Field, queue: str, admission: Admission) -> _Task:
    _checked(task, _TASK_FIELDS, _TASK_UNMODELLED)
    task_name = read_name(task["name"]) if task["name"].filled else f"default{task.key}"
    name = f"{document.identity}-{task_name}"
    labels = {
        "volcano.sh/job-name": document.identity.name,
        "volcano.sh/job-namespace": document.namespace,
        "volcano.sh/queue-name": queue,
        "volcano.sh/task-spec": task_name,
    }
    template = task["template"].required().only(("metadata", "spec"))
    _note_preemptable(template)
    pod = read_pod(
        template, admission, workload=name, owner=Owner.JOB, namespace=document.namespace, added_labels=labels, job=job
    )
    if pod.scheduler == VOLCANO:
        pod = evolve(pod, group=document.name)
    replicas = task["replicas"].integer(0, most=MOST_REPLICAS)
    most = replicas if task["replicas"].sound else MOST_REPLICAS
    return _Task(Workload(name, pod, replicas), task["minAvailable"].integer(replicas, most=most))


def _first_members_need(members: int, tasks: list[_Task]) -> Resources:
    """Volcano fills a gang by priority: with each task's own minimum first, if the gang has room for them all."""
    tasks = sorted(tasks, key=lambda task: -task.workload.template.priority)
    portions = [(task, task.workload.replicas) for task in tasks]
    if members >= sum(task.min_available for task in tasks):
        portions = [(task, task.min_available) for task in tasks]
        portions += [(task, task.workload.replicas - task.min_available) for task in tasks]
    needs = []
    for task, count in portions:
        taken = min(count, members)
        members -= taken
        if taken:
            needs.append(_times(taken, task.workload.template.requests))
    return total(needs)
