"""StorageClasses, PersistentVolumes and claims, and the volumes that a pod has by them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from attrs import evolve

from dovetail.controllers.objects.labels import ZONE, Expression, Operator, Selector
from dovetail.controllers.objects.volumes import DISK_DRIVERS, EBS, AccessMode, Volume, VolumeBinding, VolumeScope
from dovetail.scenarios.manifests.documents import Document, qualified
from dovetail.scenarios.manifests.kinds import ManifestKind
from dovetail.scenarios.manifests.selectors import NODE_OPERATORS, current_name, read_expressions, read_key, read_value
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import quoted

STORAGE_CLASS = ManifestKind("StorageClass", "storage.k8s.io", ("v1", "v1beta1"), ("sc",), namespaced=False)
PERSISTENT_VOLUME = ManifestKind("PersistentVolume", "", ("v1",), ("pv",), namespaced=False)
VOLUME_CLAIM = ManifestKind("PersistentVolumeClaim", "", ("v1",), ("pvc",))
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"

_CLASS_FIELDS = words(
    """apiVersion kind metadata provisioner parameters reclaimPolicy mountOptions allowVolumeExpansion
    volumeBindingMode allowedTopologies"""
)
_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_IN_TREE_PROVISIONERS = {
    "kubernetes.io/aws-ebs": EBS,
    "kubernetes.io/gce-pd": "pd.csi.storage.gke.io",
    "kubernetes.io/azure-disk": "disk.csi.azure.com",
}
_IN_TREE_SOURCES = dict(
    zip(("awsElasticBlockStore", "gcePersistentDisk", "azureDisk"), _IN_TREE_PROVISIONERS.values(), strict=True)
)
_FILE_DRIVERS = words(
    """efs.csi.aws.com s3.csi.aws.com fsx.csi.aws.com fsx.openzfs.csi.aws.com nfs.csi.k8s.io smb.csi.k8s.io
    file.csi.azure.com blob.csi.azure.com kubernetes.io/azure-file filestore.csi.storage.gke.io"""
)
"""Every node can reach the volumes of these."""
_ZONE_KEYS = words("topology.ebs.csi.eks.amazonaws.com/zone topology.gke.io/zone topology.disk.csi.azure.com/zone")
_CLASS_OF_EKS = "gp2"


class Storage:
    """The cluster's storage. A document is read only when a claim leads to it."""

    def __init__(self, documents: Iterable[Document], report: Diagnostics) -> None:
        kept = [each for each in documents if each.kind in (STORAGE_CLASS, PERSISTENT_VOLUME, VOLUME_CLAIM)]
        self._classes, self._volumes, self._claims = (
            {each.name: each.open(report) for each in kept if each.kind == kind}
            for kind in (STORAGE_CLASS, PERSISTENT_VOLUME, VOLUME_CLAIM)
        )
        self._reserved = {
            qualified(reference["namespace"].text("default"), reference["name"].text()): name
            for name, top in self._volumes.items()
            if (reference := top["spec"]["claimRef"]).filled
        }

    def volumes_of(
        self, spec: Field, templates: Iterable[Field], namespace: str, owner: str | None
    ) -> Iterator[Volume]:
        """For a StatefulSet, `owner` is its name and `templates` its `volumeClaimTemplates`, which beat `volumes`."""
        by_name = {each["metadata"]["name"].text(): each for each in templates}
        for name, template in by_name.items():
            yield evolve(self.read_claim(qualified(namespace, f"{name}-{owner}"), template), scope=VolumeScope.REPLICA)
        for field in spec["volumes"].items():
            name = field["name"].text()
            if name in by_name:
                continue
            if field["persistentVolumeClaim"].given:
                yield self._named_claim(field["persistentVolumeClaim"], namespace, owner and f"{name}-{owner}")
            elif field["ephemeral"].given:
                yield self._ephemeral(name, field["ephemeral"])
            for key in filter(lambda key: field[key].given, _IN_TREE_SOURCES):
                field[key].unmodelled("the zone of a disk that has no claim is not known")

    def _named_claim(self, source: Field, namespace: str, stem: str | None) -> Volume:
        name = qualified(namespace, source["claimName"].text())
        if name in self._claims:
            volume = self.read_claim(name, self._claims[name])
        else:
            source.unmodelled(f"the claim {quoted(name)} is not defined here, so it is taken to suit every node")
            volume = Volume(name, driver="", binding=VolumeBinding.BOUND, access=AccessMode.MANY)
        # A StatefulSet that was rebuilt from its pods has the claim of the first in its template.
        if stem and re.fullmatch(rf"{re.escape(stem)}-[0-9]+", source["claimName"].text()):
            return Volume(qualified(namespace, stem), VolumeScope.REPLICA, volume.driver, access=volume.access)
        return volume

    def _ephemeral(self, name: str, source: Field) -> Volume:
        volume = evolve(self.read_claim(name, source["volumeClaimTemplate"]), scope=VolumeScope.POD)
        if volume.binding is not VolumeBinding.IMMEDIATE:
            return volume
        source.unmodelled("its class binds at once, but the volume is taken to be created where the pod runs")
        return evolve(volume, binding=VolumeBinding.WAITS)

    def read_claim(self, name: str, claim: Field) -> Volume:
        """A PersistentVolumeClaim, or a template of one."""
        spec = claim["spec"]
        modes = {each.text() for each in spec["accessModes"].items()}
        access = next(
            (each for each in AccessMode if modes == {each}), AccessMode.MANY if modes else AccessMode.ONE_NODE
        )
        volume = Volume(name, access=access)
        if bound_to := spec["volumeName"].text() or self._reserved.get(name):
            return self._bound(volume, bound_to, spec)
        top = self.class_of(claim)
        wanted = spec["storageClassName"].text()
        if top is not None and top["provisioner"].text() != _NO_PROVISIONER:
            return self._provisioned(volume, top)
        if not spec["storageClassName"].given and top is None:
            return volume
        if len(candidates := self._available(wanted)) == 1:
            return self._bound(volume, candidates[0], spec)
        if candidates or top is not None or not wanted:
            spec.unmodelled("which PersistentVolume it would bind is not modelled; name one in `volumeName`")
        elif wanted != _CLASS_OF_EKS:
            message = f"the StorageClass {quoted(wanted)} is not defined here, so its zones and mode are not known"
            spec["storageClassName"].unmodelled(message)
        return volume

    def class_of(self, claim: Field) -> Field | None:
        """None if the input lacks it. Of several default classes the newest counts, which is taken to be the last."""
        name = claim["spec"]["storageClassName"]
        if name.given:
            return self._classes.get(name.text())
        classes = reversed(self._classes.values())
        return next((top for top in classes if top["metadata"]["annotations"][DEFAULT_CLASS].spelling == "true"), None)

    def _available(self, class_name: str) -> list[str]:
        alike = (name for name, top in self._volumes.items() if top["spec"]["storageClassName"].text() == class_name)
        return [name for name in alike if name not in self._reserved.values()]

    def _provisioned(self, volume: Volume, top: Field) -> Volume:
        provisioner = top.only(_CLASS_FIELDS)["provisioner"].required()
        driver = _IN_TREE_PROVISIONERS.get(provisioner.text(), provisioner.text())
        if driver not in DISK_DRIVERS and driver not in _FILE_DRIVERS:
            provisioner.unmodelled("this driver is not known, so its volumes are taken to suit every node")
        mode = top["volumeBindingMode"].choice((VolumeBinding.IMMEDIATE, VolumeBinding.WAITS), VolumeBinding.IMMEDIATE)
        terms = (term["matchLabelExpressions"].items() for term in top["allowedTopologies"].items())
        topology = tuple(_with_current_keys(map(_read_topology_expression, term)) for term in terms if term)
        binding = mode if driver in DISK_DRIVERS else VolumeBinding.BOUND
        return evolve(volume, driver=driver, topology=topology, binding=binding)

    def _bound(self, volume: Volume, name: str, claim_spec: Field) -> Volume:
        if name not in self._volumes:
            message = f"the PersistentVolume {quoted(name)} is not defined here, so it is taken to suit every node"
            claim_spec["volumeName"].unmodelled(message)
            return evolve(volume, driver="", binding=VolumeBinding.BOUND)
        top = self._volumes[name]
        spec = top["spec"]
        in_tree = (driver for key, driver in _IN_TREE_SOURCES.items() if spec[key].given)
        terms = spec["nodeAffinity"]["required"]["nodeSelectorTerms"].items()
        topology = [_with_current_keys(read_expressions(term["matchExpressions"], NODE_OPERATORS)) for term in terms]
        # Before volumes had a node affinity they had a label, which kube-scheduler still heeds.
        labelled = (each.text() for each in top["metadata"]["labels"].entries() if current_name(each.name) == ZONE)
        by_label = [(Expression(ZONE, Operator.IN, tuple(zones.split("__"))),) for zones in labelled]
        return evolve(
            volume,
            driver=spec["csi"]["driver"].text() or next(in_tree, ""),
            binding=VolumeBinding.BOUND,
            topology=tuple(filter(None, topology)) or tuple(by_label[:1]),
        )


def _read_topology_expression(field: Field) -> Expression:
    return Expression(read_key(field["key"].required()), Operator.IN, tuple(map(read_value, field["values"].items())))


def _with_current_keys(expressions: Iterable[Expression]) -> Selector:
    return tuple(evolve(each, key=ZONE if each.key in _ZONE_KEYS else current_name(each.key)) for each in expressions)
