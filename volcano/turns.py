"""The order in which an action takes queues and jobs, and the search over its choices."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from dovetail.volcano.objects import PodGroup
from dovetail.volcano.session import Session

T = TypeVar("T")

Agenda = frozenset[str]
"""The names of the queues, jobs or tasks that have yet to have their turn."""
Progress = tuple[Session, Agenda]

# Ten replicas can go to three nodes in 59,049 ways, of which 66 differ in more than who is who. Volcano cannot tell
# the others apart, but a process with a stale watch can, so they are merged only when there are too many to follow.
_CROWD = 64


def work_through(
    start: Session, agenda: Iterable[str], step: Callable[[Session, Agenda], Iterable[Progress]]
) -> list[Session]:
    """Every session that can come of taking steps until the agenda is empty. Each step must shorten it."""
    return [session for session, _ in advance(start, frozenset(agenda), step, lambda _, left: not left)]


def advance(
    start: Session,
    agenda: Agenda,
    step: Callable[[Session, Agenda], Iterable[Progress]],
    done: Callable[[Session, Agenda], bool],
) -> list[Progress]:
    finished: list[Progress] = []
    frontier = [(start, agenda)]
    while frontier:
        following: list[Progress] = []
        for each in frontier:
            if done(*each):
                finished.append(each)
            else:
                following += step(*each)
        frontier = _distinct(following)
    return _distinct(finished)


def _distinct(found: list[Progress]) -> list[Progress]:
    found = list(dict.fromkeys(found))
    if len(found) <= _CROWD:
        return found
    return list({(session.likeness(), left): (session, left) for session, left in found}.values())


def least(items: Iterable[T], key: Callable[[T], Any]) -> list[T]:
    """All that tie for first place."""
    ranked = [(key(item), item) for item in items]
    best = min((rank for rank, _ in ranked), default=None)
    return [item for rank, item in ranked if rank == best]


def next_jobs(session: Session, names: Iterable[str]) -> Iterator[PodGroup]:
    """From the queue that has least of its share: by priority, then those that are not ready.

    Upstream goes on to compare dominant shares, ages and UIDs. Here any of the rest may be next.
    """
    groups = [session.snapshot.groups[name] for name in sorted(names)]
    for queue in least(dict.fromkeys(group.queue for group in groups), session.share):
        own = (group for group in groups if group.queue == queue)
        yield from least(own, lambda group: (-group.priority, session.is_ready(group)))
