"""Running a session's actions in order, and writing down what they came to.

Upstream: `runOnce` in pkg/scheduler/scheduler.go; `TaskSchedulingReason` and `taskUnschedulable` for the close.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

from dovetail.controllers.nomination.placing import Placed
from dovetail.controllers.nomination.volcano import cache
from dovetail.controllers.nomination.volcano.account import account
from dovetail.controllers.nomination.volcano.allocate import allocate, backfill
from dovetail.controllers.nomination.volcano.cache import BINDING, LINES, NAME, RELEASING, Call
from dovetail.controllers.nomination.volcano.enqueue import enqueue
from dovetail.controllers.nomination.volcano.preempt import preempt, reclaim
from dovetail.controllers.nomination.volcano.session import Session, Snapshot, Status
from dovetail.controllers.objects.kinds import NODES, POD_GROUPS, PODS, QUEUES, View
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.possibilities import VOLCANO_PODS
from dovetail.controllers.objects.workloads import Pod, Unplaced
from dovetail.explorer.runtime.access import DELETE
from dovetail.explorer.runtime.controllers import Informer, Process, per_object, poll, singleton
from dovetail.explorer.runtime.plans import Fact, Plan, Tier, Together, do
from dovetail.explorer.runtime.writes import Assign, Write, patch

_ACTIONS: dict[str, Callable[[Session], list[Session]]] = {
    "enqueue": enqueue,
    "allocate": allocate,
    "preempt": preempt,
    "reclaim": reclaim,
    "backfill": backfill,
}


def run_session(view: View) -> Iterator[Plan]:
    if not view[LINES]:
        return
    sessions = [Session(Snapshot(view))]
    for action in view.config.scenario.volcano.actions:
        sessions = list(dict.fromkeys(after for before in sessions for after in _ACTIONS[action](before)))
    seen: set[Hashable] = set()
    for session in sessions:
        calls = tuple(_calls(session))
        writes = {name: tuple(_status_writes(view, session, name)) for name in sorted(session.snapshot.lines)}
        if (outcome := (calls, *writes.values())) not in seen:
            seen.add(outcome)
            yield _close(session, calls, writes)


def _close(session: Session, calls: tuple[Write, ...], writes: dict[str, tuple[Write, ...]]) -> Plan:
    snapshot = session.snapshot
    facts: list[Fact] = list(_placements(session))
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
        if placement.status is Status.BINDING:
            yield Assign(BINDING, name, Call(name, placement.node))
        yield from (Assign(RELEASING, victim, Call(victim, placement.node)) for victim in sorted(placement.victims))


def _placements(session: Session) -> Iterator[Placed]:
    promised = dict(session.snapshot.binding)
    for name, placement in sorted(session.placed.items(), key=lambda item: item[1].turn):
        if placement.status is Status.BINDING:
            yield Placed(NAME, name, placement.node, frozenset(promised.items()))
            promised[name] = placement.node


def _status_writes(view: View, session: Session, group: str) -> Iterator[Write]:
    if group in session.enqueued:
        yield patch(POD_GROUPS, group, lock=view.version(POD_GROUPS, group), enqueued=True)
    binding = session.having(Status.BINDING, session.snapshot.groups[group])
    for pod in session.snapshot.lines[group]:
        reason, nominated = status_of(session, pod)
        if pod.name not in binding and (reason, nominated) != (pod.unplaced, pod.nominated):
            yield patch(PODS, pod.name, lock=view.version(PODS, pod.name), unplaced=reason, nominated=nominated)


def status_of(session: Session, pod: Pod) -> tuple[Unplaced, str | None]:
    """A placement counts even if it was discarded. A nomination can be replaced, but is never cleared."""
    last = session.discarded.get(pod.name) or session.placed.get(pod.name)
    if last and last.status is Status.ALLOCATED:
        return Unplaced.SCHEDULABLE, pod.nominated
    return Unplaced.UNSCHEDULABLE, last.node if last and last.victims else pod.nominated


VOLCANO_SCHEDULER = Part(
    controllers=(
        singleton(
            NAME,
            NAME,
            run_session,
            poll(Tier.A_SECOND),
            watches=[PODS, NODES, POD_GROUPS, QUEUES],
            writes={POD_GROUPS: ["enqueued"], PODS: ["unplaced", "nominated"]},
        ),
        per_object("Volcano binder", NAME, BINDING, cache.bind, writes={PODS: ["node"]}),
        per_object(
            "Volcano evictor", NAME, RELEASING, cache.evict, watches=[PODS], writes={PODS: [DELETE, "preempted"]}
        ),
    ),
    process=Process(NAME),
    informers=(Informer(PODS, cache.rebuild_task, queued=False),),
    tables=(BINDING, RELEASING, LINES),
    start=lambda _, cluster: {LINES: cache.lines_of(cluster[PODS].values())},
    needs=VOLCANO_PODS,
    enables=(),
)
