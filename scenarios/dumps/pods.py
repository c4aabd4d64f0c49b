"""A dump's pods. Each is read as it is, since a webhook or an old ReplicaSet can make it differ from its template."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta

from attrs import evolve

from dovetail.controllers.objects.labels import Labels
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.scenario import Manifest
from dovetail.controllers.objects.workloads import Owner, Pod, PodDisruptionBudget, PodSpec, Unplaced, Workload
from dovetail.scenarios.dumps.documents import Documents, conditions_in, dumped, has_condition
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.admission import Admission
from dovetail.scenarios.manifests.containers import read_requests
from dovetail.scenarios.manifests.documents import Document, Identity
from dovetail.scenarios.manifests.owners import has_finished, needs_no_node, owners_of
from dovetail.scenarios.manifests.placement import REQUIRED
from dovetail.scenarios.manifests.pods import DELETION_COST, DO_NOT_DISRUPT, read_pod
from dovetail.scenarios.manifests.readiness import is_failing
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.reading.units import parse_time

Objects = Mapping[Identity, tuple[Manifest, ...]]

REVISION = "deployment.kubernetes.io/revision"

_ADDED_LABELS = words(
    """pod-template-hash rollouts-pod-template-hash controller-revision-hash pod-template-generation
    statefulset.kubernetes.io/pod-name apps.kubernetes.io/pod-index batch.kubernetes.io/job-completion-index"""
)
_DEFAULT_TOLERATIONS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_READ_IN_A_CONTAINER = words("name resources ports restartPolicy")


def static_requests(documents: Documents, report: Diagnostics) -> dict[str, Resources]:
    """By node, the room that its kubelet's own pods take. They are never moved, so they are no pods of the model."""
    taken: dict[str, Resources] = {}
    for pod in dumped(documents, kinds.POD):
        if any(each.kind is kinds.NODE for each in owners_of(pod)):
            node = pod.root.spelling("spec", "nodeName")
            taken[node] = taken.get(node, Resources()) + read_requests(pod.open(report)["spec"])
    return taken


def as_running(documents: Documents, objects: Objects) -> dict[Identity, tuple[Manifest, ...]]:
    """The objects, less finished pods. A Job wants the pods that it has, as the dump does not tell of more."""
    live = Counter(owner.name for pod in _live_pods(documents) if (owner := _workload_of(pod, documents, objects)))

    def running(each: Manifest, document: Document) -> Manifest:
        is_job = document.kind in (kinds.JOB, kinds.CRON_JOB) and document.is_dumped
        return evolve(each, replicas=live[each.name]) if is_job and isinstance(each, Workload) else each

    return {
        identity: tuple(running(each, documents[identity]) for each in given)
        if identity.kind is kinds.JOB or not needs_no_node(documents[identity])
        else ()
        for identity, given in objects.items()
    }


def read_dumped_pods(
    documents: Documents,
    objects: Objects,
    admission: Admission,
    *,
    nodes: Collection[str],
    clock: datetime,
    report: Diagnostics,
) -> tuple[Pod, ...]:
    specs: dict[tuple[str, bool, str], PodSpec] = {}
    pods, outdated = [], _outdated_revisions(documents)
    for document in (*_live_pods(documents), *_finished_pods_that_hold_a_budget(documents, objects)):
        top, workload = document.open(report), _workload_of(document, documents, objects)
        node = top["spec"]["nodeName"].word() or None
        # A pod whose node has just gone is about to be collected.
        if workload is None or (node and node not in nodes):
            continue
        spec = workload.template
        if spec.owner is not Owner.POD:
            shared = _shared_by_replicas(document.root, spec)
            is_old = _is_outdated(document, documents, outdated)
            key = (workload.name, is_old, repr(shared.as_data()))
            if key not in specs:
                specs[key] = evolve(_own_spec(evolve(top, node=shared), spec, admission), revision=-is_old)
            spec = _as_replica(specs[key], workload, top)
        pods.append(_pod(document.name, top, _at(clock, spec, top), node, clock))
    return tuple(pods)


def _live_pods(documents: Documents) -> list[Document]:
    return [each for each in dumped(documents, kinds.POD) if not needs_no_node(each)]


def _finished_pods_that_hold_a_budget(documents: Documents, objects: Objects) -> Iterator[Document]:
    """Those of a Job, under a PDB that needs a replica count. No other finished pod plays any part."""
    given = (each for of_one in objects.values() for each in of_one)
    budgets = [each for each in given if isinstance(each, PodDisruptionBudget) and each.needs_scale]
    for pod in filter(has_finished, dumped(documents, kinds.POD)):
        job = _workload_of(pod, documents, objects)
        if job and job.template.owner is Owner.JOB and any(each.covers(job.template) for each in budgets):
            yield pod


def _outdated_revisions(documents: Documents) -> set[Identity]:
    """The ReplicaSets that have a newer one under the same Deployment."""
    numbered: defaultdict[Identity, dict[Identity, int]] = defaultdict(dict)
    for each in dumped(documents, kinds.REPLICA_SET):
        number = each.root.spelling("metadata", "annotations", REVISION)
        for owner in owners_of(each) if number.isdecimal() else ():
            numbered[owner][each.identity] = int(number)
    return {name for own in numbered.values() for name, number in own.items() if number < max(own.values())}


