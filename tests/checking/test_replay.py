import io
import json
from functools import cache
from pathlib import Path

import pytest
import yaml
from attrs import evolve

from dovetail.checking.check import check
from dovetail.reports.findings import Audit, Finding, Severity
from dovetail.reports.formats import FORMATS
from dovetail.reports.json_reader import read_report
from dovetail.reports.json_report import render_json
from dovetail.reports.report import Report
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load, variants_of
from tests.support import pdb, pool, workload
from tests.tools.test_schemas import closed_validator, validator

FIRST_RELEASE = Path(__file__).with_name("saved") / "format-1.json"
QUICK = ("node-limit-batch", "empty-node-race", "volcano-gang", "launch-loop", "pipelined-partial-delete")
FAILING = [
    pytest.param(name, variant, marks=() if name in QUICK and variant is None else pytest.mark.thorough)
    for name in bundled()
    for variant in (None, *variants_of(name))
    if load(name, variant=variant).expect_violated
]


@cache
def run_of(name, variant=None):
    """The search ends once all its properties are violated, so this checks only those that will be."""
    loaded = load(name, variant=variant)
    checks = loaded.scenario.checks and tuple(
        each for each in loaded.scenario.checks if each.id in loaded.expect_violated
    )
    return check(evolve(loaded, scenario=evolve(loaded.scenario, checks=checks))).run


def saved(name, variant=None):
    return json.loads(render_json(Report(runs=(run_of(name, variant),))))


def trace_in(report):
    return next(each["trace"] for each in report["runs"][0]["properties"] if each["trace"])


def flat(text):
    return " ".join(text.split())


@pytest.fixture
def replay(dovetail, tmp_path):
    def run(report, *options):
        path = tmp_path / "report.json"
        path.write_text(report if isinstance(report, str) else json.dumps(report))
        return dovetail("replay", path, "--workers", 1, *options)

    return run


@pytest.mark.parametrize(("name", "variant"), FAILING)
def test_every_bundled_counterexample_survives_saving_and_replay(replay, name, variant):
    report = saved(name, variant)
    closed_validator().validate(report)
    result = replay(report, "-o", "json")
    assert result.code == 0
    closed_validator().validate(json.loads(result.out))
    (again,) = read_report(result.out).runs
    still_failing = {each.name for each in again.properties if each.replay and each.replay.status == "stillFails"}
    assert still_failing == load(name, variant=variant).expect_violated
    assert [evolve(each, replay=None) for each in again.properties] == list(run_of(name, variant).properties)


def test_a_report_needs_none_of_its_files(dovetail, scenario, tmp_path, monkeypatch):
    types = tmp_path / "types.yaml"
    types.write_text("- {name: odd, cpu: 5, memory: 8Gi, price: 1}")
    path = scenario(karpenter="v1.14")
    report = dovetail("explore", path, "--instance-types", types, "--karpenter", "v1.9", "-o", "json").out
    path.unlink()
    types.unlink()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(report.encode("utf-16"))))
    result = dovetail("replay", "-")
    assert result.code == 0
    assert "Karpenter v1.9" in result.out
    assert "nodes-within-limit still fails: NodePool default has 2 nodes; its limit is 1" in flat(result.out)


def test_a_fix_shows_where_the_trace_stops_fitting_and_what_happens_instead(replay):
    result = replay(saved("node-limit-batch"), "--karpenter", "v1.11", "--behavior", "countPlannedNodes=true")
    assert result.code == 1
    before, _, instead = flat(result.out).partition("Instead of steps 2 to 4:")
    assert "stopped fitting at step 2: provisioner does something else" in before
    assert "plans 2 nodes" in before
    assert "plans 1 node" in instead


def test_the_same_steps_may_no_longer_break_the_property(replay):
    result = replay(saved("pipelined-start-slot"), "--behavior", "releaseStartSlot=true")
    assert result.code == 1
    assert "no longer fails: every step still fits, and the property is kept" in flat(result.out)


def test_a_dead_end_must_still_be_one(replay):
    result = replay(saved("volcano-gang"), "--behavior", "volcanoNominations=settle")
    assert result.code == 1
    assert "no longer a dead end It goes on:" in flat(result.out)


