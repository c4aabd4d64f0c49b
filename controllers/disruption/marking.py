"""Putting the disruption taint and the DisruptionReason condition on a node, and taking them off.

Upstream: `RequireNoScheduleTaint` and `ClearNodeClaimsCondition` in state/statenode.go, and `markDisrupted` in
disruption/queue.go. Each reads the cache and retries inline. A failed write here is one that outlasts those retries. A
lost reply or a conflict is retried once, not three times.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve, frozen

from dovetail.controllers.objects.kinds import CLAIMS, NODES, View
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.controllers.objects.machines import Condition
from dovetail.explorer.runtime.bounds import LOST_REPLY
from dovetail.explorer.runtime.plans import Plan, Stage, do
from dovetail.explorer.runtime.writes import Result, Status, patch


@frozen(cache_hash=True)
class SetTaint(Stage):
    node: str
    on: bool
    then: Stage | None = None
    retries: bool = True

    pause_point = "read the Node"

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        node = view[NODES].get(self.node)
        # Termination owns the taint of a deleting Node. A deleting claim is not enough.
        if node is None or (DISRUPTED in node.taints) == self.on or (node.deleting and not self.on):
            yield do(then=self.then)
            return
        taints = node.taints | {DISRUPTED} if self.on else node.taints - {DISRUPTED}
        write = patch(NODES, node.name, lock=view.version(NODES, node.name), taints=taints)
        yield do(write, then=_AfterPatch(evolve(self, retries=False) if self.retries else None, self.then))


@frozen(cache_hash=True)
class SetReason(Stage):
    """Sets or clears DisruptionReason. Setting takes no lock, and so rewrites every condition from the cached copy.

    It also sends its patch if the condition is there already, as after a lost reply.
    """

    claim: str
    on: bool
    retries: bool = True

    pause_point = "read the NodeClaim"

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        claim = view[CLAIMS].get(self.claim)
        if claim is not None and claim.has(Condition.DISRUPTION_REASON) != self.on:
            lock = None if self.on else view.version(CLAIMS, claim.name)
            write = patch(CLAIMS, claim.name, lock=lock, conditions=claim.conditions ^ {Condition.DISRUPTION_REASON})
        elif claim is not None and self.on and view.config.scenario.may_block_patches(CLAIMS):
            write = patch(CLAIMS, claim.name)
        else:
            yield do()
            return
        yield do(write, then=_AfterPatch(evolve(self, retries=False) if self.retries else None, None))


@frozen(cache_hash=True)
class _AfterPatch(Stage):
    again: Stage | None
    then: Stage | None

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        if result.ok_or_gone:
            yield do(then=self.then)
        elif (result.status is Status.CONFLICT or result.fault == LOST_REPLY) and self.again is not None:
            yield do(then=self.again)
