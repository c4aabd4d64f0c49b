"""The turning points of a long counterexample, chosen along its causal graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from attrs import astuple

from dovetail.reports.html.sequence import Row, SequenceChart
from dovetail.reports.result import Trace, TraceStep

if TYPE_CHECKING:
    from networkx import DiGraph

_SHORT = 8
"""A trace with fewer open steps is its own summary."""
_ENOUGH = 5
_MOST_REASONS = 3
_MOST_DIRECT = 2


def turning_points(trace: Trace, chart: SequenceChart) -> list[Row]:
    """The departures, the last mistaken step, the ending and what it went by, and then the ancestors that fit."""
    rows = [row for row in chart.rows if not row.step.folded]
    if len(rows) < _SHORT:
        return []
    import networkx as nx

    graph = trace.graph()
    ending = _ending(rows, chart.loop, dead_end=trace.dead_end)
    chosen = {row.number for row in (*_departures(rows), *ending, *_grounds(rows, ending, dead_end=trace.dead_end))}
    chosen.update(_mistake(rows, graph))
    # A report may have been saved without causes. Any earlier step could then be one.
    recorded = any(step.causes for step in trace.steps)
    ancestors = {each for at in chosen for each in (nx.ancestors(graph, at - 1) if recorded else range(at - 1))}
    earlier = [row for row in rows if row.number - 1 in ancestors]
    chosen.update(row.number for row in _introductions(rows, earlier, ending))
    for row in _causes(earlier):
        if len(chosen) < _ENOUGH:
            chosen.add(row.number)
    return [row for row in rows if row.number in chosen]


def ends_its_reconcile(chart: SequenceChart, row: Row) -> bool:
    """Whether all that comes after this step is its actor's own bookkeeping."""
    later = chart.rows[row.number :]
    return all(each.lane == row.lane and all(w.store == "memory" for w in each.step.writes) for each in later)


def _departures(rows: Sequence[Row]) -> Iterator[Row]:
    yield from (row for row in rows if row.step.departure)
    yield from _those(rows, lambda step: step.fault)[:1]
    # A pause or a restart means nothing without what came just before it.
    yield from (before for before, row in pairwise(rows) if (row.pauses and before.lane == row.lane) or _restarts(row))
    # A write that fails matters most where the one beside it succeeds.
    failed = (row for before, row in pairwise(rows) if before.step.departure and before.lane == row.lane)
    yield from _those([*failed], _makes_or_removes)


def _mistake(rows: Sequence[Row], graph: DiGraph[int]) -> Iterator[int]:
    """The numbers of the last step to go by a mistaken view and, after a pause, of the last write that it missed."""
    for misled in [row for row in rows if row.news and not row.step.departure][-1:]:
        yield misled.number
        if misled.news[0].source == "pause":
            edges = graph.in_edges(misled.number - 1, data="missed")
            yield from sorted(writer + 1 for writer, _, missed in edges if missed)[-1:]


def _ending(rows: Sequence[Row], loop: int, *, dead_end: bool) -> Sequence[Row]:
    turn = [row for row in rows if row.number > loop]
    if turn and dead_end:
        # The likeliest reasons come last.
        return turn[-_MOST_REASONS:]
    if turn:
        return _those(turn, _makes_or_removes)[:2] or _those(turn, _is_weighty)[-1:] or turn[-1:]
    last = (_those(rows, _is_weighty) or rows)[-1]
    # A reconcile may break the property with a delete, and only then say how it ends. Or it first says why.
    same_reconcile = [row for row in rows if row.lane == last.lane and row.number == last.number - 1]
    return [*_those(same_reconcile, lambda step: _makes_or_removes(step) or _gives_a_reason(step)), last]


def _grounds(rows: Sequence[Row], ending: Sequence[Row], *, dead_end: bool) -> Iterator[Row]:
    """The latest writes that the last reason went by, what those undid, and at a dead end its actor's last refusal."""
    for reason in _those(ending, _gives_a_reason)[-1:]:
        earlier = [row for row in rows if row.number < ending[0].number]
        read = [row for row in earlier if row.number - 1 in reason.step.causes and row.step.writes]
        for cause in read[-_MOST_DIRECT:]:
            yield cause
            yield from [row for row in earlier if row.number < cause.number and _undoes(cause.step, row.step)][-1:]
        if dead_end:
            yield from _those([row for row in earlier if row.lane == reason.lane], _gives_a_reason)[-1:]


def _introductions(rows: Sequence[Row], ancestors: Sequence[Row], ending: Sequence[Row]) -> Iterator[Row]:
    """The last decision, and the creation of the new nodes that the ending names. The rest assumes them."""
    yield from _those(ancestors, lambda step: step.role == "decision")[-1:]
    named = {each.name for row in ending for each in row.step.mentions}
    creations = {("create", "NodeClaim", name) for name in named}
    yield from _those(rows, lambda step: any((w.verb, w.kind, w.name) in creations for w in step.writes))[
        -_MOST_DIRECT:
    ]


def _causes(rows: Sequence[Row]) -> Iterator[Row]:
    """Events, the last timeout, and then launches and deletes, latest first."""
    yield from _those(rows, lambda step: step.role == "event")[-2:]
    yield from _those(rows, lambda step: step.role == "timeout")[-1:]
    yield from reversed(_those(rows, _makes_or_removes))


def _those(rows: Sequence[Row], test: Callable[[TraceStep], object]) -> list[Row]:
    return [row for row in rows if test(row.step)]


def _undoes(later: TraceStep, earlier: TraceStep) -> bool:
    made = {(write.kind, write.name, *astuple(each)) for write in earlier.writes for each in write.fields}
    changes = ((write, each) for write in later.writes for each in write.fields)
    return any((write.kind, write.name, each.field, each.after, each.before) in made for write, each in changes)


def _restarts(row: Row) -> bool:
    return row.step.departure is not None and row.step.departure.kind == "restart"


def _gives_a_reason(step: TraceStep) -> bool:
    return step.detail is not None and not step.writes and not step.departure


def _makes_or_removes(step: TraceStep) -> bool:
    return any(each.kind == "NodeClaim" and each.verb in ("create", "delete") for each in step.writes)


def _is_weighty(step: TraceStep) -> bool:
    """Not bookkeeping: it makes or removes a node, moves a pod, or is a decision that has a reason."""
    moves_a_pod = any(each.kind == "Pod" and each.verb in ("evict", "delete") for each in step.writes)
    launches = any((each.verb, each.kind) == ("create", "instance") for each in step.writes)
    only_decides = all(each.kind == "command" and each.verb == "patch" for each in step.writes)
    return _makes_or_removes(step) or launches or moves_a_pod or (only_decides and step.detail is not None)
