"""A pod's manifest, or an owner's template, as the API server would admit it."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import evolve

from dovetail.controllers.objects.labels import NO_EXECUTE, NO_SCHEDULE, Labels, Toleration
from dovetail.controllers.objects.schedulers import PodScheduler
from dovetail.controllers.objects.volumes import VolumeScope
from dovetail.controllers.objects.workloads import DEFAULT_SCHEDULER, Owner, PodSpec
from dovetail.scenarios.manifests.admission import PREEMPTION_POLICIES, Admission
from dovetail.scenarios.manifests.admitted import PodAdmission
from dovetail.scenarios.manifests.containers import read_host_ports, read_requests
from dovetail.scenarios.manifests.documents import METADATA_FIELDS
from dovetail.scenarios.manifests.limit_ranges import CLAIM, of_type
from dovetail.scenarios.manifests.placement import with_placement
from dovetail.scenarios.manifests.readiness import read_ready_seconds
from dovetail.scenarios.manifests.selectors import read_labels, read_toleration
from dovetail.scenarios.reading.fields import LARGEST_INT32, Field, words
from dovetail.scenarios.reading.suggestions import quoted
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.reading.units import SpellingError, parse_duration

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"

_SPEC_FIELDS = words(
    """activeDeadlineSeconds affinity automountServiceAccountToken containers dnsConfig dnsPolicy enableServiceLinks
    ephemeralContainers hostAliases hostIPC hostNetwork hostPID hostUsers hostname hostnameOverride imagePullSecrets
    initContainers nodeName nodeSelector os overhead preemptionPolicy priority priorityClassName readinessGates
    resourceClaims resources restartPolicy runtimeClassName schedulerName schedulingGates schedulingGroup
    securityContext serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain
    terminationGracePeriodSeconds tolerations topologySpreadConstraints volumes workloadRef"""
)
_UNMODELLED = {
    "resourceClaims": "DRA claims are not modelled, so the pod is taken to need no device",
    "schedulingGroup": "kube-scheduler's gangs are not modelled, so each pod is scheduled by itself",
    "workloadRef": "kube-scheduler's gangs are not modelled, so each pod is scheduled by itself",
}
VOLUMES_UNMODELLED = "volumes are modelled only for the pods of kube-scheduler"

_DAEMON_TOLERATIONS = (
    *(Toleration(f"node.kubernetes.io/{taint}", NO_EXECUTE) for taint in ("not-ready", "unreachable")),
    *(Toleration(f"node.kubernetes.io/{cause}-pressure", NO_SCHEDULE) for cause in ("disk", "memory", "pid")),
    Toleration("node.kubernetes.io/unschedulable", NO_SCHEDULE),
)
_HOST_NETWORK_TOLERATION = Toleration("node.kubernetes.io/network-unavailable", NO_SCHEDULE)


def read_pod(
    template: Field,
    admission: Admission,
    *,
    workload: str,
    owner: Owner,
    namespace: str,
    added_labels: Mapping[str, str] = Labels(),
    job: Field | None = None,
    scheduler: str = DEFAULT_SCHEDULER,
) -> PodSpec:
    """`added_labels` are put on each pod by its owner. A pod inherits its scheduler and priority from `job`."""
    metadata = template["metadata"].only(METADATA_FIELDS)
    spec = template["spec"].required().only(_SPEC_FIELDS)
    _note_unmodelled(spec)
    # A pod that has a status was dumped from a cluster, where the scheduler chose its node.
    if spec["nodeName"].filled and not template["status"].given:
        spec["nodeName"].unmodelled("the pod is scheduled like any other, not pinned to that node")

    def inherited(key: str) -> Field:
        return job[key] if job and not spec[key].filled else spec[key]

    pod = PodSpec(
        workload=workload,
        owner=owner,
        namespace=namespace,
        labels=Labels({**added_labels, **read_labels(metadata["labels"], warn=False)}),
        requests=read_requests(spec),
        host_ports=tuple(read_host_ports(spec)),
        tolerations=_read_tolerations(spec, owner),
        scheduler=_read_scheduler(inherited("schedulerName"), scheduler),
        grace_seconds=spec["terminationGracePeriodSeconds"].integer(30, most=2**63 - 1),
        deletion_cost=read_annotated_number(metadata["annotations"][DELETION_COST], 0),
        ready_seconds=read_ready_seconds(template),
        gated=bool(spec["schedulingGates"].items()),
    )
    if pod.gated and (pod.scheduler != DEFAULT_SCHEDULER or pod.is_daemon):
        spec["schedulingGates"].unmodelled("the gates of a daemon, or of another scheduler's pod, are taken as lifted")
        pod = evolve(pod, gated=False)
    pod = _with_priority(pod, spec, inherited("priorityClassName"), admission)
    pod = _with_protection(pod, metadata["annotations"][DO_NOT_DISRUPT])
    pod = _with_volumes(with_placement(pod, spec, admission), template, admission)
    return PodAdmission(pod, spec, admission).admitted(exists=template["status"].given)


def _with_volumes(pod: PodSpec, template: Field, admission: Admission) -> PodSpec:
    spec = template["spec"]
    claims = template.parent["volumeClaimTemplates"] if template.parent and pod.owner is Owner.STATEFUL_SET else None
    owner = pod.workload.rpartition("/")[2] if claims else None
    volumes = tuple(admission.storage.volumes_of(spec, claims.items() if claims else (), pod.namespace, owner))
    field = claims if claims and claims.filled else spec["volumes"]
    if volumes and pod.scheduler != DEFAULT_SCHEDULER:
        field.unmodelled(VOLUMES_UNMODELLED)
        return pod
    bounded = of_type(admission.limit_ranges.get(pod.namespace, ()), CLAIM) or any(
        each.limits_storage for each in admission.quotas.get(pod.namespace, ())
    )
    if bounded and any(each.scope is not VolumeScope.SHARED for each in volumes):
        field.unmodelled("its namespace limits storage, and every claim is taken to be within those limits")
    return evolve(pod, volumes=volumes)


def _note_unmodelled(spec: Field) -> None:
    for key, message in _UNMODELLED.items():
        if spec[key].filled:
            spec[key].unmodelled(message)


def _read_tolerations(spec: Field, owner: Owner) -> tuple[Toleration, ...]:
    tolerations = [read_toleration(item) for item in spec["tolerations"].items()]
    if owner is Owner.DAEMON_SET:
        tolerations += _DAEMON_TOLERATIONS
        if spec["hostNetwork"].flag():
            tolerations.append(_HOST_NETWORK_TOLERATION)
    return tuple(dict.fromkeys(tolerations))


def _read_scheduler(field: Field, default: str) -> str:
    name = field.text() or default
    if name == DEFAULT_SCHEDULER or name in field.report.registry.named(PodScheduler):
        return name
    field.unmodelled(f"the scheduler {quoted(name)} is not modelled, so kube-scheduler stands in for it")
    return DEFAULT_SCHEDULER


def _with_priority(pod: PodSpec, spec: Field, class_name: Field, admission: Admission) -> PodSpec:
    found = admission.priority_class(class_name)
    # A pod in a dump states its priority, which serves when its class was not dumped with it.
    priority = spec["priority"].integer(found.value, least=-LARGEST_INT32 - 1)
    if priority != found.value and not spec.report.partial and class_name.sound:
        spec["priority"].reject("is set by the API server, from the pod's class", "use priorityClassName instead")
    policy = spec["preemptionPolicy"].choice(PREEMPTION_POLICIES, None)
    return evolve(pod, priority=priority, priority_class=found.name, preempts=found.preempts and policy != "Never")


def _with_protection(pod: PodSpec, annotation: Field) -> PodSpec:
    value = annotation.text("false")
    if value in ("true", "false"):
        return evolve(pod, do_not_disrupt=value == "true")
    try:
        return evolve(pod, protected_seconds=parse_duration(value) or None)
    except SpellingError:
        # Karpenter ignores such a value too, unless it is a placeholder that is filled in before Karpenter sees it.
        message = f'{quoted(value)} is neither "true" nor a duration, so it protects nothing'
        annotation.unmodelled(message, withholds=annotation.is_placeholder)
        return pod


def read_annotated_number(annotation: Field, default: int, *, least: int = -LARGEST_INT32 - 1) -> int:
    """Annotations are strings, so a number in one is written in quotes."""
    if not annotation.text():
        return default
    unquoted = YamlNode(annotation.spelling, *annotation.place, plain=True)
    return evolve(annotation, node=unquoted).integer(default, least=least)
