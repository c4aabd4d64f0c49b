"""What a saved scenario keeps of a dump's Nodes, NodeClaims and Pods: only the fields that are read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dovetail.scenarios.dumps.nodes import DEADLINE
from dovetail.scenarios.dumps.pods import REVISION
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.pods import DELETION_COST, DO_NOT_DISRUPT
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.sections.cluster import Cluster

Outline = Mapping[str, Any]
"""For each key that is kept, the outline of its value. None keeps all of it."""


def _whole(keys: str) -> Outline:
    return dict.fromkeys(keys.split())


_METADATA = {
    **_whole("name namespace uid labels finalizers creationTimestamp deletionTimestamp"),
    "annotations": dict.fromkeys((DO_NOT_DISRUPT, DELETION_COST, DEADLINE, REVISION)),
    "ownerReferences": _whole("apiVersion kind name"),
}
_STATUS = {
    **_whole("capacity allocatable providerID nodeName lastPodEventTime phase startTime nominatedNodeName"),
    "conditions": _whole("type status reason lastTransitionTime"),
}
_WAITING = {key: {"state": {"waiting": _whole("reason")}} for key in ("containerStatuses", "initContainerStatuses")}
_OF_A_POD = {"metadata": _METADATA, "status": _STATUS | _WAITING}
_OF_AN_OWNER = {"metadata": _METADATA, "status": {"replicas": None, "conditions": _whole("type status")}}
_OUTLINES: Mapping[kinds.ManifestKind, Outline] = {
    kinds.NODE: {**_OF_A_POD, "spec": _whole("providerID taints unschedulable")},
    kinds.NODE_CLAIM: {**_OF_A_POD, "spec": _whole("requirements resources taints expireAfter terminationGracePeriod")},
    kinds.POD: _OF_A_POD,
    kinds.REPLICA_SET: _OF_AN_OWNER,
    kinds.STATEFUL_SET: {"metadata": _METADATA, "status": _whole("updateRevision")},
    kinds.JOB: _OF_AN_OWNER,
    kinds.CRON_JOB: _OF_AN_OWNER,
}


def has_state(document: Document, cluster: Cluster) -> bool:
    return cluster.is_dump and document.is_dumped and document.kind in _OUTLINES


def with_state(censored: YamlNode, document: Document, cluster: Cluster) -> YamlNode:
    """A censored object, with what the model reads of its state put back."""
    if not has_state(document, cluster):
        return censored
    kept = _cut_to(_OUTLINES[document.kind], document.root)
    return censored.holding(censored.entries() | kept.entries())


def _cut_to(outline: Outline | None, node: YamlNode) -> YamlNode:
    if outline is None or isinstance(node.content, str):
        return node
    if isinstance(node.content, list):
        return node.holding([_cut_to(outline, each) for each in node.content])
    return node.holding({key: _cut_to(outline[key], each) for key, each in node.content.items() if key in outline})
