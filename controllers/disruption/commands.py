"""Commands, and the facts about them that properties read."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from attrs import frozen

from dovetail.controllers.objects.kinds import KARPENTER
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.objects.remarks import Fields, Phrase, listed, listed_or_none, routine, yes_or_no
from dovetail.controllers.provisioning.creation import ClaimRequest
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Fact
from dovetail.explorer.runtime.values import Bag
from dovetail.explorer.runtime.writes import Write

LOOP = "disruption"
QUEUE = "disruption queue"


@frozen(cache_hash=True)
class Member:
    """A command's own copy of a candidate. Nothing refreshes it."""

    node: str
    claim: str
    pool: str


def nodes_of(members: frozenset[Member]) -> frozenset[str]:
    return frozenset(member.node for member in members)


@frozen(cache_hash=True)
class Proposal:
    """A command that has not started."""

    reason: Reason
    members: frozenset[Member]
    foremost: frozenset[Member]
    """The members that could sort first. The queue is keyed on the one that does."""
    replacements: Bag[ClaimRequest] = Bag()
    nominees: frozenset[str] = frozenset()
    premises: Hashable = None
    """The pods and nodes that were simulated, if only some orders of them lead to this. Validation needs to know."""

    def __str__(self) -> str:
        nodes = listed(nodes_of(self.members))
        types = " + ".join(each.request.types[0].name if each.request.types else "node" for each in self.replacements)
        return f"replace {nodes} with a new {types}" if types else f"remove {nodes}"


@frozen(cache_hash=True)
class Batch:
    """Commands that start side by side, and the places under their pools' limits that they take first."""

    proposals: Bag[Proposal]
    reservations: Bag[Write]


@frozen(cache_hash=True)
class Command:
    """A queued command, under the name of its first candidate's claim."""

    name: str
    reason: Reason
    members: frozenset[Member]
    waiting: frozenset[str]
    """The replacements that have not yet been seen initialized. One that has is never looked at again."""
    deleted: frozenset[str] = frozenset()
    """With `recordDeletes`, the claims that it has deleted."""
    gated: bool = False
    timed_out: bool = False

    def __str__(self) -> str:
        return f"the command for {listed(nodes_of(self.members))}"

    def trace_fields(self) -> Fields:
        return {
            "candidates": listed_or_none(nodes_of(self.members)),
            "waits for": listed_or_none(self.waiting),
            "has deleted": listed_or_none(self.deleted),
            "held at the gate": yes_or_no(self.gated),
            "timed out": yes_or_no(self.timed_out),
        }

    @staticmethod
    def trace_lines(name: str, before: Command | None, after: Command | None) -> Iterator[Phrase]:
        if before is None and after is not None:
            yield (
                Phrase(f"queues {after}", f"under NodeClaim {name}")
                if len(after.members) > 1
                else routine(f"queues {after}")
            )


COMMANDS: Kind[Command] = Kind("command", Home.MEMORY, process=KARPENTER)


@frozen
class Admitted(Fact):
    """The loop has made its last check, and starts the command."""

    proposal: Proposal


@frozen
class StartEnded(Fact):
    """`StartCommand` has marked its candidates, or has given up."""


@frozen
class GateRefused(Fact):
    """`holding` is those of the command's nodes that the start gate counts at this moment."""

    command: Command
    pool: str
    holding: frozenset[str]


@frozen
class CommandEnded(Fact):
    command: Command
    deleted_all: bool
    succeeded: bool
