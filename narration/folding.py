"""Chooses the steps that a reader need not see.

A trace is already a shortest one, so each step is needed to get to the violation. But many only carry time forward: a
node comes up or drains, just as it always does. Those start out folded. Here the ones that matter after all are opened.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from attrs import evolve

from dovetail.narration.charts import rises_towards_bound
from dovetail.reports.result import Trace


def unfold_what_matters(trace: Trace, breaking: Iterable[int], cut_short: Iterable[int]) -> Trace:
    """Open departures, faults, what moves a metric or uses up a bound, and the causes that open steps depend on.

    `breaking` are the lines of the step that breaks the property, and `cut_short` the last lines of reconciles that
    were paused or killed.
    """
    steps = trace.steps
    shown = {at for at, step in enumerate(steps) if not step.folded or step.departure or step.fault or step.metrics}
    shown.update(breaking, cut_short, *map(rises_towards_bound, trace.charts))
    if len(shown) < len(steps):
        shown.update(_decisive_causes(trace, sorted(shown)))
    # A fold takes a line of its own, so folding one line alone saves nothing.
    shown.update([at for at in range(1, len(steps) - 1) if at - 1 in shown and at + 1 in shown])
    return evolve(trace, steps=tuple(evolve(step, folded=at not in shown) for at, step in enumerate(steps)))


def _decisive_causes(trace: Trace, shown: Iterable[int]) -> Iterator[int]:
    """The writes that a step missed while it was paused, and the last that it read of each object in its reason."""
    graph, steps = trace.graph(), trace.steps
    for index in shown:
        causes = sorted(graph.predecessors(index))
        if any(each.source == "pause" for each in steps[index].beliefs):
            yield from (each for each in causes if graph.edges[each, index]["missed"])
        latest = {write.name: each for each in causes for write in steps[each].writes[:1]}
        cited = (each.name for each in steps[index].mentions if each.part == "detail")
        yield from (latest[name] for name in cited if name in latest)
