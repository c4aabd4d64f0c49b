"""One plain run on tables that change in place, for clusters of thousands of objects.

A search keeps every state, so each of its writes copies a table. This keeps only the present one. It has no
departures and no monitors, and wherever a controller has several plans it takes the first.
"""

from __future__ import annotations

import sys
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, Generic, Literal, TypeVar, TypeVarTuple

from attrs import evolve

from dovetail.explorer.runtime.controllers import Controller, Trigger
from dovetail.explorer.runtime.indexed_tables import IndexedTable, ListedRows, TablePlace
from dovetail.explorer.runtime.kinds import Kind, T
from dovetail.explorer.runtime.layout import C
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.monitors import Change
from dovetail.explorer.runtime.names import Version, generated
from dovetail.explorer.runtime.plans import Atomically, Effect, Plan, Reset, Tier, Together
from dovetail.explorer.runtime.view import View
from dovetail.explorer.runtime.writes import Create, RejectedError, Result, Status, Write

R = TypeVar("R")
Arguments = TypeVarTuple("Arguments")

_Actor = tuple[Controller, str]


class LiveView(View[C]):
    """What every process sees of an `InPlaceRun`, as no watch is ever behind. It follows the run."""

    def __init__(self, run: InPlaceRun[C], reads: set[TablePlace], listed: Mapping[Kind[Any], dict[str, Any]]) -> None:
        self.config = run.model.config
        self._run, self.reads, self._listed = run, reads, listed

    def listing(self, rows: Mapping[Kind[Any], dict[str, Any]]) -> LiveView[C]:
        """The same view, in which a scan of these kinds meets only these rows, as in a list with a selector.

        They must be all that can affect the reader, and have been read through this view.
        """
        return LiveView(self._run, self.reads, rows)

    def __getitem__(self, kind: Kind[T]) -> Mapping[str, T]:
        rows = self._run.tables[kind].rows
        return ListedRows(kind, rows, self._listed.get(kind, rows), self.reads)

    def where(self, kind: Kind[T], field: str, value: Hashable) -> Mapping[str, T]:
        self.reads.add((kind, (field, value)))
        return self._run.tables[kind].by_field(field).get(value, {})

    def values_seen(self, kind: Kind[Any], field: str) -> Sequence[Any]:
        """Every value that this field has had in some row. The list only grows."""
        table = self._run.tables[kind]
        table.by_field(field)
        self.reads.add((kind, (field,)))
        return table.values_seen[field]

    def select(self, kind: Kind[T], function: Callable[[T], R | Literal[False] | None]) -> Mapping[str, R]:
        if kind in self._listed:
            return {name: value for name, row in self._listed[kind].items() if (value := function(row))}
        self.reads.add((kind, function))
        return self._run.tables[kind].selection(function)

    def version(self, kind: Kind[Any], name: str) -> Version:
        return Version(kind, name, current=True)

    def derived(self, function: Callable[[View[C], *Arguments], R], *arguments: *Arguments) -> R:
        if self._listed:
            return function(self, *arguments)
        answer: R = self._run.recall(function, arguments, self.reads)
        return answer


Scope = Callable[[LiveView[C], Any], LiveView[C]]
"""Narrows a controller's view to what matters to its reconcile of one row."""


class _Answer:
    """A remembered result of `derived`. It is itself a place, so a change reaches its readers through it."""

    __slots__ = ("key", "value")

    def __init__(self, key: Hashable, value: Any) -> None:
        self.key, self.value = key, value


