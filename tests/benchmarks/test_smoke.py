"""Each part of the benchmarks, at its smallest. No figure of time is judged."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import clusters
from benchmarks.cases import Bench
from benchmarks.two_phase import peers
from dovetail.controllers.objects.workloads import Workload
from dovetail.scenarios.loader import load

ROOT = Path(__file__).parents[2]


def bench(*arguments):
    command = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def test_every_checker_finds_the_published_count_and_a_missing_peer_is_skipped(tmp_path):
    out = bench("two-phase", "--managers", 3, "--peers-python", tmp_path / "absent")
    for name in ("dovetail", "plain Python, tuples"):
        assert re.search(rf"^{name} +[\d.]+ +288 .* holds$", out, re.MULTILINE)
    assert re.search(r"^musil(: skipped|, on Python)", out, re.MULTILINE)


@pytest.mark.thorough
def test_the_ladder_simulate_and_loading_give_their_ratios():
    out = bench("ladder", "simulate", "loading", "--largest=1", "--managers=2", "--dump=0.01", "--nodes", 2, 3)
    assert "Geometric mean of the 3 sizes that both finish" in out
    assert re.search(r"^3 nodes, 30 pods .* violated$", out, re.MULTILINE)
    assert "1.5x the nodes" in out
    assert "10x the input" in out


def test_why_and_plan_are_timed_on_dumps_of_each_size():
    out = bench("dumps", "--dumped", 1, 2)
    assert out.count("2.0x the nodes") == 2
    assert re.search(r"^2 nodes, 40 pods .* go in \d+ waves$", out, re.MULTILINE)


@pytest.mark.thorough
def test_commands_are_measured_beside_a_commit_and_in_units():
    gate = ROOT / "scenarios/bundled/limits/launch-loop.yaml"
    out = bench("baseline", "units", "--baseline=HEAD", "--largest=2", "--many=1", "--gate", gate)
    assert "Geometric mean of the 4 that both finish" in out
    assert len(re.findall(r"; [\d.]+ units$", out, re.MULTILINE)) == 4


@pytest.mark.thorough
def test_two_workers_and_dask_give_the_same_report():
    assert bench("gate", "--gate", "launch-loop").count("the same report") == 2


@pytest.mark.parametrize(
    ("family", "pods", "nodes"),
    [("new_nodes", 3, 0), ("drifted", 3, 3), ("pipelined", 3, 3), ("gang", 3, 0), ("over_limit", 30, 0)],
)
def test_a_scenario_has_the_size_that_it_is_said_to(tmp_path, family, pods, nodes):
    clusters.write(family, 3, str(tmp_path))
    scenario = load(tmp_path / f"{family}-3.yaml").scenario
    assert [each.replicas for each in scenario.objects if isinstance(each, Workload)] == [pods]
    assert [each.drifted for each in scenario.nodes] == [True] * nodes


def test_a_case_that_goes_wrong_is_a_failure_and_no_figure():
    measured = Bench(cap=60).call(peers.plain, "three")
    assert (measured.finished, measured.verdict.startswith("failed: TypeError")) == (False, True)
