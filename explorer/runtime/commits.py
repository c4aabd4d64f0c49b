"""Applying a write to a draft, and showing it to the monitors that follow its kind."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dovetail.explorer.runtime.draft import Draft
from dovetail.explorer.runtime.kinds import Home, is_new_version
from dovetail.explorer.runtime.layout import LOCKS, TASKS
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.monitors import Attempt, Breach, Change, Judgement
from dovetail.explorer.runtime.names import Version, substitute
from dovetail.explorer.runtime.plans import Fact
from dovetail.explorer.runtime.values import Cache
from dovetail.explorer.runtime.view import MONITOR, WORLD
from dovetail.explorer.runtime.writes import Assign, RejectedError, Result, Status, Write
from dovetail.explorer.search.system import Mark, Sign


class Commits:
    def __init__(self, model: Model[Any]) -> None:
        self._monitors = model.monitors
        self._live = model.live
        self._results: Cache[tuple[Status, str], Result] = Cache(lambda each: Result(*each))
        self._followers = {kind: [each for each in model.rows if each.follows is kind] for kind in model.rows}
        self._observers = {kind: [each for each in model.monitors if kind in each.kinds] for kind in model.rows}

    def commit(self, draft: Draft, write: Write, *, logged: bool = True) -> tuple[Result, Change | None]:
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
                self.commit(draft, judgement, logged=False)
            else:
                raise PermissionError(f"a property cannot write to {judgement.kind}")
