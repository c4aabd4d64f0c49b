"""Kubernetes' own owners of pods, Argo Rollouts, bare pods, and PodDisruptionBudgets."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable

from dovetail.controllers.objects.labels import selects
from dovetail.controllers.objects.schedulers import PodScheduler
from dovetail.controllers.objects.workloads import Owner, PodDisruptionBudget, PodSpec, Workload
from dovetail.explorer.runtime.kinds import Resource
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.admission import Admission
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.jobs import read_job_policy
from dovetail.scenarios.manifests.owners import has_finished
from dovetail.scenarios.manifests.pods import read_pod
from dovetail.scenarios.manifests.readers import OpenManifest, Reader
from dovetail.scenarios.manifests.selectors import equal_to, read_label_selector, read_labels
from dovetail.scenarios.manifests.shares import read_share
from dovetail.scenarios.manifests.strategies import read_strategy
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.limits import MOST_REPLICAS

OWNERS = {
    kinds.POD: Owner.POD,
    kinds.DEPLOYMENT: Owner.REPLICA_SET,
    kinds.ARGO_ROLLOUT: Owner.REPLICA_SET,
    kinds.REPLICA_SET: Owner.REPLICA_SET,
    kinds.REPLICATION_CONTROLLER: Owner.REPLICA_SET,
    kinds.STATEFUL_SET: Owner.STATEFUL_SET,
    kinds.DAEMON_SET: Owner.DAEMON_SET,
    kinds.JOB: Owner.JOB,
    kinds.CRON_JOB: Owner.JOB,
}

_SET_FIELDS = words("selector template minReadySeconds")
_JOB_FIELDS = words(
    """template selector manualSelector parallelism completions completionMode suspend activeDeadlineSeconds
    backoffLimit backoffLimitPerIndex maxFailedIndexes podFailurePolicy podReplacementPolicy successPolicy managedBy
    ttlSecondsAfterFinished"""
)
_CRON_JOB_FIELDS = words(
    """jobTemplate schedule timeZone suspend concurrencyPolicy startingDeadlineSeconds successfulJobsHistoryLimit
    failedJobsHistoryLimit"""
)
_DEPLOYMENT_FIELDS = _SET_FIELDS | words("replicas strategy revisionHistoryLimit paused progressDeadlineSeconds")
_SPEC_FIELDS = {
    kinds.DEPLOYMENT: _DEPLOYMENT_FIELDS,
    kinds.ARGO_ROLLOUT: _DEPLOYMENT_FIELDS
    | words("workloadRef analysis progressDeadlineAbort restartAt rollbackWindow"),
    kinds.REPLICA_SET: _SET_FIELDS | {"replicas"},
    kinds.REPLICATION_CONTROLLER: _SET_FIELDS | {"replicas"},
    kinds.DAEMON_SET: _SET_FIELDS | words("updateStrategy revisionHistoryLimit"),
    kinds.STATEFUL_SET: _SET_FIELDS
    | words("replicas serviceName podManagementPolicy updateStrategy revisionHistoryLimit ordinals")
    | words("volumeClaimTemplates persistentVolumeClaimRetentionPolicy"),
    kinds.JOB: _JOB_FIELDS,
    kinds.CRON_JOB: _JOB_FIELDS,
}
_REVISION_LABELS = {
    kinds.DEPLOYMENT: "pod-template-hash",
    kinds.ARGO_ROLLOUT: "rollouts-pod-template-hash",
    kinds.STATEFUL_SET: "controller-revision-hash",
    kinds.DAEMON_SET: "controller-revision-hash",
}


def template_of(document: Document, top: Field) -> Field:
    """The map that holds the `metadata` and `spec` of a workload's pods."""
    return top if document.kind is kinds.POD else _owner_spec(document, top)["template"]


def _owner_spec(document: Document, top: Field) -> Field:
    spec = top["spec"].required()
    if document.kind is kinds.CRON_JOB:
        spec = spec.only(_CRON_JOB_FIELDS)["jobTemplate"].required().only(("metadata", "spec"))["spec"].required()
    return spec.only(_SPEC_FIELDS[document.kind])


