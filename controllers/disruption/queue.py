"""The command queue: wait for the replacements, pass the termination gate if there is one, delete the candidates.

Upstream: `Reconcile` and `waitOrTerminate` in disruption/queue.go. The gate is from exa-labs/karpenter#51. Left out: a
timeout above ten minutes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from attrs import frozen

from dovetail.controllers.cluster.pool_state import ClaimState, is_counted, mark
from dovetail.controllers.cluster.state import KNOWN_CLAIMS, STATE_NODES
from dovetail.controllers.disruption.budgets import PIPELINED_BUDGETS, allowed, consumers, termination_gate
from dovetail.controllers.disruption.commands import COMMANDS, QUEUE, Command, CommandEnded, GateRefused, nodes_of
from dovetail.controllers.disruption.marking import SetReason, SetTaint
from dovetail.controllers.objects.behaviors import behavior
from dovetail.controllers.objects.decisions import DecisionPoint
from dovetail.controllers.objects.kinds import CLAIMS, KARPENTER, NODES, SCHEDULING_INPUTS, View
from dovetail.controllers.objects.machines import Condition
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.possibilities import DISRUPTION, NODE_REMOVAL
from dovetail.controllers.objects.remarks import Says, Stalls, TimesOut, counted, listed
from dovetail.explorer.runtime.access import DELETE
from dovetail.explorer.runtime.controllers import Trigger, per_object, poll, timer
from dovetail.explorer.runtime.plans import Atomically, Plan, Stage, Tier, Together, do, remember
from dovetail.explorer.runtime.writes import Assign, Delete, Result, Write, patch

BEFORE_DELETE = DecisionPoint("before-delete", QUEUE)

RECORD_DELETES = behavior(
    "recordDeletes", "The termination gate asks for no slot for a node that the command has already deleted."
)
TIMEOUT_ONLY_ON_ERROR = behavior(
    "timeoutOnlyOnError", "A command that succeeds after its timeout is recorded as a success."
)
QUEUE_BY_COMMAND = behavior(
    "queueByCommand", "The disruption queue keeps working on a command whose first candidate's NodeClaim is gone."
)


def reconcile(view: View, command: Command) -> Iterator[Plan]:
    claims = view[CLAIMS]
    if command.name not in claims and not QUEUE_BY_COMMAND(view):
        # The request is dropped with no requeue, and the queue watches nothing, so not even the timeout runs again.
        why = f"it is queued under NodeClaim {command.name}, which is gone, so its request was dropped"
        yield do(facts=[Stalls(f"never looks at {command} again", why)])
        return
    if lost := [name for name in command.waiting if name not in claims and name not in view[KNOWN_CLAIMS]]:
        yield _roll_back(command, f"its replacement {listed(lost)} is gone")
        return
    ready = {name for name in command.waiting if name in claims and claims[name].has(Condition.INITIALIZED)}
    if ready:
        latch = patch(COMMANDS, command.name, waiting=command.waiting - ready)
        yield remember(latch, then=_Proceed(command.name), facts=[Says(f"sees {listed(ready)} initialized")])
    else:
        yield from _Proceed(command.name).resume(view, Result())


@frozen(cache_hash=True)
class _Proceed(Stage):
    key: str

    pause_point = "check the replacements"

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        command = view[COMMANDS][self.key]
        if command.waiting:
            if command.timed_out:
                yield _roll_back(command, f"it has timed out waiting for {listed(command.waiting)}")
            return
        needed = Counter(member.pool for member in command.members if member.claim not in command.deleted)
        gates = sorted(needed.items()) if PIPELINED_BUDGETS(view) else []
        for pool, number in gates:
            if termination_gate(view, pool, command.reason) < number:
                yield _hold_at_gate(view, command, pool, number)
                return
        yield from BEFORE_DELETE.decide(view, nodes_of(command.members), _DeleteCandidates(self.key, tuple(gates)))


@frozen(cache_hash=True)
class _DeleteCandidates(Stage):
    key: str
    gates: tuple[tuple[str, int], ...]

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        command, gates = view[COMMANDS][self.key], self.gates
        figures = "; ".join(_gate_figures(view, command, pool, number) for pool, number in gates)
        yield Plan(
            (Together(do(Delete(CLAIMS, member.claim)) for member in command.members),),
            at_once=(patch(COMMANDS, self.key, gated=False),),
            then=_Conclude(self.key),
            facts=(Says(f"passes the termination gate with {command}", figures),) if gates else (),
        )


def _hold_at_gate(view: View, command: Command, pool: str, needed: int) -> Plan:
    """The gate's error is the only one that skips the check of the timeout. The clock runs on all the same."""
    why = _gate_figures(view, command, pool, needed)
    if command.timed_out:
        why += "; it has timed out, but a refusal at the gate skips that check"
    holding = consumers(view, pool).pending & nodes_of(command.members)
    facts = Stalls(f"holds {command} at the termination gate", why), GateRefused(command, pool, holding)
    return remember(patch(COMMANDS, command.name, gated=True), facts=facts)


