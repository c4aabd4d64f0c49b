"""Manifests of storage, and of what admission reads."""

from tests.audited import ZONE, document, one_of

EBS = "ebs.csi.aws.com"


def storage_class(*terms, name="disk", mode="WaitForFirstConsumer", provisioner=EBS):
    """Each term is the zones that it allows."""
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": list(zones)}]} for zones in terms]
    fields = {"provisioner": provisioner, "volumeBindingMode": mode, "allowedTopologies": allowed}
    return document("storage.k8s.io/v1", "StorageClass", name, **fields)


def claim(name="data", access="ReadWriteOnce", **spec):
    spec = {"storageClassName": "disk", "accessModes": [access], "resources": {"requests": {"storage": "1Gi"}}} | spec
    return document("v1", "PersistentVolumeClaim", name, spec=spec)


def bound_claim(zone, name="data", access="ReadWriteOnce"):
    """A claim, and its volume."""
    spec = {
        "csi": {"driver": EBS, "volumeHandle": f"vol-{name}"},
        "storageClassName": "disk",
        "accessModes": [access],
        "capacity": {"storage": "1Gi"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [one_of(ZONE, zone)]}]}},
    }
    return claim(name, access, volumeName=name), document("v1", "PersistentVolume", name, spec=spec)


def mounts(*claims):
    return {"volumes": [{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in claims]}


def scratch(*names):
    template = {"volumeClaimTemplate": {"spec": claim()["spec"]}}
    return {"volumes": [{"name": each, "ephemeral": template} for each in names]}


def with_claim_template(stateful_set):
    templates = [{"metadata": {"name": "data"}, "spec": claim()["spec"]}]
    return stateful_set | {"spec": stateful_set["spec"] | {"volumeClaimTemplates": templates}}


def limit_range(kind="Container", **item):
    return document("v1", "LimitRange", "bounds", spec={"limits": [{"type": kind} | item]})


def quota(hard, **spec):
    return document("v1", "ResourceQuota", "team", spec={"hard": hard} | spec)


def runtime_class(**fields):
    return document("node.k8s.io/v1", "RuntimeClass", "kata", handler="kata", **fields)
