"""Finalizing a NodeClaim: its Node goes first, then its instance, then its finalizer.

Upstream: `finalize` in nodeclaim/lifecycle/controller.go, and nodeclaim/garbagecollection.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import frozen

from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, KARPENTER, NODES, View
from dovetail.controllers.objects.launching import terminate
from dovetail.controllers.objects.machines import Condition, NodeClaim, Phase
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.remarks import Because
from dovetail.explorer.runtime.access import DELETE
from dovetail.explorer.runtime.controllers import poll, singleton
from dovetail.explorer.runtime.names import Version
from dovetail.explorer.runtime.plans import Effect, Plan, Stage, Tier, Together, do
from dovetail.explorer.runtime.writes import Delete, Result, Status, patch


def finalize(view: View, claim: NodeClaim) -> Iterator[Plan]:
    if not claim.finalizer:
        return
    lock = view.version(CLAIMS, claim.name)
    effects: list[Effect] = []
    if claim.template.grace_seconds is not None and not claim.has_deadline:
        effects.append(patch(CLAIMS, claim.name, lock=lock, has_deadline=True))
    # An unregistered claim's Node is neither drained nor deleted.
    node = view[NODES].get(claim.provider_id or "") if claim.has(Condition.REGISTERED) else None
    if node is not None:
        effects += [] if node.deleting else [Delete(NODES, node.name)]
        if effects:
            yield do(*effects)
    elif claim.provider_id is not None:
        yield do(*effects, terminate(claim.provider_id), then=_AfterInstanceDelete(claim.conditions, lock))
    else:
        # An instance whose launch never reached the claim's status is left running.
        yield do(*effects, patch(CLAIMS, claim.name, lock=lock, finalizer=False))


@frozen(cache_hash=True)
class _AfterInstanceDelete(Stage):
    conditions: frozenset[Condition]
    lock: Version

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        claim, lock = self.lock.name, self.lock
        if result.ok_or_gone:
            conditions = self.conditions | {Condition.INSTANCE_TERMINATING}
            effects = [] if conditions == self.conditions else [patch(CLAIMS, claim, lock=lock, conditions=conditions)]
            if result.status is Status.NOT_FOUND:
                effects.append(patch(CLAIMS, claim, lock=lock, finalizer=False))
            yield do(*effects)


def collect_garbage(view: View) -> Iterator[Plan]:
    """Delete registered claims whose instance has gone. An instance with no claim is never touched."""
    live = {name for name, instance in view[INSTANCES].items() if instance.phase is not Phase.STOPPING}
    lost = [
        claim
        for claim in view[CLAIMS].values()
        if claim.has(Condition.REGISTERED) and not claim.deleting and claim.provider_id not in live
    ]
    dead = [claim for claim in lost if not (node := view[NODES].get(claim.provider_id or "")) or not node.ready]
    if dead:
        yield do(Together(do(Delete(CLAIMS, claim.name)) for claim in dead), facts=[Because("its instance is gone")])


GARBAGE_COLLECTOR = Part(
    controllers=(
        singleton(
            "claim collector",
            KARPENTER,
            collect_garbage,
            poll(Tier.A_BOOT),
            watches=[CLAIMS, NODES],
            writes={CLAIMS: [DELETE]},
        ),
    ),
    enables=(),
    rank=90,
)
