"""A phrase for each write and each departure."""

from __future__ import annotations

from dovetail.controllers.objects.kinds import INSTANCES
from dovetail.controllers.objects.remarks import Phrase
from dovetail.controllers.objects.scenario import LAUNCH_ERROR, NEVER_READY, NEVER_REGISTERS, NO_CAPACITY
from dovetail.controllers.objects.subresources import Evict
from dovetail.explorer.runtime.bounds import EARLY_TIMERS, LOST_REPLY, PAUSES, RESTART, STALE_READS, WRITE_ERROR
from dovetail.explorer.runtime.kinds import Home
from dovetail.explorer.runtime.monitors import Attempt, CaughtUp, Change, Departed
from dovetail.explorer.runtime.plans import PausePoint
from dovetail.explorer.runtime.writes import Create, Delete, Status, Write
from dovetail.narration.fields import changed_attributes
from dovetail.reports.result import Departure

_DEPARTURES = {
    EARLY_TIMERS: ("earlyTimer", "the timer overtakes faster work"),
    RESTART: (RESTART, "memory, queues and timers are lost"),
    WRITE_ERROR: (WRITE_ERROR, "the write fails"),
    LOST_REPLY: (LOST_REPLY, "the write is made, but its reply is lost"),
    NO_CAPACITY: (NO_CAPACITY, "the cloud has no capacity"),
    LAUNCH_ERROR: (LAUNCH_ERROR, "the cloud returns an error"),
    NEVER_REGISTERS: (NEVER_REGISTERS, "this instance will never register a Node"),
    NEVER_READY: (NEVER_READY, "this instance's Node will never be Ready"),
}

_FAILURES = {
    Status.CONFLICT: "it has changed since it was read",
    Status.NOT_FOUND: "it is gone",
    Status.INVALID: "it is being deleted",
    Status.REFUSED: "a PodDisruptionBudget forbids it",
}


def of_departure(departed: Departed) -> Departure:
    """The kind of a departure as reports name it, and what it means here."""
    if departed.bound == PAUSES:
        following = " or ".join(sorted(set(map(_next_action, departed.at)))) or "go on"
        return Departure(kind="pause", summary=f"others run before it can {following}")
    if departed.bound != STALE_READS or departed.change is None:
        named, summary = _DEPARTURES[departed.bound]
        return Departure(kind=named, summary=summary)
    kind, name = departed.change.kind, departed.change.name
    if departed.memory:
        summary = f"{departed.process}'s cluster state does not take in this change to {kind} {name} yet"
    else:
        summary = f"{departed.process}'s {kind} watch falls behind, starting with this change to {name}"
    return Departure(kind="staleRead", summary=summary)


def _next_action(point: PausePoint) -> str:
    in_memory = isinstance(point.before, Write) and point.before.kind.home is Home.MEMORY
    return "update memory" if in_memory else point.name


def of_catching_up(entry: CaughtUp) -> str:
    if entry.memory:
        return f"catches up on {entry.kind} {entry.name}"
    return f"now sees a change to {entry.kind} {entry.name}" if entry.name else f"catches up on its {entry.kind} watch"


def of_attempt(attempt: Attempt) -> Phrase | None:
    """What a write did, in the words of its kind. None if those do not cover it."""
    write, result, change = attempt.write, attempt.result, attempt.change
    if change is not None:
        if isinstance(write, Evict):
            return Phrase(f"evicts {write.name}")
        phrases = getattr(change.after or change.before, "trace_lines", None)
        return next(phrases(change.name, change.before, change.after), None) if phrases else None
    if write.kind is INSTANCES and result.fault:
        return Phrase(f"fails to launch an instance for {write.name}")
    if result.ok or write.kind.home is not Home.API or (isinstance(write, Delete) and result.ok_or_gone):
        return None
    target = f"{write.kind} {write.name}" if write.name else f"a {write.kind}"
    exists = isinstance(write, Create) and result.status is Status.CONFLICT
    return Phrase(f"fails to {write.verb} {target}", "it already exists" if exists else _FAILURES.get(result.status))


def of_any_change(change: Change) -> Phrase:
    """The default, for a change that its kind has no words for. One to a process's own memory starts out folded."""
    target, routine = f"{change.kind} {change.name}".rstrip(), change.kind.home is Home.MEMORY
    if change.before is None or change.after is None:
        comes, goes = ("notes", "forgets") if routine else ("creates", "deletes")
        return Phrase(f"{comes if change.before is None else goes} {target}", routine=routine)
    changed = changed_attributes(change.before, change.after)
    if any(each.field == "deleting" for each in changed):
        return Phrase(f"deletes {target}")
    values = "; ".join(f"{each.field}: {each.before} → {each.after}" for each in changed)
    return Phrase(f"updates {target}", values or None, routine)
