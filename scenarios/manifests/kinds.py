"""The kinds of document that matter here. A kind is a group and a name: `Job` alone is two of them."""

from __future__ import annotations

from attrs import frozen


@frozen
class Kind:
    name: str
    group: str
    versions: tuple[str, ...] = ()
    """Empty if any will do."""
    short_names: tuple[str, ...] = ()
    namespaced: bool = True

    @property
    def built_in(self) -> bool:
        return "." not in self.group or self.group.endswith(".k8s.io")

    @property
    def is_node_class(self) -> bool:
        return self.name.endswith("NodeClass") or self.name == "AWSNodeTemplate"

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.versions[0]}".lstrip("/")

    def answers_to(self, spelling: str) -> bool:
        """Whether kubectl takes this for the kind: in any case, plural or short, with or without the group."""
        name, _, group = spelling.lower().partition(".")
        own = self.name.lower()
        groups = ("", self.group, *(f"{version}.{self.group}" for version in self.versions))
        return name in (own, f"{own}s", f"{own}es", *self.short_names) and group in groups


NODE_POOL = Kind("NodePool", "karpenter.sh", ("v1", "v1beta1"), namespaced=False)
PROVISIONER = Kind("Provisioner", "karpenter.sh", ("v1alpha5",), namespaced=False)
NODE_CLAIM = Kind("NodeClaim", "karpenter.sh", namespaced=False)
NODE_OVERLAY = Kind("NodeOverlay", "karpenter.sh", namespaced=False)
CAPACITY_BUFFER = Kind("CapacityBuffer", "autoscaling.x-k8s.io")

NODE = Kind("Node", "", ("v1",), ("no",), namespaced=False)
NAMESPACE = Kind("Namespace", "", ("v1",), ("ns",), namespaced=False)
POD = Kind("Pod", "", ("v1",), ("po",))
REPLICATION_CONTROLLER = Kind("ReplicationController", "", ("v1",), ("rc",))
LIMIT_RANGE = Kind("LimitRange", "", ("v1",), ("limits",))
RESOURCE_QUOTA = Kind("ResourceQuota", "", ("v1",), ("quota",))
DEPLOYMENT = Kind("Deployment", "apps", ("v1",), ("deploy",))
REPLICA_SET = Kind("ReplicaSet", "apps", ("v1",), ("rs",))
STATEFUL_SET = Kind("StatefulSet", "apps", ("v1",), ("sts",))
DAEMON_SET = Kind("DaemonSet", "apps", ("v1",), ("ds",))
JOB = Kind("Job", "batch", ("v1",))
CRON_JOB = Kind("CronJob", "batch", ("v1", "v1beta1"), ("cj",))
AUTOSCALER = Kind("HorizontalPodAutoscaler", "autoscaling", ("v2", "v1", "v2beta1", "v2beta2"), ("hpa",))
DISRUPTION_BUDGET = Kind("PodDisruptionBudget", "policy", ("v1", "v1beta1"), ("pdb",))
PRIORITY_CLASS = Kind("PriorityClass", "scheduling.k8s.io", ("v1",), ("pc",), namespaced=False)

VOLCANO_JOB = Kind("Job", "batch.volcano.sh", ("v1alpha1",), ("vcjob", "vj"))
POD_GROUP = Kind("PodGroup", "scheduling.volcano.sh", ("v1beta1",), ("pg",))
QUEUE = Kind("Queue", "scheduling.volcano.sh", ("v1beta1",), ("q",), namespaced=False)

KNOWN = {
    (kind.group, kind.name): kind
    for kind in (
        *(NODE_POOL, PROVISIONER, NODE_CLAIM, NODE_OVERLAY, CAPACITY_BUFFER),
        *(NODE, NAMESPACE, POD, REPLICATION_CONTROLLER, LIMIT_RANGE, RESOURCE_QUOTA),
        *(DEPLOYMENT, REPLICA_SET, STATEFUL_SET, DAEMON_SET, JOB, CRON_JOB),
        *(AUTOSCALER, DISRUPTION_BUDGET, PRIORITY_CLASS, VOLCANO_JOB, POD_GROUP, QUEUE),
    )
}


def kind_of(group: str, name: str) -> Kind:
    if known := KNOWN.get((group, name)):
        return known
    return Kind(name, group, namespaced=not Kind(name, group).is_node_class)


def is_relevant(kind: Kind) -> bool:
    return (kind.group, kind.name) in KNOWN or kind.is_node_class
