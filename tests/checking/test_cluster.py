"""`--scheduler`, on a real Dask cluster on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

import distributed
import psutil
import pytest
import yaml

from dovetail.checking.workers import cluster as module
from tests.checking.jobs import ENDLESS
from tests.support import pdb, pool, workload

ROOT = Path(__file__).parents[2]
RESERVED = {"behaviors": {"claimCreation": "reserved"}}


class Cluster:
    """Processes of its own, in a folder of its own, where no relative path of the command leads anywhere."""

    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        card = folder / "scheduler.json"
        self.scheduler = self._start(
            "scheduler", "--port=0", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={card}"
        )
        until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        self.address = json.loads(card.read_text())["address"]
        self.client = stack.enter_context(distributed.Client(self.address, set_as_default=False))

    def _start(self, *words):
        command = [sys.executable, "-m", f"distributed.cli.dask_{words[0]}", *words[1:]]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        with (self._folder / "log").open("a") as log:
            process = subprocess.Popen(
                [*command, "--host=127.0.0.1", "--no-dashboard"], cwd=self._folder, env=environment, stderr=log
            )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def hire(self, count=1, *, threads=1, memory="2GB"):
        wanted = len(self.client.nthreads()) + count
        options = ["--no-nanny", f"--nthreads={threads}", f"--memory-limit={memory}", "--dashboard-address=127.0.0.1:0"]
        workers = [self._start("worker", self.address, *options) for _ in range(count)]
        until(lambda: len(self.client.nthreads()) == wanted)
        return workers

    def searching(self):
        """The process ids of the workers that are running a task."""
        found = self.client.run(lambda dask_worker: len(dask_worker.active_keys) and os.getpid(), on_error="ignore")
        return [each for each in found.values() if each]


def until(condition):
    # The limit only keeps a failing test from running for ever.
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        started = Cluster(stack, tmp_path_factory.mktemp("cluster"))
        started.hire(2)
        yield started


@pytest.fixture
def empty_cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster"))


@contextmanager
def in_the_background(*arguments):
    command = [sys.executable, "-m", "dovetail", *map(str, arguments), "-o", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def untimed(text):
    return json.loads(text, object_hook=lambda keys: {key: keys[key] for key in keys if key != "seconds"})


def flat(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    "command", ["gate", "audit", "compare", pytest.param("fix", marks=pytest.mark.thorough), "simulate"]
)
def test_a_cluster_gives_the_same_report_with_none_of_the_files(
    dovetail, scenario, cluster, tmp_path, monkeypatch, command
):
    path = scenario(variants={"fixed": RESERVED})
    if command == "audit":
        path.write_text(yaml.safe_dump_all([pool(), workload(replicas=2), pdb(maxUnavailable=0)]))
    monkeypatch.chdir(tmp_path)
    options = {"audit": ("--max-states", 60, "--max-time", 600), "simulate": ("--runs", 8)}.get(command, ())
    here = dovetail(command, path.name, *options, "--workers", 2, "-o", "json")
    before = len(cluster.client.get_task_stream())
    there = dovetail(command, path.name, *options, "--scheduler", cluster.address, "-o", "json")
    assert (there.code, there.err, untimed(there.out)) == (here.code, here.err, untimed(here.out))
    assert len(cluster.client.get_task_stream()) >= before + 2


def test_a_cluster_runs_a_plug_in_whose_file_it_does_not_have(dovetail, cluster, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "examples" / "plugins")
    command = ("gate", "licenses.yaml", "--plugin", "licenses.py", "-o", "json")
    there = dovetail(*command, "--scheduler", cluster.address)
    assert (there.code, untimed(there.out)) == (0, untimed(dovetail(*command).out))


def test_the_cluster_of_these_tests_listens_on_loopback_only(cluster):
    processes = map(psutil.Process, [cluster.scheduler.pid, *cluster.client.run(os.getpid).values()])
    sockets = (each for process in processes for each in process.net_connections())
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_mistake_that_a_worker_finds_is_bad_input(dovetail, scenario, cluster):
    path = scenario(invariants=[{"name": "odd", "expression": "1 / (nodes.size() - 1) < 9"}], check=["odd"])
    there = dovetail("gate", path, "--scheduler", cluster.address)
    assert there == dovetail("gate", path)
    assert (there.code, "batch.yaml" in there.err) == (2, True)


def test_a_worker_that_is_killed_part_way_changes_nothing(dovetail, scenario, cluster):
    arguments = ("gate", scenario(**ENDLESS, variants={"second": {}, "third": {}}), "--max-states", 500)
    with in_the_background(*arguments, "--scheduler", cluster.address) as command:
        os.kill(until(cluster.searching)[0], signal.SIGKILL)
        out, err = command.communicate(timeout=120)
    assert len(cluster.client.nthreads()) == 1
    cluster.hire()
    here = dovetail(*arguments, "-o", "json")
    assert (command.returncode, err, untimed(out)) == (here.code, "", untimed(here.out))


def test_ctrl_c_reports_what_the_workers_know(scenario, cluster):
    path = scenario(**ENDLESS, variants={"second": {}, "third": {}})
    until(lambda: not cluster.searching())
    with in_the_background("gate", path, "--scheduler", cluster.address, "--workers", 1) as command:
        # A worker's first job starts with imports and the assembly of its model, and has no states until then.
        worker = psutil.Process(*until(cluster.searching))
        under_way = worker.cpu_times().user + 3
        until(lambda: worker.cpu_times().user > under_way)
        command.send_signal(signal.SIGINT)
        out, err = command.communicate(timeout=60)
    assert (command.returncode, err) == (3, "")
    runs = json.loads(out)["runs"]
    assert [run["stats"]["states"] > 0 for run in runs] == [True, False, False]
    assert all("interrupt" in run["properties"][0]["message"].lower() for run in runs)


def test_searches_end_with_a_command_that_is_killed(scenario, cluster):
    with in_the_background("gate", scenario(**ENDLESS), "--scheduler", cluster.address):
        until(cluster.searching)
    assert until(lambda: not cluster.searching())


def test_the_cap_on_memory_holds_on_a_worker(dovetail, scenario, cluster):
    result = dovetail("explore", scenario(**ENDLESS), "--scheduler", cluster.address, "--max-memory", "1M")
    assert (result.code, "Stopped by the cap on memory" in flat(result.out)) == (3, True)


def test_another_release_on_the_cluster_is_refused(dovetail, scenario, cluster, monkeypatch):
    monkeypatch.setattr(module, "VERSION", "99")
    result = dovetail("gate", scenario(), "--scheduler", cluster.address)
    assert (result.code, "install kube-dovetail 99" in flat(result.err)) == (2, True)


def test_a_cluster_that_falls_apart_is_an_error_and_no_hang(dovetail, scenario, empty_cluster, monkeypatch):
    monkeypatch.setattr(module, "_WORKERLESS_SECONDS", 0.2)
    arguments = ("gate", scenario(**ENDLESS), "--scheduler", empty_cluster.address)

    def error_when(process):
        def strike(_):
            if process.poll() is None and empty_cluster.searching():
                process.kill()
                process.wait()

        monkeypatch.setattr("dovetail.checking.session.progress_bar", lambda *_, **__: nullcontext(strike))
        result = dovetail(*arguments)
        assert (result.code, result.out) == (2, ""), result.err
        return flat(result.err)

    assert "has had no worker" in flat(dovetail(*arguments).err)
    assert "has had no worker" in error_when(*empty_cluster.hire())
    empty_cluster.hire()
    assert "has stopped answering" in error_when(empty_cluster.scheduler)


@pytest.mark.parametrize("listening", [False, True])
def test_an_address_where_nothing_answers_is_bad_input(dovetail, scenario, monkeypatch, listening):
    monkeypatch.setattr(module, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        result = dovetail("gate", scenario(), "--scheduler", address)
    assert (result.code, result.out) == (2, "")
    assert f"no Dask scheduler answers at {address}" in flat(result.err)


@pytest.mark.parametrize("address", ["8786", "127.0.0.1", "http://127.0.0.1:1", "127.0.0.1:99999"])
def test_what_is_no_address_is_refused(dovetail, address):
    result = dovetail("gate", "--scheduler", address)
    assert (result.code, "is not the address of a Dask scheduler" in flat(result.err)) == (2, True)


def test_without_the_extra_it_says_what_to_install(dovetail, scenario, cluster, monkeypatch):
    monkeypatch.delitem(sys.modules, module.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = dovetail("gate", scenario(), "--scheduler", cluster.address)
    assert (result.code, "pip install '.[dask]'" in result.err) == (2, True)
