"""Documents that give the model no object, and that could still change what runs in the cluster."""

from __future__ import annotations

from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.autoscalers import SCALED_OBJECT
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import printable
from dovetail.scenarios.reading.tree import Node

_NOT_A_STARTING_NODE = "it is not part of the cluster: a scenario lists its starting nodes under `nodes`"
_NOT_SCALED = "autoscalers are not modelled, so the workload keeps its replica count"
_VERTICAL_AUTOSCALER = kinds.kind_of("autoscaling.k8s.io", "VerticalPodAutoscaler")
_UNMODELLED_KINDS = {
    kinds.NODE: _NOT_A_STARTING_NODE,
    kinds.NODE_CLAIM: _NOT_A_STARTING_NODE,
    kinds.NODE_OVERLAY: "overlays are not applied: prices and capacity are those of the instance types",
    kinds.CAPACITY_BUFFER: "capacity buffers are not modelled, so no spare room is launched",
    kinds.AUTOSCALER: _NOT_SCALED,
    SCALED_OBJECT: _NOT_SCALED,
    _VERTICAL_AUTOSCALER: "vertical autoscalers are not modelled, so pods keep the requests of their template",
    kinds.LIMIT_RANGE: "its defaults and bounds are not applied to the pods of its namespace",
    kinds.RESOURCE_QUOTA: "quotas are not enforced, so every replica in its namespace is created",
}
_RUN_PODS = ("PodGroup", "Rollout", "SparkApplication")


def note_other_kind(document: Document, top: Field) -> None:
    kind, root = document.kind, document.root
    if kind == _VERTICAL_AUTOSCALER and root.spelling("spec", "updatePolicy", "updateMode") == "Off":
        return
    if kind in _UNMODELLED_KINDS:
        top["kind"].unmodelled(_UNMODELLED_KINDS[kind])
    elif kind.name in _RUN_PODS or (not kind.built_in and _describes_pods(root.get("spec"))):
        top["kind"].unmodelled(f"this kind, of the group {printable(kind.group)}, is not modelled, nor are its pods")


def _describes_pods(spec: Node | None) -> bool:
    """Whether a custom resource looks like one for which an operator runs pods."""
    return spec is not None and (any(spec.spelling(key) for key in ("replicas", "instances")) or _has_pod_fields(spec))


def _has_pod_fields(node: Node) -> bool:
    if isinstance(node.content, str):
        return False
    if isinstance(node.content, list):
        return any(map(_has_pod_fields, node.content))
    return (
        any(isinstance(node.content[key].content, list) for key in node.content.keys() & {"containers", "tolerations"})
        or any(node.spelling("resources", "requests", name) for name in ("cpu", "memory"))
        or any(map(_has_pod_fields, node.content.values()))
    )
