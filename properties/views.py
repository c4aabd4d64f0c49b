"""The true state as users' invariants see it: six lists of flat records. docs/scenarios.md lists their fields."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from enum import Enum, StrEnum
from typing import Any

from attrs import frozen

from dovetail.controllers.disruption.commands import COMMANDS
from dovetail.controllers.objects.instance_types import DOLLAR
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, NODES, PODS, POOLS, View
from dovetail.controllers.objects.machines import Condition, Machine
from dovetail.controllers.objects.resources import CPU, MEMORY, ONE
from dovetail.explorer.runtime.kinds import Kind


class Scalar(StrEnum):
    BOOL = "true or false"
    INT = "a whole number"
    DOUBLE = "a decimal number"
    TEXT = "text"


class Naming(Enum):
    """Text that names something of a scenario, or is one of a few words."""

    MACHINE = "a starting node"
    POD = "a bare pod"
    OWNER = "a workload"
    POOL = "a pool"
    CAPACITY_TYPE = "a capacity type"
    PHASE = "a phase"
    REASON = "a reason"

    @property
    def opaque(self) -> bool:
        """Whether the model makes up such names, and swaps them to merge states."""
        return self in (Naming.MACHINE, Naming.POD)


@frozen
class ListOf:
    item: Scalar | Naming


@frozen
class MapOf:
    """Its keys are text."""

    value: Scalar


@frozen
class Column:
    type: Scalar | Naming | ListOf | MapOf
    read: Callable[[View, Any], object]


@frozen
class Listing:
    kind: Kind[Any]
    columns: Mapping[str, Column]

    def rows(self, truth: View, fields: Iterable[str]) -> list[dict[str, object]]:
        """Each row has a name, so that `a != b` tells two that are alike apart."""
        readers = [(field, self.columns[field].read) for field in fields]
        return [
            {"name": name, **{field: read(truth, row) for field, read in readers}}
            for name, row in truth[self.kind].items()
        ]


def _column(type_: Scalar | Naming | ListOf | MapOf, read: Callable[[Any], object]) -> Column:
    return Column(type_, lambda _, row: read(row))


def _flag(read: Callable[[Any], bool]) -> Column:
    return _column(Scalar.BOOL, read)


def _amounts(resources: Mapping[str, int]) -> dict[str, float]:
    return {name: amount / ONE for name, amount in resources.items()}


def _of_machine(type_: Scalar | Naming | MapOf, read: Callable[[Machine], object], unlaunched: object) -> Column:
    return _column(type_, lambda row: unlaunched if row.machine is None else read(row.machine))


def _pool_of(truth: View, node: str | None) -> str:
    found = truth[NODES].get(node or "")
    return (found.machine.pool or "") if found else ""


_DELETING = _flag(lambda row: row.deleting)
_MACHINE = {
    "name": _column(Naming.MACHINE, lambda row: row.name),
    "pool": _of_machine(Naming.POOL, lambda machine: machine.pool or "", ""),
    "instanceType": _of_machine(Scalar.TEXT, lambda machine: machine.type.name, ""),
    "zone": _of_machine(Scalar.TEXT, lambda machine: machine.zone, ""),
    "capacityType": _of_machine(Naming.CAPACITY_TYPE, lambda machine: machine.capacity_type, ""),
    # A machine's labels lack the hostname, which would give a made-up name away as plain text.
    "labels": _of_machine(MapOf(Scalar.TEXT), lambda machine: dict(machine.labels), {}),
    "cpu": _of_machine(Scalar.DOUBLE, lambda machine: machine.type.capacity.get(CPU, 0) / ONE, 0.0),
    "memory": _of_machine(Scalar.DOUBLE, lambda machine: machine.type.capacity.get(MEMORY, 0) / ONE, 0.0),
    "capacity": _of_machine(MapOf(Scalar.DOUBLE), lambda machine: _amounts(machine.type.capacity), {}),
    "price": _of_machine(Scalar.DOUBLE, lambda machine: machine.price / DOLLAR, 0.0),
}
_POD = {
    "name": _column(Naming.POD, lambda pod: pod.name),
    "owner": _column(Naming.OWNER, lambda pod: pod.spec.workload),
    "labels": _column(MapOf(Scalar.TEXT), lambda pod: dict(pod.spec.labels)),
    "node": _column(Naming.MACHINE, lambda pod: pod.node or ""),
    "pool": Column(Naming.POOL, lambda truth, pod: _pool_of(truth, pod.node)),
    "ready": _flag(lambda pod: pod.ready and pod.active),
    "deleting": _DELETING,
    "finished": _flag(lambda pod: pod.finished),
    "daemon": _flag(lambda pod: pod.spec.is_daemon),
    "priority": _column(Scalar.INT, lambda pod: pod.spec.priority),
    "cpu": _column(Scalar.DOUBLE, lambda pod: pod.spec.requests.get(CPU, 0) / ONE),
    "memory": _column(Scalar.DOUBLE, lambda pod: pod.spec.requests.get(MEMORY, 0) / ONE),
    "requests": _column(MapOf(Scalar.DOUBLE), lambda pod: _amounts(pod.spec.requests)),
}
_NODE = {
    **_MACHINE,
    "ready": _flag(lambda node: node.ready),
    "initialized": _flag(lambda node: node.initialized),
    "deleting": _DELETING,
    "taints": _column(ListOf(Scalar.TEXT), lambda node: sorted(taint.key for taint in node.taints)),
}
_CLAIM = {
    **_MACHINE,
    "pool": _column(Naming.POOL, lambda claim: claim.pool),
    "node": Column(Naming.MACHINE, lambda truth, claim: claim.provider_id if claim.provider_id in truth[NODES] else ""),
    "launched": _flag(lambda claim: claim.has(Condition.LAUNCHED)),
    "registered": _flag(lambda claim: claim.has(Condition.REGISTERED)),
    "initialized": _flag(lambda claim: claim.has(Condition.INITIALIZED)),
    "drifted": _flag(lambda claim: claim.has(Condition.DRIFTED)),
    "deleting": _DELETING,
}
_INSTANCE = {
    **_MACHINE,
    "claim": _column(Naming.MACHINE, lambda instance: instance.claim or ""),
    "phase": _column(Naming.PHASE, lambda instance: instance.phase.value),
}
_POOL = {
    "name": _column(Naming.POOL, lambda pool: pool.name),
    "limits": _column(MapOf(Scalar.DOUBLE), lambda pool: _amounts(pool.limits)),
    "weight": _column(Scalar.INT, lambda pool: pool.weight),
    "ready": _flag(lambda pool: pool.ready),
}
_COMMAND = {
    "reason": _column(Naming.REASON, lambda command: command.reason.value),
    "nodes": _column(ListOf(Naming.MACHINE), lambda command: sorted(each.node for each in command.members)),
    "pools": _column(ListOf(Naming.POOL), lambda command: sorted({each.pool for each in command.members})),
    "waitingFor": _column(ListOf(Naming.MACHINE), lambda command: sorted(command.waiting)),
}

VIEWS = {
    "pods": Listing(PODS, _POD),
    "nodes": Listing(NODES, _NODE),
    "claims": Listing(CLAIMS, _CLAIM),
    "instances": Listing(INSTANCES, _INSTANCE),
    "pools": Listing(POOLS, _POOL),
    "commands": Listing(COMMANDS, _COMMAND),
}
