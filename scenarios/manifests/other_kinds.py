"""Documents that give the model no object, and that could still change what runs in the cluster."""

from __future__ import annotations

from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import printable
from dovetail.scenarios.reading.tree import YamlNode

_RUN_PODS = ("PodGroup", "Rollout", "SparkApplication")


def note_other_kind(document: Document, top: Field) -> None:
    kind, root = document.kind, document.root
    if kind == kinds.VERTICAL_AUTOSCALER and root.spelling("spec", "updatePolicy", "updateMode") == "Off":
        return
    if kind in (kinds.NODE, kinds.NODE_CLAIM) and document.is_dumped:
        return
    if kind.unmodelled:
        top["kind"].unmodelled(kind.unmodelled)
    elif kind.name in _RUN_PODS or (not kind.built_in and _describes_pods(root.get("spec"))):
        top["kind"].unmodelled(f"this kind, of the group {printable(kind.group)}, is not modelled, nor are its pods")


def _describes_pods(spec: YamlNode | None) -> bool:
    """Whether a custom resource looks like one for which an operator runs pods."""
    return spec is not None and (any(spec.spelling(key) for key in ("replicas", "instances")) or _has_pod_fields(spec))


def _has_pod_fields(node: YamlNode) -> bool:
    if isinstance(node.content, str):
        return False
    if isinstance(node.content, list):
        return any(map(_has_pod_fields, node.content))
    return (
        any(isinstance(node.content[key].content, list) for key in node.content.keys() & {"containers", "tolerations"})
        or any(node.spelling("resources", "requests", name) for name in ("cpu", "memory"))
        or any(map(_has_pod_fields, node.content.values()))
    )
