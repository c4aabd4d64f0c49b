"""Placing tasks in room that is free, or about to be.

Upstream: actions/allocate and actions/backfill. Left out: scoring, so any of the best class of nodes may be chosen.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from attrs import evolve

from dovetail.model.schedulers import FrozenMap, Node, Pod
from dovetail.volcano.objects import PodGroup, is_best_effort
from dovetail.volcano.session import Session, TaskStatus, fits
from dovetail.volcano.turns import Agenda, Progress, advance, next_jobs, work_through


def allocate(session: Session) -> list[Session]:
    return work_through(session, _tasks(session, best_effort=False), _allocate_job)


def backfill(session: Session) -> list[Session]:
    # Preempt pipelines a task that asks for nothing like any other, and that must not keep it from being bound.
    pods = session.snapshot.pods
    kept = {
        name: each
        for name, each in session.placed.items()
        if each.status is not TaskStatus.PIPELINED or each.victims or not is_best_effort(pods[name])
    }
    session = evolve(session, placed=FrozenMap(kept))
    return work_through(session, _tasks(session, best_effort=True), _backfill_task)


def _tasks(session: Session, *, best_effort: bool) -> Iterator[str]:
    for group in session.schedulable_groups():
        yield from (pod.name for pod in session.pending(group) if is_best_effort(pod) == best_effort)


def _jobs(session: Session, tasks: Agenda) -> Iterator[PodGroup]:
    return next_jobs(session, {session.snapshot.group_of(session.snapshot.pods[name]).name for name in tasks})


def _allocate_job(session: Session, tasks: Agenda) -> Iterator[Progress]:
    """A job's turn ends once it is ready. It then queues again with the tasks that it has left."""
    for group in _jobs(session, tasks):
        own = tasks & {pod.name for pod in session.pending(group)}
        for statement, left in advance(session, own, partial(_allocate_task, group), partial(_is_over, session, group)):
            if statement.is_ready(group):
                yield session.commit(statement), (tasks - own) | left
            else:
                yield statement if statement.is_pipelined(group) else session.discard(statement), tasks - own


def _is_over(start: Session, group: PodGroup, statement: Session, left: Agenda) -> bool:
    return not left or (statement != start and statement.is_ready(group))


def _allocate_task(group: PodGroup, session: Session, tasks: Agenda) -> Iterator[Progress]:
    pod = session.next_task(group, tasks)
    left = tasks - {pod.name}
    if not session.queue_allows(pod):
        yield session, left
        return
    nodes = candidates(session, pod)
    idle = [node for node in nodes if fits(pod, session.idle(node))]
    for node in idle or nodes:
        yield session.place(pod, node, TaskStatus.ALLOCATED if idle else TaskStatus.PIPELINED), left
    if not nodes:
        needs_everyone = group.min_member >= len(session.snapshot.members[group.name])
        yield session, frozenset() if needs_everyone else left


def candidates(session: Session, pod: Pod) -> list[Node]:
    """A task waits for its nominated node to be released, even with an idle node at hand."""
    roomy = [node for node in session.snapshot.nodes.values() if fits(pod, session.future_idle(node))]
    nodes = _passing(session, pod, roomy) if roomy else []
    return [node for node in nodes if node.name == pod.nominated] or nodes


def _passing(session: Session, pod: Pod, nodes: Iterable[Node]) -> list[Node]:
    predicates = session.predicates(pod)
    return [node for node in nodes if not predicates.refusal(node)]


def _backfill_task(session: Session, tasks: Agenda) -> Iterator[Progress]:
    for group in _jobs(session, tasks):
        pod = session.next_task(group, tasks)
        nodes = _passing(session, pod, session.snapshot.nodes.values())
        outcomes = [session.place(pod, node, TaskStatus.ALLOCATED) for node in nodes]
        for each in outcomes:
            ready = each.having(TaskStatus.ALLOCATED, group) if each.is_ready(group) else ()
            yield each.dispatch(ready), tasks - {pod.name}
        if not outcomes:
            yield session, tasks - {pod.name}
