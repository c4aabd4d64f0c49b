"""How a Deployment, an Argo Rollout, a StatefulSet or a DaemonSet takes up a new pod template."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from attrs import evolve

from dovetail.controllers.objects.workloads import Share, UpdateStrategy, UpdateType
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document, Identity
from dovetail.scenarios.manifests.shares import read_share, write_share
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.tree import YamlNode

_DEFAULT = UpdateStrategy()


def read_strategy(kind: kinds.ManifestKind, spec: Field) -> UpdateStrategy | None:
    if kind is kinds.STATEFUL_SET:
        field = spec["updateStrategy"]
        return UpdateStrategy(
            type=_read_type(field["type"], UpdateType.ON_DELETE),
            partition=field["rollingUpdate"]["partition"].integer(0),
        )
    if kind is kinds.DAEMON_SET:
        field = spec["updateStrategy"]
        unavailable = read_share(field["rollingUpdate"]["maxUnavailable"]) or Share(1)
        return UpdateStrategy(type=_read_type(field["type"], UpdateType.ON_DELETE), max_unavailable=unavailable)
    if kind not in (kinds.DEPLOYMENT, kinds.ARGO_ROLLOUT):
        return None
    rolling = spec["strategy"]["canary" if kind is kinds.ARGO_ROLLOUT else "rollingUpdate"]
    return UpdateStrategy(
        type=_read_type(spec["strategy"]["type"], UpdateType.RECREATE),
        max_surge=read_share(rolling["maxSurge"], capped=False) or _DEFAULT.max_surge,
        max_unavailable=read_share(rolling["maxUnavailable"]) or _DEFAULT.max_unavailable,
        paused=spec["paused"].flag(),
    )


def _read_type(field: Field, other: UpdateType) -> UpdateType:
    return field.choice((_DEFAULT.type, other), _DEFAULT.type) if field.filled else _DEFAULT.type


def write_strategy(kind: kinds.ManifestKind, strategy: UpdateStrategy | None) -> dict[str, Any]:
    if strategy is None or (strategy == _DEFAULT and kind is not kinds.DAEMON_SET):
        return {}
    if kind is kinds.DAEMON_SET:
        rolling = {"maxUnavailable": write_share(strategy.max_unavailable)}
        return {"updateStrategy": {"type": str(strategy.type), "rollingUpdate": rolling}}
    stateful = kind is kinds.STATEFUL_SET
    shares = {"maxSurge": write_share(strategy.max_surge), "maxUnavailable": write_share(strategy.max_unavailable)}
    written: dict[str, Any] = {"type": str(strategy.type)}
    if kind is kinds.ARGO_ROLLOUT:
        written = {"canary": shares}
    elif strategy.type is UpdateType.ROLLING_UPDATE:
        written["rollingUpdate"] = {"partition": strategy.partition} if stateful else shares
    return {"updateStrategy": written} if stateful else {"strategy": written, "paused": strategy.paused}


def note_unmodelled_rollout(document: Document, spec: Field, documents: Mapping[Identity, Document]) -> None:
    """For a workload whose template changes. Until it does, none of this matters."""
    if document.kind is kinds.STATEFUL_SET:
        field = spec["updateStrategy"]["rollingUpdate"]["maxUnavailable"]
        if field.given and field.spelling != "1":
            field.unmodelled("pods are updated one at a time, as when the gate MaxUnavailableStatefulSet is off")
    elif document.kind is kinds.DAEMON_SET:
        field = spec["updateStrategy"]["rollingUpdate"]["maxSurge"]
        if field.given and field.spelling not in ("0", "0%"):
            field.unmodelled("each old daemon is taken to go before its new one is created")
    elif document.kind is kinds.ARGO_ROLLOUT:
        strategy = spec["strategy"]
        for field in (strategy["blueGreen"], *(strategy["canary"][key] for key in ("steps", "trafficRouting"))):
            if field.filled:
                field.unmodelled("the new template is rolled out as by a Deployment, with no pause and no promotion")
    for rollout, source in _references(documents):
        if source.identity == document.identity:
            spec["template"].unmodelled(f"{rollout.identity} refers to this template, and does not take up the change")


def referenced_templates(documents: Mapping[Identity, Document]) -> dict[Identity, Document]:
    """Each Argo Rollout that has a `workloadRef`, with what it takes from there, and the Deployments that it stops."""
    changed: dict[Identity, Document] = {}
    for rollout, source in _references(documents):
        own = rollout.root.get("spec")
        for key in ("selector", "template"):
            if own and not own.get(key) and (taken := (source.root.get("spec") or source.root).get(key)):
                changed[rollout.identity] = _with_field(changed.get(rollout.identity, rollout), key, taken)
        if rollout.root.spelling("spec", "workloadRef", "scaleDown") in ("onsuccess", "progressively"):
            changed[source.identity] = _with_field(
                source, "replicas", YamlNode("0", source.file, source.line, plain=True)
            )
    return changed


def _references(documents: Mapping[Identity, Document]) -> Iterator[tuple[Document, Document]]:
    for rollout in (each for each in documents.values() if each.kind is kinds.ARGO_ROLLOUT):
        kind, name = (rollout.root.spelling("spec", "workloadRef", key) for key in ("kind", "name"))
        for each in (kinds.DEPLOYMENT, kinds.REPLICA_SET):
            if each.name == kind and (source := documents.get(Identity(each, rollout.namespace, name))):
                yield rollout, source


def _with_field(document: Document, key: str, value: YamlNode) -> Document:
    root, spec = document.root, document.root.get("spec")
    if spec is None or not isinstance(root.content, dict) or not isinstance(spec.content, dict):
        return document
    return evolve(document, root=root.holding(root.content | {"spec": spec.holding(spec.content | {key: value})}))
