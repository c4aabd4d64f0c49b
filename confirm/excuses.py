"""When a difference says nothing of the model, since Karpenter has left the walk by a way that the model has too.

Such a walk is drawn again. One that is excused every time does not pass.
"""

from __future__ import annotations

from enum import StrEnum

from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.counterparts import nominated_until
from dovetail.confirm.driver import Difference, tasks_of
from dovetail.confirm.lockstep import Lockstep, Steps
from dovetail.controllers.cluster.state import STATE_NODES
from dovetail.controllers.disruption.commands import LOOP
from dovetail.controllers.objects.kinds import KARPENTER
from dovetail.controllers.provisioning.provisioner import nominees


class Excuse(StrEnum):
    OUT_OF_TIME = "a real timer ran out before the model's could, while Karpenter waited for a poll"
    DECLINED = "Karpenter broke a tie so that it had nothing to do, which the model allows too"
    NOT_WOKEN = "the event that would wake the reconcile is behind a stale watch, where the model needs none"
    OTHER_NOMINEES = "the provisioner has nominated other nodes than in the model, where a tie lets it wait"


class ExcusingSteps:
    """Takes the steps of one walk."""

    def __init__(self, lockstep: Lockstep, cluster: RealCluster) -> None:
        self._lockstep = lockstep
        self._cluster = cluster
        self._of_pass: Excuse | None = None
        """Why the disruption loop's latest pass may have chosen another command. That shows only after its wait."""

    def take(self, steps: Steps) -> Difference | Excuse | None:
        """Take the last of `steps`. The others lead up to it."""
        record = steps[-1].label
        late = self._lockstep.driver.overdue() - {record.actor}
        difference = self._lockstep.take(steps[-1])
        if record.actor[0] == LOOP:
            self._of_pass = (self._of_pass if record.resumed else None) or self._why_another_command(difference)
        if difference is None:
            return None
        if late:
            return Excuse.OUT_OF_TIME
        if difference.actor == LOOP and difference.idle and self._nominees_differ():
            return Excuse.OTHER_NOMINEES
        if difference.actor == LOOP and not difference.idle and self._of_pass:
            return self._of_pass
        return difference if difference.real else self._why_idle(steps) or difference

    def _why_another_command(self, difference: Difference | None) -> Excuse | None:
        lockstep = self._lockstep
        if difference is None and (LOOP, "") in tasks_of(lockstep.truth) and lockstep.driver.overdue():
            return Excuse.OUT_OF_TIME
        return Excuse.OTHER_NOMINEES if self._nominees_differ() else None

    def _nominees_differ(self) -> bool:
        """Whether a node that the model's provisioner could nominate now is nominated on one side only."""
        cluster, view = self._cluster, self._lockstep.truth.seen_by(KARPENTER)
        nodes = (view[STATE_NODES][name] for name in nominees(view))
        return any(each.nominated != (nominated_until(cluster, each.name) > cluster.now) for each in nodes)

    def _why_idle(self, steps: Steps) -> Excuse | None:
        record, cluster = steps[-1].label, self._cluster
        first = next(each for each in reversed(steps) if each.label.actor == record.actor and not each.label.resumed)
        # No actor is bound to take a step in which it could also do nothing.
        if first.actor is None:
            return Excuse.DECLINED
        waits_for_event = not record.resumed and record.actor not in cluster.woken
        return Excuse.NOT_WOKEN if waits_for_event and any(cluster.watches.behind.values()) else None
