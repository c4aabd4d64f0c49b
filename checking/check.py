"""Checking one scenario: assemble its model, search it, and decide each verdict."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

from attrs import evolve, frozen

from dovetail.checking.assembly.model import Assembled, assemble
from dovetail.checking.places import place_of
from dovetail.checking.state_graph import MOST_STATES, state_graph
from dovetail.checking.withholding import withhold
from dovetail.controllers.objects.kinds import Setup
from dovetail.controllers.world.script import happened
from dovetail.explorer.collector import collector_off
from dovetail.explorer.runtime.activations import ACTED
from dovetail.explorer.runtime.allowance import STRUCK
from dovetail.explorer.runtime.bounds import Bounds
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.model import Shortcuts
from dovetail.explorer.runtime.simulation import simulate
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search import engine
from dovetail.explorer.search.caps import Caps, Progress, Stop, StoppedError, Watchdog
from dovetail.narration.outcomes import outcomes_of, sum_up
from dovetail.narration.story import tell
from dovetail.narration.teller import speaker
from dovetail.properties.base import Property
from dovetail.properties.catalog import properties_for
from dovetail.reports import result
from dovetail.reports.result import PropertyResult, Run, Verdict
from dovetail.reports.wording import reorderings_phrase
from dovetail.scenarios.loaded import SCENARIO, Loaded

MOST_OUTCOMES = 20
# Where no verdict needs a search, one is still made for the outcomes, but only this far.
_STATES_FOR_OUTCOMES = 500


@frozen
class Checked:
    run: Run
    interrupted: bool


def check(
    loaded: Loaded,
    *,
    caps: Caps | None = None,
    progress: Callable[[Progress], None] | None = None,
    shortcuts: Shortcuts | None = None,
    seeds: Sequence[int] | None = None,
) -> Checked:
    """Search a scenario or, with `seeds`, take a random run for each."""
    if seeds is not None:
        return _check(with_bounds(loaded, reorderings=None), caps or Caps(), progress, shortcuts, seeds)
    # The collector then meets the states only once, when they are all garbage.
    with collector_off():
        return _check(loaded, caps or Caps(), progress, shortcuts, None)


def _check(
    loaded: Loaded,
    caps: Caps,
    progress: Callable[[Progress], None] | None,
    shortcuts: Shortcuts | None,
    seeds: Sequence[int] | None,
) -> Checked:
    properties = properties_for(loaded.scenario, loaded.expect_violated)
    watchdog = Watchdog(caps, lambda: progress(Progress(0, 0)) if progress else None)
    try:
        with watchdog.watching():
            assembled = assemble(loaded.scenario, properties, slicing=shortcuts is None or shortcuts.slicing)
    except (StoppedError, KeyboardInterrupt) as error:
        stop = error.reason if isinstance(error, StoppedError) else Stop.INTERRUPT
        run = unsearched(loaded, f"Stopped by {stop} before its search began", watchdog.seconds)
        return Checked(run, stop is Stop.INTERRUPT)
    caps = evolve(caps, seconds=caps.seconds and caps.seconds - watchdog.seconds)
    model, names = assembled.model, [each.check.id for each in properties]
    needs_no_search = (
        bool(properties) and seeds is None and not any(each.needs_search(loaded.scenario) for each in properties)
    )
    if needs_no_search:
        caps = evolve(caps, states=min(caps.states or _STATES_FOR_OUTCOMES, _STATES_FOR_OUTCOMES))
    if seeds is None:
        runtime = Runtime(model, shortcuts)
        found = engine.explore(runtime, names, caps=caps, progress=progress, reorderings=model.bounds.reorderings)
    else:
        runtime = Runtime(evolve(model, config=evolve(model.config, samples=True)), shortcuts)
        found = simulate(runtime, names, seeds=seeds, caps=caps, progress=progress)
    results = tuple(_judge(each, loaded, assembled, runtime, found) for each in properties)
    # A search may also end early because every property is violated.
    every_order = model.bounds.reorderings is None
    whole = every_order and found.stopped is None and (not results or any(each.trace is None for each in results))
    complete = found.stopped is None or needs_no_search
    drawable = complete and every_order and found.states <= MOST_STATES
    run = evolve(
        _blank_run(loaded),
        complete=complete,
        stats=result.Stats(
            states=found.states,
            transitions=found.transitions,
            seconds=found.seconds,
            departures=found.departures,
            reorderings=None if complete else found.reorderings,
            runs=found.runs,
        ),
        properties=results,
        outcomes=tuple(outcomes_of(map(runtime.truth, found.deadlocks))[:MOST_OUTCOMES]),
        actors=tuple(sorted({speaker(str(name)) for name in found.covered(ACTED)})),
        faults_struck=tuple(sorted(map(str, found.covered(STRUCK)))),
        settled=sum_up(runtime, found.deadlocks, loaded.origins.locate, complete=whole) if seeds is None else None,
        build_graph=partial(state_graph, loaded.portable, loaded.scenario.registry.plugins) if drawable else None,
    )
    return Checked(withhold(run), found.stopped is Stop.INTERRUPT)


def with_bounds(loaded: Loaded, **changes: Any) -> Loaded:
    return evolve(loaded, scenario=evolve(loaded.scenario, bounds=evolve(loaded.scenario.bounds, **changes)))


def unsearched(loaded: Loaded, reason: str, seconds: float = 0.0) -> Run:
    """A run that names its bounds and its properties, all of them inconclusive for this reason."""
    properties = properties_for(loaded.scenario, loaded.expect_violated)
    results = tuple(_result(each, loaded, Verdict.INCONCLUSIVE, reason) for each in properties)
    return evolve(_blank_run(loaded, seconds), properties=results)


def _blank_run(loaded: Loaded, seconds: float = 0.0) -> Run:
    return Run(
        scenario=loaded.name,
        variant=loaded.variant,
        description=loaded.description,
        source=loaded.source,
        file=loaded.file,
        karpenter=loaded.karpenter,
        behaviors=loaded.switches,
        plugins=loaded.plugins,
        bounds=_bounds(loaded.scenario.bounds),
        ignored=loaded.unmodelled,
        complete=False,
        stats=result.Stats(states=0, transitions=0, seconds=seconds, departures=None),
        properties=(),
        outcomes=(),
        input=loaded.portable,
    )


def _bounds(bounds: Bounds) -> result.RunBounds:
    faults = tuple(
        result.FaultBound(name=each.name, times=each.times, where=dict(each.where)) for each in bounds.faults
    )
    return result.RunBounds(
        pauses=bounds.pauses,
        stale_reads=bounds.stale_reads,
        lag=bounds.lag,
        early_timers=bounds.early_timers,
        faults=faults,
        total=bounds.total,
        reorderings=bounds.reorderings,
    )


def _judge(
    judge: Property, loaded: Loaded, assembled: Assembled, runtime: Runtime[Setup], found: engine.Exploration[State]
) -> PropertyResult:
    name, origins = judge.check.id, loaded.origins
    finding = found.findings[name]
    judged = evolve(
        _result(judge, loaded, *_verdict(judge, loaded, found)),
        exercised=finding.trace is not None or name in found.exercised,
        inevitable=finding.inevitable,
    )
    if finding.trace is None:
        return judged
    breach, trace = tell(runtime, finding.trace, judge, assembled.labels, origins.locate)
    place = place_of(breach, trace, origins) or judged.place
    return evolve(judged, object=breach.object, message=breach.message, trace=trace, place=place)


def _result(judge: Property, loaded: Loaded, verdict: Verdict, doubt: str | None) -> PropertyResult:
    name = judge.check.id
    expects_violation = name in loaded.expect_violated
    return PropertyResult(
        name=name,
        property=judge.name,
        verdict=verdict,
        expected=Verdict.VIOLATED if expects_violation else Verdict.HOLDS,
        exercised=False,
        message=doubt,
        statement=judge.statement,
        place=loaded.origins.locate(SCENARIO, f"expect.{name}" if expects_violation and not doubt else ""),
    )


def _verdict(judge: Property, loaded: Loaded, found: engine.Exploration[State]) -> tuple[Verdict, str | None]:
    """Decide a property, and say why if it is inconclusive. "Holds" needs a proof, and then no doubt about it."""
    finding = found.findings[judge.check.id]
    if finding.trace is not None:
        return Verdict.VIOLATED, None
    if found.runs is None and not judge.needs_search(loaded.scenario):
        doubt = None
    elif finding.verdict is engine.Conclusion.HOLDS:
        doubt = _unplayed_event(loaded, found)
    else:
        doubt = _why_unfinished(found)
    return Verdict.HOLDS if doubt is None else Verdict.INCONCLUSIVE, doubt


def _why_unfinished(found: engine.Exploration[State]) -> str:
    if found.stopped is Stop.GROWTH:
        return "One launch leads to another and nodes pile up, so not every run can be searched"
    if found.stopped is not None:
        searched = {
            None: "the runs with no pause, stale read or fault were not all searched",
            0: "no run without a pause, stale read or fault breaks it",
            1: "no run with up to 1 pause, stale read or fault breaks it",
        }
        so_far = searched.get(
            found.departures, f"no run with up to {found.departures} pauses, stale reads or faults breaks it"
        )
        if found.reorderings is not None:
            so_far += f"; of the runs with {reorderings_phrase(found.reorderings)}, none breaks it"
        return f"Stopped by {found.stopped}; {so_far}"
    timer, _ = cast("Actor", found.stopped_clock)
    return f"Time can stand still: quicker work can keep the {timer} timer from ever firing"


def _unplayed_event(loaded: Loaded, found: engine.Exploration[State]) -> str | None:
    for index, event in enumerate(loaded.scenario.events):
        if happened(index) not in found.exercised:
            return f"The cluster never settles, so the event that {event.text} never happens"
    return None
