"""Results built by hand, so that renderers can be tested without a search."""

from attrs import evolve

from dovetail.reports.report import Report
from dovetail.reports.result import Chart, PropertyResult, Run, RunBounds, Series, Stats, Trace, TraceStep, Verdict

BOUNDS = RunBounds(pauses=1, stale_reads=1, lag=2, early_timers=0, faults=(), total=2)
STEPS = (
    TraceStep(actor="kube-scheduler", summary="finds no node for web-1, web-2"),
    TraceStep(actor="provisioner", summary="creates NodeClaim default-1", detail="usage 0, limit 1"),
    TraceStep(actor="provisioner", summary="creates default-2", detail="default-1 has not launched"),
)


def holding(name="state-syncs", **changes):
    result = PropertyResult(name=name, property=name, verdict=Verdict.HOLDS, expected=Verdict.HOLDS, exercised=True)
    return evolve(result, **changes)


def violated(name="nodes-within-limit", **changes):
    message = "NodePool default has 2 nodes; its limit is 1"
    result = holding(name, verdict=Verdict.VIOLATED, inevitable=True, message=message, trace=Trace(steps=STEPS))
    return evolve(result, **changes)


def inconclusive(name="pods-scheduled", **changes):
    return holding(name, verdict=Verdict.INCONCLUSIVE, message="Stopped by the cap on time", **changes)


def run_of(*properties, **changes):
    run = Run(
        scenario="batch",
        variant=None,
        description=None,
        source=None,
        file="batch.yaml",
        karpenter="v1.9",
        behaviors={},
        bounds=BOUNDS,
        ignored=(),
        complete=True,
        stats=Stats(states=1867, transitions=6120, seconds=0.3, departures=2),
        properties=properties,
        outcomes=(),
    )
    return evolve(run, **changes)


def report_of(*runs, **changes):
    return Report(runs=runs, **changes)


def text_of(lines):
    return "".join(line.plain.rstrip() + "\n" for line in lines)


def with_a_chart(result):
    """The same steps, with a chart of the property's own."""
    series = Series(name="pods", role="true", values=(1,) * (len(result.trace.steps) + 1))
    return evolve(result, trace=evolve(result.trace, charts=(Chart(title="Pods", pool=None, series=(series,)),)))
