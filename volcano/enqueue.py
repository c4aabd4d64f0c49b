"""Admitting a PodGroup that states its `minResources`. Until then no other action looks at it.

Upstream: actions/enqueue, with the votes of the overcommit and proportion plugins.
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from attrs import evolve

from dovetail.model import Resources
from dovetail.model.schedulers import spell, total
from dovetail.volcano.objects import PodGroup
from dovetail.volcano.session import Session
from dovetail.volcano.shares import ceiling
from dovetail.volcano.turns import Agenda, Progress, next_jobs, work_through

_OVERCOMMIT = Fraction(6, 5)


def enqueue(session: Session) -> list[Session]:
    snapshot = session.snapshot
    held = (name for name in snapshot.lines if not session.is_admitted(snapshot.groups[name]))
    return work_through(session, held, _consider)


def _consider(session: Session, held: Agenda) -> Iterator[Progress]:
    for group in next_jobs(session, held):
        admitted = session if objection(session, group) else evolve(session, enqueued=session.enqueued | {group.name})
        yield admitted, held - {group.name}


def objection(session: Session, group: PodGroup) -> str | None:
    """Why the group cannot be admitted just now."""
    snapshot = session.snapshot
    admitted = [each for each in snapshot.groups.values() if session.is_admitted(each) and snapshot.live(each)]
    # What a job holds beyond its minimum is elastic, and is not held against a newcomer to its queue.
    in_queue = total(_minimum(each) for each in admitted if each.queue == group.queue)
    running = total(pod.spec.requests for node in snapshot.nodes.values() for pod in snapshot.residents(node))
    in_cluster = running + total(_promised(session, each) for each in admitted)
    for resource, amount in sorted(_minimum(group).items()):
        for where, room, taken in (
            ("the cluster", int(snapshot.total.get(resource, 0) * _OVERCOMMIT), in_cluster),
            (f"queue {group.queue}", ceiling(snapshot.queues[group.queue], snapshot.total, resource), in_queue),
        ):
            left = max(room - taken.get(resource, 0), 0)
            if amount > left:
                return f"its minResources has {spell(amount)} {resource}, and {where} can admit {spell(left)} more"
    return None


def _promised(session: Session, group: PodGroup) -> Resources:
    if session.is_starving(group):
        return _minimum(group)
    missing = _minimum(group).less(total(pod.spec.requests for pod in session.holders(group)))
    return Resources({name: max(amount, 0) for name, amount in missing.items()})


def _minimum(group: PodGroup) -> Resources:
    """`minResources` may also have names for a ResourceQuota, which the scheduler skips."""
    stated = (group.min_resources or {}).items()
    return Resources(
        {name: amount for name, amount in stated if not name.startswith(("count/", "requests.", "limits."))}
    )
