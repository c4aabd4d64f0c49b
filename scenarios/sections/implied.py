"""Objects that need not be written down, and that a scenario may patch or delete all the same."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from dovetail.controllers.objects.registry import Registry
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import DEFAULT_NAMESPACE, Document, Identity
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.tree import YamlNode


def implied_documents(top: Field, documents: Mapping[Identity, Document]) -> dict[Identity, Document]:
    """A bare document for each such object that the scenario changes."""
    implied = list(_implied(top.report.registry, documents))
    return {
        identity: _bare(identity, place)
        for reference, place in _changed(top)
        for identity in implied
        if place and reference.partition("/")[2] == identity.name and identity.kind.answers_to(reference.split("/")[0])
    }


def _implied(registry: Registry, documents: Mapping[Identity, Document]) -> Iterator[Identity]:
    always_there = (
        Identity(each, DEFAULT_NAMESPACE, name) for each in kinds.known_kinds(registry) for name in each.implied
    )
    yield from (each for each in always_there if each not in documents)
    given = {each.name for each in documents if each.kind.is_node_class}
    for pool in (each for each in documents.values() if each.kind is kinds.NODE_POOL):
        group, kind, name = (
            pool.root.spelling("spec", "template", "spec", "nodeClassRef", key) for key in ("group", "kind", "name")
        )
        if name not in given and (named := kinds.kind_of(registry, group, kind)).is_node_class:
            yield Identity(named, DEFAULT_NAMESPACE, name)


def _changed(top: Field) -> Iterator[tuple[str, YamlNode | None]]:
    yield from ((entry.name, entry.node) for entry in top["patches"].entries() if entry.given)
    for event in top["events"].items():
        if event.is_map:
            yield event["delete"].spelling, event.node
            if event["patch"].is_map:
                yield from ((entry.name, entry.node) for entry in event["patch"].entries())


def _bare(identity: Identity, place: YamlNode) -> Document:
    def text(value: str) -> YamlNode:
        return YamlNode(value, place.file, place.line)

    version = identity.kind.versions[0] if identity.kind.versions else "v1"
    root = {
        "apiVersion": text(f"{identity.kind.group}/{version}"),
        "kind": text(identity.kind.name),
        "metadata": text(identity.name).under(("name",)),
    }
    return Document(identity, version, place.holding(root), place.file, place.line)
