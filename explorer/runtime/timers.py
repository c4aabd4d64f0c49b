"""When a timer becomes due.

With no order among timers, a timeout of minutes overtakes a retry of a second, and every model raises false alarms.
With a clock, states never repeat. So a timer becomes due the first time that no faster tier has work, and stays due.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

from dovetail.explorer.runtime.activations import Activation
from dovetail.explorer.runtime.controllers import NO_TIER, Actor


def due_timers(
    activations: Sequence[Activation], already: Container[Actor], *, after_fault: bool = False
) -> frozenset[Actor]:
    """The armed timers that are due.

    An `always` fault can keep a quick retry loop going for ever. So that time does not stop, the step in which it
    strikes (`after_fault`) does not count such retries as work.
    """
    held_from: int = NO_TIER
    armed = []
    for each in activations:
        if each.is_timer:
            armed.append(each)
        # An armed timer is due unless faster work holds it back, and then that work holds back all that it would.
        holds_back = each.holds_back_after_fault if after_fault else each.holds_back
        if holds_back < held_from:
            held_from = holds_back
    return frozenset([each.actor for each in armed if each.trigger.tier < held_from or each.actor in already])
