"""Local workers: the order of their jobs, their deaths, and the cap on memory."""

import json
import subprocess
import sys
import time

import psutil
import pytest

from dovetail.checking.jobs import Search
from dovetail.checking.workers import local
from dovetail.checking.workers.local import run_all, workers_for
from dovetail.checking.workers.turns import starting_order
from dovetail.explorer.search.caps import Caps
from dovetail.scenarios.loader import load
from tests.checking.jobs import ENDLESS, Glutton

COMMAND = [sys.executable, "-m", "dovetail"]
MB = 10**6
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere only the peak of memory is known")


def test_larger_searches_start_first_and_other_jobs_keep_their_order():
    small, large = Search(load("node-limit-batch")), Search(load("rolling-drift"))
    assert starting_order([small, large, small], Caps()) == [1, 0, 2]
    assert starting_order([small, large, small], Caps(deadline=1)) == [0, 2, 1]
    assert starting_order([Glutton(1), Glutton(3), Glutton(2)], Caps()) == [0, 1, 2]


def test_a_worker_that_is_killed_ends_the_command_with_the_reason(scenario):
    path = scenario(**ENDLESS, variants={f"v{number}": {} for number in range(30)})
    arguments = [*COMMAND, "gate", path, "--workers", "2", "--max-time", "60"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as command:
        try:
            while not (
                busy := [each for each in psutil.Process(command.pid).children() if each.cpu_times().user > 0.3]
            ):
                assert command.poll() is None
                time.sleep(0.05)
            busy[0].kill()
            # The pipes end only when the other worker has gone too.
            out, err = command.communicate(timeout=50)
        finally:
            command.kill()
    assert (command.returncode, out) == (4, "")
    assert err.startswith("error: a worker process died")
    assert "Traceback" not in err


def test_at_the_memory_cap_a_search_stops_by_itself_with_what_it_has_shown(scenario):
    def command(*arguments):
        done = subprocess.run(
            [*COMMAND, *arguments, "--max-time", "60", "-o", "json"], capture_output=True, check=False
        )
        assert done.stderr == b""
        return done.returncode, json.loads(done.stdout)["runs"]

    keys = {"check": ["nodes-within-limit", "placement-valid"], "expect": {"nodes-within-limit": "violated"}}
    small = {"replicas": {"Deployment/web": 2}, "bounds": {"total": 1}, "expect": keys["expect"]}
    bounds = {"pauses": 4, "staleReads": 4, "faults": {"writeError": 3}}
    path = scenario(**keys, replicas={"Deployment/web": 4}, bounds=bounds, variants={"small": small})
    size = "import dovetail.checking.verdicts, dovetail.explorer.search.caps as caps; print(caps.resident_memory())"
    at_rest = int(subprocess.run([sys.executable, "-c", size], capture_output=True, check=True).stdout)

    code, (capped, later) = command("gate", path, "--max-memory", str(at_rest + 25 * MB))
    assert (code, capped["complete"]) == (3, False)
    broken, unknown = capped["properties"]
    assert (broken["verdict"], bool(broken["trace"]), unknown["verdict"]) == ("violated", True, "inconclusive")
    assert unknown["message"].startswith("Stopped by the cap on memory; no run with")
    assert capped["stats"]["departures"] is not None
    # It had the same process, which the first search left as large as the cap.
    assert later["complete"]


@pytest.mark.parametrize(
    ("wanted", "memory", "workers"), [(64, 1000 * MB, 7), (2, 1000 * MB, 2), (8, 100 * MB, 1), (8, None, 8)]
)
def test_there_are_no_more_workers_than_the_memory_is_good_for(wanted, memory, workers):
    assert workers_for(wanted, memory) == workers


def test_a_job_that_outgrows_its_share_runs_again_with_the_whole_cap():
    at_rest = psutil.Process().memory_info().rss
    cap = 2 * (at_rest + 40 * MB)
    jobs = [Glutton(at_rest + 10 * MB), Glutton(cap - 20 * MB), Glutton(cap + 100 * MB)]
    small, large, endless = run_all(jobs, Caps(memory=cap), 2, lambda _: None).results
    assert (small.sated, large.sated, endless.sated) == (True, True, False)
    assert cap < endless.memory < cap + 10 * MB


def test_workers_that_run_together_stay_within_the_cap_together(monkeypatch):
    cap = 2 * (psutil.Process().memory_info().rss + 40 * MB)
    first_turns = []
    on_pool = local._on_pool
    monkeypatch.setattr(local, "_on_pool", lambda *given: first_turns.append(dict(turns := on_pool(*given))) or turns)
    run_all([Glutton(cap), Glutton(cap)], Caps(memory=cap), 2, lambda _: None)
    assert cap < sum(turn.result.memory for turn in first_turns[0].values()) < cap + 20 * MB
