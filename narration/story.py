"""Builds the trace of a counterexample."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from attrs import evolve

from dovetail.controllers.objects.kinds import Setup
from dovetail.explorer.runtime.monitors import Breach
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search import replay
from dovetail.explorer.search.replay import Ending
from dovetail.explorer.search.system import Step
from dovetail.narration.charts import charts_of
from dovetail.narration.folding import unfold_what_matters
from dovetail.narration.inaction import Locate, blockers_of, idle_steps
from dovetail.narration.moves import Labels, moves_of
from dovetail.narration.picture import picture_of, redrawn
from dovetail.narration.teller import Teller
from dovetail.properties.base import Liveness, Property
from dovetail.reports.moves import Move
from dovetail.reports.result import Trace, TraceStep


def tell(
    runtime: Runtime[Setup],
    run: replay.Counterexample[State],
    judge: Property,
    starting_nodes: Mapping[str, str],
    locate: Locate = lambda *_: None,
) -> tuple[Breach, Trace]:
    """What a run breaks, in the reader's names, and its trace."""
    initial = runtime.truth(run.initial)
    teller = Teller(runtime, run.initial, starting_nodes)
    start = picture_of(initial, teller.names)
    lead = teller.tell(run.steps[: run.loop])
    # The verdict speaks of the state in which a cycle starts, so it takes the names of that moment.
    breach = _breach(runtime, run, judge)
    breach = evolve(breach, object=teller.names(breach.object), message=teller.names(breach.message))
    turn = teller.tell(_one_turn(runtime, run.steps[run.loop :])) if run.loop is not None else []
    indexes = list(teller.indexes)
    if run.ending is Ending.DEADLOCK:
        turn = teller.tell(idle_steps(runtime, run.final), idle=True)
        for line in turn:
            line.step = evolve(line.step, blockers=blockers_of(line.phrase.detail, teller.names, locate))
    lines = teller.lines
    pictures = pairwise([start, *(line.picture for line in lines)])
    moves = moves_of(run, Labels.at_start(initial, starting_nodes))
    trace = Trace(
        steps=tuple(evolve(line.step, changed=tuple(redrawn(*next(pictures)))) for line in lines),
        loop=len(lead) if turn else None,
        dead_end=run.ending is Ending.DEADLOCK,
        start=tuple(start.values()),
        charts=charts_of([initial, *(line.truth for line in lines)], teller.disrupted, judge.check.count),
        moves=tuple(_pointing_at_lines(moves, indexes, run.loop or 0)),
    )
    breaking = indexes[-1] if indexes and run.ending in (Ending.BROKEN_STATE, Ending.BROKEN_STEP) else []
    return breach, unfold_what_matters(trace, breaking, _cut_short(trace.steps, indexes))


def tell_last(
    runtime: Runtime[Setup], initial: State, steps: Sequence[Step[State]], starting_nodes: Mapping[str, str]
) -> tuple[TraceStep, ...]:
    """The lines of a run's last step. The steps before it give its objects their names."""
    teller = Teller(runtime, initial, starting_nodes)
    teller.tell(steps[:-1])
    return tuple(evolve(line.step, causes=()) for line in teller.tell(steps[-1:]))


def _pointing_at_lines(moves: Iterator[Move], indexes: Sequence[Sequence[int]], loop: int) -> Iterator[Move]:
    """A move with no line of its own leads up to the next line. Later turns of a cycle point at the first turn."""
    last = max((line for own in indexes for line in own), default=0)
    for at, move in enumerate(moves):
        first_turn = at if at < len(indexes) else loop + (at - loop) % (len(indexes) - loop)
        yield evolve(move, step=next((own[0] for own in indexes[first_turn:] if own), last))


def _cut_short(steps: Sequence[TraceStep], indexes: Sequence[Sequence[int]]) -> Iterator[int]:
    """The lines that a pause or a restart follows within one reconcile."""
    for done, cut in (pair for own in indexes for pair in pairwise(own)):
        if (departure := steps[cut].departure) and departure.kind in ("pause", "restart"):
            yield done


def _one_turn(runtime: Runtime[Setup], cycle: Sequence[Step[State]]) -> Sequence[Step[State]]:
    """A true cycle may go round several times before every generated name is back in its place. Once is enough."""
    turns = [(step.label.actor[0], runtime.shape(step.target)) for step in cycle]
    period = next(size for size in range(1, len(cycle) + 1) if turns == turns[size:] + turns[:size])
    return cycle[:period]


def _breach(runtime: Runtime[Setup], run: replay.Counterexample[State], judge: Property) -> Breach:
    if run.ending in (Ending.DEADLOCK, Ending.LASSO):
        assert isinstance(judge, Liveness)
        return judge.blame(runtime.truth(run.final), run.obligation.subject if run.obligation else None)
    found = runtime.inspect(run.final) if run.ending is Ending.BROKEN_STATE else run.steps[-1].label.entries
    return next(each for each in found if isinstance(each, Breach) and each.property == judge.check.id)
