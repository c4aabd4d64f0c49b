"""The disruption loop: clean up after commands that were lost, then start the first that any method proposes.

Upstream: disruption/controller.go. Candidates and budgets come from one snapshot here, and from two in a row there.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import frozen

from dovetail.controllers.cluster.state import STATE_NODES, StateNode, synced
from dovetail.controllers.disruption.budgets import figures
from dovetail.controllers.disruption.commands import COMMANDS, LOOP, Batch, Proposal, nodes_of
from dovetail.controllers.disruption.marking import SetReason, SetTaint
from dovetail.controllers.disruption.methods import METHODS
from dovetail.controllers.disruption.start import start
from dovetail.controllers.objects.decisions import DecisionPoint
from dovetail.controllers.objects.kinds import CLAIMS, KARPENTER, NODES, SCHEDULING_INPUTS, View
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.controllers.objects.machines import Condition, Node, NodeClaim
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.possibilities import DISRUPTION
from dovetail.controllers.objects.remarks import Says
from dovetail.explorer.runtime.access import CREATE
from dovetail.explorer.runtime.controllers import poll, singleton
from dovetail.explorer.runtime.plans import Plan, Sleep, Stage, Tier, Together, do
from dovetail.explorer.runtime.writes import Result

BEFORE_VALIDATION = DecisionPoint("before-validation", LOOP)
BEFORE_START = DecisionPoint("before-start", LOOP)


def disrupt(view: View) -> Iterator[Plan]:
    if not synced(view):
        return
    queued = {member.node for command in view[COMMANDS].values() for member in command.members}
    idle = {name: each for name, each in view.select(STATE_NODES, _if_staying).items() if name not in queued}
    with_reason = view.select(CLAIMS, _has_reason)
    tainted = [name for name in view.select(NODES, _has_own_taint) if name in idle]
    marked = [claim for claim, initialized in idle.values() if initialized and claim in with_reason]
    if tainted or marked:
        # This is all the recovery there is after a restart, or after a command that did not finish starting.
        untaint = Together(do(then=SetTaint(node, False)) for node in tainted)
        unmark = Together(do(then=SetReason(claim, False)) for claim in marked)
        says = Says("cleans up after a command that it no longer knows")
        yield do(untaint, unmark, then=_CleanedUp(frozenset(tainted), frozenset(marked)), facts=[says])
    else:
        yield from view.derived(_try, 0)


def _if_staying(state: StateNode) -> tuple[str, bool] | None:
    """The name of its claim, and whether it is initialized."""
    return (state.claim.name, state.initialized) if state.claim and state.node and not state.leaving else None


def _has_reason(claim: NodeClaim) -> bool:
    return claim.has(Condition.DISRUPTION_REASON)


def _has_own_taint(node: Node) -> bool:
    return DISRUPTED in node.taints and not node.deleting


@frozen(cache_hash=True)
class _CleanedUp(Stage):
    """The methods follow in the same pass. If the cache still shows a taint, choosing that node again puts none back.

    With a current cache they wait for the next step, so that a node which is chosen again is seen untainted in between.
    """

    nodes: frozenset[str]
    claims: frozenset[str]

    pause_point = "list candidates"

    def resume(self, view: View, result: Result) -> tuple[Plan, ...]:
        copies = [view.version(NODES, name) for name in self.nodes]
        copies += [view.version(CLAIMS, name) for name in self.claims]
        return _try(view, 0) if result.ok and not all(each.current for each in copies) else ()


@frozen(cache_hash=True)
class _TryMethods(Stage):
    first: int

    pause_point = "list candidates"

    def resume(self, view: View, result: Result) -> tuple[Plan, ...]:
        return _try(view, self.first)


def _try(view: View, first: int) -> tuple[Plan, ...]:
    plans = []
    for index, method in enumerate(METHODS[first:], first):
        among = method.candidates(view)
        options = dict.fromkeys(method.propose(view, among) if among else [None])
        for proposal in filter(None, options):
            if isinstance(proposal, Batch):
                starts = Together(start(each, _budget(view, each)) for each in proposal.proposals)
                plans.append(Plan((starts,), at_once=tuple(proposal.reservations)))
            elif method.validate is None:
                plans += BEFORE_START.decide(view, nodes_of(proposal.members), _Start(proposal))
            else:
                plans += BEFORE_VALIDATION.decide(view, nodes_of(proposal.members), _Wait(index, proposal))
        if None not in options:
            return tuple(plans)
    return (*plans, do()) if plans else ()


@frozen(cache_hash=True)
class _Wait(Stage):
    method: int
    proposal: Proposal

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        says = Says(f"plans to {self.proposal}, and waits 15 s", f"reason {self.proposal.reason}")
        yield do(Sleep(Tier.SECONDS), then=_Validate(self.method, self.proposal), facts=[says])


@frozen(cache_hash=True)
class _Start(Stage):
    proposal: Proposal

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        yield start(self.proposal, _budget(view, self.proposal))


@frozen(cache_hash=True)
class _Validate(Stage):
    """The last check. A pod that binds between this and the taint is drained with the node."""

    method: int
    proposal: Proposal

    pause_point = "validate the command"

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        method = METHODS[self.method]
        assert method.validate is not None
        for valid in dict.fromkeys(method.validate(view, self.proposal, method.candidates(view))):
            if valid is not None:
                yield from BEFORE_START.decide(view, nodes_of(valid.members), _Start(valid))
            else:
                says = Says(f"drops the plan to {self.proposal}", "it fails validation")
                yield do(then=_TryMethods(self.method + 1), facts=[says])


def _budget(view: View, proposal: Proposal) -> str:
    pools = sorted({member.pool for member in proposal.members})
    return "; ".join((f"reason {proposal.reason}", *(figures(view, pool, proposal.reason) for pool in pools)))


DISRUPTION_LOOP = Part(
    controllers=(
        singleton(
            LOOP,
            KARPENTER,
            disrupt,
            poll(Tier.SECONDS),
            watches=SCHEDULING_INPUTS,
            writes={NODES: ["taints"], CLAIMS: [CREATE, "conditions"]},
        ),
    ),
    needs=DISRUPTION,
    enables=(),
    rank=180,
)
