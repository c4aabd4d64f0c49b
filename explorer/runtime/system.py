"""A model of controllers as a transition system."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
from copy import copy
from operator import attrgetter
from typing import Any, Generic

from dovetail.explorer.runtime.activations import Activation, Activations, Outcome
from dovetail.explorer.runtime.allowance import Allowance
from dovetail.explorer.runtime.bounds import RESTART
from dovetail.explorer.runtime.controllers import Actor, Cause
from dovetail.explorer.runtime.draft import Draft
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.layout import ALWAYS, DUE, LAPPED, LEFT, C, Layout
from dovetail.explorer.runtime.memo import Memo, Reads
from dovetail.explorer.runtime.model import Model, Shortcuts
from dovetail.explorer.runtime.monitors import Breach, Monitor, Record
from dovetail.explorer.runtime.names import generated
from dovetail.explorer.runtime.symmetry import Symmetry
from dovetail.explorer.runtime.tables import State, Table, Tables, Where
from dovetail.explorer.runtime.timers import Timers, current_timers, unhindered_timers
from dovetail.explorer.runtime.view import MONITOR, View
from dovetail.explorer.runtime.walker import Walker
from dovetail.explorer.search.system import Mark, Obligation, Sign, Step, System

_NAMES = attrgetter("names")


class Runtime(System[State], Generic[C]):
    def __init__(self, model: Model[C], shortcuts: Shortcuts | None = None) -> None:
        shortcuts = shortcuts or Shortcuts()
        self.model = model
        self._tables = Tables(intern=shortcuts.interning)
        self._allowance = Allowance(model.bounds)
        self._wire(
            model.sliced() if shortcuts.slicing else model,
            memo=shortcuts.memo,
            one_order=shortcuts.commuting,
            lazy_timers=shortcuts.lazy_timers,
            logs=False,
        )
        symmetric = shortcuts.symmetry and model.families
        self._symmetry = Symmetry(model.families, self._layout.kinds, self._tables) if symmetric else None
        self.departures_recur = bool(self._allowance.unlimited)
        self._subsumption = shortcuts.subsumption and not self.departures_recur
        self._due, self._lapped, self._left = (self._layout.slots[kind] for kind in (DUE, LAPPED, LEFT))
        self._processes = {controller.name: controller.process for controller in model.controllers}
        self._inspectors = [each for each in model.monitors if type(each).inspect is not Monitor.inspect]
        levels = range(max(map(len, model.horizon.values()), default=1))
        self._too_many = [
            frozenset(generated(family, most[min(level, len(most) - 1)]) for family, most in model.horizon.items())
            for level in levels
        ]
        self._allowances: dict[Table, None] = {}
        self._larger_allowances: dict[Table, list[Table]] = {}

    def _wire(self, model: Model[C], *, memo: bool, one_order: bool, lazy_timers: bool, logs: bool) -> None:
        self._lazy_timers = lazy_timers
        self._running = model
        watches = {process.name: process.watches for process in model.processes}
        self._layout = Layout(model.rows, watches, model.config, self._tables, Memo(enabled=memo))
        self._activations = Activations(model, self._layout, self._allowance, logs=logs, one_order=one_order)

    def unreduced(self) -> Runtime[C]:
        # It shares the tables, so that the two can be handed each other's states.
        unreduced = copy(self)
        unreduced._wire(self.model, memo=False, one_order=False, lazy_timers=False, logs=True)
        return unreduced

    def walker(self) -> Walker:
        """For runs that take one step at a time, and never look at the others."""
        return Walker(self._running, self._layout, self._allowance)

    def truth(self, state: State) -> View[C]:
        return View(self._layout, state, {}, MONITOR)

    def reads(self, state: State, actor: Actor) -> set[tuple[Kind[Any], Hashable]]:
        """The kind and name of each row that an actor's next step reads, in the store or through a cache."""
        layout = self._layout
        kinds = {layout.slots[kind]: kind for kind in self.model.rows}
        kinds |= {slot: kind for (_, kind), slot in layout.caches.items()}
        parts, rows = layout.expand(state), set()
        for slot, key in self._activations.reads(parts, actor):
            if slot in kinds:
                table = parts[slot]
                cells = table.cells if key is None else table.lookup[key] if isinstance(key, Where) else None
                rows |= {(kinds[slot], each) for each in ([key] if cells is None else (cell.key for cell in cells))}
        return rows

    def initial(self) -> Iterator[State]:
        model, layout = self.model, self._layout
        draft = Draft(layout, [self._tables.empty] * len(layout.slots), {}, ("", ""), may_depart=False, logs=False)
        for kind, rows in model.rows.items():
            draft.replace(kind, dict(rows))
        draft.replace(LEFT, self._allowance.initial)
        draft.replace(ALWAYS, {fault.key: fault for fault in model.bounds.faults if fault.times is None})
        for process in model.processes:
            (draft,) = self._activations.store.fill_memory(draft, process.name)
        yield tuple(draft.parts[: len(layout.kinds)])

    def steps(self, state: State) -> Iterator[Step[State]]:
        return self._steps(state, distinct=False)

    def departures(self, state: State) -> Iterator[Step[State]]:
        return self._departures(state, distinct=False)

    def distinct_steps(self, state: State) -> Iterator[Step[State]]:
        return self._steps(state, distinct=True)

    def distinct_departures(self, state: State) -> Iterator[Step[State]]:
        return self._departures(state, distinct=True)

    def _without_symmetric_actors(self, state: State, activations: list[Activation]) -> list[Activation]:
        # Symmetric actors share a controller, so there are none unless some controller runs for two keys.
        if self._symmetry is None or len({each.actor[0] for each in activations}) == len(activations):
            return activations
        redundant = self._symmetry.symmetric_names(state)
        return [each for each in activations if each.actor[1] not in redundant]

    def _steps(self, state: State, *, distinct: bool) -> Iterator[Step[State]]:
        _, activations, timers = self._survey(state)
        ready = [each for each in activations if not each.is_timer or each.actor in timers.due]
        for each in self._without_symmetric_actors(state, ready) if distinct else ready:
            for outcome in each.outcomes:
                if outcome.edits or outcome.marks or outcome.log:
                    yield self._step(state, activations, timers, each, outcome)

    def _departures(self, state: State, *, distinct: bool) -> Iterator[Step[State]]:
        left = state[self._left]
        if left not in self._allowances:
            self._allowances[left] = None
            self._larger_allowances.clear()
        if not left.cells and not self.departures_recur:
            return
        parts, activations, timers = self._survey(state, every_timer=self.model.bounds.early_timers != 0)
        enabled = [each for each in activations if each.enabled]
        for each in self._without_symmetric_actors(state, enabled) if distinct else enabled:
            early = each.is_timer and each.actor not in timers.due
            for outcome in self._activations.departing(parts, each, early=early):
                yield self._step(state, activations, timers, each, outcome)
        for process, outcome in self._activations.restarts(parts) if RESTART in left.rows else ():
            label = None if outcome.log is None else Record((RESTART, ""), process, False, outcome.log)
            yield Step(self._after(state, outcome, timers), None, outcome.marks, outcome.departures, (), label)

    def clocks(self, state: State) -> list[Actor]:
        return [each.actor for each in self._survey(state, every_timer=True)[1] if each.is_timer and each.weakly_fair]

    def _survey(self, state: State, *, every_timer: bool = False) -> tuple[State, list[Activation], Timers]:
        """The expanded state, the actors that could run in it, and the timers that are due.

        A stored state has the timers that were due one step earlier. Bringing them up to date means running every
        controller, which is left until the state is known to be new.
        """
        parts = self._layout.expand(state)
        activations = self._activations.in_state(parts, every_timer=every_timer or not self._lazy_timers)
        unsettled = [each for each in activations if each.trigger.cause is not Cause.SETTLED_EVENT]
        if len(unsettled) < len(activations) and any(each.weakly_fair for each in unsettled):
            activations = unsettled
        return parts, activations, current_timers(activations, state[self._due].rows, state[self._lapped].rows)

    def _step(
        self, state: State, activations: list[Activation], timers: Timers, taken: Activation, outcome: Outcome
    ) -> Step[State]:
        if not outcome.changes:
            timers = Timers(frozenset(state[self._due].rows), frozenset(state[self._lapped].rows))
        else:
            if outcome.struck:
                timers = timers.after_failed_retry(unhindered_timers(activations))
            if taken.is_timer:
                timers = Timers(timers.due - {taken.actor}, timers.lapped - {taken.actor})
        label = None if outcome.log is None else Record(taken.actor, taken.process, taken.resumed, outcome.log)
        target = self._after(state, outcome, timers) if outcome.edits else state
        actor = taken.actor if taken.weakly_fair else None
        return Step(target, actor, outcome.marks, outcome.departures, outcome.resets, label)

    def _after(self, state: State, outcome: Outcome, timers: Timers) -> State:
        def still_running(actor: Actor) -> bool:
            return actor not in outcome.resets and self._processes[actor[0]] != outcome.restarted

        if outcome.resets or outcome.restarted:
            timers = Timers(*(frozenset(filter(still_running, each)) for each in timers))
        parts = list(state)
        parts[self._due], parts[self._lapped] = map(self._layout.set_of, timers)
        edit = self._tables.edit
        for slot, cell in outcome.edits:
            parts[slot] = edit(parts[slot], cell)
        return tuple(parts)

    def marks(self, state: State) -> list[Mark]:
        return [Mark(each.property, Sign.BROKEN) if isinstance(each, Breach) else each for each in self.inspect(state)]

    def inspect(self, state: State) -> list[Breach | Mark]:
        found: list[Breach | Mark] = []
        for monitor in self._inspectors:
            found += self._layout.memo.recall_by_tables(monitor, state, self._inspect, monitor, state)
        return found

    def _inspect(self, monitor: Monitor, state: State, reads: Reads) -> tuple[Breach | Mark, ...]:
        return tuple(monitor.inspect(View(self._layout, state, reads, MONITOR)))

    def obligations(self, state: State) -> Collection[Obligation]:
        truth = self.truth(state)
        return [obligation for monitor in self.model.monitors for obligation in monitor.obligations(truth)]

    def representative(self, state: State) -> State:
        return self._symmetry.representative(state) if self._symmetry else state

    def shape(self, state: State) -> Hashable:
        return self._symmetry.shape(state) if self._symmetry else state

    def exceeds_constraint(self, state: State, departures: int) -> bool:
        # Names are handed out from 0, so one is in use only if all before it have been, and at one time.
        names = self._too_many[min(departures, len(self._too_many) - 1)]
        return not all(map(names.isdisjoint, map(_NAMES, state)))

    def subsuming(self, state: State) -> Iterable[State]:
        """The same state with more departures left. No departure is forced, so it has all of this one's runs."""
        if not self._subsumption:
            return ()
        slot = self._left
        left = state[slot]
        larger_allowances = self._larger_allowances.get(left)
        if larger_allowances is None:
            others = (more for more in self._allowances if more != left)
            larger_allowances = [
                more for more in others if all(more.rows.get(bound, 0) >= n for bound, n in left.rows.items())
            ]
            self._larger_allowances[left] = larger_allowances
        return ((*state[:slot], more, *state[slot + 1 :]) for more in larger_allowances)
