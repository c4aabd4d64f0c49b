"""Carrying out plans. Pauses, restarts and every order of parallel branches happen here, and in no controller."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from attrs import frozen

from dovetail.explorer.runtime.allowance import Allowance
from dovetail.explorer.runtime.bounds import PAUSES, RESTART
from dovetail.explorer.runtime.branching import Branching, alone, anonymous, dependent, unlike
from dovetail.explorer.runtime.draft import Draft
from dovetail.explorer.runtime.errors import DeclarationError
from dovetail.explorer.runtime.layout import ALWAYS, TASKS
from dovetail.explorer.runtime.memo import Reads
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.monitors import Departed
from dovetail.explorer.runtime.plans import (
    Atomically,
    Effect,
    PausePoint,
    Persist,
    Plan,
    Restart,
    Sleep,
    Stage,
    Tier,
    Together,
)
from dovetail.explorer.runtime.store import Store
from dovetail.explorer.runtime.values import Bag
from dovetail.explorer.runtime.view import WORLD, View
from dovetail.explorer.runtime.writes import Result, Status, Write

_OK = Result()


@frozen(cache_hash=True)
class Thread:
    """What is left of a plan, and the result of what went before."""

    effects: tuple[Effect | Fork, ...]
    then: Stage | None
    result: Result = _OK

    @property
    def finished(self) -> bool:
        return not self.effects and self.then is None

    def after(self, result: Result) -> Thread:
        """The thread once its first effect has ended so."""
        rest = self.effects[1:] if result.ok else ()
        return Thread(rest, self.then, _OK if rest else result)

    def pause_points(self) -> Iterator[PausePoint]:
        """Where the thread stands, or where each of its branches does."""
        match self.effects[0] if self.effects else self.then:
            case Fork(running):
                yield from (point for branch in running for point in branch.pause_points())
            case Stage(pause_point=str(name)) as stage:
                yield PausePoint(name, stage)
            case Write() as write:
                yield PausePoint(f"{write.verb} {write.kind}", write)
            case Atomically() as update:
                yield PausePoint("update memory", update)


@frozen(cache_hash=True)
class Fork:
    """A `Together` that has begun."""

    running: Bag[Thread]
    results: frozenset[Result]


@frozen(cache_hash=True)
class Task:
    """A reconcile that was paused, or that sleeps."""

    process: str
    thread: Thread
    sleep: Tier | None = None


_Moves = Iterator[tuple[Draft, Thread]]


class Executor:
    """Runs one reconcile of one process. Each draft that it yields is one possible end of the step.

    Wherever a departure is taken, it is yielded before the way without it. So with dice, the first draft is the one.
    """

    def __init__(
        self, model: Model[Any], store: Store, allowance: Allowance, process: str, branching: Branching
    ) -> None:
        self._branching = branching
        self._store = store
        self._allowance = allowance
        self._process = process
        self._restarts = any(each.name == process and each.restarts for each in model.processes)

    def start(self, draft: Draft, plan: Plan) -> Iterator[Draft]:
        return self._run(self._begin(draft, plan))

    def resume(self, draft: Draft, task: Task) -> Iterator[Draft]:
        draft.put(TASKS, draft.actor, None)
        return self._run(self._advance(draft, task.thread))

    def _run(self, moves: Iterable[tuple[Draft, Thread]]) -> Iterator[Draft]:
        seen: set[Hashable] = set()
        stack = list(moves)[::-1]
        while stack:
            draft, thread = stack.pop()
            # Until the step has branched, no other way can lead here.
            if stack or seen:
                place = self._place(draft, thread)
                if place in seen:
                    continue
                seen.add(place)
            if thread.finished:
                yield draft
            elif thread.effects and isinstance(sleep := thread.effects[0], Sleep):
                draft.put(TASKS, draft.actor, Task(self._process, thread.after(_OK), sleep.tier))
                yield draft
            else:
                yield from self._interruptions(draft, thread)
                stack += reversed(list(self._advance(draft, thread)))

    def _place(self, draft: Draft, thread: Thread) -> Hashable:
        """Equal for two points of a step from which the same follows."""
        fork = thread.effects[0] if draft.may_depart and thread.effects else None
        if isinstance(fork, Fork) and len(fork.running) >= self._branching.like_branches_from:
            # A watch that lags behind some creates tells those apart, so every subset of them could be half done.
            key = anonymous(draft, (*fork.running, *fork.results), (thread.effects[1:], thread.then))
            if key is not None:
                return key
        return draft.identity, None if thread.finished else thread

    def _interruptions(self, draft: Draft, thread: Thread) -> Iterator[Draft]:
        if not draft.may_depart or self._process == WORLD:
            return
        at = () if draft.log is None else tuple(thread.pause_points())
        for paused in self._allowance.depart(draft, Departed(PAUSES, at=at)):
            paused.put(TASKS, draft.actor, Task(self._process, thread))
            yield paused
        if self._restarts:
            for cut in self._allowance.strike(draft, RESTART, {}, at):
                yield from self._store.restart(cut, self._process)

    def _begin(self, draft: Draft, plan: Plan) -> _Moves:
        for fact in plan.facts:
            self._store.commits.announce(draft, fact)
        self._store.remember(draft, plan.at_once)
        draft.struck |= plan.futile
        return self._run_on(draft, Thread(plan.effects, plan.then, plan.result))

    def _run_on(self, draft: Draft, thread: Thread) -> _Moves:
        """Run on to the next pause point: an effect, or a stage that declares one."""
        if thread.effects and isinstance(together := thread.effects[0], Together):
            yield from self._fork(draft, together, thread)
            return
        stage = None if thread.effects else thread.then
        if stage is None or (stage.pause_point and stage.pauses_after(thread.result)):
            yield draft, thread
            return
        reads: Reads = {}
        plans = self._resume(draft, stage, thread.result, reads)
        if reads:
            # Others could run before that read, and the search would miss those runs.
            raise DeclarationError(draft.actor[0], f"reads the state in {type(stage).__name__} with no pause point")
        yield from self._follow(draft, plans, thread.result)

    def _resume(self, draft: Draft, stage: Stage, result: Result, reads: Reads) -> tuple[Plan, ...]:
        view = View(draft.layout, draft.parts, reads, self._process, access=self._store.access_of(draft))
        return view.derived(_decide, stage, result)

    def _follow(self, draft: Draft, plans: tuple[Plan, ...], result: Result) -> _Moves:
        if not plans:
            yield draft, Thread((), None, result)
        for plan in draft.each_of(plans):
            yield from self._begin(draft.fork() if len(plans) > 1 else draft, plan)

    def _advance(self, draft: Draft, thread: Thread) -> _Moves:
        """Do one indivisible thing."""
        if not thread.effects:
            plans = self._resume(draft, thread.then, thread.result, draft.reads) if thread.then else ()
            yield from self._follow(draft, plans, thread.result)
        elif isinstance(fork := thread.effects[0], Fork):
            yield from self._advance_branch(draft, fork, thread)
        else:
            for each, result in self._perform(draft, thread.effects[0]):
                yield from self._run_on(each, thread.after(result))

    def _perform(self, draft: Draft, effect: Effect | Fork) -> Iterator[tuple[Draft, Result]]:
        match effect:
            case Write():
                return self._store.request(draft, self._process, effect)
            case Restart(process):
                return ((each, _OK) for each in self._store.restart(draft, process))
            case Atomically(writes):
                self._store.remember(draft, writes)
            case Persist(fault, on):
                draft.put(ALWAYS, fault.key, fault if on else None)
            case _:
                raise TypeError(f"{effect} cannot come at this point of a plan")
        return iter([(draft, _OK)])

    def _fork(self, draft: Draft, together: Together, thread: Thread) -> _Moves:
        begun: list[tuple[Draft, tuple[Thread, ...]]] = [(draft, ())]
        for plan in together.branches:
            begun = [(each, (*others, one)) for so_far, others in begun for each, one in self._begin(so_far, plan)]
        for each, branches in begun:
            yield from self._join(each, branches, frozenset(), thread)

    def _advance_branch(self, draft: Draft, fork: Fork, thread: Thread) -> _Moves:
        width, next_up = len(fork.running), draft.each_of(fork.running)
        if draft.may_depart:
            advance = self._advance
            if width >= self._branching.like_branches_from:
                next_up = unlike(draft, next_up, (fork.results, thread.effects[1:], thread.then))
        else:
            # Only a pause or a restart can show several branches half done, so a plain step takes each whole.
            advance = self._finish if draft.dice else self._finish_from_memory
            if width >= self._branching.commuting_from and not draft.dice:
                next_up = dependent(draft, next_up, self._finish)
                if not next_up:
                    yield from self._finish_in_order(draft, fork, thread)
        for branch in dict.fromkeys(next_up):
            others = list(fork.running)
            others.remove(branch)
            for each, moved in advance(draft.fork(), branch):
                yield from self._join(each, (*others, moved), fork.results, thread)

    def _finish_in_order(self, draft: Draft, fork: Fork, thread: Thread) -> _Moves:
        done: list[tuple[Draft, tuple[Thread, ...]]] = [(draft.fork(), ())]
        for branch in fork.running:
            done = [
                (each, (*others, one))
                for so_far, others in done
                for each, one in self._finish_from_memory(so_far, branch)
            ]
        for each, branches in done:
            yield from self._join(each, branches, fork.results, thread)

    def _finish_from_memory(self, draft: Draft, thread: Thread) -> _Moves:
        return ((draft.after(difference), end) for difference, end in alone(draft, thread, self._finish).ends)

    def _finish(self, draft: Draft, thread: Thread) -> _Moves:
        for each, moved in self._advance(draft, thread):
            yield from ((each, moved),) if moved.finished else self._finish(each, moved)

    def _join(self, draft: Draft, branches: tuple[Thread, ...], results: frozenset[Result], thread: Thread) -> _Moves:
        running = Bag(branch for branch in branches if not branch.finished)
        results |= {branch.result for branch in branches if branch.finished}
        if thread.then is None:
            # Only success or failure can still be asked for, and names kept here would tell like states apart.
            results = frozenset(Result(result.status) for result in results)
        if running:
            yield draft, Thread((Fork(running, results), *thread.effects[1:]), thread.then)
        else:
            status = Status.OK if all(result.ok for result in results) else Status.ERROR
            yield from self._run_on(draft, thread.after(Result(status, parts=results)))


def _decide(view: View[Any], stage: Stage, result: Result) -> tuple[Plan, ...]:
    return tuple(stage.resume(view, result))
