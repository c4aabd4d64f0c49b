"""What stands on real Karpenter for each of the model's controllers.

A real controller that is not listed here runs whenever it has work, as the informers do. None of those writes anything
that the model has, and a write that does is a difference.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING, Any

from attrs import frozen

from dovetail.confirm.objects import DEADLINE, condition_of, provider_id, seconds_of
from dovetail.confirm.protocol import Json, Reconcile
from dovetail.controllers.cluster.deadlines import time_left
from dovetail.controllers.cluster.pods import pods_on
from dovetail.controllers.disruption.commands import LOOP, QUEUE
from dovetail.controllers.disruption.conditions import POD_EVENT_INTERVAL_SECONDS
from dovetail.controllers.objects.kinds import CLAIMS, MACHINE, NODES, PODS, POOLS, REPLICA, WORKLOADS
from dovetail.explorer.runtime.kinds import Kind

if TYPE_CHECKING:
    from dovetail.confirm.cluster import RealCluster


@frozen
class Counterpart:
    """A real controller whose reconciles wait until the model takes a step, or thinks it idle."""

    model: str
    real: str
    family: str | None = ""
    """Of the names that key both. None if the real one is keyed by a pod, and the model's by its node's claim."""
    patience: int = 65
    """The most seconds that it may take to do what the model does: a little over its longest requeue."""
    quiet_patience: int = 12
    """The same for a step that changes only memory."""
    batches: bool = False
    """Each reconcile first waits for a trigger, and may end without a look at anything."""


COUNTERPARTS = (
    Counterpart("provisioner", "provisioner", patience=25, batches=True),
    Counterpart("lifecycle", "nodeclaim.lifecycle", MACHINE),
    Counterpart("claim collector", "nodeclaim.garbagecollection", patience=125),
    Counterpart("claim conditions", "nodeclaim.disruption", MACHINE, patience=305),
    Counterpart("pod events", "nodeclaim.podevents", None),
    # Consolidation does not search again for five minutes, unless cluster state changes.
    Counterpart(LOOP, "disruption", patience=325),
    Counterpart(QUEUE, "disruption.queue", MACHINE),
    Counterpart("termination", "node.termination", MACHINE),
    Counterpart("eviction queue", "eviction-queue", REPLICA),
    Counterpart("daemon pod cache", "state.daemonset", WORKLOADS.name, quiet_patience=65),
    Counterpart("pool readiness", "nodepool.readiness"),
    Counterpart("static provisioning", "static.provisioning"),
    Counterpart("static deprovisioning", "static.deprovisioning"),
)
BY_MODEL = {each.model: each for each in COUNTERPARTS}
BY_REAL = {each.real: each for each in COUNTERPARTS}

NEVER_RUN = (Reconcile("nodeclaim.expiration"),)
"""Nodes have no age in the model. A scenario's `expire` event makes the same delete."""

PROVIDERS_OWN = frozenset({"provider", "instance collector"})
"""The model's controllers that belong to a cloud provider. They are played, like the rest of the world."""

STATE_INFORMERS: dict[Kind[Any], str] = {CLAIMS: "state.nodeclaim", NODES: "state.node", PODS: "state.pod"}

READS = {"read the NodePool": "provisioning.(*Provisioner).Create"}
"""The pause points that must be held at a read, by the function that makes it.

A reconcile that pauses anywhere else is held after its last write, or before its next.
"""

UNSEEN_WAITS = {
    "first sync": 1,
    "pool hash": 1,
    "cluster state": 60,
    "cluster state's count": 60,
    "claim informer": 60,
    "state collector": 15,
}
"""The model's steps that Karpenter takes by itself, each within this many seconds."""
AT_ONCE = frozenset({"first sync", "pool hash"})
"""Those of them that no gate can put off."""


def _object(cluster: RealCluster, kind: Kind[Any], name: str) -> Json:
    return cluster.stored(kind, name) or {"metadata": {"creationTimestamp": "1970-01-01T00:00:00Z"}, "status": {}}


def _since(claim: Json, condition: str) -> float:
    return seconds_of(condition_of(claim, condition).get("lastTransitionTime", claim["metadata"]["creationTimestamp"]))


def _claim_timeout(cluster: RealCluster, name: str) -> float:
    claim = _object(cluster, CLAIMS, name)
    launched = condition_of(claim, "Launched").get("status") == "True"
    return _since(claim, "Registered") + 15 * 60 if launched else _since(claim, "Launched") + 5 * 60


def _command_timeout(cluster: RealCluster, name: str) -> float:
    command = cluster.memory.latest["commands"].get(cluster.names.real(MACHINE, name))
    return float(command["created"]) + 10 * 60 if command else 0


def nominated_until(cluster: RealCluster, name: str) -> float:
    return float(cluster.memory.latest["nodes"].get(provider_id(cluster, name), {}).get("nominatedUntil", 0))


def _consolidate_after(cluster: RealCluster, name: str) -> float:
    claim, truth = _object(cluster, CLAIMS, name), cluster.truth
    event = claim["status"].get("lastPodEventTime")
    wait = truth[POOLS][truth[CLAIMS][name].pool].consolidate_after or 0
    return (seconds_of(event) if event else _since(claim, "Initialized")) + wait


def _pod_event_interval(cluster: RealCluster, name: str) -> float:
    event = _object(cluster, CLAIMS, name)["status"].get("lastPodEventTime")
    return seconds_of(event) + POD_EVENT_INTERVAL_SECONDS if event else 0


def _grace_period(cluster: RealCluster, name: str) -> float:
    truth = cluster.truth
    claim = truth[CLAIMS][name]
    graces = (pod.spec.grace_seconds for pod in pods_on(truth, claim.provider_id or "") if pod.active)
    longest = max((each for each in graces if each < (time_left(truth, claim) or 0)), default=0)
    return seconds_of(_object(cluster, CLAIMS, name)["metadata"]["annotations"][DEADLINE]) - longest


def _protection(cluster: RealCluster, name: str) -> float:
    started = seconds_of(_object(cluster, PODS, name)["status"]["startTime"])
    return started + (cluster.truth[PODS][name].spec.protected_seconds or 0)


def _stuck_terminating(cluster: RealCluster, name: str) -> float:
    end = _object(cluster, PODS, name)["metadata"].get("deletionTimestamp")
    return seconds_of(end) + 60 if end else inf


DEADLINES: dict[str, Callable[[RealCluster, str], float]] = {
    "claim timeout": _claim_timeout,
    "command timeout": _command_timeout,
    "nomination": nominated_until,
    "minimum drain time": lambda cluster, name: _since(_object(cluster, CLAIMS, name), "Drained") + 5,
    "consolidateAfter": _consolidate_after,
    "pod event interval": _pod_event_interval,
    "grace period": _grace_period,
    "protection timer": _protection,
    "pod's grace period": _stuck_terminating,
}
"""The model's timers that stand for a time on Karpenter's clock, and that time for a key."""
LATEST = DEADLINES | {"kubelet's pods": _stuck_terminating}
"""When each timer must have fired. A pod may shut down early, but a drain gives up on one that is late."""


def is_known(controller: str) -> bool:
    """Whether a controller of the model's Karpenter has something that stands for it."""
    return any(controller in each for each in (BY_MODEL, PROVIDERS_OWN, UNSEEN_WAITS, DEADLINES))
