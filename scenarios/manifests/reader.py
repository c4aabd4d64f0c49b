"""Turns documents into the model's objects, each by the reader of its kind."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from attrs import frozen

from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.scenario import Manifest
from dovetail.explorer.collector import collector_off
from dovetail.reports.result import Ignored
from dovetail.scenarios.errors import Problem
from dovetail.scenarios.manifests import kinds, node_classes
from dovetail.scenarios.manifests.admission import Admission, read_admission
from dovetail.scenarios.manifests.documents import METADATA_FIELDS, Document, Identity, by_identity
from dovetail.scenarios.manifests.other_kinds import note_other_kind
from dovetail.scenarios.manifests.owners import absent_owners, needs_no_node, owners_of
from dovetail.scenarios.manifests.readers import OpenManifest, reader_of
from dovetail.scenarios.manifests.strategies import referenced_templates
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import printable


@frozen
class Manifests:
    objects: tuple[Manifest, ...]
    """With the objects that they imply."""
    documents: Mapping[Identity, Document]
    """All of them, whether or not they gave an object."""
    origins: Mapping[tuple[type, str], Document]
    unmodelled: tuple[Ignored, ...]
    skipped: Counter[str]
    """How many documents there were of each unrelated kind."""
    admission: Admission

    def origin(self, manifest: Manifest) -> Document | None:
        """The document that an object came from, which can `locate` its fields. None for an implied object."""
        return self.origins.get((type(manifest), manifest.name))


def read_documents(written: Sequence[Document], report: Diagnostics) -> Manifests:
    """Raises `BadInput`, with the problems that `report` has already too."""
    with collector_off():
        documents = by_identity(written, report)
        documents |= absent_owners(documents) | referenced_templates(documents)
        admission = read_admission(documents.values(), report)
        objects = read_all(documents, admission, report)
    report.raise_problems()
    stated = tuple(each for given in objects.values() for each in given)
    return Manifests(
        objects=stated + implied_by(stated),
        documents=documents,
        origins={(type(each), each.name): documents[identity] for identity in objects for each in objects[identity]},
        unmodelled=report.unmodelled,
        skipped=Counter(document.kind.name for document in written if not kinds.is_relevant(document.kind)),
        admission=admission,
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
        if any(each in documents and reader_of(report.registry, each.kind) for each in owners):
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
    reader = reader_of(report.registry, kind)
    if reader is None:
        note_other_kind(document, top)
        return ()
    top.only(("apiVersion", "kind", "metadata", "spec", "status"))["metadata"].only(METADATA_FIELDS)
    return tuple(reader.read(OpenManifest(document, top, admission)))


def implied_by(objects: tuple[Manifest, ...]) -> tuple[Manifest, ...]:
    """The objects that these rely on, and that were not written down."""
    implied = {(type(other).__name__, other.name): other for each in objects for other in each.implies()}
    given = {(type(each).__name__, each.name) for each in objects}
    return tuple(implied[key] for key in sorted(implied.keys() - given))
