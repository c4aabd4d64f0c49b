"""Manifests to apply, as the events of a scenario."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from attrs import evolve, frozen

from dovetail.controllers.objects.registry import Registry
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document, Identity
from dovetail.scenarios.manifests.readers import reader_of
from dovetail.scenarios.reading.fields import words
from dovetail.scenarios.reading.tree import YamlNode

# What the API server fills in, so that a dump has it and a manifest need not. None is a value that varies.
_DEFAULTS: Mapping[str, str | None] = {
    **dict.fromkeys(
        words(
            """imagePullPolicy terminationMessagePath terminationMessagePolicy dnsPolicy restartPolicy serviceAccount
            revisionHistoryLimit progressDeadlineSeconds defaultMode scheme apiVersion timeoutSeconds periodSeconds
            successThreshold failureThreshold volumeMode persistentVolumeClaimRetentionPolicy creationTimestamp status
            kubectl.kubernetes.io/restartedAt"""
        )
    ),
    "terminationGracePeriodSeconds": "30",
    "schedulerName": "default-scheduler",
    "protocol": "TCP",
    "podManagementPolicy": "OrderedReady",
    "type": "RollingUpdate",
    "maxSurge": "25%",
    "maxUnavailable": "25%",
    "partition": "0",
    "expireAfter": "720h",
    "consolidateAfter": "0s",
    "consolidationPolicy": "WhenEmptyOrUnderutilized",
    "nodes": "10%",
}


@frozen
class Edit:
    """One object before and after. None is absent."""

    before: Document | None
    after: Document | None

    @property
    def document(self) -> Document:
        document = self.after or self.before
        assert document is not None
        return document

    @property
    def identity(self) -> Identity:
        return self.document.identity

    @property
    def reference(self) -> str:
        """A name that no other object answers to."""
        kind, identity = self.identity.kind, self.identity
        return f"{kind.name}.{kind.group}".rstrip(".") + f"/{identity.namespace}/{identity.name}"

    @property
    def fields(self) -> tuple[str, ...]:
        """The paths that differ. No value is given, and no annotation is named."""
        if self.before is None or self.after is None:
            return ()
        return tuple(dict.fromkeys(_differences(self.before.root.get("spec"), self.after.root.get("spec"), "spec")))


def edits_of(
    current: Mapping[Identity, Document], applied: Iterable[Document], registry: Registry, *, prune: bool
) -> tuple[list[Edit], list[Document]]:
    """The edits to objects that can change during a run, and the other documents, which count from the start."""

    def is_stored(document: Document) -> bool:
        return document.kind.is_node_class or reader_of(registry, document.kind) is not None

    wanted = {each.identity: each for each in applied}
    edits = []
    for identity, document in wanted.items():
        if is_stored(document):
            before = current.get(identity)
            edits.append(Edit(before, _as_applied(before, document) if before else document))
    gone = (each for each in current.values() if each.identity not in wanted and is_stored(each) and not each.is_dumped)
    edits += [Edit(each, None) for each in gone] if prune else []
    changed = [each for each in edits if each.before is None or each.after is None or each.fields]
    return changed, [each for each in wanted.values() if not is_stored(each)]


def documents_for(current: Iterable[Document], edits: Iterable[Edit]) -> list[Document]:
    """A scenario defines the objects that its events create too."""
    return [*current, *(each.after for each in edits if each.after and each.before is None)]


def events_for(edits: Iterable[Edit]) -> list[dict[str, Any]]:
    edits = list(edits)
    patches = {each.reference: _patch(each.before, each.after) for each in edits if each.before and each.after}
    return [
        *({"apply": each.reference} for each in edits if each.before is None),
        *([{"patch": patches}] if patches else []),
        *({"delete": each.reference} for each in edits if each.after is None),
    ]


def _as_applied(before: Document, after: Document) -> Document:
    """As the API server would store it: what is left out keeps its default, and an autoscaler's replica count stays."""
    old, new = before.root.get("spec"), after.root.get("spec")
    if old is None or new is None:
        return after
    spec = _with_defaults(old, new)
    if after.kind is not kinds.NODE_POOL and (replicas := old.get("replicas")):
        spec = spec.holding({"replicas": replicas, **spec.entries()})
    return evolve(after, root=after.root.holding({**after.root.entries(), "spec": spec}))


def _with_defaults(old: YamlNode, new: YamlNode) -> YamlNode:
    if isinstance(old.content, list) and isinstance(new.content, list) and len(old.content) == len(new.content):
        return new.holding([*map(_with_defaults, old.content, new.content)])
    if not isinstance(old.content, dict) or not isinstance(new.content, dict):
        return new
    defaults = {key: node for key, node in old.content.items() if _is_default(key, node)}
    stated = {key: _with_defaults(old.content.get(key, node), node) for key, node in new.content.items()}
    return new.holding(defaults | stated)


def _is_default(key: str, node: YamlNode) -> bool:
    if key in _DEFAULTS:
        return _DEFAULTS[key] in (None, node.spelling())
    if isinstance(node.content, list):
        return all(_is_default(key, each) for each in node.content)
    return node.is_null or (
        not isinstance(node.content, str) and all(map(_is_default, node.content, node.content.values()))
    )


def _differences(old: YamlNode | None, new: YamlNode | None, path: str) -> Iterator[str]:
    if (old and old.as_data()) == (new and new.as_data()):
        return
    before, after = (each.entries() if each else {} for each in (old, new))
    if not (before and after) or path.endswith(".annotations"):
        yield path
        return
    for key in before | after:
        yield from _differences(before.get(key), after.get(key), f"{path}.{key}")


def _patch(before: Document, after: Document) -> dict[str, Any]:
    """Kubernetes' own kinds merge some lists, and take a directive against that. The others take only nulls."""
    old, new = before.root.get("spec"), after.root.get("spec") or after.root.holding({})
    if after.kind.built_in:
        return {"spec": new.holding({"$patch": YamlNode("replace", new.file, new.line), **new.entries()})}
    return {"spec": _with_nulls(old, new)}


def _with_nulls(old: YamlNode | None, new: YamlNode) -> YamlNode:
    if not isinstance(new.content, dict):
        return new
    before = old.entries() if old else {}
    removed = dict.fromkeys(before, YamlNode("null", new.file, new.line, plain=True))
    return new.holding(removed | {key: _with_nulls(before.get(key), node) for key, node in new.content.items()})
