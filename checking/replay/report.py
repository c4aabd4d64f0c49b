"""`replay`: run the counterexamples of a saved report again, and report what has become of each."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions
from dovetail.checking.replay.job import ReplayJob
from dovetail.checking.replay.saved_model import judges_of
from dovetail.checking.saved import open_report
from dovetail.checking.session import CommandSession
from dovetail.reports.console.replay import replay_lines
from dovetail.reports.findings import Audit, Finding, Undecided
from dovetail.reports.report import Report
from dovetail.reports.result import PropertyResult, Replayed, Run, Trace, TraceStep, Verdict
from dovetail.reports.wording import run_title
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.loader import Overrides, check_overrides, load_text
from dovetail.scenarios.reading.files import name_of
from dovetail.scenarios.reading.suggestions import quoted

_SAVE_AGAIN = "check the scenario again, and save the report with -o json=PATH"


def replay(path: str, options: CheckOptions) -> Exit:
    session = CommandSession(options)
    saved = Report(runs=())
    with session.noting_problems():
        check_overrides(session.overrides)
    with session.reading():
        saved = open_report(path)
    runs = [_without_replays(run) for run in saved.runs]
    jobs: dict[int, ReplayJob] = {}
    for index, run in enumerate(runs):
        if any(each.trace or each.verdict is Verdict.VIOLATED for each in run.properties):
            with session.reading():
                jobs[index] = job_for(run, name_of(path), session.overrides)
    if not jobs and evolve(session.overrides, plugins=()) != Overrides():
        session.raise_problems()
        remedy = "to search with other settings, use `dovetail explore` or `dovetail gate`"
        raise BadInput(Problem("the report has no counterexample to try these settings on", name_of(path), help=remedy))
    for index, run in zip(jobs, session.run(list(jobs.values())).results, strict=True):
        runs[index] = run
    statuses = {each.replay.status for run in runs for each in run.properties if each.replay}
    if saved.audit:
        report = Report.of_audit(_audit_after(saved.audit, runs))
    elif statuses <= {Replayed.STILL_FAILS} and not any(job.altered for job in jobs.values()):
        report = evolve(saved, runs=tuple(runs))
    else:
        # What `compare` or `fix` concluded no longer follows from these runs.
        report = Report(runs=tuple(runs))
    session.deliver(report, lambda width: replay_lines(report.runs, width, all_steps=options.all_steps))
    gone = statuses & {Replayed.NO_LONGER_FAILS, Replayed.STOPPED_FITTING}
    return Exit.of(failed=bool(gone), undecided=Replayed.UNFINISHED in statuses)


def _without_replays(run: Run) -> Run:
    """The report may itself have come from `replay`."""
    return evolve(run, properties=tuple(evolve(each, replay=None) for each in run.properties))


def job_for(run: Run, file: str, overrides: Overrides) -> ReplayJob:
    """Raises `BadInput` if the run lacks what it takes to follow its counterexamples."""
    name = run_title(run)
    if run.input is None or any(map(_lacks_moves, run.properties)):
        lacking = "`input`" if run.input is None else "`moves` in a trace"
        raise BadInput(Problem(f"{name} cannot be replayed: it has no {lacking}", file, help=_SAVE_AGAIN))
    for each in run.properties:
        if each.trace and _moves_end_early(each.trace):
            message = f"{name} cannot be replayed: the `moves` of {each.name} end before its `steps` do"
            raise BadInput(Problem(message, file, help=_SAVE_AGAIN))
    given = {each.name for each in overrides.plugins}
    if missing := [each.name for each in run.plugins if each.name not in given]:
        remedy = "a report never loads code: name the file with --plugin"
        raise BadInput(Problem(f"{name} was checked with the plug-in {quoted(missing[0])}", file, help=remedy))
    loaded = load_text(run.input, f"<the input of {name} in {file}>", overrides)
    same = (loaded.karpenter, loaded.switches, overrides.instance_types) == (run.karpenter, run.behaviors, None)
    job = ReplayJob(run, loaded, altered=not same or loaded.plugins != run.plugins)
    for each in run.properties:
        if each.trace and each.name not in judges_of(job.saved, job.loaded.scenario):
            message = f"{name} has a counterexample to {each.name}, which its input does not check"
            raise BadInput(Problem(message, file, help=_SAVE_AGAIN))
    return job


def _lacks_moves(result: PropertyResult) -> bool:
    if result.trace is None:
        return result.verdict is Verdict.VIOLATED
    return result.trace.moves is None or (bool(_steps_with_moves(result.trace)) and not result.trace.moves)


def _steps_with_moves(trace: Trace) -> Sequence[TraceStep]:
    """At a dead end, the steps from `loop` on are only retries."""
    return trace.steps[: trace.stem] if trace.dead_end else trace.steps


def _moves_end_early(trace: Trace) -> bool:
    """Whether the last steps tell of more than the last move did. Replay would take such a run for mended."""
    if not trace.moves:
        return False
    if trace.loop is not None and not trace.dead_end and not trace.moves[-1].repeats:
        return True
    last = trace.moves[-1].step
    steps = _steps_with_moves(trace)[last:]
    if len(steps) < 2:
        return False
    # A move has one actor, but its restart or stale read is told under the name of the process.
    actors = {step.actor for step in steps if not (step.departure and step.actor == step.process)}
    # Its first step may also tell of earlier moves that did the like.
    writes = (*steps[0].writes[-1:], *(each for step in steps[1:] for each in step.writes))
    requests = {(w.verb, w.kind, w.name) for w in writes if w.store == "api" and (w.fields or w.status != "ok")}
    return len(actors) > 1 or len(requests) > sum(len(move.effects) for move in trace.moves if move.step == last)


def _audit_after(audit: Audit, runs: Sequence[Run]) -> Audit:
    """A finding whose evidence is gone becomes a doubt: only a new audit can tell whether it is mended."""
    findings, doubts = [], list(audit.doubts)
    for finding in audit.findings:
        evidence = _evidence_of(finding, runs)
        if not evidence or any(each.trace for each in evidence):
            findings.append(finding)
        else:
            message = f"{finding.property}: {evidence[0].message}"
            place = {"object": finding.object, "file": finding.file}
            doubts.append(Undecided(**place, line=finding.line, message=message, help="run `dovetail audit` again"))
    return evolve(audit, findings=tuple(findings), doubts=tuple(doubts), runs=tuple(runs))


def _evidence_of(finding: Finding, runs: Sequence[Run]) -> list[PropertyResult]:
    results = (each for run in runs if run.scenario == finding.scenario for each in run.properties)
    return [each for each in results if each.replay and finding.property in (each.name, each.property)]