class InPlaceRun(Generic[C]):
    """`on_change` hears of every write. An actor is asked again only once what it read changes."""

    def __init__(self, model: Model[C], controllers: Mapping[Controller, Scope[C] | None]) -> None:
        self.model = model
        self.tables = {kind: IndexedTable(rows) for kind, rows in model.rows.items()}
        self.steps = 0
        self.on_change: Callable[[Change], None] = lambda _: None
        self._informers = [each for process in model.processes for each in process.informers]
        self._controllers = controllers
        self._readers: defaultdict[Hashable, dict[_Actor | _Answer, None]] = defaultdict(dict)
        self._answers: dict[Hashable, _Answer] = {}
        self._waiting: list[OrderedDict[_Actor, None]] = [OrderedDict() for _ in Tier]
        self._numbers: defaultdict[str, Iterator[int]] = defaultdict(count)
        self._changes = 0
        for informer in self._informers:
            for name in model.rows[informer.kind]:
                self._remember(list(informer.refresh(self.view, name)))
        for controller in self._controllers:
            for key in self.tables[controller.kind].rows if controller.kind else [""]:
                self._wake((controller, key))

    @property
    def view(self) -> LiveView[C]:
        return LiveView(self, set(), {})

    def recall(self, function: Callable[..., Any], arguments: tuple[Any, ...], reads: set[Any]) -> Any:
        key = (function, arguments)
        answer = self._answers.get(key)
        if answer is None:
            view = self.view
            answer = self._answers[key] = _Answer(key, function(view, *arguments))
            self._note(answer, view.reads)
        reads.add(answer)
        return answer.value

    def settle(self, most_steps: int = sys.maxsize) -> bool:
        """Run the quickest work first, until there is none. False if the run has taken `most_steps` in all."""
        while any(self._waiting):
            if self.steps >= most_steps:
                return False
            tier = next(each for each in Tier if self._waiting[each])
            actor, _ = self._waiting[tier].popitem(last=False)
            self._reconcile(actor, tier)
        return True

    def _reconcile(self, actor: _Actor, tier: Tier) -> None:
        (controller, key), view = actor, self.view
        row = view[controller.kind].get(key) if controller.kind else None
        if controller.kind and row is None:
            return
        if scope := self._controllers[controller]:
            view = scope(view, row)
        plan = next(iter(controller.reconcile(view, row)), None)
        if plan is not None:
            trigger = controller.trigger_for(view, row)
            if trigger.tier > tier:
                self._waiting[trigger.tier][actor] = None
            elif self.follow(plan, view):
                self._wake(actor)
        self._note(actor, view.reads)

    def follow(self, plan: Plan, view: LiveView[C] | None = None) -> bool:
        """Carry out a plan to its end, sleeping through its waits. False if it changes nothing."""
        before = self._changes
        self._carry_out(plan, view or self.view)
        self.steps += self._changes > before
        return self._changes > before

    def _carry_out(self, plan: Plan, view: LiveView[C]) -> Result:
        self._remember(plan.at_once)
        result = plan.result
        for effect in plan.effects:
            if not (result := self._perform(effect, view)).ok:
                break
        following = next(iter(plan.then.resume(view, result)), None) if plan.then else None
        return result if following is None else self._carry_out(following, view)

    def _perform(self, effect: Effect, view: LiveView[C]) -> Result:
        match effect:
            case Write():
                return self._write(effect, view)
            case Atomically(writes):
                self._remember(writes)
            case Together(branches):
                parts = frozenset([self._carry_out(each, view) for each in branches])
                return Result(Status.OK if all(each.ok for each in parts) else Status.ERROR, parts=parts)
        return Result()

    def _remember(self, updates: Iterable[Write | Reset]) -> None:
        for update in updates:
            if isinstance(update, Write):
                self._write(update, self.view)

    def _write(self, write: Write, truth: LiveView[C]) -> Result:
        """What the store reads to answer a write counts as read by the writer, which tries again when it changes."""
        kind, rows = write.kind, self.tables[write.kind].rows
        if isinstance(write, Create) and write.family and (not write.name or write.name in rows):
            write = evolve(write, name=self._fresh_name(write.family, rows))
        before = truth[kind].get(write.name)
        try:
            after = write.applied_to(before, truth)
        except RejectedError as rejection:
            return Result(rejection.status, write.name)
        if after != before:
            self._commit(Change(kind, write.name, before, after))
        return Result(Status.OK, write.name)

    def _fresh_name(self, family: str, taken: Mapping[str, Any]) -> str:
        return next(name for number in self._numbers[family] if (name := generated(family, number)) not in taken)

    def _commit(self, change: Change) -> None:
        kind, name = change.kind, change.name
        self._changes += 1
        for place in self.tables[kind].put(name, change.after):
            self._invalidate((kind, place))
        self.on_change(change)
        for controller in self._controllers if change.before is None else ():
            if controller.kind is kind:
                self._wake((controller, name))
        for follower, table in self.tables.items() if change.after is None else ():
            if follower.follows is kind and name in table.rows:
                self._commit(Change(follower, name, table.rows[name], None))
        for informer in self._informers:
            if informer.kind is kind:
                self._remember(list(informer.refresh(self.view, name)))

    def _note(self, reader: _Actor | _Answer, reads: set[Any]) -> None:
        """Any write to a table reaches those that read all of it, so their other reads of it need no note."""
        whole = {kind for kind in self.tables if (kind, None) in reads} if len(reads) > len(self.tables) else ()
        for place in [each for each in reads if type(each) is _Answer or each[1] is None or each[0] not in whole]:
            self._readers[place][reader] = None

    def _invalidate(self, place: Hashable) -> None:
        for reader in self._readers.pop(place, ()):
            if not isinstance(reader, _Answer):
                self._wake(reader)
            elif self._answers.get(reader.key) is reader:
                del self._answers[reader.key]
                reader.value = None
                self._invalidate(reader)

    def _wake(self, actor: _Actor) -> None:
        trigger = actor[0].trigger
        self._waiting[trigger.tier if isinstance(trigger, Trigger) else Tier.AT_ONCE][actor] = None
