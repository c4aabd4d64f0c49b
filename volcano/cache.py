"""What Volcano remembers beside its watches.

Upstream: pkg/scheduler/cache.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from attrs import evolve, frozen

from dovetail.model import PODS, Assign, Manager, View
from dovetail.model.schedulers import Kind, Pod, Write
from dovetail.volcano.gangs import Volcano
from dovetail.volcano.manifests import POD_GROUPS
from dovetail.volcano.objects import SCHEDULER_NAME

NAME = "Volcano"
MANAGER = Manager(NAME, restarts=False, scheduler=Volcano(SCHEDULER_NAME))


@frozen(cache_hash=True)
class PendingCall:
    """A binding or an eviction that a session has committed, until the watch shows what came of it."""

    pod: str
    node: str
    sent: bool = False


BINDING: Kind[PendingCall] = MANAGER.memory("binding task")
RELEASING: Kind[PendingCall] = MANAGER.memory("releasing task")
LINES: Kind[tuple[str, ...]] = MANAGER.memory("waiting tasks")
"""The unbound pods of each PodGroup, oldest first. Every session must take them in the same order."""


def waits(pod: Pod) -> bool:
    return pod.spec.group is not None and pod.node is None and pod.active


def lines_of(pods: Iterable[Pod]) -> dict[str, tuple[str, ...]]:
    lines: dict[str, tuple[str, ...]] = {}
    for pod in filter(waits, pods):
        group = pod.spec.group or ""
        lines[group] = (*lines.get(group, ()), pod.name)
    return lines


@MANAGER.at_start
def first_rows(cluster: Mapping[Kind[Any], Mapping[str, Any]]) -> dict[Kind[Any], Mapping[str, Any]]:
    """A group that already has a running pod was admitted long ago."""
    pods = cluster[PODS].values()
    running = {pod.spec.group for pod in pods if pod.node}
    groups = {name: evolve(each, enqueued=name in running) for name, each in cluster[POD_GROUPS].items()}
    return {LINES: lines_of(pods), POD_GROUPS: groups}


@MANAGER.informer(PODS)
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