def read_workload(document: Document, top: Field, admission: Admission) -> Workload:
    name, owner = str(document.identity), OWNERS[document.kind]
    template = template_of(document, top)
    if owner is not Owner.POD:
        template.required().only(("metadata", "spec"))
    added = _added_labels(document, template)
    pod = read_pod(template, admission, workload=name, owner=owner, namespace=document.namespace, added_labels=added)
    if owner is Owner.POD:
        return Workload(name, pod, finished=has_finished(document))
    spec = _owner_spec(document, top)
    if owner is Owner.JOB:
        return _read_job(document, top, spec, pod)
    selector = (
        equal_to(read_labels(spec["selector"]))
        if document.kind is kinds.REPLICATION_CONTROLLER
        else read_label_selector(spec["selector"].required())
    )
    if spec.sound and selector is not None and not selects(selector, pod.labels):
        spec["selector"].reject("does not match the template's labels", "give both the same labels")
    parallel = spec["podManagementPolicy"].choice(("OrderedReady", "Parallel"), None) == "Parallel"
    replicas = spec["replicas"].integer(1, most=MOST_REPLICAS)
    return Workload(
        name,
        pod,
        replicas,
        ordered=owner is Owner.STATEFUL_SET and not parallel,
        first_ordinal=spec["ordinals"]["start"].integer(0) if owner is Owner.STATEFUL_SET else None,
        strategy=read_strategy(document.kind, spec),
        min_ready_seconds=0 if spec["minReadySeconds"].is_placeholder else spec["minReadySeconds"].integer(0),
    )


def _read_job(document: Document, top: Field, spec: Field, pod: PodSpec) -> Workload:
    parallelism = spec["parallelism"].integer(1, most=MOST_REPLICAS)
    suspended = top["spec"]["suspend"].flag() or spec["suspend"].flag()
    return Workload(
        pod.workload,
        pod,
        0 if suspended else min(parallelism, spec["completions"].integer(parallelism)),
        first_ordinal=0 if spec["completionMode"].choice(("NonIndexed", "Indexed"), None) == "Indexed" else None,
        job=read_job_policy(spec),
        finished=has_finished(document),
    )


def template_data(document: Document) -> object:
    """The pod template as plain data, if a change to it makes a new revision. Otherwise None."""
    template = document.root.at("spec", "template") if document.kind in _REVISION_LABELS else None
    return template and template.as_data()


def _added_labels(document: Document, template: Field) -> dict[str, str]:
    if OWNERS[document.kind] is Owner.JOB:
        return dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), document.identity.name)
    label = _REVISION_LABELS.get(document.kind)
    rules = [template["spec"][key].node for key in ("affinity", "topologySpreadConstraints")]
    # A revision label tells the pods of a patched template from the old ones. Only `matchLabelKeys` can care.
    if label and template.node and any(label in str(rule.as_data()) for rule in rules if rule):
        spelled = json.dumps(template.node.as_data(), sort_keys=True)
        return {label: hashlib.sha256(spelled.encode()).hexdigest()[:10]}
    return {}


def read_disruption_budget(document: Document, top: Field) -> PodDisruptionBudget:
    spec = top["spec"].required().only(("selector", "minAvailable", "maxUnavailable", "unhealthyPodEvictionPolicy"))
    if spec["minAvailable"].given and spec["maxUnavailable"].given:
        spec["maxUnavailable"].reject("cannot be combined with minAvailable", "remove one of them")
    selector = read_label_selector(spec["selector"])
    policy = spec["unhealthyPodEvictionPolicy"].choice(("IfHealthyBudget", "AlwaysAllow"), None)
    return PodDisruptionBudget(
        document.name,
        namespace=document.namespace,
        # An empty selector covers every pod in v1, and covered none before.
        selector=selector if document.version == "v1" else selector or None,
        min_available=read_share(spec["minAvailable"]),
        max_unavailable=read_share(spec["maxUnavailable"]),
        always_evicts_unready=policy == "AlwaysAllow",
    )


def _read_and_admit(manifest: OpenManifest) -> Iterable[Resource]:
    spec = manifest["spec"]
    if manifest.document.kind is kinds.ARGO_ROLLOUT and spec["workloadRef"].given and not spec["template"].given:
        spec["workloadRef"]["name"].dangling("Deployment", manifest.defined("Deployment"), "its pods are left out")
        return []
    workload = read_workload(manifest.document, manifest.top, manifest.admission)
    scheduler = manifest.top.report.registry.named(PodScheduler).get(workload.template.scheduler)
    return (
        scheduler.admit(workload, manifest, template_of(manifest.document, manifest.top)) if scheduler else [workload]
    )


WORKLOAD_READER = Reader(tuple(OWNERS), _read_and_admit)
BUDGET_READER = Reader((kinds.DISRUPTION_BUDGET,), lambda each: [read_disruption_budget(each.document, each.top)])
