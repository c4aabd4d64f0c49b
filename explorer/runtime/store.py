"""Committing a write, and showing it to the watches, informers and monitors that follow its kind."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from attrs import evolve

from dovetail.explorer.runtime.access import Access
from dovetail.explorer.runtime.allowance import Allowance
from dovetail.explorer.runtime.bounds import LOST_REPLY, STALE_READS, WRITE_ERROR
from dovetail.explorer.runtime.controllers import Informer, Process
from dovetail.explorer.runtime.draft import Draft
from dovetail.explorer.runtime.errors import DeclarationError
from dovetail.explorer.runtime.kinds import Home, Kind, is_new_version
from dovetail.explorer.runtime.layout import HELD, LOCKS, NAMES, TASKS, UNSEEN
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.monitors import Attempt, Breach, CaughtUp, Change, Departed, Judgement, Restarted
from dovetail.explorer.runtime.names import Version, generated, substitute
from dovetail.explorer.runtime.plans import Fact, Reset
from dovetail.explorer.runtime.values import Cache
from dovetail.explorer.runtime.view import MONITOR, WORLD, View
from dovetail.explorer.runtime.writes import Assign, Create, RejectedError, Result, Status, Write
from dovetail.explorer.search.system import Mark, Sign


class Store:
    """Each method that yields drafts uses up the one it is given, and yields every way in which things can go."""

    def __init__(self, model: Model[Any], allowance: Allowance) -> None:
        self._allowance = allowance
        self._lag = model.bounds.lag
        self._monitors = model.monitors
        self._live = model.live
        self._results: Cache[tuple[Status, str], Result] = Cache(lambda each: Result(*each))
        self._transforms = model.transforms
        self._processes = {process.name: process for process in model.processes}
        self._access = {controller.name: controller.access for controller in model.controllers}
        self._kinds = tuple(model.rows)
        self._watchers = {kind: [each for each in model.processes if kind in each.watches] for kind in model.rows}
        self._followers = {kind: [each for each in model.rows if each.follows is kind] for kind in model.rows}
        self._observers = {kind: [each for each in model.monitors if kind in each.kinds] for kind in model.rows}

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
        result, change = self._commit(draft, write)
        drafts = [draft]
        if change is not None:
            for process in self._watchers[write.kind]:
                drafts = [shown for each in drafts for shown in self._show(each, process, change)]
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
                self._commit(draft, update)

    def _refresh(self, draft: Draft, process: str, updates: Iterable[Write]) -> list[Change]:
        """Apply an informer's updates."""
        changes = []
        for update in updates:
            if update.kind.process != process:
                raise DeclarationError(f"{process}'s informer", f"writes {update.kind}, which is not its memory")
            changes.append(self._commit(draft, update, logged=False)[1])
        return [*filter(None, changes)]

    def _commit(self, draft: Draft, write: Write, *, logged: bool = True) -> tuple[Result, Change | None]:
        kind, name = write.kind, write.name
        before = draft.get(kind, name)
        try:
            after = write.row if type(write) is Assign else write.applied_to(before, draft.view(WORLD))
            status = Status.OK
        except RejectedError as rejection:
            after, status = before, rejection.status
        if after is not None and kind in self._live:
            after = self._live[kind](after)
        result = self._results[status, name]
        change = None if after is before or after == before else Change(kind, name, before, after)
        if logged and draft.log is not None:
            draft.record(Attempt(write, result, change))
        if change is None:
            return result, None
        draft.put(kind, name, after)
        if kind.home is Home.API and draft.get(LOCKS, (kind.name, name)) and is_new_version(before, after):
            outdated = {Version(kind, name, current=True): Version(kind, name, current=False)}
            draft.replace(TASKS, {actor: substitute(task, outdated) for actor, task in draft[TASKS].items()})
        for monitor in self._observers[kind]:
            self._judge(draft, monitor.on_change(draft.view(MONITOR), draft.actor, change))
        if after is None:
            for follower in self._followers[kind]:
                draft.put(follower, name, None)
        return result, change

    def announce(self, draft: Draft, fact: Fact) -> None:
        draft.record(fact)
        for monitor in self._monitors:
            if isinstance(fact, monitor.facts):
                self._judge(draft, monitor.on_fact(draft.view(MONITOR), draft.actor, fact))

    def _judge(self, draft: Draft, judgements: Iterable[Judgement]) -> None:
        for judgement in list(judgements):
            if isinstance(judgement, Breach):
                draft.record(judgement)
                draft.marks |= {Mark(judgement.property, Sign.BROKEN)}
            elif isinstance(judgement, Mark):
                draft.marks |= {judgement}
            elif judgement.kind.home is Home.GHOST:
                self._commit(draft, judgement, logged=False)
            else:
                raise PermissionError(f"a property cannot write to {judgement.kind}")

    def _show(self, draft: Draft, process: Process, change: Change) -> Iterator[Draft]:
        backlog = draft.layout.backlogs[process.name, change.kind]
        if not is_new_version(change.before, change.after):
            # No watch is needed to see that time has passed. It shows with the object's latest version.
            is_current = all(name != change.name for name, _ in draft[backlog].values())
            yield from self._informer(draft, process, change) if is_current else (draft,)
            return
        seen = self._can_see(process.name, change)
        missed = (change.name, change.before) if seen else UNSEEN
        if earlier := [*draft[backlog].values()]:
            behind = self._set_backlog(draft, backlog, [*earlier, missed])
            yield from self.deliver(draft, process.name, change.kind) if behind > self._lag else (draft,)
            return
        # Lazy staleness. A watch that fell behind at an unseen change would show the same as one that falls behind at
        # the next change that is seen, and might have to catch up sooner. Until then it would only keep timers from
        # becoming due, and a due timer need not fire.
        if draft.may_depart and self._lag and seen:
            for stale in self._allowance.depart(draft, Departed(STALE_READS, process=process.name, change=change)):
                stale.put(backlog, 0, missed)
                yield stale
        yield from self._informer(draft, process, change)

    def _can_see(self, process: str, change: Change) -> bool:
        transform = self._transforms.get((process, change.kind))
        if transform is None:
            return True
        before, after = (row and transform(row) for row in (change.before, change.after))
        return bool(before != after)

    @staticmethod
    def _set_backlog(draft: Draft, backlog: Kind[Any], missed: list[tuple[str, Any]]) -> int:
        """Returns the new length. Unseen changes at the front are dropped, if a later one keeps the watch behind."""
        while len(missed) > 1 and missed[0] == UNSEEN:
            del missed[0]
        draft.replace(backlog, dict(enumerate(missed)))
        return len(missed)

    def deliver(self, draft: Draft, process: str, kind: Kind[Any]) -> Iterator[Draft]:
        """A watch that is behind shows its next change."""
        backlog = draft.layout.backlogs[process, kind]
        (name, before), *rest = draft[backlog].values()
        self._set_backlog(draft, backlog, rest)
        draft.record(CaughtUp(process, kind, name))
        if not any(each.kind is kind for each in self._processes[process].informers):
            return iter([draft])
        after = draft.view(process)[kind].get(name)
        return self._informer(draft, self._processes[process], Change(kind, name, before, after))

    def _informer(self, draft: Draft, process: Process, change: Change) -> Iterator[Draft]:
        drafts = [draft]
        for informer in process.informers:
            if informer.kind is change.kind:
                drafts = [copied for each in drafts for copied in self._copy(each, process.name, informer, change)]
        return iter(drafts)

    def _copy(self, draft: Draft, process: str, informer: Informer, change: Change) -> Iterator[Draft]:
        key = (process, change.kind.name, change.name)
        behind = draft.get(HELD, key) if informer.queued else None
        if behind is not None:
            if behind < self._lag:
                draft.put(HELD, key, behind + 1)
            else:
                self.release(draft, *key)
            yield draft
            return
        updates = draft.view(process).derived(_updates, informer, change.name)
        held: list[Draft] = []
        if draft.may_depart and informer.queued and self._lag:
            held += self._allowance.depart(draft, Departed(STALE_READS, process=process, change=change, memory=True))
        changes = self._refresh(draft, process, updates)
        # Holding back a change that memory ignores, or that nothing reads there, is the same as holding back the next.
        for each in held if held and any(self._can_see(process, change) for change in _net(changes)) else ():
            each.put(HELD, key, 1)
            yield each
        yield draft

    def release(self, draft: Draft, process: str, kind_name: str, name: str) -> None:
        """Memory catches up on an object that was held back. It reads the cache afresh, so that takes one step."""
        draft.put(HELD, (process, kind_name, name), None)
        for informer in self._processes[process].informers:
            if informer.queued and informer.kind.name == kind_name:
                draft.record(CaughtUp(process, informer.kind, name, memory=True))
                self._refresh(draft, process, draft.view(process).derived(_updates, informer, name))

    def restart(self, draft: Draft, name: str) -> Iterator[Draft]:
        draft.restarted = name
        for kind in self._kinds:
            if kind.home is Home.MEMORY and kind.process == name:
                draft.replace(kind, {})
        for kind in self._processes[name].watches:
            draft.replace(draft.layout.backlogs[name, kind], {})
        draft.replace(TASKS, {actor: task for actor, task in draft[TASKS].items() if task.process != name})
        draft.replace(HELD, {key: behind for key, behind in draft[HELD].items() if key[0] != name})
        self.announce(draft, Restarted(name))
        return self.fill_memory(draft, name)

    def fill_memory(self, draft: Draft, name: str) -> Iterator[Draft]:
        """A process that has just started sees each object as if it were new."""
        process = self._processes[name]
        drafts = [draft]
        for kind in dict.fromkeys(informer.kind for informer in process.informers):
            for key, row in draft[kind].items():
                change = Change(kind, key, None, row)
                drafts = [filled for each in drafts for filled in self._informer(each, process, change)]
        return iter(drafts)


def _updates(view: View[Any], informer: Informer, name: str) -> list[Write]:
    return list(informer.refresh(view, name))


def _net(changes: Iterable[Change]) -> Iterator[Change]:
    """One change for each row that ends up different."""
    net: dict[tuple[Kind[Any], str], Change] = {}
    for each in changes:
        first = net.setdefault((each.kind, each.name), each)
        net[each.kind, each.name] = evolve(first, after=each.after)
    return (each for each in net.values() if each.before != each.after)


def _fresh_name(draft: Draft, family: str) -> str:
    """The first name that nothing referred to when the step began.

    One that this step frees must wait for the next, or a new object could pass for an old one that never went away.
    """
    name = next(name for index in count() if (name := generated(family, index)) not in draft[NAMES])
    draft.put(NAMES, name, True)
    return name