def test_a_cycle_must_still_close(replay):
    report = saved("launch-loop")
    trace = trace_in(report)
    start = next(index for index, move in enumerate(trace["moves"]) if move["repeats"])
    del trace["moves"][start + 1 :], trace["steps"][trace["loop"] + 1 :]
    assert "the cycle no longer closes" in flat(replay(report).out)


@pytest.mark.parametrize("name", ["node-limit-batch", "empty-node-race", "launch-loop"])
@pytest.mark.parametrize("kept", [1, -1])
def test_moves_that_were_cut_short_are_refused(replay, name, kept):
    report = saved(name)
    del trace_in(report)["moves"][kept:]
    result = replay(report)
    assert result.code == 2
    assert "end before its `steps` do" in flat(result.err)


def test_a_cycle_may_close_with_its_machines_renamed(replay):
    report = saved("launch-loop")
    trace = trace_in(report)
    second_turn = [index for index, move in enumerate(trace["moves"]) if move["step"] == trace["loop"]][-1]
    assert trace["moves"][second_turn - 1]["repeats"]
    del trace["moves"][second_turn:]
    assert replay(report).code == 0


def test_a_cycle_must_still_be_fair(replay):
    report = saved("launch-loop")
    # An event that is still to come is owed its turn, and the saved cycle never gives it one.
    report["runs"][0]["input"] = report["runs"][0]["input"].replace("\n---", "\nevents: [{restart: karpenter}]\n---", 1)
    result = replay(report)
    assert result.code == 1
    assert "it is unfair, since scenario never gets its turn" in flat(result.out)


def test_moves_depend_on_no_wording_and_no_generated_name(replay, monkeypatch):
    report = saved("pipelined-overrun")
    trace = trace_in(report)
    assert "<" not in json.dumps(trace["moves"])
    for step in trace["steps"]:
        step |= {"actor": "someone", "summary": "does something"}
    for module in ("dovetail.checking.assembly.start", "dovetail.explorer.runtime.store"):
        monkeypatch.setattr(f"{module}.generated", lambda family, index: f"<{family} {50 - index}>")
    assert replay(report).code == 0


def test_bookkeeping_may_come_and_go(replay):
    report = saved("launch-loop")
    trace = trace_in(report)
    public = [move for move in trace["moves"] if move["effects"] or move["departures"]]
    assert len(public) < len(trace["moves"])
    trace["moves"] = [{"controller": "a timer of another release"}, *public]
    assert replay(report).code == 0


def test_which_request_failed_does_not_matter_if_the_outcome_is_the_same(replay):
    report = saved("pipelined-partial-delete")
    (failed,) = [each for move in trace_in(report)["moves"] for each in move["effects"] if each["status"] == "error"]
    failed["name"] = "another"
    assert replay(report).code == 0


def test_other_settings_leave_no_verdict_that_was_not_established(dovetail, replay, scenario):
    report = dovetail("explore", scenario(check=["nodes-within-limit", "state-syncs"]), "-o", "json").out

    def verdicts(*options):
        (run,) = json.loads(replay(report, "-o", "json", *options).out)["runs"]
        return run["karpenter"], run["complete"], [(each["verdict"], each["inevitable"]) for each in run["properties"]]

    assert verdicts("--karpenter", "v1.9") == ("v1.9", True, [("violated", True), ("holds", None)])
    assert verdicts("--karpenter", "v1.10") == ("v1.10", False, [("violated", None), ("inconclusive", None)])


def test_a_finding_stays_only_while_its_counterexample_fails(replay):
    finding = Finding(
        property="nodes-within-limit",
        severity=Severity.ERROR,
        object="NodePool/default",
        file="gone.yaml",
        line=3,
        field="spec.limits.nodes",
        message="overrun",
        help="limit cpu",
        scenario="node-limit-batch",
    )
    unsearched = evolve(finding, property="budget-opens", scenario=None)
    audit = Audit(karpenter="v1.9", findings=(finding, unsearched), runs=(run_of("node-limit-batch"),))
    report = render_json(Report.of_audit(audit))
    assert read_report(replay(report, "-o", "json").out).audit.findings == (finding, unsearched)
    after = read_report(
        replay(report, "-o", "json", "--karpenter", "v1.11", "--behavior", "countPlannedNodes=true").out
    )
    assert after.audit.findings == (unsearched,)
    assert "stopped fitting at step 2" in after.audit.doubts[0].message


