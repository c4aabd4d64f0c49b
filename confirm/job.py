"""Confirming the counterexamples of one run."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from attrs import evolve

from dovetail.checking.assembly.model import assemble
from dovetail.checking.replay.endings import Endings
from dovetail.checking.replay.following import Follower, PartialRun
from dovetail.checking.replay.job import ReplayJob
from dovetail.confirm.build import built
from dovetail.confirm.cloud import why_not_hosted
from dovetail.confirm.controls import control_for
from dovetail.confirm.counterparts import BY_MODEL, is_known
from dovetail.confirm.protocol import Json
from dovetail.confirm.releases import Release, release_of
from dovetail.confirm.trial import MOST_TRIES, TURNS, Course, Trial, try_course
from dovetail.controllers.objects.behaviors import Behavior, behaviors_of
from dovetail.controllers.objects.kinds import CLOCK, KARPENTER
from dovetail.controllers.objects.registry import built_in
from dovetail.explorer.runtime.monitors import Attempt
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.replay import Counterexample, Ending
from dovetail.narration.moves import Labels
from dovetail.narration.teller import speaker
from dovetail.reports.confirmation import Confirmation, Confirmed, Control, Divergence, LogLine
from dovetail.reports.moves import Move
from dovetail.reports.result import PropertyResult, Run
from dovetail.reports.wording import counted, settings
from dovetail.scenarios.loaded import Loaded

# We play the cloud provider, so these behaviors need nothing of Karpenter.
_OF_THE_PROVIDER = ("rememberSoldOut", "collectInstances", "fleetLaunch")
_LONGEST_LEAP_SECONDS = 24 * 3600
_MOST_LATER_LOGS = 12
_CHATTER = ("Starting EventSource", "Starting Controller", "Starting workers")
_LOGGED_EVERYWHERE = {"logger", "ts", "level", "msg", "controller", "controllerGroup", "controllerKind", "reconcileID"}
_LOGGED_TWICE = {
    "namespace",
    "name",
    "command-id",
    "provider-id",
    "allocatable",
    "disrupted-nodes",
    "replacement-nodes",
}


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
    if loaded.plugins:
        confirm = partial(_unsupported, "it needs a plug-in, which only the model can run")
    elif release is None:
        confirm = partial(_unsupported, "it needs changes that are in no release; give a checkout with --source")
    elif checkout is None and (proposed := _proposed(loaded)):
        reason = f"it needs {settings(proposed)}, which {release} does not have; give a checkout with --source"
        confirm = partial(_unsupported, reason)
    elif lacking := why_not_hosted(loaded.scenario):
        confirm = partial(_unsupported, lacking)
    else:
        confirm = _Confirmer(run, loaded, release, partial(build, release), keep).confirm
    return evolve(run, properties=tuple(evolve(p, confirmation=confirm(p)) if p.trace else p for p in run.properties))


def _proposed(loaded: Loaded) -> dict[str, bool | str]:
    """The behaviors that make the model differ from its release."""
    released = behaviors_of(loaded.karpenter, {}, {})
    return {
        name: value
        for name, value in loaded.switches.items()
        if name not in _OF_THE_PROVIDER and value != released[built_in().named(Behavior)[name]]
    }


def _unsupported(reason: str, _: PropertyResult | None = None) -> Confirmation:
    return Confirmation(result=Confirmed.UNSUPPORTED, reason=reason)


class _Confirmer:
    def __init__(self, run: Run, loaded: Loaded, release: Release, program: Callable[[], Path], keep: Keep) -> None:
        self._loaded, self._release, self._program, self._keep = loaded, release, program, keep
        self._judges = ReplayJob(run, loaded, altered=False).judges()
        self._assembled = assemble(loaded.scenario, list(self._judges.values()))
        model = self._assembled.model
        self._runtime = Runtime(evolve(model, config=evolve(model.config, samples=run.stats.runs is not None)))

    def confirm(self, result: PropertyResult) -> Confirmation:
        assert result.trace is not None
        found = self._run_of(result.name, result.trace.moves or ())
        if found is None:
            return _unsupported("it is no longer a counterexample of the model; `dovetail replay` shows why")
        trace, lines = found
        if obstacle := self._obstacle(trace):
            return _unsupported(obstacle)
        course = Course(self._runtime, self._assembled.labels, self._judges[result.name], trace.steps, trace.loop)
        trial = try_course(self._program(), course)
        self._keep(result.name, trial.transcript)
        ends = [
            *lines[1:],
            result.trace.loop if result.trace.dead_end and result.trace.loop else len(result.trace.steps),
        ]
        last_lines = [max(first, end - 1) for first, end in zip(lines, ends, strict=False)]
        outcome, reason = self._outcome(trial, course)
        confirmation = Confirmation(
            result=outcome,
            karpenter=str(self._release),
            reason=reason,
            divergence=_divergence(trial, lines),
            logs=tuple(_log_lines(trial, last_lines)),
        )
        return self._controlled(confirmation, course, result) if outcome is Confirmed.CONFIRMED else confirmation

    def _run_of(self, name: str, moves: Sequence[Move]) -> tuple[Counterexample[State], list[int]] | None:
        """The run of the model that has these moves, and the first line of the trace that tells each of its steps."""
        system = self._runtime.unreduced()
        follower = Follower(system, lambda: None)
        endings = Endings(system, follower, name, lambda: None)
        (initial,) = system.initial()
        start = PartialRun(initial, Labels.at_start(system.truth(initial), self._assembled.labels))
        lines: dict[int, int] = {}
        for walk in follower.walks(start, moves):
            lines[len(walk.steps) - 1] = moves[walk.next_move - 1].step if walk.next_move else 0
            if trace := endings.violation(walk, whole=walk.next_move == len(moves)):
                return trace, [lines.get(index, moves[-1].step) for index in range(len(trace.steps))]
        return None

    def _obstacle(self, trace: Counterexample[State]) -> str | None:
        records = [step.label for step in trace.steps]
        own = {each.name for each in self._runtime.model.controllers if each.process == KARPENTER}
        if unknown := sorted({name for name, _ in (r.actor for r in records) if name in own and not is_known(name)}):
            return f"real Karpenter has nothing that stands for {unknown[0]}"
        if trace.ending is Ending.BROKEN_STEP and not any(each.actor[0] in BY_MODEL for each in records):
            return f"{speaker(records[-1].actor[0])} breaks the property alone, and only Karpenter is real here"
        changes = (entry.change for each in records for entry in each.entries if isinstance(entry, Attempt))
        for change in changes:
            leap = (change.after - change.before).total_seconds() if change and change.kind is CLOCK else 0
            if leap > _LONGEST_LEAP_SECONDS:
                return "its clock leaps by more than a day, and a real one must pass through every second"
        return None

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


def _log_lines(trial: Trial, lines: Sequence[int]) -> Iterator[LogLine]:
    """A long free run says the same things again and again, so only the first few that differ are kept."""
    later: set[str] = set()
    for index, entry in trial.logs:
        fields = (f"{k}={_logged(v)}" for k, v in entry.items() if k not in _LOGGED_EVERYWHERE | _LOGGED_TWICE and v)
        message = " ".join((entry["msg"], *fields)).strip()
        if entry["msg"] in _CHATTER or (index is None and (entry["msg"] in later or len(later) >= _MOST_LATER_LOGS)):
            continue
        if index is None:
            later.add(entry["msg"])
        step = None if index is None else lines[index]
        yield LogLine(step=step, time=entry["ts"], controller=entry.get("controller", ""), message=message)


def _logged(value: object) -> str:
    if isinstance(value, dict) and "name" in value and value.keys() <= {"name", "namespace"}:
        return str(value["name"])
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
