"""The three objects of one machine: its NodeClaim, its cloud instance and its Node.

An instance's name is its provider ID, and its Node has that name too. So has its claim, unless it was launched twice.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum

from attrs import evolve, frozen

from dovetail.controllers.objects.instance_types import InstanceType, LaunchRequest
from dovetail.controllers.objects.labels import (
    DISRUPTED,
    HOSTNAME,
    INITIALIZED,
    NOT_READY,
    REGISTERED,
    Labels,
    Taint,
)
from dovetail.controllers.objects.node_classes import Revision
from dovetail.controllers.objects.pools import NodeTemplate
from dovetail.controllers.objects.remarks import NONE, Fields, Phrase, listed, routine, yes_or_no
from dovetail.explorer.runtime.kinds import Resource
from dovetail.explorer.runtime.values import Fixed


@frozen(cache_hash=True, kw_only=True)
class Machine(Fixed):
    """What was launched."""

    pool: str | None
    type: InstanceType
    zone: str
    capacity_type: str
    labels: Labels
    """Every label but the hostname."""
    lacks: frozenset[str] = frozenset()
    """The resources that its claim requests and that its kubelet never reports."""

    @property
    def price(self) -> int:
        return self.type.price_as(self.capacity_type)

    def labels_as(self, hostname: str | None, *, registered: bool = False, initialized: bool = False) -> Labels:
        added = {HOSTNAME: hostname, REGISTERED: registered and "true", INITIALIZED: initialized and "true"}
        return Labels({**self.labels, **{key: value for key, value in added.items() if value}})


class Condition(StrEnum):
    LAUNCHED = "Launched"
    REGISTERED = "Registered"
    INITIALIZED = "Initialized"
    DRIFTED = "Drifted"
    CONSOLIDATABLE = "Consolidatable"
    DISRUPTION_REASON = "DisruptionReason"
    DRAINING = "Draining"
    """`Drained=Unknown`."""
    INSTANCE_TERMINATING = "InstanceTerminating"


@frozen(cache_hash=True)
class NodeClaim(Resource):
    pool: str
    template: NodeTemplate
    request: LaunchRequest | None = None
    """Dropped at launch: nothing reads it again, and claims that launched alike become interchangeable."""
    provider_id: str | None = None
    machine: Machine | None = None
    conditions: frozenset[Condition] = frozenset()
    """Those that are True. They are one list upstream, so a patch replaces them all."""
    drift_rank: int | None = None
    """For a claim that is Drifted at the start: the lower, the longer it has been so. None once it is deleting."""
    quiet: bool = False
    """`consolidateAfter` has passed since `lastPodEventTime`, or since it was initialized. It stands for both times."""
    has_deadline: bool = False
    """The annotation that `terminationGracePeriod` puts on a deleting claim."""

    def has(self, condition: Condition) -> bool:
        return condition in self.conditions

    def only_ages_into(self, later: object) -> bool:
        return not self.quiet and evolve(self, quiet=True) == later

    def without_dead_fields(self) -> NodeClaim:
        """Only candidates are ranked, a deleting claim is never one again, and no controller writes the rank."""
        return evolve(self, drift_rank=None) if self.deleting and self.drift_rank is not None else self

    def trace_fields(self) -> Fields:
        return {
            "instance": self.provider_id or NONE,
            **{f"marked {condition}": "yes" for condition in sorted(self.conditions)},
            "past consolidateAfter": yes_or_no(self.quiet),
            "under a drain deadline": yes_or_no(self.has_deadline),
        }

    @staticmethod
    def trace_lines(name: str, before: NodeClaim | None, after: NodeClaim | None) -> Iterator[Phrase]:
        if before is None:
            yield Phrase(f"creates NodeClaim {name}")
        elif after is None and before.deleting:
            yield Phrase(f"removes the finalizer from NodeClaim {name}", "now it is gone")
        elif after is None or after.deleting > before.deleting:
            yield Phrase(f"deletes NodeClaim {name}")
        elif gained := after.conditions - before.conditions:
            is_adjective = Condition.DISRUPTION_REASON not in gained
            summary = (
                f"marks NodeClaim {name} {listed(gained)}"
                if is_adjective
                else f"sets {listed(gained)} on NodeClaim {name}"
            )
            lost = before.conditions - after.conditions - {Condition.DRAINING}
            yield (
                Phrase(summary, f"this erases {listed(lost)}")
                if lost
                else Phrase(summary, None, Condition.DRIFTED not in gained)
            )
        elif lost := before.conditions - after.conditions:
            yield routine(f"clears {listed(lost)} on NodeClaim {name}")
        elif after.quiet != before.quiet:
            yield routine(f"runs out for {name}" if after.quiet else f"records a pod event on {name}")
        elif after.has_deadline > before.has_deadline:
            yield routine(f"sets a deadline for draining {name}", "it has a terminationGracePeriod")
        elif after.finalizer > before.finalizer:
            yield routine(f"adds its finalizer to NodeClaim {name}")


@frozen(cache_hash=True)
class Node(Resource):
    machine: Machine
    taints: frozenset[Taint] = frozenset()
    ready: bool = False
    registered: bool = False
    initialized: bool = False
    do_not_disrupt: bool = False
    excluded_from_balancers: bool = False
    """It has the label that termination sets. The model sets that only if `Scenario.may_block_patches`."""

    @property
    def labels(self) -> Labels:
        return self.machine.labels_as(self.name, registered=self.registered, initialized=self.initialized)

    def trace_fields(self) -> Fields:
        return {
            "Ready": yes_or_no(self.ready),
            "registered": yes_or_no(self.registered),
            "initialized": yes_or_no(self.initialized),
            **{f"tainted {key}": "yes" for key in sorted(taint.key for taint in self.taints)},
        }

    @staticmethod
    def trace_lines(name: str, before: Node | None, after: Node | None) -> Iterator[Phrase]:
        if before is None:
            yield routine(f"joins the cluster as Node {name}")
        elif after is None and before.deleting:
            yield routine(f"removes the finalizer from Node {name}", "now it is gone")
        elif after is None or after.deleting > before.deleting:
            yield routine(f"deletes Node {name}")
        elif after.registered > before.registered:
            yield routine(f"registers Node {name}")
        elif after.initialized > before.initialized:
            yield routine(f"labels Node {name} initialized")
        elif after.ready != before.ready:
            yield routine(f"reports Node {name} Ready") if after.ready else Phrase(f"reports Node {name} NotReady")
        elif DISRUPTED in after.taints ^ before.taints:
            yield Phrase(f"{'taints' if DISRUPTED in after.taints else 'untaints'} Node {name}")
        elif after.excluded_from_balancers > before.excluded_from_balancers:
            yield routine(f"labels Node {name} as excluded from load balancers")
        elif removed := before.taints - after.taints - {NOT_READY}:
            yield routine(f"removes the taint {listed(taint.key for taint in removed)} from {name}")


class Phase(StrEnum):
    BOOTING = "booting"
    JOINED = "joined"
    """Its Node exists, and has not yet been Ready."""
    RUNNING = "running"
    STOPPING = "stopping"


@frozen(cache_hash=True)
class Instance:
    name: str
    machine: Machine
    claim: str | None
    phase: Phase = Phase.BOOTING
    stalls_at: Phase | None = None
    """The phase that a faulty instance never leaves by itself."""
    drifted: bool = False
    """What the provider's `IsDrifted` answers."""
    interrupted: bool = False
    """The cloud will take it back, whatever runs on it."""
    revision: Revision | None = None
    """That of its node class at its launch. None stands for the scenario's first."""

    def trace_fields(self) -> Fields:
        return {"phase": self.phase, "drifted": yes_or_no(self.drifted), "interrupted": yes_or_no(self.interrupted)}

    @staticmethod
    def trace_lines(name: str, before: Instance | None, after: Instance | None) -> Iterator[Phrase]:
        if after is None:
            yield routine(f"finishes shutting down instance {name}")
        elif before is None:
            machine = after.machine
            which = "an instance" if name == after.claim else f"another instance, {name},"
            offering = f"{machine.type.name}, {machine.capacity_type}, zone {machine.zone}"
            again = "" if name == after.claim else "; nothing records the first launch"
            yield Phrase(f"launches {which} for {after.claim}", offering + again, routine=not again)
        elif after.phase is Phase.STOPPING is not before.phase:
            yield routine(f"terminates instance {name}")
