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
from dovetail.scenarios.manifests import kinds, node_classes, pools, volcano, workloads
from dovetail.scenarios.manifests.admission import DEFAULT_QUEUE, Admission, read_admission
from dovetail.scenarios.manifests.documents import METADATA_FIELDS, Document, Identity, by_identity
from dovetail.scenarios.manifests.other_kinds import note_other_kind
from dovetail.scenarios.manifests.owners import absent_owners, needs_no_node, owners_of
from dovetail.scenarios.manifests.sources import gather
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import printable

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
    passed_over: tuple[str, ...]
    """The files in a folder that hold no manifest."""

    def origin(self, manifest: Manifest) -> Document | None:
        """The document that an object came from, which can `locate` its fields. None for an implied object."""
        return self.origins.get((type(manifest), manifest.name))


def read_manifests(paths: Iterable[Path]) -> Manifests:
    """Read files, folders and `-`. Raises `BadInput` with every problem in them."""
    report = Diagnostics(partial=True)
    with collector_off():
        written = gather(paths, report)
        documents = by_identity(written, report)
        documents |= absent_owners(documents)
        objects = read_all(documents, read_admission(documents.values(), report), report)
    report.raise_problems()
    stated = tuple(each for given in objects.values() for each in given)
    return Manifests(
        objects=stated + implied_by(stated),
        documents=documents,
        origins={(type(each), each.name): documents[identity] for identity in objects for each in objects[identity]},
        unmodelled=report.unmodelled,
        passed_over=tuple(report.passed_over),
        skipped=Counter(document.kind.name for document in written if not kinds.is_relevant(document.kind)),
    )


def read_all(
    documents: Mapping[Identity, Document], admission: Admission, report: Diagnostics
) -> dict[Identity, tuple[Manifest, ...]]:
    """The objects that each document gives. One whose owner is also given is left to that owner."""
    objects: dict[Identity, tuple[Manifest, ...]] = {}
    makers: dict[tuple[type, str], Document] = {}
    classes = node_classes.node_classes_in(documents.values())
    for identity, document in documents.items():
        owners = owners_of(document)
        if any(each.kind in _GIVE_OBJECTS and each in documents for each in owners):
            objects[identity] = ()
            continue
        objects[identity] = read_objects(document, admission, report)
        if owners and document.kind is kinds.POD and not needs_no_node(document):
            message = f"its owner, {printable(str(owners[-1]))}, is absent or not modelled, so nothing replaces the pod"
            document.open(report)["metadata"]["ownerReferences"].unmodelled(message)
        for each in objects[identity]:
            if isinstance(each, NodePool):
                node_classes.note_class_reference(each, node_classes.class_reference(document, report), classes)
            if first := makers.get((type(each), each.name)):
                message = f"the name {printable(each.name)} is already taken at {first.file}:{first.line}"
                report.add(Problem(message, document.file, document.line, "rename one of them"))
            makers[type(each), each.name] = document
    return objects


def read_objects(document: Document, admission: Admission, report: Diagnostics) -> tuple[Manifest, ...]:
    top, kind = document.open(report), document.kind
    if kind.is_node_class:
        return (node_classes.read_node_class(document, top),)
    if kind not in _GIVE_OBJECTS:
        note_other_kind(document, top)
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


def implied_by(objects: tuple[Manifest, ...]) -> tuple[Manifest, ...]:
    """The node classes and queues that these objects rely on, and that need not be written down."""
    classes = {each.template.node_class for each in objects if isinstance(each, NodePool)}
    classes -= {each.name for each in objects if isinstance(each, NodeClass)}
    queues = {name for each in objects if isinstance(each, PodGroup) for name in (each.queue, DEFAULT_QUEUE)}
    queues -= {each.name for each in objects if isinstance(each, Queue)}
    return *map(NodeClass, sorted(classes)), *map(Queue, sorted(queues))
