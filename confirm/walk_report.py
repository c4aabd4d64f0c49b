"""Taking a scenario's walks, and reporting them as a run with the one property `lockstep`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path

from attrs import evolve, frozen

from dovetail.checking.assembly.model import assemble
from dovetail.checking.check import MOST_OUTCOMES, unsearched
from dovetail.confirm.job import Keep
from dovetail.confirm.logs import log_lines
from dovetail.confirm.obstacles import why_not_run
from dovetail.confirm.releases import Release
from dovetail.confirm.walks import ComparedWalk, LockstepWalker
from dovetail.explorer.runtime.activations import ACTED
from dovetail.explorer.runtime.allowance import STRUCK
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.search.caps import Caps, Stop, StoppedError, Watchdog
from dovetail.explorer.search.system import Coverage
from dovetail.narration.outcomes import outcomes_of
from dovetail.narration.story import tell_run
from dovetail.narration.teller import speaker
from dovetail.reports.confirmation import Confirmation, Confirmed, Divergence, WalkCounts
from dovetail.reports.result import Place, PropertyResult, Run, Verdict
from dovetail.reports.wording import counted
from dovetail.scenarios.loaded import Loaded

PROPERTY = "lockstep"
_STATEMENT = "Real Karpenter makes the writes that the model makes, and no others."
_VERDICTS = {Confirmed.AGREED: Verdict.HOLDS, Confirmed.DIVERGED: Verdict.VIOLATED}


@frozen
class WalkRequest:
    """`count` walks, whose seeds start at `seed`."""

    count: int
    seed: int = 0


def walk_scenario(
    loaded: Loaded,
    release: Release | None,
    request: WalkRequest,
    *,
    build: Callable[[Release], Path],
    caps: Caps | None = None,
    keep: Keep = lambda *_: None,
    progress: Callable[[int], None] = lambda _: None,
) -> Run:
    """`progress` is told how many walks have been taken."""
    blank = unsearched(loaded, "")
    counts = WalkCounts(asked=request.count, seed=request.seed, compared=0, departing=0)
    if reason := why_not_run(loaded, release) or _left_out(blank):
        found = Confirmation(result=Confirmed.UNSUPPORTED, reason=reason, walks=counts)
        return evolve(blank, stats=evolve(blank.stats, runs=0), properties=(_result(loaded, found),))
    assert release is not None
    walks = _Walks(loaded, release, build(release), caps or Caps())
    walks.take(range(request.seed, request.seed + request.count), progress, keep)
    return walks.report(blank, counts)


def _left_out(run: Run) -> str | None:
    """Karpenter is given the model's objects, so it would agree on a field that neither of them sees."""
    lost = next((each for each in run.ignored if each.withholds), None)
    return f"{lost.field} of {lost.object} is not modelled, so Karpenter would not see it either" if lost else None


def _result(loaded: Loaded, found: Confirmation, name: str = PROPERTY) -> PropertyResult:
    return PropertyResult(
        name=name,
        property=PROPERTY,
        verdict=_VERDICTS.get(found.result, Verdict.INCONCLUSIVE),
        expected=Verdict.HOLDS,
        exercised=bool(found.walks and found.walks.compared),
        message=found.reason,
        statement=_STATEMENT,
        confirmation=found,
        place=Place(loaded.file),
    )


