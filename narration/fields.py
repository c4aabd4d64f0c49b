"""The fields of each kind as text, for comparing two copies of an object."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from textwrap import shorten
from typing import Any

import attrs

from dovetail.controllers.cluster.pool_state import COUNTED
from dovetail.controllers.cluster.state import KNOWN_CLAIMS, STATE_NODES, KnownClaim, StateNode
from dovetail.controllers.disruption.commands import COMMANDS, Command, nodes_of
from dovetail.controllers.objects.kinds import (
    CLAIMS,
    INSTANCES,
    NODE_CLASSES,
    NODES,
    POD_GROUPS,
    PODS,
    POOLS,
    WORKLOADS,
)
from dovetail.controllers.objects.machines import Instance, Node, NodeClaim
from dovetail.controllers.objects.pools import Budget, NodePool
from dovetail.controllers.objects.remarks import listed
from dovetail.controllers.objects.resources import spell
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.kinds import Kind, Resource
from dovetail.reports.result import FieldChange

NONE = "none"
EXISTS = "exists"
_LONGEST_VALUE = 120

Fields = dict[str, str]
"""A field that is `yes` or `no` is named so that "not" can go before it. One that is left out is `no`."""


def fields_of(kind: Kind[Any], row: Any, names: Callable[[str], str]) -> Fields | None:
    """None if there is no such row."""
    if row is None:
        return None
    fields = _FIELDS[kind](row) if kind in _FIELDS else attributes_of(row)
    if isinstance(row, Resource):
        fields = {"deleting": _yes(row.deleting), **fields, "finalizer": "present" if row.finalizer else NONE}
    return {field: names(value) for field, value in fields.items()}


def attributes_of(row: Any, path: str = "") -> Fields:
    """Every attribute of any row, by its dotted path. It serves where a kind has no words of its own."""
    if not attrs.has(type(row)):
        return {path or "value": shorten(_spelled(row), _LONGEST_VALUE, placeholder=" ...")}
    own = attrs.asdict(row, recurse=False, filter=lambda each, _: bool(path) or each.name != "name")
    below = (attributes_of(value, f"{path}.{name}".lstrip(".")) for name, value in own.items())
    return {field: value for fields in below for field, value in fields.items()}


def _spelled(value: object) -> str:
    match value:
        case bool():
            return _yes(value)
        case Mapping():
            return _some(f"{key}={_spelled(each)}" for key, each in value.items())
        case tuple() | frozenset():
            return _some(map(_spelled, value))
    return NONE if value is None else str(value)


def is_described(kind: Kind[Any]) -> bool:
    return kind in _FIELDS


def differences(before: Fields | None, after: Fields | None) -> list[FieldChange]:
    if before is None or after is None:
        return [] if before is after else [FieldChange(field=EXISTS, before=_presence(before), after=_presence(after))]
    pairs = ((field, before.get(field, "no"), after.get(field, "no")) for field in {**before, **after})
    return [FieldChange(field=field, before=old, after=new) for field, old, new in pairs if old != new]


def _presence(fields: Fields | None) -> str:
    """Of a pod that comes or goes, the node matters too."""
    node = (fields or {}).get("node", NONE)
    return _yes(fields is not None) if node == NONE else f"on {node}"


def amounts(resources: Mapping[str, int]) -> str:
    return _some(f"{name} {spell(amount)}" for name, amount in resources.items())


def budget_text(budget: Budget) -> str:
    reasons = f" for {listed(budget.reasons)}" if budget.reasons else ""
    return f"{budget.nodes}{reasons}{f' from {budget.window.schedule}' if budget.window else ''}"


def _yes(flag: bool) -> str:
    return "yes" if flag else "no"


def _some(items: Iterable[str]) -> str:
    return listed(items) or NONE


def _claim(claim: NodeClaim) -> Fields:
    return {
        "instance": claim.provider_id or NONE,
        **{f"marked {condition}": "yes" for condition in sorted(claim.conditions)},
        "past consolidateAfter": _yes(claim.quiet),
        "under a drain deadline": _yes(claim.has_deadline),
    }


def _node(node: Node) -> Fields:
    return {
        "Ready": _yes(node.ready),
        "registered": _yes(node.registered),
        "initialized": _yes(node.initialized),
        **{f"tainted {key}": "yes" for key in sorted(taint.key for taint in node.taints)},
    }


def _pod(pod: Pod) -> Fields:
    return {
        "node": pod.node or NONE,
        "PodScheduled reason": pod.unplaced or NONE,
        "nominated node": pod.nominated or NONE,
        "Ready": _yes(pod.ready),
        "finished": _yes(pod.finished),
        "preempted": _yes(pod.preempted),
    }


def _pool(pool: NodePool) -> Fields:
    return {
        "Ready": _yes(pool.ready),
        **({} if pool.replicas is None else {"replicas": str(pool.replicas)}),
        "limits": amounts(pool.limits),
        "budgets": "; ".join(map(budget_text, pool.budgets)) or NONE,
        "usage": amounts(pool.usage or {}),
    }


def _instance(instance: Instance) -> Fields:
    return {"phase": instance.phase, "drifted": _yes(instance.drifted), "interrupted": _yes(instance.interrupted)}


def _state_node(state: StateNode) -> Fields:
    return {"marked for deletion": _yes(state.marked), "nominated": _yes(state.nominated)}


def _known_claim(claim: KnownClaim) -> Fields:
    return {"instance": claim.provider_id or NONE}


def _command(command: Command) -> Fields:
    return {
        "candidates": _some(nodes_of(command.members)),
        "waits for": _some(command.waiting),
        "has deleted": _some(command.deleted),
        "held at the gate": _yes(command.gated),
        "timed out": _yes(command.timed_out),
    }


_FIELDS: dict[Kind[Any], Callable[[Any], Fields]] = {
    CLAIMS: _claim,
    NODES: _node,
    PODS: _pod,
    POOLS: _pool,
    NODE_CLASSES: lambda node_class: {"Ready": _yes(node_class.ready)},
    WORKLOADS: lambda workload: {"replicas": str(workload.replicas)},
    POD_GROUPS: lambda group: {"enqueued": _yes(group.enqueued)},
    INSTANCES: _instance,
    STATE_NODES: _state_node,
    KNOWN_CLAIMS: _known_claim,
    COUNTED: lambda claim: {"counted as": claim.standing},
    COMMANDS: _command,
}
