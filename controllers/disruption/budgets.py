"""Disruption budgets, and the two gates that the pipelined-budgets change makes of them.

Upstream: `GetAllowedDisruptionsByReason` in pkg/apis/v1/nodepool.go, and `BuildDisruptionBudgetMapping` in
disruption/helpers.go. The change is exa-labs/karpenter#51 at 7bbf8b91e7.
"""

from __future__ import annotations

import sys

from attrs import frozen

from dovetail.controllers.cluster.state import STATE_NODES, StateNode
from dovetail.controllers.disruption.commands import COMMANDS
from dovetail.controllers.objects.behaviors import behavior
from dovetail.controllers.objects.cron import BadSchedule, is_open
from dovetail.controllers.objects.kinds import CLOCK, POOLS, View
from dovetail.controllers.objects.machines import Condition
from dovetail.controllers.objects.pools import Reason

PIPELINED_BUDGETS = behavior(
    "pipelinedBudgets",
    "A disruption budget is checked twice: a start gate counts nodes that wait for replacements, and a termination "
    "gate counts nodes that are going away or NotReady.",
)
RELEASE_START_SLOT = behavior(
    "releaseStartSlot", "A command gives its start slots back once its replacements are all initialized."
)


UNLIMITED = sys.maxsize


@frozen
class Consumers:
    """A pool's initialized nodes whose instance is not yet terminating, and which of them use up its budget."""

    total: int
    terminating: frozenset[str]
    """NotReady or deleting, whatever the cause."""
    pending: frozenset[str]
    """Marked by a command, and not yet terminating."""


@frozen
class _Consumer:
    pool: str | None
    terminating: bool
    marked: bool


def _as_consumer(state: StateNode) -> _Consumer | None:
    if not (state.claim and state.node and state.initialized) or state.claim.has(Condition.INSTANCE_TERMINATING):
        return None
    return _Consumer(state.pool, state.deleted or not state.node.ready, state.marked)


def consumers(view: View, pool: str) -> Consumers:
    counted = {name: each for name, each in view.select(STATE_NODES, _as_consumer).items() if each.pool == pool}
    terminating = {name for name, each in counted.items() if each.terminating}
    pending = {name for name, each in counted.items() if each.marked} - terminating
    behaviors = view.config.scenario.behaviors
    if behaviors[PIPELINED_BUDGETS] and behaviors[RELEASE_START_SLOT]:
        pending -= {member.node for each in view[COMMANDS].values() if not each.waiting for member in each.members}
    return Consumers(len(counted), frozenset(terminating), frozenset(pending))


def allowed(view: View, pool_name: str, total: int, reason: Reason) -> int:
    """The smallest budget that is active and applies. One schedule that does not parse shuts every reason out."""
    pool = view[POOLS].get(pool_name)
    if pool is None:
        return 0
    try:
        active = [each for each in pool.budgets if each.window is None or is_open(each.window, view[CLOCK][""])]
    except BadSchedule:
        return 0
    applying = (each for each in active if each.reasons is None or reason in each.reasons)
    return min((each.nodes.of(total) for each in applying), default=UNLIMITED)


def bad_schedule(view: View, pool: str) -> str | None:
    """The first of a pool's schedules that does not parse."""
    for window in filter(None, (each.window for each in view[POOLS][pool].budgets)):
        try:
            is_open(window, view[CLOCK][""])
        except BadSchedule:
            return window.schedule
    return None


def consuming(view: View, using: Consumers) -> int:
    """What admission subtracts. With pipelined budgets, nodes that are going away no longer hold back a start."""
    return len(using.pending) + (0 if PIPELINED_BUDGETS(view) else len(using.terminating))


def start_gate(view: View, pool: str, reason: Reason) -> int:
    using = consumers(view, pool)
    return max(allowed(view, pool, using.total, reason) - consuming(view, using), 0)


def termination_gate(view: View, pool: str, reason: Reason) -> int:
    using = consumers(view, pool)
    return max(allowed(view, pool, using.total, reason) - len(using.terminating), 0)


def figures(view: View, pool: str, reason: Reason) -> str:
    using = consumers(view, pool)
    most = allowed(view, pool, using.total, reason)
    return "no budget applies" if most == UNLIMITED else f"budget {most}, {consuming(view, using)} in use"