class _Walks:
    def __init__(self, loaded: Loaded, release: Release, program: Path, caps: Caps) -> None:
        assembled = assemble(loaded.scenario, [])
        self._loaded, self._release, self._labels, self._caps = loaded, release, assembled.labels, caps
        self._runtime = Runtime(assembled.model)
        self._watchdog = Watchdog(caps, lambda: None)
        self._walker = LockstepWalker(program, self._runtime, assembled.labels, self._watchdog)
        self._taken: list[ComparedWalk] = []
        self._differing: defaultdict[Hashable, list[ComparedWalk]] = defaultdict(list)
        """By symptom. The first of each is shrunk."""
        self._stop: Stop | None = None

    def take(self, seeds: range, progress: Callable[[int], None], keep: Keep) -> None:
        try:
            for seed in seeds:
                progress(len(self._taken))
                if self._caps.states is not None and self._steps >= self._caps.states:
                    raise StoppedError(Stop.STATES)
                with self._watchdog.watching():
                    walk = self._walker.walk(seed)
                self._taken.append(evolve(walk, logs=(), transcript=()))
                if walk.difference:
                    self._note(walk, keep)
        except StoppedError as stopped:
            self._stop = stopped.reason
        except KeyboardInterrupt:
            self._stop = Stop.INTERRUPT

    def _note(self, walk: ComparedWalk, keep: Keep) -> None:
        alike = self._differing[walk.symptom]
        alike.append(self._taken[-1] if alike else walk)
        if len(alike) == 1:
            try:
                alike[0] = self._walker.shrunk(walk)
            finally:
                keep(f"walk {walk.seed}", alike[0].transcript)

    @property
    def _steps(self) -> int:
        return sum(len(each.steps) for each in self._taken)

    def report(self, blank: Run, counts: WalkCounts) -> Run:
        compared = [each for each in self._taken if not each.obstacle]
        counts = evolve(counts, compared=len(compared), departing=sum(each.departs for each in compared))
        results = [self._of_difference(each, counts) for each in self._differing.values()]
        if not results or counts.compared < counts.asked:
            results.append(_result(self._loaded, self._of_the_rest(counts)))
        ends = (each.end for each in compared if each.end is not None)
        return evolve(
            blank,
            complete=counts.compared == counts.asked,
            stats=evolve(
                blank.stats,
                states=self._steps,
                transitions=self._steps,
                seconds=self._watchdog.seconds,
                runs=len(self._taken),
            ),
            properties=tuple(results),
            outcomes=tuple(outcomes_of(map(self._runtime.truth, ends))[:MOST_OUTCOMES]),
            actors=tuple(sorted(set(map(speaker, self._covered(ACTED))))),
            faults_struck=tuple(sorted(set(self._covered(STRUCK)))),
        )

    def _covered(self, category: str) -> Iterator[str]:
        marked = (mark.property for walk in self._taken for step in walk.steps for mark in step.marks)
        return (str(each.item) for each in marked if isinstance(each, Coverage) and each.category == category)

    def _of_the_rest(self, counts: WalkCounts) -> Confirmation:
        found = Confirmation(result=Confirmed.AGREED, karpenter=str(self._release), reason=counts.phrase, walks=counts)
        if blocked := next((each for each in self._taken if each.obstacle), None):
            reason = f"{counts.phrase}; walk {blocked.seed} was not, because {blocked.obstacle}"
            return evolve(found, result=Confirmed.UNFINISHED, reason=reason)
        if counts.compared < counts.asked:
            return evolve(found, result=Confirmed.UNFINISHED, reason=f"stopped by {self._stop}; {counts.phrase}")
        return found

    def _of_difference(self, alike: Sequence[ComparedWalk], counts: WalkCounts) -> PropertyResult:
        walk = alike[0]
        difference = walk.difference
        assert difference is not None
        trace, lines = tell_run(self._runtime, walk.steps, self._labels)
        actor = speaker(difference.actor)
        alone = "the model's" if difference.model else "Karpenter's"
        what = (
            f"the writes of {actor} differ" if difference.model and difference.real else f"only {alone} {actor} writes"
        )
        found = Confirmation(
            result=Confirmed.DIVERGED,
            karpenter=str(self._release),
            reason=f"{what}, in {len(alike):,} of {counted(counts.compared, 'walk')}",
            divergence=Divergence(
                step=lines[-1] if lines else 0, actor=actor, model=difference.model, real=difference.real
            ),
            logs=tuple(log_lines(walk.logs, lines)),
            walks=evolve(counts, differing=tuple(each.seed for each in alike)),
        )
        return evolve(_result(self._loaded, found, f"{PROPERTY}-{walk.seed}"), trace=trace)
