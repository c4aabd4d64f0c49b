"""What a process can ask of the store, and the faults that can strike it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from attrs import evolve

from dovetail.explorer.runtime.access import Access
from dovetail.explorer.runtime.allowance import Allowance
from dovetail.explorer.runtime.bounds import LOST_REPLY, WRITE_ERROR
from dovetail.explorer.runtime.commits import Commits
from dovetail.explorer.runtime.draft import Draft
from dovetail.explorer.runtime.kinds import Home
from dovetail.explorer.runtime.layout import HELD, NAMES, TASKS
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.monitors import Attempt, Restarted
from dovetail.explorer.runtime.names import generated
from dovetail.explorer.runtime.plans import Reset
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.watches import Watches
from dovetail.explorer.runtime.writes import Create, Result, Status, Write


class Store:
    """Each method that yields drafts uses up the one it is given, and yields every way in which things can go."""

    def __init__(self, model: Model[Any], allowance: Allowance) -> None:
        self._allowance = allowance
        self.commits = Commits(model)
        self.watches = Watches(model, allowance, self.commits)
        self._processes = {process.name: process for process in model.processes}
        self._access = {controller.name: controller.access for controller in model.controllers}
        self._kinds = tuple(model.rows)

    def access_of(self, draft: Draft) -> Access:
        """What the controller that takes this step has declared."""
        return self._access[draft.actor[0]]

    def request(self, draft: Draft, process: str, write: Write) -> Iterator[tuple[Draft, Result]]:
        """Send a write. It is applied, rejected, or struck by a fault before or after it is applied."""
        self.access_of(draft).check_write(write.kind, write.touches)
        allowance = self._allowance
        fallible = process != WORLD and write.kind.home is Home.API
        operation = {"verb": write.verb, "kind": write.kind.name, "name": write.name}
        risks: list[tuple[str, Any, Any]] = []
        if fallible:
            risks = [(WRITE_ERROR, operation, None), (LOST_REPLY, operation, None)]
        if isinstance(write, Create):
            risks += [(risk.fault, risk.operation, risk.instead) for risk in write.risks]
        for fault, about, instead in risks:
            if allowance.strikes_always(draft, fault, about):
                # A fault that lets the request succeed starts no retry loop.
                draft.struck |= instead is None
                yield from self._struck(draft, write, fault, instead)
                return
            for struck in allowance.strike(draft, fault, about):
                yield from self._struck(struck, write, fault, instead)
        yield from self._apply(draft, write)

    def _struck(self, draft: Draft, write: Write, fault: str, instead: Any) -> Iterator[tuple[Draft, Result]]:
        failure = Result(Status.ERROR, write.name, fault)
        if isinstance(write, Create) and instead is not None:
            yield from self._apply(draft, evolve(write, row=instead))
        elif fault == LOST_REPLY:
            yield from ((each, failure) for each, _ in self._apply(draft, write))
        else:
            draft.record(Attempt(write, failure, None))
            yield draft, failure

    def _apply(self, draft: Draft, write: Write) -> Iterator[tuple[Draft, Result]]:
        if isinstance(write, Create) and write.family and (not write.name or write.name in draft[write.kind]):
            write = evolve(write, name=_fresh_name(draft, write.family))
        result, change = self.commits.commit(draft, write)
        drafts = [draft] if change is None else self.watches.show(draft, change)
        return ((each, result) for each in drafts)

    def remember(self, draft: Draft, updates: Iterable[Write | Reset]) -> None:
        """Apply a controller's updates that no watch follows and no fault can strike."""
        for update in updates:
            if isinstance(update, Reset):
                draft.resets |= {(update.controller, update.key)}
            elif update.kind.home is Home.API:
                raise TypeError(f"a write to {update.kind} cannot be part of an update to memory")
            else:
                self.access_of(draft).check_write(update.kind, update.touches)
                self.commits.commit(draft, update)

    def restart(self, draft: Draft, name: str) -> Iterator[Draft]:
        draft.restarted = name
        for kind in self._kinds:
            if kind.home is Home.MEMORY and kind.process == name:
                draft.replace(kind, {})
        for kind in self._processes[name].watches:
            draft.replace(draft.layout.backlogs[name, kind], {})
        draft.replace(TASKS, {actor: task for actor, task in draft[TASKS].items() if task.process != name})
        draft.replace(HELD, {key: behind for key, behind in draft[HELD].items() if key[0] != name})
        self.commits.announce(draft, Restarted(name))
        return self.watches.fill_memory(draft, name)


def _fresh_name(draft: Draft, family: str) -> str:
    """The first name that nothing referred to when the step began.

    One that this step frees must wait for the next, or a new object could pass for an old one that never went away.
    """
    name = next(name for index in count() if (name := generated(family, index)) not in draft[NAMES])
    draft.put(NAMES, name, True)
    return name
