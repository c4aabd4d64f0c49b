"""Replaying the counterexamples of one saved run."""

from __future__ import annotations

from collections.abc import Callable

from attrs import evolve, frozen

from dovetail.checking.replay.endings import Endings
from dovetail.checking.replay.following import PartialRun
from dovetail.checking.replay.saved_model import SavedModel
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search import replay as search
from dovetail.explorer.search.caps import Caps, Progress, Stop, StoppedError, Watchdog
from dovetail.explorer.search.system import Step
from dovetail.narration.story import tell, tell_last
from dovetail.narration.teller import speaker
from dovetail.reports.console.replay import status_phrase
from dovetail.reports.result import PropertyResult, Replay, Replayed, Run, Trace, TraceStep, Verdict
from dovetail.reports.wording import run_title
from dovetail.scenarios.loaded import Loaded


@frozen
class ReplayJob:
    """`loaded` is the input of `saved`. It is `altered` if the command line has changed it."""

    saved: Run
    loaded: Loaded
    altered: bool

    @property
    def title(self) -> str:
        return run_title(self.saved)

    def run(self, caps: Caps, progress: Callable[[Progress], None]) -> Run:
        try:
            with Watchdog(caps, lambda: progress(Progress(0, 0))).watching():
                replayer = _Replayer(self, caps, progress)
        except StoppedError as stopped:
            return self._stopped(stopped.reason)
        except KeyboardInterrupt:
            return self.not_started()
        return self._run_of(replayer.replay)

    def not_started(self) -> Run:
        return self._stopped(Stop.INTERRUPT)

    def _stopped(self, stop: Stop) -> Run:
        return self._run_of(lambda saved, _: _unfinished(saved, stop))

    def _run_of(self, replay: Callable[[PropertyResult, Trace], PropertyResult]) -> Run:
        results = [replay(each, each.trace) if each.trace else each for each in self.saved.properties]
        if not self.altered:
            return evolve(self.saved, properties=tuple(results))
        # What the search established, it established for another model.
        unsearched = "Not searched with these settings: replay only runs counterexamples again"
        return evolve(
            self.saved,
            karpenter=self.loaded.karpenter,
            behaviors=self.loaded.switches,
            plugins=self.loaded.plugins,
            input=self.loaded.portable,
            properties=tuple(
                evolve(each, inevitable=None, confirmation=None) if each.replay else _undecided(each, unsearched)
                for each in results
            ),
            complete=False,
            stats=evolve(self.saved.stats, states=0, transitions=0, seconds=0.0, departures=None),
            outcomes=(),
            settled=None,
            actors=(),
            faults_struck=(),
        )


class _Replayer:
    """Replays several counterexamples on one model."""

    def __init__(self, job: ReplayJob, caps: Caps, progress: Callable[[Progress], None]) -> None:
        self._model = SavedModel(job.saved, job.loaded.scenario, self._tick)
        self._caps = caps
        self._watchdog = Watchdog(caps, lambda: progress(Progress(self._model.successors.expanded, 0)))

    def _tick(self) -> None:
        self._watchdog()
        if self._caps.states is not None and self._model.successors.expanded >= self._caps.states:
            raise StoppedError(Stop.STATES)

    def replay(self, saved: PropertyResult, trace: Trace) -> PropertyResult:
        try:
            return self._follow(saved, trace)
        except StoppedError as stopped:
            return _unfinished(saved, stopped.reason)
        except KeyboardInterrupt:
            return _unfinished(saved, Stop.INTERRUPT)

    def _follow(self, saved: PropertyResult, trace: Trace) -> PropertyResult:
        assert trace.moves is not None
        endings, furthest = self._model.endings(saved.name), self._model.start
        for walk in self._model.follower.walks(self._model.start, trace.moves):
            if violation := endings.violation(walk, whole=walk.next_move == len(trace.moves)):
                return self._still_fails(saved, violation)
            if walk.fitted > furthest.fitted:
                furthest = walk
        if furthest.fitted < len(trace.moves):
            return self._stopped_fitting(saved, trace, furthest, endings)
        excuse, onward = endings.excuse(furthest, dead_end=trace.dead_end)
        return _gone(
            saved, Replay(status=Replayed.NO_LONGER_FAILS, reason=excuse, instead=self._told(furthest, onward))
        )

    def _still_fails(self, saved: PropertyResult, violation: search.Counterexample[State]) -> PropertyResult:
        model = self._model
        breach, trace = tell(model.runtime, violation, model.judges[saved.name], model.starting_nodes)
        replay = Replay(status=Replayed.STILL_FAILS)
        return evolve(saved, object=breach.object, message=breach.message, trace=trace, replay=replay)

    def _stopped_fitting(
        self, saved: PropertyResult, trace: Trace, walk: PartialRun, endings: Endings
    ) -> PropertyResult:
        assert trace.moves is not None
        wanted = trace.moves[walk.fitted]
        actor = speaker(wanted.controller)
        step = self._model.follower.nearest(walk, wanted)
        instead = self._told(walk, step)
        if step is None:
            instead = self._told(walk, onward := next(iter(endings.owed(walk.state)), None))
            reason = f"{actor} cannot take that step now" if onward else "the cluster has come to rest"
        else:
            reason = f"{actor} does something else" if instead else f"{actor} runs, and does not do that"
        later = (move.step for move in trace.moves[walk.fitted :] if move.step > wanted.step)
        end = next(later, trace.loop if trace.dead_end and trace.loop is not None else len(trace.steps))
        told = trace.steps[: max(end, wanted.step + 1)]
        replay = Replay(status=Replayed.STOPPED_FITTING, reason=reason, step=wanted.step, saved=told, instead=instead)
        return _gone(saved, replay)

    def _told(self, walk: PartialRun, step: Step[State] | None) -> tuple[TraceStep, ...]:
        if step is None:
            return ()
        return tell_last(self._model.runtime, walk.initial, (*walk.steps, step), self._model.starting_nodes)


def _undecided(saved: PropertyResult, message: str, replay: Replay | None = None) -> PropertyResult:
    """One run that keeps a property does not show that all do, so the verdict is never `holds`."""
    return evolve(
        saved,
        verdict=Verdict.INCONCLUSIVE,
        inevitable=None,
        object=None,
        message=message,
        trace=None,
        replay=replay,
        confirmation=None,
    )


def _gone(saved: PropertyResult, replay: Replay) -> PropertyResult:
    return _undecided(saved, f"The saved counterexample {status_phrase(replay)}: {replay.reason}", replay)


def _unfinished(saved: PropertyResult, stop: Stop) -> PropertyResult:
    return _gone(saved, Replay(status=Replayed.UNFINISHED, reason=f"stopped by {stop}"))
