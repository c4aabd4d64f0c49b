"""When a timer becomes due.

With no order among timers, a timeout of minutes overtakes a retry of a second, and every model raises false alarms.
With a clock, states never repeat. So a timer becomes due the first time that no faster tier has work, and stays due.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import cache

from explorer.runtime.activations import Activation
from explorer.runtime.controllers import Actor, Cause, Trigger
from explorer.runtime.plans import Tier

_NOTHING = Tier.MINUTES + 1


@cache
def first_tier_held_back(trigger: Trigger) -> int:
    """While an actor with this trigger has work, no timer of this tier or a slower one becomes due."""
    match trigger.cause:
        case Cause.CONDITION | Cause.TIMER:
            return trigger.tier + 1
        case Cause.POLL:
            # A poll of ten seconds can miss a whole shutdown, so it cannot be relied on to come before one.
            return max(trigger.tier + 1, Tier.MINUTES) if trigger.tier >= Tier.SECONDS else trigger.tier + 1
        case Cause.RESUMPTION:
            return Tier.SECONDS
    return _NOTHING


def due_timers(
    activations: Sequence[Activation], already: Container[Actor], *, after_fault: bool = False
) -> frozenset[Actor]:
    """The armed timers that are due.

    An `always` fault can keep a quick retry loop going for ever. So that time does not stop, the step in which it
    strikes (`after_fault`) does not count such retries as work.
    """
    held_from: int = _NOTHING
    armed = []
    for each in activations:
        if each.trigger.cause is Cause.TIMER and each.enabled:
            armed.append(each)
        # An armed timer is due unless faster work holds it back, and then that work holds back all that it would.
        if each.owed and not (after_fault and any(outcome.struck for outcome in each.outcomes)):
            held_from = min(held_from, first_tier_held_back(each.trigger))
    return frozenset(each.actor for each in armed if each.trigger.tier < held_from or each.actor in already)
