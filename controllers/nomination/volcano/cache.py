"""What Volcano remembers beside its watches, and the background calls that carry out a session's decisions.

Upstream: pkg/scheduler/cache.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from attrs import evolve, frozen

from dovetail.controllers.nomination.placing import Forget
from dovetail.controllers.objects.kinds import PODS, View
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.objects.subresources import Bind
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, remember
from dovetail.explorer.runtime.writes import Assign, Delete, Write, patch

NAME = "Volcano"


@frozen(cache_hash=True)
class Call:
    """A binding or an eviction that a session has committed, until the watch shows what came of it."""

    pod: str
    node: str
    sent: bool = False


BINDING: Kind[Call] = Kind("binding task", Home.MEMORY, process=NAME)
RELEASING: Kind[Call] = Kind("releasing task", Home.MEMORY, process=NAME)
LINES: Kind[tuple[str, ...]] = Kind("waiting tasks", Home.MEMORY, process=NAME)
"""The unbound pods of each PodGroup, oldest first. Every session must take them in the same order."""


def waits(pod: Pod) -> bool:
    return pod.spec.group is not None and pod.node is None and pod.active


def lines_of(pods: Iterable[Pod]) -> dict[str, tuple[str, ...]]:
    lines: dict[str, tuple[str, ...]] = {}
    for pod in filter(waits, pods):
        group = pod.spec.group or ""
        lines[group] = (*lines.get(group, ()), pod.name)
    return lines


def rebuild_task(view: View, name: str) -> Iterator[Write]:
    """Any event on a victim makes it Running again, unless the pod is terminating.

    An eviction that has not been sent holds an older copy, and so would conflict. Upstream: `updatePod`.
    """
    pod = view[PODS].get(name)
    yield Assign(RELEASING, name, None)
    if pod is None or pod.node is not None:
        yield Assign(BINDING, name, None)
    own = pod.spec.group if pod and waits(pod) else None
    for group, line in view[LINES].items():
        if name in line and group != own:
            yield Assign(LINES, group, tuple(each for each in line if each != name) or None)
    if own is not None and name not in (line := view[LINES].get(own, ())):
        yield Assign(LINES, own, (*line, name))


def bind(view: View, call: Call) -> Iterator[Plan]:
    if not call.sent:
        sent = Assign(BINDING, call.pod, evolve(call, sent=True))
        yield Plan((Bind(PODS, call.pod, call.node),), at_once=(sent,), then=Forget(BINDING, call.pod))


def evict(view: View, call: Call) -> Iterator[Plan]:
    """Two writes, no PodDisruptionBudget and no retry. Upstream: `defaultEvictor.Evict`."""
    if call.sent:
        return
    sent = Assign(RELEASING, call.pod, evolve(call, sent=True))
    if view[PODS][call.pod].preempted:
        yield remember(sent, facts=[Says(f"does not delete {call.pod}", "it is already marked as a victim")])
        return
    mark = patch(PODS, call.pod, lock=view.version(PODS, call.pod), preempted=True)
    yield Plan((mark, Delete(PODS, call.pod)), at_once=(sent,), then=Forget(RELEASING, call.pod))
