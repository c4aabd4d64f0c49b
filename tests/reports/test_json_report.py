import json

from dovetail.reports.json_report import render_json
from dovetail.reports.result import Departure, Gauge, SettledCluster, SettledNode, Trace, TraceStep
from tests.reports.samples import report_of, run_of, violated


def test_the_report_has_the_keys_that_users_rely_on():
    late = TraceStep(
        actor="queue",
        summary="deletes a",
        departure=Departure(kind="staleRead", summary="b is not yet seen"),
        metrics=(Gauge(name="terminating", pool="default", value=1),),
    )
    result = violated(object="NodePool/default", trace=Trace(steps=(TraceStep(actor="a", summary="b"), late), loop=1))
    outcome = SettledCluster(nodes=(SettledNode(pool="p", instance_type="m", zone="a", pods=("Pod/db",)),), pending=())
    report = json.loads(render_json(report_of(run_of(result, outcomes=(outcome,), behaviors={"soft_key": True}))))

    assert report["format"] == 1
    (run,) = report["runs"]
    assert run["bounds"] == {
        "pauses": 1,
        "staleReads": 1,
        "lag": 2,
        "earlyTimers": 0,
        "faults": [],
        "total": 2,
        "reorderings": None,
    }
    assert run["stats"] == {
        "states": 1867,
        "transitions": 6120,
        "seconds": 0.3,
        "departures": 2,
        "reorderings": None,
        "runs": None,
    }
    assert run["behaviors"] == {"soft_key": True}
    assert run["outcomes"] == [
        {"nodes": [{"pool": "p", "instanceType": "m", "zone": "a", "pods": ["Pod/db"]}], "pending": []}
    ]
    (found,) = run["properties"]
    assert (found["verdict"], found["expected"], found["inevitable"]) == ("violated", "holds", True)
    assert (found["trace"]["loop"], found["trace"]["deadEnd"]) == (1, False)
    plain, departing = found["trace"]["steps"]
    assert (plain["departure"], plain["departureSummary"]) == (None, None)
    assert departing == {
        "blockers": [],
        "causes": [],
        "mentions": [],
        "role": None,
        "actor": "queue",
        "summary": "deletes a",
        "detail": None,
        "departure": "staleRead",
        "departureSummary": "b is not yet seen",
        "folded": False,
        "metrics": [{"name": "terminating", "pool": "default", "value": 1}],
        "process": None,
        "fault": None,
        "writes": [],
        "beliefs": [],
        "changed": [],
    }


def test_any_text_survives_in_plain_ascii():
    name = "節\x1b\udcff"
    text = render_json(report_of(run_of(scenario=name)))
    assert text.isascii()
    assert json.loads(text)["runs"][0]["scenario"] == name
