"""Checking one scenario: assemble its model, search it, and put what was found as plain data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

from attrs import evolve, frozen

from dovetail.checking.assembly.model import Assembled, assemble
from dovetail.checking.plain import plain_bounds, plain_ignored, plain_outcome, plain_trace, statement_of
from dovetail.checking.replay.moves import Labels, moves_of
from dovetail.checking.withholding import withhold
from dovetail.controllers.objects.kinds import Setup
from dovetail.controllers.world.script import happened
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.model import Shortcuts
from dovetail.explorer.runtime.simulation import simulate
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search import engine
from dovetail.explorer.search.caps import Caps, Progress, Stop
from dovetail.narration.outcomes import settled_clusters
from dovetail.narration.story import tell
from dovetail.narration.teller import speaker
from dovetail.properties.base import Property
from dovetail.properties.catalog import properties_for
from dovetail.reports import result
from dovetail.reports.result import PropertyResult, Run, Verdict
from dovetail.scenarios.loaded import Loaded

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
    properties = properties_for(loaded.scenario, loaded.expect_violated)
    assembled = assemble(loaded.scenario, properties)
    model, names = assembled.model, [each.check.id for each in properties]
    needs_no_search = (
        bool(properties) and seeds is None and not any(each.needs_search(loaded.scenario) for each in properties)
    )
    if needs_no_search:
        caps = caps or Caps()
        caps = evolve(caps, states=min(caps.states or _STATES_FOR_OUTCOMES, _STATES_FOR_OUTCOMES))
    if seeds is None:
        runtime = Runtime(model, shortcuts)
        found = engine.explore(runtime, names, caps=caps, progress=progress)
    else:
        runtime = Runtime(evolve(model, config=evolve(model.config, samples=True)), shortcuts)
        found = simulate(runtime, names, seeds=seeds, caps=caps, progress=progress)
    outcomes = settled_clusters(map(runtime.truth, found.dead_ends))[:MOST_OUTCOMES]
    run = Run(
        scenario=loaded.name,
        variant=loaded.variant,
        description=loaded.description,
        source=loaded.source,
        file=loaded.file,
        karpenter=loaded.karpenter,
        behaviors=loaded.switches,
        bounds=plain_bounds(loaded.scenario.bounds),
        ignored=plain_ignored(loaded.unmodelled),
        complete=found.stopped is None or needs_no_search,
        stats=result.Stats(
            states=found.states,
            transitions=found.transitions,
            seconds=found.seconds,
            departures=found.departures,
            runs=found.runs,
        ),
        properties=tuple(_judge(each, loaded, assembled, runtime, found) for each in properties),
        outcomes=tuple(map(plain_outcome, outcomes)),
        actors=tuple(sorted({speaker(name) for name in _exercised(found, "actor ")})),
        faults_struck=tuple(_exercised(found, "fault ")),
        input=loaded.portable,
    )
    return Checked(withhold(run), found.stopped is Stop.INTERRUPT)


def _exercised(found: engine.Exploration[State], prefix: str) -> list[str]:
    return sorted(name.removeprefix(prefix) for name in found.exercised if name.startswith(prefix))


def _judge(
    judge: Property, loaded: Loaded, assembled: Assembled, runtime: Runtime[Setup], found: engine.Exploration[State]
) -> PropertyResult:
    name = judge.check.id
    finding = found.findings[name]
    story = trace = None
    if finding.trace:
        story = tell(runtime, finding.trace, judge, assembled.labels)
        labels = Labels.at_start(runtime.truth(finding.trace.initial), assembled.labels)
        trace = evolve(plain_trace(story), moves=moves_of(finding.trace, labels, story))
    doubt = (
        _doubt(loaded, found)
        if story is None and (found.runs is not None or judge.needs_search(loaded.scenario))
        else None
    )
    return PropertyResult(
        name=name,
        property=judge.name,
        verdict=Verdict.VIOLATED if story else Verdict.INCONCLUSIVE if doubt else Verdict.HOLDS,
        expected=Verdict.VIOLATED if name in loaded.expect_violated else Verdict.HOLDS,
        exercised=story is not None or name in found.exercised,
        inevitable=finding.inevitable,
        object=story.object if story else None,
        message=story.message if story else doubt,
        trace=trace,
        statement=statement_of(judge),
    )


def _doubt(loaded: Loaded, found: engine.Exploration[State]) -> str | None:
    """Why finding no violation does not show that there is none."""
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
        return f"Stopped by {found.stopped}; {so_far}"
    if found.stopped_clock is not None:
        timer, _ = cast("Actor", found.stopped_clock)
        return f"Time can stand still: quicker work can keep the {timer} timer from ever firing"
    for index, event in enumerate(loaded.scenario.events):
        if happened(index) not in found.exercised:
            return f"The cluster never settles, so the event that {event.text} never happens"
    return None
