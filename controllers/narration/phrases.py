"""A phrase for each write and each departure."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from controllers.cluster.state import KNOWN_CLAIMS, STATE_NODES
from controllers.disruption.commands import COMMANDS
from controllers.objects.kinds import CLAIMS, INSTANCES, NODES, POD_GROUPS, PODS, POOLS
from controllers.objects.labels import DISRUPTED, NOT_READY
from controllers.objects.machines import Condition, Instance, Node, NodeClaim, Phase
from controllers.objects.pools import NodePool
from controllers.objects.remarks import listed
from controllers.objects.resources import spell
from controllers.objects.scenario import LAUNCH_ERROR, NEVER_READY, NEVER_REGISTERS, NO_CAPACITY
from controllers.objects.subresources import Evict
from controllers.objects.workloads import Pod, Unplaced
from explorer.runtime.bounds import EARLY_TIMERS, LOST_REPLY, PAUSES, RESTART, STALE_READS, WRITE_ERROR
from explorer.runtime.kinds import Home, Kind
from explorer.runtime.monitors import Attempt, CaughtUp, Change, Departed
from explorer.runtime.writes import Delete, Status

_DEPARTURES = {
    PAUSES: ("pause", "others run before it goes on"),
    EARLY_TIMERS: ("earlyTimer", "the timer overtakes faster work"),
    RESTART: (RESTART, "memory, queues and timers are lost"),
    WRITE_ERROR: (WRITE_ERROR, "the write fails"),
    LOST_REPLY: (LOST_REPLY, "the write is made, but its reply is lost"),
    NO_CAPACITY: (NO_CAPACITY, "the cloud has no capacity"),
    LAUNCH_ERROR: (LAUNCH_ERROR, "the cloud returns an error"),
    NEVER_REGISTERS: (NEVER_REGISTERS, "this instance will never register a Node"),
    NEVER_READY: (NEVER_READY, "this instance's Node will never be Ready"),
}

_FAILURES = {
    Status.CONFLICT: "it has changed since it was read",
    Status.NOT_FOUND: "it is gone",
    Status.INVALID: "it is being deleted",
    Status.REFUSED: "a PodDisruptionBudget forbids it",
}


def of_departure(departed: Departed) -> tuple[str, str]:
    """The kind of a departure as reports name it, and what it means here."""
    if departed.bound != STALE_READS or departed.change is None:
        return _DEPARTURES[departed.bound]
    kind, name = departed.change.kind, departed.change.name
    if departed.memory:
        return "staleRead", f"{departed.process}'s cluster state does not take in this change to {kind} {name} yet"
    return "staleRead", f"{departed.process}'s watch of {kind}s falls behind, from this change to {name} on"


def of_catching_up(entry: CaughtUp) -> str:
    return (
        f"catches up on {entry.kind} {entry.name}"
        if entry.memory
        else f"now sees a change to {entry.kind} {entry.name}"
    )


def of_attempt(attempt: Attempt) -> tuple[str, str | None] | None:
    """What a write did and any detail. None if that is not worth a line."""
    write, result, change = attempt.write, attempt.result, attempt.change
    if change is not None:
        if isinstance(write, Evict):
            return f"evicts {write.name}", None
        phrase = _PHRASES.get(change.kind)
        return next(phrase(change), None) if phrase else None
    if write.kind is INSTANCES and result.fault:
        return f"fails to launch an instance for {write.name}", None
    if result.ok or write.kind.home is not Home.API or (isinstance(write, Delete) and result.ok_or_gone):
        return None
    target = f"{write.kind} {write.name}" if write.name else f"a {write.kind}"
    return f"fails to {write.verb} {target}", _FAILURES.get(result.status)


_Phrases = Iterator[tuple[str, str | None]]


def _claim(change: Change) -> _Phrases:
    name = change.name
    before: NodeClaim | None = change.before
    after: NodeClaim | None = change.after
    if before is None:
        yield f"creates NodeClaim {name}", None
    elif after is None and before.deleting:
        yield f"removes the finalizer from NodeClaim {name}", "it is gone"
    elif after is None or after.deleting > before.deleting:
        yield f"deletes NodeClaim {name}", None
    elif gained := after.conditions - before.conditions:
        lost = before.conditions - after.conditions - {Condition.DRAINING}
        yield f"marks NodeClaim {name} {listed(gained)}", f"this erases {listed(lost)}" if lost else None
    elif lost := before.conditions - after.conditions:
        yield f"clears {listed(lost)} on NodeClaim {name}", None
    elif after.quiet != before.quiet:
        yield f"runs out for {name}" if after.quiet else f"records a pod event on {name}", None
    elif after.has_deadline > before.has_deadline:
        yield f"sets a deadline for draining {name}", "it has a terminationGracePeriod"
    elif after.finalizer > before.finalizer:
        yield f"adds its finalizer to NodeClaim {name}", None


def _node(change: Change) -> _Phrases:
    name = change.name
    before: Node | None = change.before
    after: Node | None = change.after
    if before is None:
        yield f"joins the cluster as Node {name}", None
    elif after is None and before.deleting:
        yield f"removes the finalizer from Node {name}", "it is gone"
    elif after is None or after.deleting > before.deleting:
        yield f"deletes Node {name}", None
    elif after.registered > before.registered:
        yield f"registers Node {name}", None
    elif after.initialized > before.initialized:
        yield f"labels Node {name} initialized", None
    elif after.ready != before.ready:
        yield f"reports Node {name} {'Ready' if after.ready else 'NotReady'}", None
    elif DISRUPTED in after.taints ^ before.taints:
        yield f"{'taints' if DISRUPTED in after.taints else 'untaints'} Node {name}", None
    elif removed := before.taints - after.taints - {NOT_READY}:
        yield f"removes the taint {listed(taint.key for taint in removed)} from {name}", None


def _pod(change: Change) -> _Phrases:
    name = change.name
    before: Pod | None = change.before
    after: Pod | None = change.after
    if before is None:
        yield f"creates pod {name}" + (f" on {after.node}" if after and after.node else ""), None
    elif after is None and before.deleting:
        yield f"finishes shutting down {name}", None
    elif after is None or after.deleting > before.deleting:
        yield f"deletes pod {name}", None
    elif after.node != before.node:
        yield f"binds {name} to {after.node}", None
    elif after.nominated != before.nominated:
        yield f"nominates {name} to {after.nominated}" if after.nominated else f"clears the nomination of {name}", None
    elif after.unplaced is not before.unplaced:
        hidden = after.unplaced is Unplaced.SCHEDULABLE
        yield f"marks {name} Schedulable, but leaves it unbound" if hidden else f"finds no node for {name}", None
    elif after.preempted > before.preempted:
        yield f"marks {name} as a victim of preemption", None
    elif after.ready != before.ready:
        yield f"reports {name} {'Ready' if after.ready else 'not Ready'}", None


def _instance(change: Change) -> _Phrases:
    before: Instance | None = change.before
    after: Instance | None = change.after
    if after is None:
        yield f"finishes shutting down instance {change.name}", None
    elif before is None:
        machine = after.machine
        which = "an instance" if after.name == after.claim else f"a second instance, {after.name},"
        yield (
            f"launches {which} for {after.claim}",
            f"{machine.type.name}, {machine.capacity_type}, zone {machine.zone}",
        )
    elif after.phase is Phase.STOPPING is not before.phase:
        yield f"terminates instance {change.name}", None


def _pool(change: Change) -> _Phrases:
    before: NodePool | None = change.before
    after: NodePool | None = change.after
    if before and after and after.usage and after.usage != before.usage:
        yield f"writes the usage of NodePool {after.name}", listed(f"{k} {spell(v)}" for k, v in after.usage.items())
    elif before and after and after.ready != before.ready:
        yield f"marks NodePool {after.name} {'Ready' if after.ready else 'not Ready'}", None


def _state_node(change: Change) -> _Phrases:
    before, after = change.before, change.after
    if before and after and after.marked != before.marked:
        yield f"{'marks' if after.marked else 'unmarks'} {change.name} for deletion", "in memory only"


def _known_claim(change: Change) -> _Phrases:
    """Entering a new claim is news only when the informer has got there first."""
    if change.after and not change.after.provider_id:
        yield f"enters {change.name} in cluster state as not launched", "this closes the sync gate"


def _command(change: Change) -> _Phrases:
    if change.before is None:
        yield f"queues {change.after}", f"under NodeClaim {change.name}" if len(change.after.members) > 1 else None


def _pod_group(change: Change) -> _Phrases:
    if change.before and change.after and change.after.enqueued > change.before.enqueued:
        yield f"admits PodGroup {change.name} to its queue", None


_PHRASES: dict[Kind[Any], Callable[[Change], _Phrases]] = {
    CLAIMS: _claim,
    NODES: _node,
    PODS: _pod,
    INSTANCES: _instance,
    POOLS: _pool,
    POD_GROUPS: _pod_group,
    STATE_NODES: _state_node,
    KNOWN_CLAIMS: _known_claim,
    COMMANDS: _command,
}
