"""The sizes between which a HorizontalPodAutoscaler, or KEDA's ScaledObject, keeps a workload."""

from __future__ import annotations

from attrs import frozen

from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document, qualified
from dovetail.scenarios.reading.limits import MOST_REPLICAS
from dovetail.scenarios.reading.report import Diagnostics

SCALED_OBJECT = kinds.ManifestKind("ScaledObject", "keda.sh", known=False, unmodelled=kinds.NOT_SCALED)
_KEDA_DEFAULT_MOST = 100


@frozen
class Autoscaler:
    document: Document
    workload: str
    """As the model names it."""
    least: int
    most: int | None
    """None for a placeholder."""
    most_key: str
    """The field of its spec that holds `most`."""


def read_autoscaler(document: Document, report: Diagnostics) -> Autoscaler | None:
    """None for a document of any other kind."""
    if document.kind not in (kinds.AUTOSCALER, SCALED_OBJECT):
        return None
    spec = document.open(report)["spec"].required()
    target = spec["scaleTargetRef"].required()
    if document.kind == SCALED_OBJECT:
        least, most = spec["minReplicaCount"], spec["maxReplicaCount"]
        smallest, largest = least.integer(0), most.integer(None if most.given else _KEDA_DEFAULT_MOST)
    else:
        spec.only(
            ("scaleTargetRef", "minReplicas", "maxReplicas", "metrics", "behavior", "targetCPUUtilizationPercentage")
        )
        target["kind"].required()
        least, most = spec["minReplicas"], spec["maxReplicas"].required()
        smallest, largest = least.integer(1), most.integer(None, least=1)
    if largest is not None and smallest > largest:
        most.must_be(f"at least {least.name}, {smallest}")
    workload = f"{target['kind'].text('Deployment')}/{qualified(document.namespace, target['name'].required().text())}"
    return Autoscaler(
        document, workload, min(smallest, MOST_REPLICAS), largest and min(largest, MOST_REPLICAS), most.name
    )
