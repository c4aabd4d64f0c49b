"""Properties of a NodePool's limits and of a static pool's replicas."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.catalog import possible
from dovetail.controllers.cluster.state import STATE_NODES
from dovetail.controllers.disruption.commands import LOOP, StartEnded
from dovetail.controllers.disruption.scale_down import SCALE_DOWN
from dovetail.controllers.objects.kinds import CLAIMS, KARPENTER, POOLS, View
from dovetail.controllers.objects.machines import Condition, NodeClaim
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.possibilities import UNLISTED_SPECS
from dovetail.controllers.objects.remarks import counted
from dovetail.controllers.objects.resources import NODES, ONE, spell, total
from dovetail.controllers.objects.scenario import Check, Scenario
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.monitors import Breach, Change, Judgement, Restarted
from dovetail.explorer.runtime.plans import Fact
from dovetail.explorer.runtime.writes import Assign
from dovetail.explorer.search.system import Mark
from dovetail.properties.base import Property


class _Limit(Property):
    kinds = (CLAIMS, POOLS)
    facts = (StartEnded, Restarted)

    def __init__(self, check: Check) -> None:
        super().__init__(check)
        self._launched = self.ghost(follows=CLAIMS)
        """Claims created under their pool's present limits."""
        self._replacing = self.ghost(follows=CLAIMS)
        """Replacements whose candidates are about to be marked."""

    def limits_of(self, pool: NodePool) -> dict[str, int]:
        raise NotImplementedError

    def excess(self, pool: NodePool, claims: list[NodeClaim], launched: list[NodeClaim]) -> Breach | None:
        raise NotImplementedError

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        before, after = change.before, change.after
        if change.kind is CLAIMS and before is None and self.covers_pool(after.pool):
            yield Assign(self._launched, change.name, True)
            if actor[0] == LOOP and self.check.count == "kept":
                yield Assign(self._replacing, change.name, True)
        elif change.kind is POOLS and before and after:
            old = self.limits_of(before)
            if any(name not in old or limit < old[name] for name, limit in self.limits_of(after).items()):
                own = (name for name, claim in truth[CLAIMS].items() if claim.pool == after.name)
                yield from (Assign(self._launched, name, None) for name in own)

    def on_fact(self, truth: View, actor: Actor, fact: Fact) -> Iterator[Judgement]:
        return (Assign(self._replacing, name, None) for name in truth[self._replacing])

    def inspect(self, truth: View) -> Iterator[Breach | Mark]:
        for pool in truth[POOLS].values():
            if self.covers_pool(pool.name) and self.limits_of(pool):
                claims = [
                    each for each in truth[CLAIMS].values() if each.pool == pool.name and self._counts(truth, each)
                ]
                if launched := [claim for claim in claims if claim.name in truth[self._launched]]:
                    yield self.excess(pool, claims, launched) or self.exercised

    def _counts(self, truth: View, claim: NodeClaim) -> bool:
        if self.check.count != "kept":
            return self.check.count == "all" or not claim.deleting
        state = truth[STATE_NODES].get(claim.provider_id or "")
        return not claim.deleting and not (state and state.marked) and claim.name not in truth[self._replacing]


class NodesWithinLimit(_Limit):
    """A pool's NodeClaims number at most `limits.nodes`.

    Karpenter does not charge a planned node to this limit, and an unlaunched claim adds no usage, so pods that arrive
    together can take a pool past it.

    The option `count` says which claims count. `kept`, the default, is nearest to Karpenter's own accounting: those
    that are not deleting, not marked for disruption, and not a replacement whose candidates are about to be marked.
    `live` is those that are not deleting, and `all` is every one.

    Only a launch can break it: a pool that starts over its limit, or whose limit is lowered, does not.
    """

    name = "nodes-within-limit"
    pool_field = "spec.limits.nodes"
    options = frozenset({"count"})

    @classmethod
    def applies(cls, scenario: Scenario) -> bool:
        return any(NODES in pool.limits for pool in scenario.every_pool) or possible(scenario, UNLISTED_SPECS)

    def limits_of(self, pool: NodePool) -> dict[str, int]:
        return {name: limit for name, limit in pool.limits.items() if name == NODES}

    def excess(self, pool: NodePool, claims: list[NodeClaim], launched: list[NodeClaim]) -> Breach | None:
        if len(claims) * ONE <= pool.limits[NODES]:
            return None
        message = f"NodePool {pool.name} has {counted(len(claims), 'node')}; its limit is {spell(pool.limits[NODES])}"
        return self.breach(f"NodePool/{pool.name}", message)


class ResourcesWithinLimit(_Limit):
    """The capacity of a pool's launched NodeClaims stays within each of its limits other than `nodes`.

    Limits count an instance type's capacity, not what is allocatable or requested. The option `resource` checks one
    limit only, and `count` is as for nodes-within-limit.

    Only a launch can break it: a pool that starts over a limit, or whose limit is lowered, does not.
    """

    name = "resources-within-limit"
    options = frozenset({"count", "resource"})

    @classmethod
    def applies(cls, scenario: Scenario) -> bool:
        return any(pool.limits.keys() - {NODES} for pool in scenario.every_pool) or possible(scenario, UNLISTED_SPECS)

    def limits_of(self, pool: NodePool) -> dict[str, int]:
        return {
            name: limit for name, limit in pool.limits.items() if name != NODES and self.check.resource in (None, name)
        }

    def excess(self, pool: NodePool, claims: list[NodeClaim], launched: list[NodeClaim]) -> Breach | None:
        capacity = total(claim.machine.type.capacity for claim in claims if claim.machine)
        added = total(claim.machine.type.capacity for claim in launched if claim.machine)
        for name, limit in sorted(self.limits_of(pool).items()):
            if added.get(name) and capacity[name] > limit:
                message = f"NodePool {pool.name} has {spell(capacity[name])} {name}; its limit is {spell(limit)}"
                return self.breach(f"NodePool/{pool.name}", message, field=f"spec.limits.{name}")
        return None


class ReplicasKept(Property):
    """Scaling down never takes a static pool below its `replicas`.

    It counts the NodeClaims that are neither deleting nor marked with a DisruptionReason, against the `replicas` that
    Karpenter last saw. Karpenter's own count can include both, and it then deletes a node that the pool needs.
    """

    name = "replicas-kept"
    pool_field = "spec.replicas"
    by_default = False
    kinds = (CLAIMS,)

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        claim = change.before
        pool = truth.seen_by(KARPENTER)[POOLS].get(actor[1]) if actor[0] == SCALE_DOWN.name else None
        if pool is None or pool.replicas is None or not self.covers_pool(pool.name) or not stays(claim):
            return
        left = sum(each.pool == pool.name and stays(each) for each in truth[CLAIMS].values())
        message = (
            f"NodePool {pool.name} deletes {claim.name} as one too many, "
            f"and is left with {counted(left, 'node')} to keep; replicas is {pool.replicas}"
        )
        yield self.breach(f"NodePool/{pool.name}", message) if left < pool.replicas else self.exercised


def stays(claim: NodeClaim) -> bool:
    return not claim.deleting and not claim.has(Condition.DISRUPTION_REASON)
