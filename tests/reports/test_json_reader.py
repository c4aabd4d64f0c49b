import json

import pytest

from dovetail.reports.comparison import Axis, ComparedRun, Comparison, ComparisonTable, Impact, VerdictChange
from dovetail.reports.findings import Audit, Finding, Reduction, Severity, Undecided
from dovetail.reports.fixes import Fix, FixSearch
from dovetail.reports.json_reader import ReportError, read_report
from dovetail.reports.json_report import render_json
from dovetail.reports.report import Report
from dovetail.reports.result import (
    Departure,
    FaultBound,
    Gauge,
    Ignored,
    RunBounds,
    SettledCluster,
    SettledNode,
    Trace,
    TraceStep,
)
from tests.reports.samples import holding, inconclusive, run_of, violated

IGNORED = Ignored(file="a.yaml", line=3, object="Pod/db", field="spec.volumes", message="not modelled")
LATE = TraceStep(
    actor="queue",
    summary="deletes 節\x1b\udcff",
    departure=Departure(kind="staleRead", summary="b is not yet seen"),
    metrics=(Gauge(name="terminating", pool="default", value=1),),
)
RUN = run_of(
    violated(trace=Trace(steps=(TraceStep(actor="a", summary="b", folded=True), LATE), loop=1)),
    holding(),
    inconclusive(),
    behaviors={"softLimits": True, "claimCreation": "serial"},
    bounds=RunBounds(
        pauses=None,
        stale_reads=0,
        lag=2,
        early_timers=0,
        faults=(FaultBound(name="noCapacity", times=None, where={"zone": "a"}),),
        total=2,
    ),
    ignored=(IGNORED,),
    outcomes=(
        SettledCluster(nodes=(SettledNode(pool=None, instance_type="m", zone="a", pods=("Pod/db",)),), pending=()),
    ),
)
FINDING = Finding(
    property="nodes-within-limit",
    severity=Severity.WARNING,
    object="NodePool/default",
    file="pool.yaml",
    line=7,
    field="spec.limits.nodes",
    message="overrun",
    help="limit cpu",
    scenario="batch",
    accepted="known",
)
AUDIT = Audit(
    karpenter="v1.9",
    findings=(FINDING,),
    doubts=(Undecided(object=None, file=None, line=None, message="no pool", help="add one"),),
    runs=(RUN,),
    reductions=(Reduction(pool="NodePool/default", changes=("3 of 50",)),),
    departures=1,
    seconds=1.5,
    skipped={"Secret": 2},
    ignored=(IGNORED,),
    fail_on=Severity.WARNING,
)
TABLE = ComparisonTable(
    title="batch",
    columns=(ComparedRun(label="with", run=1),),
    changes=(VerdictChange(property="p", effect=Impact.MENDS),),
)
COMPARED = Report(runs=(RUN, RUN), comparison=Comparison(by=Axis.BEHAVIOR, tables=(TABLE,), behaviors={"a": True}))
FIXED = Report(runs=(RUN, RUN), fix=FixSearch(violations=("p",), fixes=(Fix(behaviors={"a": "b"}, run=1),), tried=3))
SAVED = render_json(Report.of_audit(AUDIT))


def refusal(text):
    with pytest.raises(ReportError) as caught:
        read_report(text)
    return caught.value.message


@pytest.mark.parametrize("report", [Report(runs=()), Report(runs=(RUN, RUN)), Report.of_audit(AUDIT), COMPARED, FIXED])
def test_a_report_comes_back_whole(report):
    text = render_json(report)
    assert read_report(text) == report
    assert render_json(read_report(text)) == text


def test_keys_from_a_later_release_are_passed_over():
    def widen(record):
        return record | {"addedLater": [{}]} if {"format", "actor", "scenario", "verdict"} & set(record) else record

    assert read_report(json.dumps(json.loads(SAVED, object_hook=widen))) == Report.of_audit(AUDIT)


def test_a_report_cut_anywhere_is_called_truncated():
    assert {refusal(SAVED[:end]) for end in range(1, len(SAVED) - 1)} == {
        "the report is truncated: it ends in the middle"
    }


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" \n", "the report is empty"),
        ("kind: Scenario", "this is not a JSON report"),
        ("[]", "it has no `format`"),
        ('{"format": 2, "runs": "whatever"}', "has format 2, and this release reads none newer than 1"),
        ('{"format": 0, "runs": []}', "format must be at least 1"),
        ('{"format": true, "runs": []}', "format must be a whole number"),
        ('{"format": 1}', "runs is missing"),
        ('{"format": 1 "runs": []}', "not valid JSON: expecting ',' delimiter"),
        (render_json(COMPARED).replace('"run": 1', '"run": 2'), "comparison refers to a run that is not there"),
        (render_json(FIXED).replace('"run": 1', '"run": -1'), "fix refers to a run that is not there"),
        (SAVED + SAVED, "not valid JSON: extra data"),
        ('{"runs": ' + "[" * 100_000, "too deep"),
        (SAVED.replace('"seconds": 0.3', '"seconds": NaN'), "runs[0].stats.seconds must be a number"),
        (SAVED.replace('"loop": 1', '"loop": 2'), "runs[0].properties[0].trace.loop is not the index of a step"),
        (SAVED.replace('"violated"', '"broken"'), "verdict must be one of holds, violated, inconclusive"),
        (SAVED.replace('"line": 7', '"line": "7"'), "findings[0].line must be a whole number"),
        (SAVED.replace('"actor"', '"who"'), "steps[0].actor is missing"),
    ],
    ids=lambda each: each[:30],
)
def test_what_cannot_be_read_is_refused_with_the_reason(text, reason):
    assert reason in refusal(text)
