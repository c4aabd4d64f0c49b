"""Following one run of the model on real Karpenter, and judging a property on what comes of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from attrs import evolve, field, frozen

from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.driver import Difference
from dovetail.confirm.free_run import run_freely
from dovetail.confirm.judge import Judge
from dovetail.confirm.lockstep import Lockstep
from dovetail.confirm.logs import Logs
from dovetail.confirm.protocol import Host, HostError, Json
from dovetail.controllers.objects.kinds import Setup
from dovetail.explorer.runtime.monitors import Breach
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.system import Sign, Step
from dovetail.properties.base import Liveness, Property

MOST_TRIES = 16
"""Karpenter breaks ties by the order of Go's maps, which nothing can set. Such a run is tried again."""
TURNS = 3
"""How often a cycle is gone round."""


@frozen(eq=False)
class Course:
    """A run of a model, to be followed. The steps from `loop` on are a cycle."""

    runtime: Runtime[Setup]
    starting_nodes: Mapping[str, str]
    judged: Property
    steps: Sequence[Step[State]]
    loop: int | None = None


@frozen(kw_only=True)
class Trial:
    """What came of a course. `followed` is how many of its steps Karpenter took as the model does."""

    followed: int
    violation: str | None = None
    difference: Difference | None = None
    other_choice: bool = False
    """Karpenter left the course by a choice that the model allows too."""
    failure: str | None = None
    """Why the host stopped."""
    free_seconds: float = 0
    """For how long a lack of progress lasted, or the property was kept, with every gate open."""
    logs: Logs = ()
    transcript: Sequence[Json] = field(default=(), repr=False)


def try_course(program: Path, course: Course) -> Trial:
    for seed in range(MOST_TRIES):
        with Host(program) as host:
            trial = _Try(host, course, seed).run(gives_up=seed + 1 < MOST_TRIES)
        if trial.violation or not trial.other_choice:
            break
    return trial


class _Try:
    def __init__(self, host: Host, course: Course, seed: int) -> None:
        self._host = host
        self._course = course
        self._cluster = RealCluster(
            host, evolve(course.runtime.model, monitors=(course.judged,)), course.starting_nodes, seed
        )
        self._lockstep = Lockstep(course.runtime.unreduced(), self._cluster)
        self._judge = Judge(self._cluster, course.judged)
        self._logs: list[tuple[int | None, Json]] = []
        self._trial = Trial(followed=0)

    def run(self, *, gives_up: bool) -> Trial:
        """With `gives_up`, a run in which Karpenter makes another choice is not worth an ending."""
        try:
            self._follow()
            if not (gives_up and self._trial.other_choice):
                self._end()
        except HostError as error:
            self._trial = evolve(self._trial, failure=str(error))
        self._note_logs(None)
        return evolve(self._trial, logs=self._logs, transcript=self._host.transcript)

    def _indexes(self) -> Iterator[int]:
        steps, loop = self._course.steps, self._course.loop
        yield from range(len(steps))
        for _ in range(0 if loop is None else TURNS - 1):
            yield from range(loop or 0, len(steps))

    def _follow(self) -> None:
        course, lockstep, shape = self._course, self._lockstep, self._course.runtime.shape
        difference = lockstep.start()
        self._judge.look()
        for number, index in enumerate(self._indexes()):
            if difference or self._judge.breach:
                break
            if number == course.loop:
                self._judge.begin_period()
            wanted = course.steps[index]
            step = self._step_like(wanted)
            if step is not None:
                self._host.transcript.append({"note": f"{step.label.actor[0]} takes step {index + 1} of the model"})
                difference = lockstep.take(step)
                self._judge.look()
                self._note_logs(index if number == index else None)
            if not difference and (step is None or shape(wanted.target) not in map(shape, lockstep.states)):
                self._trial = Trial(followed=index, other_choice=True)
                return
            self._trial = Trial(followed=index + (difference is None or difference.idle))
        self._trial = evolve(self._trial, difference=difference)

    def _step_like(self, wanted: Step[State]) -> Step[State] | None:
        """The same step, or one that differs from it only as Karpenter has chosen among interchangeable objects."""
        lockstep, shape = self._lockstep, self._course.runtime.shape
        broken = {mark for mark in wanted.marks if mark.sign is Sign.BROKEN}
        alike = [
            step
            for state in lockstep.states
            for step in lockstep.steps(state, departing=bool(wanted.departures))
            if step.departures == wanted.departures and broken <= step.marks
            if shape(step.target) == shape(wanted.target)
        ]
        return max(alike, key=lambda step: (step.target == wanted.target, step.actor == wanted.actor), default=None)

    def _end(self) -> None:
        judge, trial = self._judge, self._trial
        on_course = not (trial.difference or trial.other_choice)
        looping = judge.lack_of_progress() if on_course and self._course.loop is not None else None
        progress = isinstance(self._course.judged, Liveness)
        seconds = 0.0
        self._host.transcript.append({"note": "every gate is open from here on"})
        if not judge.breach and not on_course and progress:
            # What is left of the scenario must first play out.
            run_freely(self._cluster, judge)
        if not judge.breach:
            judge.begin_period()
            seconds = run_freely(self._cluster, judge)
        found = judge.breach or judge.lack_of_progress()
        self._trial = evolve(
            trial,
            violation=self._told(found or looping),
            free_seconds=0 if judge.breach or (looping and not found) else seconds,
        )

    def _told(self, breach: Breach | None) -> str | None:
        return self._cluster.names.spelled(breach.message) if breach else None

    def _note_logs(self, index: int | None) -> None:
        self._logs += ((index, each) for each in self._cluster.logs)
        self._cluster.logs.clear()