def _is_outdated(pod: Document, documents: Documents, outdated: set[Identity]) -> bool:
    """Whether a rollout that is under way will replace it."""
    owners = owners_of(pod)
    stateful_sets = (documents[each].root for each in owners if each.kind is kinds.STATEFUL_SET and each in documents)
    own = pod.root.spelling("metadata", "labels", "controller-revision-hash")
    return not outdated.isdisjoint(owners) or any(
        own and each.spelling("status", "updateRevision") not in ("", own) for each in stateful_sets
    )


def _workload_of(pod: Document, documents: Documents, objects: Objects) -> Workload | None:
    """The nearest of the pod and its owners that the model has. Of a Job's tasks, the one that the pod is named for."""
    chain = [pod.identity]
    for identity in chain:
        if workloads := [each for each in objects.get(identity, ()) if isinstance(each, Workload)]:
            return max(workloads, key=lambda each: pod.name.startswith(each.name.partition("/")[2] + "-"))
        if identity in documents:
            chain += [each for each in owners_of(documents[identity]) if each not in chain]
    return None


def _shared_by_replicas(root: YamlNode, template: PodSpec) -> YamlNode:
    """The pod as a template: without what its owner, admission and the scheduler give to each replica."""
    spec = root.entries("spec")
    for key in ("nodeName", "hostname", *(["affinity"] if template.is_daemon else [])):
        spec.pop(key, None)
    for key, listed in spec.items():
        if isinstance(listed.content, list):
            spec[key] = listed.holding([kept for each in listed.content if (kept := _shared_item(key, each))])
    labels = {key: each for key, each in root.entries("metadata", "labels").items() if key not in _ADDED_LABELS}
    labels |= {k: YamlNode(text, root.file, root.line) for k, text in template.labels.items() if k in _ADDED_LABELS}
    annotations = root.entries("metadata", "annotations")
    notes = {key: each for key, each in annotations.items() if key in (DO_NOT_DISRUPT, DELETION_COST)}
    metadata = {"labels": root.holding(labels), "annotations": root.holding(notes)}
    return root.holding({"metadata": root.holding(metadata), "spec": root.holding(spec)})


def _shared_item(key: str, item: YamlNode) -> YamlNode | None:
    if key in ("containers", "initContainers") and isinstance(item.content, dict):
        return item.holding({name: each for name, each in item.content.items() if name in _READ_IN_A_CONTAINER})
    is_default = item.spelling("key") in _DEFAULT_TOLERATIONS and item.spelling("tolerationSeconds") == "300"
    return None if is_default or (key == "volumes" and item.get("projected")) else item


def _own_spec(top: Field, template: PodSpec, admission: Admission) -> PodSpec:
    """The template itself, if the pod differs from it in nothing that the model reads."""
    aside = Diagnostics(partial=True, registry=top.report.registry)
    own = read_pod(
        evolve(top, report=aside),
        admission,
        workload=template.workload,
        owner=template.owner,
        namespace=template.namespace,
    )
    with top.report.collecting():
        aside.raise_problems()
    if template.is_daemon:
        # Its controller has replaced its affinity with the name of its node.
        return evolve(template, requests=own.requests, do_not_disrupt=own.do_not_disrupt)
    own = evolve(
        own,
        group=template.group,
        labels=Labels({**template.labels, **own.labels}),
        ready_seconds=template.ready_seconds,
    )
    for each in aside.unmodelled if own != template else ():
        top.report.warn(each)
    return own


def _as_replica(shared: PodSpec, workload: Workload, top: Field) -> PodSpec:
    """With what is the pod's own: its health, and the ordinal in its name."""
    spec = evolve(shared, ready_seconds=None) if is_failing(top) else shared
    suffix = "" if spec.owner is Owner.STATEFUL_SET else "-[a-z0-9]{5}"
    numbered = re.fullmatch(f".*-([0-9]{{1,9}}){suffix}", top["metadata"]["name"].word())
    if workload.first_ordinal is None or numbered is None:
        return spec
    return evolve(workload, template=spec).replica(int(numbered[1]) - workload.first_ordinal)


def _at(clock: datetime, spec: PodSpec, top: Field) -> PodSpec:
    """Without a timed `do-not-disrupt` that has run out."""
    started = top["status"]["startTime"].parsed(parse_time, None) if spec.protected_seconds else None
    outlived = started and (clock - started).total_seconds() >= (spec.protected_seconds or 0)
    return evolve(spec, protected_seconds=None) if outlived else spec


def _pinned_to(daemon: Field) -> str | None:
    """The node for which a DaemonSet made this pod."""
    required = daemon["spec"]["affinity"]["nodeAffinity"][REQUIRED]
    fields = (each for term in required["nodeSelectorTerms"].items() for each in term["matchFields"].items())
    return next((name.word() for each in fields for name in each["values"].items()), None)


def _pod(name: str, top: Field, spec: PodSpec, node: str | None, clock: datetime) -> Pod:
    conditions = conditions_in(top)
    refused = node is None and has_condition(conditions, "PodScheduled", "False")
    reason = conditions["PodScheduled"]["reason"].word() if refused else ""
    deadline = top["metadata"]["deletionTimestamp"].parsed(parse_time, None)
    return Pod(
        name,
        spec,
        node=node,
        unplaced=next((each for each in Unplaced if each == reason), None),
        nominated=None if node else top["status"]["nominatedNodeName"].word() or None,
        pinned=_pinned_to(top) if spec.is_daemon and node is None else None,
        ready=has_condition(conditions, "Ready"),
        finished=top["status"]["phase"].word() in ("Succeeded", "Failed"),
        deleting=deadline is not None,
        overdue=deadline is not None and clock > deadline + timedelta(minutes=1),
    )
