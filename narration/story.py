"""Builds the trace of a counterexample."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

from attrs import evolve

from dovetail.controllers.objects.kinds import ApiKind, Setup, View
from dovetail.controllers.objects.registry import built_in
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.monitors import Attempt, Breach
from dovetail.explorer.runtime.names import GENERATED
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search import replay
from dovetail.explorer.search.replay import Ending
from dovetail.explorer.search.system import Step
from dovetail.narration.charts import own_chart, pool_charts
from dovetail.narration.figures import figures
from dovetail.narration.folding import unfold_what_matters
from dovetail.narration.inaction import Locate, blockers_of, idle_steps
from dovetail.narration.moves import Labels, moves_of
from dovetail.narration.picture import Picture, redrawn
from dovetail.narration.readings import Query, figures_read, queries_of
from dovetail.narration.steps import TraceLine
from dovetail.narration.teller import Teller
from dovetail.properties.base import Liveness, Property
from dovetail.reports.moves import Move
from dovetail.reports.result import Chart, Trace, TraceStep


def tell(
    runtime: Runtime[Setup],
    run: replay.Counterexample[State],
    judge: Property,
    starting_nodes: Mapping[str, str],
    locate: Locate = lambda *_: None,
) -> tuple[Breach, Trace]:
    """What a run breaks, in the reader's names, and its trace."""
    initial = runtime.truth(run.initial)
    found = _breach(runtime, run, judge)
    # A pool's own charts show the property of one of its fields.
    has_figures = any(figures(judge, initial, "")) or (found.field and found.object.startswith("NodePool/"))
    queries = [] if has_figures else queries_of(judge, runtime, run)
    teller = Teller(runtime, run.initial, starting_nodes, _kinds_involved(initial, run, queries))
    start = teller.picture(initial)
    lead = teller.tell(run.steps[: run.loop])
    # The verdict speaks of the state in which a cycle starts, so it takes the names of that moment.
    breach = evolve(found, object=teller.names(found.object), message=teller.names(found.message))
    turn = teller.tell(_one_turn(runtime, run.steps[run.loop :])) if run.loop is not None else []
    indexes = list(teller.indexes)
    if run.ending is Ending.DEADLOCK:
        turn = teller.tell(idle_steps(runtime, run.final), idle=True)
        for line in turn:
            line.step = evolve(line.step, blockers=blockers_of(line.phrase.detail, teller.names, locate))
    lines = teller.lines
    moments = [(initial, start), *((line.truth, line.picture) for line in lines)]
    moves = moves_of(run, Labels.at_start(initial, starting_nodes))
    trace = Trace(
        steps=tuple(_with_changes(start, lines)),
        loop=len(lead) if turn else None,
        dead_end=run.ending is Ending.DEADLOCK,
        start=tuple(start.values()),
        charts=tuple(_charts(judge, found.object, breach.object, queries, moments, teller)),
        moves=tuple(_pointing_at_lines(moves, indexes, run.loop or 0)),
    )
    breaking = indexes[-1] if indexes and run.ending in (Ending.BROKEN_STATE, Ending.BROKEN_STEP) else []
    return breach, unfold_what_matters(trace, breaking, _cut_short(trace.steps, indexes))


def tell_run(
    runtime: Runtime[Setup], steps: Sequence[Step[State]], starting_nodes: Mapping[str, str]
) -> tuple[Trace, list[int]]:
    """The trace of a run that no property judges, and for each step the last line that tells of it."""
    (initial,) = runtime.initial()
    run, truth = replay.Counterexample(initial, tuple(steps), Ending.BROKEN_STEP), runtime.truth(initial)
    teller = Teller(runtime, initial, starting_nodes, _kinds_involved(truth, run, ()))
    start = teller.picture(truth)
    opened = (evolve(each, folded=False) for each in _with_changes(start, teller.tell(steps)))
    trace = Trace(steps=tuple(opened), start=tuple(start.values()))
    return trace, list(accumulate((max(own, default=0) for own in teller.indexes), max))


def tell_last(
    runtime: Runtime[Setup], initial: State, steps: Sequence[Step[State]], starting_nodes: Mapping[str, str]
) -> tuple[TraceStep, ...]:
    """The lines of a run's last step. The steps before it give its objects their names."""
    teller = Teller(runtime, initial, starting_nodes)
    teller.tell(steps[:-1])
    return tuple(evolve(line.step, causes=()) for line in teller.tell(steps[-1:]))


def _with_changes(picture: Picture, lines: Sequence[TraceLine]) -> Iterator[TraceStep]:
    """Each line's step, with what it changes in the picture of the cluster."""
    for line in lines:
        yield evolve(line.step, changed=tuple(redrawn(picture, line.picture)))
        picture = line.picture


def _kinds_involved(initial: View, run: replay.Counterexample[State], queries: Sequence[Query]) -> set[Kind[Any]]:
    """Those that the run writes, that the property reads, or that a plug-in declares."""
    written = {each.write.kind for step in run.steps for each in step.label.entries if isinstance(each, Attempt)}
    declared = set(initial.config.scenario.registry.all(ApiKind)) - set(built_in().all(ApiKind))
    return {*written, *declared, *(each.kind for each in queries)}


def _charts(
    judge: Property,
    at_fault: str,
    label: str,
    queries: Sequence[Query],
    moments: Sequence[tuple[View, Picture]],
    teller: Teller,
) -> Iterator[Chart]:
    """The property's own chart, and then the pools'. `label` is the reader's name for the object `at_fault`."""
    kind, _, name = at_fault.partition("/")
    truths = [truth for truth, _ in moments]

    def subject(picture: Picture) -> str:
        if kind not in ("Node", "NodeClaim"):
            return at_fault
        # Earlier or later in the run, the model may give the name to another node.
        return name if not GENERATED.fullmatch(name) or ("Node", label.partition("/")[2]) in picture else ""

    by_moment = (figures(judge, truth, subject(picture)) for truth, picture in moments)
    if lines := [*zip(*by_moment, strict=True), *figures_read(queries, at_fault, truths)]:
        chart = own_chart(f"What {judge.check.id} is about", lines)
        yield evolve(chart, series=tuple(evolve(each, name=teller.names(each.name)) for each in chart.series))
    yield from pool_charts(truths, teller.disrupted, judge.check.count, name if kind == "NodePool" else "")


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
