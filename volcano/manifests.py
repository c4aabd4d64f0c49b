"""Volcano's Jobs, PodGroups and Queues, and the groups that it makes for other pods."""

from __future__ import annotations

from attrs import evolve, frozen

from dovetail.model import Resources, kind
from dovetail.model.schedulers import (
    MOST_REPLICAS,
    VOLUMES_UNMODELLED,
    Field,
    OpenManifest,
    Owner,
    Workload,
    read_annotated_number,
    read_name,
    reader,
    total,
)
from dovetail.volcano.objects import DEFAULT_QUEUE, SCHEDULER_NAME, PodGroup, Queue

GROUP_NAME = "scheduling.k8s.io/group-name"
_QUEUE_NAME = "scheduling.volcano.sh/queue-name"
_MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
_PREEMPTABLE = "volcano.sh/preemptable"

# For each kind: the fields that are read or do not matter, and those that would change the scheduling.
_GROUP_FIELDS = frozenset(("minMember", "minResources", "queue", "priorityClassName"))
_GROUP_UNMODELLED = frozenset(("minTaskMember", "networkTopology", "subGroupPolicy"))
_QUEUE_FIELDS = frozenset(("weight", "capability", "reclaimable", "type", "extendClusters"))
_QUEUE_UNMODELLED = frozenset(("guarantee", "deserved", "affinity", "parent", "priority", "dequeueStrategy"))
_JOB_FIELDS = frozenset(
    (
        "tasks",
        "minAvailable",
        "queue",
        "schedulerName",
        "priorityClassName",
        "volumes",
        "policies",
        "plugins",
        "maxRetry",
        "minSuccess",
        "runningEstimate",
        "ttlSecondsAfterFinished",
    )
)
_JOB_UNMODELLED = frozenset(("networkTopology",))
_TASK_FIELDS = frozenset(("name", "replicas", "minAvailable", "template", "policies", "maxRetry"))
_TASK_UNMODELLED = frozenset(("dependsOn", "topologyPolicy", "partitionPolicy"))


def _checked(spec: Field, known: frozenset[str], unmodelled: frozenset[str]) -> Field:
    for entry in spec.only(known | unmodelled).entries():
        if entry.name in unmodelled and entry.filled:
            entry.unmodelled("the model of Volcano leaves this out")
    return spec


def _queue(manifest: OpenManifest, field: Field) -> str:
    name, known = field.text() or DEFAULT_QUEUE, {DEFAULT_QUEUE, *manifest.defined("Queue.scheduling.volcano.sh")}
    if name not in known:
        field.dangling("Queue", known, "it is taken to exist, with no limits")
    return name


def read_queue(manifest: OpenManifest) -> Queue:
    spec = _checked(manifest["spec"], _QUEUE_FIELDS, _QUEUE_UNMODELLED)
    return Queue(
        manifest.name,
        weight=spec["weight"].integer(1, most=65535) or 1,
        capability=spec["capability"].resources(),
        reclaimable=spec["reclaimable"].flag(True),
    )


def read_pod_group(manifest: OpenManifest) -> PodGroup:
    spec = _checked(manifest["spec"], _GROUP_FIELDS, _GROUP_UNMODELLED)
    return PodGroup(
        manifest.name,
        min_member=spec["minMember"].integer(1),
        priority=manifest.priority(spec["priorityClassName"]),
        queue=_queue(manifest, spec["queue"]),
        min_resources=spec["minResources"].resources() if spec["minResources"].given else None,
    )


def with_group(
    workload: Workload, manifest: OpenManifest, template: Field
) -> tuple[Workload] | tuple[Workload, PodGroup]:
    """Put the pods of a Kubernetes workload in the group that they name, or in a new one."""
    pod = workload.template
    groups = manifest.defined("PodGroup.scheduling.volcano.sh", "Job.batch.volcano.sh")
    document = manifest.document
    _note_preemptable(template)
    annotations, owner_annotations = template["metadata"]["annotations"], manifest["metadata"]["annotations"]
    if named := annotations[GROUP_NAME].text():
        name = manifest.qualified(named)
        if name in groups:
            return (evolve(workload, template=evolve(pod, group=name)),)
        annotations[GROUP_NAME].dangling("PodGroup", groups, "its pods are taken to form no gang")
    members = 1 if pod.owner is Owner.POD else read_annotated_number(owner_annotations[_MIN_MEMBER], 1, least=0)
    group = PodGroup(
        manifest.qualified(f"podgroup-{document.kind.name.lower()}-{document.identity.name}"),
        min_member=members,
        priority=pod.priority,
        queue=_queue(manifest, (annotations if annotations[_QUEUE_NAME].given else owner_annotations)[_QUEUE_NAME]),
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


def read_job(manifest: OpenManifest) -> tuple[PodGroup | Workload, ...]:
    """A group named as the Job is, and for each task a workload named `Job/<job>-<task>`, as its pods are."""
    spec = _checked(manifest["spec"].required(), _JOB_FIELDS, _JOB_UNMODELLED)
    if spec["volumes"].filled:
        spec["volumes"].unmodelled(VOLUMES_UNMODELLED)
    if spec["tasks"].required().given and not spec["tasks"].filled:
        spec["tasks"].reject("must hold at least one task")
    queue = _queue(manifest, spec["queue"])
    fields = spec["tasks"].items()
    tasks = [_read_task(manifest, field, queue) for field in fields]
    replicas = sum(task.workload.replicas for task in tasks)
    min_member = spec["minAvailable"].integer(0) or sum(task.min_available for task in tasks)
    if min_member > replicas and tasks and spec["tasks"].sound:
        spec["minAvailable"].reject(f"is {min_member}, but the tasks have only {replicas} replicas in all", "lower it")
    if len(tasks) > 1:
        for field in fields:
            if field["minAvailable"].given and min_member < replicas:
                field["minAvailable"].unmodelled("only the Job's own minAvailable decides when the gang can start")
    group = PodGroup(
        manifest.name,
        min_member=min_member,
        priority=manifest.priority(spec["priorityClassName"]),
        queue=queue,
        min_resources=_first_members_need(min_member, tasks),
    )
    return group, *(task.workload for task in tasks)


def _read_task(manifest: OpenManifest, task: Field, queue: str) -> _Task:
    _checked(task, _TASK_FIELDS, _TASK_UNMODELLED)
    document = manifest.document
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
    pod = manifest.job_pod(template, name, labels, SCHEDULER_NAME)
    if pod.scheduler == SCHEDULER_NAME:
        pod = evolve(pod, group=manifest.name)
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


_SCHEDULING = "scheduling.volcano.sh/v1beta1"
POD_GROUPS = kind(PodGroup, _SCHEDULING, status=["enqueued"], read=read_pod_group, short_names=("pg",))
QUEUES = kind(Queue, _SCHEDULING, read=read_queue, short_names=("q",), namespaced=False, implied=(DEFAULT_QUEUE,))
JOBS = reader(
    "batch.volcano.sh/v1alpha1", "Job", read_job, short_names=("vcjob", "vj"), replicas="spec.tasks[].replicas"
)


def write_pod_group(group: PodGroup) -> dict[str, object]:
    """As a manifest, in the default queue."""
    namespace, _, name = group.name.rpartition("/")
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {
        "apiVersion": _SCHEDULING,
        "kind": "PodGroup",
        "metadata": metadata,
        "spec": {"minMember": group.min_member},
    }
