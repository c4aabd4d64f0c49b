"""Starting a command. A pause or a restart can fall between any two of its steps, and an abort undoes nothing.

Upstream: `StartCommand` in disruption/queue.go.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve, frozen

from dovetail.controllers.cluster.pool_state import ClaimState, is_counted, mark
from dovetail.controllers.cluster.state import STATE_NODES
from dovetail.controllers.disruption.commands import COMMANDS, Admitted, Command, Member, Proposal, StartEnded, nodes_of
from dovetail.controllers.disruption.marking import SetReason, SetTaint
from dovetail.controllers.objects.kinds import View
from dovetail.controllers.objects.remarks import Decides, Stalls
from dovetail.controllers.provisioning.creation import create_claims
from dovetail.controllers.provisioning.provisioner import nominate
from dovetail.explorer.runtime.plans import Atomically, Plan, Stage, Together, do, remember
from dovetail.explorer.runtime.values import Bag
from dovetail.explorer.runtime.writes import Assign, Result, Status, Write, patch


def start(proposal: Proposal, why: str) -> Plan:
    marking = (do(then=SetTaint(each.node, True, then=SetReason(each.claim, True))) for each in proposal.members)
    says = Decides(f"decides to {proposal}", why)
    return do(Together(marking), then=_Replace(proposal), facts=[says, Admitted(proposal)])


def _abort(proposal: Proposal, why: str) -> Plan:
    return do(facts=[Stalls(f"gives up the command to {proposal}", why), StartEnded()])


@frozen(cache_hash=True)
class _Replace(Stage):
    proposal: Proposal

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        proposal = self.proposal
        failed = {part.name for part in result.parts if not part.ok}
        marked = frozenset(each for each in proposal.members if failed.isdisjoint({each.node, each.claim}))
        if failed and (proposal.replacements or not marked):
            # A static pool's reservation is not released.
            yield _abort(proposal, "a write to a candidate failed; the next clean-up removes any taint")
            return
        # A command that only deletes carries on with the candidates that it could mark.
        proposal = evolve(proposal, members=marked, foremost=proposal.foremost & marked or marked)
        pending = (
            write for each in marked for write in mark(view, each.pool, each.claim, ClaimState.PENDING_DISRUPTION)
        )
        yield evolve(create_claims(view, proposal.replacements, then=_Enqueue(proposal)), at_once=tuple(pending))


@frozen(cache_hash=True)
class _Enqueue(Stage):
    """The mark comes after the replacements exist, or the provisioner would launch for the same pods again."""

    proposal: Proposal

    pause_point = "update memory"

    def pauses_after(self, result: Result) -> bool:
        return result.ok

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        proposal = self.proposal
        if not result.ok:
            abort = _abort(proposal, "a replacement could not be created; any others stay as ordinary nodes")
            yield evolve(abort, futile=all(part.status is Status.REFUSED for part in result.parts))
            return
        waiting = frozenset(part.name for part in result.parts if part.name)
        yield remember(*mark_for_deletion(view, proposal.members), then=_Marked(proposal, waiting))


def mark_for_deletion(view: View, members: frozenset[Member]) -> Bag[Write]:
    """Upstream: `MarkForDeletion`."""
    writes: list[Write] = [patch(STATE_NODES, node, marked=True) for node in nodes_of(members)]
    for member in members:
        state = view[STATE_NODES].get(member.node) if is_counted(view, member.pool) else None
        if state and state.claim:
            writes += mark(view, member.pool, member.claim, ClaimState.DELETING)
    return Bag(writes)


@frozen(cache_hash=True)
class _Marked(Stage):
    proposal: Proposal
    waiting: frozenset[str]

    pause_point = "nominate nodes"

    def pauses_after(self, result: Result) -> bool:
        return bool(self.proposal.nominees)

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        proposal = self.proposal
        nominations = nominate(view, proposal.nominees)
        for key in sorted(member.claim for member in proposal.foremost):
            queue = Assign(COMMANDS, key, Command(key, proposal.reason, proposal.members, self.waiting))
            yield do(*([Atomically(nominations)] if nominations else []), queue, facts=[StartEnded()])
