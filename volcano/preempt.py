"""Evicting tasks for a job that is short of its minimum: within its queue (preempt), or from others (reclaim).

Upstream: actions/preempt and actions/reclaim. Left out: scoring, so any node that can be cleared may be chosen.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from dovetail.model.schedulers import Node, Pod
from dovetail.volcano import victims
from dovetail.volcano.objects import PodGroup, is_best_effort
from dovetail.volcano.session import Session, TaskStatus, fits
from dovetail.volcano.turns import Agenda, Progress, advance, least, next_jobs, work_through

MakeRoom = Callable[[Session, Pod], Iterable[Session]]
"""Every way to pipeline a task. There is none if it cannot be done."""


def preempt(session: Session) -> list[Session]:
    return work_through(session, (group.queue for group in _starving(session)), _preempt_in_queue)


def reclaim(session: Session) -> list[Session]:
    return work_through(session, (group.name for group in _starving(session)), partial(_feed_job, _reclaim_for))


def _starving(session: Session) -> list[PodGroup]:
    return [group for group in session.schedulable_groups() if session.is_starving(group)]


def _preempt_in_queue(session: Session, queues: Agenda) -> Iterator[Progress]:
    for queue in least(sorted(queues), session.share):
        jobs = [group.name for group in _starving(session) if group.queue == queue]
        for fed in work_through(session, jobs, partial(_feed_job, partial(_preempt_for, own_job=False))):
            yield from ((each, queues - {queue}) for each in work_through(fed, jobs, _preempt_within_job))


def _feed_job(make_room: MakeRoom, session: Session, jobs: Agenda) -> Iterator[Progress]:
    """All or nothing. A discarded attempt evicts nobody, but its tasks are nominated all the same."""
    for group in next_jobs(session, jobs):
        tasks = (pod.name for pod in session.pending(group))
        for statement in work_through(session, tasks, partial(_feed_task, make_room, group)):
            outcome = session.commit(statement) if statement.is_pipelined(group) else session.discard(statement)
            yield outcome, jobs - {group.name}


def _feed_task(make_room: MakeRoom, group: PodGroup, session: Session, tasks: Agenda) -> Iterator[Progress]:
    if not session.is_starving(group):
        yield session, frozenset()
        return
    pod = session.next_task(group, tasks)
    yield from ((each, tasks - {pod.name}) for each in list(make_room(session, pod)) or [session])


def _preempt_within_job(session: Session, jobs: Agenda) -> Iterator[Progress]:
    """Each task is committed by itself, until one fails. It may well be pipelined onto free room, with no victim."""
    for name in sorted(jobs):
        group = session.snapshot.groups[name]
        tasks = (pod.name for pod in session.pending(group))
        yield from ((each, jobs - {name}) for each in work_through(session, tasks, partial(_displace_fellow, group)))


def _displace_fellow(group: PodGroup, session: Session, tasks: Agenda) -> Iterator[Progress]:
    pod = session.pending(group)[0]
    statements = list(_preempt_for(session, pod, own_job=True))
    yield from ((session.commit(each), tasks - {pod.name}) for each in statements)
    if not statements:
        yield session, frozenset()


def ineligibility(session: Session, pod: Pod) -> str | None:
    """Why a task may not preempt. A full node passes the predicates. Upstream: `taskEligibleToPreempt`."""
    if not pod.spec.preempts:
        return "its preemptionPolicy is Never"
    if pod.nominated is None:
        return None
    node = session.snapshot.nodes.get(pod.nominated)
    refusal = session.predicates(pod).refusal(node) if node else None
    if node is None or refusal is None:
        return f"it is already nominated to {pod.nominated}"
    lower = (each for each in session.snapshot.residents(node) if each.spec.priority < pod.spec.priority)
    if not refusal.final and any(each.deleting and each.preempted for each in lower):
        return f"a victim is still terminating on {node.name}"
    return None


def _preempt_for(session: Session, pod: Pod, *, own_job: bool) -> Iterator[Session]:
    if ineligibility(session, pod):
        return
    snapshot = session.snapshot
    group = snapshot.group_of(pod)
    for node in _resolvable(session, pod):
        tasks = [
            each
            for each in _evictable(session, node)
            if snapshot.group_of(each).queue == group.queue and (each.spec.group == group.name) == own_job
            if is_best_effort(each) or not is_best_effort(pod)
        ]
        for allowed in victims.preemptable(session, pod, tasks):
            yield from _clear(session, pod, node, allowed, partial(_suits, pod, node))


def _suits(pod: Pod, node: Node, session: Session) -> bool:
    return _has_room(pod, node, session) and session.queue_allows(pod) and not session.predicates(pod).refusal(node)


def _has_room(pod: Pod, node: Node, session: Session) -> bool:
    return fits(pod, session.future_idle(node))


def _reclaim_for(session: Session, pod: Pod) -> Iterator[Session]:
    if not pod.spec.preempts or not session.queue_allows(pod):
        return
    snapshot = session.snapshot
    lenders = {name for name, queue in snapshot.queues.items() if queue.reclaimable} - {snapshot.group_of(pod).queue}
    for node in _resolvable(session, pod):
        # A pod on a node that is not Ready is still Running. Elsewhere, one that is not Ready has yet to start.
        running = (each for each in _evictable(session, node) if each.ready or not node.ready)
        tasks = [each for each in running if snapshot.group_of(each).queue in lenders]
        for allowed in victims.reclaimable(session, tasks) if tasks else ():
            yield from _clear(session, pod, node, allowed, partial(_has_room, pod, node))


def _resolvable(session: Session, pod: Pod) -> list[Node]:
    predicates = session.predicates(pod)
    return [node for node in session.snapshot.nodes.values() if not ((no := predicates.refusal(node)) and no.final)]


def _evictable(session: Session, node: Node) -> list[Pod]:
    snapshot = session.snapshot
    spared = {*snapshot.releasing, *snapshot.binding, *session.evicted}
    return [pod for pod in snapshot.residents(node) if pod.spec.group in snapshot.groups and pod.name not in spared]


def _clear(
    session: Session, pod: Pod, node: Node, allowed: Agenda, suffices: Callable[[Session], bool]
) -> Iterator[Session]:
    for cleared, left in advance(session, allowed, _evict_next, lambda each, left: not left or suffices(each)):
        if suffices(cleared):
            yield cleared.place(pod, node, TaskStatus.PIPELINED, allowed - left)


def _evict_next(session: Session, allowed: Agenda) -> Iterator[Progress]:
    """The reverse of the order in which tasks are placed. Upstream: `BuildVictimsPriorityQueue`."""
    snapshot = session.snapshot

    def worth(pod: Pod) -> tuple[float, int, int]:
        group = snapshot.group_of(pod)
        return -session.share(group.queue), group.priority, pod.spec.priority

    for pod in least((snapshot.pods[name] for name in sorted(allowed)), worth):
        yield session.evict(pod), allowed - {pod.name}
