"""Pods, what owns them, and what protects them.

An object's name is `name`, or `namespace/name` outside the default namespace. A workload's begins with its kind, as in
`Deployment/web`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import StrEnum

from attrs import evolve, frozen

from dovetail.controllers.objects.jobs import JobPolicy
from dovetail.controllers.objects.labels import (
    PREFER_NO_SCHEDULE,
    ZONE,
    Labels,
    Selector,
    Taint,
    Toleration,
    selects,
    untolerated,
)
from dovetail.controllers.objects.remarks import NONE, Fields, Phrase, routine, yes_or_no
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.volumes import Volume
from dovetail.explorer.runtime.kinds import Resource
from dovetail.explorer.runtime.values import Fixed, FrozenMap

DEFAULT_SCHEDULER = "default-scheduler"

CRITICAL_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}

POD_NAME = "statefulset.kubernetes.io/pod-name"
POD_INDEX = "apps.kubernetes.io/pod-index"
COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"


class Owner(StrEnum):
    POD = "Pod"
    """A bare pod: nothing replaces it."""
    REPLICA_SET = "ReplicaSet"
    """A Deployment, an Argo Rollout, a ReplicaSet or a ReplicationController."""
    STATEFUL_SET = "StatefulSet"
    DAEMON_SET = "DaemonSet"
    JOB = "Job"
    """A batch Job, a CronJob's one Job, or one task of a Volcano Job."""


@frozen(cache_hash=True)
class Preference(Fixed):
    """A preferred node affinity term."""

    weight: int
    selector: Selector


@frozen(cache_hash=True)
class AffinityTerm(Fixed):
    """Pod affinity or anti-affinity: required if it has no `weight`. `namespaces` of None means all of them."""

    topology_key: str
    selector: Selector | None
    namespaces: tuple[str, ...] | None
    weight: int | None = None

    def selects(self, pod: PodSpec) -> bool:
        return (self.namespaces is None or pod.namespace in self.namespaces) and selects(self.selector, pod.labels)


@frozen(cache_hash=True)
class Spread(Fixed):
    """A topology spread constraint: `hard` is DoNotSchedule. It counts pods of its own namespace."""

    topology_key: str
    max_skew: int
    hard: bool
    selector: Selector | None
    min_domains: int | None = None
    honors_node_affinity: bool = True
    honors_node_taints: bool = False


@frozen(cache_hash=True)
class HostPort(Fixed):
    """An empty `address` is every address."""

    port: int
    protocol: str = "TCP"
    address: str = ""

    def collides(self, other: HostPort) -> bool:
        same_address = self.address == other.address or not self.address or not other.address
        return self.port == other.port and self.protocol == other.protocol and same_address


