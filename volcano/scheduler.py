"""Running a session's actions in order, and carrying out what they decided.

Upstream: `runOnce` in pkg/scheduler/scheduler.go; `TaskSchedulingReason` and `taskUnschedulable` for the close.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

from attrs import evolve

from dovetail.model import DELETE, NODES, PODS, Assign, Delete, Plan, Says, Tier, Together, View, do, patch, poll
from dovetail.model.schedulers import Bind, Forget, Placed, Pod, Unplaced, Write
from dovetail.volcano.account import account
from dovetail.volcano.allocate import allocate, backfill
from dovetail.volcano.cache import BINDING, LINES, MANAGER, NAME, RELEASING, PendingCall
from dovetail.volcano.enqueue import enqueue
from dovetail.volcano.manifests import POD_GROUPS, QUEUES
from dovetail.volcano.objects import CONFIG
from dovetail.volcano.preempt import preempt, reclaim
from dovetail.volcano.session import Session, Snapshot, TaskStatus

_ACTIONS: dict[str, Callable[[Session], list[Session]]] = {
    "enqueue": enqueue,
    "allocate": allocate,
    "preempt": preempt,
    "reclaim": reclaim,
    "backfill": backfill,
}


@MANAGER.controller(
    watches=[PODS, NODES, POD_GROUPS, QUEUES],
    writes={POD_GROUPS: ["enqueued"], PODS: ["unplaced", "nominated"]},
    trigger=poll(Tier.A_SECOND),
)
def run_session(view: View) -> Iterator[Plan]:
    if not view[LINES]:
        return
    seen: set[Hashable] = set()
    for session in view.derived(_after_actions):
        calls = tuple(_calls(session))
        writes = {name: tuple(_status_writes(view, session, name)) for name in sorted(session.snapshot.lines)}
        if (outcome := (calls, *writes.values())) not in seen:
            seen.add(outcome)
            yield _close(session, calls, writes)


def _after_actions(view: View) -> list[Session]:
    sessions = [Session(Snapshot(view))]
    for action in CONFIG(view).actions:
        sessions = list(dict.fromkeys(after for before in sessions for after in _ACTIONS[action](before)))
    return sessions


def _close(session: Session, calls: tuple[Write, ...], writes: dict[str, tuple[Write, ...]]) -> Plan:
    snapshot = session.snapshot
    facts: list[Placed | Says] = list(_placements(session))
    acted_for = {snapshot.pods[name].spec.group for name, each in session.placed.items() if each.victims}
    acted_for |= {snapshot.pods[call.name].spec.group for call in calls if call.kind is BINDING}
    acted_for |= {name for name in writes if writes[name]}
    for name in writes:
        if name in acted_for or not acted_for:
            facts += account(session, snapshot.groups[name])
    branches = [do(write) for each in writes.values() for write in each]
    return Plan((Together(branches),) if branches else (), at_once=calls, facts=tuple(facts))


def _calls(session: Session) -> Iterator[Write]:
    for name, placement in sorted(session.placed.items()):
        if placement.status is TaskStatus.BINDING:
            yield Assign(BINDING, name, PendingCall(name, placement.node))
        yield from (
            Assign(RELEASING, victim, PendingCall(victim, placement.node)) for victim in sorted(placement.victims)
        )


def _placements(session: Session) -> Iterator[Placed]:
    promised = dict(session.snapshot.binding)
    for name, placement in sorted(session.placed.items(), key=lambda item: item[1].turn):
        if placement.status is TaskStatus.BINDING:
            yield Placed(NAME, name, placement.node, frozenset(promised.items()))
            promised[name] = placement.node


def _status_writes(view: View, session: Session, group: str) -> Iterator[Write]:
    if group in session.enqueued:
        yield patch(POD_GROUPS, group, lock=view.version(POD_GROUPS, group), enqueued=True)
    binding = session.having(TaskStatus.BINDING, session.snapshot.groups[group])
    for pod in session.snapshot.lines[group]:
        reason, nominated = status_of(session, pod)
        if pod.name not in binding and (reason, nominated) != (view[PODS][pod.name].unplaced, pod.nominated):
            yield patch(PODS, pod.name, lock=view.version(PODS, pod.name), unplaced=reason, nominated=nominated)


def status_of(session: Session, pod: Pod) -> tuple[Unplaced, str | None]:
    """A placement counts even if it was discarded. A nomination can be replaced, but is never cleared."""
    last = session.discarded.get(pod.name) or session.placed.get(pod.name)
    if last and last.status is TaskStatus.ALLOCATED:
        return Unplaced.SCHEDULABLE, pod.nominated
    return Unplaced.UNSCHEDULABLE, last.node if last and last.victims else pod.nominated


@MANAGER.controller(BINDING, name="Volcano binder", writes={PODS: ["node"]})
def bind(view: View, call: PendingCall) -> Iterator[Plan]:
    if not call.sent:
        sent = Assign(BINDING, call.pod, evolve(call, sent=True))
        yield Plan((Bind(PODS, call.pod, call.node),), at_once=(sent,), then=Forget(BINDING, call.pod))


@MANAGER.controller(RELEASING, name="Volcano evictor", watches=[PODS], writes={PODS: [DELETE, "preempted"]})
def evict(view: View, call: PendingCall) -> Iterator[Plan]:
    """Two writes, no PodDisruptionBudget and no retry. Upstream: `defaultEvictor.Evict`."""
    if call.sent:
        return
    sent = Assign(RELEASING, call.pod, evolve(call, sent=True))
    if view[PODS][call.pod].preempted:
        yield Plan(at_once=(sent,), facts=(Says(f"does not delete {call.pod}", "it is already marked as a victim"),))
        return
    mark = patch(PODS, call.pod, lock=view.version(PODS, call.pod), preempted=True)
    yield Plan((mark, Delete(PODS, call.pod)), at_once=(sent,), then=Forget(RELEASING, call.pod))
