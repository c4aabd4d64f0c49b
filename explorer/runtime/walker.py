"""Takes one step of a simulation without computing the others, for clusters that are too large to search.

It looks for work only when asked to let time pass, so a timer may become due later than the rules say, but never
sooner. A due timer need not fire, so every run that it takes is a true run of the model.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from random import Random
from typing import Any

from dovetail.explorer.runtime.activations import Activations, Opening, acted
from dovetail.explorer.runtime.allowance import Allowance
from dovetail.explorer.runtime.bounds import EARLY_TIMERS, RESTART
from dovetail.explorer.runtime.branching import Branching
from dovetail.explorer.runtime.controllers import NO_TIER, Actor, Cause, Controller, first_tier_held_back
from dovetail.explorer.runtime.draft import Dice, Draft
from dovetail.explorer.runtime.kinds import Home
from dovetail.explorer.runtime.layout import DUE, LAPPED, TASKS, Layout
from dovetail.explorer.runtime.memo import Reads
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.monitors import Departed, Record
from dovetail.explorer.runtime.plans import Tier
from dovetail.explorer.runtime.tables import Parts, State, Table
from dovetail.explorer.runtime.timers import Timers
from dovetail.explorer.runtime.view import View
from dovetail.explorer.search.system import Step


class Walker:
    def __init__(self, model: Model[Any], layout: Layout[Any], allowance: Allowance) -> None:
        self._layout = layout
        self._allowance = allowance
        self._activations = Activations(model, layout, allowance, Branching(), logs=False)
        self._controllers = {controller.name: controller for controller in model.controllers}
        self._real = [layout.slots[kind] for kind in layout.kinds if kind.home is not Home.GHOST]
        self._due, self._lapped, self._tasks = (layout.slots[kind] for kind in (DUE, LAPPED, TASKS))
        # For a controller that last had no plan for any key, the tables that it read.
        self._idle: dict[Controller, dict[int, Table]] = {}
        self._expanded: tuple[State, Parts] = ((), ())

    def _parts(self, state: State) -> Parts:
        if self._expanded[0] is not state:
            self._expanded = (state, self._layout.expand(state))
        return self._expanded[1]

    def openings(self, state: State, order: Random, *, timers: bool) -> Iterator[Opening]:
        """Each actor that has a plan, in random order, and only as they are asked for.

        Without `timers`, a singleton timer that is not due is not even asked, since that can be a costly decision.
        """
        parts = self._parts(state)
        groups: list[Iterable[Opening]] = [[each] for each in self._unfinished(parts)]
        for controller in self._controllers.values():
            waits = controller.timer_tier is not None
            if timers or not waits or any(actor[0] == controller.name for actor in state[self._due].rows):
                groups.append(self._of_controller(controller, parts, order))
        order.shuffle(groups)
        return (opening for group in groups for opening in group)

    def _unfinished(self, parts: Parts) -> list[Opening]:
        resuming = (self._activations.resuming(*task) for task in parts[self._tasks].rows.items())
        return [*resuming, *self._activations.catching_up(parts)]

    def _of_controller(self, controller: Controller, parts: Parts, order: Random) -> Iterator[Opening]:
        reads: Reads = {}
        view = View(self._layout, parts, reads, controller.process, drafted=False)
        keys = list(view[controller.kind]) if controller.kind else [""]
        # The draw comes before the shortcut, so that a run does not depend on what earlier runs left behind.
        first = order.randrange(len(keys) or 1)
        idle = self._idle.get(controller)
        if idle is not None and all(parts[slot] is table for slot, table in idle.items()):
            return
        busy = False
        for key in keys[first:] + keys[:first]:
            blocked = (controller.name, key) in parts[self._tasks].rows
            opening = None if blocked else self._activations.deciding(controller, key, view)
            busy = busy or blocked or opening is not None
            if opening is not None:
                yield opening
        if not busy:
            self._idle[controller] = {slot: parts[slot] for slot, _ in reads}

    def opening_of(self, state: State, actor: Actor) -> Opening | None:
        parts = self._parts(state)
        for opening in (*self._unfinished(parts), *self._activations.restarting()):
            if opening.actor == actor:
                return opening
        controller = self._controllers.get(actor[0])
        if controller is None:
            return None
        view = View(self._layout, parts, {}, controller.process, drafted=False)
        present = controller.kind is None or actor[1] in view[controller.kind]
        return self._activations.deciding(controller, actor[1], view) if present else None

    def is_due(self, state: State, opening: Opening) -> bool:
        return opening.trigger.cause is not Cause.TIMER or opening.actor in state[self._due].rows

    def take(self, state: State, opening: Opening, dice: Dice) -> Step[State] | None:
        """One way for the step to go. It has no actor if it changes nothing. None if it may not be taken now."""
        if opening.trigger.cause is Cause.SETTLED_EVENT and any(a != opening.actor for a in self.busy(state)):
            return None
        early = not self.is_due(state, opening)
        if early and not self._has_work(state, opening):
            return None
        draft = self._attempt(state, opening, dice, early=early)
        if draft is None:
            return None
        changes = self._changes(state, draft)
        target = tuple(draft.parts[: len(state)])
        if changes:
            if draft.struck:
                # As in a search, time passes before the step, so a timer that the step arms or resets is not yet due.
                timers = self._timers(state).after_failed_retry(self._unhindered(state, after_fault=True))
                target = self._with_timers(target, timers)
            target = self._keep_armed(target, opening.actor, draft)
            draft.marks |= {acted(opening.actor)}
        record = Record(opening.actor, opening.process, opening.actor in state[self._tasks].rows, draft.log or ())
        actor = opening.actor if changes and opening.actor[0] != RESTART else None
        return Step(target, actor, draft.marks, draft.departures, draft.resets, record)

    def _attempt(self, state: State, opening: Opening, dice: Dice, *, early: bool = False) -> Draft | None:
        start = Draft(self._layout, self._parts(state), {}, opening.actor, may_depart=bool(dice.chances), logs=True)
        start.dice = dice
        starts = self._allowance.depart(start, Departed(EARLY_TIMERS)) if early else (start,)
        return next((draft for each in starts for draft in opening.action(each)), None)

    def _changes(self, state: State, draft: Draft) -> bool:
        return any(draft.parts[slot] != state[slot] for slot in self._real)

    def _work(self, state: State, opening: Opening) -> Draft | None:
        """One plain way for the step to go, if it changes the state."""
        draft = self._attempt(state, opening, Dice(0, {}))
        return draft if draft is not None and self._changes(state, draft) else None

    def _has_work(self, state: State, opening: Opening) -> bool:
        return self._work(state, opening) is not None

    def _keep_armed(self, state: State, fired: Actor, draft: Draft) -> State:
        """A timer stays due, or lapped, only while it is armed."""

        def stays(actor: Actor) -> bool:
            lost = actor == fired or actor in draft.resets or self._controllers[actor[0]].process == draft.restarted
            opening = None if lost else self.opening_of(state, actor)
            return opening is not None and opening.trigger.cause is Cause.TIMER and self._has_work(state, opening)

        return self._with_timers(state, Timers(*(frozenset(filter(stays, each)) for each in self._timers(state))))

    def _timers(self, state: State) -> Timers:
        return Timers(frozenset(state[self._due].rows), frozenset(state[self._lapped].rows))

    def _with_timers(self, state: State, timers: Timers) -> State:
        parts = list(state)
        parts[self._due], parts[self._lapped] = (self._layout.sets[each] for each in timers)
        return tuple(parts)

    def pass_time(self, state: State) -> State:
        """The state with every timer due that no faster work holds back."""
        (due, lapped), unhindered = self._timers(state), self._unhindered(state, after_fault=False)
        return self._with_timers(state, Timers(due.union(unhindered), lapped.difference(unhindered)))

    def _unhindered(self, state: State, *, after_fault: bool) -> dict[Actor, Tier]:
        """The armed timers that no faster work holds back. With `after_fault`, a failing retry is not work."""
        held_from = NO_TIER
        armed = []
        for timers in (False, True):
            for opening in self.openings(state, Random(0), timers=timers):
                is_timer = opening.trigger.cause is Cause.TIMER
                work = self._work(state, opening) if is_timer == timers else None
                if work is None:
                    continue
                armed += [opening] if is_timer else []
                if not (after_fault and work.struck):
                    held_from = min(held_from, first_tier_held_back(opening.trigger))
                if held_from <= Tier.A_SECOND:
                    return {}
        return {each.actor: each.trigger.tier for each in armed if each.trigger.tier < held_from}

    def busy(self, state: State) -> Iterator[Actor]:
        """The actors that have work, armed timers included. It may name one that could also choose to do nothing."""
        for opening in self.openings(state, Random(0), timers=True):
            if self._has_work(state, opening):
                yield opening.actor
