"""Collects the controllers' reasons for achieving nothing in a state."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from dovetail.controllers.disruption.commands import LOOP
from dovetail.controllers.disruption.reasons import why_not_consolidated, why_not_replaced
from dovetail.controllers.objects.kinds import KARPENTER, Setup, View
from dovetail.controllers.objects.remarks import Detail, Obstacle, Stalls
from dovetail.controllers.provisioning.account import why_no_launch
from dovetail.controllers.provisioning.provisioner import PROVISIONER
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.monitors import Attempt, Record
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.search.system import Step
from dovetail.reports.result import Blocker, Place

Locate = Callable[[str, str], Place | None]
"""Finds where a field of an object was written, given its `Kind/name` and the field's dotted path."""


def idle_steps(runtime: Runtime[Setup], dead_end: State) -> Iterator[Step[State]]:
    """For each controller that can say why it achieves nothing, a step that says so and changes nothing."""

    def asking(controller: str, reasons: Callable[[View], Iterable[Stalls]]) -> Step[State]:
        stalls = tuple(reasons(runtime.truth(dead_end).seen_by(KARPENTER)))
        return Step(dead_end, label=Record((controller, ""), KARPENTER, False, stalls))

    # Most nodes are rightly not consolidated, so that comes first, and the likelier causes of a dead end last.
    yield asking(LOOP, why_not_consolidated)
    yield from retries(runtime, dead_end)
    yield asking(PROVISIONER.name, why_no_launch)
    yield asking(LOOP, why_not_replaced)


def retries(runtime: Runtime[Setup], dead_end: State) -> Iterable[Step[State]]:
    """A step of each reconcile that still runs at a dead end, and says why it achieves nothing."""
    found: dict[Actor, Step[State]] = {}
    for step in runtime.unreduced().steps(dead_end):
        if step.target == dead_end and _says_why(step.label):
            found.setdefault(step.label.actor, step)
    return found.values()


def _says_why(record: Record) -> bool:
    """Karpenter gives its reasons. For any other process, a write that is refused each time is the reason."""
    refused = any(isinstance(entry, Attempt) and not entry.result.ok_or_gone for entry in record.entries)
    stalls = any(isinstance(entry, Stalls) for entry in record.entries)
    return stalls or (refused and record.process not in (KARPENTER, WORLD))


def blockers_of(detail: Detail, names: Callable[[str], str], locate: Locate) -> tuple[Blocker, ...]:
    obstacles = (Obstacle(detail),) if isinstance(detail, str) else detail or ()
    return tuple(
        Blocker(
            message=names(each.message),
            object=names(each.object) or None,
            field=each.field or None,
            place=locate(each.object, each.field),
        )
        for each in obstacles
    )