def _gate_figures(view: View, command: Command, pool: str, needed: int) -> str:
    using = consumers(view, pool)
    most = allowed(view, pool, using.total, command.reason)
    states = view[STATE_NODES]
    gone = [
        m.node
        for m in command.members
        if m.claim not in command.deleted and (m.node not in states or states[m.node].deleted)
    ]
    needs = f"it needs {counted(needed, 'slot')}" + (
        f", still counting {listed(gone)}, already deleted" if gone else ""
    )
    terminating = f", less {listed(using.terminating)} terminating or NotReady" if using.terminating else ""
    gate = termination_gate(view, pool, command.reason)
    return f"{needs}; the gate allows {gate} (budget {most} for a pool of {using.total}{terminating})"


@frozen(cache_hash=True)
class _Conclude(Stage):
    """The timeout is checked on the way out, after the deletes, and overrules even a success."""

    key: str

    pause_point = "check the timeout"

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        behaviors = view.config.scenario.behaviors
        command = view[COMMANDS][self.key]
        done = all(part.ok_or_gone for part in result.parts)
        if command.timed_out and not (done and behaviors[TIMEOUT_ONLY_ON_ERROR]):
            why = "it is past its timeout" + (", although every delete succeeded" if done else "")
            yield _roll_back(command, why, deleted_all=done)
        elif done:
            # The mark stays, which covers the gap until cluster state sees the delete.
            facts = (Says(f"completes {command}"), CommandEnded(command, deleted_all=True, succeeded=True))
            yield remember(Assign(COMMANDS, self.key, None), facts=facts)
        elif behaviors[RECORD_DELETES]:
            deleted = {part.name for part in result.parts if part.ok_or_gone and part.name}
            yield remember(patch(COMMANDS, self.key, deleted=command.deleted | deleted))


def _roll_back(command: Command, why: str, *, deleted_all: bool = False) -> Plan:
    """No replacement is deleted, and no delete is taken back. The candidates are eligible again at once."""
    facts = (Says(f"records {command} as failed", why), CommandEnded(command, deleted_all, succeeded=False))
    untaint = Together(do(then=SetTaint(member.node, False)) for member in command.members)
    return do(untaint, then=_Untainted(command), facts=facts)


@frozen(cache_hash=True)
class _Untainted(Stage):
    """Errors in a rollback are only logged, so each part is a stage that ignores how the last one ended."""

    command: Command

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        unmark = Together(do(then=SetReason(member.claim, False)) for member in self.command.members)
        yield do(unmark, then=_Forget(self.command))


@frozen(cache_hash=True)
class _Forget(Stage):
    command: Command

    pause_point = "unmark for deletion"

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        unmark: list[Write] = [patch(STATE_NODES, node, marked=False) for node in nodes_of(self.command.members)]
        for member in self.command.members:
            state = view[STATE_NODES].get(member.node) if is_counted(view, member.pool) else None
            if state and state.claim and not state.claim.deleting:
                unmark += mark(view, member.pool, member.claim, ClaimState.ACTIVE)
        yield do(Atomically(unmark), Assign(COMMANDS, self.command.name, None))


def time_out(view: View, command: Command) -> Iterator[Plan]:
    if not command.timed_out:
        says = TimesOut(f"runs out for {command}", "it is 10 minutes old")
        yield remember(patch(COMMANDS, command.name, timed_out=True), facts=[says])


def _pace(view: View, command: Command) -> Trigger:
    return poll(Tier.SECONDS if command.gated else Tier.A_SECOND)


COMMAND_QUEUE = Part(
    controllers=(
        per_object(
            QUEUE,
            KARPENTER,
            COMMANDS,
            reconcile,
            _pace,
            watches=SCHEDULING_INPUTS,
            writes={NODES: ["taints"], CLAIMS: [DELETE, "conditions"]},
        ),
        per_object("command timeout", KARPENTER, COMMANDS, time_out, timer(Tier.MINUTES)),
    ),
    tables=(COMMANDS,),
    needs=DISRUPTION,
    enables=(NODE_REMOVAL,),
    rank=190,
)
