"""Trace messages of a session: what it decided for a job, and why tasks stay pending."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.model import Says
from dovetail.model.schedulers import Decides, Obstacle, Pod, Stalls, counted, listed
from dovetail.volcano.enqueue import objection
from dovetail.volcano.objects import PodGroup, is_best_effort
from dovetail.volcano.preempt import ineligibility
from dovetail.volcano.session import Session, TaskStatus, fits


def account(session: Session, group: PodGroup) -> Iterator[Says]:
    line = session.snapshot.lines[group.name]
    for pod in line:
        if (placement := session.placed.get(pod.name)) is None:
            if (tried := session.discarded.get(pod.name)) and tried.victims:
                yield Stalls(
                    f"tries evicting {listed(tried.victims)} from {tried.node} for {pod.name}, and rolls that back",
                    f"PodGroup {group.name} needs {group.min_member} places at once, so nobody is evicted",
                )
        elif placement.victims:
            yield Decides(f"decides to evict {listed(placement.victims)} from {placement.node} for {pod.name}")
        elif placement.status is TaskStatus.BINDING:
            yield Says(f"picks {placement.node} for {pod.name}")
    waiting = [
        pod
        for pod in line
        if pod.name not in session.placed or session.placed[pod.name].status is not TaskStatus.BINDING
    ]
    # A line about an eviction already says why its task is not bound.
    lasts = (session.placed.get(pod.name) or session.discarded.get(pod.name) for pod in waiting)
    if waiting and not any(last and last.victims for last in lasts):
        yield Stalls("leaves {} pending", _obstacle(session, group, waiting), subjects=(pod.name for pod in waiting))


def _obstacle(session: Session, group: PodGroup, waiting: list[Pod]) -> str | tuple[Obstacle, ...]:
    if not session.is_admitted(group):
        return f"PodGroup {group.name} is not admitted: {objection(session, group) or 'it waits for the next session'}"
    if (members := session.snapshot.valid_members(group)) < group.min_member:
        return f"PodGroup {group.name} has {counted(members, 'pod')}, and needs {group.min_member}"
    reasons: dict[str, list[str]] = {}
    for pod in waiting:
        reasons.setdefault(_why_pending(session, pod), []).append(pod.name)
    parts = [f"{listed(pods)}: {reason}" if len(reasons) > 1 else reason for reason, pods in reasons.items()]
    if group.min_member > 1 and not session.is_ready(group):
        parts.insert(0, f"PodGroup {group.name} needs {group.min_member} places at once")
    return tuple(Obstacle(part, f"PodGroup/{group.name}") for part in parts)


def _evicts_before_allocating(actions: tuple[str, ...]) -> bool:
    return not {"preempt", "reclaim"}.isdisjoint(actions[: actions.index("allocate")])


def _why_pending(session: Session, pod: Pod) -> str:
    snapshot = session.snapshot
    placement = session.placed.get(pod.name) or session.discarded.get(pod.name)
    if placement:
        node = snapshot.nodes.get(placement.node)
        if node and placement.status is TaskStatus.PIPELINED and not fits(pod, session.idle(node)):
            return f"it waits for pods to leave {node.name}"
        if node and placement.status is TaskStatus.PIPELINED and _evicts_before_allocating(snapshot.config.actions):
            return f"an action that runs before allocate promises it {node.name}, and only allocate binds"
        return "it would fit, but not with the rest of its gang"
    if (action := "backfill" if is_best_effort(pod) else "allocate") not in snapshot.config.actions:
        return f"the {action} action is off"
    predicates = session.predicates(pod)
    roomy = any(
        fits(pod, session.future_idle(node)) and not predicates.refusal(node) for node in snapshot.nodes.values()
    )
    if roomy and not session.queue_allows(pod):
        return f"queue {snapshot.group_of(pod).queue} would be over its share"
    reason = "no room is left" if roomy else "no node fits"
    barred = "preempt" in snapshot.config.actions and ineligibility(session, pod)
    return f"{reason}, and it may not preempt, as {barred}" if barred else reason
