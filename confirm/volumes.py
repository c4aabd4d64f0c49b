"""The real objects behind a volume. The model folds a claim, its class and its PersistentVolume into one row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dovetail.confirm.protocol import Json
from dovetail.controllers.objects.instance_types import InstanceType
from dovetail.controllers.objects.storage import named_volumes
from dovetail.controllers.objects.volumes import Volume, VolumeBinding, VolumeScope, attachment_limit
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.scenarios.manifests.writer import filled, write_expressions

_STORAGE = "storage.k8s.io/v1"


def cluster_name(claim: str) -> str:
    """Each claim has a class, a volume and an attachment of its own, all with this name."""
    return claim.replace("/", ".")


def pod_volumes(pod: PodSpec) -> Iterator[Json]:
    for number, each in enumerate(named_volumes(pod)):
        if each.scope is VolumeScope.POD:
            yield {"name": each.claim, "ephemeral": {"volumeClaimTemplate": {"spec": {}}}}
        else:
            yield {"name": f"volume-{number}", "persistentVolumeClaim": {"claimName": each.claim.rpartition("/")[2]}}


def write_claim(volume: Volume) -> Json:
    name, bound = cluster_name(volume.claim), volume.binding is VolumeBinding.BOUND
    return {
        "apiVersion": "v1",
        "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"} if bound else {}},
        "spec": filled(storageClassName=name, volumeName=name if bound else None),
    }


def behind_claim(volume: Volume) -> Iterator[Json]:
    """Its PersistentVolume, or until it is bound its StorageClass."""
    metadata = {"name": cluster_name(volume.claim)}
    if volume.binding is VolumeBinding.BOUND:
        terms = [{"matchExpressions": write_expressions(term)} for term in volume.topology]
        source = {"csi": {"driver": volume.driver}} if volume.driver else {"local": {"path": "/"}}
        affinity = {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}} if terms else {}
        yield {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": source | affinity}
    else:
        allowed = ([{"key": each.key, "values": list(each.values)} for each in term] for term in volume.topology)
        yield {
            "apiVersion": _STORAGE,
            "kind": "StorageClass",
            "metadata": metadata,
            "provisioner": volume.driver,
            "volumeBindingMode": str(volume.binding),
            "allowedTopologies": [{"matchLabelExpressions": term} for term in allowed],
        }


def write_attachment(claim: str, node: str) -> Json:
    return {"apiVersion": _STORAGE, "spec": {"nodeName": node, "source": {"persistentVolumeName": cluster_name(claim)}}}


def csi_node(name: str, kind: InstanceType, drivers: Iterable[str]) -> Iterator[Json]:
    """It states the node's limits, if it has any."""
    limits = ((driver, attachment_limit(kind, driver)) for driver in sorted(drivers))
    if listed := [{"name": driver, "allocatable": {"count": count}} for driver, count in limits if count is not None]:
        yield {"apiVersion": _STORAGE, "kind": "CSINode", "metadata": {"name": name}, "spec": {"drivers": listed}}
