"""What `confirm` says before it needs the host."""

import json
import re

import pytest

from dovetail.confirm.job import confirm_run
from dovetail.confirm.releases import Release, modelled_as, release_of
from dovetail.reports.confirmation import Confirmed
from dovetail.scenarios.finding import bundled
from tests.audited import document
from tests.support import node, pod, pool, run, scenario, workload


@pytest.fixture(autouse=True)
def no_go(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_it_says_how_to_get_go(dovetail):
    result = dovetail("confirm", "node-limit-batch")
    assert result.code == 2
    assert "needs Go" in result.err
    assert "https://go.dev/dl" in result.err


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("soft-limit-overshoot",), "softLimits=true"),
        (("node-limit-batch", "--variant", "serial"), "claimCreation=serial"),
        (("node-limit-batch", "--karpenter", "latest"), "in no release"),
    ],
)
def test_what_no_release_has_is_unsupported(dovetail, arguments, reason):
    result = dovetail("confirm", *arguments, "-o", "json")
    (found,) = (each["confirmation"] for each in json.loads(result.out)["runs"][0]["properties"] if each["trace"])
    assert (result.code, found["result"]) == (3, "unsupported")
    assert reason in found["reason"]
    assert "<error" in dovetail("confirm", *arguments, "-o", "junit").out


def test_walks_that_no_release_can_take_do_not_pass(dovetail):
    result = dovetail("confirm", "soft-limit-overshoot", "--walks", 5, "-o", "json")
    (found,) = (each["confirmation"] for each in json.loads(result.out)["runs"][0]["properties"])
    assert (result.code, found["result"], found["walks"]["compared"]) == (3, "unsupported", 0)


def refusal(*documents, **keys):
    loaded = scenario(pool(), *documents, bounds={"total": 0}, **keys)
    (result,) = confirm_run(run(loaded), loaded).properties
    assert result.confirmation.result is Confirmed.UNSUPPORTED
    return result.confirmation.reason


def test_a_property_that_a_scheduler_breaks_alone_is_unsupported():
    template = workload("low", restartPolicy="Never")["spec"]["template"]
    job = document("batch/v1", "Job", "low", spec={"backoffLimit": 0, "template": template})
    urgent = pod("high", priorityClassName="system-cluster-critical")
    reason = refusal(job, urgent, nodes=[node("a", "Job/low")], check=["jobs-survive"])
    assert reason.endswith("breaks the property alone, and only Karpenter is real here")


def test_a_clock_that_leaps_by_more_than_a_day_is_unsupported():
    events = [{"clock": "2024-01-02T12:01"}, {"apply": "Pod/huge"}]
    assert "leaps by more than a day" in refusal(pod("huge", cpu=64), events=events, check=["pods-schedulable"])


def test_the_headline_counts_what_became_of_the_counterexamples(dovetail, tmp_path):
    saved = tmp_path / "saved.json"
    dovetail("gate", bundled()["soft-limit-overshoot"], "-o", f"json={saved}")
    for each in ("html", "markdown"):
        headline = re.search(r"^(<h1|## ).*", dovetail("confirm", saved, "-o", each).out, re.MULTILINE)[0]
        assert re.search(r"\d counterexamples?: \d unsupported", headline), headline


def test_markdown_does_not_call_the_other_runs_of_a_confirm_expected(dovetail, tmp_path):
    saved = tmp_path / "saved.json"
    dovetail("gate", bundled()["soft-limit-overshoot"], "-o", f"json={saved}")
    page = dovetail("confirm", saved, "-o", "markdown").out
    assert re.search(r"<summary>\d runs? confirmed or with no counterexample", page)


def test_with_no_counterexample_nothing_is_run(dovetail):
    result = dovetail("confirm", "empty-node-race", "--variant", "plain-runs")
    assert result.code == 0
    assert "no counterexample to confirm" in result.out
    assert dovetail("confirm", "empty-node-race", "--max-states", 1).code == 3


def test_mistakes_are_named_before_anything_is_built(dovetail, tmp_path):
    (tmp_path / "go.mod").write_text("module github.com/aws/karpenter-provider-aws\n")
    (tmp_path / "report.json").write_text('{"format": 1, "runs": []}')
    for arguments, message in {
        ("node-limit-batch", "--source", tmp_path): "this is not the module sigs.k8s.io/karpenter",
        ("node-limit-batch", "--source", tmp_path / "absent"): "cannot read go.mod",
        ("node-limit-batch", "--karpenter", "v0.37"): "a version from v1.8",
        ("node-limit-batch", "--transcripts", tmp_path / "go.mod"): "cannot write transcripts",
        (tmp_path / "report.json", "--variant", "fixed"): "do not apply to a saved report",
        (tmp_path / "report.json", "--walks", 1): "does not apply to a saved report",
        ("node-limit-batch", "--seed", 1): "--seed needs --walks",
    }.items():
        result = dovetail("confirm", *arguments)
        assert result.code == 2
        assert message in " ".join(result.err.split())


@pytest.mark.parametrize(
    ("asked", "release", "model"),
    [("v1.11", "v1.11.2", "v1.11"), ("1.14.0", "v1.14.0", "1.14.0"), ("v1.15", "v1.15.0", "latest")],
)
def test_a_version_names_a_release_and_a_model(asked, release, model):
    assert (release_of(asked), modelled_as(asked)) == (Release(release), model)
