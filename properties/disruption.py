"""The base class of the properties of voluntary disruption."""

from __future__ import annotations

from typing import NamedTuple

from dovetail.controllers.catalog import possible
from dovetail.controllers.disruption.commands import COMMANDS, QUEUE, Command
from dovetail.controllers.objects.kinds import View
from dovetail.controllers.objects.machines import NodeClaim
from dovetail.controllers.objects.possibilities import DISRUPTION
from dovetail.controllers.objects.scenario import Scenario
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.monitors import Change
from dovetail.properties.base import Property


class OfDisruption(Property):
    @classmethod
    def applies(cls, scenario: Scenario) -> bool:
        return possible(scenario, DISRUPTION)


class Deletion(NamedTuple):
    command: Command
    claim: NodeClaim


def deleted_by_queue(truth: View, actor: Actor, change: Change) -> Deletion | None:
    """None unless this change to a claim is the queue deleting it."""
    before, after = change.before, change.after
    if actor[0] == QUEUE and before and not before.deleting and (after is None or after.deleting):
        return Deletion(truth[COMMANDS][actor[1]], before)
    return None
