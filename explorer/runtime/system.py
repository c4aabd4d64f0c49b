"""A model of controllers as a transition system."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
from copy import copy
from math import inf
from typing import Any, Generic, NamedTuple

from attrs import evolve

from dovetail.explorer.runtime.activations import Activation, Activations, Outcome
from dovetail.explorer.runtime.allowance import Allowance
from dovetail.explorer.runtime.bounds import RESTART
from dovetail.explorer.runtime.branching import Branching
from dovetail.explorer.runtime.controllers import WHEN_SETTLED, Actor
from dovetail.explorer.runtime.draft import Draft
from dovetail.explorer.runtime.enabled import EnabledActors
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.layout import ALWAYS, DUE, LAPPED, LEFT, C, Layout
from dovetail.explorer.runtime.memo import Memo, Reads
from dovetail.explorer.runtime.model import Model, Shortcuts
from dovetail.explorer.runtime.monitors import Breach, Monitor, Record
from dovetail.explorer.runtime.names import generated
from dovetail.explorer.runtime.order import MachineOrder
from dovetail.explorer.runtime.symmetry import Symmetry
from dovetail.explorer.runtime.tables import Parts, Projection, State, Table, Tables, Where
from dovetail.explorer.runtime.timers import Timers, current_timers, unhindered_timers
from dovetail.explorer.runtime.twins import Twins
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.view import MONITOR, View
from dovetail.explorer.runtime.walker import Walker
from dovetail.explorer.search.system import Mark, Obligation, Sign, Step, System

# A plan with this many parallel branches has too many orders to list, so even replay leaves out the needless ones.
_WIDE = 7


class _Survey(NamedTuple):
    """What can happen in a state."""

    state: State
    asked: tuple[bool, bool]
    """Whether for every timer, and whether only for distinct steps."""
    parts: Parts
    """The state, expanded."""
    twins: Twins | None
    """If only distinct steps are wanted, the names whose actors are left out of the activations."""
    activations: list[Activation]
    timers: Timers
    ready: list[Activation]
    """Those of the activations that need not wait."""
    timed: State
    """The state with its timers brought up to date."""


class Runtime(System[State], Generic[C]):
    def __init__(self, model: Model[C], shortcuts: Shortcuts | None = None) -> None:
        shortcuts = shortcuts or Shortcuts()
        model = model if shortcuts.dead_fields else evolve(model, live=FrozenMap())
        self.model = model = model if shortcuts.lazy_staleness else evolve(model, transforms=FrozenMap())
        self._allowance = Allowance(model.bounds)
        self.departures_recur = bool(self._allowance.unlimited)
        branching = Branching(
            commuting_from=2 if shortcuts.commuting else inf,
            like_branches_from=2 if shortcuts.like_branches and not self.departures_recur else inf,
        )
        running = model.sliced() if shortcuts.slicing else model
        watches = {process.name: process.watches for process in model.processes}
        # Only a search has transforms on its caches. A trace says what a process made of the whole rows.
        self._whole = Layout(
            model.rows, watches, model.config, Tables(intern=shortcuts.interning), Memo(enabled=shortcuts.memo)
        )
        searched = self._whole.variant(Memo(enabled=shortcuts.memo), model.transforms)
        self._wire(running, searched, branching, lazy_timers=shortcuts.lazy_timers, logs=False)
        self._symmetry = Symmetry(model.families, self._layout) if shortcuts.symmetry and model.families else None
        self._order = MachineOrder(model, self._layout)
        self.has_order = bool(model.machine_of)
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

    def _wire(self, model: Model[C], layout: Layout[C], branching: Branching, *, lazy_timers: bool, logs: bool) -> None:
        self._surveyed: _Survey | None = None
        self._lazy_timers = lazy_timers
        self._running = model
        self._layout = layout
        self._activations = Activations(model, self._layout, self._allowance, branching, logs=logs)
        self._enabled = EnabledActors(model, self._layout, self._activations)

    def unreduced(self) -> Runtime[C]:
        # It shares the tables, so that the two can be handed each other's states.
        unreduced = copy(self)
        branching = Branching(commuting_from=_WIDE, like_branches_from=inf if self.departures_recur else _WIDE)
        unreduced._wire(
            self.model, self._whole.variant(Memo(enabled=False), {}), branching, lazy_timers=False, logs=True
        )
        return unreduced

    def walker(self) -> Walker:
        """For runs that take one step at a time, and never look at the others."""
        return Walker(self._running, self._whole, self._allowance)

    def truth(self, state: State) -> View[C]:
        return View(self._whole, state, {}, MONITOR)

    def reads(self, state: State, actor: Actor) -> set[tuple[Kind[Any], Hashable]]:
        """The kind and name of each row that an actor's next step reads, in the store or through a cache."""
        layout = self._layout
        kinds = {layout.slots[kind]: kind for kind in self.model.rows}
        kinds |= {slot: kind for (_, kind), slot in layout.caches.items()}
        parts, rows = layout.expand(state), set()
        for slot, key in self._activations.reads(parts, actor):
            if slot in kinds:
                table = parts[slot]
                cells = table.cells if key is None or isinstance(key, Projection) else None
                cells = table.lookup[key] if isinstance(key, Where) else cells
                rows |= {(kinds[slot], each) for each in ([key] if cells is None else (cell.key for cell in cells))}
        return rows

    def initial(self) -> Iterator[State]:
        model, layout = self.model, self._layout
        draft = Draft(layout, [layout.tables.empty] * len(layout.slots), {}, ("", ""), may_depart=False, logs=False)
        for kind, rows in model.rows.items():
            draft.replace(kind, dict(rows))
        draft.replace(LEFT, self._allowance.initial)
        draft.replace(ALWAYS, {fault.key: fault for fault in model.bounds.faults if fault.times is None})
        for process in model.processes:
            (draft,) = self._activations.store.watches.fill_memory(draft, process.name)
        yield tuple(draft.parts[: len(layout.kinds)])

    def steps(self, state: State) -> Iterator[Step[State]]:
        return self._steps(self._survey(state), ())

    def departures(self, state: State) -> Iterator[Step[State]]:
        return self._departures(state, (), distinct=False)

    def may_depart(self, state: State) -> bool:
        return self.departures_recur or bool(state[self._left].cells)

    def distinct_steps(self, state: State, without: Collection[Hashable] = ()) -> Iterator[Step[State]]:
        return self._steps(self._survey(state, distinct=True), without)

    def distinct_departures(self, state: State, without: Collection[Hashable] = ()) -> Iterator[Step[State]]:
        return self._departures(state, without, distinct=True)

    def out_of_order(self, state: State) -> Collection[Hashable]:
        return self._order.late(state, self._survey(state, distinct=True).ready)

    def _steps(self, survey: _Survey, without: Collection[Hashable]) -> Iterator[Step[State]]:
        for each in survey.ready:
            for outcome in () if each.actor in without else each.outcomes:
                if outcome.edits or outcome.marks or outcome.log:
                    yield self._step(survey, each, outcome)

    def _departures(self, state: State, without: Collection[Hashable], *, distinct: bool) -> Iterator[Step[State]]:
        left = state[self._left]
        if left not in self._allowances:
            self._allowances[left] = None
            self._larger_allowances.clear()
        if not self.may_depart(state):
            return
        survey = self._survey(state, every_timer=self.model.bounds.early_timers != 0, distinct=distinct)
        for each in [each for each in survey.activations if each.enabled and each.actor not in without]:
            early = each.is_timer and each.actor not in survey.timers.due
            for outcome in self._activations.departing(survey.parts, each, early=early):
                yield self._step(survey, each, outcome)
        for process, outcome in self._activations.restarts(survey.parts) if RESTART in left.rows else ():
            label = None if outcome.log is None else Record((RESTART, ""), process, False, outcome.log)
            target = outcome.applied_to(self._with_timers(state, self._still_running(survey.timers, outcome)))
            yield Step(target, None, outcome.marks, outcome.departures, (), label)

    def clocks(self, state: State) -> list[Actor]:
        activations = self._survey(state, every_timer=True).activations
        return [each.actor for each in activations if each.is_timer and each.weakly_fair]

    def _survey(self, state: State, *, every_timer: bool = False, distinct: bool = False) -> _Survey:
        """A stored state has the timers that were due one step earlier. Bringing them up to date means running every
        controller, which is left until the state is known to be new.
        """
        every_timer = every_timer or not self._lazy_timers
        if (last := self._surveyed) and last.state is state and last.asked == (every_timer, distinct):
            return last
        twins = self._symmetry.twins(state) if distinct and self._symmetry else None
        parts = self._layout.expand(state, twins.names if twins else None)
        activations = self._enabled.in_state(parts, every_timer=every_timer)
        unsettled = [each for each in activations if each.trigger != WHEN_SETTLED]
        if len(unsettled) < len(activations) and any(each.weakly_fair for each in unsettled):
            activations = unsettled
        timers = current_timers(activations, state[self._due].rows, state[self._lapped].rows).joining(twins)
        ready = [each for each in activations if not each.is_timer or each.actor in timers.due]
        timed = self._with_timers(state, timers)
        self._surveyed = _Survey(state, (every_timer, distinct), parts, twins, activations, timers, ready, timed)
        return self._surveyed

    def _step(self, survey: _Survey, taken: Activation, outcome: Outcome) -> Step[State]:
        if not outcome.changes:
            before = survey.state
        elif taken.is_timer or outcome.struck or outcome.resets or outcome.restarted:
            before = self._with_timers(survey.state, self._timers_after(survey, taken, outcome))
        else:
            before = survey.timed
        label = None if outcome.log is None else Record(taken.actor, taken.process, taken.resumed, outcome.log)
        actor = taken.actor if taken.weakly_fair else None
        return Step(outcome.applied_to(before), actor, outcome.marks, outcome.departures, outcome.resets, label)

    def _timers_after(self, survey: _Survey, taken: Activation, outcome: Outcome) -> Timers:
        timers = survey.timers
        if outcome.struck:
            timers = timers.after_failed_retry(unhindered_timers(survey.activations)).joining(survey.twins)
        if taken.is_timer:
            timers = Timers(timers.due - {taken.actor}, timers.lapped and timers.lapped - {taken.actor})
        return self._still_running(timers, outcome) if outcome.resets or outcome.restarted else timers

    def _still_running(self, timers: Timers, outcome: Outcome) -> Timers:
        def runs(actor: Actor) -> bool:
            return actor not in outcome.resets and self._processes[actor[0]] != outcome.restarted

        return Timers(*(frozenset(filter(runs, each)) for each in timers))

    def _with_timers(self, state: State, timers: Timers) -> State:
        sets = self._layout.sets
        due, lapped = sets[timers.due], sets[timers.lapped]
        if due is state[self._due] and lapped is state[self._lapped]:
            return state
        parts = list(state)
        parts[self._due], parts[self._lapped] = due, lapped
        return tuple(parts)

    def marks(self, state: State) -> list[Mark]:
        return [Mark(each.property, Sign.BROKEN) if isinstance(each, Breach) else each for each in self.inspect(state)]

    def inspect(self, state: State) -> list[Breach | Mark]:
        return self._layout.memo.recall_each(self._inspectors, state, self._inspect)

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
        return not names.isdisjoint(self._layout.named.names) and any(names & table.names for table in state)

    def subsuming(self, state: State) -> Iterable[State]:
        """The same state with more departures left. No departure is forced, so it has all of this one's runs."""
        if not self._subsumption:
            return ()
        slot = self._left
        left = state[slot]
        larger_allowances = self._larger_allowances.get(left)
        if larger_allowances is None:
            larger_allowances = [more for more in self._allowances if more != left and _covers(more, left)]
            self._larger_allowances[left] = larger_allowances
        return [(*state[:slot], more) for more in larger_allowances]


def _covers(more: Table, left: Table) -> bool:
    return all(more.rows.get(bound, 0) >= count for bound, count in left.rows.items())
