"""Works out one actor's step in a state, with each of its outcomes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from attrs import evolve, frozen

from dovetail.explorer.runtime.allowance import Allowance
from dovetail.explorer.runtime.bounds import EARLY_TIMERS, RESTART
from dovetail.explorer.runtime.branching import Branching
from dovetail.explorer.runtime.controllers import (
    ANYTIME,
    NO_TIER,
    RESUMPTION,
    Actor,
    Cause,
    Controller,
    Trigger,
    first_tier_held_back,
    timer,
)
from dovetail.explorer.runtime.draft import Dice, Draft
from dovetail.explorer.runtime.executor import Executor, Task
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.layout import HELD, TASKS, Layout
from dovetail.explorer.runtime.memo import Reads
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.monitors import Departed, Entry
from dovetail.explorer.runtime.plans import Plan
from dovetail.explorer.runtime.store import Store
from dovetail.explorer.runtime.tables import Parts, State, Table
from dovetail.explorer.runtime.view import WORLD, View
from dovetail.explorer.search.system import Coverage, Mark, Sign

ACTED = "actor"
"""The category of coverage for controllers that changed something."""
WATCH = "watch"
INFORMER_ACTOR = "informer"

Action = Callable[[Draft], Iterable[Draft]]


class Outcome(NamedTuple):
    """One result of a step, as edits. They apply to any state that has the same values in the rows that it read."""

    edits: tuple[tuple[int, Mapping[Table, Table]], ...]
    """For each slot that it changes, the table afterwards by the table before."""
    changes: bool
    """Whether it changes anything but ghost state."""
    marks: frozenset[Mark]
    departures: int
    resets: frozenset[Actor]
    restarted: str | None
    struck: bool
    """See `Draft.struck`."""
    log: tuple[Entry, ...] | None

    def applied_to(self, state: State) -> State:
        parts = list(state)
        for slot, edited in self.edits:
            parts[slot] = edited[parts[slot]]
        return tuple(parts)


@frozen(eq=False)
class Opening:
    """An actor that might take a step. Whether it would change anything is not yet known."""

    actor: Actor
    process: str
    trigger: Trigger
    action: Action
    what: Hashable = None
    """With the actor, identifies `action` to the memo."""
    plans: tuple[Plan, ...] = ()
    """If the action is to follow any one of these, they identify it instead, and each is remembered by itself."""


class Activation(NamedTuple):
    """An actor, with the plain outcomes of its step."""

    actor: Actor
    process: str
    trigger: Trigger
    outcomes: tuple[Outcome, ...]
    enabled: bool
    """Some outcome changes the state."""
    weakly_fair: bool
    """Every outcome does, so weak fairness applies. An actor that can choose to do nothing may do so for ever."""
    is_timer: bool
    """It is an armed timer, and must wait until it is due."""
    holds_back: int
    """The quickest tier of timer that it keeps from becoming due."""
    holds_back_after_fault: int
    """The same, but a retry that is bound to fail holds back nothing."""
    opening: Opening
    resumed: bool


def acted(actor: Actor) -> Mark:
    return Mark(Coverage(ACTED, actor[0]), Sign.EXERCISED)


def _is_no_op(plan: Plan) -> bool:
    return not (plan.effects or plan.then or plan.at_once or plan.facts)


class Activations:
    def __init__(
        self, model: Model[Any], layout: Layout[Any], allowance: Allowance, branching: Branching, *, logs: bool
    ) -> None:
        self._layout = layout
        self._allowance = allowance
        self._logs = logs
        self._by_name = {each.name: each for each in model.controllers}
        self._observed_facts = tuple(fact for monitor in model.monitors for fact in monitor.facts)
        self.store = Store(model, allowance)
        processes = (WORLD, *(process.name for process in model.processes))
        self._executors = {name: Executor(model, self.store, allowance, name, branching) for name in processes}
        self._restartable = [process.name for process in model.processes if process.restarts]
        self._ghost_slots = {layout.slots[kind] for kind in layout.kinds if kind.home is Home.GHOST}
        self._tasks, self._held = layout.slots[TASKS], layout.slots[HELD]

    def catching_up(self, parts: Parts) -> Iterator[Opening]:
        slots, backlogs = self._layout.slots, self._layout.backlogs
        yield from (self.delivering(*watch) for watch, backlog in backlogs.items() if parts[slots[backlog]].cells)
        yield from map(self.releasing, parts[self._held].rows)

    def delivering(self, process: str, kind: Kind[Any]) -> Opening:
        deliver = partial(self.store.watches.deliver, process=process, kind=kind)
        return Opening((WATCH, f"{process} {kind}"), process, RESUMPTION, deliver)

    def releasing(self, held: tuple[str, str, str]) -> Opening:
        process, kind_name, name = held
        release = partial(self._release, held=held)
        return Opening((f"{INFORMER_ACTOR} {kind_name}", name), process, RESUMPTION, release, process)

    def resuming(self, actor: Actor, task: Task) -> Opening:
        resume = partial(self._executors[task.process].resume, task=task)
        return Opening(actor, task.process, timer(task.sleep) if task.sleep else RESUMPTION, resume, task)

    def deciding(self, controller: Controller, key: str, view: View[Any], *, quiet: bool = False) -> Opening | None:
        """Run a controller for one key. None if it plans nothing. `quiet` drops the facts that are only for traces."""
        view = view.limited_to(controller.access)
        row = view[controller.kind][key] if controller.kind else None
        plans = tuple(controller.reconcile(view, row))
        if not self._logs:
            # Plans that differ only in what they would say are one to the memo.
            unspoken = tuple(map(self._unspoken, plans))
            plans = () if all(map(_is_no_op, unspoken)) else unspoken if quiet else plans
        if not plans:
            return None
        trigger = controller.trigger_for(view, row)
        start = partial(self._start, process=controller.process, plans=plans)
        return Opening((controller.name, key), controller.process, trigger, start, plans=plans)

    def reads(self, parts: Parts, actor: Actor) -> Reads:
        """What an actor reads to make its decision, and along one way of carrying it out."""
        reads: Reads = {}
        (name, key), opening = actor, None
        if task := parts[self._tasks].rows.get(actor):
            opening = self.resuming(actor, task)
        elif controller := self._by_name.get(name):
            view = View(self._layout, parts, reads, controller.process, drafted=False)
            opening = self.deciding(controller, key, view)
        if opening:
            draft = Draft(self._layout, parts, reads, actor, may_depart=False, logs=False)
            draft.dice = Dice(0, {})
            next(iter(opening.action(draft)), None)
        return reads

    def restarting(self) -> Iterator[Opening]:
        for process in self._restartable:
            yield Opening((RESTART, ""), process, ANYTIME, partial(self._restart, process=process), process)

    def _release(self, draft: Draft, held: tuple[str, str, str]) -> Iterator[Draft]:
        self.store.watches.release(draft, *held)
        yield draft

    def _unspoken(self, plan: Plan) -> Plan:
        """With only the facts that some property observes."""
        facts = tuple([fact for fact in plan.facts if isinstance(fact, self._observed_facts)])
        return plan if len(facts) == len(plan.facts) else evolve(plan, facts=facts)

    def _start(self, draft: Draft, process: str, plans: tuple[Plan, ...]) -> Iterator[Draft]:
        for plan in draft.each_of(plans):
            yield from self._executors[process].start(draft.fork(), plan)

    def activate(self, parts: Parts, reads: Reads, opening: Opening) -> Activation:
        actor, process, trigger = opening.actor, opening.process, opening.trigger
        # The caller remembers the whole answer, so only one of several plans is worth remembering by itself.
        if len(opening.plans) < 2:
            outcomes = self._outcomes(parts, actor, opening.action, False, False, reads)
        else:
            outcomes = self._recall(parts, reads, opening, departing=False)
        changes = [outcome.changes for outcome in outcomes]
        enabled, fair = any(changes), all(changes)
        is_timer = enabled and trigger.cause is Cause.TIMER
        holds_back = first_tier_held_back(trigger) if fair else NO_TIER
        after_fault = NO_TIER if any(outcome.struck for outcome in outcomes) else holds_back
        resumed = isinstance(opening.what, Task)
        return Activation(
            actor, process, trigger, outcomes, enabled, fair, is_timer, holds_back, after_fault, opening, resumed
        )

    def departing(self, parts: Parts, activation: Activation, *, early: bool) -> tuple[Outcome, ...]:
        """The outcomes of a step that take at least one departure. An `early` timer takes one by firing at all."""
        return self._recall(parts, {}, activation.opening, departing=True, early=early)

    def restarts(self, parts: Parts) -> Iterator[tuple[str, Outcome]]:
        for opening in self.restarting():
            yield from ((opening.process, each) for each in self._recall(parts, {}, opening, departing=True))

    def _recall(
        self, parts: Parts, reads: Reads, opening: Opening, *, departing: bool, early: bool = False
    ) -> tuple[Outcome, ...]:
        actor, recall = opening.actor, self._layout.memo.recall

        def outcomes_of(what: Hashable, action: Action) -> tuple[Outcome, ...]:
            key = (actor, what, departing, early)
            return recall(key, parts, reads, self._outcomes, parts, actor, action, departing, early)

        if len(opening.plans) < 2:
            return outcomes_of(opening.what or opening.plans, opening.action)
        distinct: dict[Outcome, Outcome] = {}
        for plan in opening.plans:
            for outcome in outcomes_of((plan,), partial(self._start, process=opening.process, plans=(plan,))):
                distinct.setdefault(outcome._replace(log=None) if self._logs else outcome, outcome)
        return tuple(distinct.values())

    def _restart(self, draft: Draft, process: str) -> Iterator[Draft]:
        for each in self._allowance.strike(draft, RESTART, {}):
            yield from self.store.restart(each, process)

    def _outcomes(
        self, parts: Parts, actor: Actor, action: Action, departing: bool, early: bool, reads: Reads
    ) -> tuple[Outcome, ...]:
        start = Draft(self._layout, parts, reads, actor, may_depart=departing, logs=self._logs)
        drafts: dict[Hashable, Draft] = {}
        starts = self._allowance.depart(start, Departed(EARLY_TIMERS)) if early else (start,)
        for draft in (end for each in starts for end in action(each)):
            if draft.departures or not departing:
                drafts.setdefault(draft.identity, draft)
        editors, stored = self._layout.tables.editors, len(self._layout.kinds)
        outcomes = []
        for draft in drafts.values():
            edits = tuple([(slot, editors[cells]) for slot, cells in draft.difference().edits if slot < stored])
            changes = any(slot not in self._ghost_slots for slot, _ in edits)
            if changes:
                draft.marks |= {acted(actor)}
            outcomes.append(
                Outcome(
                    edits,
                    changes,
                    draft.marks,
                    draft.departures,
                    draft.resets,
                    draft.restarted,
                    draft.struck,
                    draft.log,
                )
            )
        return tuple(outcomes)
