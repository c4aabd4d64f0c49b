"""The kinds of document that matter here. A kind is a group and a name: `Job` alone is two of them."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import evolve, frozen

from dovetail.controllers.objects.registry import Declaration, Registry


@frozen(eq=False)
class ManifestKind(Declaration):
    name: str
    group: str
    versions: tuple[str, ...] = ()
    """Empty if any will do."""
    short_names: tuple[str, ...] = ()
    namespaced: bool = True
    replicas: str | None = None
    """The dotted path that `scale` sets. `[]` stands for the only item of a list."""
    implied: tuple[str, ...] = ()
    """The names of objects that exist without being written down."""
    kept: frozenset[str] = frozenset()
    """Keys of `spec` that a saved report must hold just as they were written."""
    unmodelled: str | None = None
    """What the model misses by having no reader for it."""
    known: bool = True
    """If not, its documents are not checked, and no scenario can name one."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ManifestKind) and (self.name, self.group) == (other.name, other.group)

    def __hash__(self) -> int:
        return hash((self.name, self.group))

    def claims(self) -> Iterable[str]:
        return [] if self.unmodelled else [f"kind {self.name}.{self.group}".rstrip(".")]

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


_NOT_A_STARTING_NODE = "it has no status, so it is not part of the cluster: list starting nodes under `nodes`"
NOT_SCALED = "autoscalers are not modelled, so the workload keeps its replica count"

NODE_POOL = ManifestKind("NodePool", "karpenter.sh", ("v1", "v1beta1"), namespaced=False, replicas="spec.replicas")
PROVISIONER = ManifestKind("Provisioner", "karpenter.sh", ("v1alpha5",), namespaced=False)
NODE_CLAIM = ManifestKind("NodeClaim", "karpenter.sh", namespaced=False, unmodelled=_NOT_A_STARTING_NODE)
NODE_OVERLAY = ManifestKind(
    "NodeOverlay",
    "karpenter.sh",
    namespaced=False,
    unmodelled="overlays are not applied: prices and capacity are those of the instance types",
)
CAPACITY_BUFFER = ManifestKind(
    "CapacityBuffer",
    "autoscaling.x-k8s.io",
    unmodelled="capacity buffers are not modelled, so no spare room is launched",
)

NODE = ManifestKind("Node", "", ("v1",), ("no",), namespaced=False, unmodelled=_NOT_A_STARTING_NODE)
NAMESPACE = ManifestKind("Namespace", "", ("v1",), ("ns",), namespaced=False)
POD = ManifestKind("Pod", "", ("v1",), ("po",))
REPLICATION_CONTROLLER = ManifestKind("ReplicationController", "", ("v1",), ("rc",), replicas="spec.replicas")
LIMIT_RANGE = ManifestKind("LimitRange", "", ("v1",), ("limits",))
RESOURCE_QUOTA = ManifestKind("ResourceQuota", "", ("v1",), ("quota",))
DEPLOYMENT = ManifestKind("Deployment", "apps", ("v1",), ("deploy",), replicas="spec.replicas")
REPLICA_SET = ManifestKind("ReplicaSet", "apps", ("v1",), ("rs",), replicas="spec.replicas")
STATEFUL_SET = ManifestKind("StatefulSet", "apps", ("v1",), ("sts",), replicas="spec.replicas")
DAEMON_SET = ManifestKind("DaemonSet", "apps", ("v1",), ("ds",))
ARGO_ROLLOUT = ManifestKind("Rollout", "argoproj.io", ("v1alpha1",), ("ro",), replicas="spec.replicas")
JOB = ManifestKind("Job", "batch", ("v1",))
CRON_JOB = ManifestKind("CronJob", "batch", ("v1", "v1beta1"), ("cj",))
AUTOSCALER = ManifestKind(
    "HorizontalPodAutoscaler", "autoscaling", ("v2", "v1", "v2beta1", "v2beta2"), ("hpa",), unmodelled=NOT_SCALED
)
DISRUPTION_BUDGET = ManifestKind("PodDisruptionBudget", "policy", ("v1", "v1beta1"), ("pdb",))
PRIORITY_CLASS = ManifestKind("PriorityClass", "scheduling.k8s.io", ("v1",), ("pc",), namespaced=False)


VERTICAL_AUTOSCALER = ManifestKind(
    "VerticalPodAutoscaler",
    "autoscaling.k8s.io",
    known=False,
    unmodelled="vertical autoscalers are not modelled, so pods keep the requests of their template",
)


def known_kinds(registry: Registry) -> list[ManifestKind]:
    return [each for each in registry.all(ManifestKind) if each.known]


def kind_of(registry: Registry, group: str, name: str) -> ManifestKind:
    """A plug-in's kind comes before a built-in one that is not modelled."""
    declared = (each for each in reversed(registry.all(ManifestKind)) if each.name == name and each.group == group)
    other = ManifestKind(name, group, known=False)
    return next(declared, None) or (evolve(other, namespaced=False) if other.is_node_class else other)


def is_relevant(kind: ManifestKind) -> bool:
    return kind.known or kind.is_node_class
