"""Putting the model's values as the plain data of reports, which know nothing of the model."""

from __future__ import annotations

import inspect
from collections.abc import Iterable

from attrs import asdict

from dovetail.explorer.runtime.bounds import Bounds
from dovetail.narration.charts import Chart
from dovetail.narration.outcomes import Settled
from dovetail.narration.picture import Picture, redrawn
from dovetail.narration.sentence import Sentence, Written
from dovetail.narration.story import Story
from dovetail.properties.base import Property
from dovetail.reports import result
from dovetail.scenarios.loaded import Unmodelled


def plain_trace(story: Story) -> result.Trace:
    pictures = [story.start, *(each.picture for each in story.sentences)]
    return result.Trace(
        steps=tuple(map(_step, story.sentences, pictures)),
        loop=story.loop,
        dead_end=story.dead_end,
        start=tuple(result.ClusterObject(**shape._asdict()) for shape in story.start.values()),
        charts=tuple(map(_chart, story.charts)),
    )


def _step(sentence: Sentence, before: Picture) -> result.TraceStep:
    return result.TraceStep(
        actor=sentence.actor,
        summary=sentence.summary,
        detail=sentence.detail,
        departure=_departure(sentence),
        folded=sentence.folded,
        metrics=tuple(result.Gauge(name=name, pool=pool, value=n) for (name, pool), n in sentence.metrics.items()),
        process=sentence.process,
        fault=sentence.fault,
        writes=tuple(map(_write, sentence.writes)),
        beliefs=tuple(result.Belief(**belief._asdict()) for belief in sentence.beliefs),
        changed=tuple(result.ClusterObject(**shape._asdict()) for shape in redrawn(before, sentence.picture)),
    )


def bare_step(sentence: Sentence) -> result.TraceStep:
    """Only its words, for a step that is told outside any trace."""
    return result.TraceStep(
        actor=sentence.actor, summary=sentence.summary, detail=sentence.detail, departure=_departure(sentence)
    )


def _departure(sentence: Sentence) -> result.Departure | None:
    departure = sentence.departure
    return result.Departure(kind=departure[0], summary=departure[1]) if departure else None


def _write(written: Written) -> result.Write:
    fields = tuple(result.FieldChange(**each._asdict()) for each in written.fields)
    return result.Write(**{**written._asdict(), "fields": fields})


def _chart(chart: Chart) -> result.Chart:
    series = tuple(result.Series(**each._asdict()) for each in chart.series)
    return result.Chart(title=chart.title, pool=chart.pool, series=series)


def statement_of(judge: Property) -> str | None:
    return " ".join((inspect.getdoc(judge) or "").partition("\n\n")[0].replace("`", "").split()) or None


def plain_outcome(settled: Settled) -> result.Outcome:
    nodes, pending = settled
    return result.Outcome(
        nodes=tuple(
            result.SettledNode(pool=pool or None, instance_type=kind, zone=zone, pods=pods)
            for pool, kind, zone, pods in nodes
        ),
        pending=pending,
    )


def plain_ignored(unmodelled: Iterable[Unmodelled]) -> tuple[result.Ignored, ...]:
    return tuple(result.Ignored(**asdict(each)) for each in unmodelled)


def plain_bounds(bounds: Bounds) -> result.RunBounds:
    return result.RunBounds(
        pauses=bounds.pauses,
        stale_reads=bounds.stale_reads,
        lag=bounds.lag,
        early_timers=bounds.early_timers,
        faults=tuple(result.FaultBound(name=f.name, times=f.times, where=dict(f.where)) for f in bounds.faults),
        total=bounds.total,
    )
