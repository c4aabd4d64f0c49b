"""A phrase for each write and each departure."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from dovetail.controllers.cluster.pool_state import COUNTED, ClaimState, Counted
from dovetail.controllers.cluster.state import KNOWN_CLAIMS, STATE_NODES, KnownClaim, StateNode
from dovetail.controllers.disruption.commands import COMMANDS, Command
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, NODES, POD_GROUPS, PODS, POOLS
from dovetail.controllers.objects.labels import DISRUPTED, NOT_READY
from dovetail.controllers.objects.machines import Condition, Instance, Node, NodeClaim, Phase, Shortage
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.remarks import Detail, counted, listed
from dovetail.controllers.objects.resources import spell
from dovetail.controllers.objects.scenario import LAUNCH_ERROR, NEVER_READY, NEVER_REGISTERS, NO_CAPACITY
from dovetail.controllers.objects.subresources import Evict
from dovetail.controllers.objects.workloads import Pod, PodGroup, Unplaced
from dovetail.controllers.provisioning.provider import SOLD_OUT
from dovetail.explorer.runtime.bounds import EARLY_TIMERS, LOST_REPLY, PAUSES, RESTART, STALE_READS, WRITE_ERROR
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.monitors import Attempt, CaughtUp, Change, Departed
from dovetail.explorer.runtime.writes import Delete, Status
from dovetail.narration.fields import attributes_of, differences
from dovetail.reports.result import Departure


class Phrase(NamedTuple):
    summary: str
    detail: Detail = None
    routine: bool = False
    """It follows from the stage before with no decision in between, as when a node comes up or goes away."""
    subjects: frozenset[str] = frozenset()
    """They go where the summary has `{}`."""


def _routine(summary: str, detail: str | None = None) -> Phrase:
    return Phrase(summary, detail, routine=True)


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


def of_departure(departed: Departed) -> Departure:
    """The kind of a departure as reports name it, and what it means here."""
    if departed.bound != STALE_READS or departed.change is None:
        named, summary = _DEPARTURES[departed.bound]
        return Departure(kind=named, summary=summary)
    kind, name = departed.change.kind, departed.change.name
    if departed.memory:
        summary = f"{departed.process}'s cluster state does not take in this change to {kind} {name} yet"
    else:
        summary = f"{departed.process}'s {kind} watch falls behind, starting with this change to {name}"
    return Departure(kind="staleRead", summary=summary)


def of_catching_up(entry: CaughtUp) -> str:
    return (
        f"catches up on {entry.kind} {entry.name}"
        if entry.memory
        else f"now sees a change to {entry.kind} {entry.name}"
    )


def of_attempt(attempt: Attempt) -> Phrase | None:
    """What a write did, in the words of its kind. None if those do not cover it."""
    write, result, change = attempt.write, attempt.result, attempt.change
    if change is not None:
        if isinstance(write, Evict):
            return Phrase(f"evicts {write.name}")
        phrases = _PHRASES.get(change.kind)
        return next(phrases(change.name, change.before, change.after), None) if phrases else None
    if write.kind is INSTANCES and result.fault:
        return Phrase(f"fails to launch an instance for {write.name}")
    if result.ok or write.kind.home is not Home.API or (isinstance(write, Delete) and result.ok_or_gone):
        return None
    target = f"{write.kind} {write.name}" if write.name else f"a {write.kind}"
    return Phrase(f"fails to {write.verb} {target}", _FAILURES.get(result.status))


def of_any_change(change: Change) -> Phrase:
    """The default, for a change that its kind has no words for. One to a process's own memory starts out folded."""
    target, routine = f"{change.kind} {change.name}".rstrip(), change.kind.home is Home.MEMORY
    if change.before is None or change.after is None:
        comes, goes = ("notes", "forgets") if routine else ("creates", "deletes")
        return Phrase(f"{comes if change.before is None else goes} {target}", routine=routine)
    changed = [each.field for each in differences(attributes_of(change.before), attributes_of(change.after))]
    if "deleting" in changed:
        return Phrase(f"deletes {target}")
    return Phrase(f"updates {target}", f"it changes {listed(changed)}" if changed else None, routine)


def _claim(name: str, before: NodeClaim | None, after: NodeClaim | None) -> Iterator[Phrase]:
    if before is None:
        yield Phrase(f"creates NodeClaim {name}")
    elif after is None and before.deleting:
        yield Phrase(f"removes the finalizer from NodeClaim {name}", "now it is gone")
    elif after is None or after.deleting > before.deleting:
        yield Phrase(f"deletes NodeClaim {name}")
    elif gained := after.conditions - before.conditions:
        is_adjective = Condition.DISRUPTION_REASON not in gained
        summary = (
            f"marks NodeClaim {name} {listed(gained)}" if is_adjective else f"sets {listed(gained)} on NodeClaim {name}"
        )
        lost = before.conditions - after.conditions - {Condition.DRAINING}
        yield (
            Phrase(summary, f"this erases {listed(lost)}")
            if lost
            else Phrase(summary, None, Condition.DRIFTED not in gained)
        )
    elif lost := before.conditions - after.conditions:
        yield _routine(f"clears {listed(lost)} on NodeClaim {name}")
    elif after.quiet != before.quiet:
        yield _routine(f"runs out for {name}" if after.quiet else f"records a pod event on {name}")
    elif after.has_deadline > before.has_deadline:
        yield _routine(f"sets a deadline for draining {name}", "it has a terminationGracePeriod")
    elif after.finalizer > before.finalizer:
        yield _routine(f"adds its finalizer to NodeClaim {name}")


