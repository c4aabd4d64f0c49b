"""Properties of disruption budgets and their schedules."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from attrs import frozen

from dovetail.controllers.catalog import possible
from dovetail.controllers.cluster.state import STATE_NODES
from dovetail.controllers.disruption.budgets import PIPELINED_BUDGETS, RELEASE_START_SLOT
from dovetail.controllers.disruption.commands import COMMANDS, Admitted, GateRefused, nodes_of
from dovetail.controllers.objects.cron import BadSchedule, is_open
from dovetail.controllers.objects.kinds import CLAIMS, CLOCK, KARPENTER, NODES, POOLS, View
from dovetail.controllers.objects.machines import Condition
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.objects.possibilities import DISRUPTION
from dovetail.controllers.objects.remarks import counted, listed
from dovetail.controllers.objects.scenario import Scenario
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.monitors import Breach, Change, Judgement
from dovetail.explorer.search.system import Mark
from dovetail.properties.base import Property
from dovetail.properties.disruption import OfDisruption, deleted_by_queue


def budget_of(view: View, pool_name: str, size: int, reason: Reason, *, scheduled: bool = True) -> float:
    """How many of a pool's `size` nodes its manifest lets go at once."""
    pool = view[POOLS].get(pool_name)
    most = math.inf if pool else 0
    for budget in pool.budgets if pool else ():
        try:
            active = budget.window is None or (is_open(budget.window, view[CLOCK][""]) and scheduled)
        except BadSchedule:
            return 0
        if active and (budget.reasons is None or reason in budget.reasons):
            most = min(most, budget.nodes.of(size))
    return most


@frozen
class NodeCount:
    """A pool's initialized nodes whose instance is not yet terminating, and those that are deleting or NotReady."""

    size: int
    down: frozenset[str]


def census(truth: View, pool: str) -> NodeCount:
    claims = (
        each for each in truth[CLAIMS].values() if each.pool == pool and not each.has(Condition.INSTANCE_TERMINATING)
    )
    pairs = [
        (claim, node) for claim in claims if (node := truth[NODES].get(claim.provider_id or "")) and node.initialized
    ]
    return NodeCount(len(pairs), frozenset(node.name for claim, node in pairs if claim.deleting or not node.ready))


class BudgetRespected(OfDisruption):
    """A command is admitted only within its pool's budget, as recomputed from what the disruption loop saw.

    Upstream checks a budget only when it admits a command. Nodes that are marked, deleting or NotReady use it up; with
    pipelined budgets, only marked ones do. For what happens afterwards, check drain-within-budget.
    """

    name = "budget-respected"
    pool_field = "spec.disruption.budgets"
    facts = (Admitted,)

    def on_fact(self, truth: View, actor: Actor, fact: Admitted) -> Iterator[Judgement]:
        seen = truth.seen_by(KARPENTER)
        for pool, number in sorted(Counter(member.pool for member in fact.proposal.members).items()):
            if self.covers_pool(pool):
                size, used = self._usage(seen, pool)
                budget = budget_of(seen, pool, size, fact.proposal.reason)
                message = f"NodePool {pool} admits {counted(number, 'node')} with {used} in use; its budget is {budget}"
                yield self.breach(f"NodePool/{pool}", message) if number + used > budget else self.exercised

    @staticmethod
    def _usage(seen: View, pool: str) -> tuple[int, int]:
        behaviors = seen.config.scenario.behaviors
        latched = [nodes_of(each.members) for each in seen[COMMANDS].values() if not each.waiting]
        size = used = 0
        for name, state in seen[STATE_NODES].items():
            claim, node = state.claim, state.node
            if (
                claim
                and node
                and claim.pool == pool
                and node.initialized
                and not claim.has(Condition.INSTANCE_TERMINATING)
            ):
                down = claim.deleting or not node.ready
                released = behaviors[RELEASE_START_SLOT] and any(name in nodes for nodes in latched)
                size += 1
                used += (
                    state.marked and not down and not released if behaviors[PIPELINED_BUDGETS] else state.marked or down
                )
        return size, used


class DrainWithinBudget(OfDisruption):
    """Just after the queue deletes a node, its pool's deleting and NotReady nodes fit the budget.

    Only initialized nodes whose instance is not yet terminating count. Upstream does not check a budget again after
    admission, so a node that fails or expires meanwhile, or a budget that shrinks, can break this too.
    """

    name = "drain-within-budget"
    pool_field = "spec.disruption.budgets"
    kinds = (CLAIMS,)

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        deleted = deleted_by_queue(truth, actor, change)
        if deleted and self.covers_pool(deleted.claim.pool):
            command, pool = deleted.command, deleted.claim.pool
            nodes = census(truth, pool)
            budget = budget_of(truth, pool, nodes.size, command.reason)
            down = f"{counted(len(nodes.down), 'node')} deleting or NotReady ({listed(nodes.down)})"
            message = f"NodePool {pool} has {down}; its budget is {budget}"
            yield self.breach(f"NodePool/{pool}", message) if len(nodes.down) > budget else self.exercised


class StartSlotReleased(Property):
    """A command that is refused at the termination gate holds no start slot.

    With pipelined budgets, the start gate is meant to count nodes whose replacements are still booting. A command that
    only waits to delete has none, yet as reviewed it keeps the next command from starting.
    """

    name = "start-slot-released"
    pool_field = "spec.disruption.budgets"
    facts = (GateRefused,)

    @classmethod
    def applies(cls, scenario: Scenario) -> bool:
        return possible(scenario, DISRUPTION) and scenario.behaviors[PIPELINED_BUDGETS]

    def on_fact(self, truth: View, actor: Actor, fact: GateRefused) -> Iterator[Judgement]:
        if self.covers_pool(fact.pool):
            message = f"The start gate still counts {listed(fact.holding)}, whose command waits only to delete"
            yield self.breach(f"NodePool/{fact.pool}", message) if fact.holding else self.exercised


class NoDisruption(Property):
    """No command for one of `reasons` starts within `schedule` and `duration`.

    Budgets only restrict: a reason that no active budget names is unlimited. State the hours that you mean to be quiet,
    set the scenario's `clock` within them, and this shows whether your budgets say so. With no `reasons` it covers
    every reason, and with no `schedule` every hour.
    """

    name = "no-disruption"
    pool_field = "spec.disruption.budgets"
    options = frozenset({"reasons", "schedule", "duration"})
    by_default = False
    facts = (Admitted,)

    def _quiet(self, truth: View) -> bool:
        return self.check.window is None or is_open(self.check.window, truth[CLOCK][""])

    def inspect(self, truth: View) -> Iterator[Breach | Mark]:
        if self._quiet(truth):
            yield self.exercised

    def on_fact(self, truth: View, actor: Actor, fact: Admitted) -> Iterator[Judgement]:
        proposal = fact.proposal
        pools = sorted(member.pool for member in proposal.members if self.covers_pool(member.pool))
        if pools and proposal.reason in (self.check.reasons or Reason) and self._quiet(truth):
            when = f" in the quiet hours, on {truth[CLOCK]['']:%a %H:%M} UTC" if self.check.window else ""
            yield self.breach(f"NodePool/{pools[0]}", f"A command to {proposal} starts as {proposal.reason}{when}")
