"""Recognizing a dump, checking that it is whole, and reading what it says of the cluster as a whole."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from dovetail.controllers.objects.labels import NODE_POOL, ZONE
from dovetail.controllers.objects.workloads import CRITICAL_PRIORITIES
from dovetail.scenarios.errors import Problem
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import DEFAULT_NAMESPACE, KUBECTL_GET, Document, Identity
from dovetail.scenarios.manifests.owners import absent_owners, needs_no_node, owners_of
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.reading.units import SpellingError, parse_time

Documents = Mapping[Identity, Document]

_PAST_TIMES = ("creationTimestamp", "lastPodEventTime", "lastHeartbeatTime", "lastTransitionTime")


def dumped(documents: Documents, kind: kinds.ManifestKind) -> list[Document]:
    """The objects of a kind that came from a cluster."""
    return [each for each in documents.values() if each.kind is kind and each.is_dumped]


def is_dump(documents: Documents) -> bool:
    """Whether the input has a cluster's nodes or, if there are none, the pods that wait for one."""
    pending = (each.root.spelling("status", "phase") == "Pending" for each in dumped(documents, kinds.POD))
    return bool(dumped(documents, kinds.NODE) or dumped(documents, kinds.NODE_CLAIM)) or any(pending)


def conditions_in(top: Field) -> dict[str, Field]:
    return {each["type"].word(): each for each in top["status"]["conditions"].items()}


def has_condition(conditions: Mapping[str, Field], name: str, status: str = "True") -> bool:
    return name in conditions and conditions[name]["status"].word() == status


def zones_in(documents: Documents) -> set[str]:
    machines = (*dumped(documents, kinds.NODE), *dumped(documents, kinds.NODE_CLAIM))
    return {each.root.spelling("metadata", "labels", ZONE) for each in machines} - {""}


def time_of(documents: Documents) -> datetime | None:
    """When the dump was taken, as near as it tells: a kubelet reports at least every five minutes."""
    spellings = set()
    for document in documents.values():
        root = document.root
        holders = (root.get("metadata"), root.get("status"), *root.items("status", "conditions"))
        spellings |= {each.spelling(key) for each in holders if each for key in _PAST_TIMES}
    times = []
    for spelling in spellings:
        with suppress(SpellingError):
            times.append(parse_time(spelling))
    return max(times, default=None)


def left_out_of(documents: Documents) -> dict[Identity, Document]:
    """The owners and PriorityClasses that the dump lacks, and that its pods tell enough about."""
    return absent_owners(documents) | {each.identity: each for each in _priority_classes(documents)}


def _priority_classes(documents: Documents) -> Iterator[Document]:
    for pod in dumped(documents, kinds.POD):
        spec, name = pod.root.get("spec"), pod.root.spelling("spec", "priorityClassName")
        identity = Identity(kinds.PRIORITY_CLASS, DEFAULT_NAMESPACE, name)
        if spec and name and name not in CRITICAL_PRIORITIES and identity not in documents:
            stated = {"value": spec.get("priority"), "preemptionPolicy": spec.get("preemptionPolicy")}
            root = {key: node for key, node in stated.items() if node}
            root["metadata"] = YamlNode(name, pod.file, pod.line).under(("name",))
            yield Document(identity, "v1", spec.holding(root), pod.file, pod.line)


def check_whole(documents: Documents, report: Diagnostics) -> None:
    """Report each object that is cut short, and each kind that the other objects show to be missing."""
    for kind, key in ((kinds.NODE, "allocatable"), (kinds.POD, "phase")):
        for document in dumped(documents, kind):
            if not document.root.at("status", key):
                document.open(report)["status"][key].reject("is missing: is the dump cut off?", f"run: {KUBECTL_GET}")
    present = {each.kind for each in documents}
    witnesses: dict[kinds.ManifestKind, Document] = {}
    for kind, witness in _needs(documents):
        if kind not in present:
            witnesses.setdefault(kind, witness)
    for kind, witness in witnesses.items():
        message = f"the dump has no {kind.name}s, although {witness.identity} needs them"
        report.add(Problem(message, witness.file, witness.line, f"take it with:\n{KUBECTL_GET}"))


def _needs(documents: Documents) -> Iterator[tuple[kinds.ManifestKind, Document]]:
    for node in dumped(documents, kinds.NODE):
        if node.root.spelling("metadata", "labels", NODE_POOL):
            yield from ((kinds.NODE_POOL, node), (kinds.NODE_CLAIM, node))
    for claim in dumped(documents, kinds.NODE_CLAIM):
        yield kinds.NODE_POOL, claim
        if claim.root.spelling("status", "nodeName") and not claim.root.spelling("metadata", "deletionTimestamp"):
            yield kinds.NODE, claim
    for pod in dumped(documents, kinds.POD):
        if pod.root.spelling("spec", "nodeName") and not needs_no_node(pod):
            yield kinds.NODE, pod
        if any(each.kind is kinds.DAEMON_SET for each in owners_of(pod)):
            yield kinds.DAEMON_SET, pod
    for owner in documents.values():
        if any(owner.root.spelling("status", key) not in ("", "0") for key in ("replicas", "numberReady")):
            yield kinds.POD, owner
