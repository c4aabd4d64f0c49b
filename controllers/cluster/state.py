"""Cluster state: Karpenter's own copy of nodes, claims and bindings, which trails its cache.

Upstream: state/cluster.go and state/statenode.go. Left out: Nodes with no provider ID, and the timestamp that
lets consolidation skip a search, which only delays a command. A nomination does not run out while the sync gate is
closed, where upstream's does after 20 seconds.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from attrs import frozen

from dovetail.controllers.objects.kinds import KARPENTER, View
from dovetail.controllers.objects.machines import Condition, Machine, Node, NodeClaim
from dovetail.controllers.objects.remarks import NONE, Fields, Phrase, routine, yes_or_no
from dovetail.controllers.objects.resources import NODES, ONE, Resources, total
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.values import Bag


@frozen(cache_hash=True)
class StateNode:
    """A launched claim, a Node, or both, under their provider ID."""

    name: str
    claim: NodeClaim | None = None
    node: Node | None = None
    marked: bool = False
    nominated: bool = False
    stamp: Literal["claim", "node"] | None = None
    """Without `nodeLimitInScheduler`: which of the two copies usage accounting has written `nodes: 1` into."""
    left_behind: Bag[PodSpec] = Bag()
    """The pods that it had when its Node vanished. A pod's deletion finds its entry by Node name, so they stay."""

    @property
    def machine(self) -> Machine:
        machine = self.node.machine if self.node else self.claim.machine if self.claim else None
        assert machine is not None, "a claim enters cluster state only once it is launched"
        return machine

    @property
    def pool(self) -> str | None:
        return self.machine.pool

    @property
    def initialized(self) -> bool:
        return self.node is not None and (self.claim is None or self.node.initialized)

    @property
    def deleted(self) -> bool:
        if self.claim is None:
            return self.node is not None and self.node.deleting
        return self.claim.deleting or self.claim.has(Condition.INSTANCE_TERMINATING)

    @property
    def leaving(self) -> bool:
        """`MarkedForDeletion`. The taint plays no part."""
        return self.marked or self.deleted

    def trace_fields(self) -> Fields:
        return {"marked for deletion": yes_or_no(self.marked), "nominated": yes_or_no(self.nominated)}

    @staticmethod
    def trace_lines(name: str, before: StateNode | None, after: StateNode | None) -> Iterator[Phrase]:
        if before and after and after.marked != before.marked:
            yield Phrase(f"{'marks' if after.marked else 'unmarks'} {name} for deletion", "in memory only")


@frozen(cache_hash=True)
class KnownClaim:
    pool: str
    provider_id: str | None

    def trace_fields(self) -> Fields:
        return {"instance": self.provider_id or NONE}

    @staticmethod
    def trace_lines(name: str, before: KnownClaim | None, after: KnownClaim | None) -> Iterator[Phrase]:
        if after and not after.provider_id:
            yield routine(f"enters {name} in cluster state as not launched", "this closes the sync gate")


@frozen(cache_hash=True)
class Binding:
    node: str
    spec: PodSpec


STATE_NODES: Kind[StateNode] = Kind("state node", Home.MEMORY, process=KARPENTER)
KNOWN_CLAIMS: Kind[KnownClaim] = Kind("known claim", Home.MEMORY, process=KARPENTER)
BINDINGS: Kind[Binding] = Kind("binding", Home.MEMORY, process=KARPENTER)
HAS_SYNCED: Kind[bool] = Kind("first sync", Home.MEMORY, process=KARPENTER)


def unlaunched(view: View) -> list[str]:
    return list(view.select(KNOWN_CLAIMS, _is_unlaunched))


def _is_unlaunched(claim: KnownClaim) -> bool:
    return claim.provider_id is None


def synced(view: View) -> bool:
    """The gate on provisioning and disruption. After the first sync, only an unlaunched claim closes it."""
    return not unlaunched(view) and bool(view[HAS_SYNCED])


def usage(view: View, pool: str) -> Resources:
    """The capacity of a pool's launched nodes that are not leaving. For an empty pool it has no names at all."""
    staying = (each for each in view[STATE_NODES].values() if each.pool == pool and not each.leaving)
    return total(each.machine.type.capacity + {NODES: ONE} for each in staying)
