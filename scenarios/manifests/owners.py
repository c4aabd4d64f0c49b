"""Owner references. A dump holds a Deployment, its ReplicaSets and their pods, or any part of that chain."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dovetail.controllers.objects.registry import built_in
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document, Identity
from dovetail.scenarios.reading.tree import YamlNode

_OWNED_KINDS = (kinds.POD, kinds.REPLICA_SET, kinds.JOB)
_PARENTS_BY_LABEL = {"pod-template-hash": kinds.DEPLOYMENT, "rollouts-pod-template-hash": kinds.ARGO_ROLLOUT}
_REBUILT_KINDS = (*_PARENTS_BY_LABEL.values(), kinds.REPLICA_SET, kinds.STATEFUL_SET, kinds.JOB)
"""Not DaemonSets: the controller replaces each pod's node affinity, so the pods do not say where they would run."""


def owners_of(document: Document) -> list[Identity]:
    """The owners of a pod, ReplicaSet or Job. For a Deployment's pod, the Deployment follows the ReplicaSet."""
    owners = []
    for reference in document.root.items("metadata", "ownerReferences") if document.kind in _OWNED_KINDS else ():
        kind = kinds.kind_of(
            built_in(), reference.spelling("apiVersion").rpartition("/")[0], reference.spelling("kind")
        )
        name = reference.spelling("name")
        owners.append(Identity(kind, document.namespace, name))
        for label, parent in _PARENTS_BY_LABEL.items():
            revision = document.root.spelling("metadata", "labels", label)
            if kind is kinds.REPLICA_SET and revision and name.endswith(f"-{revision}"):
                owners.append(Identity(parent, document.namespace, name.removesuffix(f"-{revision}")))
    return [each for each in owners if each != document.identity]


def needs_no_node(document: Document) -> bool:
    """True of a pod or Job that has finished, and of a static pod, which comes with its node."""
    return has_finished(document) or any(each.kind is kinds.NODE for each in owners_of(document))


def has_finished(document: Document) -> bool:
    if document.kind is kinds.POD:
        return document.root.spelling("status", "phase") in ("Succeeded", "Failed")
    return document.kind is kinds.JOB and any(
        each.spelling("type") in ("Complete", "Failed") and each.spelling("status") == "True"
        for each in document.root.items("status", "conditions")
    )


def absent_owners(documents: Mapping[Identity, Document]) -> dict[Identity, Document]:
    """Rebuild, from their pods, the owners that the input lacks."""
    orphans: dict[Identity, list[Document]] = {}
    for pod in documents.values():
        owners = owners_of(pod) if pod.kind is kinds.POD and not needs_no_node(pod) else []
        if owners and owners[-1].kind in _REBUILT_KINDS and not any(each in documents for each in owners):
            orphans.setdefault(owners[-1], []).append(pod)
    return {owner: _rebuilt(owner, pods) for owner, pods in orphans.items()}


def _rebuilt(owner: Identity, pods: Sequence[Document]) -> Document:
    """The first pod is the template, with the labels that all of them share. Each value keeps its place in that pod."""
    first = pods[0]
    root = first.root
    metadata = root.entries("metadata")
    labels = root.holding(
        {
            key: value
            for key, value in root.entries("metadata", "labels").items()
            if all(pod.root.spelling("metadata", "labels", key) == value.spelling() for pod in pods)
        }
    )
    template = {
        "metadata": root.holding({"labels": labels, "annotations": metadata.get("annotations", root.holding({}))}),
        "spec": root.holding({key: value for key, value in root.entries("spec").items() if key != "nodeName"}),
    }
    size_key = "parallelism" if owner.kind is kinds.JOB else "replicas"
    spec = {
        size_key: YamlNode(str(len(pods)), root.file, root.line, plain=True),
        "selector": labels.under(("matchLabels",)),
        "template": root.holding(template),
    }
    return Document(owner, owner.kind.versions[0], root.holding(spec).under(("spec",)), first.file, first.line)
