"""Showing a change to the watches and informers that follow its kind, at once or late."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from attrs import evolve

from dovetail.explorer.runtime.allowance import Allowance
from dovetail.explorer.runtime.bounds import STALE_READS
from dovetail.explorer.runtime.commits import Commits
from dovetail.explorer.runtime.controllers import Informer, Process
from dovetail.explorer.runtime.draft import Draft
from dovetail.explorer.runtime.errors import DeclarationError
from dovetail.explorer.runtime.kinds import Kind, is_new_version
from dovetail.explorer.runtime.layout import HELD, UNSEEN
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.monitors import CaughtUp, Change, Departed
from dovetail.explorer.runtime.view import View
from dovetail.explorer.runtime.writes import Write


class Watches:
    """Each method that yields drafts uses up the one it is given, and yields every way in which things can go."""

    def __init__(self, model: Model[Any], allowance: Allowance, commits: Commits) -> None:
        self._allowance = allowance
        self._commits = commits
        self._lag = model.bounds.lag
        self._transforms = model.transforms
        self._processes = {process.name: process for process in model.processes}
        self._watchers = {kind: [each for each in model.processes if kind in each.watches] for kind in model.rows}

    def show(self, draft: Draft, change: Change) -> list[Draft]:
        drafts = [draft]
        for process in self._watchers[change.kind]:
            drafts = [shown for each in drafts for shown in self._show(each, process, change)]
        return drafts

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

    def _refresh(self, draft: Draft, process: str, updates: Iterable[Write]) -> list[Change]:
        """Apply an informer's updates."""
        changes = []
        for update in updates:
            if update.kind.process != process:
                raise DeclarationError(f"{process}'s informer", f"writes {update.kind}, which is not its memory")
            changes.append(self._commits.commit(draft, update, logged=False)[1])
        return [*filter(None, changes)]

    def release(self, draft: Draft, process: str, kind_name: str, name: str) -> None:
        """Memory catches up on an object that was held back. It reads the cache afresh, so that takes one step."""
        draft.put(HELD, (process, kind_name, name), None)
        for informer in self._processes[process].informers:
            if informer.queued and informer.kind.name == kind_name:
                draft.record(CaughtUp(process, informer.kind, name, memory=True))
                self._refresh(draft, process, draft.view(process).derived(_updates, informer, name))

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
