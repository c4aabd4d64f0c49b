"""Lists the actors that have work in a state.

The memo is asked twice: for what each controller decides, and then for what comes of each plan. A decision reads caches
and an outcome reads the store and the backlogs, so each recurs far more often than the two together.
"""

from __future__ import annotations

from collections.abc import Container
from itertools import filterfalse
from operator import attrgetter
from typing import Any

from dovetail.explorer.runtime.activations import Activation, Activations, Opening
from dovetail.explorer.runtime.controllers import NO_TIER, Controller
from dovetail.explorer.runtime.layout import DUE, HELD, LAPPED, TASKS, TWINS, Layout
from dovetail.explorer.runtime.memo import ByTables, Reads
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.tables import Cell, Parts
from dovetail.explorer.runtime.values import Cache
from dovetail.explorer.runtime.view import View

_HOLDS_BACK = attrgetter("holds_back_after_fault")


class EnabledActors:
    def __init__(self, model: Model[Any], layout: Layout[Any], activations: Activations) -> None:
        self._layout = layout
        self._activations = activations
        self._idle_rows: dict[Controller, set[Cell]] = {each: set() for each in model.controllers}
        asking = {each: ByTables(each, self._openings_of, layout.memo) for each in model.controllers}
        self._untimed = [asking[each] for each in model.controllers if not each.timer_tier]
        self._timers = [(tier, each.name, asking[each]) for each in model.controllers if (tier := each.timer_tier)]
        self._tasks, self._held, self._due, self._lapped = (layout.slots[kind] for kind in (TASKS, HELD, DUE, LAPPED))
        self._twins = layout.slots[TWINS]
        self._watches = [
            (layout.slots[each], activations.delivering(*watch)) for watch, each in layout.backlogs.items()
        ]
        self._resuming: Cache[Cell, Opening] = Cache(lambda task: activations.resuming(task.key, task.row))
        self._releasing = Cache(activations.releasing)
        self._distinct: dict[Any, Opening] = {}

    def in_state(self, parts: Parts, *, every_timer: bool) -> list[Activation]:
        """`parts` is an expanded state. The actors of its twins are left out.

        A timer that is not due, and that quicker work holds back, can neither fire nor hold back anything more. So it
        is not even asked whether it is armed, unless `every_timer` is wanted.
        """
        recall_each, activate = self._layout.memo.recall_each, self._activate
        openings: list[Opening] = ByTables.recall_each(self._untimed, parts)
        if tasks := parts[self._tasks].rows:
            openings = [each for each in openings if each.actor not in tasks]
            openings += map(self._resuming.__getitem__, parts[self._tasks].cells)
        openings += [opening for slot, opening in self._watches if parts[slot].cells]
        openings += map(self._releasing.__getitem__, parts[self._held].rows)
        if twins := parts[self._twins].rows:
            openings = [each for each in openings if each.actor[1] not in twins]
        found = recall_each(openings, parts, activate)
        held_from = NO_TIER if every_timer else min(map(_HOLDS_BACK, found), default=NO_TIER)
        running = [name for name, _ in (*parts[self._due].rows, *parts[self._lapped].rows)]
        asked = [each for tier, name, each in self._timers if tier < held_from or name in running]
        armed = [
            each
            for each in ByTables.recall_each(asked, parts)
            if each.actor not in tasks and each.actor[1] not in twins
        ]
        return found + recall_each(armed, parts, activate)

    def _activate(self, opening: Opening, parts: Parts, reads: Reads) -> list[Activation]:
        activation = self._activations.activate(parts, reads, opening)
        return [activation] if any(each.edits or each.marks or each.log for each in activation.outcomes) else []

    def _openings_of(self, controller: Controller, parts: Parts, reads: Reads) -> list[Opening]:
        layout = self._layout
        recall = layout.memo.recall
        if controller.kind is None:
            return recall((controller, ""), parts, reads, self._decide, controller, "", parts)
        slot = layout.caches.get((controller.process, controller.kind), layout.slots[controller.kind])
        reads[slot, None] = None
        # Most rows show by themselves that there is nothing to do, and those are not asked about again.
        idle, openings = self._idle_rows[controller], []
        skipped: Container[str] = ()
        for cell in filterfalse(idle.__contains__, parts[slot].cells):
            if cell.key in skipped:
                continue
            own: Reads = {}
            if opening := recall((controller, cell.key), parts, own, self._decide, controller, cell.key, parts):
                openings += opening
            elif len(own) == 1 and layout.memo.enabled:
                idle.add(cell)
            reads |= own
            if (slot, None) in own:
                # Any change to the table makes every one of these decisions a new one, so it pays to make few.
                reads[self._twins, None], skipped = None, parts[self._twins].rows
        return openings

    def _decide(self, controller: Controller, key: str, parts: Parts, reads: Reads) -> list[Opening]:
        view = View(self._layout, parts, reads, controller.process, drafted=False)
        opening = self._activations.deciding(controller, key, view, quiet=True)
        if opening is None or not self._layout.memo.enabled:
            return [opening] if opening else []
        return [self._distinct.setdefault((opening.actor, opening.trigger, opening.plans), opening)]