def _node(name: str, before: Node | None, after: Node | None) -> Iterator[Phrase]:
    if before is None:
        yield _routine(f"joins the cluster as Node {name}")
    elif after is None and before.deleting:
        yield _routine(f"removes the finalizer from Node {name}", "now it is gone")
    elif after is None or after.deleting > before.deleting:
        yield _routine(f"deletes Node {name}")
    elif after.registered > before.registered:
        yield _routine(f"registers Node {name}")
    elif after.initialized > before.initialized:
        yield _routine(f"labels Node {name} initialized")
    elif after.ready != before.ready:
        yield _routine(f"reports Node {name} Ready") if after.ready else Phrase(f"reports Node {name} NotReady")
    elif DISRUPTED in after.taints ^ before.taints:
        yield Phrase(f"{'taints' if DISRUPTED in after.taints else 'untaints'} Node {name}")
    elif removed := before.taints - after.taints - {NOT_READY}:
        yield _routine(f"removes the taint {listed(taint.key for taint in removed)} from {name}")


def _pod(name: str, before: Pod | None, after: Pod | None) -> Iterator[Phrase]:
    if before is None:
        yield _routine(f"starts {name} on {after.node}") if after and after.node else Phrase(f"creates pod {name}")
    elif after is None and before.deleting:
        yield _routine(f"finishes shutting down {name}")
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
        yield _routine(f"reports {name} {'Ready' if after.ready else 'not Ready'}")


def _instance(name: str, before: Instance | None, after: Instance | None) -> Iterator[Phrase]:
    if after is None:
        yield _routine(f"finishes shutting down instance {name}")
    elif before is None:
        machine = after.machine
        which = "an instance" if name == after.claim else f"another instance, {name},"
        offering = f"{machine.type.name}, {machine.capacity_type}, zone {machine.zone}"
        again = "" if name == after.claim else "; nothing records the first launch"
        yield Phrase(f"launches {which} for {after.claim}", offering + again, routine=not again)
    elif after.phase is Phase.STOPPING is not before.phase:
        yield _routine(f"terminates instance {name}")


def _pool(name: str, before: NodePool | None, after: NodePool | None) -> Iterator[Phrase]:
    if before and after and after.usage and after.usage != before.usage:
        yield Phrase(f"writes the usage of NodePool {name}", listed(f"{k} {spell(v)}" for k, v in after.usage.items()))
    elif before and after and after.ready != before.ready:
        yield Phrase(f"marks NodePool {name} {'Ready' if after.ready else 'not Ready'}")


def _state_node(name: str, before: StateNode | None, after: StateNode | None) -> Iterator[Phrase]:
    if before and after and after.marked != before.marked:
        yield Phrase(f"{'marks' if after.marked else 'unmarks'} {name} for deletion", "in memory only")


def _known_claim(name: str, before: KnownClaim | None, after: KnownClaim | None) -> Iterator[Phrase]:
    if after and not after.provider_id:
        yield _routine(f"enters {name} in cluster state as not launched", "this closes the sync gate")


def _static_claim(name: str, before: Counted | None, after: Counted | None) -> Iterator[Phrase]:
    if before and after:
        yield Phrase(f"counts {name} as {after.standing} in {after.pool}", None, after.standing is ClaimState.DELETING)


def _sold_out(name: str, before: Shortage | None, after: Shortage | None) -> Iterator[Phrase]:
    if shortage := after or before:
        types = listed(shortage.types) if len(shortage.types) < 4 else counted(len(shortage.types), "type")
        where = f"{shortage.capacity_type}, zone {listed(shortage.zones)}"
        yield Phrase(f"notes {types} as sold out" if after else f"offers {types} again, after 3 minutes", where)


def _command(name: str, before: Command | None, after: Command | None) -> Iterator[Phrase]:
    if before is None and after is not None:
        yield (
            Phrase(f"queues {after}", f"under NodeClaim {name}")
            if len(after.members) > 1
            else _routine(f"queues {after}")
        )


def _pod_group(name: str, before: PodGroup | None, after: PodGroup | None) -> Iterator[Phrase]:
    if before and after and after.enqueued > before.enqueued:
        yield _routine(f"admits PodGroup {name} to its queue")


_PHRASES: dict[Kind[Any], Callable[[str, Any, Any], Iterator[Phrase]]] = {
    CLAIMS: _claim,
    NODES: _node,
    PODS: _pod,
    INSTANCES: _instance,
    POOLS: _pool,
    POD_GROUPS: _pod_group,
    STATE_NODES: _state_node,
    KNOWN_CLAIMS: _known_claim,
    COUNTED: _static_claim,
    SOLD_OUT: _sold_out,
    COMMANDS: _command,
}
