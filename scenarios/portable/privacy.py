"""Redacts the fields of a manifest that could be confidential and that the model does not read."""

from __future__ import annotations

import json
import re
from collections.abc import Collection

from dovetail.scenarios.manifests.kinds import JOB, POD, ManifestKind
from dovetail.scenarios.manifests.readiness import PROBES
from dovetail.scenarios.manifests.storage import PERSISTENT_VOLUME
from dovetail.scenarios.portable.node_classes import censored_body
from dovetail.scenarios.reading.fields import words
from dovetail.scenarios.reading.tree import YamlNode

_KEPT_AT_THE_TOP = words(
    """apiVersion kind metadata spec value globalDefault preemptionPolicy overhead scheduling provisioner
    volumeBindingMode allowedTopologies"""
)
_HEADER = words("apiVersion kind metadata")
_DISKS = words("awsElasticBlockStore azureDisk gcePersistentDisk")
_CLAIMING = _DISKS | words("persistentVolumeClaim ephemeral")
_KEPT_IN = {
    "metadata": words("name generateName namespace labels annotations $patch"),
    "status": words("phase conditions containerStatuses initContainerStatuses"),
    "conditions": words("type status"),
    "containerStatuses": words("state"),
    "initContainerStatuses": words("state"),
    "state": words("waiting"),
    "waiting": words("reason"),
    "canary": words("maxSurge maxUnavailable"),
    **dict.fromkeys(PROBES, words("initialDelaySeconds")),
    "csi": words("driver"),
    "claimRef": words("name namespace"),
    **dict.fromkeys(_DISKS, words("fsType")),
}
_KEPT_IN_A_SPEC = {PERSISTENT_VOLUME: _DISKS | words("csi claimRef storageClassName nodeAffinity")}
_KEPT_IN_A_CONTAINER = words("name resources ports restartPolicy $patch")
_DROPPED = words(
    """imagePullSecrets hostAliases dnsConfig hostname hostnameOverride subdomain
    securityContext serviceAccount serviceAccountName ephemeralContainers provider plugins extendClusters
    blueGreen analysis"""
)
# Their keys are the user's own, and may be spelled like any field.
_FREE_MAPS = words("labels matchLabels nodeSelector")
_SCHEDULING_ANNOTATION = re.compile(
    r"karpenter\.sh/do-not-disrupt$|(dovetail|(scheduling\.)?volcano\.sh|scheduling\.k8s\.io|controller\.kubernetes\.io)/"
    r"|storageclass\.kubernetes\.io/is-default-class$"
)


class Censor:
    """Redacts manifests, and gives equal values the same numbered stand-in.

    Some values matter only by being equal or not: a new annotation drifts a pool, and a new image makes a revision.
    A digest in place of the number would let a reader confirm a guess.
    """

    def __init__(self) -> None:
        self._stand_ins: dict[str, str] = {}

    def manifest(self, root: YamlNode, kind: ManifestKind) -> YamlNode:
        """A whole object, or a patch to one."""
        kept_at_the_top = _KEPT_AT_THE_TOP | {"status"} if kind in (POD, JOB) else _KEPT_AT_THE_TOP
        censored = self._map(root, _HEADER if kind.is_node_class else kept_at_the_top)
        if kind.is_node_class and isinstance(censored.content, dict):
            return censored.holding(censored.content | censored_body(root, self._hide))
        spec = root.get("spec")
        if kind in _KEPT_IN_A_SPEC and spec and isinstance(censored.content, dict):
            return censored.holding(censored.content | {"spec": self._map(spec, _KEPT_IN_A_SPEC[kind])})
        if kind.kept and spec and isinstance(spec.content, dict) and isinstance(censored.content, dict):
            kept = {key: value for key, value in spec.content.items() if key in kind.kept}
            return censored.holding(censored.content | {"spec": spec.holding(kept)})
        return censored

    def _value(self, key: str, node: YamlNode) -> YamlNode:
        if isinstance(node.content, list):
            items = (item for item in node.content if key != "volumes" or any(map(item.get, _CLAIMING)))
            return node.holding([self._value(key, item) for item in items])
        if isinstance(node.content, str) or key in _FREE_MAPS:
            return node
        if key == "annotations":
            return node.holding(dict(self._annotation(name, value) for name, value in node.content.items()))
        if key in ("containers", "initContainers"):
            return self._container(node)
        if key == "template":
            return self._map(self._marking_what_is_dropped(node), node.content.keys() - _DROPPED)
        return self._map(node, _KEPT_IN.get(key) or node.content.keys() - _DROPPED)

    def _marking_what_is_dropped(self, template: YamlNode) -> YamlNode:
        """A change to a field that is dropped must still start a rollout."""
        given = template.entries("spec")
        if not (dropped := {key: value for key, value in given.items() if key in _DROPPED}):
            return template
        spec = template.holding(given | {"dnsPolicy": self._hide(template.holding(dropped))})
        return template.holding(template.entries() | {"spec": spec})

    def _map(self, node: YamlNode, kept: Collection[str]) -> YamlNode:
        if not isinstance(node.content, dict):
            return node
        return node.holding({key: self._value(key, value) for key, value in node.content.items() if key in kept})

    def _annotation(self, name: str, value: YamlNode) -> tuple[str, YamlNode]:
        if name == "$patch" or _SCHEDULING_ANNOTATION.match(name):
            return name, value
        hidden_name = self._hide(YamlNode(name, value.file, value.line)).spelling()
        return hidden_name, value if value.is_null else self._hide(value)

    def _container(self, node: YamlNode) -> YamlNode:
        fields = node.entries()
        kept = {key: value for key, value in fields.items() if key in _KEPT_IN_A_CONTAINER}
        rest = {key: value for key, value in fields.items() if key not in kept}
        kept |= {key: self._value(key, fields[key]) for key in PROBES if key in fields}
        return node.holding(kept | {"image": self._hide(node.holding(rest))} if rest else kept)

    def _hide(self, node: YamlNode) -> YamlNode:
        spelled = json.dumps(node.as_data(), sort_keys=True)
        stand_in = self._stand_ins.setdefault(spelled, f"hidden-{len(self._stand_ins) + 1}")
        return YamlNode(stand_in, node.file, node.line, plain=True)
