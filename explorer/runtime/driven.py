"""A single state that is moved from outside, as when a real system takes the place of some of a model's controllers."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any, Generic, NamedTuple

from dovetail.explorer.runtime.activations import Activations
from dovetail.explorer.runtime.allowance import Allowance
from dovetail.explorer.runtime.branching import Branching
from dovetail.explorer.runtime.controllers import Actor, Trigger
from dovetail.explorer.runtime.draft import Draft
from dovetail.explorer.runtime.enabled import EnabledActors
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.layout import C, Layout
from dovetail.explorer.runtime.memo import Memo
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.monitors import Breach, Record
from dovetail.explorer.runtime.plans import Fact
from dovetail.explorer.runtime.store import Store
from dovetail.explorer.runtime.tables import Tables
from dovetail.explorer.runtime.view import MONITOR, View
from dovetail.explorer.runtime.writes import Assign
from dovetail.explorer.search.system import Mark


class Possible(NamedTuple):
    """A step that one of the model's controllers could take, and the truth after it."""

    trigger: Trigger
    record: Record
    after: View[Any]


class _OpenStore(Store):
    def impose(self, draft: Draft, write: Assign) -> Draft:
        """Apply a write that no controller of the model has declared, and that no fault can strike."""
        ((done, _),) = self._apply(draft, write)
        return done


class DrivenState(Generic[C]):
    """The model's informers and monitors follow each change, as in a plain run. What the monitors find is collected
    in `breaches` and `marks`."""

    def __init__(self, model: Model[C]) -> None:
        watches = {process.name: process.watches for process in model.processes}
        allowance = Allowance(model.bounds)
        self._layout = Layout(model.rows, watches, model.config, Tables(intern=True), Memo(enabled=False))
        activations = Activations(model, self._layout, allowance, Branching(), logs=True)
        self._enabled = EnabledActors(model, self._layout, activations)
        self._store = _OpenStore(model, allowance)
        self._state = (self._layout.tables.empty,) * len(self._layout.kinds)
        self.breaches: list[Breach] = []
        self.marks: set[Mark] = set()
        draft = self._draft(("", ""))
        for kind, rows in model.rows.items():
            draft.replace(kind, dict(rows))
        for process in model.processes:
            (draft,) = self._store.watches.fill_memory(draft, process.name)
        self._keep(draft)

    @property
    def version(self) -> Hashable:
        """Equal for as long as nothing changes."""
        return self._state

    @property
    def truth(self) -> View[C]:
        return View(self._layout, self._state, {}, MONITOR)

    def put(self, actor: Actor, kind: Kind[Any], name: str, row: Any) -> None:
        """Set a row, or remove it with None."""
        if self.truth[kind].get(name) != row:
            self._keep(self._store.impose(self._draft(actor), Assign(kind, name, row)))

    def announce(self, actor: Actor, fact: Fact) -> None:
        draft = self._draft(actor)
        self._store.commits.announce(draft, fact)
        self._keep(draft)

    def possible_steps(self) -> Iterator[Possible]:
        """One step of each actor that would change something, timers that are not due included. None is taken."""
        for each in self._enabled.in_state(self._layout.expand(self._state), every_timer=True):
            if each.weakly_fair and each.enabled:
                outcome = each.outcomes[0]
                after = outcome.applied_to(self._state)
                record = Record(each.actor, each.process, False, outcome.log or ())
                yield Possible(each.trigger, record, View(self._layout, after, {}, MONITOR))

    def _draft(self, actor: Actor) -> Draft:
        return Draft(self._layout, self._layout.expand(self._state), {}, actor, may_depart=False, logs=True)

    def _keep(self, draft: Draft) -> None:
        self._state = tuple(draft.parts[: len(self._state)])
        self.breaches += (each for each in draft.log or () if isinstance(each, Breach))
        self.marks |= draft.marks
