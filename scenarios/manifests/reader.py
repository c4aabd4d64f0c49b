"""Documents to the model's objects. `read_manifests` is the way in for plain manifests."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from attrs import frozen

from dovetail.controllers.objects.pools import NodeClass, NodePool
from dovetail.controllers.objects.scenario import Manifest
from dovetail.controllers.objects.workloads import PodGroup, Queue
from dovetail.explorer.collector import collector_off
from dovetail.scenarios.errors import Problem
from dovetail.scenarios.loaded import Unmodelled
from dovetail.scenarios.manifests import kinds, pools, volcano, workloads
from dovetail.scenarios.manifests.admission import DEFAULT_QUEUE, Admission, read_admission
from dovetail.scenarios.manifests.documents import METADATA_FIELDS, Document, Identity, by_identity
from dovetail.scenarios.manifests.sources import gather
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Report
from dovetail.scenarios.reading.suggestions import printable

_NOT_A_STARTING_NODE = "it is not part of the cluster: a scenario lists its starting nodes under `nodes`"
_UNMODELLED_KINDS = {
    kinds.NODE: _NOT_A_STARTING_NODE,
    kinds.NODE_CLAIM: _NOT_A_STARTING_NODE,
    kinds.NODE_OVERLAY: "overlays are not applied: prices and capacity are those of the instance types",
    kinds.CAPACITY_BUFFER: "capacity buffers are not modelled, so no spare room is launched",
    kinds.AUTOSCALER: "autoscalers are not modelled, so the workload keeps its replica count",
    kinds.LIMIT_RANGE: "its default requests are not added to pods",
    kinds.RESOURCE_QUOTA: "quotas are not enforced, so every replica is created",
}
_READERS: dict[kinds.Kind, Callable[[Document, Field], Manifest]] = {
    kinds.NODE_POOL: pools.read_node_pool,
    kinds.PROVISIONER: pools.read_provisioner,
    kinds.DISRUPTION_BUDGET: workloads.read_disruption_budget,
    kinds.QUEUE: volcano.read_queue,
}
_GIVE_OBJECTS = frozenset((*_READERS, *workloads.OWNERS, kinds.POD_GROUP, kinds.VOLCANO_JOB))


@frozen
class Manifests:
    objects: tuple[Manifest, ...]
    """With the node classes and queues that they imply."""
    documents: Mapping[Identity, Document]
    """All of them, whether or not they gave an object."""
    origins: Mapping[tuple[type, str], Document]
    unmodelled: tuple[Unmodelled, ...]
    skipped: Counter[str]
    """How many documents there were of each unrelated kind."""

    def origin(self, manifest: Manifest) -> Document | None:
        """The document that an object came from, which can `locate` its fields. None for an implied object."""
        return self.origins.get((type(manifest), manifest.name))


def read_manifests(paths: Iterable[Path]) -> Manifests:
    """Read files, folders and `-`. Raises `BadInput` with every problem in them."""
    report = Report(partial=True)
    with collector_off():
        written = gather(paths, report)
        documents = by_identity(written, report)
        objects = read_all(documents, read_admission(documents.values(), report), report)
    report.raise_problems()
    stated = tuple(each for given in objects.values() for each in given)
    return Manifests(
        objects=stated + implied_by(stated),
        documents=documents,
        origins={(type(each), each.name): documents[identity] for identity in objects for each in objects[identity]},
        unmodelled=report.unmodelled,
        skipped=Counter(document.kind.name for document in written if not kinds.is_relevant(document.kind)),
    )


def read_all(
    documents: Mapping[Identity, Document], admission: Admission, report: Report
) -> dict[Identity, tuple[Manifest, ...]]:
    """The objects that each document gives."""
    objects: dict[Identity, tuple[Manifest, ...]] = {}
    makers: dict[tuple[type, str], Document] = {}
    for identity, document in documents.items():
        owned = _has_owner_among(document, documents)
        objects[identity] = () if owned else read_objects(document, admission, report)
        for each in objects[identity]:
            if first := makers.get((type(each), each.name)):
                message = f"the name {printable(each.name)} is already taken at {first.file}:{first.line}"
                report.add(Problem(message, document.file, document.line, "rename one of them"))
            makers[type(each), each.name] = document
    return objects


def _has_owner_among(document: Document, documents: Mapping[Identity, Document]) -> bool:
    """A dump holds a Deployment, its ReplicaSets and their pods. Only the Deployment should count."""
    metadata = document.root.get("metadata")
    references = metadata.get("ownerReferences") if metadata else None
    for reference in references.content if references and isinstance(references.content, list) else ():
        kind = kinds.kind_of(reference.spelling("apiVersion").rpartition("/")[0], reference.spelling("kind"))
        owner = Identity(kind, document.namespace, reference.spelling("name"))
        makes_it = kind in _GIVE_OBJECTS and document.kind in (kinds.POD, kinds.REPLICA_SET, kinds.JOB)
        if makes_it and owner != document.identity and owner in documents:
            return True
    return False


def read_objects(document: Document, admission: Admission, report: Report) -> tuple[Manifest, ...]:
    top, kind = document.open(report), document.kind
    if kind.is_node_class:
        return (pools.read_node_class(document, top),)
    if kind not in _GIVE_OBJECTS:
        _note_unmodelled(document, top)
        return ()
    top.only(("apiVersion", "kind", "metadata", "spec", "status"))["metadata"].only(METADATA_FIELDS)
    if kind in _READERS:
        return (_READERS[kind](document, top),)
    if kind is kinds.POD_GROUP:
        return (volcano.read_pod_group(document, top, admission),)
    if kind is kinds.VOLCANO_JOB:
        return volcano.read_job(document, top, admission)
    workload = workloads.read_workload(document, top, admission)
    return volcano.with_group(workload, document, top, workloads.template_of(document, top), admission)


def _note_unmodelled(document: Document, top: Field) -> None:
    if document.kind in _UNMODELLED_KINDS:
        top["kind"].unmodelled(_UNMODELLED_KINDS[document.kind])
    elif document.kind.name in ("PodGroup", "Rollout", "SparkApplication") or _has_pod_template(document):
        top["kind"].unmodelled(f"this kind, of the group {printable(document.kind.group)}, is not modelled")


def _has_pod_template(document: Document) -> bool:
    node = document.root
    for key in ("spec", "template", "spec", "containers"):
        if (below := node.get(key)) is None:
            return False
        node = below
    return True


def implied_by(objects: tuple[Manifest, ...]) -> tuple[Manifest, ...]:
    """The node classes and queues that these objects rely on, and that need not be written down."""
    classes = {each.template.node_class for each in objects if isinstance(each, NodePool)}
    classes -= {each.name for each in objects if isinstance(each, NodeClass)}
    queues = {name for each in objects if isinstance(each, PodGroup) for name in (each.queue, DEFAULT_QUEUE)}
    queues -= {each.name for each in objects if isinstance(each, Queue)}
    return *map(NodeClass, sorted(classes)), *map(Queue, sorted(queues))
