"""One session: a snapshot, and what the actions have decided about it so far.

A session is a value, so a tentative statement is a later session, and discarding it is going back to the earlier one.

Upstream: pkg/scheduler/framework/{session,statement}.go, and the gang plugin.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from enum import Enum, auto

from attrs import evolve, field, frozen

from dovetail.model import NODES, PODS, Resources, View
from dovetail.model.schedulers import FrozenMap, Node, Pod, SchedulingCycle, total
from dovetail.volcano import shares
from dovetail.volcano.cache import BINDING, LINES, RELEASING, waits
from dovetail.volcano.manifests import POD_GROUPS, QUEUES
from dovetail.volcano.objects import CONFIG, PodGroup, is_best_effort


def _without_reason(pod: Pod) -> Pod:
    """No action reads why a pod was left pending, so sessions are remembered whatever their last one wrote there."""
    return evolve(pod, unplaced=None)


class Snapshot:
    """The cache as a session opens. A pod that is being bound is already on its node."""

    def __init__(self, view: View) -> None:
        self.config = CONFIG(view)
        self.binding = {name: call.node for name, call in view[BINDING].items()}
        self.pods = {
            name: evolve(pod, node=self.binding[name]) if name in self.binding else pod
            for name, pod in view.select(PODS, _without_reason).items()
        }
        self.releasing = {*view[RELEASING], *(name for name, pod in self.pods.items() if pod.deleting)}
        self.nodes = view[NODES]
        self.queues = view[QUEUES]
        self.groups = {name: group for name, group in view[POD_GROUPS].items() if group.queue in self.queues}
        self.members = {name: [pod for pod in self.pods.values() if pod.spec.group == name] for name in self.groups}
        self.lines = {
            name: sorted(filter(waits, map(self.pods.__getitem__, line)), key=lambda pod: -pod.spec.priority)
            for name, line in view[LINES].items()
            if name in self.groups
        }
        self.total = total(node.machine.type.actual_allocatable for node in self.nodes.values())
        requests = {
            queue: total(pod.spec.requests for group in self.groups_in(name) for pod in self.live(group))
            for name, queue in self.queues.items()
        }
        self.deserved = shares.divide(self.total, requests)

    def groups_in(self, queue: str) -> list[PodGroup]:
        return [group for group in self.groups.values() if group.queue == queue]

    def group_of(self, pod: Pod) -> PodGroup:
        return self.groups[pod.spec.group or ""]

    def live(self, group: PodGroup) -> list[Pod]:
        return [pod for pod in self.members[group.name] if not pod.finished and pod.name not in self.releasing]

    def valid_members(self, group: PodGroup) -> int:
        return sum(pod.finished or pod.name not in self.releasing for pod in self.members[group.name])

    def residents(self, node: Node) -> list[Pod]:
        return [pod for pod in self.pods.values() if pod.node == node.name and not pod.finished]


class TaskStatus(Enum):
    ALLOCATED = auto()
    """It has idle room, and waits for the rest of its gang."""
    PIPELINED = auto()
    """It has room that is yet to be released. That lasts for this session only."""
    BINDING = auto()


@frozen(cache_hash=True)
class Placement:
    node: str
    status: TaskStatus
    victims: frozenset[str] = frozenset()
    turn: int = field(default=0, eq=False)
    """How many tasks were placed before it."""


def fits(pod: Pod, room: Resources) -> bool:
    return all(amount <= room.get(name, 0) for name, amount in pod.spec.requests.items() if amount)


@frozen(cache_hash=True)
class Session:
    snapshot: Snapshot
    enqueued: frozenset[str] = frozenset()
    """The groups that this session has admitted."""
    placed: FrozenMap[str, Placement] = FrozenMap()
    evicted: frozenset[str] = frozenset()
    discarded: FrozenMap[str, Placement] = FrozenMap()
    """Upstream: `LastTransaction`, from which a task's status is written."""

    def is_admitted(self, group: PodGroup) -> bool:
        held = group.min_resources is not None and "enqueue" in self.snapshot.config.actions
        return not held or group.enqueued or group.name in self.enqueued

    def schedulable_groups(self) -> list[PodGroup]:
        snapshot = self.snapshot
        groups = (snapshot.groups[name] for name in sorted(snapshot.lines))
        return [each for each in groups if self.is_admitted(each) and snapshot.valid_members(each) >= each.min_member]

    def pending(self, group: PodGroup) -> list[Pod]:
        return [pod for pod in self.snapshot.lines.get(group.name, ()) if pod.name not in self.placed]

    def next_task(self, group: PodGroup, among: frozenset[str]) -> Pod:
        return next(pod for pod in self.pending(group) if pod.name in among)

    def holders(self, group: PodGroup) -> list[Pod]:
        """The members that count against the group's queue."""
        live = self.snapshot.live(group)
        return [pod for pod in live if (pod.node or pod.name in self.placed) and pod.name not in self.evicted]

    def occupied(self, group: PodGroup) -> int:
        """The members that have a place, are promised one, or have succeeded."""
        return len(self.holders(group)) + sum(pod.finished for pod in self.snapshot.members[group.name])

    def ready_members(self, group: PodGroup) -> int:
        return self.occupied(group) - len(self.having(TaskStatus.PIPELINED, group))

    def having(self, status: TaskStatus, group: PodGroup) -> list[str]:
        line = self.snapshot.lines.get(group.name, ())
        return [pod.name for pod in line if pod.name in self.placed and self.placed[pod.name].status is status]

    def is_ready(self, group: PodGroup) -> bool:
        return self.ready_members(group) + sum(map(is_best_effort, self.pending(group))) >= group.min_member

    def is_pipelined(self, group: PodGroup) -> bool:
        return self.occupied(group) + sum(map(is_best_effort, self.pending(group))) >= group.min_member

    def is_starving(self, group: PodGroup) -> bool:
        return self.occupied(group) < group.min_member

    def allocated(self, queue: str) -> Resources:
        return total(pod.spec.requests for group in self.snapshot.groups_in(queue) for pod in self.holders(group))

    def share(self, queue: str) -> float:
        return float(shares.share_used(self.allocated(queue), self.snapshot.deserved[queue]))

    def queue_allows(self, pod: Pod) -> bool:
        queue = self.snapshot.group_of(pod).queue
        used = self.allocated(queue)
        after = {name: used.get(name, 0) + amount for name, amount in pod.spec.requests.items() if amount}
        return shares.within(Resources(after), self.snapshot.deserved[queue])

    def idle(self, node: Node) -> Resources:
        return self._room(node, self.snapshot.residents(node), (TaskStatus.ALLOCATED, TaskStatus.BINDING))

    def future_idle(self, node: Node) -> Resources:
        leaving = self.snapshot.releasing | self.evicted
        return self._room(
            node, (pod for pod in self.snapshot.residents(node) if pod.name not in leaving), tuple(TaskStatus)
        )

    def _room(self, node: Node, residents: Iterable[Pod], counted: tuple[TaskStatus, ...]) -> Resources:
        arriving = (name for name, each in self.placed.items() if each.node == node.name and each.status in counted)
        pods = (*residents, *map(self.snapshot.pods.__getitem__, arriving))
        return node.machine.type.actual_allocatable - total(pod.spec.requests for pod in pods)

    def predicates(self, pod: Pod) -> SchedulingCycle:
        """kube-scheduler's filters, but blind to CPU, memory and nominations. Upstream: the predicates plugin."""
        return SchedulingCycle(pod, list(self.snapshot.nodes.values()), list(self._on_nodes()), resources=False)

    def _on_nodes(self) -> Iterator[Pod]:
        for name, pod in self.snapshot.pods.items():
            if name in self.placed:
                yield evolve(pod, node=self.placed[name].node)
            elif pod.node is not None and name not in self.evicted:
                yield pod

    def place(self, pod: Pod, node: Node, status: TaskStatus, victims: frozenset[str] = frozenset()) -> Session:
        placement = Placement(node.name, status, victims, len(self.placed))
        return evolve(self, placed=FrozenMap({**self.placed, pod.name: placement}))

    def evict(self, victim: Pod) -> Session:
        return evolve(self, evicted=self.evicted | {victim.name})

    def commit(self, statement: Session) -> Session:
        made = self._made_by(statement)
        kept = {name: each for name, each in statement.discarded.items() if name not in made}
        return evolve(statement.dispatch(made), discarded=FrozenMap(kept))

    def dispatch(self, names: Iterable[str]) -> Session:
        """Bind those of these tasks that are Allocated."""
        allocated = (name for name in names if self.placed[name].status is TaskStatus.ALLOCATED)
        binding = {name: evolve(self.placed[name], status=TaskStatus.BINDING) for name in allocated}
        return evolve(self, placed=FrozenMap({**self.placed, **binding}))

    def discard(self, statement: Session) -> Session:
        # Only a nomination says which node it was, so the other attempts can be told apart no longer.
        made = {
            name: each if each.victims else evolve(each, node="") for name, each in self._made_by(statement).items()
        }
        return evolve(self, discarded=FrozenMap({**self.discarded, **made}))

    def _made_by(self, statement: Session) -> dict[str, Placement]:
        return {name: each for name, each in statement.placed.items() if name not in self.placed}

    def likeness(self) -> Hashable:
        """Equal for sessions that differ only in which of several identical replicas went where."""
        pods = self.snapshot.pods
        placed = Counter((evolve(pods[name], name=""), each) for name, each in self.placed.items())
        return self.enqueued, frozenset(self.placed), frozenset(placed.items()), self.evicted, self.discarded
