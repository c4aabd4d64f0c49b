"""`explore` and `gate`, from the arguments to the exit code."""

import json
import multiprocessing
import os

import pytest

from dovetail.checking import jobs

VIOLATED = {"nodes-within-limit": "violated"}
RESERVED = {"behaviors": {"claimCreation": "reserved"}}
needs_fork = pytest.mark.skipif(multiprocessing.get_start_method() != "fork", reason="workers must inherit a patch")


def test_a_bundled_scenario_shows_its_counterexample(dovetail):
    code, out, err = dovetail("explore", "node-limit-batch")
    assert (code, err) == (0, "")
    assert out.startswith("node-limit-batch · Karpenter v1.9 · up to 1 pause, 1 stale read")
    assert "✗ nodes-within-limit" in out
    assert "No ordering avoids this" in out


@pytest.mark.parametrize("command", ["explore", "gate"])
@pytest.mark.parametrize(
    ("keys", "options", "code"),
    [
        ({}, [], 1),
        ({"expect": VIOLATED}, [], 0),
        ({}, ["--behavior", "claimCreation=reserved"], 0),
        ({"expect": VIOLATED, **RESERVED}, [], 1),
        (RESERVED, ["--max-states", "2"], 3),
        ({"expect": VIOLATED}, ["--max-states", "1"], 3),
        ({}, ["--karpenter", "v0.1"], 2),
        ({}, ["--behavior", "claimCreation=sometimes"], 2),
    ],
)
def test_exit_codes(dovetail, scenario, command, keys, options, code):
    assert dovetail(command, scenario(**keys), *options).code == code


def test_the_command_line_beats_the_variant(dovetail, scenario, tmp_path):
    types = tmp_path / "types.yaml"
    types.write_text("- {name: huge, cpu: 64, memory: 256Gi, price: 3}\n")
    path = scenario(variants={"newer": {"karpenter": "v1.11"}})
    options = ("--variant", "newer", "--karpenter", "v1.14", "--instance-types", types, "-o", "json")
    (run,) = json.loads(dovetail("explore", path, *options).out)["runs"]
    assert (run["variant"], run["karpenter"]) == ("newer", "v1.14")
    assert {node["instanceType"] for outcome in run["outcomes"] for node in outcome["nodes"]} == {"huge"}


def test_warnings_leave_standard_output_to_the_json(dovetail, scenario):
    claims = {"spec": {"template": {"spec": {"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]}}}}
    _, out, err = dovetail("explore", scenario(patches={"Deployment/web": claims}), "-o", "json")
    (ignored,) = json.loads(out)["runs"][0]["ignored"]
    assert err.startswith("warning:")
    assert f"{ignored['file']}:{ignored['line']}" in err


def test_the_gate_reports_the_same_with_any_number_of_workers(dovetail, scenario, tmp_path):
    scenario("first", variants={"fixed": RESERVED, "known": {"expect": VIOLATED}})
    scenario("second", **RESERVED)
    reports = []
    for workers in (1, 3):
        code, out, _ = dovetail("gate", tmp_path, "--workers", workers, "-o", "json")
        assert code == 1
        reports.append([run | {"stats": run["stats"] | {"seconds": 0}} for run in json.loads(out)["runs"]])
    assert reports[0] == reports[1]
    names = [(run["scenario"], run["variant"]) for run in reports[0]]
    assert names == [("first", None), ("first", "fixed"), ("first", "known"), ("second", None)]


def fail(*_, **__):
    raise ZeroDivisionError("oops")


def test_all_bad_input_is_reported_once_and_before_any_search(dovetail, scenario, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "check", fail)
    scenario("fine")
    scenario("misspelt", bound={}, variants={"one": {}, "two": {}})
    scenario("variant", variants={"one": {"check": ["nodes-within-limits"]}})
    code, out, err = dovetail("gate", tmp_path, "-o", f"json={tmp_path}/missing/report.json")
    assert (code, out, err.count("error:")) == (2, "", 3)
    assert all(part in err for part in ("misspelt.yaml:", "`bounds`", "variant.yaml:", "`nodes-within-limit`"))


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=needs_fork)])
def test_a_defect_is_exit_4_and_leaves_an_earlier_report_whole(dovetail, scenario, tmp_path, monkeypatch, workers):
    monkeypatch.setattr(jobs, "check", fail)
    report = tmp_path / "report.json"
    report.write_text("earlier")
    arguments = ("gate", scenario(variants={"other": {}}), "--workers", workers, "-o", f"json={report}")
    code, out, err = dovetail(*arguments)
    assert (code, out, report.read_text()) == (4, "", "earlier")
    assert err.startswith("error: a defect in dovetail, while checking batch")
    assert "ZeroDivisionError: oops" in err
    assert "Traceback" not in err

    monkeypatch.setenv("DOVETAIL_TRACEBACK", "1")
    assert "in fail" in dovetail(*arguments).err


@needs_fork
def test_a_worker_that_dies_is_exit_4(dovetail, scenario, monkeypatch):
    monkeypatch.setattr(jobs, "check", lambda *_, **__: os._exit(9))
    code, _, err = dovetail("gate", scenario(variants={"other": {}}), "--workers", 2)
    assert code == 4
    assert "a worker process died" in err


def test_every_hint_names_something_that_can_be_explained(dovetail, scenario):
    path = scenario(
        invariants=[{"name": "no-claims", "expression": "claims.size() == 0"}],
        check=["no-claims", "nodes-within-limit"],
    )
    out = dovetail("explore", path).out
    hints = [line.split()[2:] for line in out.splitlines() if "help: dovetail explain" in line]
    assert {dovetail(*each).code for each in hints} == {0}
    assert "no-claims is one of the scenario's own invariants" in out
