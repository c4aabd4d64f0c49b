"""The cluster as a reader would draw it: pools that hold nodes that hold pods, commands, and other objects."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import itemgetter
from typing import Any

from attrs import evolve

from dovetail.controllers.cluster.pool_state import COUNTED
from dovetail.controllers.cluster.state import STATE_NODES
from dovetail.controllers.disruption.commands import COMMANDS, Command, nodes_of
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, NODES, PDBS, PODS, POOLS, WORKLOADS, View
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.controllers.objects.machines import Condition, Instance, Machine, Node, NodeClaim, Phase
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.remarks import NONE, listed
from dovetail.controllers.objects.resources import CPU, spell
from dovetail.controllers.objects.schedulers import scheduler_of
from dovetail.controllers.objects.workloads import Pod, PodDisruptionBudget, Unplaced
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.narration.fields import attributes_of, is_described
from dovetail.narration.naming import ReaderNames, natural_order
from dovetail.reports.result import ClusterObject

Picture = dict[tuple[str, str], ClusterObject]
"""By kind and name."""
_DRAWN = (POOLS, CLAIMS, NODES, PODS, PDBS)


def picture_of(truth: View, names: ReaderNames, kinds: Iterable[Kind[Any]]) -> Picture:
    """Beside what every picture has, it has the objects of those `kinds` that are in the API server."""
    others = {kind for kind in (WORKLOADS, *kinds) if kind.home is Home.API and kind not in _DRAWN}
    shapes = [
        *(_pool(pool, budgets=truth.config.disrupts) for pool in truth[POOLS].values()),
        *_machines(truth),
        *(_pod(pod, scheduler_of(truth, pod).gang_size(truth, pod)) for pod in truth[PODS].values()),
        *map(_command, truth[COMMANDS].values()),
        *map(_disruption_budget, truth[PDBS].values()),
        *(_other(kind, row) for kind in others for row in truth[kind].values()),
    ]
    for shape in shapes:
        if shape not in names.cache:
            name, parent, note = (text and names(text) for text in (shape.name, shape.parent, shape.note))
            named = evolve(shape, name=name or "", parent=parent, note=note, tags=tuple(map(names, shape.tags)))
            names.cache[shape] = ((shape.kind, natural_order(named.name)), (shape.kind, named.name), named)
    return {key: named for _, key, named in sorted(map(names.cache.__getitem__, shapes), key=itemgetter(0))}


def redrawn(before: Picture, after: Picture) -> list[ClusterObject]:
    """The objects that are new or changed, and those that are gone."""
    gone = [evolve(shape, phase="gone", tags=()) for key, shape in before.items() if key not in after]
    return [shape for key, shape in after.items() if before.get(key) != shape] + gone


def _chosen(*tags: tuple[str, object]) -> tuple[str, ...]:
    return tuple(tag for tag, applies in tags if applies)


def _pool(pool: NodePool, *, budgets: bool) -> ClusterObject:
    tags = [] if pool.replicas is None else [f"replicas: {pool.replicas}"]
    tags += [f"limits.{name}: {spell(amount)}" for name, amount in sorted(pool.limits.items())]
    tags += [f"budget: {budget!s}" for budget in pool.budgets if budgets]
    tags += [f"weight: {pool.weight}"] if pool.weight else []
    phase = "deleting" if pool.deleting else "ready" if pool.ready else "not ready"
    return ClusterObject(kind="NodePool", name=pool.name, phase=phase, tags=tuple(tags))


def _machines(truth: View) -> Iterator[ClusterObject]:
    """A claim, its instance and its Node are one shape."""
    claims = {claim.provider_id or claim.name: claim for claim in truth[CLAIMS].values()}
    counts = truth[COUNTED]
    for name in sorted({*claims, *truth[INSTANCES], *truth[NODES]}):
        claim, instance, node = claims.get(name), truth[INSTANCES].get(name), truth[NODES].get(name)
        machine = next((each.machine for each in (instance, node, claim) if each), None)
        pool = machine.pool if machine else claim.pool if claim else None
        state, count = truth[STATE_NODES].get(name), counts.get(claim.name if claim else "")
        tags = _chosen(
            ("drifted", claim and claim.has(Condition.DRIFTED)),
            ("tainted", node and DISRUPTED in node.taints),
            ("DisruptionReason", claim and claim.has(Condition.DISRUPTION_REASON)),
            (f"counted as {count and count.state}", count),
            ("marked for deletion", state and state.marked),
            ("nominated", state and state.nominated),
            ("do-not-disrupt", node and node.do_not_disrupt),
            ("interrupted", instance and instance.interrupted),
            ("no NodeClaim", pool and not claim),
            (f"NodeClaim {claim and claim.name}", claim and claim.name != name),
        )
        note = _offering(machine) if machine else None
        yield ClusterObject(
            kind="Node", name=name, phase=_machine_phase(claim, instance, node), parent=pool, note=note, tags=tags
        )


def _offering(machine: Machine) -> str:
    return f"{machine.type.name}, {spell(machine.type.capacity.get(CPU, 0))} cpu, zone {machine.zone}"


def _machine_phase(claim: NodeClaim | None, instance: Instance | None, node: Node | None) -> str:
    if instance and instance.phase is Phase.STOPPING:
        return "terminating"
    if instance is None and (node or (claim and claim.provider_id)):
        return "terminated"
    if (claim and claim.deleting) or (node and node.deleting):
        return "deleting"
    if instance is None:
        return "not launched"
    if node is None:
        return "booting" if instance.phase is Phase.BOOTING else "no Node"
    if claim and not node.initialized:
        return "registered" if node.registered else "joined"
    return "ready" if node.ready else "not ready"


@lru_cache(maxsize=1 << 14)
def _pod(pod: Pod, gang_size: int) -> ClusterObject:
    if not pod.active:
        phase = "terminating" if pod.deleting else "finished"
    else:
        phase = "pending" if pod.node is None else "running" if pod.ready else "not ready"
    tags = _chosen(
        (f"gang of {gang_size}", gang_size > 1),
        ("unschedulable", not pod.node and pod.unplaced is Unplaced.UNSCHEDULABLE),
        ("marked Schedulable", not pod.node and pod.unplaced is Unplaced.SCHEDULABLE),
        (f"nominated to {pod.nominated}", pod.nominated),
        ("preempted", pod.preempted),
        ("do-not-disrupt", pod.spec.do_not_disrupt),
        ("daemon", pod.spec.is_daemon),
    )
    cpu = pod.spec.requests.get(CPU)
    return ClusterObject(
        kind="Pod", name=pod.name, phase=phase, parent=pod.node, note=f"{spell(cpu)} cpu" if cpu else None, tags=tags
    )


def _disruption_budget(budget: PodDisruptionBudget) -> ClusterObject:
    bounds = {"minAvailable": budget.min_available, "maxUnavailable": budget.max_unavailable}
    tags = tuple(f"{field}: {share}" for field, share in bounds.items() if share is not None)
    return ClusterObject(kind=PDBS.name, name=budget.name, phase="present", tags=tags)


def _other(kind: Kind[Any], row: Any) -> ClusterObject:
    fields = row.trace_fields() if is_described(row) else attributes_of(row)
    shown = (each for each in fields.items() if each[0] not in ("deleting", "finalizer") and each[1] != NONE)
    tags = tuple(f"{field}: {value}" for field, value in shown)
    return ClusterObject(kind=kind.name, name=row.name, phase="deleting" if row.deleting else "present", tags=tags)


def _command(command: Command) -> ClusterObject:
    phase = "waiting" if command.waiting else "held at the gate" if command.gated else "queued"
    tags = _chosen(
        (str(command.reason), True),
        (f"waits for {listed(command.waiting)}", command.waiting),
        ("timed out", command.timed_out),
    )
    return ClusterObject(
        kind="Command", name=command.name, phase=phase, note=f"disrupt {listed(nodes_of(command.members))}", tags=tags
    )
