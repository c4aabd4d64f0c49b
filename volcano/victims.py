"""Which of a node's tasks the plugins give up. Some go through them in map order, so there can be several answers.

Upstream: `Session.Preemptable` and `Session.Reclaimable`. Left out: the drf plugin, which has no say in the Helm chart.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, product

from dovetail.model.schedulers import CRITICAL_PRIORITIES, Pod, total
from dovetail.volcano.session import Session
from dovetail.volcano.shares import within

Victims = frozenset[str]


def preemptable(session: Session, preemptor: Pod, tasks: Sequence[Pod]) -> list[Victims]:
    lower = frozenset(pod.name for pod in tasks if _outranks(session, preemptor, pod))
    protects = session.snapshot.config.gang_protects_victims
    gang_votes = [(spare,) for spare in _spare_members(session, tasks)] if protects else [()]
    return list(dict.fromkeys(_agreed(lower, *vote, _uncritical(tasks)) for vote in gang_votes))


def reclaimable(session: Session, tasks: Sequence[Pod]) -> list[Victims]:
    """The queues' shares are in the second tier of plugins, which is asked only if the first gives up nobody."""
    found: list[Victims] = []
    for spare in _spare_members(session, tasks):
        agreed = _agreed(spare, _uncritical(tasks))
        found += [agreed] if agreed else _over_share(session, tasks)
    return list(dict.fromkeys(found))


def _agreed(*votes: Victims) -> Victims:
    """Upstream takes an empty intersection for no vote so far, so the next plugin then decides alone."""
    victims: Victims = frozenset()
    for vote in votes:
        if not vote:
            return vote
        victims = victims & vote if victims else vote
    return victims


def _outranks(session: Session, preemptor: Pod, pod: Pod) -> bool:
    """Upstream: the priority plugin."""
    ours, theirs = session.snapshot.group_of(preemptor), session.snapshot.group_of(pod)
    return preemptor.spec.priority > pod.spec.priority if ours == theirs else ours.priority > theirs.priority


def _uncritical(tasks: Sequence[Pod]) -> Victims:
    """Upstream: the conformance plugin."""
    return frozenset(
        pod.name
        for pod in tasks
        if pod.spec.priority_class not in CRITICAL_PRIORITIES and pod.spec.namespace != "kube-system"
    )


def _spare_members(session: Session, tasks: Sequence[Pod]) -> Iterator[Victims]:
    """As many of each job as leave it its minimum. Upstream: the gang plugin."""
    choices = []
    for group in dict.fromkeys(map(session.snapshot.group_of, tasks)):
        own = [pod.name for pod in tasks if pod.spec.group == group.name]
        spare = max(session.ready_members(group) - group.min_member, 0)
        choices.append(combinations(own, min(spare, len(own))))
    return (frozenset(chain(*chosen)) for chosen in product(*choices))


def _over_share(session: Session, tasks: Sequence[Pod]) -> Iterator[Victims]:
    """Tasks of each queue, until it holds no more than it deserves. Upstream: the proportion plugin."""
    queues: dict[str, list[Pod]] = {}
    for pod in tasks:
        queues.setdefault(session.snapshot.group_of(pod).queue, []).append(pod)
    choices = (_excess(session, queue, own) for queue, own in queues.items())
    return (frozenset(chain(*chosen)) for chosen in product(*choices))


def _excess(session: Session, queue: str, tasks: Sequence[Pod]) -> list[Victims]:
    allocated, deserved = session.allocated(queue), session.snapshot.deserved[queue]
    enough: list[Victims] = []
    frontier: list[Victims] = [frozenset()]
    while frontier:
        following: list[Victims] = []
        for taken in frontier:
            left = allocated - total(pod.spec.requests for pod in tasks if pod.name in taken)
            if len(taken) == len(tasks) or within(left, deserved):
                enough.append(taken)
            else:
                following += (taken | {pod.name} for pod in tasks if pod.name not in taken)
        frontier = list(dict.fromkeys(following))
    return enough
