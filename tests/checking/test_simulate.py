import json
import subprocess
import sys

import pytest

from dovetail.checking.check import check
from dovetail.scenarios.loader import load
from tests.support import MEDIUM, pool, scenario, workload


def simulated(loaded, runs):
    return {each.name: each for each in check(loaded, seeds=range(runs)).run.properties}


def departures(result):
    return sorted(step.departure.kind for step in result.trace.steps if step.departure)


@pytest.mark.parametrize(
    "name", ["node-limit-batch", "empty-node-race", "pipelined-partial-delete", "launch-loop", "volcano-gang"]
)
def test_a_counterexample_is_shrunk_to_as_few_departures_as_the_search_needs(name):
    loaded = load(name)
    (searched,) = check(loaded).run.properties
    sampled = simulated(loaded, 300)[searched.name]
    assert sampled.verdict == "violated"
    assert len(departures(sampled)) == len(departures(searched))
    assert (sampled.trace.dead_end, sampled.inevitable) == (searched.trace.dead_end, None)


def test_shrinking_drops_the_steps_of_a_workload_that_plays_no_part():
    loaded = scenario(
        pool(limits={"nodes": "1"}),
        workload(replicas=2),
        workload("bystander", replicas=0),
        events=[{"scale": {"Deployment/bystander": 1}}],
        check=["nodes-within-limit"],
    )
    for seed in range(8):
        (result,) = check(loaded, seeds=[seed]).run.properties
        assert "bystander" not in " ".join(step.summary for step in result.trace.steps)


@pytest.mark.parametrize(
    ("name", "variant"),
    [
        ("node-limit-batch", "reserved"),
        ("rolling-drift", "restart"),
        ("pipelined-partial-delete", "upstream"),
        ("upstream-late-success", "prompt-boot"),
        ("launch-loop", "once"),
        ("volcano-gang", "settle"),
    ],
)
def test_random_runs_never_break_what_holds_and_never_say_that_it_does(name, variant):
    results = simulated(load(name, variant=variant), 30)
    assert {each.verdict for each in results.values()} == {"inconclusive"}


def test_it_finds_the_overrun_in_a_cluster_too_large_to_search():
    loaded = scenario(
        pool(limits={"nodes": "11"}),
        workload(replicas=120, cpu=1),
        instanceTypes=[{**MEDIUM, "cpu": 10}],
        check=["nodes-within-limit", "pods-scheduled"],
    )
    run = check(loaded, seeds=[0]).run
    assert run.properties[0].message == "NodePool default has 12 nodes; its limit is 11"
    assert [len(outcome.nodes) for outcome in run.outcomes] == [12]


def report(*arguments):
    command = [sys.executable, "-m", "dovetail", "simulate", *arguments, "-o", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    (run,) = json.loads(done.stdout)["runs"]
    del run["stats"]["seconds"]
    return done.returncode, run


def test_a_seed_gives_one_report_whatever_the_number_of_workers():
    arguments = ("lost-create-reply", "--variant", "reply-arrives", "--runs", "16")
    code, run = report(*arguments, "--workers", "1")
    assert (code, run["stats"]["runs"]) == (3, 16)
    assert report(*arguments, "--workers", "2") == (code, run)
    assert report(*arguments, "--seed", "1")[1]["stats"] != run["stats"]
