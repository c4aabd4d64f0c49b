"""When a timer becomes due.

With no order among timers, a timeout of minutes overtakes a retry of a second, and every model raises false alarms.
With a clock, states never repeat. So a timer becomes due the first time that no faster tier has work, and stays due.

An `always` fault can keep a quick retry loop going for ever, and time must pass all the same. But one turn of that loop
takes only a moment, so a longer wait becomes due only if it stays armed from one failure to the next. A timeout that
each turn arms and cancels never fires.
"""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from dovetail.explorer.runtime.activations import Activation
from dovetail.explorer.runtime.controllers import NO_TIER, Actor
from dovetail.explorer.runtime.plans import Tier
from dovetail.explorer.runtime.twins import Twins


class Timers(NamedTuple):
    """The armed timers that are `due`, and those that the next failed retry can make due (`lapped`)."""

    due: frozenset[Actor]
    lapped: frozenset[Actor]

    def joining(self, twins: Twins | None) -> Timers:
        """A twin's timers are in the same state as those of the first of its kind."""
        if twins is None or not twins.names.cells:
            return self
        due = twins.joining(self.due)
        return Timers(due, twins.joining(self.lapped) - due)

    def after_failed_retry(self, unhindered: Mapping[Actor, Tier]) -> Timers:
        """`unhindered` has the armed timers that nothing but failing retries holds back."""
        due = self.due.union(a for a, tier in unhindered.items() if tier <= Tier.A_SECOND or a in self.lapped)
        return Timers(due, self.lapped.union(unhindered) - due)


def current_timers(activations: Sequence[Activation], due: Container[Actor], lapped: Container[Actor]) -> Timers:
    """Bring the timers of one step earlier up to date."""
    held_from: int = NO_TIER
    armed = []
    for each in activations:
        if each.is_timer:
            armed.append(each)
        # An armed timer is due unless faster work holds it back, and then that work holds back all that it would.
        if each.holds_back < held_from:
            held_from = each.holds_back
    now_due = frozenset([each.actor for each in armed if each.trigger.tier < held_from or each.actor in due])
    return Timers(now_due, frozenset([each.actor for each in armed if each.actor in lapped]) - now_due)


def unhindered_timers(activations: Sequence[Activation]) -> dict[Actor, Tier]:
    """The armed timers that would be due if failing retries were not work."""
    held_from = min(each.holds_back_after_fault for each in activations)
    return {each.actor: each.trigger.tier for each in activations if each.is_timer and each.trigger.tier < held_from}
