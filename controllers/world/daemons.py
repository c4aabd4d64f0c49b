"""The DaemonSet controller. It creates a pod for each node that suits it, whether or not there is room.

Where a daemon is sure of its room, creating and binding it are one step, taken as soon as the node is registered. That
spares most scenarios the orders in which daemons could start.

Upstream: `podsShouldBeOnNode` and `rollingUpdate` in pkg/controller/daemon. Left out: `maxSurge`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from dovetail.controllers.objects.kinds import CLAIMS, NODES, PODS, QUOTAS, WORKLOADS, View
from dovetail.controllers.objects.labels import (
    CORDONED,
    NO_EXECUTE,
    NOT_READY,
    Taint,
)
from dovetail.controllers.objects.machines import Node
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.possibilities import some_pod
from dovetail.controllers.objects.remarks import Because
from dovetail.controllers.objects.resources import Resources, total
from dovetail.controllers.objects.workloads import Pod, PodSpec, UpdateType, Workload
from dovetail.controllers.world.admission import admit
from dovetail.controllers.world.availability import pods_of
from dovetail.explorer.runtime.access import CREATE, DELETE
from dovetail.explorer.runtime.controllers import per_object
from dovetail.explorer.runtime.plans import Plan, do
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Delete


def cover_nodes(view: View, workload: Workload) -> Iterator[Plan]:
    daemon = workload.template
    if not daemon.is_daemon:
        return
    nodes = view[NODES]
    own = {pod.node or pod.pinned: pod for pod in pods_of(view, workload)}
    for name, pod in own.items():
        node = nodes.get(name or "")
        # The kubelet's part removes a bound pod whose node is gone.
        if not pod.deleting and (not _may_stay(daemon, node) if node else pod.node is None):
            yield do(Delete(PODS, pod.name), facts=[Because(f"{workload.name} should no longer run on {name}")])
    for node in nodes.values():
        if node.name not in own and not node.deleting and (started := _new_pod(view, daemon, node)):
            yield admit(view, started)
    if outdated := [pod for pod in own.values() if pod.active and pod.spec.revision != daemon.revision]:
        yield from _roll(workload, outdated, [own.get(n.name) for n in nodes.values() if wants_daemon(n, daemon)])


def _roll(workload: Workload, outdated: Sequence[Pod], wanted: Sequence[Pod | None]) -> Iterator[Plan]:
    """A pod that is not Ready is replaced at once, and the others within `maxUnavailable`."""
    strategy = workload.strategy
    if strategy is None or strategy.type is UpdateType.ON_DELETE:
        return
    unavailable = sum(pod is None or not (pod.active and pod.ready) for pod in wanted)
    allowed = max(strategy.max_unavailable.of(len(wanted)), 1)
    for pod in outdated:
        if not pod.ready or unavailable < allowed:
            yield do(Delete(PODS, pod.name), facts=[Because(f"{workload.name} has a new template")])


def _new_pod(view: View, daemon: PodSpec, node: Node) -> Pod | None:
    if not wants_daemon(node, daemon, _passing_taints(view, node)):
        return None
    if not _is_sure_of_room(view, daemon, node):
        return Pod("", daemon, pinned=node.name) if _suits(daemon, node, node.taints) else None
    if node.registered or node.machine.pool is None:
        return Pod("", daemon, node=node.name, ready=node.ready and not view.config.tracks_readiness)
    return None


def _passing_taints(view: View, node: Node) -> set[Taint]:
    claim = view[CLAIMS].get(node.name)
    startup = claim.template.startup_taints if claim else ()
    return {*startup, *view.config.scenario.boot_taints.get(node.machine.pool or "", ())}


def wants_daemon(node: Node, daemon: PodSpec, passing: Iterable[Taint] = ()) -> bool:
    """Whether the node gets a pod, once it is Ready and has lost the `passing` taints."""
    return _suits(daemon, node, node.taints - {NOT_READY, CORDONED, *passing})


@lru_cache(maxsize=1 << 14)
def _may_stay(daemon: PodSpec, node: Node) -> bool:
    """A startup taint that a repeated registration puts back is not held against a pod that started early."""
    return _suits(daemon, node, (taint for taint in node.taints if taint.effect == NO_EXECUTE and node.initialized))


def _suits(daemon: PodSpec, node: Node, taints: Iterable[Taint]) -> bool:
    return not daemon.barring_taints(taints) and daemon.suits(node.labels)


def has_room(node: Node, daemon: PodSpec, residents: Sequence[PodSpec]) -> bool:
    fits = total(each.requests for each in (daemon, *residents)).fits(node.machine.type.actual_allocatable)
    return fits and not any(_share_a_port(daemon, each) for each in residents)


def _share_a_port(one: PodSpec, other: PodSpec) -> bool:
    return any(ours.collides(theirs) for ours in one.host_ports for theirs in other.host_ports)


def _is_sure_of_room(view: View, daemon: PodSpec, node: Node) -> bool:
    """Whether kube-scheduler would bind the daemon, whichever of the pods that are now pending it bound first."""
    terms = (*daemon.affinity, *daemon.anti_affinity)
    if daemon.volumes or any(term.weight is None for term in terms) or any(each.hard for each in daemon.spreads):
        return False
    repelling = (term for each in view.config.scenario.every_workload for term in each.template.anti_affinity)
    if any(term.weight is None and term.selects(daemon) for term in repelling):
        return False
    residents = [pod.spec for pod in view.where(PODS, "node", node.name).values() if not pod.finished]
    rivals = [pod.spec for pod in view.where(PODS, "node", None).values() if pod.pinned is None and pod.active]
    if not has_room(node, daemon, residents) or any(_share_a_port(daemon, each) for each in rivals):
        return False
    started = {each.workload for each in residents}
    passing = _passing_taints(view, node)
    coming = (each.template for each in view[WORKLOADS].values() if each.name not in started)
    needed = total(each.requests for each in coming if each.is_daemon and wants_daemon(node, each, passing))
    free = node.machine.type.actual_allocatable - total(each.requests for each in residents)
    return all(needed.fits(left) for left in _remainders(free, [each.requests for each in rivals]))


def _remainders(free: Resources, requests: Iterable[Resources]) -> set[Resources]:
    """What each choice of these requests that fits would leave."""
    remainders = {free}
    for each in requests:
        remainders |= {left - each for left in remainders if each.fits(left)}
    return remainders


DAEMON_SETS = Part(
    controllers=(
        per_object(
            "DaemonSet controller",
            WORLD,
            WORKLOADS,
            cover_nodes,
            watches=[PODS, NODES, CLAIMS, QUOTAS],
            writes={PODS: [CREATE, DELETE]},
        ),
    ),
    needs=some_pod(lambda pod: pod.is_daemon),
    enables=(),
    rank=111,
)
