"""Properties of disruption commands: the order of their steps, their reported outcome, and that they finish."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from dovetail.controllers.disruption.budgets import PIPELINED_BUDGETS
from dovetail.controllers.disruption.commands import COMMANDS, Command, CommandEnded, nodes_of
from dovetail.controllers.disruption.queue import QUEUE_BY_COMMAND
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, NODES, View
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.controllers.objects.machines import Condition
from dovetail.controllers.objects.remarks import listed
from dovetail.controllers.objects.scenario import Check
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.monitors import Breach, Change, Judgement, Restarted
from dovetail.explorer.runtime.writes import Assign
from dovetail.properties.base import Liveness
from dovetail.properties.budgets import budget_of, census
from dovetail.properties.disruption import OfDisruption, deleted_by_queue


class ReplaceBeforeDelete(OfDisruption):
    """A command deletes nothing before all its replacements have been initialized.

    That a replacement is still alive at the delete is not promised: the queue never looks at one again.
    """

    name = "replace-before-delete"
    kinds = (COMMANDS, CLAIMS)
    facts = (Restarted,)

    def __init__(self, check: Check) -> None:
        super().__init__(check)
        self._awaited = self.ghost(follows=COMMANDS)
        """For each command that has replacements, those that have never been initialized."""

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        if change.kind is COMMANDS:
            if change.before is None and change.after.waiting:
                yield Assign(self._awaited, change.name, self._uninitialized(truth, change.after.waiting))
            return
        for key, awaited in truth[self._awaited].items():
            yield Assign(self._awaited, key, self._uninitialized(truth, awaited))
        deleted = deleted_by_queue(truth, actor, change)
        if deleted and self.covers_pool(deleted.claim.pool) and actor[1] in truth[self._awaited]:
            awaited = truth[self._awaited][actor[1]]
            message = f"NodeClaim {change.name} is deleted before its replacement {listed(awaited)} is initialized"
            yield self.breach(f"NodeClaim/{change.name}", message) if awaited else self.exercised

    def on_fact(self, truth: View, actor: Actor, fact: Restarted) -> Iterator[Judgement]:
        return (Assign(self._awaited, key, None) for key in truth[self._awaited])

    @staticmethod
    def _uninitialized(truth: View, names: frozenset[str]) -> frozenset[str]:
        return names - {name for name, claim in truth[CLAIMS].items() if claim.has(Condition.INITIALIZED)}


class TaintBeforeDelete(OfDisruption):
    """A node has the disruption taint when its command deletes it.

    Without it, pods can bind to the node for as long as the command waits, and are then evicted. Karpenter sends no
    patch if its cached Node shows the taint, even one that it has only just removed.
    """

    name = "taint-before-delete"
    by_default = False
    kinds = (CLAIMS,)

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        deleted = deleted_by_queue(truth, actor, change)
        if (
            deleted
            and self.covers_pool(deleted.claim.pool)
            and (node := truth[NODES].get(deleted.claim.provider_id or ""))
        ):
            message = f"Node {node.name} has no disruption taint when its command deletes it"
            yield self.exercised if DISRUPTED in node.taints else self.breach(f"Node/{node.name}", message)


class TruthfulOutcome(OfDisruption):
    """A command whose deletes all succeeded is recorded as a success.

    The queue checks its timeout on the way out of a pass, after the deletes. A late success is then rolled back: the
    node still terminates, but it loses its mark and its reason, and its budget slot can be spent again.
    """

    name = "truthful-outcome"
    facts = (CommandEnded,)

    def on_fact(self, truth: View, actor: Actor, fact: CommandEnded) -> Iterator[Judgement]:
        command = fact.command
        if fact.deleted_all and any(self.covers_pool(member.pool) for member in command.members):
            message = f"The queue deletes {listed(nodes_of(command.members))}, and records the command as failed"
            yield self.exercised if fact.succeeded else self.breach(f"NodeClaim/{command.name}", message)


class NoStuckCommand(OfDisruption, Liveness):
    """Every disruption command leaves the queue.

    A stuck command keeps its nodes tainted and their budget spent until Karpenter restarts. Upstream drops a command
    whose first candidate's NodeClaim vanishes. With pipelined budgets, one can also wait at a gate that never opens.

    A command is excused if it would pass its gate but for nodes outside it, or but for a scheduled budget.
    """

    name = "no-stuck-command"

    def _commands(self, truth: View) -> list[Command]:
        return [each for each in truth[COMMANDS].values() if any(self.covers_pool(m.pool) for m in each.members)]

    def occurs(self, truth: View) -> bool:
        return bool(self._commands(truth))

    def open(self, truth: View) -> Iterator[str]:
        return (command.name for command in self._commands(truth) if not _rightly_waits(truth, command))

    def blame(self, truth: View, subject: str) -> Breach:
        nodes = listed(nodes_of(truth[COMMANDS][subject].members))
        return self.breach(f"NodeClaim/{subject}", f"The command for {nodes} never leaves the queue")


def _rightly_waits(truth: View, command: Command) -> bool:
    behaviors = truth.config.scenario.behaviors
    dropped = command.name not in truth[CLAIMS] and not behaviors[QUEUE_BY_COMMAND]
    if not behaviors[PIPELINED_BUDGETS] or dropped or command.waiting:
        return False
    held = False
    for pool, needed in Counter(each.pool for each in command.members if each.claim not in command.deleted).items():
        nodes = census(truth, pool)
        own = nodes.down & nodes_of(command.members)
        if needed + len(own) > budget_of(truth, pool, nodes.size, command.reason, scheduled=False):
            return False
        held |= needed + len(nodes.down) > budget_of(truth, pool, nodes.size, command.reason)
    return held


class NoStaleTaint(OfDisruption, Liveness):
    """A node that is tainted for disruption is in the end deleted or untainted.

    Such a node takes no new pods, and is still paid for.
    """

    name = "no-stale-taint"

    def open(self, truth: View) -> Iterator[str]:
        for name, node in truth[NODES].items():
            if DISRUPTED in node.taints and not node.deleting and self.covers_pool(node.machine.pool):
                yield name

    def blame(self, truth: View, subject: str) -> Breach:
        return self.breach(f"Node/{subject}", f"Node {subject} stays tainted for disruption, and is never deleted")


class DriftCompletes(OfDisruption, Liveness):
    """Every drifted node goes away.

    A rollout can be held for ever by a budget of zero, by a PDB or `do-not-disrupt` with no `terminationGracePeriod`,
    by limits that leave no room for a replacement, or by a stuck command. Nothing is excused.
    """

    name = "drift-completes"

    def open(self, truth: View) -> Iterator[str]:
        for name, claim in truth[CLAIMS].items():
            instance = truth[INSTANCES].get(claim.provider_id or "")
            if self.covers_pool(claim.pool) and (claim.has(Condition.DRIFTED) or (instance and instance.drifted)):
                yield name

    def blame(self, truth: View, subject: str) -> Breach:
        return self.breach(f"Node/{subject}", f"Node {subject} is drifted, and never goes away")
