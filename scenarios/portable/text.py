"""Writing out a scenario that has been read, with its variant, patches and overrides worked in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

import yaml
from attrs import asdict

from dovetail.controllers.objects.instance_types import DOLLAR, InstanceType
from dovetail.controllers.objects.resources import CPU, MEMORY, ONE, Resources
from dovetail.scenarios.catalog.facts import Facts
from dovetail.scenarios.catalog.provider import AwsProvider, InstanceTypes
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.runtime_classes import RUNTIME_CLASS
from dovetail.scenarios.manifests.storage import PERSISTENT_VOLUME, STORAGE_CLASS
from dovetail.scenarios.portable.dumps import has_state, with_state
from dovetail.scenarios.portable.privacy import Censor
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.tree import YamlNode, node_of
from dovetail.scenarios.sections.cluster import Cluster, matching

_Dumper = getattr(yaml, "CDumper", yaml.Dumper)
_WORKED_IN = words("manifests patches replicas variants")
_READ_AT_ADMISSION = (
    kinds.NAMESPACE,
    kinds.PRIORITY_CLASS,
    kinds.LIMIT_RANGE,
    RUNTIME_CLASS,
    STORAGE_CLASS,
    PERSISTENT_VOLUME,
)


def portable_text(
    top: Field,
    cluster: Cluster,
    *,
    karpenter: str,
    switches: Mapping[str, bool | str],
    clock: datetime,
    instance_types: InstanceTypes | None,
) -> str:
    """A scenario file that gives the same model as `top`. `instance_types` are those that came from another file."""
    censor = Censor()
    head = {entry.name: entry.node for entry in top.entries() if entry.node and entry.name not in _WORKED_IN}
    head |= {"karpenter": node_of(karpenter), "behaviors": node_of(dict(switches))}
    if cluster.is_dump:
        head["clock"] = node_of(clock.isoformat())
    if instance_types is not None:
        head["instanceTypes"] = written_types(instance_types)
    if "events" in head and isinstance(events := head["events"].content, list):
        head["events"] = head["events"].holding([_censored_event(event, cluster, censor) for event in events])
    manifests = (
        with_state(censor.manifest(_with_header(document), document.kind), document, cluster)
        for identity, document in cluster.documents.items()
        if cluster.objects[identity] or document.kind in _READ_AT_ADMISSION or has_state(document, cluster)
    )
    return _as_yaml([YamlNode(head, *top.place), *manifests])


def written_types(types: InstanceTypes) -> YamlNode:
    """The value of a scenario's `instanceTypes`."""
    if isinstance(types, AwsProvider):
        return node_of({"ec2": [_condensed(each) for each in types.described]})
    return node_of([_described(each) for each in types])


def _with_header(document: Document) -> YamlNode:
    """An item of a typed list has none of its own, and an owner that was rebuilt from its pods has no metadata."""
    header = {"apiVersion": f"{document.kind.group}/{document.version}".lstrip("/"), "kind": document.kind.name}
    body = {key: node for key, node in document.root.entries().items() if key not in header}
    body.setdefault("metadata", node_of({"name": document.identity.name, "namespace": document.namespace}))
    return document.root.holding({key: node_of(text) for key, text in header.items()} | body)


def _censored_event(event: YamlNode, cluster: Cluster, censor: Censor) -> YamlNode:
    patches = event.get("patch")
    if patches is None or not isinstance(patches.content, dict) or not isinstance(event.content, dict):
        return event
    censored = {
        reference: censor.manifest(patch, _kind_named(reference, cluster))
        for reference, patch in patches.content.items()
    }
    return event.holding(event.content | {"patch": patches.holding(censored)})


def _kind_named(reference: str, cluster: Cluster) -> kinds.ManifestKind:
    """Only a starting node has no document."""
    return next((each.kind for each in matching(reference, cluster.documents)), kinds.NODE)


def _condensed(facts: Facts) -> dict[str, Any]:
    return {key: int(value) if key.endswith("_count") else value for key, value in asdict(facts).items() if value}


def _described(kind: InstanceType) -> dict[str, Any]:
    others = _amounts(kind.capacity, unless={})
    return {
        "name": kind.name,
        "cpu": others.pop(CPU, "0"),
        "memory": others.pop(MEMORY, "0"),
        "price": _decimal(kind.price, DOLLAR),
        "spotPrice": _decimal(kind.spot_price, DOLLAR),
        "labels": dict(kind.labels),
        "resources": others,
        "allocatable": _amounts(kind.allocatable, unless=kind.capacity),
        "actualAllocatable": _amounts(kind.actual_allocatable, unless=kind.allocatable),
    }


def _amounts(resources: Resources, unless: Mapping[str, int]) -> dict[str, str]:
    return {name: _decimal(amount, ONE) for name, amount in resources.items() if amount != unless.get(name)}


def _decimal(amount: int, unit: int) -> str:
    return f"{Decimal(amount) / unit:f}"


def _as_yaml(roots: Sequence[YamlNode]) -> str:
    events: list[yaml.Event] = [yaml.StreamStartEvent()]
    for root in roots:
        events += [yaml.DocumentStartEvent(), *_events(root), yaml.DocumentEndEvent()]
    return str(yaml.emit([*events, yaml.StreamEndEvent()], Dumper=_Dumper, width=120))


def _events(node: YamlNode) -> Iterator[yaml.Event]:
    """Each scalar keeps its spelling and its quotes, since `010` and `"010"` mean different things to kubectl."""
    if isinstance(node.content, dict):
        yield yaml.MappingStartEvent(None, None, implicit=True)
        for key, value in node.content.items():
            yield _scalar(key, plain=key != "<<")
            yield from _events(value)
        yield yaml.MappingEndEvent()
    elif isinstance(node.content, list):
        yield yaml.SequenceStartEvent(None, None, implicit=True)
        for item in node.content:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar("null" if node.is_null else node.content, plain=node.plain)


def _scalar(text: str, *, plain: bool) -> yaml.ScalarEvent:
    return yaml.ScalarEvent(None, None, (True, True), text, style=None if plain else '"')
