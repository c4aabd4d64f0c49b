"""Letting Karpenter run with every gate open, while the model plays the rest of the cluster on the same clock."""

from __future__ import annotations

from dovetail.confirm import calls
from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.counterparts import DEADLINES
from dovetail.confirm.driver import play
from dovetail.confirm.judge import Judge
from dovetail.explorer.runtime.controllers import Actor, Cause
from dovetail.explorer.runtime.driven import Possible
from dovetail.explorer.runtime.plans import Tier

_PERIOD_SECONDS = 30 * 60
"""Twice Karpenter's longest timeout."""

_WAITS = {
    Tier.AT_ONCE: 0,
    Tier.A_SECOND: 1,
    Tier.SECONDS: 10,
    Tier.A_BOOT: 60,
    Tier.A_MINUTE_OR_SO: 60,
    Tier.MINUTES: 120,
}
"""The seconds that the world takes over a step whose deadline Karpenter does not know."""
_SECONDS_TO_AN_EVENT = 30
# A cluster has settled once nothing has changed for longer than the registration timeout.
_SECONDS_TO_SETTLE = 16 * 60
# A loop can go round many times a second, or with no time passing at all.
_MOST_CHANGES = 400


def run_freely(cluster: RealCluster, judge: Judge) -> float:
    """Run until a period after the last event, a breach, or too many changes. Returns the virtual seconds."""
    cluster.watches.behind = {}
    cluster.hold(())
    cluster.changes.clear()
    began = last_event = last_change = cluster.now
    armed: dict[Actor, float] = {}
    seen, possible = None, list[Possible]()

    def due(step: Possible) -> float:
        name, key = step.record.actor
        if step.trigger.cause is Cause.SETTLED_EVENT:
            return last_change + _SECONDS_TO_SETTLE
        if name in DEADLINES:
            return DEADLINES[name](cluster, key)
        return armed[name, key] + (_SECONDS_TO_AN_EVENT if _is_event(step) else _WAITS[step.trigger.tier])

    while not judge.breach and len(cluster.changes) < _MOST_CHANGES:
        changes = len(cluster.changes)
        if not calls.serve_one(cluster):
            if seen != cluster.state.version:
                judge.look()
                seen, possible = cluster.state.version, list(cluster.state.possible_steps())
                armed = {each.record.actor: armed.get(each.record.actor, cluster.now) for each in possible}
            step = min(possible, key=due, default=None)
            end = last_event + _PERIOD_SECONDS * (2 if any(map(_is_event, possible)) else 1)
            if step and due(step) <= cluster.now:
                play(cluster, step.record, step.after)
                del armed[step.record.actor]
                seen, last_event = None, cluster.now if _is_event(step) else last_event
            elif cluster.now < end:
                calls.wait(cluster, min(due(step) if step else end, end) - cluster.now)
            else:
                break
        if len(cluster.changes) > changes:
            last_change = cluster.now
    judge.look()
    return cluster.now - began


def _is_event(step: Possible) -> bool:
    return step.trigger.cause in (Cause.EVENT, Cause.SETTLED_EVENT)