@frozen(cache_hash=True, kw_only=True)
class PodSpec(Fixed):
    """What the replicas of one template share, after the API server's defaults and admission."""

    workload: str
    owner: Owner
    requests: Resources
    """For the whole pod: init containers, sidecars, overhead and one `pods` are counted in."""
    namespace: str = "default"
    labels: Labels = Labels()
    node_selector: Selector = ()
    required_nodes: tuple[Selector, ...] = ()
    """Required node affinity: one of these must match, if there are any."""
    preferred_nodes: tuple[Preference, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    """A DaemonSet's include those that its controller adds."""
    affinity: tuple[AffinityTerm, ...] = ()
    anti_affinity: tuple[AffinityTerm, ...] = ()
    spreads: tuple[Spread, ...] = ()
    host_ports: tuple[HostPort, ...] = ()
    scheduler: str = DEFAULT_SCHEDULER
    priority: int = 0
    priority_class: str = ""
    preempts: bool = True
    group: str | None = None
    """The name of its gang, if its scheduler has gangs."""
    grace_seconds: int = 30
    deletion_cost: int = 0
    do_not_disrupt: bool = False
    protected_seconds: int | None = None
    """The `do-not-disrupt` annotation, when it is a duration."""
    revision: int = 0
    """Which of its workload's templates this is. They are numbered as a scenario's events bring them in."""
    ordinal: int | None = None
    """The index of one pod of a StatefulSet or an Indexed Job. A template has none."""
    ready_seconds: int | None = 0
    """How long it takes to be Ready once it is bound. With None it never is."""
    gated: bool = False
    """It is created with `schedulingGates`."""
    volumes: tuple[Volume, ...] = ()
    """Those that have a claim."""
    charges: FrozenMap[str, Resources] = FrozenMap()
    """What it takes of each quota that covers it."""
    refusal: str | None = None
    """Why admission refuses it, whatever other pods there are."""
    declared_requests: Resources | None = None
    """What a DaemonSet's template asks for, if admission adds to that."""

    @property
    def is_daemon(self) -> bool:
        return self.owner is Owner.DAEMON_SET

    def suits(self, labels: Labels) -> bool:
        """Whether a node's labels meet its node selector and its required node affinity. Upstream: NodeAffinity.

        A term with no expressions had only `matchFields`, and is taken to match.
        """
        by_affinity = not self.required_nodes or any(selects(term, labels) for term in self.required_nodes)
        return by_affinity and selects(self.node_selector, labels)

    def barring_taints(self, taints: Iterable[Taint]) -> list[Taint]:
        """Those that keep it off a node. Upstream: TaintToleration."""
        return [taint for taint in untolerated(taints, self.tolerations) if taint.effect != PREFER_NO_SCHEDULE]

    @property
    def node_expressions(self) -> Selector:
        """Every condition that it puts on a node's labels, required or preferred, and those of its volumes."""
        terms = [self.node_selector, *self.required_nodes, *(each.selector for each in self.preferred_nodes)]
        terms += [term for each in self.volumes for term in each.topology]
        return tuple(expression for term in terms for expression in term)

    @property
    def node_keys(self) -> set[str]:
        """Every label of a node that it reads."""
        topology = (
            *(each.topology_key for each in self.affinity + self.anti_affinity),
            *(each.topology_key for each in self.spreads),
        )
        of_disks = (ZONE for each in self.volumes if each.is_disk)
        return {*topology, *of_disks, *(each.key for each in self.node_expressions)}


@frozen(cache_hash=True)
class Share(Fixed):
    """A count, or a percentage of some total."""

    number: int
    percent: bool = False

    def of(self, total: int) -> int:
        """The count that this stands for. Both PDBs and Karpenter's budgets round up."""
        return -(-self.number * total // 100) if self.percent else self.number

    def rounded_down(self, total: int) -> int:
        return self.number * total // 100 if self.percent else self.number

    def __str__(self) -> str:
        return f"{self.number}%" if self.percent else str(self.number)


class UpdateType(StrEnum):
    ROLLING_UPDATE = "RollingUpdate"
    RECREATE = "Recreate"
    ON_DELETE = "OnDelete"


@frozen(cache_hash=True, kw_only=True)
class UpdateStrategy(Fixed):
    """How a Deployment or a StatefulSet replaces its pods when its template changes."""

    type: UpdateType = UpdateType.ROLLING_UPDATE
    max_surge: Share = Share(25, percent=True)
    max_unavailable: Share = Share(25, percent=True)
    paused: bool = False
    partition: int = 0
    """A StatefulSet leaves this many of its first pods as they are."""

    def surge(self, replicas: int) -> int:
        return self.max_surge.of(replicas) if self.type is UpdateType.ROLLING_UPDATE else 0

    def unavailable(self, replicas: int) -> int:
        """It rounds down, but one pod may go if there is no surge either (`ResolveFenceposts`)."""
        return min(self.max_unavailable.rounded_down(replicas) or int(not self.surge(replicas)), replicas)


@frozen(cache_hash=True)
class Workload(Resource):
    """An owner of pods, or the manifest of a bare pod. A DaemonSet's `replicas` means nothing."""

    template: PodSpec
    replicas: int = 1
    ordered: bool = False
    """A StatefulSet that starts each pod only when those before it are Ready."""
    first_ordinal: int | None = None
    """None if its pods are interchangeable."""
    strategy: UpdateStrategy | None = None
    """None for a kind that gives a new template to new pods only."""
    min_ready_seconds: int = 0
    job: JobPolicy | None = None
    """Of a batch Job."""
    finished: bool = False
    """A bare pod or a Job whose status says that it has ended."""

    def replica(self, index: int) -> PodSpec:
        """The spec of its pod at this place, counting from 0."""
        template = self.template
        if self.first_ordinal is None:
            return template
        ordinal = self.first_ordinal + index
        own = {POD_NAME: f"{self.name.rpartition('/')[2]}-{ordinal}", POD_INDEX: str(ordinal)}
        if template.owner is Owner.JOB:
            own = {COMPLETION_INDEX: str(ordinal)}
        return evolve(template, ordinal=ordinal, labels=Labels({**template.labels, **own}))

    def trace_fields(self) -> Fields:
        return {"replicas": str(self.replicas)}


class Unplaced(StrEnum):
    """The reason that a scheduler gives in `PodScheduled=False`."""

    UNSCHEDULABLE = "Unschedulable"
    SCHEDULABLE = "Schedulable"


@frozen(cache_hash=True)
class Pod(Resource):
    spec: PodSpec
    node: str | None = None
    unplaced: Unplaced | None = None
    nominated: str | None = None
    ready: bool = False
    finished: bool = False
    preempted: bool = False
    """The condition `DisruptionTarget`, as a scheduler writes it on a victim."""
    ungated: bool = False
    """The scheduling gates that it was created with have been lifted."""
    pinned: str | None = None
    """The node that a pending daemon was created for."""
    overdue: bool = False
    """It is still terminating a minute after its grace period ended."""

    @property
    def workload(self) -> str:
        return self.spec.workload

    @property
    def gated(self) -> bool:
        return self.spec.gated and not self.ungated and self.node is None

    @property
    def deletes_gracefully(self) -> bool:
        return self.node is not None and not self.finished

    @property
    def active(self) -> bool:
        return not self.finished and not self.deleting

    def only_ages_into(self, later: object) -> bool:
        return self.deleting and not self.overdue and evolve(self, overdue=True) == later

    def trace_fields(self) -> Fields:
        return {
            "node": self.node or NONE,
            "PodScheduled reason": self.unplaced or NONE,
            "nominated node": self.nominated or NONE,
            "Ready": yes_or_no(self.ready),
            "finished": yes_or_no(self.finished),
            "preempted": yes_or_no(self.preempted),
            **({"gated": "yes"} if self.gated else {}),
            **({"stuck terminating": "yes"} if self.overdue else {}),
        }

    @staticmethod
    def trace_lines(name: str, before: Pod | None, after: Pod | None) -> Iterator[Phrase]:
        if before is None:
            meant = f" for {after.pinned}" if after and after.pinned else ""
            yield (
                routine(f"starts {name} on {after.node}")
                if after and after.node
                else Phrase(f"creates pod {name}{meant}")
            )
        elif after is None and before.deleting:
            yield routine(f"finishes shutting down {name}")
        elif after is None or after.deleting > before.deleting:
            yield Phrase(f"deletes pod {name}")
        elif after.node != before.node:
            yield Phrase(f"binds {name} to {after.node}")
        elif after.nominated != before.nominated:
            yield Phrase(
                f"nominates {name} to {after.nominated}" if after.nominated else f"clears the nomination of {name}"
            )
        elif after.unplaced is not before.unplaced:
            hidden = after.unplaced is Unplaced.SCHEDULABLE
            summary = "marks {} Schedulable, but leaves it unbound" if hidden else "finds no node for {}"
            yield Phrase(summary, subjects=frozenset({name}))
        elif after.preempted > before.preempted:
            yield Phrase(f"marks {name} as a victim of preemption")
        elif after.ready != before.ready:
            yield routine(f"reports {name} {'Ready' if after.ready else 'not Ready'}")


@frozen(cache_hash=True)
class PodDisruptionBudget(Resource):
    namespace: str
    selector: Selector | None
    min_available: Share | None = None
    max_unavailable: Share | None = None
    always_evicts_unready: bool = False

    @property
    def bound_field(self) -> str:
        """The path in its manifest of the field that limits evictions."""
        return "spec.maxUnavailable" if self.min_available is None else "spec.minAvailable"

    @property
    def needs_scale(self) -> bool:
        """Whether it works from the replica counts of its pods' owners."""
        return self.min_available is None or self.min_available.percent

    def covers(self, pod: PodSpec) -> bool:
        return pod.namespace == self.namespace and selects(self.selector, pod.labels)
