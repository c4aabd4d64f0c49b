"""Confirming the counterexamples of one run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from attrs import evolve

from dovetail.checking.replay.saved_model import SavedModel
from dovetail.confirm.build import built
from dovetail.confirm.controls import control_for
from dovetail.confirm.counterparts import BY_MODEL
from dovetail.confirm.logs import log_lines
from dovetail.confirm.obstacles import why_not_forced, why_not_run
from dovetail.confirm.protocol import Json
from dovetail.confirm.releases import Release, release_of
from dovetail.confirm.trial import MOST_TRIES, TURNS, Course, Trial, try_course
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.replay import Counterexample, Ending
from dovetail.narration.teller import speaker
from dovetail.reports.confirmation import Confirmation, Confirmed, Control, Divergence
from dovetail.reports.moves import Move
from dovetail.reports.result import PropertyResult, Run, Trace
from dovetail.reports.wording import counted
from dovetail.scenarios.loaded import Loaded

Keep = Callable[[str, Sequence[Json]], None]
"""Takes a property's name, and the transcript of its counterexample."""


def confirm_run(
    run: Run,
    loaded: Loaded,
    *,
    version: str | None = None,
    checkout: Path | None = None,
    build: Callable[[Release], Path] = built,
    keep: Keep = lambda *_: None,
) -> Run:
    """The run, with a confirmation for each counterexample. `loaded` is its input, and gives the default `version`."""
    release = release_of(version or loaded.karpenter, checkout)
    confirm: Callable[[PropertyResult], Confirmation]
    if reason := why_not_run(loaded, release):
        confirm = partial(_unsupported, reason)
    else:
        assert release is not None
        confirm = _Confirmer(run, loaded, release, partial(build, release), keep).confirm
    return evolve(run, properties=tuple(evolve(p, confirmation=confirm(p)) if p.trace else p for p in run.properties))


def _unsupported(reason: str, _: PropertyResult | None = None) -> Confirmation:
    return Confirmation(result=Confirmed.UNSUPPORTED, reason=reason)


class _Confirmer:
    def __init__(self, run: Run, loaded: Loaded, release: Release, program: Callable[[], Path], keep: Keep) -> None:
        self._loaded, self._release, self._program, self._keep = loaded, release, program, keep
        self._model = SavedModel(run, loaded.scenario)

    def confirm(self, result: PropertyResult) -> Confirmation:
        assert result.trace is not None
        found = self._run_of(result.name, result.trace.moves or ())
        if found is None:
            return _unsupported("it is no longer a counterexample of the model; `dovetail replay` shows why")
        trace, lines = found
        if obstacle := self._obstacle(trace):
            return _unsupported(obstacle)
        model = self._model
        course = Course(model.runtime, model.starting_nodes, model.judges[result.name], trace.steps, trace.loop)
        trial = try_course(self._program(), course)
        self._keep(result.name, trial.transcript)
        outcome, reason = self._outcome(trial, course)
        confirmation = Confirmation(
            result=outcome,
            karpenter=str(self._release),
            reason=reason,
            divergence=_divergence(trial, lines),
            logs=tuple(log_lines(trial.logs, _last_lines(result.trace, lines))),
        )
        return self._controlled(confirmation, course, result) if outcome is Confirmed.CONFIRMED else confirmation

    def _run_of(self, name: str, moves: Sequence[Move]) -> tuple[Counterexample[State], list[int]] | None:
        """The run of the model that has these moves, and the first line of the trace that tells each of its steps."""
        endings = self._model.endings(name)
        lines: dict[int, int] = {}
        for walk in self._model.follower.walks(self._model.start, moves):
            lines[len(walk.steps) - 1] = moves[walk.next_move - 1].step if walk.next_move else 0
            if trace := endings.violation(walk, whole=walk.next_move == len(moves)):
                return trace, [lines.get(index, moves[-1].step) for index in range(len(trace.steps))]
        return None

    def _obstacle(self, trace: Counterexample[State]) -> str | None:
        records = [step.label for step in trace.steps]
        if trace.ending is Ending.BROKEN_STEP and not any(each.actor[0] in BY_MODEL for each in records):
            return f"{speaker(records[-1].actor[0])} breaks the property alone, and only Karpenter is real here"
        return next(filter(None, (why_not_forced(self._model.runtime.model, each) for each in records)), None)

    def _outcome(self, trial: Trial, course: Course) -> tuple[Confirmed, str]:
        span = f"{_minutes(trial.free_seconds)} with every gate open"
        if trial.failure:
            return Confirmed.DIVERGED, f"the host has stopped, as {trial.failure}"
        if trial.violation and trial.free_seconds:
            return Confirmed.CONFIRMED, f"{trial.violation}, as seen for {span}"
        if trial.violation and course.loop is not None:
            return Confirmed.CONFIRMED, f"{trial.violation}, as seen for {TURNS} turns of the cycle in this order"
        if trial.violation:
            return Confirmed.CONFIRMED, trial.violation
        kept = f"the property is kept, to the end of {span}"
        if trial.other_choice:
            return Confirmed.DIVERGED, f"Karpenter broke a tie another way in each of {MOST_TRIES} tries, and {kept}"
        if trial.difference and self._release == release_of(self._loaded.karpenter):
            return Confirmed.DIVERGED, f"the model is wrong about this release, and {kept}"
        return Confirmed.NOT_REPRODUCED, kept

    def _controlled(self, confirmation: Confirmation, course: Course, result: PropertyResult) -> Confirmation:
        found = control_for(self._loaded.scenario, course.judged, inevitable=bool(result.inevitable))
        if found is None:
            return evolve(confirmation, reason=f"{confirmation.reason}; no milder run keeps it, so it has no control")
        description, control = found
        trial = try_course(self._program(), control)
        holds = not (trial.violation or trial.failure)
        confirmation = evolve(confirmation, control=Control(description=description, holds=holds))
        if holds:
            return confirmation
        reason = f"a run that should keep the property does not: {trial.violation or trial.failure}"
        return evolve(confirmation, result=Confirmed.DIVERGED, reason=reason)


def _last_lines(trace: Trace, firsts: Sequence[int]) -> list[int]:
    """The line on which each step ends, given those on which they begin. A dead end's retries belong to no step."""
    ends = [*firsts[1:], trace.loop if trace.dead_end and trace.loop else len(trace.steps)]
    return [max(first, end - 1) for first, end in zip(firsts, ends, strict=False)]


def _minutes(seconds: float) -> str:
    return (
        counted(round(seconds / 60), "virtual minute") if seconds >= 60 else counted(round(seconds), "virtual second")
    )


def _divergence(trial: Trial, lines: Sequence[int]) -> Divergence | None:
    difference = trial.difference
    if difference is None:
        return None
    # A reconcile that the model thinks idle runs after the last step that was followed.
    index = trial.followed - difference.idle
    step = lines[index] if index >= 0 else 0
    return Divergence(step=step, actor=speaker(difference.actor), model=difference.model, real=difference.real)