@pytest.mark.parametrize("command", ["audit", "compare", "fix", "simulate"])
def test_the_report_of_each_command_fits_the_schema_and_replays(dovetail, replay, scenario, tmp_path, command):
    path = scenario()
    if command == "audit":
        blocked = [pool(), workload(replicas=2), pdb(maxUnavailable=0)]
        path.write_text(yaml.safe_dump_all(blocked))
    only = ("--max-states", 300) if command == "audit" else ()
    report = dovetail(command, path, "--workers", 1, *only, "-o", "json").out
    path.unlink()
    closed_validator().validate(json.loads(report))
    result = replay(report, "-o", "json")
    assert result.code == 0
    assert '"stillFails"' in result.out
    before, after = json.loads(report), json.loads(result.out)
    assert before | {"runs": None} == after | {"runs": None}


@pytest.mark.parametrize("format_", sorted(FORMATS.keys() - {"graphml"}))
@pytest.mark.parametrize("options", [(), ("--karpenter", "v1.11", "--behavior", "countPlannedNodes=true")])
def test_a_saved_report_turns_into_every_format(replay, format_, options):
    result = replay(saved("node-limit-batch"), "-o", format_, *options)
    assert result.code == bool(options)
    assert ("stopped fitting at step 2" if options else "creates NodeClaim") in result.out


def test_a_report_with_no_counterexample_has_no_input_and_nothing_to_replay(dovetail, replay, scenario):
    report = dovetail("explore", scenario(check=["state-syncs"]), "-o", "json").out
    assert json.loads(report)["runs"][0]["input"] is None
    assert replay(report)[:2] == (0, "The report has no counterexample to replay.\n")
    assert replay(report, "--behavior", "softLimit=true").code == 2


def test_a_cap_leaves_the_replay_unfinished(replay):
    result = replay(saved("node-limit-batch"), "--max-states", 1)
    assert result.code == 3
    assert "was not finished: stopped by the cap on states" in flat(result.out)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"format": 1', '"format": 2', "has format 2"),
        ('"input"', '"lost"', "has no `input`"),
        ('"moves"', '"lost"', "has no `moves`"),
        ('"step": 1', '"step": 9', "moves[2].step is not the index of a step"),
        ("kind: Scenario", "kind: Scenario\\nnewKey: 1", "newKey is not a scenario key"),
        (
            '"name": "nodes-within-limit"',
            '"name": "other"',
            "a counterexample to other, which its input does not check",
        ),
    ],
)
def test_a_report_that_cannot_be_used_is_bad_input(replay, tmp_path, old, new, reason):
    earlier = tmp_path / "earlier.json"
    earlier.write_text("whole")
    result = replay(json.dumps(saved("node-limit-batch")).replace(old, new), "-o", f"json={earlier}")
    assert (result.code, result.out, earlier.read_text()) == (2, "", "whole")
    assert reason in flat(result.err)
    assert "report.json" in result.err


def test_a_report_is_not_written_over_the_one_that_it_came_from(replay, tmp_path):
    report = saved("node-limit-batch")
    assert replay(report, "-o", f"html={tmp_path / 'report.json'}").code == 2
    assert json.loads((tmp_path / "report.json").read_text()) == report


def test_a_missing_or_truncated_file_is_bad_input(dovetail, replay, tmp_path):
    assert dovetail("replay", tmp_path / "absent.json").code == 2
    assert dovetail("replay", tmp_path).code == 2
    result = replay(json.dumps(saved("node-limit-batch"))[:900])
    assert result.code == 2
    assert "truncated" in result.err


def test_a_report_of_the_first_release_opens_whole_and_still_fails(dovetail):
    """It stands for the reports that users have kept, so once released it is never made again: see docs/reports.md."""
    written = json.loads(FIRST_RELEASE.read_text())
    validator("report").validate(written)
    assert _within(written, json.loads(render_json(read_report(FIRST_RELEASE.read_text()))))
    assert dovetail("replay", FIRST_RELEASE, "--workers", 1).code == 0


def _within(old, new):
    if isinstance(old, dict):
        return all(key in new and _within(value, new[key]) for key, value in old.items())
    return len(old) == len(new) and all(map(_within, old, new)) if isinstance(old, list) else old == new
